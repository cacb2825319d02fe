//! Logins that the provider leads. The session runs them, and its questions and notices carry the steps.

use std::sync::Arc;

use serde_json::{Value, json};

use super::form;
use crate::llm::models::{Account, KeyLogin, Models};
use crate::protocol::Command;
use crate::tui::Context;
use crate::tui::picker::{Item, Picker};

/// Asks how to log in, if there is a choice.
pub fn open(account: Account, models: &Arc<Models>, cx: &mut Context) {
    let Some(subscription) = account.subscription.clone().filter(|_| account.key_login != KeyLogin::None) else {
        return start(account.subscription.is_some(), account, models, cx);
    };
    let items = vec![Item::new(false, "Use an API key"), Item::new(true, subscription)];
    let (picker, models) = (Picker::menu(account.name.clone(), items), models.clone());
    cx.push(picker.on_choose(move |is_subscription, cx| start(*is_subscription, account.clone(), &models, cx)));
}

fn start(is_subscription: bool, account: Account, models: &Arc<Models>, cx: &mut Context) {
    if !is_subscription && account.key_login != KeyLogin::Guided {
        return form::open(account, models, cx);
    }
    cx.flash("Starting to sign in…");
    let params = json!({ "provider": account.id, "isSubscription": is_subscription, "usesBrowser": true });
    let asked = cx.session.ask(Command::Extension { method: "sign_in".to_owned(), params });
    cx.attempt(asked, move |is_saved: Value, cx| match is_saved.as_bool() {
        Some(true) => form::finish(format!("Signed in to {}.", account.name), &account.id, &super::models(cx), cx),
        _ => cx.flash("Login cancelled"),
    });
}

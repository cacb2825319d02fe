//! Getting to a working model: the first run, `/login` and `/logout`.

mod form;
mod guided;
mod launch;
mod offers;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::json;

use super::Context;
use super::picker::{Item, Picker};
use crate::config::Config;
use crate::extensions::providers::Providers;
use crate::llm::models::{Account, LoginKind, Models};
use crate::protocol::{Command, Level, Model};

/// Offers what was found, and every way to set something up.
pub fn open(cx: &mut Context) {
    offers::open(models(cx), cx);
}

/// `/login [provider]`
pub fn login(provider: &str, cx: &mut Context) {
    if provider.trim().is_empty() {
        return open(cx);
    }
    let models = models(cx);
    match models.account(provider) {
        Ok(account) => guided::open(account, &models, cx),
        Err(error) => cx.fail(&error),
    }
}

/// `/logout [provider]`
pub fn logout(provider: &str, cx: &mut Context) {
    let models = models(cx);
    if !provider.trim().is_empty() {
        return match models.account(provider) {
            Ok(account) => remove(account, models, cx),
            Err(error) => cx.fail(&error),
        };
    }
    let item = |account: Account| {
        let kind = if account.saved? == LoginKind::Oauth { "subscription" } else { "saved key" };
        Some(Item::new(account.clone(), account.name).keywords(account.id).note(kind))
    };
    let items: Vec<_> = models.accounts().into_iter().filter_map(item).collect();
    if items.is_empty() {
        return cx.notice(Level::Info, "No login is saved. Keys in variables and models.json are not pim's to remove.");
    }
    let picker = Picker::new("Log out", items).about("Pi shares these logins, and loses the one you remove.");
    cx.push(picker.on_choose(move |account, cx| remove(account.clone(), models.clone(), cx)));
}

/// The id and name of each provider that `/login` takes.
pub fn provider_names(config: &Arc<Config>) -> Vec<(String, String)> {
    let accounts = Providers::models(config.clone()).accounts().into_iter();
    accounts.filter(|account| account.refusal.is_none()).map(|account| (account.id, account.name)).collect()
}

fn models(cx: &Context) -> Arc<Models> {
    Arc::new(Providers::models(cx.config.clone()))
}

fn remove(account: Account, models: Arc<Models>, cx: &mut Context) {
    cx.spawn_blocking(
        move || models.log_out(&account),
        |outcome, cx| match outcome {
            Ok(done) => cx.notice(Level::Info, done),
            Err(error) => cx.fail(&error),
        },
    );
}

/// Switches the session to `model`. A newcomer's first choice is also where their next session starts.
fn adopt(model: &Model, cx: &mut Context) {
    let is_first = cx.state.model.is_none() && cx.config.settings.default_model.is_none();
    let switched = cx.session.ask(Command::SetModel { provider: model.provider.clone(), id: model.id.clone() });
    cx.attempt(switched, move |model: Arc<Model>, cx| {
        cx.notice(Level::Info, format!("Using `{}`. /model changes it.", model.key()));
        let settings = [("defaultProvider", &model.provider), ("defaultModel", &model.id)];
        let mut settings = settings.into_iter().filter(|_| is_first);
        if let Err(error) = settings.try_for_each(|(name, value)| cx.config.save_setting(&[name], Some(json!(value)))) {
            cx.fail(&error);
        }
    });
}

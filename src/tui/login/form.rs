//! Asks for a key and whatever goes with it, one question at a time.

use std::sync::Arc;

use super::{adopt, offers};
use crate::llm::models::{Account, LoginForm, Models, ServerKind};
use crate::protocol::Level;
use crate::tui::picker::Question;
use crate::tui::{Context, Field};

pub fn open(account: Account, models: &Arc<Models>, cx: &mut Context) {
    match models.login_form(account) {
        Ok(form) => ask(form, models.clone(), cx),
        Err(error) => cx.fail(&error),
    }
}

fn ask(form: LoginForm, models: Arc<Models>, cx: &mut Context) {
    let Some(prompt) = form.prompt() else { return save(form, models, cx) };
    let title = format!("{} {}", form.account.name, prompt.label);
    let (field, about) = if prompt.is_secret() {
        let about = "Paste it here. It is saved in auth.json, which only you can read.";
        let notes = [form.account.problem.as_deref(), form.caution(), Some(about)];
        (Field::masked(), notes.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    } else {
        (Field::with_text(prompt.default.as_deref().unwrap_or_default()), String::new())
    };
    let question = Question::new(title, field, move |text, cx| {
        let mut form = form.clone();
        form.answer(text, &models)?;
        ask(form, models.clone(), cx);
        Ok(())
    });
    cx.push(question.about(about));
}

fn save(form: LoginForm, models: Arc<Models>, cx: &mut Context) {
    let saved = async move {
        let done = models.log_in(&form).await?;
        models.discover(ServerKind::of(&form.account.id).as_slice()).await;
        Ok((done, form.account.id, models))
    };
    cx.attempt(saved, |(done, provider, models), cx| finish(done, &provider, &models, cx));
}

/// Says that it is `done`, and moves to the provider if the session has no model that works.
pub fn finish(done: String, provider: &str, models: &Models, cx: &mut Context) {
    cx.notice(Level::Info, done);
    let has_working_model = cx.state.model.as_ref().is_some_and(|model| models.has_credentials(&model.provider));
    match models.servers().into_iter().find(|server| server.kind.id() == provider) {
        Some(server) => match &server.problem {
            Some(problem) => cx.notice(Level::Warning, problem),
            None => offers::browse(&server, cx),
        },
        None if has_working_model => {}
        None => models.usual_model(provider).into_iter().for_each(|model| adopt(&model, cx)),
    }
}

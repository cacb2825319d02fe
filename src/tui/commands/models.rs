//! `/model` and `/thinking`.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::save_and_say;
use crate::config::Settings;
use crate::protocol::{Command, Level, Model, Rates, ThinkingLevel};
use crate::render::amount;
use crate::tui::picker::{Item, Picker};
use crate::tui::{Action, Context};

pub const LOOKING: &str = "Looking for models…";
pub const NO_MODELS: &str = "No model has a key yet. /login adds one.";

type Models = Vec<Arc<Model>>;
type List = Picker<Arc<Model>>;

/// The models that can be used, and those among them that cycling is limited to.
pub fn fetch(cx: &Context) -> impl Future<Output = Result<(Models, Models)>> + use<> {
    futures_util::future::try_join(cx.session.ask(Command::Models), cx.session.ask(Command::ScopedModels))
}

/// With its window, and its price for a million tokens in and out.
pub fn model_item(model: &Arc<Model>) -> Item<Arc<Model>> {
    let dollars = |rate: f64| match rate {
        _ if rate.fract() == 0.0 => format!("${rate}"),
        _ => format!("${rate:.2}"),
    };
    let price = match model.cost.rates {
        Rates { input, output, .. } if input > 0.0 || output > 0.0 => format!("{}/{}", dollars(input), dollars(output)),
        _ => String::new(),
    };
    let note = format!("{price}  {:>4}", amount::tokens(model.context_window));
    Item::new(model.clone(), &model.id).detail(&model.provider).note(note.trim_start()).keywords(format!(
        "{} {}",
        model.key(),
        model.name
    ))
}

pub fn model_items(models: &[Arc<Model>], cx: &Context) -> Vec<Item<Arc<Model>>> {
    let current = cx.state.model.as_ref().map(|model| model.key());
    models.iter().map(|model| model_item(model).current(Some(model.key()) == current)).collect()
}

/// A name that fits one model exactly switches to it; anything else is looked for in the list.
pub fn choose_model(written: &str, cx: &mut Context) {
    let written = written.to_owned();
    if written.is_empty() {
        // The list opens before its models come, so that what is typed meanwhile is its query.
        cx.push(empty_list(""));
    }
    cx.attempt(fetch(cx), move |(mut models, scoped), cx| {
        let with_level = written.rsplit_once(':').and_then(|(name, level)| Some((name, level.parse().ok()?)));
        if let Some(model) = only_one_named(&written, &models) {
            return switch(model, cx);
        }
        if let Some((model, level)) = with_level.and_then(|(name, level)| Some((only_one_named(name, &models)?, level)))
        {
            let (provider, id, session) = (model.provider.clone(), model.id.clone(), cx.session.clone());
            let switched = session.ask::<Arc<Model>>(Command::SetModel { provider, id });
            return cx.attempt(switched, move |_, cx| cx.tell(Command::SetThinkingLevel { level }));
        }
        let cycle: Vec<String> = scoped.iter().map(|model| model.key()).collect();
        models.sort_by_cached_key(|model| cycle.iter().position(|key| *key == model.key()).unwrap_or(usize::MAX));
        if !written.is_empty() {
            cx.push(empty_list(&written));
        }
        cx.change(move |list: &mut List, cx| {
            list.when_empty = NO_MODELS.into();
            list.set_items(model_items(&models, cx));
            if list.query().is_empty() {
                let current = cx.state.model.as_ref().map(|model| model.key());
                list.select(|model| Some(model.key()) == current);
            }
        });
    });
}

fn empty_list(query: &str) -> List {
    let list = List::new("Models", Vec::new()).with_query(query).when_empty(LOOKING).on_choose(switch);
    list.on_pick(Action::ModelsSave, "choose and keep as the default", |model, cx| {
        switch(model, cx);
        let changes: [(&[&str], _); 2] =
            [(&["defaultProvider"], Some(json!(model.provider))), (&["defaultModel"], Some(json!(model.id)))];
        save_and_say(&changes, format!("New sessions use {}", model.id), cx);
    })
}

fn only_one_named<'a>(name: &str, models: &'a [Arc<Model>]) -> Option<&'a Arc<Model>> {
    let mut by_id = models.iter().filter(|model| model.id.eq_ignore_ascii_case(name));
    let by_key = models.iter().find(|model| model.key().eq_ignore_ascii_case(name));
    by_key.or(by_id.next().filter(|_| by_id.next().is_none()))
}

fn switch(model: &Arc<Model>, cx: &mut Context) {
    let command = Command::SetModel { provider: model.provider.clone(), id: model.id.clone() };
    cx.attempt(cx.session.ask(command), |model: Arc<Model>, cx| cx.flash(format!("Model: {}", model.key())));
}

pub fn level_items(cx: &Context) -> Vec<Item<ThinkingLevel>> {
    let meaning = |level| match level {
        ThinkingLevel::Off => "Answer without thinking",
        ThinkingLevel::Minimal => "A moment's thought",
        ThinkingLevel::Low => "For routine changes",
        ThinkingLevel::Medium => "For most work",
        ThinkingLevel::High => "For hard problems",
        ThinkingLevel::Xhigh => "Slower and dearer still",
        ThinkingLevel::Max => "As long as the model allows",
    };
    let default = cx.config.settings.default_thinking_level.unwrap_or(Settings::USUAL_THINKING);
    let item = |level: ThinkingLevel| {
        let note = if level == default { "default" } else { "" };
        Item::new(level, level.name()).detail(meaning(level)).note(note).current(level == cx.state.thinking_level)
    };
    cx.state.model.iter().flat_map(|model| model.thinking_levels()).map(item).collect()
}

pub fn choose_level(written: &str, cx: &mut Context) {
    let Some(model) = cx.state.model.clone() else { return cx.notice(Level::Warning, NO_MODELS) };
    if !model.reasoning {
        return cx.notice(Level::Warning, format!("{} has no thinking levels. /model chooses another.", model.id));
    }
    if !written.is_empty() {
        return match written.to_lowercase().parse() {
            Ok(level) => set_level(&model.clamp_thinking(level), cx),
            Err(problem) => cx.notice(Level::Warning, problem),
        };
    }
    let picker = Picker::new("Thinking", level_items(cx)).on_choose(set_level);
    cx.push(picker.on_pick(Action::ThinkingSave, "choose and keep as the default", |level, cx| {
        set_level(level, cx);
        let changes: [(&[&str], _); 1] = [(&["defaultThinkingLevel"], Some(json!(level)))];
        save_and_say(&changes, format!("New sessions think at {level}"), cx);
    }));
}

fn set_level(level: &ThinkingLevel, cx: &mut Context) {
    cx.tell(Command::SetThinkingLevel { level: *level });
    cx.flash(format!("Thinking: {level}"));
}

/// `/llama`
pub fn llama(_: &str, cx: &mut Context) {
    cx.tell(Command::extension("llama"));
}

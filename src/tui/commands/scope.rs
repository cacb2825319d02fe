//! `/scoped-models`: which models the cycling keys go through, and in what order.

use std::sync::Arc;

use serde_json::json;

use super::models::{LOOKING, NO_MODELS, fetch, model_item};
use super::save_and_say;
use crate::protocol::{Command, Model};
use crate::tui::picker::Picker;
use crate::tui::{Action, Context, Flow};

#[derive(Default)]
struct Scope {
    models: Vec<Arc<Model>>,
    /// As `provider/id`. With none, cycling goes through all.
    chosen: Vec<String>,
}

type List = Picker<Arc<Model>, Scope>;

pub fn open(cx: &mut Context) {
    let list = List::with_state("Models", Vec::new(), Scope::default())
        .when_empty(LOOKING)
        .on(Action::Confirm, "toggle", |list, cx| toggle(list, keys(list.selected()), cx))
        .on(Action::ModelsSave, "save", save)
        .on(Action::ModelsEnableAll, "all", |list, cx| set(list, keys(list.shown()), true, cx))
        .on(Action::ModelsClearAll, "none", |list, cx| set(list, keys(list.shown()), false, cx))
        .on(Action::ModelsToggleProvider, "provider", |list, cx| {
            let provider = list.selected().map(|model| &model.provider);
            let siblings = keys(list.state.models.iter().filter(|model| Some(&model.provider) == provider));
            toggle(list, siblings, cx)
        })
        .on(Action::ModelsMoveUp, "earlier", |list, cx| shift(list, -1, cx))
        .on(Action::ModelsMoveDown, "later", |list, cx| shift(list, 1, cx));
    cx.push(list);
    cx.attempt(fetch(cx), |(models, scoped), cx| {
        cx.change(move |list: &mut List, _| {
            (list.state, list.when_empty) = (Scope { models, chosen: keys(&scoped) }, NO_MODELS.into());
            fill(list);
        });
    });
}

fn keys<'a>(models: impl IntoIterator<Item = &'a Arc<Model>>) -> Vec<String> {
    models.into_iter().map(|model| model.key()).collect()
}

/// The chosen ones come first, in their order.
fn fill(list: &mut List) {
    let Scope { models, chosen } = &list.state;
    let place = |model: &Model| {
        let key = model.key();
        chosen.iter().position(|chosen| *chosen == key)
    };
    let mut items: Vec<_> = models.iter().map(|model| model_item(model).switch(place(model).is_some())).collect();
    items.sort_by_cached_key(|item| place(&item.value).unwrap_or(usize::MAX));
    list.title = match chosen.len() {
        0 => "Cycle through all of".to_owned(),
        count => format!("Cycle through {count} of"),
    };
    list.set_items(items);
}

fn apply(list: &mut List, cx: &mut Context) -> Flow {
    if list.state.models.is_empty() {
        return Flow::Stay;
    }
    let selected = list.selected().cloned();
    fill(list);
    list.select(|model| Some(model) == selected.as_ref());
    cx.tell(Command::SetScopedModels { patterns: list.state.chosen.clone() });
    Flow::Stay
}

fn toggle(list: &mut List, keys: Vec<String>, cx: &mut Context) -> Flow {
    let are_all_on = keys.iter().all(|key| list.state.chosen.contains(key));
    set(list, keys, !are_all_on, cx)
}

fn set(list: &mut List, mut keys: Vec<String>, is_on: bool, cx: &mut Context) -> Flow {
    let chosen = &mut list.state.chosen;
    if is_on {
        keys.retain(|key| !chosen.contains(key));
        chosen.extend(keys);
    } else {
        chosen.retain(|key| !keys.contains(key));
    }
    apply(list, cx)
}

fn shift(list: &mut List, by: isize, cx: &mut Context) -> Flow {
    let key = list.selected().map(|model| model.key());
    let chosen = &mut list.state.chosen;
    let Some(from) = chosen.iter().position(|chosen| Some(chosen) == key.as_ref()) else { return Flow::Stay };
    let to = from.saturating_add_signed(by).min(chosen.len() - 1);
    chosen.swap(from, to);
    apply(list, cx)
}

fn save(list: &mut List, cx: &mut Context) -> Flow {
    if list.state.models.is_empty() {
        return Flow::Stay;
    }
    save_and_say(&[(&["enabledModels"], Some(json!(list.state.chosen)))], "Saved for new sessions", cx);
    Flow::Close
}

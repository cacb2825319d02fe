//! What can be completed after a command's name.

use std::sync::Arc;

use super::{built_in, context, help, models, themes};
use crate::protocol::{Model, SlashCommand};
use crate::tui::picker::Item;
use crate::tui::{Context, login};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Level,
    Model,
    Page,
    Path,
    Preset,
    Provider,
    Theme,
}

/// Of the session's commands, those whose hint is a path complete one.
pub fn argument_of(name: &str, session_commands: &[SlashCommand]) -> Option<Argument> {
    let is_path = |hint: &str| ["path", "file"].contains(&hint.trim_matches(['[', ']', '<', '>']));
    match built_in(name) {
        Some(command) => command.argument,
        None => (session_commands.iter().any(|command| command.name == name && is_path(&command.argument_hint)))
            .then_some(Argument::Path),
    }
}

impl Argument {
    /// A title and the values, each as it is written. Paths have no such list.
    pub fn choices(self, models: &[Arc<Model>], cx: &Context) -> Option<(&'static str, Vec<Item<String>>)> {
        fn written<T>(items: Vec<Item<T>>, spell: impl Fn(&T) -> String) -> Vec<Item<String>> {
            items.into_iter().map(|Item { value, label }| Item { value: spell(&value), label }).collect()
        }
        Some(match self {
            Self::Level => ("Thinking", written(models::level_items(cx), ToString::to_string)),
            Self::Model => ("Models", written(models::model_items(models, cx), |model| model.key())),
            Self::Page => ("Manual", help::items()),
            Self::Preset => ("Compact at", written(context::preset_items(cx), |preset| context::spell(*preset))),
            Self::Provider => {
                let item = |(id, name): (String, String)| Item::new(id.clone(), id).detail(name);
                ("Providers", login::provider_names(&cx.config).into_iter().map(item).collect())
            }
            Self::Theme => ("Themes", themes::items(cx)),
            Self::Path => return None,
        })
    }
}

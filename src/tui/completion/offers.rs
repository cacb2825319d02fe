//! What is offered for each kind of token.

use std::ops::Range;

use super::Completer;
use super::token::{Kind, Token};
use crate::protocol::SlashSource;
use crate::repo::files::{Change, Found, Hit, name_start};
use crate::repo::fuzzy::Fuzzy;
use crate::tui::Context;
use crate::tui::commands::{self, Argument};
use crate::tui::picker::{Item, Label, Search, narrow};
use crate::view::typed::is_listed;

/// Second names of other commands, which are listed only when asked for.
const ALIASES: [&str; 2] = ["clear", "exit"];

#[derive(Default)]
pub struct Offers {
    pub title: &'static str,
    /// The best first.
    pub choices: Vec<Choice>,
    /// How many matched, which may be more than are offered.
    pub count: usize,
    pub are_paths: bool,
    /// What they were found for.
    token: Option<Token>,
}

pub struct Choice {
    /// What takes the token's place.
    pub text: String,
    pub label: Label,
    /// The matched bytes of the name and the detail, where ranking has found them.
    pub matched: Option<[Vec<Range<usize>>; 2]>,
    pub on_enter: OnEnter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnEnter {
    Insert,
    Submit,
    /// Insert only if the user has moved to it, since what they typed may be a new name.
    IfMoved,
}

impl Offers {
    pub fn answer(&self, token: &Token) -> bool {
        self.token.as_ref() == Some(token)
    }

    pub fn query(&self) -> &str {
        self.token.as_ref().map_or("", |token| &token.query)
    }

    pub fn of_paths(token: Token, found: Found, is_partial: bool) -> Self {
        let on_enter = if token.kind == Kind::Mention { OnEnter::Insert } else { OnEnter::IfMoved };
        let choices = found.hits.into_iter().map(|hit| path_choice(hit, on_enter)).collect();
        let title = if is_partial { "Files (upper levels only)" } else { "Files" };
        Self { title, choices, count: found.count, are_paths: true, token: Some(token) }
    }

    fn of_items(title: &'static str, token: &Token, items: Vec<Item<(String, OnEnter)>>) -> Self {
        let choice = |index: usize| {
            let Item { value: (text, on_enter), label } = items[index].clone();
            Choice { text, label, matched: None, on_enter }
        };
        let order = narrow(items.iter().map(|item| &item.label), &token.query, Search::Names);
        let choices: Vec<Choice> = order.into_iter().map(choice).collect();
        Self { title, count: choices.len(), choices, are_paths: false, token: Some(token.clone()) }
    }
}

fn path_choice(Hit { path, matched, change }: Hit, on_enter: OnEnter) -> Choice {
    let name = name_start(&path);
    let within = |part: Range<usize>| {
        let cut = |range: &Range<usize>| {
            let [start, end] = [range.start, range.end].map(|place| place.clamp(part.start, part.end) - part.start);
            (start < end).then_some(start..end)
        };
        matched.iter().filter_map(cut).collect()
    };
    let note = match change {
        Some(Change::Modified) => "M",
        Some(Change::New) => "new",
        None => "",
    };
    let label = Item::new((), &path[name..]).detail(&path[..name]).note(note).label;
    Choice { matched: Some([within(name..path.len()), within(0..name)]), text: path, label, on_enter }
}

impl Completer {
    pub(super) fn argument(&self) -> Option<Argument> {
        match &self.token.as_ref()?.kind {
            Kind::Argument(name) => commands::argument_of(name, self.session_commands.as_deref().unwrap_or_default()),
            _ => None,
        }
    }

    pub(super) fn wants_files(&self) -> bool {
        self.token.as_ref().is_some_and(|token| matches!(token.kind, Kind::Mention | Kind::Path))
            || self.argument() == Some(Argument::Path)
    }

    /// The offers that need no look at the disk.
    pub(super) fn offers_at_hand(&self, cx: &Context) -> Option<Offers> {
        let token = self.token.as_ref()?;
        if token.kind == Kind::Command {
            return Some(Offers::of_items("Commands", token, self.command_items(&token.query, cx)));
        }
        let (title, items) = self.argument()?.choices(&self.models, cx)?;

        let submitted = |Item { value, label }| Item { value: (value, OnEnter::Submit), label };
        Some(Offers::of_items(title, token, items.into_iter().map(submitted).collect()))
    }

    /// Enter only writes out what would spend tokens, needs an argument, or matched by its description alone.
    fn command_items(&self, query: &str, cx: &Context) -> Vec<Item<(String, OnEnter)>> {
        let item = |name: &str, hint: &str, description: &str, is_prompt: bool| {
            let on_enter = if is_prompt || hint.starts_with('<') { OnEnter::Insert } else { OnEnter::Submit };
            let space = if is_prompt || !hint.is_empty() { " " } else { "" };
            let mut item = Item::new((format!("/{name}{space}"), on_enter), name).detail(description);
            item.label.lead = "/".into();
            item
        };
        let built_in = commands::BUILT_IN.iter().filter(|command| command.is_on(cx)).map(|command| {
            let key = command.key.map(|action| cx.keymap.hint(action)).filter(|key| !key.is_empty());
            item(command.name, command.hint, command.description, command.is_prompt)
                .note(key.unwrap_or(command.hint.into()))
        });
        let known = self.session_commands.as_deref().unwrap_or_default();
        let listed = known.iter().filter(|command| {
            commands::built_in(&command.name).is_none()
                && is_listed(command, known, query)
                && (command.source != SlashSource::Skill || cx.config.settings.enable_skill_commands)
        });
        let others = listed.map(|command| {
            let (hint, is_prompt) =
                (&command.argument_hint, matches!(command.source, SlashSource::Prompt | SlashSource::Skill));
            item(&command.name, hint, &command.description, is_prompt).note(hint)
        });
        let mut items: Vec<_> = built_in.chain(others).collect();
        let mut by_name = Fuzzy::new(query);
        for item in items.iter_mut().filter(|item| by_name.rank(&item.label.name).is_none()) {
            item.value.1 = OnEnter::Insert;
        }
        items.retain(|item| !query.is_empty() || !ALIASES.contains(&item.label.name.as_str()));
        items.sort_by(|a, b| a.label.name.cmp(&b.label.name));
        items
    }
}

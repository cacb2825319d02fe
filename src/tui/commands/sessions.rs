//! `/new`, `/clone`, `/import` and `/fork`: leaving for another session.

use crate::extensions::moves::{Move, Position};
use crate::hub::Target;
use crate::os::paths;
use crate::tui::Context;
use crate::tui::app::sharing::before_leaving;

pub fn start_new(cx: &mut Context) {
    go_to(Target::default(), "New session", cx);
}

pub fn import(written: &str, cx: &mut Context) {
    go_to(Target::Import(cx.config.resolve(paths::unquoted(written))), "Imported", cx);
}

/// A new session with this one's history up to the prompt `before`, or with all of its current branch.
pub fn fork(before: Option<String>, cx: &mut Context) {
    let position = if before.is_some() { Position::Before } else { Position::At };
    before_leaving(cx, move |cx| go(Move::Fork { entry_id: before.clone(), position }, cx));
}

pub fn go(to: Move, cx: &mut Context) {
    let words = match to {
        Move::New { .. } => "New session",
        Move::Resume { .. } => "Resumed",
        Move::Fork { position: Position::Before, .. } => "Forked",
        Move::Fork { .. } => "Cloned",
    };
    let (hub, session) = (cx.hub.at(cx.config.clone()), cx.session.clone());
    cx.attempt(async move { hub.go(&session, to).await }, move |(opened, prompt), cx| {
        cx.switch(opened);
        cx.draft.offer(prompt.unwrap_or_default());
        cx.flash(words);
    });
}

pub fn go_to(target: Target, words: &'static str, cx: &mut Context) {
    before_leaving(cx, move |cx| switch(target.clone(), words, cx));
}

fn switch(target: Target, words: &'static str, cx: &mut Context) {
    let (hub, session) = (cx.hub.at(cx.config.clone()), cx.session.clone());
    cx.attempt(async move { hub.switch(&session, target).await }, move |opened, cx| {
        cx.switch(opened);
        cx.flash(words);
    });
}

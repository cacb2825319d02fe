//! `/theme`. The screen takes on each theme as the selection reaches it.

use std::sync::Arc;

use ratatui::text::{Line, Span};
use serde_json::json;

use super::save_and_say;
use crate::protocol::Level;
use crate::tui::picker::{Item, Picker};
use crate::tui::{Action, Context, Flow};

pub fn items(cx: &Context) -> Vec<Item<String>> {
    let current = cx.config.settings.theme.as_deref().unwrap_or("system");
    let names = cx.themes().names();
    let current = if names.iter().any(|name| name == current) { current } else { cx.theme.name() };
    let item = |name: &String| {
        let detail = if name == "system" { "Dark or light, as the terminal is" } else { "" };
        Item::new(name.clone(), name).detail(detail).current(name == current)
    };
    names.iter().map(item).collect()
}

pub fn run(name: &str, cx: &mut Context) {
    if !name.is_empty() {
        return keep(name, cx);
    }
    let themes = cx.themes();
    let picker = Picker::new("Themes", items(cx))
        .on_move(move |picker, cx| match picker.selected() {
            Some(name) => cx.set_theme(Arc::new(themes.choose(Some(name), cx.appearance).0)),
            None => cx.choose_theme(),
        })
        .preview(|_, _, _, cx| sample(cx))
        .on_choose(|name, cx| {
            cx.choose_theme();
            keep(name, cx);
        })
        .on(Action::Cancel, "", |_, cx| {
            cx.choose_theme();
            Flow::Close
        });
    cx.push(picker);
}

fn keep(name: &str, cx: &mut Context) {
    match cx.themes().choose(Some(name), cx.appearance) {
        (_, Some(problem)) => cx.notice(Level::Warning, problem),
        (_, None) => save_and_say(&[(&["theme"], Some(json!(name)))], format!("Theme: {name}"), cx),
    }
}

/// A little of everything, since the transcript behind the list may be empty.
fn sample(cx: &Context) -> Vec<Line<'static>> {
    const ROWS: [&[(&str, &str)]; 7] = [
        &[("A heading", "markdown.heading")],
        &[("Prose with ", "text"), ("code", "markdown.code"), (" and a ", "text"), ("link", "markdown.link")],
        &[("▪ ", "tool.done"), ("Edit: ", "tool.label"), ("cart.py", "tool")],
        &[("│ ", "gutter"), ("- price * percent", "diff.removed")],
        &[("│ ", "gutter"), ("+ price * percent ", "diff.added"), ("/ 100", "diff.added.word")],
        &[("def ", "syntax.keyword"), ("total", "syntax.function"), ("():  ", "syntax"), ("# net", "syntax.comment")],
        &[("    return ", "syntax.keyword"), ("\"free\"", "syntax.string"), (", ", "syntax"), ("0", "syntax.number")],
    ];
    let span = |(words, scope): &(&'static str, &str)| Span::styled(*words, cx.theme.style(scope));
    ROWS.iter().map(|row| row.iter().map(span).collect()).collect()
}

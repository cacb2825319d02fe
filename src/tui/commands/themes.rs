//! `/theme`. The screen takes on each theme as the selection reaches it.

use std::sync::Arc;

use ratatui::text::{Line, Span};
use serde_json::json;

use super::save_and_say;
use crate::protocol::Level;
use crate::render::Appearance;
use crate::tui::picker::{Item, Picker};
use crate::tui::widgets::paragraph;
use crate::tui::{Action, Context, Flow};

pub fn items(cx: &Context) -> Vec<Item<String>> {
    let current = cx.config.settings.theme.as_deref().unwrap_or("system");
    let names = cx.themes().names();
    let current = if names.iter().any(|name| name == current) { current } else { cx.theme.name() };
    let item = |name: &String| {
        let detail = match name.as_str() {
            "system" => "Dark or light, as the terminal is",
            "pim-dark" => "Dark, in the terminal's colours",
            "pim-light" => "Light, in the terminal's colours",
            "pim-dusk" => "Dark, in true colour",
            "pim-paper" => "Light, in true colour",
            "no-color" => "Weight and shape alone",
            _ => "",
        };
        Item::new(name.clone(), name).detail(detail).current(name == current)
    };
    names.iter().map(item).collect()
}

pub fn run(name: &str, cx: &mut Context) {
    if !name.is_empty() {
        return keep(name, cx);
    }
    let themes = cx.themes();
    // The state is what is wrong with the selected theme.
    let picker = Picker::with_state("Themes", items(cx), None::<String>)
        .on_move(move |picker, cx| match picker.selected() {
            Some(name) => {
                let (theme, problem) = themes.choose(Some(name), cx.appearance);
                picker.state = problem;
                cx.set_theme(Arc::new(theme));
            }
            None => cx.choose_theme(),
        })
        .preview(|_, problem, width, cx| match problem {
            Some(problem) => paragraph(problem, width, cx.theme.style("warning")),
            None => sample(cx),
        })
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
    // Both halves of `light/dark` are tried, so that a mistake does not wait for the background to change.
    match [Appearance::Light, Appearance::Dark].iter().find_map(|on| cx.themes().load(name, *on).err()) {
        Some(problem) => cx.notice(Level::Warning, format!("{problem:#}")),
        None => save_and_say(&[(&["theme"], Some(json!(name)))], format!("Theme: {name}"), cx),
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

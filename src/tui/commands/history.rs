//! Searches earlier prompts, and puts one in the composer.

use std::collections::HashSet;

use crate::render::amount;
use crate::tui::Context;
use crate::tui::picker::{Item, Picker, Search};
use crate::tui::widgets::paragraph;
use crate::view::typed::slash_command;

/// `prompts` has the latest first.
pub fn open(prompts: Vec<String>, cx: &mut Context) {
    let mut seen = HashSet::new();
    let item = |prompt: &String| {
        let lines = prompt.lines().count();
        Item::new(prompt.clone(), prompt).note(if lines > 1 { amount::count(lines, "line") } else { String::new() })
    };
    // A bare command is quicker to type than to find, and would push the prompts out of sight.
    let is_bare_command = |prompt: &str| slash_command(prompt).is_some_and(|(_, arguments)| arguments.is_empty());
    let items = prompts.iter().filter(|prompt| !is_bare_command(prompt) && seen.insert(*prompt)).map(item).collect();
    let picker = Picker::new("Earlier prompts", items)
        .search(Search::Prose)
        .when_empty("No prompts yet.")
        .preview(|prompt, (), width, cx| paragraph(prompt, width, cx.theme.style("picker")))
        .on_choose(|prompt, cx| cx.draft.give_back(prompt.as_str().into()));
    cx.push(picker);
}

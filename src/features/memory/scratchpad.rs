//! The checklist in `SCRATCHPAD.md`. Lines that are not items stay as they are.

use anyhow::{Result, bail, ensure};

use super::store::{self, SCRATCHPAD};
use super::{Store, entry};
use crate::os::names;
use crate::tools::budget;

/// Whether `line` is done, and its text, if it is an item.
fn item(line: &str) -> Option<(bool, &str)> {
    let (mark, text) = line.trim_start().strip_prefix(['-', '*'])?.strip_prefix(" [")?.split_once("] ")?;
    matches!(mark, " " | "x" | "X").then_some((mark != " ", text.trim()))
}

pub fn open_items(text: &str) -> String {
    Vec::from_iter(text.lines().filter(|line| matches!(item(line), Some((false, _))))).join("\n")
}

fn listing(text: &str) -> String {
    let items = Vec::from_iter(text.lines().filter(|line| item(line).is_some()));
    if items.is_empty() { "The scratchpad is empty.".into() } else { items.join("\n") }
}

pub fn act(store: &Store, action: &str, text: &str, session: &str) -> Result<String> {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    ensure!(!text.is_empty() || matches!(action, "list" | "clear_done"), "\"text\" is required to {action}.");
    if action == "list" {
        return Ok(listing(&store.read(SCRATCHPAD)?));
    } else if action != "add" {
        store.require()?;
    }
    store.change(&format!("Scratchpad: {action}"), || {
        let before = store.read(SCRATCHPAD)?;
        let before = if before.trim().is_empty() { "# Scratchpad\n\n" } else { &before };
        let mut lines: Vec<String> = before.lines().map(Into::into).collect();
        match action {
            "add" => lines.extend([store::stamp(session), format!("- [ ] {text}")]),
            "clear_done" => clear_done(&mut lines),
            _ => tick(&mut lines, &text, action == "done")?,
        }
        let after = lines.join("\n");
        store.save(SCRATCHPAD, &after).map(|()| listing(&after))
    })
}

fn clear_done(lines: &mut Vec<String>) {
    for line in std::mem::take(lines) {
        match item(&line) {
            Some((true, _)) => _ = lines.pop_if(|above| entry::is_stamp(above)),
            _ => lines.push(line),
        }
    }
}

fn tick(lines: &mut [String], wanted: &str, done: bool) -> Result<()> {
    let folded = |text: &str| names::composed(&text.to_lowercase());
    let (wanted, state) = (folded(wanted), if done { "open" } else { "done" });
    let fitting = |(at, line): (usize, &String)| {
        let (is_done, text) = item(line)?;
        (is_done != done && folded(text).contains(&wanted)).then(|| (at, text.to_owned()))
    };
    let found: Vec<(usize, String)> = lines.iter().enumerate().filter_map(fitting).collect();
    let at = match (found.iter().find(|(_, text)| folded(text) == wanted), &found[..]) {
        (Some((at, _)), _) | (None, [(at, _)]) => *at,
        (None, []) => bail!("No {state} item has \"{wanted}\". Use the list action to see them."),
        _ => bail!("Several {state} items fit: {}. Give more of one.", budget::listed(found.iter().map(|it| &it.1))),
    };
    let mark = lines[at].find('[').unwrap_or_default() + 1;
    lines[at].replace_range(mark..=mark, if done { "x" } else { " " });
    Ok(())
}

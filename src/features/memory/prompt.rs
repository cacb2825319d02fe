//! The part of the memory that enters the system prompt.

use std::path::Path;

use jiff::ToSpan;
use jiff::civil::Date;

use super::store::{self, LONG_TERM, SCRATCHPAD, STATE, USER};
use super::{Store, entry, scratchpad, skills};
use crate::config::misread;

/// With the lead and the headings.
pub const MOST_CHARS: usize = 16_000;
const LEAD: &str = "Your notes from earlier sessions follow. They may be out of date; what the user says now comes first. \
                    The memory tools have the rest.";
const MOST_PRIVATE_CHARS: usize = 4000;
const GAP: &str = "\n[…]\n";
const CLOSE: &str = "\n</memory>";

/// `None` if the memory holds nothing. A file that cannot be read is named in `problems`.
pub fn section(store: &Store, began: Date, problems: &mut Vec<String>) -> Option<String> {
    let mut read = |file: &str| {
        let text = store.read(file).map_err(|error| problems.push(format!("{error:#}"))).unwrap_or_default();
        problems.extend(misread(&store.memory.join(file), &text));
        text
    };
    let mut logs = recent_days(&store.memory.join("daily"), began)
        .map(|day| (format!("The log of {day}"), read(&store::daily(day))))
        .collect::<Vec<_>>()
        .into_iter();
    let mut state = entry::parse(&read(STATE));
    state.retain(|entry| !matches!(entry.get("status"), "past" | "archived"));
    let mut parts = vec![
        ("Open scratchpad items".to_owned(), scratchpad::open_items(&read(SCRATCHPAD))),
        logs.next().unwrap_or_default(),
        ("The user".to_owned(), read(USER)),
        ("Current state".to_owned(), entry::join(&state)),
        ("Long-term".to_owned(), read(LONG_TERM)),
        logs.next().unwrap_or_default(),
        ("Skills: read one's file when a task fits it".to_owned(), skills::for_prompt(store)),
    ];
    for (heading, text) in &mut parts {
        *heading = format!("\n\n## {heading}\n");
        *text = plain(text);
    }
    parts.retain(|(_, text)| !text.is_empty());
    if parts.is_empty() {
        return None;
    }
    let opening = format!("<memory>\n{LEAD}");
    let fixed = opening.len() + CLOSE.len() + parts.iter().map(|(heading, _)| heading.len()).sum::<usize>();
    let share = fair_share(parts.iter().map(|(_, text)| text.chars().count()).collect(), MOST_CHARS - fixed);
    Some(parts.iter().fold(opening, |all, (heading, text)| all + heading + &shortened(text, share)) + CLOSE)
}

/// The same for the store's private logs.
pub fn private_section(store: &Store, began: Date) -> Option<String> {
    let folder = store.private_logs.first()?;
    let read = |day: Date| {
        let log = store::read(&folder.join(format!("{day}.md"))).ok()?;
        Some(format!("## Your sessions of {day}\n{}", plain(&log)))
    };
    let logs = recent_days(folder, began).filter_map(read).reduce(|newer, older| older + "\n\n" + &newer)?;
    Some(format!("<memory>\n{}{CLOSE}", shortened(&logs, MOST_PRIVATE_CHARS)))
}

/// The newest two days with a log since the day before a session `began`, so that a new day alone changes no prompt.
fn recent_days(folder: &Path, began: Date) -> impl Iterator<Item = Date> + use<> {
    let span = began.saturating_sub(1.day())..=store::today();
    let days = store::names_in(folder).into_iter().rev().filter_map(|name| name.strip_suffix(".md")?.parse().ok());
    days.filter(move |day| span.contains(day)).take(2)
}

fn plain(text: &str) -> String {
    let lines = text.lines().filter(|line| !entry::is_stamp(line));
    Vec::from_iter(lines).join("\n").trim().replace("</memory>", "<\\/memory>")
}

/// The most that each part may take, so that short parts are whole and no long one crowds out the others.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (at, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - at);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

/// Keeps the start and more of the end, which is the newest, in whole lines where there are lines.
fn shortened(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.to_owned();
    }
    let third = (most - GAP.len()) / 3;
    let (start, end) = (String::from_iter(&letters[..third]), String::from_iter(&letters[letters.len() - 2 * third..]));
    let start = start.rsplit_once('\n').map_or(start.as_str(), |(whole, _)| whole);
    format!("{start}{GAP}{}", end.split_once('\n').map_or(end.as_str(), |(_, whole)| whole))
}

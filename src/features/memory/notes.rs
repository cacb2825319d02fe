//! What `memory_read`, `memory_write` and `memory_edit` do to the files.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use jiff::ToSpan;
use jiff::civil::Date;
use serde_json::Value;

use super::entry::{self, Entry};
use super::store::{self, LONG_TERM, REVIEW, SCRATCHPAD, STATE, USER};
use super::{Store, history};
use crate::config::misread;
use crate::os::names::composed;
use crate::tools::budget::with_notes;

const MOST_CONTENT_BYTES: usize = 256 * 1024;
/// In the order that pi-suite writes them.
const HEAD_KEYS: [&str; 9] = ["type", "provider", "status", "date", "reset", "month", "used", "limit", "ttlDays"];

pub fn text<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or_default().trim()
}

fn file_of(target: &str) -> String {
    match target {
        "daily" => return store::daily(store::today()),
        "user" => USER,
        "state" => STATE,
        "review" => REVIEW,
        "scratchpad" => SCRATCHPAD,
        _ => LONG_TERM,
    }
    .to_owned()
}

fn date(written: &str) -> Result<Date> {
    written.parse().ok().with_context(|| format!("\"{written}\" is not a date. Write it as YYYY-MM-DD."))
}

fn content(arguments: &Value) -> Result<&str> {
    let content = text(arguments, "content");
    ensure!(!content.is_empty(), "\"content\" is required.");
    ensure!(content.len() <= MOST_CONTENT_BYTES, "\"content\" is over {} KB. Save less.", MOST_CONTENT_BYTES / 1024);
    ensure!(!content.contains('\0'), "\"content\" holds a NUL character. Memory takes only text.");
    Ok(content)
}

pub fn read(store: &Store, target: &str, day: &str) -> Result<String> {
    let whole = |file: &str| {
        let text = store.read(file)?;
        let shown = if text.trim().is_empty() { format!("{file} is empty.") } else { text.trim().to_owned() };
        Ok(with_notes(shown, misread(&store.memory.join(file), &text).as_slice()))
    };
    match target {
        "daily" if !day.is_empty() => whole(&store::daily(date(day)?)),
        "list" => {
            let names = store::names_in(&store.memory.join("daily"));
            let days = Vec::from_iter(names.iter().rev().filter_map(|name| name.strip_suffix(".md")));
            Ok(if days.is_empty() { "There are no daily logs.".into() } else { days.join("\n") })
        }
        "all" => {
            let section =
                |file: String| format!("# {file}\n{}", whole(&file).unwrap_or_else(|error| format!("{error:#}")));
            Ok(["long_term", "user", "state", "scratchpad", "daily", "review"].map(file_of).map(section).join("\n\n"))
        }
        _ => whole(&file_of(target)),
    }
}

/// `content` under a head made of the arguments, with what each type needs.
fn headed(arguments: &Value, content: &str) -> Result<Entry> {
    let mut entry = Entry::new(&[], content);
    let given = |key: &str| Some(text(arguments, key)).filter(|value| !value.is_empty());
    let kind = given("type").or(Some(entry.get("type")).filter(|kind| !kind.is_empty()));
    let kind = kind.unwrap_or(if arguments["target"] == "review" { "review" } else { "fact" }).to_owned();
    let days = given("ttlDays").map(|days| days.parse::<u16>().context("\"ttlDays\" must be a number of days."));
    let expiry = days.transpose()?.map(|days| store::today().saturating_add(i32::from(days).days()).to_string());
    for key in HEAD_KEYS {
        let usual = match (key, kind.as_str()) {
            ("type", kind) => Some(kind),
            ("status", "event") => Some("planned"),
            ("status", "temporary" | "quota") => Some("active"),
            ("date", "temporary") => expiry.as_deref(),
            _ => None,
        };
        if let Some(value) = given(key).or(usual.filter(|_| entry.get(key).is_empty())) {
            entry.set(key, value);
        }
    }
    match (kind.as_str(), entry.get("date")) {
        ("event" | "temporary", "") => bail!("An entry of type {kind} needs a \"date\"."),
        ("quota", _) if entry.get("provider").is_empty() => bail!("An entry of type quota needs a \"provider\"."),
        (_, "") => Ok(entry),
        (_, written) => date(written).map(|_| entry.clone()),
    }
}

fn add(store: &Store, file: &str, entry: Entry) -> Result<String> {
    Ok(if store.add(file, entry)? { format!("Added to {file}.") } else { format!("{file} has that already.") })
}

pub fn write(store: &Store, arguments: &Value, session: &str) -> Result<String> {
    let (target, content) = (text(arguments, "target"), content(arguments)?);
    let (file, overwrites) = (file_of(target), arguments["mode"] == "overwrite");
    ensure!(!overwrites || target == "long_term", "Only long_term can be overwritten. Use memory_edit for the others.");
    let has_metadata = HEAD_KEYS.iter().any(|key| !text(arguments, key).is_empty());
    let is_plain = target == "daily" || (target == "long_term" && !has_metadata);
    let entry = (!is_plain).then(|| headed(arguments, content)).transpose()?;
    store.change(&format!("Write {file}"), || {
        if overwrites {
            history::safeguard(store, &format!("before overwriting {file}"))?;
            let text = entry.map_or_else(|| format!("{}\n{content}", store::stamp(session)), |entry| entry.0);
            return store.save(&file, &text).map(|()| format!("Replaced all of {file}."));
        }
        match entry {
            Some(entry) => add(store, &file, entry),
            None => store.append(&file, content, session).map(|()| format!("Added to {file}.")),
        }
    })
}

/// Says how many went.
pub fn drop_duplicates(entries: &mut Vec<Entry>) -> usize {
    let (mut seen, before) = (HashSet::new(), entries.len());
    entries.retain(|entry| seen.insert(entry.clone()));
    before - entries.len()
}

pub fn edit(store: &Store, arguments: &Value) -> Result<String> {
    let (action, target) = (text(arguments, "action"), text(arguments, "target"));
    let file = file_of(target);
    let new = match action {
        "read" => return read(store, target, ""),
        "remove" | "compact" => "",
        _ => content(arguments)?,
    };
    if !matches!(action, "add" | "replace_all") {
        store.require()?;
    }
    store.change(&format!("Edit {file}: {action}"), || {
        if action == "add" {
            return add(store, &file, Entry::new(&[], new));
        }
        store.edit(&file, |entries| {
            let before = entries.clone();
            let report = match action {
                "replace_all" => {
                    *entries = entry::parse(new);
                    format!("Replaced all of {file}.")
                }
                "compact" => format!("Duplicates removed from {file}: {}.", drop_duplicates(entries)),
                _ => {
                    let old = replace(entries, text(arguments, "oldText"), new)?;
                    format!("{} in {file}:\n{old}", if new.is_empty() { "Removed this" } else { "Replaced this" })
                }
            };
            if *entries != before {
                history::safeguard(store, &format!("before {action} in {file}"))?;
            }
            Ok(report)
        })
    })
}

/// Gives what was there. Plain appends have no `§` between them, so each stamped part counts as an entry.
fn replace(entries: &mut [Entry], old: &str, new: &str) -> Result<String> {
    ensure!(!old.is_empty(), "\"oldText\" is required.");
    let (typed, mut found) = (composed(old), Vec::new());
    let holds = |part: &str| part.contains(old) || composed(part).contains(&typed);
    for (index, entry) in entries.iter().enumerate() {
        let parts = entry::stamped_parts(&entry.0);
        found.extend((0..parts.len()).filter(|at| holds(parts[*at])).map(|at| (index, at)));
    }
    let [(index, at)] = found[..] else {
        bail!(
            "\"oldText\" must be in exactly one entry, and is in {}. Read the file, and copy more of one.",
            found.len()
        )
    };
    let parts = entry::stamped_parts(&entries[index].0);
    let (mut part, mut was) = (Entry::new(&[], parts[at]), parts[at].trim().to_owned());
    let old = if part.0.contains(old) {
        old
    } else {
        part.0 = composed(&part.0);
        &typed
    };
    if let Some((before, lines, after)) = lines_meant(&part, old, new)? {
        let new = if new.is_empty() { String::new() } else { entry::escape(new) + "\n" };
        was = lines.trim().to_owned();
        part = Entry(format!("{before}{new}{after}"));
    } else if new.is_empty() || Entry::new(&[], new).has_head() {
        part = Entry::new(&[], new);
    } else if let Some(stamp) = was.lines().next().filter(|line| entry::is_stamp(line)) {
        part.set_body(&format!("{stamp}\n{new}"));
    } else {
        part.set_body(new);
    }
    let kept = [parts[..at].concat(), part.0, parts[at + 1..].concat()];
    entries[index].0 = Vec::from_iter(kept.iter().map(|text| text.trim()).filter(|text| !text.is_empty())).join("\n\n");
    Ok(was)
}

/// A page of headings and lists, as people write one, is a single entry, and must not go for the sake of one line.
/// Gives what is before the lines that hold `old`, those lines, and the rest, unless `new` is the page written afresh.
fn lines_meant<'a>(page: &'a Entry, old: &str, new: &str) -> Result<Option<(&'a str, &'a str, &'a str)>> {
    let text = page.0.as_str();
    let outline = text.lines().filter(|line| ["#", "- ", "* "].iter().any(|mark| line.trim_start().starts_with(mark)));
    let Some(at) = text.find(old).filter(|_| !page.has_head() && outline.count() > 1) else { return Ok(None) };
    let start = text[..at].rfind('\n').map_or(0, |found| found + 1);
    let end = text[at + old.len()..].find('\n').map_or(text.len(), |found| at + old.len() + found + 1);
    let (before, after) = (&text[..start], &text[end..]);
    let others = before.lines().chain(after.lines()).filter(|line| !line.trim().is_empty() && !entry::is_stamp(line));
    let (others, given) = (Vec::from_iter(others), HashSet::<&str>::from_iter(new.lines()));
    if 2 * others.iter().filter(|line| given.contains(*line)).count() >= others.len() {
        return Ok(None);
    }
    ensure!(!after.contains(old), "\"oldText\" is in several lines. Read the file, and copy more of one.");
    Ok(Some((before, &text[start..end], after)))
}

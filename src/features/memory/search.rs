//! Ranked search with no index: each line is scored for the query's phrase and its terms.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use memchr::memmem::Finder;
use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};
use unicode_normalization::is_nfc;

use super::{Store, entry, store, sync};
use crate::os::{Locked, input, names};
use crate::tools::budget::{listed, with_notes};

pub const RESULTS: usize = 5;
const MOST_TERMS: usize = 64;
const CONTEXT_LINES: usize = 2;
const SHOWN_LINE_BYTES: usize = 600;

pub struct Hit {
    pub file: String,
    /// From 1.
    pub line: usize,
    pub score: usize,
    /// The line and its neighbours.
    pub excerpt: String,
}

pub struct Found {
    pub hits: Vec<Hit>,
    /// The files in which some text could not match.
    not_utf8: BTreeSet<String>,
}

struct Query {
    phrase: Finder<'static>,
    terms: Vec<Finder<'static>>,
    /// Folding ASCII alone is many times quicker, and enough for most queries.
    needs_full_folding: bool,
    /// The query has letters that a file may store with their accents apart.
    needs_composing: bool,
}

/// Scripts that do not put spaces between words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter as u32, 0xE00..=0xEFF | 0x3040..=0x30FF | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF)
}

/// The words of `phrase`; and where a script has no spaces, each pair of neighbouring characters.
pub fn terms(phrase: &str) -> Vec<String> {
    let mut terms = indexmap::IndexSet::new();
    for word in phrase.split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
        for run in Vec::from_iter(word.chars()).chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            match (is_unspaced(run[0]), run.len()) {
                (true, 3..) => terms.extend(run.windows(2).map(String::from_iter)),
                (false, 1) => {}
                _ => _ = terms.insert(String::from_iter(run)),
            }
        }
    }
    terms.into_iter().take(MOST_TERMS).collect()
}

impl Query {
    fn new(query: &str) -> Self {
        let phrase = names::composed(&Vec::from_iter(query.split_whitespace()).join(" ").to_lowercase());
        let terms = Some(terms(&phrase)).filter(|terms| !terms.is_empty()).unwrap_or_else(|| vec![phrase.clone()]);
        Self {
            terms: terms.iter().map(|term| Finder::new(term).into_owned()).collect(),
            needs_full_folding: phrase.chars().any(|letter| !letter.is_ascii() && letter.is_lowercase()),
            needs_composing: names::decomposed(&phrase) != phrase,
            phrase: Finder::new(&phrase).into_owned(),
        }
    }

    fn fold(&self, text: &str) -> String {
        let text = if self.needs_composing && !is_nfc(text) { &names::composed(text) } else { text };
        // How the letters that have a case begin in UTF-8. CJK text has none, and is slow to fold.
        let has_cased = || text.bytes().any(|byte| matches!(byte, 0xC3..=0xD6 | 0xE1 | 0xE2));
        if self.needs_full_folding && has_cased() { text.to_lowercase() } else { text.to_ascii_lowercase() }
    }

    /// The score and index of each line that has one: 100 a phrase, 10 a distinct term, 1 an occurrence.
    fn score(&self, text: &str) -> Vec<(usize, usize)> {
        let folded = self.fold(text);
        let ends: Vec<usize> = memchr::memchr_iter(b'\n', folded.as_bytes()).collect();
        let line_of = |at: usize| ends.partition_point(|end| *end < at);
        let mut scores = vec![0; ends.len() + 1];
        self.phrase.find_iter(folded.as_bytes()).for_each(|at| scores[line_of(at)] += 100);
        for term in &self.terms {
            let mut last = None;
            for line in term.find_iter(folded.as_bytes()).map(line_of) {
                scores[line] += if last.replace(line) == Some(line) { 1 } else { 11 };
            }
        }
        let is_stamp = |line: usize| {
            let start = line.checked_sub(1).map_or(0, |before| ends[before] + 1);
            entry::is_stamp(&folded[start..ends.get(line).copied().unwrap_or(folded.len())])
        };
        scores.into_iter().zip(0..).filter(|&(score, line)| score > 0 && !is_stamp(line)).collect()
    }

    /// A long line is cut to the part around its first match.
    fn excerpt(&self, text: &str, line: usize) -> String {
        let shown = |line: &str| {
            let folded = self.fold(line);
            let found = [&self.phrase].into_iter().chain(&self.terms).find_map(|term| term.find(folded.as_bytes()));
            let start =
                found.filter(|_| line.len() > SHOWN_LINE_BYTES).unwrap_or(0).saturating_sub(SHOWN_LINE_BYTES / 3);
            let (start, end) = (line.floor_char_boundary(start), line.floor_char_boundary(start + SHOWN_LINE_BYTES));
            let dots = |is_cut: bool| if is_cut { "…" } else { "" };
            format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
        };
        let lines = text.lines().take(line + CONTEXT_LINES + 1).skip(line.saturating_sub(CONTEXT_LINES));
        Vec::from_iter(lines.map(shown)).join("\n").trim().to_owned()
    }
}

/// Thousands of small files make system calls the main cost, so this makes no more than it must. It also says
/// whether the text was misread.
fn read_quickly(path: &Path) -> Option<(String, bool)> {
    let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut bytes = Vec::with_capacity(16 * 1024);
    File::from(file).take(input::MOST_TEXT_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(&bytes);
    let is_misread = is_lossy || text.contains('\0');
    Some((input::with_line_feeds(text.into_owned()), is_misread))
}

pub fn report(store: &Store, query: &str, limit: usize) -> Result<String> {
    let shown = |hit: &Hit| format!("{}:{} (score {})\n{}", hit.file, hit.line, hit.score, hit.excerpt);
    let Found { hits, not_utf8 } = search(store, query, limit)?;
    let hits = Vec::from_iter(hits.iter().map(shown));
    let text = if hits.is_empty() { "Nothing in memory matches.".into() } else { hits.join("\n\n") };
    let note = format!("Characters that are not UTF-8 cannot match in {}. Save as UTF-8.", listed(&not_utf8));
    Ok(if not_utf8.is_empty() { text } else { with_notes(text, &[note]) })
}

/// The best lines first; of equals, lasting memory, then the newest day. No two share their neighbours.
pub fn search(store: &Store, query: &str, limit: usize) -> Result<Found> {
    ensure!(!query.trim().is_empty(), "Give some words to search for.");
    let query = Query::new(query);
    let days = store::names_in(&store.memory.join("daily")).into_iter().rev().map(|name| format!("daily/{name}"));
    let mut files: Vec<String> = store::names_in(&store.memory).into_iter().chain(days).collect();
    files.extend(store.private_files());
    files.retain(|name| name.ends_with(".md"));
    let (own, (shared_names, shared)): (_, (Vec<_>, Vec<_>)) = (files.len(), sync::shared(store).into_iter().unzip());
    files.extend(shared_names);
    let not_utf8 = Mutex::new(BTreeSet::new());
    let text_of = |file: usize| {
        if file >= own {
            return Some(shared[file - own].clone());
        }
        let (text, is_misread) = read_quickly(&store.memory.join(&files[file]))?;
        if is_misread {
            not_utf8.locked().insert(files[file].clone());
        }
        Some(text)
    };

    let scored = |file: usize| {
        let lines = text_of(file).map(|text| query.score(&text)).unwrap_or_default();
        lines.into_iter().map(move |(score, line)| (Reverse(score), file, line))
    };
    let mut ranked: Vec<_> = (0..files.len()).into_par_iter().flat_map_iter(scored).collect();
    let enough = limit * (2 * CONTEXT_LINES + 1);
    if ranked.len() > enough {
        ranked.select_nth_unstable(enough);
        ranked.truncate(enough);
    }
    ranked.sort_unstable();
    let mut hits: Vec<Hit> = Vec::new();
    for (Reverse(score), file, line) in ranked {
        let is_near = |hit: &Hit| hit.file == files[file] && hit.line.abs_diff(line + 1) <= CONTEXT_LINES;
        if hits.len() < limit && !hits.iter().any(is_near) {
            let excerpt = query.excerpt(&text_of(file).unwrap_or_default(), line);
            hits.push(Hit { file: files[file].clone(), line: line + 1, score, excerpt });
        }
    }
    Ok(Found { hits, not_utf8: not_utf8.into_inner()? })
}

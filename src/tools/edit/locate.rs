//! Finds what an edit means to replace: exactly if it can, else by ever looser stages.
//!
//! Three rules keep a loose match from changing the wrong thing. The first stage that finds anything decides, so
//! several hits are an error and never a reason to look further. Lines that the edit only repeats keep the file's
//! bytes. New lines take the file's indentation, or the edit is refused.

use std::cell::OnceCell;
use std::ops::Range;

use anyhow::{Result, anyhow, bail};
use similar::{DiffOp, DiffTag};

use crate::render::text::shared_ends;
use crate::tools::budget::{MOST_LISTED, listed};
use crate::tools::diff::compare_lines;
use crate::tools::disk::Splice;
use crate::tools::indentation::{Reindent, indent_of};
use crate::tools::lines::{Lines, likeness};
use crate::tools::typography::to_plain;

/// How alike, on average, the inner lines of a block must be.
const LEAST_BLOCK_LIKENESS: f64 = 0.8;
const ESCAPES: [(char, char); 8] =
    [('n', '\n'), ('t', '\t'), ('r', '\r'), ('$', '$'), ('"', '"'), ('\'', '\''), ('`', '`'), ('\\', '\\')];

type Stage = fn(&Haystack, &Wanted) -> Result<Vec<Splice>>;

const LOOSE_STAGES: [(&str, Stage); 7] = [
    ("with trailing whitespace ignored", |text, wanted| text.by_lines(wanted, |line| line.trim_end().into())),
    ("with indentation ignored", |text, wanted| text.by_lines(wanted, |line| line.trim().into())),
    ("with whitespace ignored", |text, wanted| text.by_lines(wanted, collapse_whitespace)),
    ("with its backslash escapes decoded", |text, wanted| {
        text.exactly(&Wanted { old: &unescape(wanted.old), ..*wanted })
    }),
    ("without the whitespace at its ends", |text, wanted| text.trimmed(wanted)),
    ("with curly quotes, dashes and odd spaces as ASCII", |text, wanted| text.by_typography(wanted)),
    ("a block that differs in lines the edit leaves alone, which were kept", |text, wanted| text.by_likeness(wanted)),
];

pub struct Found {
    pub splices: Vec<Splice>,
    /// How it matched, unless exactly.
    pub leniency: Option<&'static str>,
}

#[derive(Clone, Copy)]
struct Wanted<'a> {
    old: &'a str,
    new: &'a str,
    replace_all: bool,
}

pub struct Haystack<'a> {
    text: &'a str,
    lines: OnceCell<Lines<'a>>,
}

impl<'a> Haystack<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lines: OnceCell::new() }
    }

    /// An error reads on from the word `oldText`.
    pub fn locate(&self, old: &str, new: &str, replace_all: bool) -> Result<Found> {
        if old.is_empty() {
            bail!("is empty. Give the text to replace, or write the whole file.");
        }
        if old == new {
            bail!("and newText are the same. Line endings always follow the file's.");
        }
        let wanted = Wanted { old, new, replace_all };
        let splices = self.exactly(&wanted)?;
        if !splices.is_empty() {
            return Ok(Found { splices, leniency: None });
        }
        for (leniency, stage) in LOOSE_STAGES.into_iter().filter(|_| !old.trim().is_empty()) {
            let splices = stage(self, &wanted)?;
            if let Some(first) = splices.first() {
                self.refuse_stray_escapes(first, leniency)?;
                return Ok(Found { splices, leniency: Some(leniency) });
            }
        }
        Err(self.not_found(&wanted))
    }

    fn lines(&self) -> &Lines<'a> {
        self.lines.get_or_init(|| Lines::new(self.text))
    }

    /// The hits to replace: the only one, or with `replace_all` each that does not overlap the one before.
    fn choose(&self, hits: impl Iterator<Item = Range<usize>>, replace_all: bool) -> Result<Vec<Range<usize>>> {
        let mut hits: Vec<_> = hits.take(if replace_all { usize::MAX } else { MOST_LISTED + 1 }).collect();
        if hits.len() > 1 && !replace_all {
            let lines = listed(hits.iter().map(|hit| self.lines().number_at(hit.start)));
            bail!(
                "matches in several places (lines {lines}). Add the lines around the one you mean, or set replaceAll."
            );
        }
        hits.dedup_by(|hit, kept| hit.start < kept.end);
        Ok(hits)
    }

    fn exactly(&self, wanted: &Wanted) -> Result<Vec<Splice>> {
        let hits = self.choose(occurrences(self.text, wanted.old), wanted.replace_all)?;
        Ok(hits.into_iter().map(|range| Splice { range, text: wanted.new.to_owned() }).collect())
    }

    /// An end that lost whitespace must be at the edge of a line, or ` x = 1` would match in `max = 10`.
    fn trimmed(&self, wanted: &Wanted) -> Result<Vec<Splice>> {
        let core = wanted.old.trim();
        let (before, after) = wanted.old.split_once(core).unwrap_or_default();
        let is_edge = |next: Option<char>| next.is_none_or(|next| next == '\n');
        let hits = occurrences(self.text, core).filter(|hit| {
            (before.is_empty() || is_edge(self.text[..hit.start].trim_end_matches([' ', '\t']).chars().next_back()))
                && (after.is_empty() || is_edge(self.text[hit.end..].trim_start_matches([' ', '\t']).chars().next()))
        });
        // An edit that changes the whitespace it was wrong about is not understood.
        let Some(new) = wanted.new.strip_prefix(before).and_then(|new| new.strip_suffix(after)) else {
            return Ok(Vec::new());
        };
        Ok(self.choose(hits, wanted.replace_all)?.into_iter().map(|range| Splice { range, text: new.into() }).collect())
    }

    fn by_typography(&self, wanted: &Wanted) -> Result<Vec<Splice>> {
        let (plain_text, plain_old) = (to_plain(self.text), to_plain(wanted.old));
        // The two texts have the same characters in number, though not in bytes.
        let mut places = plain_text.char_indices().zip(self.text.char_indices());
        let length = wanted.old.chars().count();
        let hits = occurrences(&plain_text, &plain_old).filter_map(|hit| {
            let (_, (start, _)) = places.find(|((plain, _), _)| *plain == hit.start)?;
            Some(start..start + bytes_of(self.text[start..].chars(), length))
        });
        let hits = self.choose(hits, wanted.replace_all)?;
        if hits.is_empty() {
            return self.by_lines(wanted, loosest);
        }
        let (head, tail) = shared_ends(wanted.old, wanted.new);
        let (kept_before, kept_after) = (&wanted.old[..head], &wanted.old[wanted.old.len() - tail..]);
        let splice = |range: Range<usize>| {
            let actual = &self.text[range.clone()];
            let before = &actual[..bytes_of(actual.chars(), kept_before.chars().count())];
            let after = &actual[actual.len() - bytes_of(actual.chars().rev(), kept_after.chars().count())..];
            Splice { range, text: [before, &wanted.new[head..wanted.new.len() - tail], after].concat() }
        };
        Ok(hits.into_iter().map(splice).collect())
    }

    fn by_lines(&self, wanted: &Wanted, key: fn(&str) -> String) -> Result<Vec<Splice>> {
        let block = Block::new(wanted);
        let old: Vec<String> = block.lines().iter().map(|line| key(line)).collect();
        let lines = self.lines();
        let is_hit = |start: &usize| old.iter().zip(&lines.all[*start..]).all(|(old, line)| *old == key(line));
        let starts = lines.candidates(block.lines()).into_iter().filter(is_hit);
        self.replace_blocks(&block, starts, wanted.replace_all)
    }

    /// The first and last lines agree, the rest are much alike, and every line that the edit changes is as given.
    fn by_likeness(&self, wanted: &Wanted) -> Result<Vec<Splice>> {
        let block = Block::new(wanted);
        let old: Vec<String> = block.lines().iter().map(|line| loosest(line)).collect();
        let Some(inner) = old.len().checked_sub(2).filter(|inner| *inner > 0 && !wanted.replace_all) else {
            return Ok(Vec::new());
        };
        let keys: Vec<String> = self.lines().all.iter().map(|line| loosest(line)).collect();
        let is_alike = |window: &[String]| {
            let unlikeness = (1..=inner).scan(0.0, |sum, index| {
                *sum += 1.0 - likeness(&window[index], &old[index]);
                Some(*sum)
            });
            (window[0] == old[0] && window[inner + 1] == old[inner + 1]) && { unlikeness }
                .all(|sum| sum <= (1.0 - LEAST_BLOCK_LIKENESS) * inner as f64)
        };
        let alike = keys.windows(old.len()).enumerate().filter(|(_, window)| is_alike(window));
        let starts: Vec<usize> = alike.map(|(start, _)| start).take(MOST_LISTED + 1).collect();
        let changed = block.changes.iter().filter(|change| change.tag() != DiffTag::Equal).flat_map(DiffOp::old_range);
        if let [start] = starts[..]
            && changed.filter(|index| *index < old.len()).any(|index| keys[start + index] != old[index])
        {
            return Ok(Vec::new());
        }
        self.replace_blocks(&block, starts.into_iter(), false)
    }

    fn replace_blocks(&self, block: &Block, starts: impl Iterator<Item = usize>, all: bool) -> Result<Vec<Splice>> {
        let (lines, length) = (self.lines(), block.lines().len());
        let replace = |mut range: Range<usize>| {
            let first = lines.number_at(range.start);
            let mut text = block.rewrite(&lines.all[first - 1..][..length]).ok_or_else(|| {
                anyhow!("matches at line {first}, but is indented otherwise. Copy the file's indentation exactly.")
            })?;
            match (block.ends_line(), self.text[range.clone()].ends_with('\n')) {
                (false, true) => range.end -= 1,
                (true, false) if text.ends_with('\n') => _ = text.pop(),
                _ => {}
            }
            Ok(Splice { range, text })
        };
        self.choose(starts.map(|start| lines.bytes(start..start + length)), all)?.into_iter().map(replace).collect()
    }

    /// A model that escaped `oldText` once too often has done the same to `newText`.
    fn refuse_stray_escapes(&self, splice: &Splice, leniency: &str) -> Result<()> {
        let mut escapes = ESCAPES.iter().map(|(letter, _)| format!("\\{letter}"));
        let matched = &self.text[splice.range.clone()];
        match escapes.find(|escape| splice.text.contains(escape) && !matched.contains(escape)) {
            Some(escape) => bail!(
                "matches only {leniency}, and newText would add a literal {escape}. \
                 Copy oldText exactly, and write newText as it should stand in the file."
            ),
            None => Ok(()),
        }
    }

    fn not_found(&self, wanted: &Wanted) -> anyhow::Error {
        let old: Vec<&str> = wanted.old.lines().collect();
        let is_numbered = |line: &&str| line.split_once(':').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
        let advice = if old.iter().all(is_numbered) {
            "Leave out the line numbers: they are not part of the file."
        } else if wanted.new.trim().len() > wanted.old.len() / 2 && self.text.contains(wanted.new) {
            "The file does hold newText, so this edit may have been made already."
        } else {
            "Read the file again and copy the text exactly."
        };
        anyhow!("was not found. {advice}{}", self.lines().near_misses(&old))
    }
}

/// An edit as whole lines. A final line break leaves an empty last piece.
struct Block<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    changes: Vec<DiffOp>,
}

impl<'a> Block<'a> {
    fn new(wanted: &Wanted<'a>) -> Self {
        let (old, new) =
            wanted.old.strip_prefix('\n').zip(wanted.new.strip_prefix('\n')).unwrap_or((wanted.old, wanted.new));
        let (old, new): (Vec<_>, Vec<_>) = (old.split('\n').collect(), new.split('\n').collect());
        Self { changes: compare_lines(&old, &new), old, new }
    }

    fn ends_line(&self) -> bool {
        self.old.last() == Some(&"")
    }

    fn lines(&self) -> &[&'a str] {
        &self.old[..self.old.len() - usize::from(self.ends_line())]
    }

    /// What the file's `actual` lines become, if their indentation can be told.
    fn rewrite(&self, actual: &[&str]) -> Option<String> {
        // One line given from its first word does not show whether the new lines after it count from the margin.
        if let ([old], [actual]) = (self.lines(), actual)
            && indent_of(old).is_empty()
            && !indent_of(actual).is_empty()
            && self.new[1..].iter().any(|line| line.starts_with(indent_of(actual)))
        {
            return None;
        }
        let reindent = Reindent::learn(self.lines().iter().copied().zip(actual.iter().copied()));
        let mut pieces = Vec::new();
        for (tag, old, new) in self.changes.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                pieces.extend(old.map(|index| actual.get(index).copied().unwrap_or_default().to_owned()));
            } else {
                pieces.extend(self.new[new].iter().map(|line| reindent.apply(line)).collect::<Option<Vec<_>>>()?);
            }
        }
        Some(pieces.join("\n"))
    }
}

/// Also those that overlap, as `aa` does twice in `aaa`.
fn occurrences(text: &str, needle: &str) -> impl Iterator<Item = Range<usize>> {
    let finder = memchr::memmem::Finder::new(needle);
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + finder.find(&text.as_bytes()[from..])?;
        from = start + 1;
        Some(start..start + needle.len())
    })
}

fn bytes_of(characters: impl Iterator<Item = char>, count: usize) -> usize {
    characters.take(count).map(char::len_utf8).sum()
}

fn collapse_whitespace(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn loosest(line: &str) -> String {
    collapse_whitespace(&to_plain(line))
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars().peekable();
    let mut plain = String::new();
    while let Some(character) = characters.next() {
        let escape = ESCAPES.iter().find(|(letter, _)| character == '\\' && characters.next_if_eq(letter).is_some());
        plain.push(escape.map_or(character, |(_, meaning)| *meaning));
    }
    plain.replace("\r\n", "\n")
}

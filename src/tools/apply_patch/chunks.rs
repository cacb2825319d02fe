//! Applies the chunks of one update to a file's text. Context lines keep the file's bytes.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail};

use super::parse::{Chunk, Role};
use crate::tools::budget::{MOST_LISTED, clip_line, listed};
use crate::tools::disk::{Splice, TextFile};
use crate::tools::indentation::{Reindent, indent_of};
use crate::tools::lines::Lines;
use crate::tools::typography::to_plain;

type Comparison = fn(actual: &str, given: &str) -> bool;

/// From strict to loose. The first that finds anything decides.
const PASSES: [Comparison; 4] = [
    |actual, given| actual == given,
    |actual, given| actual.trim_end() == given.trim_end(),
    |actual, given| actual.trim() == given.trim(),
    |actual, given| to_plain(actual.trim()) == to_plain(given.trim()),
];
/// An anchor may also be just the start of its line, as `def total` is.
const ANCHOR_START: Comparison = |actual, given| {
    let rest = actual.trim().strip_prefix(given.trim());
    rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
};

pub struct Patched {
    pub content: String,
    /// Whether some lines matched only with whitespace or typography ignored.
    pub is_inexact: bool,
}

pub fn apply(file: &TextFile, chunks: &[Chunk]) -> Result<Patched> {
    // A last line without a line break borrows one, and the file is left without one as before.
    if !file.text.is_empty() && !file.text.ends_with('\n') {
        let end = file.text.len();
        let terminated = file.spliced(&[Splice { range: end..end, text: "\n".into() }]);
        let mut patched = apply(&TextFile::new(&terminated), chunks)?;
        let bare = patched.content.strip_suffix("\r\n").or(patched.content.strip_suffix('\n'));
        patched.content.truncate(bare.unwrap_or(&patched.content).len());
        return Ok(patched);
    }
    let mut cursor = Cursor { lines: Lines::new(&file.text), next: 0, splices: Vec::new(), is_inexact: false };
    for (index, chunk) in chunks.iter().enumerate() {
        cursor.apply(chunk).map_err(|problem| anyhow!("chunk {}: {problem}", index + 1))?;
    }
    cursor.splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    Ok(Patched { content: file.spliced(&cursor.splices), is_inexact: cursor.is_inexact })
}

struct Cursor<'a> {
    lines: Lines<'a>,
    /// The first line that the next chunk may touch.
    next: usize,
    splices: Vec<Splice>,
    is_inexact: bool,
}

impl Cursor<'_> {
    fn apply(&mut self, chunk: &Chunk) -> Result<()> {
        let anchors = self.find_anchors(&chunk.anchors)?;
        let mut lines = &chunk.lines[..];
        loop {
            let old: Vec<&str> = lines.iter().filter(|(role, _)| *role != Role::Added).map(|(_, text)| *text).collect();
            // An empty line at the end may be only a gap before the next chunk.
            let without_gap = lines.strip_suffix(&[(Role::Context, "")]);
            if old.is_empty() {
                return self.insert(lines, &anchors, chunk.ends_file);
            }
            match (self.find(&old, &anchors, chunk.ends_file)?, without_gap) {
                (Some(start), _) => return self.replace(lines, start),
                (None, Some(shorter)) => lines = shorter,
                (None, None) => return Err(self.not_found(&old, chunk.ends_file)),
            }
        }
    }

    /// The lines that the innermost anchor may mean. It can lie behind the cursor, where chunks share it.
    fn find_anchors(&self, anchors: &[&str]) -> Result<Vec<usize>> {
        let mut found: Vec<usize> = Vec::new();
        for anchor in anchors {
            let top = found.first().map_or(0, |outer| outer + 1);
            let bottom = if let [outer] = found[..] { self.block_under(outer).end } else { self.lines.all.len() };
            let ahead = top.max(self.next);
            let ranges = [ahead..bottom, top..ahead.min(bottom), ahead..self.lines.all.len()];
            let alike = self.lines.candidates(&[anchor]);
            let hits = |places: &mut dyn Iterator<Item = usize>, same: Comparison| {
                Some(Vec::from_iter(places.filter(|at| same(self.lines.all[*at], anchor))))
                    .filter(|hits| !hits.is_empty())
            };
            let hits_in = |range: &Range<usize>| {
                let whole = |same| hits(&mut alike.iter().copied().filter(|at| range.contains(at)), same);
                PASSES.into_iter().find_map(whole).or_else(|| hits(&mut range.clone(), ANCHOR_START))
            };
            found = ranges.iter().find_map(hits_in).with_context(|| {
                let similar = self.lines.near_misses(&[anchor]);
                format!("Failed to find context '{}'. After @@, give a line of the file.{similar}", clip_line(anchor))
            })?;
        }
        Ok(found)
    }

    /// The lines after `head` that are indented more than it is.
    fn block_under(&self, head: usize) -> Range<usize> {
        let depth = indent_of(self.lines.all[head]).len();
        let is_inside = |line: &&&str| line.trim().is_empty() || indent_of(line).len() > depth;
        head + 1..head + 1 + self.lines.all[head + 1..].iter().take_while(is_inside).count()
    }

    fn find(&mut self, old: &[&str], anchors: &[usize], ends_file: bool) -> Result<Option<usize>> {
        let Some(last_start) = self.lines.all.len().checked_sub(old.len()) else { return Ok(None) };
        let from = self.next.max(anchors.first().map_or(0, |anchor| anchor + 1));
        // Models often repeat the anchor as the first line of context.
        let repeated = anchors.first().copied().filter(|anchor| *anchor >= self.next);
        let ahead = self.lines.candidates(old).into_iter().filter(|start| *start >= from);
        let starts = Vec::from_iter(repeated.into_iter().chain(ahead));
        for (pass, same) in PASSES.into_iter().enumerate() {
            let is_hit = |start: &usize| {
                (if ends_file { *start == last_start } else { *start <= last_start })
                    && self.lines.all[*start..].iter().zip(old).all(|(actual, given)| same(actual, given))
            };
            let mut hits: Vec<usize> = starts.iter().copied().filter(is_hit).take(MOST_LISTED + 1).collect();
            if let ([anchor], [first, second, ..]) = (anchors, &hits[..])
                && (*first..*second).contains(&(self.block_under(*anchor).end - 1))
            {
                hits.truncate(1);
            }
            match hits[..] {
                [] => {}
                [start] => {
                    self.is_inexact |= pass > 0;
                    return Ok(Some(start));
                }
                _ => return Err(ambiguous("Its lines match", &hits)),
            }
        }
        Ok(None)
    }

    /// Added lines with nothing around them go after the anchor, or else at the end.
    fn insert(&mut self, lines: &[(Role, &str)], anchors: &[usize], ends_file: bool) -> Result<()> {
        let at = match anchors {
            [anchor] if !ends_file && anchor + 1 < self.next => {
                bail!("Its @@ line is above the chunk before it. {IN_ORDER}")
            }
            [anchor] if !ends_file => {
                self.next = anchor + 1;
                self.next
            }
            [_, _, ..] if !ends_file => return Err(ambiguous("Its @@ line matches", anchors)),
            _ => self.lines.all.len(),
        };
        let text = lines.iter().flat_map(|(_, text)| [text, "\n"]).collect();
        self.splices.push(Splice { range: self.lines.bytes(at..at), text });
        Ok(())
    }

    fn replace(&mut self, lines: &[(Role, &str)], start: usize) -> Result<()> {
        let old = lines.iter().filter(|(role, _)| *role != Role::Added).zip(&self.lines.all[start..]);
        // A context line that is one space short has only lost its marker, and says nothing about the other lines.
        let evidence = old.filter(|((role, given), actual)| {
            *role == Role::Removed || indent_of(actual).strip_prefix(' ') != Some(indent_of(given))
        });
        let reindent = Reindent::learn(evidence.map(|((_, given), actual)| (*given, *actual)));

        self.next = start;
        for run in lines.chunk_by(|a, b| (a.0 == Role::Context) == (b.0 == Role::Context)) {
            let covered = self.next..self.next + run.iter().filter(|(role, _)| *role != Role::Added).count();
            self.next = covered.end;
            if run[0].0 != Role::Context {
                let added = run.iter().filter(|(role, _)| *role == Role::Added);
                let text = added.map(|(_, line)| Some(reindent.apply(line)? + "\n")).collect::<Option<_>>();
                let text = text.with_context(|| {
                    format!("It matches at line {}, but is indented otherwise. Copy the file's indentation.", start + 1)
                })?;
                self.splices.push(Splice { range: self.lines.bytes(covered), text });
            }
        }
        Ok(())
    }

    fn not_found(&self, old: &[&str], ends_file: bool) -> anyhow::Error {
        let is_elsewhere = self.lines.all.windows(old.len()).any(|window| window == old);
        let advice = match (is_elsewhere, ends_file) {
            (true, true) => "They are in the file, but not at its end. Drop '*** End of File'.",
            (true, false) => &format!("They are above its @@ line or the chunk before it. {IN_ORDER}"),
            (false, _) => "Read the file again and copy them exactly.",
        };
        anyhow!("Failed to find expected lines, from '{}'. {advice}{}", clip_line(old[0]), self.lines.near_misses(old))
    }
}

const IN_ORDER: &str = "Give chunks in the file's order, without overlap.";

fn ambiguous(what: &str, hits: &[usize]) -> anyhow::Error {
    let lines = listed(hits.iter().map(|index| index + 1));
    anyhow!("{what} in several places (lines {lines}). Add context lines, or a unique line after @@.")
}

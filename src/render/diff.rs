//! Unified hunks as passages: numbered, highlighted, and with the changed words marked.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use ratatui::style::Style;
use similar::{Algorithm, DiffTag};
use unicode_segmentation::UnicodeSegmentation;

use super::{Document, Margin, Passage, Shape, Styled, Theme, markdown, text};
use crate::protocol::FileChange;

/// Longer lines are not compared word by word, nor are more pairs than this in one file.
const LONGEST_COMPARED: usize = 600;
const MOST_COMPARED: usize = 500;
/// Lines that share less than this are two different lines, and marks would only be noise.
const LEAST_SHARED: f32 = 0.4;

/// What follows the fence around a file's hunks, before its name.
const FENCE_TAG: &str = "diff of ";

/// Which version of the file has a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Both,
    Old,
    New,
}

pub struct Line<'a> {
    pub hunk: usize,
    pub side: Side,
    /// In the new file, unless only the old one has it.
    pub number: usize,
    pub text: &'a str,
    /// The line that it replaces, or that replaces it.
    partner: Option<usize>,
}

/// One file's changes.
pub struct Diff<'a> {
    path: &'a str,
    lines: Vec<Line<'a>>,
}

impl<'a> Diff<'a> {
    pub fn new(path: &'a str, hunks: &'a str) -> Self {
        let mut lines: Vec<Line> = Vec::new();
        let (mut hunk, mut old, mut new) = (0, 1_usize, 1_usize);
        let mut unmatched = 0..0;
        for line in hunks.lines() {
            if line.starts_with("@@") {
                (hunk, unmatched) = (hunk + 1, 0..0);
                (old, new) = hunk_starts(line).unwrap_or((1, 1));
                continue;
            }
            let (side, number) = match line.bytes().next() {
                Some(b'-') => (Side::Old, old),
                Some(b'+') => (Side::New, new),
                Some(b' ') | None => (Side::Both, new),
                Some(_) => continue,
            };
            old = old.saturating_add((side != Side::New).into());
            new = new.saturating_add((side != Side::Old).into());
            let index = lines.len();
            let partner = if side == Side::New { unmatched.next() } else { None };
            match (side, partner) {
                (Side::Old, _) if unmatched.end == index => unmatched.end += 1,
                (Side::Old, _) => unmatched = index..index + 1,
                (_, Some(partner)) => lines[partner].partner = Some(index),
                (_, None) => unmatched = 0..0,
            }
            lines.push(Line { hunk, side, number, text: line.get(1..).unwrap_or_default(), partner });
        }
        Self { path, lines }
    }

    pub fn lines(&self) -> &[Line<'a>] {
        &self.lines
    }

    pub fn changed_lines(&self) -> usize {
        self.lines.iter().filter(|line| line.side != Side::Both).count()
    }

    /// The inert text of the line at `index`, and the parts of it that its partner lacks.
    pub(super) fn changed_words(&self, index: usize) -> (String, Vec<std::ops::Range<usize>>) {
        let line = &self.lines[index];
        let partner = line.partner.filter(|_| index < 4 * MOST_COMPARED).map(|partner| self.lines[partner].text);
        let marked = partner.and_then(|partner| mark_words(line, partner, Style::new().reversed()));
        let marked = marked.unwrap_or_else(|| Styled::plain(line.text));
        (marked.text().to_owned(), marked.runs().iter().map(|run| run.range.clone()).collect())
    }

    /// Adds every line, side by side where there is room.
    pub fn push_all(&self, document: &mut Document, theme: &Theme) {
        self.push(&(0..self.lines.len()).collect::<Vec<_>>(), true, document, theme);
    }

    /// Adds the first changed lines, at most `limit`, and says how many. Removed lines leave room for added ones.
    pub fn push_first(&self, limit: usize, document: &mut Document, theme: &Theme) -> usize {
        let on = |side| (0..self.lines.len()).filter(move |index| self.lines[*index].side == side);
        let mut shown: Vec<usize> = on(Side::Old).take(limit - on(Side::New).count().min(limit / 2)).collect();
        shown.extend(on(Side::New).take(limit));
        shown.sort_unstable();
        shown.truncate(limit);
        self.push(&shown, false, document, theme);
        shown.len()
    }

    fn push(&self, shown: &[usize], whole: bool, document: &mut Document, theme: &Theme) {
        let digits = shown.iter().map(|index| self.lines[*index].number).max().unwrap_or(0).to_string().len();
        let has_two_sides =
            whole && [Side::Old, Side::New].iter().all(|side| self.lines.iter().any(|line| line.side == *side));
        let (mut old_listing, mut new_listing, mut compared) = (0, 0, 0);
        for (position, &index) in shown.iter().enumerate() {
            let line = &self.lines[index];
            if position == 0 || self.lines[shown[position - 1]].hunk != line.hunk {
                if whole && position > 0 {
                    let skipped = Styled::new(&format!("{:>digits$}", "⋮"), theme.style("muted"));
                    let margin = Margin::gutter(theme).around(&Margin::hanging(skipped));
                    document.push(Passage::new(margin, Styled::default(), Shape::Gap));
                }
                (old_listing, new_listing) = (document.start_listing(self.path), document.start_listing(self.path));
            }
            let (sign, scope) = match line.side {
                Side::Both => (' ', "diff.context"),
                Side::Old => ('-', "diff.removed"),
                Side::New => ('+', "diff.added"),
            };
            compared += usize::from(line.partner.is_some());
            let partner =
                line.partner.filter(|_| compared <= 2 * MOST_COMPARED).map(|partner| self.lines[partner].text);
            let marked = partner.and_then(|partner| mark_words(line, partner, theme.style(&format!("{scope}.word"))));
            let number = Styled::new(&format!("{:>digits$} {sign} ", line.number), theme.style(scope));
            let margin = Margin::gutter(theme).around(&Margin::hanging(number));

            let own = document.passages.len();
            let other = line.partner.map(|partner| (own + partner).saturating_sub(index));
            let shape = match line.side {
                _ if !has_two_sides => Shape::Code,
                Side::Both => Shape::Compared { old: Some(own), new: Some(own) },
                Side::Old => Shape::Compared { old: Some(own), new: other },
                Side::New => Shape::Compared { old: other, new: Some(own) },
            };
            let base = theme.style(&format!("{scope}.line"));
            let passage = Passage::new(margin, marked.unwrap_or_else(|| Styled::plain(line.text)), shape).on(base);
            match line.side {
                // Where no tint tells a removed line apart, its colour must.
                Side::Old if base.bg.is_none() => document.push(passage),
                Side::Old => document.push_listed(old_listing, passage),
                Side::New => document.push_listed(new_listing, passage),
                Side::Both => {
                    document.listings[old_listing].passages.push(own);
                    document.push_listed(new_listing, passage);
                }
            }
        }
    }
}

/// The hunks of the file `name` as Markdown: a `diff` block to any reader, and one that [`parts`] finds again.
pub fn fenced(name: &str, hunks: &str) -> String {
    markdown::fenced(&format!("{FENCE_TAG}{}", text::one_line(name).replace('`', "")), hunks)
}

#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Markdown(&'a str),
    Hunks { name: String, hunks: String },
}

/// `source` cut around each block that [`fenced`] made.
pub fn parts(source: &str) -> Vec<Part<'_>> {
    let (mut parts, mut taken) = (Vec::new(), 0);
    let mut events = Parser::new(source).into_offset_iter();
    while let Some((event, range)) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(tag))) = event
            && let Some(name) = tag.strip_prefix(FENCE_TAG)
        {
            let lines = events.by_ref().map_while(|(event, _)| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            let hunks = Part::Hunks { name: name.into(), hunks: lines.collect() };
            parts.extend([Part::Markdown(&source[taken..range.start]), hunks]);
            taken = range.end;
        }
    }
    parts.push(Part::Markdown(&source[taken..]));
    parts.retain(|part| !matches!(part, Part::Markdown(text) if text.trim().is_empty()));
    parts
}

/// The first old and new line of the hunk that `line` opens.
pub fn hunk_starts(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some((start(old)?, start(new)?))
}

/// `+9` and `-3` for all of `files`, each with its theme scope. A count of 0 is left out.
pub fn counts(files: &[FileChange]) -> impl Iterator<Item = (String, &'static str)> + use<> {
    let (added, removed) = files.iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
    let counts = [(added, '+', "diff.added"), (removed, '-', "diff.removed")].into_iter();
    counts.filter(|(count, ..)| *count > 0).map(|(count, sign, scope)| (format!("{sign}{count}"), scope))
}

fn words(text: &str) -> Vec<&str> {
    text.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':', ','])).collect()
}

/// `line` with `style` on the words that `partner` lacks, if the two are alike.
fn mark_words(line: &Line, partner: &str, style: Style) -> Option<Styled> {
    if line.text.len().max(partner.len()) > LONGEST_COMPARED {
        return None;
    }
    let (own, other) = (words(line.text), words(partner));
    let (old, new) = if line.side == Side::Old { (&own, &other) } else { (&other, &own) };
    let steps = similar::capture_diff_slices(Algorithm::Myers, old, new);
    let parts = steps.iter().map(|step| {
        let range = if line.side == Side::Old { step.old_range() } else { step.new_range() };
        (own[range].concat(), step.tag() == DiffTag::Equal)
    });
    let parts: Vec<(String, bool)> = parts.collect();
    let ink = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count() as f32;
    let shared: f32 = parts.iter().filter(|(_, same)| *same).map(|(text, _)| ink(text)).sum();
    let styled = parts.iter().enumerate().map(|(index, (text, same))| {
        // A lone space between two changes joins them.
        let is_between = text == " " && index > 0 && parts.get(index + 1).is_some_and(|(next, _)| !next.is_empty());
        (text, if *same && !is_between { Style::new() } else { style })
    });
    (2.0 * shared >= LEAST_SHARED * (ink(line.text) + ink(partner))).then(|| styled.collect())
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;

    const HUNKS: &str = "@@ -9,3 +9,4 @@ def total():\n a = 1\n-return p * (1 - n)\n+return p * (1 - n / 100)\n+done()\n \
                         b\n@@ -40 +41 @@\n-wholly other\n\\ No newline at end of file\n+x = 2\n";

    /// The rows, with reversed text in brackets.
    fn drawn(hunks: &str, limit: Option<usize>, width: usize) -> Vec<String> {
        let (diff, mut document, theme) = (Diff::new("a.txt", hunks), Document::default(), Theme::default());
        match limit {
            Some(limit) => _ = diff.push_first(limit, &mut document, &theme),
            None => diff.push_all(&mut document, &theme),
        }
        let shown = |span: &ratatui::text::Span| match span.style.add_modifier.contains(Modifier::REVERSED) {
            true => format!("[{span}]"),
            false => span.to_string(),
        };
        document.lines(width, &theme).iter().map(|line| line.iter().map(shown).collect()).collect()
    }

    #[test]
    fn lines_are_numbered_and_only_like_ones_get_their_words_marked() {
        let expected = [
            "│  9   a = 1",
            "│ 10 - return p * (1 - n)",
            "│ 10 + return p * (1 - n[ / 100])",
            "│ 11 + done()",
            "│ 12   b",
            "│  ⋮",
            "│ 40 - wholly other",
            "│ 41 + x = 2",
        ];
        assert_eq!(drawn(HUNKS, None, 173), expected);
    }

    #[test]
    fn sides_stand_together_once_each_gets_eighty_columns() {
        let rows = drawn(HUNKS, None, 174);
        assert_eq!(rows[1], format!("{:87}│ 10 + return p * (1 - n[ / 100])", "│ 10 - return p * (1 - n)"));
        assert_eq!(rows[2], format!("{:87}│ 11 + done()", "│"));
        assert_eq!(rows.len(), 6);
    }

    #[test]
    fn hunks_come_back_out_of_markdown_whatever_they_hold() {
        let hunks = "@@ -1,2 +1,2 @@\n ```diff of b\n-\ta\n+```\n";
        let source = format!("Before\n\n{}\n```diff\n-x\n```", fenced("a `b`.md", hunks));
        let file = Part::Hunks { name: "a b.md".into(), hunks: hunks.into() };
        assert_eq!(parts(&source), [Part::Markdown("Before\n\n"), file, Part::Markdown("\n\n```diff\n-x\n```")]);
    }

    #[test]
    fn a_glimpse_of_a_rewrite_shows_both_sides() {
        let hunks = format!("@@ -1,9 +1,9 @@\n{}{}", "-a\n".repeat(9), "+b\n".repeat(9));
        assert_eq!(drawn(&hunks, Some(4), 40), ["│ 1 - a", "│ 2 - a", "│ 1 + b", "│ 2 + b"]);
    }
}

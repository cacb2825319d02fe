//! A text as lines, for the tools that match whole lines.

use std::cell::OnceCell;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use super::budget::clip_line;
use super::typography::{has_accents_apart, to_plain, unseen_in};

/// A region must be at least this like the wanted text to be worth showing.
const LEAST_LIKENESS: f64 = 0.5;
const MOST_REGIONS: usize = 3;
const MOST_REGION_BYTES: usize = 3000;
/// How many lines that resemble the most telling wanted line are looked at more closely.
const MOST_LEADS: usize = 30;

pub struct Lines<'a> {
    /// Without their line breaks.
    pub all: Vec<&'a str>,
    /// Where each line starts, and then where the text ends.
    starts: Vec<usize>,
    /// Each line's fingerprint and index, in order.
    index: OnceCell<Vec<(u64, usize)>>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let all: Vec<&str> = text.split_terminator('\n').collect();
        let ends = all.iter().scan(0, |end, line| {
            *end = text.len().min(*end + line.len() + 1);
            Some(*end)
        });
        Self { starts: std::iter::once(0).chain(ends).collect(), all, index: OnceCell::new() }
    }

    /// The bytes of `lines`, with the last one's line break.
    pub fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    /// The number, from 1, of the line that holds the byte at `position`.
    pub fn number_at(&self, position: usize) -> usize {
        self.starts.partition_point(|start| *start <= position)
    }

    /// In order, every line at which `wanted` may start, however whitespace and typography are compared.
    pub fn candidates(&self, wanted: &[&str]) -> Vec<usize> {
        let index = self.index.get_or_init(|| {
            let mut index = Vec::from_iter(self.all.iter().map(|line| fingerprint(line)).zip(0..));
            index.sort_unstable();
            index
        });
        let alike =
            |own: u64| &index[index.partition_point(|line| line.0 < own)..index.partition_point(|line| line.0 <= own)];
        let rarest = wanted.iter().map(|line| alike(fingerprint(line))).enumerate().min_by_key(|(_, hits)| hits.len());
        let (offset, hits) = rarest.unwrap_or_default();
        let starts = hits.iter().filter_map(|(_, at)| at.checked_sub(offset));
        starts.filter(|start| start + wanted.len() <= self.all.len()).collect()
    }

    /// The regions most like `wanted`, with their line numbers, to end an error with.
    pub fn near_misses(&self, wanted: &[&str]) -> String {
        let Some((lead, telling)) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len()) else {
            return String::new();
        };
        let mut leads: Vec<(f64, usize)> =
            self.all.iter().skip(lead).enumerate().map(|(start, line)| (likeness(line, telling), start)).collect();
        leads.sort_by(|a, b| b.0.total_cmp(&a.0));

        let whole = wanted.concat();
        let region = |start: usize| start..self.all.len().min(start + wanted.len());
        let score = |start: usize| likeness(&self.all[region(start)].concat(), &whole);
        let mut scored: Vec<(f64, usize)> = leads.iter().take(MOST_LEADS).map(|(_, at)| (score(*at), *at)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut chosen: Vec<usize> = Vec::new();
        for (_, start) in scored.into_iter().take_while(|(score, _)| *score >= LEAST_LIKENESS) {
            if chosen.len() < MOST_REGIONS && chosen.iter().all(|other| other.abs_diff(start) >= wanted.len()) {
                chosen.push(start);
            }
        }
        let regions = chosen.into_iter().map(|start| format!("\n\nSimilar:{}", self.numbered(region(start))));
        let text: String = regions.collect();
        // What cannot be seen may be the very reason why nothing is similar.
        let unseen = unseen_in(&text).or_else(|| self.all.iter().find_map(|line| unseen_in(line)));
        let given = "The accents that you gave are separate combining characters (NFD), and the file's are not.";
        let unseen = unseen.or_else(|| has_accents_apart(&whole).then_some(given));
        text + &unseen.map(|note| format!("\n\n[{note}]")).unwrap_or_default()
    }

    fn numbered(&self, lines: Range<usize>) -> String {
        let mut text = String::new();
        for index in lines {
            if text.len() > MOST_REGION_BYTES {
                return text + "\n…";
            }
            text += &format!("\n{}:{}", index + 1, clip_line(self.all[index]));
        }
        text
    }
}

fn fingerprint(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    to_plain(line).split_whitespace().for_each(|word| hasher.write(word.as_bytes()));
    hasher.finish()
}

/// From 0 to 1, whitespace aside, in linear time.
pub fn likeness(a: &str, b: &str) -> f64 {
    let (a, b) = (a.trim(), b.trim());
    if a.len().min(b.len()) * 8 < a.len().max(b.len()) { 0.0 } else { strsim::sorensen_dice(a, b) }
}

//! Where Vim's motions lead, and what its text objects cover.

use std::iter::successors;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::grammar::{Motion, Object};
use crate::tui::editing::motion::{Class, is_blank, line_end, line_start, next, previous, skip, skip_back};

const BRACKETS: [(char, char); 4] = [('(', ')'), ('[', ']'), ('{', '}'), ('<', '>')];

/// How much an operator takes when it is given a motion.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Exclusive,
    Inclusive,
    Lines,
}

/// `None` if the motion has nowhere to go. With `repeated`, `t` does not stick at the character it stopped before.
pub fn follow(text: &str, at: usize, motion: Motion, count: Option<usize>, repeated: bool) -> Option<(usize, Reach)> {
    let times = count.unwrap_or(1);
    let walk = |step: &dyn Fn(usize) -> usize| (0..times).fold(at, |place, _| step(place));
    let (start, end) = (line_start(text, at), line_end(text, at));
    let kind = match motion {
        Motion::Plain(kind) => kind,
        Motion::Find(kind, wanted) => return find(text, at, kind, wanted, times, repeated),
    };
    let big = kind.is_ascii_uppercase();
    Some(match kind {
        'h' => (walk(&|place| previous(text, place).max(start)), Reach::Exclusive),
        'l' => (walk(&|place| next(text, place).min(end)), Reach::Exclusive),
        'j' | 'k' => {
            let line = if kind == 'j' {
                lines_from(text, at).take(times + 1).last()
            } else {
                lines_back(text, at).take(times + 1).last()
            };
            let line = line.filter(|line| *line != start)?;
            let column = text[start..at].graphemes(true).count();
            let offset: usize = text[line..line_end(text, line)].graphemes(true).take(column).map(str::len).sum();
            (line + offset, Reach::Lines)
        }
        'w' | 'W' => (walk(&|place| skip(text, run_end(text, place, big), is_space)), Reach::Exclusive),
        'b' | 'B' => {
            (walk(&|place| run_start(text, previous(text, skip_back(text, place, is_space)), big)), Reach::Exclusive)
        }
        'e' | 'E' => (
            walk(&|place| previous(text, run_end(text, skip(text, next(text, place), is_space), big))),
            Reach::Inclusive,
        ),
        '0' => (start, Reach::Exclusive),
        '^' => (first_word(text, at), Reach::Exclusive),
        '$' => (line_end(text, lines_from(text, at).take(times).last()?), Reach::Exclusive),
        'g' | 'G' => {
            let number = count.unwrap_or(if big { usize::MAX } else { 1 });
            (first_word(text, lines_from(text, 0).take(number).last()?), Reach::Lines)
        }
        '}' => {
            let gap = |place| skip(text, place, |grapheme| grapheme == "\n");
            (
                walk(&|place| text[gap(place)..].find("\n\n").map_or(text.len(), |to| gap(place) + to + 1)),
                Reach::Exclusive,
            )
        }
        '{' => {
            let gap = |place| skip_back(text, place, |grapheme| grapheme == "\n");
            (walk(&|place| text[..gap(place)].rfind("\n\n").map_or(0, |to| to + 1)), Reach::Exclusive)
        }
        '%' => {
            let is_bracket = |character| "()[]{}".contains(character);
            let bracket = at + text[at..end].find(is_bracket)?;
            let pair = BRACKETS.into_iter().find(|(open, close)| text[bracket..].starts_with([*open, *close]))?;
            let (open, close) = enclosing(text, bracket, pair)?;
            (if bracket == open { close } else { open }, Reach::Inclusive)
        }
        _ => return None,
    })
}

fn find(text: &str, at: usize, kind: char, wanted: char, times: usize, repeated: bool) -> Option<(usize, Reach)> {
    let (start, end) = (line_start(text, at), line_end(text, at));
    let found = text[start..end].grapheme_indices(true).filter(|(_, grapheme)| grapheme.starts_with(wanted));
    let stops = found.map(|(offset, _)| start + offset).map(|place| match kind {
        't' => (place, previous(text, place)),
        'T' => (place, next(text, place)),
        _ => (place, place),
    });
    let stops = stops.filter(|(_, stop)| !repeated || *stop != at);
    match kind {
        'f' | 't' => Some((stops.filter(|(place, _)| *place > at).nth(times - 1)?.1, Reach::Inclusive)),
        _ => Some((stops.filter(|(place, _)| *place < at).nth_back(times - 1)?.1, Reach::Exclusive)),
    }
}

/// The text, and whether it is whole lines.
pub fn cover(text: &str, at: usize, Object { around, kind }: Object, times: usize) -> Option<(Range<usize>, bool)> {
    let (start, end) = (line_start(text, at), line_end(text, at));
    // The space after it, or else the space before.
    let with_space = |range: Range<usize>| match skip(text, range.end, is_blank) {
        after if after > range.end => range.start..after,
        _ => skip_back(text, range.start, is_blank)..range.end,
    };
    let range = match kind {
        'w' | 'W' if at < end => {
            let big = kind == 'W';
            let step = |place| run_end(text, if around { skip(text, place, is_blank) } else { place }, big).min(end);
            let words = run_start(text, at, big).max(start)..(0..times).fold(at, |place, _| step(place));
            if around && !is_space(&text[at..]) { with_space(words) } else { words }
        }
        '"' | '\'' | '`' => {
            let quotes = text[start..end].match_indices(kind).map(|(offset, _)| start + offset);
            let quotes: Vec<usize> = quotes.filter(|place| !text[..*place].ends_with('\\')).collect();
            let pair = quotes.chunks_exact(2).find(|pair| at <= pair[1])?;
            if around { with_space(pair[0]..pair[1] + 1) } else { pair[0] + 1..pair[1] }
        }
        'p' => {
            let first = text[..start].rfind("\n\n").map_or(0, |gap| gap + 2);
            let last = text[at..].find("\n\n").map_or(text.len(), |gap| at + gap);
            return Some((first..if around { next(text, last) } else { last }, true));
        }
        _ => {
            let bracket = match kind {
                'b' => '(',
                'B' => '{',
                other => other,
            };
            let pair = BRACKETS.into_iter().find(|(open, close)| [*open, *close].contains(&bracket))?;
            let ahead = || enclosing(text, at + text[at..end].find(pair.0)?, pair);
            let (open, close) = enclosing(text, at, pair).or_else(ahead)?;
            if around { open..close + 1 } else { open + 1..close }
        }
    };
    Some((range, false))
}

/// The places of the brackets around `at`, which may be one of them.
fn enclosing(text: &str, at: usize, (open, close): (char, char)) -> Option<(usize, usize)> {
    let mut opened = Vec::new();
    text.match_indices([open, close]).find_map(|(place, bracket)| {
        if bracket.starts_with(open) {
            opened.push(place);
            return None;
        }
        opened.pop().filter(|start| (*start..=place).contains(&at)).map(|start| (start, place))
    })
}

pub fn first_word(text: &str, at: usize) -> usize {
    skip(text, line_start(text, at), is_blank)
}

/// The start of the line that holds `at`, and of each line after it.
pub fn lines_from(text: &str, at: usize) -> impl Iterator<Item = usize> {
    successors(Some(line_start(text, at)), |line| Some(line_end(text, *line) + 1).filter(|line| *line <= text.len()))
}

fn lines_back(text: &str, at: usize) -> impl Iterator<Item = usize> {
    successors(Some(line_start(text, at)), |line| Some(line_start(text, line.checked_sub(1)?)))
}

pub fn is_space(grapheme: &str) -> bool {
    Class::of(grapheme) == Class::Space
}

/// A big word is anything between spaces.
fn is_like(first: &str, grapheme: &str, big: bool) -> bool {
    if big { is_space(first) == is_space(grapheme) } else { Class::of(first) == Class::of(grapheme) }
}

pub fn run_end(text: &str, at: usize, big: bool) -> usize {
    skip(text, at, |grapheme| is_like(&text[at..], grapheme, big))
}

fn run_start(text: &str, at: usize, big: bool) -> usize {
    skip_back(text, at, |grapheme| is_like(&text[at..], grapheme, big))
}

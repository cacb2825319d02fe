//! Places in a text, as byte offsets that never fall inside a grapheme.

use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Space,
    Word,
    Symbol,
}

impl Class {
    pub fn of(grapheme: &str) -> Self {
        match grapheme.chars().next() {
            Some(first) if first.is_alphanumeric() || first == '_' => Self::Word,
            Some(first) if !first.is_whitespace() => Self::Symbol,
            _ => Self::Space,
        }
    }
}

pub fn previous(text: &str, at: usize) -> usize {
    at - text[..at].graphemes(true).next_back().map_or(0, str::len)
}

pub fn next(text: &str, at: usize) -> usize {
    at + text[at..].graphemes(true).next().map_or(0, str::len)
}

/// The start of the grapheme that holds `at`.
pub fn snap(text: &str, at: usize) -> usize {
    if at >= text.len() {
        return text.len();
    }
    let line = line_start(text, text.floor_char_boundary(at));
    let starts = text[line..].grapheme_indices(true).map(|(start, _)| line + start);
    starts.take_while(|start| *start <= at).last().unwrap_or(line)
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |length| at + length)
}

/// Forward from `at` over the graphemes that `keep` accepts.
pub fn skip(text: &str, at: usize, keep: impl Fn(&str) -> bool) -> usize {
    at + text[at..].graphemes(true).take_while(|grapheme| keep(grapheme)).map(str::len).sum::<usize>()
}

/// Backward from `at` over the graphemes that `keep` accepts.
pub fn skip_back(text: &str, at: usize, keep: impl Fn(&str) -> bool) -> usize {
    at - text[..at].graphemes(true).rev().take_while(|grapheme| keep(grapheme)).map(str::len).sum::<usize>()
}

/// Space within a line.
pub fn is_blank(grapheme: &str) -> bool {
    grapheme != "\n" && Class::of(grapheme) == Class::Space
}

/// The start of the word before `at`. A line break is a step of its own.
pub fn word_left(text: &str, at: usize) -> usize {
    if at == line_start(text, at) {
        return previous(text, at);
    }
    let end = skip_back(text, at, is_blank);
    let class = Class::of(&text[previous(text, end)..end]);
    skip_back(text, end, |grapheme| class != Class::Space && Class::of(grapheme) == class)
}

/// The end of the word after `at`. A line break is a step of its own.
pub fn word_right(text: &str, at: usize) -> usize {
    if at == line_end(text, at) {
        return next(text, at);
    }
    let start = skip(text, at, is_blank);
    let class = Class::of(&text[start..]);
    skip(text, start, |grapheme| class != Class::Space && Class::of(grapheme) == class)
}

/// The nearest `wanted` after the grapheme at `at`, or before it.
pub fn find(text: &str, at: usize, wanted: char, forward: bool) -> Option<usize> {
    let after = next(text, at);
    let found =
        if forward { text[after..].find(wanted).map(|offset| after + offset) } else { text[..at].rfind(wanted) };
    found.map(|place| snap(text, place))
}

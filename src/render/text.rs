//! Measuring, cutting and wrapping text by terminal cells.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

/// What a tab is drawn as.
pub const TAB: &str = "    ";

/// `text` with nothing left that a terminal would obey. Line feeds and tabs stay, carriage returns and the marks that
/// reorder text go, and other controls become visible, as in `␛`.
pub fn inert(text: &str) -> Cow<'_, str> {
    let shown = |c: char| match c {
        '\n' | '\t' => Some(c),
        '\r' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        '\x7f'..='\u{9f}' => Some('␦'),
        _ => Some(c),
    };
    if text.chars().all(|c| shown(c) == Some(c)) { text.into() } else { text.chars().filter_map(shown).collect() }
}

/// `text` made inert, with one space for each run of white space.
pub fn one_line(text: &str) -> String {
    inert(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Each grapheme with its byte offset and the cells it takes.
pub fn cells(text: &str) -> impl DoubleEndedIterator<Item = (usize, &str, usize)> {
    text.grapheme_indices(true).map(|(offset, grapheme)| {
        let cells = match grapheme {
            "\t" => TAB.len(),
            _ if grapheme.starts_with(char::is_control) => 0,
            _ => grapheme.cell_width().into(),
        };
        (offset, grapheme, cells)
    })
}

/// Whether each byte is one cell, so that graphemes need not be looked for.
pub fn is_simple(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

pub fn width(text: &str) -> usize {
    if is_simple(text) { text.len() } else { cells(text).map(|(_, _, cells)| cells).sum() }
}

/// The length in bytes of the longest start of `text` that fits in `room` cells.
pub fn fitting(text: &str, room: usize) -> usize {
    // The byte after the cut counts too: it could begin a mark that joins the last letter.
    if text.get(..text.len().min(room.saturating_add(1))).is_some_and(is_simple) {
        return text.len().min(room);
    }
    let mut used = 0;
    let overflowing = cells(text).find(|(_, _, cells)| {
        used += cells;
        used > room
    });
    overflowing.map_or(text.len(), |(offset, ..)| offset)
}

/// `text` in at most `room` cells, ending in `…` if it was cut.
pub fn clip(text: &str, room: usize) -> Cow<'_, str> {
    match room.checked_sub(1) {
        _ if fitting(text, room) == text.len() => text.into(),
        Some(kept) => format!("{}…", &text[..fitting(text, kept)]).into(),
        None => "".into(),
    }
}

/// A path in at most `room` cells. It loses its start, by whole folders where it can: `…/cart.py`.
pub fn clip_start(text: &str, room: usize) -> Cow<'_, str> {
    if fitting(text, room) == text.len() {
        return text.into();
    }
    let mut used = 1;
    let kept = cells(text).rev().take_while(|(_, _, cells)| {
        used += cells;
        used <= room
    });
    let tail = &text[kept.last().map_or(text.len(), |(offset, ..)| offset)..];
    let slash = tail.find('/').filter(|slash| slash + 1 < tail.len());
    if room == 0 { "".into() } else { format!("…{}", &tail[slash.unwrap_or(0)..]).into() }
}

/// Where one line breaks into rows of `room` cells: between words, or inside one that is longer than a row.
///
/// The ranges join up. Spaces at a break stay on the row before it and may overhang, as may a grapheme wider than
/// `room`. An empty line is one empty row.
pub fn breaks(line: &str, room: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let end = start + first_row(&line[start..], room);
        next = (end < line.len()).then_some(end);
        Some(start..end)
    })
}

fn first_row(text: &str, room: usize) -> usize {
    let fits = fitting(text, room);
    if fits == text.len() {
        return fits;
    }
    let (head, rest) = text.split_at(fits);
    let mut following = cells(rest).map(|(_, grapheme, cells)| (grapheme, cells)).peekable();
    let (next, next_cells) = following.peek().copied().unwrap_or_default();
    if next == " " {
        return fits + following.take_while(|(grapheme, _)| *grapheme == " ").count();
    }
    if fits == 0 {
        return next.len();
    }
    // Scripts written without spaces may break before any character but the one that closes a phrase.
    if next_cells == 2 && !"、。，．：；？！）」』】".contains(next) {
        return fits;
    }
    let indent = head.len() - head.trim_start().len();
    let gap =
        cells(head).rev().take_while(|(offset, ..)| *offset > indent).find_map(|(offset, grapheme, cells)| {
            match (grapheme, cells) {
                (" ", _) => Some(offset + 1),
                (_, 2) if offset + grapheme.len() < fits && next_cells < 2 => Some(offset + grapheme.len()),
                (_, 2) if next_cells == 2 => Some(offset),
                _ => None,
            }
        });
    gap.unwrap_or(fits)
}

/// `text` made inert and wrapped to rows of `room` cells.
pub fn wrap(text: &str, room: usize) -> Vec<String> {
    let text = inert(text).replace('\t', TAB);
    text.lines().flat_map(|line| breaks(line, room).map(|row| line[row].trim_end().to_owned())).collect()
}

/// How many bytes two texts share at their start and, of the rest, at their end.
pub fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum()
    }
    let head = shared(old.chars().zip(new.chars()));
    (head, shared(old[head..].chars().rev().zip(new[head..].chars().rev())))
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_number(text: impl AsRef<[u8]>, offset: usize) -> usize {
    let text = text.as_ref();
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn controls_become_visible_or_go() {
        for (text, expected) in [
            ("\x1b]52;c;aGk=\x07", "␛]52;c;aGk=␇"),
            ("\u{9b}2J\x7f", "␦2J␦"),
            ("a\r\nb\tc", "a\nb\tc"),
            ("gpj\u{202e}.exe", "gpj.exe"),
        ] {
            assert_eq!(inert(text), expected);
        }
        assert_eq!(one_line(" a\n\tb \x1b"), "a b ␛");
    }

    #[test]
    fn clipping_keeps_graphemes_whole() {
        for (text, room, end_cut, start_cut) in [
            ("shop/cart.py", 12, "shop/cart.py", "shop/cart.py"),
            ("shop/cart.py", 11, "shop/cart.…", "…/cart.py"),
            ("日本語", 4, "日…", "…語"),
            ("ae\u{301}e\u{301}z", 3, "ae\u{301}…", "…e\u{301}z"),
            ("👨‍👩‍👧👨‍👩‍👧", 3, "👨‍👩‍👧…", "…👨‍👩‍👧"),
            ("ab", 0, "", ""),
        ] {
            assert_eq!((&*clip(text, room), &*clip_start(text, room)), (end_cut, start_cut));
        }
    }

    #[test]
    fn lines_break_between_words() {
        for (text, room, expected) in [
            ("one two three", 7, &["one two", "three"][..]),
            ("  abcdefgh", 6, &["  abcd", "efgh"]),
            ("a 日本語。", 6, &["a 日本", "語。"]),
            ("日本語。", 6, &["日本", "語。"]),
            ("日本abc", 6, &["日本", "abc"]),
            ("日本", 1, &["日", "本"]),
            ("a\n\nb", 5, &["a", "", "b"]),
        ] {
            assert_eq!(wrap(text, room), expected);
        }
    }

    proptest! {
        #[test]
        fn rows_join_up_and_fit(line in "[a 日。\t\u{301}\u{200d}👩]{0,40}", room in 4_usize..12) {
            let rows: Vec<&str> = breaks(&line, room).map(|row| &line[row]).collect();
            prop_assert_eq!(rows.concat(), line.as_str());
            prop_assert!(rows.iter().all(|row| width(row.trim_end_matches(' ')) <= room));
        }
    }
}

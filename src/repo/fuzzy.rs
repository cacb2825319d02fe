//! Fuzzy ranking on nucleo: fzf's scoring with smart case, and which letters matched.

use std::cmp::Reverse;
use std::ops::Range;

use nucleo::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo::{Config, Matcher, Utf32Str, chars};
use unicode_segmentation::UnicodeSegmentation;

/// A query, ready to be tried on many texts. Its words may match in any order, and accents are ignored.
pub struct Fuzzy {
    words: Vec<Atom>,
    matcher: Matcher,
    letters: Vec<char>,
}

/// Orders matches, the best first: by score, then the earlier match, then the shorter text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub score: Reverse<u32>,
    pub start: u32,
    pub length: u32,
}

impl Fuzzy {
    /// Each word's letters must appear in order.
    pub fn new(query: &str) -> Self {
        Self::with(query, Config::DEFAULT)
    }

    /// As [`Self::new`], favouring letters that follow a `/`.
    pub fn for_paths(query: &str) -> Self {
        Self::with(query, Config::DEFAULT.match_paths())
    }

    fn with(query: &str, config: Config) -> Self {
        let plain: String = query.chars().map(chars::normalize).collect();
        let atom = |word| Atom::new(word, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy, false);
        Self { words: plain.split_whitespace().map(atom).collect(), matcher: Matcher::new(config), letters: Vec::new() }
    }

    pub fn rank(&mut self, text: &str) -> Option<Rank> {
        // Most texts do not match, and finding that out without positions is much cheaper.
        let haystack = haystack(text, &mut self.letters);
        self.words.iter().try_for_each(|word| word.score(haystack, &mut self.matcher).map(drop))?;
        let (score, places) = self.locate(text)?;
        Some(Rank { score: Reverse(score), start: places.into_iter().min().unwrap_or(0), length: text.len() as u32 })
    }

    /// The bytes of `text` that match, in order; empty if it does not.
    pub fn matched(&mut self, text: &str) -> Vec<Range<usize>> {
        let Some((_, places)) = self.locate(text) else { return Vec::new() };
        if text.is_ascii() {
            return merged(places.into_iter().map(|place| place as usize..place as usize + 1).collect());
        }
        let graphemes = (0..).zip(text.grapheme_indices(true)).filter(|(place, _)| places.contains(place));
        merged(graphemes.map(|(_, (start, grapheme))| start..start + grapheme.len()).collect())
    }

    fn locate(&mut self, text: &str) -> Option<(u32, Vec<u32>)> {
        let haystack = haystack(text, &mut self.letters);
        let (mut score, mut places) = (0, Vec::new());
        for word in &self.words {
            score += u32::from(word.indices(haystack, &mut self.matcher, &mut places)?);
        }
        Some((score, places))
    }
}

/// One letter for each grapheme. nucleo's own conversion counts bytes instead when only accents are not ASCII.
fn haystack<'a>(text: &'a str, letters: &'a mut Vec<char>) -> Utf32Str<'a> {
    if text.is_ascii() {
        return Utf32Str::Ascii(text.as_bytes());
    }
    letters.clear();
    letters.extend(chars::graphemes(text).map(chars::normalize));
    Utf32Str::Unicode(letters)
}

/// A query for prose, where scattered letters would match anything: each word must appear whole, in any case.
pub struct Words(Vec<regex::Regex>);

impl Words {
    pub fn new(query: &str) -> Self {
        let literal = |word| regex::RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
        Self(query.split_whitespace().filter_map(literal).collect())
    }

    pub fn all_in(&self, texts: &[&str]) -> bool {
        self.0.iter().all(|word| texts.iter().any(|text| word.is_match(text)))
    }

    /// The first place of each word that is in `text`, in order.
    pub fn matched(&self, text: &str) -> Vec<Range<usize>> {
        merged(self.0.iter().filter_map(|word| Some(word.find(text)?.range())).collect())
    }
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn ranked<'a>(query: &str, texts: &[&'a str]) -> Vec<&'a str> {
        let mut fuzzy = Fuzzy::new(query);
        let mut hits: Vec<_> = texts.iter().filter_map(|text| Some((fuzzy.rank(text)?, *text))).collect();
        hits.sort();
        hits.into_iter().map(|(_, text)| text).collect()
    }

    fn pieces(text: &str, ranges: Vec<Range<usize>>) -> Vec<&str> {
        ranges.into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn ties_go_to_the_earlier_match_and_then_the_shorter_text() {
        assert_eq!(
            ranked("car", &["a b cart", "a cartwheel", "a cart", "boat"]),
            ["a cart", "a cartwheel", "a b cart"]
        );
    }

    #[test]
    fn a_capital_makes_case_count() {
        assert_eq!(ranked("read", &["README", "reader"]).len(), 2);
        assert_eq!(ranked("READ", &["README", "reader"]), ["README"]);
    }

    #[test]
    fn matched_letters_are_whole_graphemes() {
        let cases: [(&str, &str, &[&str]); 6] = [
            ("crt", "cart", &["c", "rt"]),
            ("py cart", "cart.py", &["cart", "py"]),
            ("本語", "日本語.md", &["本語"]),
            ("café", "cafe\u{301} menu", &["cafe\u{301}"]),
            ("menu", "cafe\u{301} menu", &["menu"]),
            ("ete", "👩‍👩‍👧 Été", &["Été"]),
        ];
        for (query, text, expected) in cases {
            assert_eq!(pieces(text, Fuzzy::new(query).matched(text)), expected, "{query} in {text}");
        }
    }

    #[test]
    fn words_match_whole_in_any_order_and_case() {
        let words = Words::new("TEST (fix");
        assert!(words.all_in(&["(fix) the", "test"]));
        assert!(!words.all_in(&["(f i x) the test"]));
        assert_eq!(pieces("(Fix) the test", words.matched("(Fix) the test")), ["(Fix", "test"]);
    }

    proptest! {
        #[test]
        fn any_query_on_any_text_gives_ranges_that_slice_it(
            query in "[aAéÉßİǅK/ \u{301}本]{0,4}|\\PC{0,3}",
            text in "[aAéÉßİǅK/ \r\n\u{301}本]{0,12}|\\PC{0,20}",
        ) {
            let mut fuzzy = Fuzzy::for_paths(&query);
            let found = pieces(&text, fuzzy.matched(&text));
            prop_assert_eq!(fuzzy.rank(&text).is_some(), !found.is_empty() || query.trim().is_empty());
        }
    }
}

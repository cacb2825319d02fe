//! Which rows a query leaves, and in what order.

use std::ops::Range;

use super::Label;
use crate::repo::fuzzy::{Fuzzy, Rank, Words};

/// How much of a long text is matched letter by letter. No more of it could be shown.
pub const GLIMPSE: usize = 512;
/// About as much of a name as a row shows beside a preview.
const IN_SIGHT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// An exact name, then fuzzy hits on names, then rows that have the query's words anywhere.
    Names,
    /// Rows that have the query's words in sight, then in their name, then anywhere, each in their own order; then
    /// fuzzy hits.
    Prose,
    /// The list's owner narrows it, by words.
    Own,
    None,
}

pub fn glimpse(text: &str) -> &str {
    &text[..text.floor_char_boundary(GLIMPSE)]
}

/// The indexes of the labels that match, the best first.
pub fn narrow<'a>(labels: impl Iterator<Item = &'a Label>, query: &str, search: Search) -> Vec<usize> {
    let query = query.trim();
    if query.is_empty() || matches!(search, Search::Own | Search::None) {
        return (0..labels.count()).collect();
    }
    let (mut fuzzy, words) = (Fuzzy::new(query), Words::new(query));
    let mut claim = |label: &Label| {
        let has_words = || words.all_in(&[&label.name, &label.detail, &label.keywords]);
        let mut by_letters = |tier| Some((tier, fuzzy.rank(glimpse(&label.name))?));
        match search {
            Search::Prose if has_words() => {
                let parts = [&label.name[..label.name.floor_char_boundary(IN_SIGHT)], &label.name];
                Some((parts.into_iter().take_while(|part| !words.all_in(&[part])).count(), Rank::default()))
            }
            Search::Prose => by_letters(3),
            _ if label.name.eq_ignore_ascii_case(query) => Some((0, Rank::default())),
            _ => by_letters(1).or_else(|| has_words().then(|| (2, Rank::default()))),
        }
    };
    let mut claims: Vec<_> = labels.enumerate().filter_map(|(index, label)| Some((claim(label)?, index))).collect();
    claims.sort_unstable();
    claims.into_iter().map(|(_, index)| index).collect()
}

/// Finds the letters to pick out in the rows that are drawn.
pub struct Highlighter {
    fuzzy: Fuzzy,
    words: Words,
}

impl Highlighter {
    pub fn new(query: &str) -> Self {
        Self { fuzzy: Fuzzy::new(query), words: Words::new(query) }
    }

    /// The matched bytes of a name and of its detail.
    pub fn matched(&mut self, name: &str, detail: &str) -> [Vec<Range<usize>>; 2] {
        let letters = if self.words.all_in(&[name]) { self.words.matched(name) } else { self.fuzzy.matched(name) };
        if letters.is_empty() { [name, detail].map(|text| self.words.matched(text)) } else { [letters, Vec::new()] }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Item;
    use super::*;

    #[test]
    fn names_beat_descriptions_and_prose_keeps_its_order() {
        let rows = [("renew", "x"), ("fork", "Start a new session"), ("newest", ""), ("new", ""), ("nephew", "")];
        let labels = rows.map(|(name, detail)| Item::new((), name).detail(detail).label);
        let names = |search| Vec::from_iter(narrow(labels.iter(), "new", search).iter().map(|index| rows[*index].0));
        assert_eq!(names(Search::Names), ["new", "newest", "nephew", "renew", "fork"]);
        assert_eq!(names(Search::Prose), ["renew", "newest", "new", "fork", "nephew"]);
    }

    #[test]
    fn a_hit_in_sight_beats_one_deep_in_a_long_text() {
        let labels =
            [format!("{}class Shop", "diff ".repeat(30)), "Shop work".into()].map(|name| Item::new((), name).label);
        assert_eq!(narrow(labels.iter(), "Shop", Search::Prose), [1, 0]);
    }
}

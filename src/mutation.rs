//! What the `fuzz` modules share: ways to damage a valid input, and to cut one into the pieces that a stream comes in.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// One of `choices`.
pub fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    select(choices).prop_map(String::from)
}

/// Up to `most` of `words`, joined.
pub fn text_from(words: &'static [&'static str], most: usize) -> impl Strategy<Value = String> + Clone {
    vec(select(words), 0..=most).prop_map(|words| words.concat())
}

#[derive(Clone, Debug)]
enum Mutation {
    Insert(Vec<u8>),
    Remove(usize),
    Overwrite(u8),
    /// That many bytes from another place are inserted.
    Copy(Index, usize),
    Truncate,
}

/// `valid` after a few mutations, some of which insert one of `words`.
pub fn mutated(
    valid: impl Strategy<Value = Vec<u8>>,
    words: &'static [&'static str],
) -> impl Strategy<Value = Vec<u8>> {
    let length = || prop_oneof![1..4_usize, 1..400_usize];
    let mutation = prop_oneof![
        6 => one_of(words).prop_map(|word| Mutation::Insert(word.into())),
        3 => length().prop_map(Mutation::Remove),
        2 => any::<u8>().prop_map(Mutation::Overwrite),
        3 => (any::<Index>(), length()).prop_map(|(from, length)| Mutation::Copy(from, length)),
        1 => Just(Mutation::Truncate),
    ];
    (valid, vec((any::<Index>(), mutation), 0..4)).prop_map(|(mut bytes, mutations)| {
        for (at, mutation) in mutations {
            let stretch = |from: Index, length: usize| {
                let start = from.index(bytes.len() + 1);
                start..bytes.len().min(start.saturating_add(length))
            };
            let (replaced, with) = match mutation {
                Mutation::Insert(word) => (stretch(at, 0), word),
                Mutation::Remove(length) => (stretch(at, length), Vec::new()),
                Mutation::Overwrite(byte) => (stretch(at, 1), vec![byte]),
                Mutation::Copy(from, length) => (stretch(at, 0), bytes[stretch(from, length)].to_vec()),
                Mutation::Truncate => (stretch(at, usize::MAX), Vec::new()),
            };
            bytes.splice(replaced, with);
        }
        bytes
    })
}

/// [`mutated`] for text.
pub fn mutated_text(
    valid: impl Strategy<Value = String>,
    words: &'static [&'static str],
) -> impl Strategy<Value = String> {
    mutated(valid.prop_map(String::into_bytes), words).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Where an input of any length is cut. No piece is empty.
#[derive(Clone, Debug)]
pub struct Cuts(Vec<Index>);

pub fn cuts() -> impl Strategy<Value = Cuts> {
    prop_oneof![vec(any::<Index>(), 1..4), vec(any::<Index>(), 4..40)].prop_map(Cuts)
}

impl Cuts {
    pub fn of_bytes<'a>(&self, bytes: &'a [u8]) -> Vec<&'a [u8]> {
        self.bounds(bytes.len(), |at| at).array_windows().map(|[start, end]| &bytes[*start..*end]).collect()
    }

    pub fn of_text<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let bounds = self.bounds(text.len(), |at| text.floor_char_boundary(at));
        bounds.array_windows().map(|[start, end]| &text[*start..*end]).collect()
    }

    fn bounds(&self, length: usize, settle: impl Fn(usize) -> usize) -> Vec<usize> {
        let mut bounds: Vec<usize> =
            self.0.iter().map(|cut| settle(cut.index(length + 1))).chain([0, length]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        bounds
    }
}

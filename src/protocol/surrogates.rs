//! JavaScript cuts a string in the middle of an emoji, and then writes half of a surrogate pair into its JSON. A Rust
//! string cannot hold that, so the parser would refuse the whole message.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};
use serde::de::DeserializeOwned;

/// Replaces the escape of each half that stands alone.
pub fn replace_halves(json: &str, mut with: impl FnMut(Match) -> String) -> Cow<'_, str> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let backslash_pair_or_half = r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})";
        Regex::new(backslash_pair_or_half).expect("the pattern is valid")
    });
    if !json.contains(r"\ud") && !json.contains(r"\uD") {
        return json.into();
    }
    ESCAPES.replace_all(json, |found: &Captures| found.get(1).map_or_else(|| found[0].to_owned(), &mut with))
}

/// Whether the escape `half` is the one that comes first in a pair.
pub fn is_first(half: &str) -> bool {
    half[3..].starts_with(['8', '9', 'a', 'b', 'A', 'B'])
}

/// `json` with U+FFFD for each half.
pub fn mended(json: &str) -> Cow<'_, str> {
    replace_halves(json, |_| char::REPLACEMENT_CHARACTER.into())
}

/// Parses JSON that JavaScript may have written.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(&mended(json))
}

#[cfg(test)]
mod tests {
    #[test]
    fn halves_are_replaced_and_pairs_and_backslashes_stay() {
        for (written, read) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\ud83d\ude00\uD83Dx""#, "\u{fffd}😀\u{fffd}x"),
            (r#""\\ud83d \\\ud83d \ud7ff""#, "\\ud83d \\\u{fffd} \u{d7ff}"),
        ] {
            assert_eq!(super::parse::<String>(written).unwrap(), read);
        }
    }
}

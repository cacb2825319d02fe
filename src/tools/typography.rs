//! Typographic characters that a model sees, and types back as their ASCII twins.

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Names what `text` holds that cannot be seen, and so cannot be copied.
pub fn unseen_in(text: &str) -> Option<&'static str> {
    if text.contains('\r') {
        Some("It holds carriage returns (\\r) that end no line.")
    } else if has_accents_apart(text) {
        Some("Its accents are separate combining characters (NFD).")
    } else {
        None
    }
}

/// Whether some letter of `text` is stored in several parts, though a keyboard gives it as one.
pub fn has_accents_apart(text: &str) -> bool {
    !text.is_ascii() && !is_nfc(text) && text.nfc().count() < text.chars().count()
}

/// `text` with curly quotes, dashes and odd spaces as ASCII, one character for one.
pub fn to_plain(text: &str) -> String {
    let plain = |character| match character {
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        other => other,
    };
    text.chars().map(plain).collect()
}

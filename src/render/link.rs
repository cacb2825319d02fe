//! Finding addresses in text, and deciding which may be followed.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

/// Terminals drop longer ones.
const LONGEST: usize = 2048;

/// `url` in printable ASCII, if it leads to a web page or an e-mail. Other schemes can run programs.
pub fn target(url: &str) -> Option<Arc<str>> {
    let has = |scheme: &str| url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    if url.len() > LONGEST || !["https://", "http://", "mailto:"].into_iter().any(has) {
        return None;
    }
    let mut escaped = String::with_capacity(url.len());
    for byte in url.bytes() {
        _ = if byte.is_ascii_graphic() { escaped.write_char(byte.into()) } else { write!(escaped, "%{byte:02X}") };
    }
    Some(escaped.into())
}

/// The web addresses in `text`, without the punctuation of the sentence around them.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut searched = 0;
    text.match_indices("http").filter_map(move |(start, _)| {
        let rest = text[start..].strip_prefix("https://").or_else(|| text[start..].strip_prefix("http://"));
        let rest = rest.filter(|_| start >= searched)?;
        let mut depth = 0_i32;
        let ends = |c: char| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            depth < 0 || c.is_whitespace() || "<>\"`、。，）」".contains(c)
        };
        let address =
            rest[..rest.find(ends).unwrap_or(rest.len())].trim_end_matches(['.', ',', ';', ':', '!', '?', '\'']);
        searched = text.len() - rest.len() + address.len();
        (!address.is_empty()).then_some(start..searched)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_end_before_the_sentence_does() {
        for (text, expected) in [
            ("See https://a.example/x?y=1.", &["https://a.example/x?y=1"][..]),
            ("(http://a.example/f_(x)), \"http://[::1]:80\"", &["http://a.example/f_(x)", "http://[::1]:80"]),
            ("https://a.example/?to=https://b.example。", &["https://a.example/?to=https://b.example"]),
            ("http:// and httpd", &[]),
        ] {
            assert_eq!(find(text).map(|range| &text[range]).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn only_web_and_mail_targets_are_followed_and_none_holds_a_control() {
        assert_eq!(target("HTTPS://a.example/é \x1b\\").as_deref(), Some("HTTPS://a.example/%C3%A9%20%1B\\"));
        for url in ["javascript:alert(1)", " https://a.example", "file:///etc/passwd", "data:text/html,x", "-x", ""] {
            assert_eq!(target(url), None, "{url}");
        }
    }
}

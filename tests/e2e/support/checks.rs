//! Assertions about text that show the text when they fail.

use std::fmt::Debug;

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_has_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert_has(text, part);
    }
}

/// The texts are as many as the parts, and each holds its own.
#[track_caller]
pub fn assert_each_has(texts: &[impl AsRef<str> + Debug], parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:#?}");
    for (text, part) in texts.iter().map(AsRef::as_ref).zip(parts) {
        assert!(text.contains(part), "{part:?} is not in {text:?}, of {texts:#?}");
    }
}

//! What the surfaces do alike with a file that a user sends.

const LONGEST_NAME: usize = 120;

/// `name` as one plain part of a path. A long one loses its start, so that its extension stays.
pub fn plain_name(name: &str) -> String {
    let plain: String = name.chars().map(|c| if c.is_alphanumeric() || ".-".contains(c) { c } else { '_' }).collect();
    plain[plain.ceil_char_boundary(plain.len().saturating_sub(LONGEST_NAME))..].to_owned()
}

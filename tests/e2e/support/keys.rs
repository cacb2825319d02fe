//! What a terminal sends for a key.

pub const ENTER: &str = "\r";
pub const TAB: &str = "\t";
pub const ESCAPE: &str = "\x1b";
/// As kitty's protocol writes it, which no later key can turn into a sequence.
pub const KITTY_ESCAPE: &str = "\x1b[27u";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";

pub fn ctrl(letter: char) -> [u8; 1] {
    [letter as u8 & 0x1f]
}

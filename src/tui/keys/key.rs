//! One key press, in a form that is the same however the terminal encoded it.

use std::fmt;
use std::str::FromStr;

use termina::event::{KeyCode, Modifiers};

use crate::os::spelling::did_you_mean;

const MODIFIERS: [(&str, Modifiers); 4] =
    [("ctrl", Modifiers::CONTROL), ("alt", Modifiers::ALT), ("super", Modifiers::SUPER), ("shift", Modifiers::SHIFT)];

/// The first name of a key is the one that is shown.
const NAMES: [(&str, KeyCode); 18] = [
    ("esc", KeyCode::Escape),
    ("escape", KeyCode::Escape),
    ("enter", KeyCode::Enter),
    ("return", KeyCode::Enter),
    ("tab", KeyCode::Tab),
    ("space", KeyCode::Char(' ')),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
    ("insert", KeyCode::Insert),
    ("clear", KeyCode::KeypadBegin),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: Modifiers,
}

impl Key {
    pub const ESCAPE: Self = Self::plain(KeyCode::Escape);

    pub const fn plain(code: KeyCode) -> Self {
        Self { code, modifiers: Modifiers::NONE }
    }

    /// Text carries its own shift (`L`); a chord has a lower-case letter and the modifier (`ctrl+shift+l`).
    pub fn new(code: KeyCode, modifiers: Modifiers) -> Self {
        let chord = modifiers & (Modifiers::CONTROL | Modifiers::ALT | Modifiers::SUPER);
        let shift = modifiers & Modifiers::SHIFT;
        let (code, shift) = match code {
            KeyCode::BackTab => (KeyCode::Tab, Modifiers::SHIFT),
            KeyCode::Char(letter) if chord.is_empty() && !shift.is_empty() => {
                (KeyCode::Char(letter.to_ascii_uppercase()), Modifiers::NONE)
            }
            KeyCode::Char(letter) if !chord.is_empty() && letter.is_ascii_uppercase() => {
                (KeyCode::Char(letter.to_ascii_lowercase()), Modifiers::SHIFT)
            }
            KeyCode::Char(symbol) if symbol.is_ascii_punctuation() => (code, Modifiers::NONE),
            _ => (code, shift),
        };
        Self { code, modifiers: chord | shift }
    }

    pub fn code(self) -> KeyCode {
        self.code
    }

    pub fn modifiers(self) -> Modifiers {
        self.modifiers
    }

    /// The character that this key types, if it types one.
    pub fn text(self) -> Option<char> {
        match self.code {
            KeyCode::Char(character) if self.modifiers.is_empty() && !character.is_control() => Some(character),
            _ => None,
        }
    }
}

impl From<char> for Key {
    fn from(character: char) -> Self {
        Self::plain(KeyCode::Char(character))
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let (mut rest, mut modifiers) = (written, Modifiers::NONE);
        while let Some((name, after)) = rest.split_once('+').filter(|(name, _)| !name.is_empty()) {
            let known = MODIFIERS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known));
            let unknown = || format!("\"{name}\" in \"{written}\" is not a modifier. Use ctrl, alt, shift or super.");
            modifiers |= known.ok_or_else(unknown)?.1;
            rest = after;
        }
        let name = rest.to_lowercase();
        let function = name.strip_prefix('f').and_then(|number| number.parse().ok()).filter(|n| (1..=24).contains(n));
        let code = match (NAMES.iter().find(|(known, _)| *known == name), function, rest.parse::<char>()) {
            (Some((_, code)), ..) => *code,
            (_, Some(number), _) => KeyCode::Function(number),
            (.., Ok(character)) if modifiers.is_empty() => KeyCode::Char(character),
            (.., Ok(character)) => KeyCode::Char(character.to_ascii_lowercase()),
            _ => return Err(format!("There is no key \"{rest}\".{}", did_you_mean(rest, NAMES.map(|(name, _)| name)))),
        };
        Ok(Self::new(code, modifiers))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (name, _) in MODIFIERS.iter().filter(|(_, modifier)| self.modifiers.contains(*modifier)) {
            write!(formatter, "{name}+")?;
        }
        match (NAMES.iter().find(|(_, code)| *code == self.code), self.code) {
            (Some((name, _)), _) => formatter.write_str(name),
            (_, KeyCode::Function(number)) => write!(formatter, "f{number}"),
            (_, KeyCode::Char(letter)) if letter.is_ascii_uppercase() => {
                write!(formatter, "shift+{}", letter.to_ascii_lowercase())
            }
            (_, KeyCode::Char(character)) => write!(formatter, "{character}"),
            (_, other) => write!(formatter, "{other:?}"),
        }
    }
}

//! The kinds of value that a setting can hold, beyond JSON's own.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::protocol::ThinkingLevel;

/// A value, or `"auto"` (`None`) to let pim decide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Auto<T>(pub Option<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Auto<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            value if value == "auto" => Ok(Self(None)),
            value => T::deserialize(value).map(Some).map(Self).map_err(|e| Error::custom(format!("{e} or \"auto\""))),
        }
    }
}

impl<T: Serialize> Serialize for Auto<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_str("auto"),
        }
    }
}

/// Milliseconds, where 0 and `"disabled"` mean no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Timeout(pub u64);

impl TryFrom<Value> for Timeout {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let milliseconds = match value.as_str().map(str::trim) {
            Some(word) if word.eq_ignore_ascii_case("disabled") => Some(0.0),
            Some(digits) => digits.parse().ok(),
            None => value.as_f64(),
        };
        let milliseconds = milliseconds.filter(|number| *number >= 0.0);
        milliseconds.map(|number| Self(number as u64)).ok_or("expected milliseconds or \"disabled\"")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum QuietStartup {
    #[default]
    Off,
    /// Show the header and nothing else.
    Header,
    On,
}

impl TryFrom<Value> for QuietStartup {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let all = [Self::Off, Self::Header, Self::On];
        all.into_iter().find(|each| Value::from(*each) == value).ok_or("expected true, false or \"header\"")
    }
}

impl From<QuietStartup> for Value {
    fn from(quiet: QuietStartup) -> Self {
        match quiet {
            QuietStartup::Off => false.into(),
            QuietStartup::Header => "header".into(),
            QuietStartup::On => true.into(),
        }
    }
}

/// How pictures are drawn. Pi knows the first two and `false`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", rename_all = "lowercase")]
pub enum ImageProtocol {
    Kitty,
    Iterm2,
    Sixel,
    Blocks,
    None,
}

impl TryFrom<Value> for ImageProtocol {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        Ok(match value.as_str() {
            Some("kitty") => Self::Kitty,
            Some("iterm2") => Self::Iterm2,
            Some("sixel") => Self::Sixel,
            Some("blocks") => Self::Blocks,
            _ if value == false || value == "none" || value == "0" => Self::None,
            _ => return Err("expected \"kitty\", \"iterm2\", \"sixel\", \"blocks\", false"),
        })
    }
}

/// An enum of words, whose first is the default.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident: $first:ident $(, $other:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name {
            #[default]
            $first,
            $($other),*
        }
    };
}

words!(DoubleEscapeAction: Tree, Fork, None);
words!(TreeFilter: Default, NoTools, UserOnly, LabeledOnly, All);
words!(DefaultTrust: Ask, Always, Never);
words!(ExitOutput: Transcript, ResumeHint);
words!(Scrollbar: Auto, Always, Hidden);
words!(
    /// When a reply's diagrams are drawn: each as soon as it is complete, when the reply is, or never.
    Mermaid: Streaming, Final, Off
);
words!(
    /// How to say that an unwatched run has ended. `Auto` is a desktop notification where possible, else the bell.
    Notify: Auto, Bell, Desktop, Off
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditTool {
    Edit,
    ApplyPatch,
}

/// Reads a number as Pi does: rounded down, and moved into its range.
pub(super) fn clamped<'de, D: Deserializer<'de>, const LEAST: u16, const MOST: u16>(from: D) -> Result<u16, D::Error> {
    Ok((f64::deserialize(from)? as u16).clamp(LEAST, MOST))
}

pub(super) fn preset<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u8>, D::Error> {
    let value = Value::deserialize(from)?;
    let percent = [25, 50, 75].into_iter().find(|percent| value == *percent);
    percent.map(Some).ok_or_else(|| Error::custom("expected 25, 50 or 75"))
}

/// Reads each key as text first, so that an error can name it.
pub(super) fn by_level<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<ThinkingLevel, u64>, D::Error> {
    fn parse<'de, D: Deserializer<'de>>(from: D) -> Result<ThinkingLevel, D::Error> {
        String::deserialize(from)?.parse().map_err(|_| Error::custom("expected a thinking level, such as `low`"))
    }
    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    #[serde(transparent)]
    struct Level(#[serde(deserialize_with = "parse")] ThinkingLevel);
    Ok(BTreeMap::<Level, u64>::deserialize(from)?.into_iter().map(|(level, tokens)| (level.0, tokens)).collect())
}

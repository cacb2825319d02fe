//! JSON on its way out, as a tree that borrows its text, and JSON on its way in, read forgivingly.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::{Image, surrogates};

/// A request body. The history's text and images are copied once, when it is serialised.
pub enum Json<'a> {
    /// A field that is left out. `None` becomes this.
    Absent,
    Text(Cow<'a, str>),
    Value(Cow<'a, Value>),
    Raw(&'a RawValue),
    /// The value as JSON inside a string.
    Quoted(&'a Value),
    DataUrl(&'a Image),
    List(Vec<Json<'a>>),
    Object(Vec<(&'a str, Json<'a>)>),
}

/// A [`Json::Object`] with its fields in the order written.
macro_rules! object {
    ($($name:literal: $value:expr),* $(,)?) => {
        $crate::llm::wire::json::Json::Object(vec![$(($name, $value.into())),*])
    };
}
pub(super) use object;

impl<'a> Json<'a> {
    /// Absent rather than empty, as several servers refuse an empty list.
    pub fn unless_empty(items: impl IntoIterator<Item = Self>) -> Self {
        Some(Vec::from_iter(items)).filter(|items| !items.is_empty()).into()
    }

    pub fn field(&mut self, name: &str) -> Option<&mut Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter_mut().find(|field| field.0 == name).map(|field| &mut field.1)
    }

    pub fn set(&mut self, name: &'a str, value: impl Into<Self>) {
        if let Some(field) = self.field(name) {
            *field = value.into();
        } else if let Self::Object(fields) = self {
            fields.push((name, value.into()));
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => serializer.serialize_none(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Value(value) => value.serialize(serializer),
            Self::Raw(raw) => raw.serialize(serializer),
            Self::Quoted(value) => serializer.collect_str(value),
            Self::DataUrl(image) => {
                serializer.collect_str(&format_args!("data:{};base64,{}", image.mime_type, image.data))
            }
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(fields) => {
                let present = fields.iter().filter(|(_, value)| !matches!(value, Self::Absent));
                serializer.collect_map(present.map(|(name, value)| (name, value)))
            }
        }
    }
}

macro_rules! conversions {
    ($($source:ty => $convert:expr),* $(,)?) => {$(
        impl<'a> From<$source> for Json<'a> {
            fn from(source: $source) -> Self {
                $convert(source)
            }
        }
    )*};
}

conversions! {
    &'a str => |text| Json::Text(Cow::Borrowed(text)),
    &'a String => |text| Json::Text(Cow::from(text)),
    String => |text| Json::Text(Cow::Owned(text)),
    Cow<'a, str> => Json::Text,
    &'a Value => |value| Json::Value(Cow::Borrowed(value)),
    Value => |value| Json::Value(Cow::Owned(value)),
    bool => |flag| Value::Bool(flag).into(),
    u64 => |number| Value::from(number).into(),
    Vec<Json<'a>> => Json::List,
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

/// Servers differ on whether nothing is `null`, `""`, `[]` or left out. These read them all alike.
pub trait Lenient {
    /// The string, unless it is empty.
    fn filled(&self) -> Option<&str>;
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn filled(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// Capped, so that sums of nonsense cannot overflow.
    fn count(&self) -> u64 {
        u64::from(self.as_f64().unwrap_or_default() as u32)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// Parses JSON, forgiving what models get wrong inside strings: raw line breaks, stray backslashes and half of a
/// surrogate pair. It never completes JSON that stops short.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|error| if error.is_eof() { Err(error) } else { surrogates::parse(&mend(text)) })
}

fn mend(text: &str) -> Cow<'_, str> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let string = r#"(?s)"(?:[^"\\]|\\.)*""#;
        let escape = r#"\\u[[:xdigit:]]{4}|\\["\\/bfnrt]|(?<raw>[\\\x00-\x1f])"#;
        [string, escape].map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [string, escape] = &*PATTERNS;
    let mend_escape = |found: &Captures| match found.name("raw") {
        Some(raw) => format!("\\u{:04x}", raw.as_str().as_bytes()[0]),
        None => found[0].to_owned(),
    };
    string.replace_all(text, |found: &Captures| escape.replace_all(&found[0], mend_escape).into_owned())
}

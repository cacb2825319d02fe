//! One line of a session file: how it is written, and what can be learnt from it without parsing it whole.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use bstr::io::BufReadExt;
use memchr::memmem::{Finder, FinderRev};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::decode;
use crate::os::input::ShortLines;
use crate::protocol::{Entry, SessionHeader};

/// Stays in the processor's cache between the read and the search. From 128 KiB, glibc would put it 16 bytes into a
/// page, where AMD's Zen 3 copies four times slower.
const CHUNK: u64 = 64 << 10;
const LONGEST_HEADER: u64 = 1 << 20;
/// More than the longest string of JavaScript, so more than Pi can write.
pub const LONGEST: usize = 2 << 30;

static USAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new(br#""usage":{"#));
static STOP_REASON: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(br#"},"stopReason":""#));
static TOTAL: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(br#""total":"#));

/// As much of an entry's type as is needed to decide whether to parse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Header,
    User,
    Assistant,
    ToolResult,
    OtherMessage,
    ModelChange,
    ThinkingLevelChange,
    Compaction,
    /// Some other entry that may carry usage.
    Billed,
    Custom,
    Label,
    Name,
    Other,
}

impl Kind {
    fn of(entry_type: &str, role: &str) -> Self {
        match (entry_type, role) {
            ("message", "user") => Self::User,
            ("message", "assistant") => Self::Assistant,
            ("message", "toolResult") => Self::ToolResult,
            ("message", _) => Self::OtherMessage,
            ("session", _) => Self::Header,
            ("model_change", _) => Self::ModelChange,
            ("thinking_level_change", _) => Self::ThinkingLevelChange,
            ("compaction", _) => Self::Compaction,
            ("branch_summary" | "usage", _) => Self::Billed,
            ("custom", _) => Self::Custom,
            ("label", _) => Self::Label,
            ("session_info", _) => Self::Name,
            _ => Self::Other,
        }
    }

    pub fn is_message(self) -> bool {
        matches!(self, Self::User | Self::Assistant | Self::ToolResult | Self::OtherMessage)
    }

    /// A prompt or a reply.
    pub fn speaks(self) -> bool {
        matches!(self, Self::User | Self::Assistant)
    }

    pub fn is_billed(self) -> bool {
        matches!(self, Self::Assistant | Self::ToolResult | Self::Compaction | Self::Billed)
    }
}

/// An entry's place in the tree.
#[derive(Debug, PartialEq)]
pub struct Head<'a> {
    pub kind: Kind,
    /// Empty in version 1.
    pub id: Cow<'a, str>,
    pub parent: Option<Cow<'a, str>>,
    pub timestamp: Cow<'a, str>,
}

impl<'a> Head<'a> {
    /// Reads the start of a message as Pi and pim lay it out, and nothing of the rest.
    pub fn glance(line: &'a [u8]) -> Option<Self> {
        let mut rest = line;
        let mut string_after = |before: &str| {
            let text = rest.strip_prefix(before.as_bytes())?;
            let end = text.iter().position(|byte| matches!(byte, b'"' | b'\\')).filter(|&end| text[end] == b'"')?;
            rest = &text[end + 1..];
            str::from_utf8(&text[..end]).ok()
        };
        let id = string_after(r#"{"type":"message","id":""#)?;
        let parent = string_after(r#","parentId":""#)?;
        let timestamp = string_after(r#","timestamp":""#)?;
        let kind = Kind::of("message", string_after(r#","message":{"role":""#)?);
        Some(Self { kind, id: id.into(), parent: Some(parent.into()), timestamp: timestamp.into() })
    }

    /// [`Self::glance`] where the line looks whole, else [`Self::parse`].
    pub fn quick(line: &'a [u8]) -> Option<Self> {
        Self::glance(line).filter(|_| line.ends_with(b"}}")).or_else(|| Self::parse(line))
    }

    /// Reads any layout, and checks that the whole line is JSON.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Fields {
            r#type: String,
            #[serde(default)]
            id: Value,
            #[serde(default, rename = "parentId")]
            parent: Value,
            #[serde(default)]
            timestamp: Value,
            message: Option<Box<RawValue>>,
        }
        #[derive(Deserialize)]
        struct Role {
            role: String,
        }
        let fields: Fields = decode::json(line).filter(|_| line.starts_with(b"{"))?;
        let role = fields.message.and_then(|message| serde_json::from_str::<Role>(message.get()).ok());
        let text = |value: Value| value.as_str().filter(|text| !text.is_empty()).map(|text| text.to_owned().into());
        Some(Self {
            kind: Kind::of(&fields.r#type, role.as_ref().map_or("", |message| &message.role)),
            id: text(fields.id).unwrap_or_default(),
            parent: text(fields.parent),
            timestamp: text(fields.timestamp).unwrap_or_default(),
        })
    }
}

/// What an entry cost, in US dollars.
pub fn cost(kind: Kind, line: &[u8]) -> f64 {
    let parsed =
        || decode::entry(line).and_then(|(entry, _)| decode::usage(&entry)).map_or(0.0, |used| used.cost.total);
    match kind {
        Kind::Assistant => total_before_stop_reason(line).unwrap_or_else(parsed),
        // Tool results are most of a file, and few have a price.
        Kind::ToolResult if line.starts_with(br#"{"type":""#) && USAGE.find(line).is_none() => 0.0,
        kind if kind.is_billed() => parsed(),
        _ => 0.0,
    }
}

/// A reply's usage comes just before its stop reason. Quotes inside strings are escaped, so text cannot pose as it.
fn total_before_stop_reason(line: &[u8]) -> Option<f64> {
    let end = STOP_REASON.rfind(line)?;
    let usage = &line[end.saturating_sub(160)..=end];
    let total = &usage[TOTAL.rfind(usage)? + TOTAL.needle().len()..];
    str::from_utf8(&total[..memchr::memchr2(b',', b'}', total)?]).ok()?.parse().ok()
}

/// Calls `visit` with each line, its newline included, of a source that has about `size` bytes.
pub fn for_each(source: impl Read, size: u64, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    let source = ShortLines::new(source, LONGEST);
    BufReader::with_capacity(size.clamp(1, CHUNK) as usize, source).for_byte_record_with_terminator(b'\n', |line| {
        visit(line);
        Ok(true)
    })
}

/// `line` without a byte order mark and white space, and how far in that starts.
pub fn trimmed(line: &[u8]) -> (u64, &[u8]) {
    let rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
    ((line.len() - rest.len()) as u64, rest.trim_ascii_end())
}

/// The first line that is JSON, which must be a session header.
pub fn header(source: impl Read) -> Result<SessionHeader> {
    for line in BufReader::new(source.take(LONGEST_HEADER)).split(b'\n') {
        let line = line?;
        if line.starts_with(b"\xff\xfe") || line.starts_with(b"\xfe\xff") {
            bail!("It is saved as UTF-16. Convert it to UTF-8 and try again.");
        }
        let Some(value) = decode::json::<Value>(trimmed(&line).1) else { continue };
        let text = |key: &str| value[key].as_str();
        let (Some("session"), Some(id)) = (text("type"), text("id")) else { break };
        return Ok(SessionHeader {
            version: value["version"].as_u64().map(|version| version as u32),
            id: id.to_owned(),
            timestamp: text("timestamp").unwrap_or_default().to_owned(),
            cwd: text("cwd").unwrap_or_default().into(),
            parent_session: text("parentSession").map(Into::into),
        });
    }
    bail!(
        "It is not a session file, or its first line is damaged: that line must be a {{\"type\":\"session\"}} header. \
         Put in the first line of another session, or run `pim -r` to pick one."
    )
}

pub fn of(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

/// An entry with its links right after its type, where [`Head::glance`] looks for them.
pub fn of_entry(entry: &Entry) -> serde_json::Result<Vec<u8>> {
    let links = serde_json::json!({ "id": entry.id, "parentId": entry.parent_id, "timestamp": entry.timestamp });
    let links = serde_json::to_vec(&links)?;
    let fields = of(&entry.kind)?;
    let (tag, rest) = fields.split_at(memchr::memchr2(b',', b'}', &fields).unwrap_or_default());
    Ok([tag, b",", &links[1..links.len() - 1], rest].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replys_cost_is_found_without_parsing_whatever_follows_the_total() {
        for cost in [r#""total":1.5}"#, r#""total":1.5,"totalFromProvider":false}"#, r#""total":15e-1},"reasoning":3"#]
        {
            let line = format!(r#"{{"usage":{{"totalTokens":9,"cost":{{{cost}}},"stopReason":"stop"}}"#);
            assert_eq!(total_before_stop_reason(line.as_bytes()), Some(1.5), "{line}");
        }
    }
}

//! Generated and damaged session files.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde::Deserialize;

use super::*;
use crate::mutation::{mutated, one_of, text_from};
use crate::protocol::ToolCard;
use crate::session::index::Reading;
use crate::session::log::Log;

/// What the quick ways to read a line look for, and what JSON has to escape.
const PIECES: &[&str] = &[
    "a",
    "語",
    "😀",
    "\n",
    "\r\n",
    "\0",
    "\u{feff}",
    "\u{2028}",
    "\"",
    "\\",
    "\\ud83d",
    "}",
    "}}",
    "}}\n",
    "{",
    "[",
    ",",
    "null",
    r#"{"type":"message","id":"0","parentId":"1","timestamp":"","message":{"role":""#,
    r#""usage":{"#,
    r#""total":7},"stopReason":""#,
    r#""id":"1","#,
    r#""parentId":"3","#,
];
const IDS: &[&str] = &["0", "1", "2", "3", "4", "5"];

/// The type and fields of an entry, with the entries that it names taken from [`IDS`].
fn fields() -> impl Strategy<Value = Value> {
    (0..11_u8, text_from(PIECES, 4), one_of(IDS), select(&[0.0, 0.25, 2.0][..])).prop_map(|(kind, text, id, cost)| {
        let content = json!([{ "type": "text", "text": text }]);
        let decoy = json!({ "usage": usage(9.0), "stopReason": "stop", "text": text });
        let said = |message: Value| json!({ "type": "message", "message": message });
        match kind {
            0 | 1 => said(json!({ "role": "user", "content": content, "timestamp": 1 })),
            2 => said(json!({ "role": "assistant", "content": content, "usage": usage(cost), "stopReason": "stop" })),
            3 => {
                let call = json!({ "type": "toolCall", "id": "call", "name": "read", "arguments": decoy });
                said(json!({ "role": "assistant", "content": [call], "usage": usage(cost), "stopReason": "toolUse" }))
            }
            4 => said(json!({ "role": "toolResult", "toolCallId": "call", "content": content, "details": decoy })),
            5 => json!({ "type": "compaction", "summary": text, "firstKeptEntryId": id, "usage": usage(cost) }),
            6 => json!({ "type": "branch_summary", "summary": text, "fromId": id }),
            7 => json!({ "type": "context_edit", "targetId": id, "replacement": (cost > 0.0).then(|| json!({ "content": text })) }),
            8 => json!({ "type": "custom_message", "customType": "note", "content": content, "display": true }),
            9 => json!({ "type": "label", "targetId": id, "label": text }),
            _ => json!({ "type": "session_info", "name": text }),
        }
    })
}

/// Replaces the value that `path` leads to, as far as it leads.
fn spoil(value: &mut Value, path: &[Index], with: Value) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Object(fields) if !path.is_empty() => fields.values_mut().collect(),
        Value::Array(items) if !path.is_empty() => items.iter_mut().collect(),
        other => return *other = with,
    };
    if !inner.is_empty() {
        spoil(inner.swap_remove(path[0].index(inner.len())), &path[1..], with);
    }
}

/// An entry's fields, the parent that it names instead of the entry before it, and what to [`spoil`] in it.
type Draft = (Value, Option<String>, Option<(Vec<Index>, Value)>);

/// A header, and then lines with wrong links, wrong types and wrong bytes.
fn damaged_file() -> impl Strategy<Value = Vec<u8>> {
    let odd =
        select(json!([null, "", "0", -1, 1.5, 1e308, u64::MAX, true, [], [null], {}]).as_array().unwrap().clone());
    let spoiling = prop::option::weighted(0.2, (vec(any::<Index>(), 1..5), odd));
    let entries = vec((fields(), prop::option::weighted(0.2, one_of(IDS)), spoiling), 0..8).prop_map(|entries| {
        let link = |(number, (fields, parent, spoiling)): (usize, Draft)| {
            let previous = number.checked_sub(1).map(|previous| previous.to_string());
            let mut entry = entry("", &number.to_string(), &parent.or(previous).unwrap_or_default(), fields);
            spoiling.into_iter().for_each(|(path, with)| spoil(&mut entry, &path, with));
            entry
        };
        lines(&entries.into_iter().enumerate().map(link).collect::<Vec<_>>()).into_bytes()
    });
    mutated(entries, PIECES).prop_map(|body| [file_of(&[]).into_bytes(), body].concat())
}

fn read(bytes: Vec<u8>) -> Session {
    Session::read(Log::unsaved(None, bytes)).unwrap()
}

fn reopened(session: &Session) -> Session {
    read(session.log.read(0..session.log.size().unwrap()).unwrap())
}

#[test]
fn absurd_token_counts_add_up_without_overflowing() {
    let mut entries = [reply("a", ""), reply("b", "a")];
    entries.iter_mut().for_each(|entry| entry["message"]["usage"]["input"] = u64::MAX.into());
    assert_eq!(Saved::new(&entries).open().stats().usage.input, 2 << 40);
}

proptest! {
    #[test]
    fn what_is_written_reads_back(entries in vec((fields(), prop::option::weighted(0.2, any::<Index>())), 1..10)) {
        let (mut session, mut written, mut cost) = (read(file_of(&[user("0", "")]).into()), Vec::new(), 0.0);
        for (fields, parent) in entries {
            if let Some(parent) = parent.filter(|_| !written.is_empty()) {
                let parent: &std::sync::Arc<crate::protocol::Entry> = parent.get(&written);
                session.set_leaf(Some(&parent.id)).unwrap();
            }
            let kind = EntryKind::deserialize(fields).unwrap();
            // One that names a missing entry is refused.
            let entry = session.append(kind).or_else(|_| session.append(say("instead"))).unwrap();
            cost += crate::session::usage(&entry.kind).map_or(0.0, |usage| usage.cost.total);
            written.push(entry);
        }
        let mut again = reopened(&session);
        prop_assert_eq!((again.context(), again.name(), again.cost()), (session.context(), session.name(), cost));
        for entry in written {
            prop_assert_eq!(again.entry(&entry.id), Some(entry));
        }
        prop_assert!(again.warnings().is_empty());
    }

    #[test]
    fn a_damaged_file_opens_continues_and_copies(bytes in damaged_file()) {
        let shown = bstr::BString::from(&bytes[..]);
        let mut session = read(bytes.clone());
        let context = session.context();

        let mut thorough = read(bytes.clone());
        thorough.read_all(Reading::Thorough).unwrap();
        prop_assert_eq!(&thorough.context(), &context, "a thorough reading of {}", shown);

        _ = (session.stats(), session.model(), session.page(None, 3), session.stored(None).unwrap());
        _ = crate::session::export::html(&mut session, &|_, _| ToolCard::default());
        let copy = reopened(&session.copy_into(NewSession::default()).unwrap());
        prop_assert_eq!((&copy.context(), copy.warnings()), (&context, vec![]), "a copy of {}", shown);

        let next = session.append(say("next")).unwrap();
        let longer: Vec<_> = context.iter().chain(next.message()).cloned().collect();
        prop_assert_eq!(&session.context(), &longer, "{}", shown);
        prop_assert_eq!(reopened(&session).context(), longer, "opened again: {}", shown);
    }
}

//! The files that summarised work read and changed. They are listed by us, so the model cannot forget one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::protocol::{EntryKind, Message};
use crate::session::Item;

const TAGS: [&str; 2] = ["read-files", "modified-files"];
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// Each list in a summary gets one path for this many tokens of the window.
const WINDOW_PER_PATH: u64 = 256;

#[derive(Debug, Default, serde::Serialize)]
pub struct Files {
    read: BTreeSet<String>,
    modified: BTreeSet<String>,
}

impl Files {
    /// Takes over the lists of an earlier summary. An extension's details have a shape of their own.
    pub fn inherit(&mut self, details: &Value, from_hook: Option<bool>) {
        let paths = |key: &str| details[key].as_array().into_iter().flatten().filter_map(Value::as_str).map(Into::into);
        if from_hook != Some(true) {
            self.read.extend(paths("readFiles"));
            self.modified.extend(paths("modifiedFiles"));
        }
    }

    pub fn gather(&mut self, items: &[Item]) {
        for item in items {
            match (&item.entry.kind, item.message.as_deref()) {
                (EntryKind::BranchSummary(branch), _) => self.inherit(&branch.details, branch.from_hook),
                (_, Some(Message::Assistant(reply))) => {
                    reply.tool_calls().for_each(|call| self.note(&call.name, &call.arguments));
                }
                // Pi's scripts record the calls they made on their result.
                (_, Some(Message::ToolResult(result))) => {
                    let nested = result.extra.get("nestedCalls").and_then(|nested| nested["calls"].as_array());
                    for call in nested.into_iter().flatten() {
                        self.note(call["name"].as_str().unwrap_or_default(), &call["arguments"]);
                    }
                }
                _ => {}
            }
        }
    }

    fn note(&mut self, tool: &str, arguments: &Value) {
        let path = ["path", "file_path", "filePath"].iter().find_map(|key| arguments[key].as_str()).map(str::to_owned);
        match tool {
            "read" => self.read.extend(path),
            "write" | "edit" => self.modified.extend(path),
            "apply_patch" => {
                let texts = arguments.as_object().into_iter().flat_map(|fields| fields.values());
                for line in texts.filter_map(Value::as_str).flat_map(str::lines) {
                    let path = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header));
                    self.modified.extend(path.map(|path| path.trim().to_owned()));
                }
            }
            _ => {}
        }
    }

    fn lists(&self) -> [Vec<&str>; 2] {
        let only_read = self.read.difference(&self.modified);
        [only_read.map(String::as_str).collect(), self.modified.iter().map(String::as_str).collect()]
    }

    pub fn details(&self) -> Value {
        let [read, modified] = self.lists();
        json!({ "readFiles": read, "modifiedFiles": modified })
    }

    /// The lists as they end a summary.
    pub fn listing(&self, window: u64) -> String {
        let section = |(tag, mut paths): (&str, Vec<&str>)| {
            let left_out = paths.split_off(paths.len().min((window / WINDOW_PER_PATH) as usize)).len();
            let more = if left_out > 0 { format!("\n(and {left_out} more)") } else { String::new() };
            format!("\n\n<{tag}>\n{}{more}\n</{tag}>", paths.join("\n"))
        };
        TAGS.into_iter().zip(self.lists()).filter(|(_, paths)| !paths.is_empty()).map(section).collect()
    }

    /// `summary` without the lists that [`Self::inherit`] takes over, since they will be written again.
    pub fn strip(summary: &str, from_hook: Option<bool>) -> &str {
        TAGS.iter().rev().fold(summary, |summary, tag| {
            let has_list = from_hook != Some(true) && summary.ends_with(&format!("</{tag}>"));
            summary.rfind(&format!("\n\n<{tag}>\n")).filter(|_| has_list).map_or(summary, |start| &summary[..start])
        })
    }
}

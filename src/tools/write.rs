//! `write`: creates or replaces a whole file.

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{Kind, PATH, Param, Signature};
use super::disk::{self, Step, Target};
use super::{Call, CoreTool, Offer, Run, diff};
use crate::engine::ToolContext;
use crate::protocol::{CardBody, FileChange, ToolCard, ToolOutput};
use crate::render::text;

pub const TOOL: CoreTool = CoreTool {
    name: "write",
    summary: "Create or replace files",
    description: "Create or overwrite a file with exactly this content. Missing folders are created.",
    signature: Signature::new(&[PATH, Param::required("content", Kind::Text).or(&["contents", "text", "fileText"])]),
    offer: Offer::ByDefault,
    run: Run::Edits(run),
    card,
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

fn run(arguments: Value, context: &ToolContext) -> Result<(Vec<Step>, ToolOutput)> {
    let Arguments { path, content } = serde_json::from_value(arguments)?;
    let target = Target::file(&path, context)?;
    let existed = target.path.exists();
    // A file that cannot be loaded, such as a huge one, can still be replaced.
    let before = if existed { target.load().ok() } else { Some(Vec::new()) };
    let size = text::count(content.len(), "byte");
    let mut report = format!("{} {target} ({size}).", if existed { "Overwrote" } else { "Created" });
    if let Some(before) = before.as_deref().filter(|_| existed) {
        if before == content.as_bytes() {
            return Ok((
                Vec::new(),
                ToolOutput::text(format!("{target} is unchanged: it already has this content ({size}).")),
            ));
        }
        if content.contains(char::REPLACEMENT_CHARACTER) && std::str::from_utf8(before).is_err() {
            bail!(
                "{target} is not valid UTF-8, and the content has \u{FFFD} where its other bytes were. \
                 Put the real characters there, or change the file with sed."
            );
        }
        report += &unseen_changes(before, &content);
    }
    let change = match before {
        Some(before) => diff::change(target.to_string(), &before, content.as_bytes()),
        None => FileChange { path: target.to_string(), added: content.lines().count(), ..FileChange::default() },
    };
    let steps = vec![Step::Write { target, content: content.into_bytes() }];
    Ok((steps, ToolOutput::text(report).with_details(diff::details(&[change]))))
}

/// What changed that `read` does not show, so that the model cannot have meant it.
fn unseen_changes(before: &[u8], after: &str) -> String {
    if before.is_empty() || after.is_empty() || disk::is_binary(before) {
        return String::new();
    }
    let (text, encoding, is_malformed) = UTF_8.decode(before);
    let lost_bom = Encoding::for_bom(before).is_some() && !after.starts_with('\u{FEFF}');
    let lost_crlf = text.contains("\r\n") && after.contains('\n') && !after.contains("\r\n");
    let changes = [
        (encoding != UTF_8, &*format!(" It was in {}, and is now in UTF-8.", encoding.name())),
        (encoding == UTF_8 && is_malformed, " It was not valid UTF-8, and now is."),
        (encoding == UTF_8 && lost_bom, " It lost its byte order mark."),
        (lost_crlf, " Its lines ended in CRLF, and now end in LF."),
        (text.ends_with('\n') && !after.ends_with('\n'), " It no longer ends with a newline."),
        (!text.ends_with('\n') && after.ends_with('\n'), " It now ends with a newline."),
    ];
    changes.into_iter().filter(|(happened, _)| *happened).map(|(_, remark)| remark).collect()
}

fn card(call: &Call) -> ToolCard {
    let mut card = call.path_card("Write");
    // Pi keeps no diff, so what was written is all there is to show.
    if call.success().is_some_and(|output| output.details.is_null()) {
        card.body = CardBody::Source { path: card.subject.clone(), first_line: 1, text: call.text("content").into() };
    }
    diff::with_changes(card, call)
}

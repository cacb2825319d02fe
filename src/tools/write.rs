//! `write`: creates or replaces a whole file.

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{Kind, PATH, Param, Signature};
use super::disk::{self, Form, Step, Target};
use super::{Call, CoreTool, Offer, Run, diff};
use crate::engine::ToolContext;
use crate::os::input;
use crate::protocol::{CardBody, FileChange, ToolCard, ToolOutput};
use crate::render::amount;

pub const TOOL: CoreTool = CoreTool {
    name: "write",
    summary: "Create or replace files",
    description: "Create or overwrite a file, keeping its line endings. Missing folders are created.",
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
    // A file that cannot be loaded, such as a huge one, can still be replaced, and its start tells its form.
    let before = if existed { target.load().ok() } else { Some(Vec::new()) };
    let start = before.is_none().then(|| input::read_start(&target.path, disk::SNIFFED_BYTES).unwrap_or_default());
    let form = Form::inherited(before.as_deref().or(start.as_deref()).unwrap_or_default(), &content);
    let after = form.encode(&content);
    let (size, kept) = (amount::count(after.len(), "byte"), form.remark());
    if existed && before.as_ref() == Some(&after) {
        let report = format!("{target} is unchanged: it already has this content ({size}).{kept}");
        return Ok((Vec::new(), ToolOutput::text(report)));
    }

    let mut report = format!("{} {target} ({size}).{kept}", if existed { "Overwrote" } else { "Created" });
    let change = match before {
        Some(before) => {
            disk::require_nothing_lost(&before, &content, &target)?;
            report += &unseen_changes(&before, &after);
            diff::change(target.to_string(), &before, &after)
        }
        None => FileChange { path: target.to_string(), added: content.lines().count(), ..FileChange::default() },
    };
    let steps = vec![Step::Write { target, content: after }];
    Ok((steps, ToolOutput::text(report).with_details(diff::details(&[change]))))
}

/// What changed that `read` does not show, so that the model may not have meant it.
fn unseen_changes(before: &[u8], after: &[u8]) -> String {
    if before.is_empty() || after.is_empty() || disk::is_binary(before) {
        return String::new();
    }
    let ((old, encoding, is_malformed), (new, new_encoding, _)) = (UTF_8.decode(before), UTF_8.decode(after));
    let lost_bom = Encoding::for_bom(before).is_some() && Encoding::for_bom(after).is_none();
    let lost_crlf = old.contains("\r\n") && new.contains('\n') && !new.contains("\r\n");
    let changes = [
        (encoding != new_encoding, &*format!(" It was in {}, and is now in UTF-8.", encoding.name())),
        (encoding == UTF_8 && is_malformed, " It was not valid UTF-8, and now is."),
        (encoding == UTF_8 && lost_bom, " It lost its byte order mark."),
        (lost_crlf, " Some of its lines ended in CRLF, and now all end in LF."),
        (old.ends_with('\n') && !new.ends_with('\n'), " It no longer ends with a newline."),
        (!old.ends_with('\n') && new.ends_with('\n'), " It now ends with a newline."),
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

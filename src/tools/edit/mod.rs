//! `edit`: replaces pieces of one file, all of them or none.

mod locate;
#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::arguments::{self, Kind, PATH, Param, Signature};
use super::budget::listed;
use super::disk::{Splice, Step, Target, TextFile};
use super::{CoreTool, Offer, Run, diff, stop_if_cancelled};
use crate::engine::ToolContext;
use crate::protocol::{Object, ToolOutput};
use crate::render::amount;
use locate::Haystack;

pub const TOOL: CoreTool = CoreTool {
    name: "edit",
    summary: "Replace text in files",
    description: "Replace text in one file. Each oldText is copied exactly from the file and must occur once, unless \
                  replaceAll. All edits match against the original file, must not overlap, and apply together or \
                  not at all.",
    signature: Signature { params: &[PATH, Param::required("edits", Kind::Records(EDIT))], reshape: gather_edits },
    offer: Offer::ByDefault,
    run: Run::Edits(run),
    card: |call| diff::with_changes(call.path_card("Edit"), call),
};

const EDIT: &[Param] = &[
    Param::required("oldText", Kind::Text).or(&["oldString", "oldStr", "old", "search"]),
    Param::required("newText", Kind::Text).or(&["newString", "newStr", "new", "replace"]),
    Param::optional("replaceAll", Kind::Flag),
];

#[derive(Deserialize)]
struct Arguments {
    path: String,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Edit {
    old_text: String,
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

/// Moves an edit that stands beside `path` into `edits`.
fn gather_edits(given: &mut Object) -> Result<(), String> {
    let (loose, rest): (Object, Object) =
        std::mem::take(given).into_iter().partition(|(key, _)| EDIT.iter().any(|param| param.answers_to(key)));
    *given = rest;
    // Some models fill in every key they know of, with nothing.
    if loose.values().all(|value| value.is_null() || value == "" || value == false) && given.contains_key("edits") {
        return Ok(());
    }
    if !loose.is_empty() {
        let listed =
            arguments::take(given, &["edits"]).map(|edits| arguments::into_list(arguments::unwrap_json(edits)));
        given.insert("edits".into(), listed.into_iter().flatten().chain([Value::Object(loose)]).collect());
    }
    Ok(())
}

fn run(arguments: Value, context: &ToolContext) -> Result<(Vec<Step>, ToolOutput)> {
    let Arguments { path, edits } = serde_json::from_value(arguments)?;
    let target = Target::new(&path, context)?;
    let before = target.load()?;
    let file = TextFile::decode(&before, &target)?;
    let (splices, remarks) =
        plan(&file.text, &edits, &context.cancel).map_err(|problem| anyhow!("{target} was not changed: {problem}"))?;
    let after = file.spliced(&splices).into_bytes();
    if after == before {
        bail!("{target} was not changed: the edits leave it as it is. Read it to see what it holds now.");
    }

    let count = amount::count(splices.len(), "replacement");
    let report = format!("Edited {target}: {count}, now at {}.{remarks}", new_lines(&file.text, &splices));
    let change = diff::change(target.to_string(), &before, &after);
    Ok((
        vec![Step::Write { target, content: after }],
        ToolOutput::text(report).with_details(diff::edit_details(&change)),
    ))
}

/// The splices in order, and a line for each edit that did not match exactly.
fn plan(text: &str, edits: &[Edit], cancel: &CancellationToken) -> Result<(Vec<Splice>, String)> {
    let haystack = Haystack::new(text);
    let label = |index: usize| if edits.len() == 1 { String::new() } else { format!("edits[{index}].") };
    let mut splices = Vec::new();
    let mut remarks = String::new();
    for (index, edit) in edits.iter().enumerate() {
        stop_if_cancelled(cancel)?;
        let [old, new] = [&edit.old_text, &edit.new_text].map(|text| text.replace("\r\n", "\n"));
        let found =
            haystack.locate(&old, &new, edit.replace_all).map_err(|why| anyhow!("{}oldText {why}", label(index)))?;
        if let Some(leniency) = found.leniency {
            remarks += &format!("\n{}oldText was not exact. It matched {leniency}; check the result.", label(index));
        }
        splices.extend(found.splices.into_iter().map(|splice| (splice, index)));
    }

    splices.sort_by_key(|(splice, _)| splice.range.start);
    if let Some([(a, first), (b, second)]) = splices.array_windows().find(|[a, b]| a.0.range.end > b.0.range.start) {
        let (fault, remedy) =
            if a == b { ("are the same", "Give it once") } else { ("overlap", "Merge them into one") };
        bail!("edits[{first}] and edits[{second}] {fault}. {remedy}.");
    }
    Ok((splices.into_iter().map(|(splice, _)| splice).collect(), remarks))
}

/// Where the new texts are once all are in, as `lines 3, 8-10`.
fn new_lines(text: &str, splices: &[Splice]) -> String {
    let breaks = |text: &str| text.matches('\n').count();
    let ranges = splices.iter().scan((0, 1), |(position, line), splice| {
        let first = *line + breaks(&text[*position..splice.range.start]);
        (*position, *line) = (splice.range.end, first + breaks(&splice.text));
        let last = *line - usize::from(splice.text.ends_with('\n'));
        Some(if last > first { format!("{first}-{last}") } else { first.to_string() })
    });
    let ranges = listed(ranges);
    format!("{} {ranges}", if ranges.contains([',', '-']) { "lines" } else { "line" })
}

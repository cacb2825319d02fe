//! `apply_patch`: adds, changes, moves and deletes files by a patch in the V4A format, wholly or not at all.
//!
//! `parse` reads the patch, `plan` works out every file's new content in memory with the help of `chunks`, and only
//! then is the disk touched.

mod chunks;
#[cfg(test)]
mod fuzz;
mod parse;
mod plan;
#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use super::arguments::{Kind, Param, Signature};
use super::disk::Step;
use super::{Call, CoreTool, Offer, Run, diff, stop_if_cancelled};
use crate::engine::ToolContext;
use crate::protocol::{Model, ToolCard, ToolOutput};
pub use parse::paths;
use plan::Plan;

pub const TOOL: CoreTool = CoreTool {
    name: "apply_patch",
    summary: "Change files by patch, for models trained on that",
    description: "Change files with a patch, applied whole or not at all:
*** Begin Patch
*** Add File: path
+line
*** Delete File: path
*** Update File: path
*** Move to: new path (optional)
@@ a line above the change (optional)
 context
-old
+new
*** End Patch
Start each chunk with @@, in file order, with enough context to be unique.",
    signature: Signature::new(&[Param::required("input", Kind::Text).or(&["patch", "patchText"])]),
    offer: Offer::InsteadOf("edit", prefers_patches),
    run: Run::Edits(run),
    card,
};

/// Whether `model` was trained on this format.
fn prefers_patches(model: &Model) -> bool {
    let [provider, api, id] = [&model.provider, &model.api, &model.id].map(|name| name.to_lowercase());
    let name = id.rsplit('/').next().unwrap_or(&id);
    let is_numbered = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
    let is_gpt = id.contains("gpt");
    let from_openai = provider.contains("openai") || id.starts_with("openai/");
    [&provider, &api, &id].iter().any(|name| name.contains("codex"))
        || from_openai && (is_gpt || name.strip_prefix('o').is_some_and(is_numbered))
        || is_gpt && (provider.contains("copilot") || api.contains("copilot"))
        || id.split("gpt-").skip(1).any(is_numbered)
        || claude_generation(&id).is_some_and(|major| major >= 5)
}

/// The 5 of `claude-opus-5`. Older ids put the number first, or a date here.
fn claude_generation(id: &str) -> Option<u8> {
    let (family, rest) = id.split_once("claude-")?.1.split_once('-')?;
    let major = rest.split(|character: char| !character.is_ascii_digit()).next()?;
    major.parse().ok().filter(|_| family.bytes().all(|byte| byte.is_ascii_alphabetic()))
}

fn run(arguments: Value, context: &ToolContext) -> Result<(Vec<Step>, ToolOutput)> {
    let mut plan = Plan::new(context);
    for operation in parse::parse(arguments["input"].as_str().unwrap_or_default())? {
        stop_if_cancelled(&context.cancel)?;
        plan.add(&operation).map_err(|problem| anyhow!("No file was changed. {problem}"))?;
    }
    let (report, changes) = plan.outcome();
    if changes.is_empty() {
        bail!("The patch changes nothing. Read the files to see what they hold now.");
    }
    Ok((plan.steps, ToolOutput::text(report).with_details(diff::details(&changes))))
}

fn card(call: &Call) -> ToolCard {
    let paths: Vec<String> = parse::subjects(call.text("input")).map(|path| call.relative(path)).collect();
    let card = ToolCard { subject_is_path: paths.len() == 1, ..call.card("Patch", paths.join(", ")) };
    diff::with_changes(card, call)
}

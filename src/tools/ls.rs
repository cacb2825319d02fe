//! `ls`: the names in one directory. Pi has it, so a user may ask for it.

use std::fs;

use anyhow::{Result, bail};
use serde_json::Value;

use super::arguments::{Kind, Param, Signature};
use super::budget::{RESULT_BYTES, with_notes};
use super::disk::Target;
use super::{Call, CoreTool, Offer, Run, stop_if_cancelled};
use crate::engine::ToolContext;
use crate::os::names;
use crate::protocol::{ToolCard, ToolOutput};

pub const TOOL: CoreTool = CoreTool {
    name: "ls",
    summary: "List a directory",
    description: "List a directory by name, dotfiles included. Directories end in `/`.",
    signature: Signature::new(&[
        Param::optional("path", Kind::Text).or(&["directory", "dir", "dirPath"]),
        Param::optional("limit", Kind::AtLeast(1)).about("Default 500"),
    ]),
    offer: Offer::OnRequest,
    run: Run::Reads(run),
    card,
};

const DEFAULT_LIMIT: u64 = 500;

fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let target = Target::new(arguments["path"].as_str().unwrap_or("."), context)?;
    if !target.metadata()?.is_dir() {
        bail!("{target} is not a directory. Name the directory that holds it.");
    }
    let mut names = Vec::new();
    for entry in fs::read_dir(&target.path).map_err(|error| target.explain(&error))?.flatten() {
        stop_if_cancelled(&context.cancel)?;
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir());
        names.push(format!("{}{}", names::shown(entry.file_name()), if is_folder { "/" } else { "" }));
    }
    if names.is_empty() {
        return Ok(ToolOutput::text(format!("[{target} is empty.]")));
    }
    names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));

    let limit = arguments["limit"].as_u64().unwrap_or(DEFAULT_LIMIT) as usize;
    let sizes = names.iter().take(limit).scan(0, |size, name| {
        *size += name.len() + 1;
        Some(*size)
    });
    let shown = sizes.take_while(|size| *size <= RESULT_BYTES).count();
    let advice = if shown == limit { "Raise limit for more." } else { "Match the rest by a pattern." };
    let note = (shown < names.len()).then(|| format!("Showing {shown} of {} entries. {advice}", names.len()));
    Ok(ToolOutput::text(with_notes(names[..shown].join("\n"), note.as_slice())))
}

fn card(call: &Call) -> ToolCard {
    ToolCard { subject_is_path: true, ..call.card("Ls", call.folder()) }
}

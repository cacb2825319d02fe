//! Tools for pictures, video and sound. They are deferred, so they cost nothing until a model loads one.

mod ffmpeg;
mod frames;
mod outputs;
mod pictures;
mod probe;
mod vision;

use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;

use crate::engine::{Feature, Tool, ToolContext};
use crate::protocol::{ToolCard, ToolOutput};
use crate::render::amount::count;
use crate::tools::Call;
use crate::tools::arguments::{Kind, Param};
use crate::tools::disk::Target;

const PATHS: Param = Param::required("paths", Kind::Texts).or(&["path", "files", "images"]);

pub struct Media;

impl Feature for Media {
    fn name(&self) -> &str {
        "media"
    }

    fn summary(&self) -> &str {
        "Let the agent inspect images, video and audio"
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let tools = [vision::TOOL, pictures::CONTACT_SHEET, frames::TOOL, pictures::CROP, probe::TOOL];
        tools.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
    }
}

/// Dropping `work` ends the programs that it runs.
fn until_cancelled<'a>(
    context: &'a ToolContext,
    work: impl Future<Output = Result<ToolOutput>> + Send + 'a,
) -> BoxFuture<'a, Result<ToolOutput>> {
    Box::pin(async move { context.cancel.run_until_cancelled(work).await.context("Aborted.")? })
}

/// A regular file that can be read.
fn input(written: &str, context: &ToolContext) -> Result<Target> {
    let target = Target::file(written, context)?.or_lookalike();
    target.open()?;
    Ok(target)
}

fn inputs(written: &[String], most: usize, context: &ToolContext) -> Result<Vec<Target>> {
    anyhow::ensure!((1..=most).contains(&written.len()), "Give from 1 to {most} paths, not {}.", written.len());
    written.iter().map(|path| input(path, context)).collect()
}

/// A card about the `paths` argument.
fn paths_card(call: &Call, label: &str) -> ToolCard {
    let paths = call.arguments["paths"].as_array().map(Vec::as_slice).unwrap_or_default();
    let first = call.relative(paths.first().and_then(|path| path.as_str()).unwrap_or_default());
    let note = if paths.len() > 1 { format!("({})", count(paths.len(), "file")) } else { String::new() };
    ToolCard { note, subject_is_path: true, ..call.card(label, first) }
}

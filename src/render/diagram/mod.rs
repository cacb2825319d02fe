//! Mermaid diagrams, drawn on this machine: as Unicode [`text`], or as a [`Vector`] that becomes pixels.
//!
//! Both block, and each error is one line for the user.

mod ink;
#[cfg(test)]
mod tests;
mod vector;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use merman::ascii::{AsciiLayoutProfile, AsciiRenderOptions};
use merman::{AsciiRequest, MermaidEngine, OperationControl, RenderError, Renderer};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

pub use self::vector::{NoFont, Palette, Vector, svg};
use super::markdown::{EXTENSIONS, language};
use super::text::{clip, line_number, one_line, width};

const MOST_KILOBYTES: usize = 20;
const PATIENCE: Duration = Duration::from_secs(10);
const KINDS: &str = "flowchart, sequence, state, class and ER";

pub(super) fn is_mermaid(language: &str) -> bool {
    language.eq_ignore_ascii_case("mermaid")
}

/// The source of each diagram in `markdown`.
pub fn fences(markdown: &str) -> Vec<String> {
    let (mut sources, mut open) = (Vec::new(), None::<String>);
    for event in Parser::new_ext(markdown, EXTENSIONS) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) if is_mermaid(language(&info)) => {
                open = Some(String::new());
            }
            Event::Text(text) => open.iter_mut().for_each(|source| source.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => sources.extend(open.take()),
            _ => {}
        }
    }
    sources
}

/// Whether `source` starts with a kind of diagram, also one that cannot be drawn.
pub fn names_a_kind(source: &str) -> bool {
    MermaidEngine::new().parse_metadata_sync(source).is_ok()
}

/// The diagram in at most `room` columns. One that is too wide is packed closer, then turned to run downward.
pub fn text(source: &str, room: usize) -> Result<Vec<String>> {
    static SIDEWAYS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?m)^(\s*(?:flowchart|graph|direction)\s+)(?:LR|RL)\b").ok());
    let draw = |source: &str, profile| {
        let options = AsciiRenderOptions::unicode().with_layout_profile(profile);
        let request = AsciiRequest { options, ..AsciiRequest::default() };
        let drawn = attempt(source, |control| Renderer::new().render_ascii_with(source, request, control))?;
        anyhow::Ok(drawn.text.trim_end().lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>())
    };
    let columns = |lines: &[String]| lines.iter().map(|line| width(line)).max().unwrap_or(0);
    let usual = draw(source, AsciiLayoutProfile::Canonical)?;
    ensure!(!usual.is_empty(), "This diagram is empty.");
    let turned = SIDEWAYS.as_ref().map_or(source.into(), |sideways| sideways.replace_all(source, "${1}TB"));
    let mut others = vec![(source, AsciiLayoutProfile::Compact)];
    if turned != source {
        others.extend([(&*turned, AsciiLayoutProfile::Canonical), (&*turned, AsciiLayoutProfile::Compact)]);
    }
    let mut least = usize::MAX;
    for lines in
        [usual].into_iter().chain(others.into_iter().filter_map(|(source, profile)| draw(source, profile).ok()))
    {
        least = least.min(columns(&lines));
        if least <= room {
            return Ok(lines);
        }
    }
    bail!("This diagram needs {least} columns and has {room}. Widen the window to see it drawn.")
}

/// Runs the library within the limits, and words what went wrong.
fn attempt<T>(source: &str, draw: impl FnOnce(OperationControl) -> Result<T, RenderError>) -> Result<T> {
    ensure!(
        source.len() <= MOST_KILOBYTES << 10,
        "This diagram is over {MOST_KILOBYTES} KB, too large to draw. Split it."
    );
    let outcome = catch_unwind(AssertUnwindSafe(|| draw(OperationControl::new().with_deadline(PATIENCE))));
    outcome
        .map_err(|_| anyhow!("This diagram could not be laid out."))?
        .map_err(|error| anyhow!(explain(&error, source)))
}

fn explain(error: &RenderError, source: &str) -> String {
    let unknown = || format!("This diagram does not start with its kind. pim draws {KINDS} diagrams.");
    match error {
        RenderError::NoDiagram => unknown(),
        RenderError::Cancelled(_) | RenderError::ResourceLimitExceeded(_) => {
            "This diagram is too intricate to draw. Split it.".into()
        }
        RenderError::Parse(diagnostic) => {
            let (details, message) = (diagnostic.terminal_diagnostic_details(), diagnostic.terminal_safe_message());
            match (details.code.as_str(), details.diagram_type) {
                ("merman.parse.no_diagram_detected", _) => unknown(),
                ("merman.parse.unsupported_diagram", Some(kind)) => {
                    format!("pim cannot draw {kind} diagrams, only {KINDS} ones. This is the source.")
                }
                _ => {
                    let place = details
                        .span
                        .map(|span| format!(" in line {}", line_number(source, span.start)))
                        .unwrap_or_default();
                    let cause = one_line(message.split_once("): ").map_or(&message, |(_, cause)| cause));
                    format!("This diagram has an error{place}: {}", clip(&cause, 160))
                }
            }
        }
        other => format!("This diagram cannot be drawn: {}", one_line(&other.to_string())),
    }
}

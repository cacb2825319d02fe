//! `read`: one page of a text file, or an image.

mod page;
#[cfg(test)]
mod tests;

use std::io::Read;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{self, Kind, PATH, Param, Signature};
use super::budget::{cut_note, size, with_notes};
use super::disk::{self, Target};
use super::{Call, CoreTool, Offer, Run, typography};
use crate::engine::ToolContext;
use crate::protocol::{CardBody, Content, Object, ToolCard, ToolOutput};
use crate::render::{amount, image};
use page::Page;

pub const TOOL: CoreTool = CoreTool {
    name: "read",
    summary: "Read text files and images",
    description: "Read a text file or an image. Each line comes as `N:text`; the `N:` is not part of the file. \
                  Up to 32 KB a call.",
    signature: Signature {
        params: &[PATH, OFFSET, Param::optional("limit", Kind::AtLeast(1)).about("Number of lines")],
        reshape: last_line_to_limit,
    },
    offer: Offer::ByDefault,
    run: Run::Reads(run),
    card,
};

const OFFSET: Param =
    Param::optional("offset", Kind::AtLeast(0)).about("First line, from 1").or(&["start", "startLine"]);

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

fn last_line_to_limit(given: &mut Object) -> Result<(), String> {
    let Some(end) = arguments::take(given, &["end", "endLine"]) else { return Ok(()) };
    let start = given.iter().find(|(key, _)| OFFSET.answers_to(key)).and_then(|(_, start)| arguments::number(start));
    let start = start.unwrap_or(1.0).max(1.0);
    match arguments::number(&end) {
        Some(end) if end >= start => _ = given.insert("limit".into(), json!(end - start + 1.0)),
        _ => return Err(format!("\"end\" must be a line number, {start} or more.")),
    }
    Ok(())
}

fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let Arguments { path, offset, limit } = serde_json::from_value(arguments)?;
    let target = Target::new(&path, context)?.or_lookalike();
    let (file, metadata) = target.open()?;
    let mut head = Vec::new();
    (&file).take(disk::SNIFFED_BYTES as u64).read_to_end(&mut head).map_err(|error| target.explain(&error))?;
    let source = head.as_slice().chain(&file);
    if image::sniff(&head).is_some() {
        return read_image(source, &target, context);
    }
    disk::require_text(&head, &target)?;

    let first = offset.unwrap_or(1).max(1);
    let page = Page::read(source, first, limit.unwrap_or(usize::MAX), &context.cancel)?;
    match page.total_lines {
        Some(0) => return Ok(ToolOutput::text(format!("[{target} is empty.]"))),
        Some(total) if first > total => {
            bail!("{target} has only {}. Use an offset from 1 to {total}.", amount::count(total, "line"))
        }
        _ => {}
    }
    let last = first + page.shown_lines - 1;
    let mut notes = Vec::new();
    if page.has_invalid_bytes {
        notes.push("The file is not valid UTF-8; \u{FFFD} stands for the bytes that are not.".to_owned());
    }
    notes.extend(typography::unseen_in(&page.text).map(String::from));
    notes.extend(cut_note(&page.text));
    if page.total_lines != Some(last) {
        let whole = page.total_lines.map_or_else(|| format!("a {} file", size(metadata.len())), |all| all.to_string());
        notes.push(format!("Showing lines {first}-{last} of {whole}. Use offset={} to continue.", last + 1));
    }
    let details = json!({ "firstLine": first, "lastLine": last, "totalLines": page.total_lines });
    Ok(ToolOutput::text(with_notes(page.text, &notes)).with_details(details))
}

fn read_image(source: impl Read, target: &Target, context: &ToolContext) -> Result<ToolOutput> {
    if !context.model.sees_images() {
        return Ok(ToolOutput::text(format!("[{target} is an image, and this model cannot see images.]")));
    }
    let mut bytes = Vec::new();
    source.take(image::MOST_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let limits = image::Limits::new(Some(&context.model), context.config.settings.images.auto_resize);
    let prepared = image::prepare(&bytes, limits).map_err(|error| anyhow!("{target}: {error}"))?;
    let text = with_notes(format!("Image {target} ({})", prepared.image.mime_type), prepared.note.as_slice());
    Ok(ToolOutput { content: vec![Content::text(text), Content::Image(prepared.image)], ..ToolOutput::default() })
}

fn card(call: &Call) -> ToolCard {
    let mut card = call.path_card("Read");
    let is_text = |output: &&ToolOutput| output.content.iter().all(|block| block.as_text().is_some());
    let Some(output) = call.success().filter(is_text) else { return card };
    let text = output.to_text();
    let lines: Vec<&str> = if output.details["lastLine"].is_u64() {
        text.lines().map_while(|line| Some(line.split_once(':')?.1)).collect()
    } else if text.starts_with('[') && text.ends_with(".]") {
        return card;
    } else {
        // Pi gives the lines bare, with a note after them if there are more.
        let page = text.rsplit_once("\n\n[").filter(|(_, note)| note.ends_with("to continue.]"));
        page.map_or(text.as_str(), |(page, _)| page).lines().collect()
    };
    if !lines.is_empty() {
        let first_line = call.arguments["offset"].as_u64().unwrap_or(1).max(1) as usize;
        card.body = CardBody::Source { path: card.subject.clone(), first_line, text: lines.join("\n") };
        card.subject += &format!(":{first_line}-{}", first_line.saturating_add(lines.len() - 1));
    }
    card
}

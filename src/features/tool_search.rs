//! `tool_search`: finds the tools that are not declared, and loads them.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::engine::{Feature, Tool, ToolContext};
use crate::protocol::{ToolOutput, ToolSpec};
use crate::render::text;
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::budget::{self, RESULT_BYTES};
use crate::tools::{CoreTool, Offer, Run};

const SUMMARY: &str = "Keep rarely used tools out of the prompt until they are needed";
/// Each loaded tool is in every later request, so a search loads few.
const MOST_FOUND: usize = 5;
const MOST_WORDS: usize = 32;
const ABOUT_CELLS: usize = 100;
/// What a word is worth in a tool's name, against one in its description.
const NAME_WEIGHT: f64 = 3.0;

/// The description is fixed, since tools come and go (an MCP server connects) and caches must hold.
const TOOL: CoreTool = CoreTool {
    name: "tool_search",
    summary: SUMMARY,
    description: "Load more tools, such as memory, lsp, media (images, video), jobs, daily log and MCP servers.",
    signature: Signature::new(&[Param::optional("query", Kind::Text)
        .about("Names or keywords; omit to list all")
        .or(&["q", "name", "keywords"])]),
    offer: Offer::AsLoader,
    run: Run::Reads(run),
    card: |call| {
        let mut card = call.card("Tools", call.text("query").to_owned());
        let loaded = call.success().and_then(|output| output.details["loaded"].as_array());
        card.note = loaded.map(|loaded| format!("({} loaded)", loaded.len())).unwrap_or_default();
        card
    },
};

pub struct ToolSearch;

impl Feature for ToolSearch {
    fn name(&self) -> &str {
        "tool-search"
    }

    fn summary(&self) -> &str {
        SUMMARY
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TOOL)]
    }
}

fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let host = context.host.upgrade()?;
    let specs: Vec<ToolSpec> = host.tools().iter().filter(|tool| tool.is_deferred()).map(|tool| tool.spec()).collect();
    if specs.is_empty() {
        return Ok(ToolOutput::text("There are no more tools in this session."));
    }
    let query = arguments["query"].as_str().unwrap_or_default();
    let found = search(query, &specs);
    if found.is_empty() {
        let lead = if query.is_empty() { "" } else { "Nothing matches. " };
        return Ok(ToolOutput::text(format!("{lead}Give a name as the query to load it:\n{}", catalogue(&specs))));
    }
    let (names, rest) = found.split_at(found.len().min(MOST_FOUND.max(named(query, &specs).len())));
    host.load_tools(names)?;
    let mut report = format!("Loaded, and ready to call: {}.", names.join(", "));
    if !rest.is_empty() {
        report += &format!("\nAlso matching, not loaded: {}.", budget::listed(rest));
    }
    Ok(ToolOutput::text(report).with_details(json!({ "loaded": names })))
}

/// Each tool with what it does, or only the names where there are too many for that.
fn catalogue(specs: &[ToolSpec]) -> String {
    let about = |spec: &ToolSpec| text::clip(&text::one_line(&spec.description), ABOUT_CELLS).into_owned();
    let described: Vec<String> = specs.iter().map(|spec| format!("{}: {}", spec.name, about(spec))).collect();
    if described.iter().map(String::len).sum::<usize>() <= RESULT_BYTES / 4 {
        return described.join("\n");
    }
    let names = specs.iter().map(|spec| spec.name.as_str()).collect::<Vec<_>>().join(" ");
    match names[..names.floor_char_boundary(RESULT_BYTES / 2)].rsplit_once(' ') {
        Some((first, _)) if names.len() > RESULT_BYTES / 2 => {
            budget::with_notes(first.into(), &[format!("There are {} in all. Search by keyword.", specs.len())])
        }
        _ => names,
    }
}

fn named<'a>(query: &str, specs: &'a [ToolSpec]) -> Vec<&'a str> {
    let given: Vec<&str> = query.split(|c: char| c.is_whitespace() || ",:\"'".contains(c)).take(MOST_WORDS).collect();
    let names = specs.iter().map(|spec| spec.name.as_str());
    names.filter(|name| given.iter().any(|word| word.eq_ignore_ascii_case(name))).collect()
}

/// The tools that `query` names; or else those that have its words, best first. A rare word counts for more.
fn search<'a>(query: &str, specs: &'a [ToolSpec]) -> Vec<&'a str> {
    let named = named(query, specs);
    if !named.is_empty() {
        return named;
    }
    let texts: Vec<_> = specs.iter().map(|spec| (spec.name.to_lowercase(), spec.description.to_lowercase())).collect();
    let mut scores = vec![0.0; specs.len()];
    let query = query.to_lowercase();
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).take(MOST_WORDS) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let weight = |(name, description): &(String, String)| match name.contains(stem) {
            true => NAME_WEIGHT,
            false => f64::from(description.contains(stem)),
        };
        let weights: Vec<f64> = texts.iter().map(weight).collect();
        let holders = weights.iter().filter(|weight| **weight > 0.0).count().max(1);
        let rarity = (specs.len() as f64 / holders as f64).ln_1p();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut found: Vec<_> = scores.into_iter().zip(specs).filter(|(score, _)| *score > 0.0).collect();
    found.sort_by_key(|(score, _)| Reverse(score.to_bits()));
    found.into_iter().map(|(_, spec)| spec.name.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(name: &str, description: &str) -> ToolSpec {
        ToolSpec { name: name.into(), description: description.into(), parameters: Value::Null }
    }

    #[test]
    fn names_come_before_keywords_and_rare_words_before_common_ones() {
        let specs = [
            spec("image_crop", "Cut a region out of an image."),
            spec("video_frames", "Save frames of a video as images."),
            spec("mcp__github__create_issue", "Create an issue in a repository."),
            spec("mcp__github__create_branch", "Create a branch in a repository."),
        ];
        assert_eq!(search("select:Video_Frames, image_crop", &specs), ["image_crop", "video_frames"]);
        assert_eq!(search("create GitHub issues", &specs), ["mcp__github__create_issue", "mcp__github__create_branch"]);
        assert_eq!(search("images", &specs), ["image_crop", "video_frames"]);
        assert!(search("a weather report", &specs).is_empty());
    }

    #[test]
    fn the_list_stays_within_the_budget_however_many_tools_there_are() {
        let specs: Vec<_> =
            (0..5000).map(|number| spec(&format!("mcp__big__tool_{number}"), "Does a thing.")).collect();
        assert_eq!(catalogue(&specs[..1]), "mcp__big__tool_0: Does a thing.");
        assert!(catalogue(&specs[..500]).ends_with(" mcp__big__tool_499"));
        let list = catalogue(&specs);
        assert!(list.len() < RESULT_BYTES && list.ends_with("[There are 5000 in all. Search by keyword.]"));
    }
}

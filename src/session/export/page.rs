//! A session as one HTML page. It has no script and loads nothing, and its policy forbids both.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::Cards;
use super::card::card;
use crate::protocol::{
    AssistantMessage, BashExecution, CardBody, Content, Entry, EntryKind, Image, Message, StopReason, ToolCard,
    ToolOutput, ToolResult, text_of,
};
use crate::render::amount::{count, dollars, tokens};
use crate::render::html::{escape, markdown, plain_markdown};
use crate::render::text::{clip, one_line};
use crate::session::Session;
use crate::session::line::Kind;

const STYLE: &str = include_str!("page.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
pub const ENDING: &str = " · exported by pim</footer>\n</body>\n</html>\n";
const TITLE_WIDTH: usize = 80;
/// Code is highlighted in this many of the newest entries. In all of a long session it would take minutes.
const HIGHLIGHTED_ENTRIES: usize = 500;

/// The current branch in full, compacted parts included, and then the other branches, folded.
pub fn html(session: &mut Session, cards: Cards) -> String {
    let page = Page { labels: session.labels(), cards };
    let current: Vec<usize> = session.branch().collect();
    let mut html = head(session, &current);
    page.turns(session, &current).for_each(|turn| html += &turn);

    let mut shown: HashSet<usize> = current.into_iter().collect();
    for leaf in (0..session.index.len()).rev() {
        let branch: Vec<usize> = session.index.ancestry(Some(leaf)).take_while(|&at| shown.insert(at)).collect();
        let turns: String = page.turns(session, &branch).collect();
        if !turns.is_empty() {
            let about = first_prompt(session, &branch).unwrap_or_default();
            html += &fold("branch", &format!("Another branch · {about}"), &turns);
        }
    }
    let id = escape(&session.header.id);
    html + &format!("</main>\n<footer>Session {id}{ENDING}")
}

fn head(session: &mut Session, branch: &[usize]) -> String {
    let title = session.name().map(one_line).or_else(|| first_prompt(session, branch));
    let title = escape(title.as_deref().unwrap_or("pim session"));
    let facts: String = facts(session).iter().map(|fact| format!("<li>{}</li>", escape(fact))).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta name=\"referrer\" content=\"no-referrer\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n\
         <header><h1>{title}</h1><ul>{facts}</ul></header>\n<main>\n"
    )
}

/// `branch` starts at its leaf.
fn first_prompt(session: &mut Session, branch: &[usize]) -> Option<String> {
    branch.iter().rev().find_map(|&at| match &**session.load(at).message()? {
        Message::User(prompt) => Some(clip(&one_line(&prompt.gist()), TITLE_WIDTH).into_owned()),
        _ => None,
    })
}

fn facts(session: &mut Session) -> Vec<String> {
    let stats = session.stats();
    let used = stats.usage.prompt_tokens() + stats.usage.output;
    let mut facts = vec![session.header.cwd.display().to_string(), time(&session.header.timestamp)];
    facts.extend(session.model().map(|(provider, id)| format!("{provider}/{id}")));
    facts.extend([count(stats.user_messages, "prompt"), count(stats.tool_calls, "tool call")]);
    facts.extend((used > 0).then(|| format!("{} tokens", tokens(used))));
    facts.extend((stats.usage.cost.total > 0.0).then(|| dollars(stats.usage.cost.total)));
    facts.retain(|fact| !fact.is_empty());
    facts
}

fn time(iso: &str) -> String {
    iso.parse::<jiff::Timestamp>().map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string()).unwrap_or_default()
}

struct Page<'a> {
    labels: IndexMap<String, Arc<Entry>>,
    cards: Cards<'a>,
}

impl Page<'_> {
    /// The HTML of each prompt with what follows it, oldest first. `branch` starts at its leaf.
    fn turns(&self, session: &mut Session, branch: &[usize]) -> impl Iterator<Item = String> {
        let turns = Vec::from_iter(branch.split_inclusive(|&at| session.index[at].kind == Kind::User));
        turns.into_iter().rev().map(move |turn| self.turn(session, turn))
    }

    fn turn(&self, session: &mut Session, places: &[usize]) -> String {
        let entries: Vec<Arc<Entry>> = places.iter().map(|&at| session.load(at)).collect();
        // From the end, so that a reply meets the results that follow it: some servers use a call id many times.
        let (mut results, mut parts) = (HashMap::new(), Vec::new());
        let mut unclaimed = HashMap::new();
        for (at, entry) in places.iter().zip(&entries) {
            let part = match entry.message().map(Arc::as_ref) {
                Some(Message::ToolResult(result)) => {
                    results.insert(result.tool_call_id.as_str(), result);
                    unclaimed.insert(result.tool_call_id.as_str(), (parts.len(), result));
                    String::new()
                }
                Some(Message::Assistant(reply)) => {
                    reply.tool_calls().for_each(|call| _ = unclaimed.remove(call.id.as_str()));
                    self.reply(reply, &std::mem::take(&mut results), at + HIGHLIGHTED_ENTRIES >= session.index.len())
                }
                _ => other(entry),
            };
            parts.push(self.label(entry) + &part);
        }
        // A branch can begin between a call and its result.
        for (position, result) in unclaimed.into_values() {
            let body = CardBody::Output { text: text_of(&result.content) };
            let alone = ToolCard { label: result.tool_name.clone(), body, ..ToolCard::default() };
            parts[position] += &card(&alone, result.is_error, &images(&result.content), false);
        }
        parts.into_iter().rev().collect()
    }

    fn label(&self, entry: &Entry) -> String {
        match self.labels.get(&entry.id).map(|label| &label.kind) {
            Some(EntryKind::Label { label: Some(label), .. }) => format!("<p class=\"tag\">{}</p>\n", escape(label)),
            _ => String::new(),
        }
    }

    fn reply(&self, reply: &AssistantMessage, results: &HashMap<&str, &ToolResult>, highlights: bool) -> String {
        let block = |block: &Content| match block {
            Content::Text(block) if !block.text.trim().is_empty() => prose(&block.text, highlights),
            Content::Thinking(block) if !block.redacted && !block.thinking.trim().is_empty() => {
                fold("thinking", "Thinking", &prose(&block.thinking, highlights))
            }
            Content::Image(picture) => image(picture),
            Content::ToolCall(call) => {
                let output = results.get(call.id.as_str()).map(|&result| ToolOutput::from(result));
                let mut drawn = (self.cards)(call, output.as_ref());
                if output.is_none() {
                    drawn.outcome = "no result".to_owned();
                }
                let output = output.unwrap_or_default();
                card(&drawn, output.is_error, &images(&output.content), highlights)
            }
            _ => String::new(),
        };
        let ending = match reply.stop_reason {
            StopReason::Error => note("error", reply.error_message.as_deref().unwrap_or("The request failed.")),
            StopReason::Aborted => note("event", "Stopped"),
            StopReason::Length => note("event", "Cut off at the token limit"),
            _ => String::new(),
        };
        reply.content.iter().map(block).collect::<String>() + &ending
    }
}

/// Any entry but a reply or a tool's result.
fn other(entry: &Entry) -> String {
    if let EntryKind::ModelChange { provider, model_id } = &entry.kind {
        return entry.parent_id.as_ref().map(|_| note("event", &format!("{provider}/{model_id}"))).unwrap_or_default();
    }
    match entry.to_context_message().as_deref() {
        Some(Message::User(prompt)) => format!(
            "<section class=\"prompt\"><time>{}</time><p>{}</p>{}</section>\n",
            time(&entry.timestamp),
            escape(text_of(&prompt.content).trim()),
            images(&prompt.content)
        ),
        Some(Message::BashExecution(run)) => command(run),
        Some(Message::Custom(custom)) if custom.display => {
            fold("summary", &custom.custom_type, &(prose(&text_of(&custom.content), true) + &images(&custom.content)))
        }
        Some(Message::BranchSummary(branch)) => {
            fold("summary", "Summary of another branch", &prose(&branch.summary, true))
        }
        Some(Message::CompactionSummary(compaction)) => {
            let title = format!("Compacted from {} tokens", tokens(compaction.tokens_before));
            fold("summary", &title, &prose(&compaction.summary, true))
        }
        _ => String::new(),
    }
}

fn command(run: &BashExecution) -> String {
    let failure = run.exit_code.filter(|&code| code != 0).map(|code| format!("exit {code}"));
    let drawn = ToolCard {
        label: "You ran".to_owned(),
        subject: run.command.clone(),
        outcome: if run.cancelled { "stopped".to_owned() } else { failure.clone().unwrap_or_default() },
        body: CardBody::Output { text: run.output.clone() },
        ..ToolCard::default()
    };
    card(&drawn, failure.is_some(), "", false)
}

fn prose(text: &str, highlights: bool) -> String {
    format!("<div class=\"prose\">{}</div>\n", if highlights { markdown(text) } else { plain_markdown(text) })
}

fn note(class: &str, text: &str) -> String {
    format!("<p class=\"{class}\">{}</p>\n", escape(text))
}

fn fold(class: &str, title: &str, inside: &str) -> String {
    let title = one_line(title.trim_end_matches([' ', '·']));
    format!("<details class=\"{class}\"><summary>{}</summary>\n{inside}</details>\n", escape(&title))
}

fn images(content: &[Content]) -> String {
    content
        .iter()
        .map(|block| if let Content::Image(picture) = block { image(picture) } else { String::new() })
        .collect()
}

fn image(image: &Image) -> String {
    if !["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&image.mime_type.as_str()) {
        return note("event", &format!("An attachment of type {}", image.mime_type));
    }
    format!("<img alt=\"An attached image\" src=\"data:{};base64,{}\">", image.mime_type, escape(&image.data))
}

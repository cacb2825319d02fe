//! The history as chat messages.

use std::borrow::Cow;

use serde_json::Value;

use super::dialect::Dialect;
use super::{declare, reasoning};
use crate::llm::wire::ask::{Ask, Cache};
use crate::llm::wire::breakpoints;
use crate::llm::wire::declarations::Declarations;
use crate::llm::wire::history::{Block, Part, Turn, calls, is_blank};
use crate::llm::wire::json::{Json, object};
use crate::protocol::Image;

pub fn convert<'a>(
    ask: &Ask<'a>,
    dialect: &Dialect,
    turns: &'a [Turn],
    declared: &Declarations<'a>,
    marks: Cache,
) -> Vec<Json<'a>> {
    let bridge = ask.switch("requiresAssistantAfterToolResult", false);
    let named = ask.switch("requiresToolResultName", false);
    let marked = breakpoints::marked_turns(turns);
    let mut messages = Vec::with_capacity(turns.len() + 1);
    if !ask.request.system.is_empty() {
        messages.push(object! { "role": dialect.system_role, "content": &*ask.request.system });
        mark_last(&mut messages, marks);
    }
    for (position, turn) in turns.iter().enumerate() {
        match turn {
            Turn::User(parts) => {
                let parts = parts.iter().map(|part| match part {
                    Part::Text(words) => text(&**words),
                    Part::Image(picture) => image(picture),
                });
                messages.push(object! { "role": "user", "content": Vec::from_iter(parts) });
            }
            Turn::Assistant(_, blocks) => messages.push(assistant(ask, dialect, blocks, bridge)),
            Turn::Results(outcomes) => {
                messages.extend(outcomes.iter().map(|outcome| {
                    let name = named.then_some(&*outcome.name);
                    object! { "role": "tool", "content": &*outcome.text, "tool_call_id": &*outcome.id, "name": name }
                }));
                // A tool message takes only text, so images follow as the user's.
                let mut images: Vec<_> =
                    outcomes.iter().flat_map(|outcome| &outcome.images).map(|it| image(it)).collect();
                if bridge && (!images.is_empty() || matches!(turns.get(position + 1), Some(Turn::User(_)))) {
                    messages.push(object! { "role": "assistant", "content": "I have the results." });
                }
                if !images.is_empty() {
                    images.insert(0, text("The images from those results:"));
                    messages.push(object! { "role": "user", "content": images });
                }
            }
        }
        if marked.contains(&Some(position)) {
            mark_last(&mut messages, marks);
        }
        let added = declared.after(position);
        messages.extend((!added.is_empty()).then(|| object! { "role": "system", "tools": declare(ask, &added) }));
    }
    messages
}

fn assistant<'a>(ask: &Ask, dialect: &Dialect, blocks: &'a [Block], bridge: bool) -> Json<'a> {
    let said =
        join("", blocks.iter().filter_map(|block| if let Block::Text(text, _) = block { Some(*text) } else { None }));
    let thoughts =
        blocks.iter().filter_map(|block| if let Block::Thinking(it) = block { Some(&*it.thinking) } else { None });
    let as_text = ask.switch("requiresThinkingAsText", false);
    let thought = join(if as_text { "\n\n" } else { "\n" }, thoughts);
    let (aloud, aside) = if as_text { (thought, None) } else { (None, thought) };
    let content = match (aloud, said) {
        (Some(thought), said) => Vec::from_iter([thought].into_iter().chain(said).map(text)).into(),
        // A plain string: given a list of parts, some models copy that shape into their answers.
        (None, Some(said)) => said.into(),
        (None, None) if bridge || ask.switch("requiresNonNullAssistantContent", false) => "".into(),
        (None, None) => Json::from(Value::Null),
    };
    let tool_calls = calls(blocks).map(|call| {
        let function = object! { "name": &*call.name, "arguments": Json::Quoted(call.arguments) };
        object! { "id": &*call.id, "type": "function", "function": function }
    });
    let mut message = object! { "role": "assistant", "content": content, "tool_calls": Json::unless_empty(tool_calls) };
    if dialect.always_reasoning_content {
        message.set("reasoning_content", "");
    }
    reasoning::replay(ask.model, blocks, aside, &mut message);
    message
}

/// The pieces that are not blank, if there are any.
fn join<'a>(separator: &str, pieces: impl Iterator<Item = &'a str>) -> Option<Cow<'a, str>> {
    let pieces = pieces.filter(|piece| !is_blank(piece)).map(Cow::Borrowed);
    pieces.reduce(|all, piece| Cow::Owned(all.into_owned() + separator + &piece))
}

fn text<'a>(text: impl Into<Json<'a>>) -> Json<'a> {
    object! { "type": "text", "text": text }
}

fn image(image: &Image) -> Json<'_> {
    object! { "type": "image_url", "image_url": object! { "url": Json::DataUrl(image) } }
}

/// Puts a cache mark on the last text of the last message.
fn mark_last(messages: &mut [Json], marks: Cache) {
    let Some(mark) = breakpoints::mark(marks) else { return };
    let Some(content) = messages.last_mut().and_then(|message| message.field("content")) else { return };
    if let Json::Text(words) = content {
        *content = vec![text(std::mem::take(words))].into();
    }
    if let Json::List(parts) = content {
        let last_text = parts.iter_mut().rposition(|part| part.field("text").is_some());
        if let Some(part) = last_text.or(parts.len().checked_sub(1)) {
            parts[part].set("cache_control", mark);
        }
    }
}

//! The history as Anthropic's messages.

use super::declare;
use crate::llm::wire::ask::{Ask, Cache};
use crate::llm::wire::breakpoints;
use crate::llm::wire::declarations::Declarations;
use crate::llm::wire::format::INLINE_EFFORT;
use crate::llm::wire::history::{Block, Outcome, Part, Turn, is_blank};
use crate::llm::wire::json::{Json, Lenient, object};
use crate::protocol::{Image, Thinking};

pub fn convert<'a>(
    ask: &Ask,
    turns: &'a [Turn],
    declared: &Declarations<'a>,
    cache: Cache,
    inline_effort: Option<&'a str>,
) -> Vec<Json<'a>> {
    let effort_message = |effort: &'a str| object! { "role": "system", "content": Json::List(Vec::new()), "output_config": object! { "effort": effort } };
    let allow_unsigned = ask.switch("allowEmptySignature", false);
    let marked = breakpoints::marked_turns(turns);
    let mut messages = Vec::with_capacity(turns.len());
    for (position, turn) in turns.iter().enumerate() {
        let mut content: Vec<_> = match turn {
            Turn::Assistant(reply, blocks) => {
                if inline_effort.is_some() && reply.provider == ask.model.provider && reply.api == ask.model.api {
                    messages.extend(reply.extra.get(INLINE_EFFORT).and_then(Lenient::filled).map(effort_message));
                }
                let content = blocks.iter().filter_map(|block| assistant_block(block, allow_unsigned));
                messages.push(object! { "role": "assistant", "content": Vec::from_iter(content) });
                continue;
            }
            Turn::User(parts) => parts.iter().map(user_block).collect(),
            Turn::Results(outcomes) => {
                outcomes.iter().map(result).chain(outcomes.iter().flat_map(error_images)).collect()
            }
        };
        let addition = |tool| {
            object! { "type": "tool_addition", "tool": object! { "type": "tool_definition", "definition": declare(ask, tool) } }
        };
        let mut added: Vec<_> = declared.after(position).into_iter().map(addition).collect();
        if let Some(last) = added.last_mut().or(content.last_mut()).filter(|_| marked.contains(&Some(position))) {
            last.set("cache_control", breakpoints::mark(cache));
        }
        messages.push(object! { "role": "user", "content": content });
        messages.extend((!added.is_empty()).then(|| object! { "role": "system", "content": added }));
    }
    messages.extend(inline_effort.map(effort_message));
    messages
}

fn user_block<'a>(part: &'a Part) -> Json<'a> {
    match part {
        Part::Text(words) => text(&**words),
        Part::Image(picture) => image(picture),
    }
}

fn assistant_block<'a>(block: &'a Block, allow_unsigned: bool) -> Option<Json<'a>> {
    match block {
        Block::Text(words, _) => (!is_blank(words)).then(|| text(*words)),
        Block::Thinking(block) => thinking(block, allow_unsigned),
        Block::Call(call) => {
            Some(object! { "type": "tool_use", "id": &*call.id, "name": &*call.name, "input": call.arguments })
        }
    }
}

fn thinking(block: &Thinking, allow_unsigned: bool) -> Option<Json<'_>> {
    Some(match block.thinking_signature.as_deref().filter(|signature| !is_blank(signature)) {
        signature if block.redacted => object! { "type": "redacted_thinking", "data": signature? },
        None if is_blank(&block.thinking) => return None,
        None if !allow_unsigned => text(&block.thinking),
        signature => object! { "type": "thinking", "thinking": &block.thinking, "signature": signature.unwrap_or("") },
    })
}

fn result<'a>(outcome: &'a Outcome) -> Json<'a> {
    let content: Json = if outcome.images.is_empty() || outcome.is_error {
        (&*outcome.text).into()
    } else {
        Vec::from_iter([text(&*outcome.text)].into_iter().chain(outcome.images.iter().map(|it| image(it)))).into()
    };
    object! { "type": "tool_result", "tool_use_id": &*outcome.id, "content": content, "is_error": outcome.is_error }
}

/// A failed result may hold only text, so its images follow the results.
fn error_images<'a>(outcome: &'a Outcome) -> impl Iterator<Item = Json<'a>> {
    let images = if outcome.is_error { outcome.images.as_slice() } else { &[] };
    let caption = images.first().map(|_| text(format!("The images from call {}:", outcome.id)));
    caption.into_iter().chain(images.iter().map(|it| image(it)))
}

fn text<'a>(text: impl Into<Json<'a>>) -> Json<'a> {
    object! { "type": "text", "text": text }
}

fn image(image: &Image) -> Json<'_> {
    object! { "type": "image", "source": object! { "type": "base64", "media_type": &image.mime_type, "data": &image.data } }
}

//! The history as Responses input items.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Variant, tools};
use crate::llm::wire::ask::Ask;
use crate::llm::wire::declarations::Declarations;
use crate::llm::wire::format::INLINE_EFFORT;
use crate::llm::wire::history::{Block, Call, Outcome, Part, Turn, is_from};
use crate::llm::wire::json::{Json, Lenient, object};
use crate::protocol::Image;

const MAX_ITEM_ID: usize = 64;
/// Or a model may take the latest list for the whole.
const MORE_TOOLS: &str = "The next tools come in addition to those you have.";

/// With an `inline_effort`, efforts go among the items so that changing one keeps the cache, and the request's own must
/// stay fixed: that is the second thing returned. Codex wants it to be the first effort, and only changes after that.
pub fn convert<'a>(
    variant: Variant,
    ask: &Ask<'a>,
    turns: &'a [Turn],
    declared: &Declarations<'a>,
    inline_effort: Option<&'a str>,
) -> (Vec<Json<'a>>, Option<&'a str>) {
    let codex = variant == Variant::Codex;
    let mut items = Vec::with_capacity(turns.len() + 1);
    let mut fixed = inline_effort.filter(|_| !codex).map(|_| "medium");
    let mut current = None;
    let mut update = |effort: &'a str| {
        let previous = current.replace(effort);
        fixed.get_or_insert(effort);
        (!codex || previous.is_some_and(|previous| previous != effort))
            .then(|| object! { "type": "configuration_update", "reasoning": object! { "effort": effort } })
    };
    let role = if ask.model.reasoning && ask.switch("supportsDeveloperRole", true) { "developer" } else { "system" };
    if !ask.request.system.is_empty() {
        items.push(object! { "role": role, "content": &*ask.request.system });
    }
    for (position, turn) in turns.iter().enumerate() {
        match turn {
            Turn::User(parts) => {
                let content = parts.iter().map(|part| match part {
                    Part::Text(words) => text(words),
                    Part::Image(picture) => image(picture),
                });
                items.push(object! { "role": "user", "content": Vec::from_iter(content) });
            }
            Turn::Assistant(reply, blocks) => {
                if inline_effort.is_some() && is_from(reply, ask.model) {
                    items.extend(reply.extra.get(INLINE_EFFORT).and_then(Lenient::filled).and_then(&mut update));
                }
                add_reply(blocks, &mut items);
            }
            Turn::Results(outcomes) => items.extend(outcomes.iter().map(result)),
        }
        let added = declared.after(position);
        if !added.is_empty() {
            items.push(object! { "role": role, "content": MORE_TOOLS });
            items.push(
                object! { "type": "additional_tools", "role": "developer", "tools": tools(variant, ask, &added) },
            );
        }
    }
    items.extend(inline_effort.and_then(update));
    (items, fixed)
}

fn add_reply<'a>(blocks: &'a [Block], items: &mut Vec<Json<'a>>) {
    // The server refuses reasoning without the item that followed it, and that item's id without the reasoning.
    let last_item = blocks.iter().rposition(|block| !matches!(block, Block::Thinking(_))).unwrap_or_default();
    let mut keep_ids = true;
    for block in blocks.iter().take(last_item + 1) {
        match block {
            Block::Thinking(block) => match block.thinking_signature.as_deref().and_then(replayable) {
                Some(item) => items.push(Json::Raw(item)),
                None => keep_ids = false,
            },
            Block::Text(words, signature) => items.push(message(words, *signature, keep_ids, items.len())),
            Block::Call(call) => items.push(function_call(call, keep_ids)),
        }
    }
}

/// The reasoning item in a signature, unless it only points at something that the server did not store.
fn replayable(signature: &str) -> Option<&RawValue> {
    #[derive(Deserialize)]
    struct Reasoning<'a> {
        #[serde(borrow)]
        encrypted_content: Option<&'a RawValue>,
        content: Option<Vec<IgnoredAny>>,
    }
    let Reasoning { encrypted_content, content } = serde_json::from_str(signature).ok()?;
    let holds_reasoning =
        encrypted_content.is_some_and(|text| text.get() != r#""""#) || content.is_some_and(|parts| !parts.is_empty());
    serde_json::from_str(signature).ok().filter(|_| holds_reasoning)
}

fn message<'a>(words: &'a str, signature: Option<&str>, keep_id: bool, position: usize) -> Json<'a> {
    #[derive(Default, Deserialize)]
    struct Signature {
        id: Option<String>,
        phase: Option<String>,
    }
    // Older sessions hold the bare id.
    let read =
        |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Signature { id: Some(text.into()), phase: None });
    let Signature { id, phase } = signature.map(read).unwrap_or_default();
    let id = id.filter(|id| keep_id && (1..=MAX_ITEM_ID).contains(&id.len()));
    object! {
        "type": "message",
        "role": "assistant",
        "content": vec![object! { "type": "output_text", "text": words, "annotations": Json::List(Vec::new()) }],
        "status": "completed",
        "id": id.unwrap_or_else(|| format!("msg_pim_{position}")),
        "phase": phase,
    }
}

fn function_call<'a>(call: &'a Call, keep_id: bool) -> Json<'a> {
    let ids = call.own.and_then(|own| own.id.split_once('|'));
    let item_id = ids.filter(|(call_id, item_id)| keep_id && *call_id == call.id && item_id.starts_with("fc_"));
    object! {
        "type": "function_call",
        "id": item_id.map(|(_, item_id)| item_id),
        "call_id": &*call.id,
        "name": &*call.name,
        "namespace": call.own.and_then(|own| own.namespace.as_ref()),
        "status": "completed",
        "arguments": Json::Quoted(call.arguments),
    }
}

fn result<'a>(outcome: &'a Outcome) -> Json<'a> {
    let output: Json = match outcome.images.as_slice() {
        [] => (&*outcome.text).into(),
        images => Vec::from_iter([text(&outcome.text)].into_iter().chain(images.iter().map(|it| image(it)))).into(),
    };
    object! { "type": "function_call_output", "call_id": &*outcome.id, "output": output }
}

fn text(text: &str) -> Json<'_> {
    object! { "type": "input_text", "text": text }
}

fn image(image: &Image) -> Json<'_> {
    object! { "type": "input_image", "detail": "auto", "image_url": Json::DataUrl(image) }
}

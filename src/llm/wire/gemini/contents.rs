//! The history as Gemini's contents.

use super::generation;
use crate::llm::wire::ask::Ask;
use crate::llm::wire::history::{Block, Outcome, Part, Turn, is_blank};
use crate::llm::wire::json::{Json, object};
use crate::protocol::Image;

/// Gemini 3 refuses a turn whose first call is unsigned. Google gives this value for calls that it did not make.
const NOT_FROM_GEMINI: &str = "skip_thought_signature_validator";

pub fn convert<'a>(ask: &Ask, turns: &'a [Turn]) -> Vec<Json<'a>> {
    let id = &ask.model.id;
    let generation = generation(id);
    let hosted = id.starts_with("claude-") || id.starts_with("gpt-oss-");
    let with_ids = ask.switch("requiresToolCallId", hosted || generation >= Some(3));
    let checks_signatures =
        generation >= Some(3) || (generation.is_none() && id.contains("gemini") && super::takes_level(ask));
    let nests_images = generation.is_none_or(|generation| generation >= 3);

    let mut contents = Vec::with_capacity(turns.len());
    let mut add = |role: &'static str, parts: Vec<Json<'a>>| contents.push(object! { "role": role, "parts": parts });
    for turn in turns {
        match turn {
            Turn::User(parts) => add("user", parts.iter().map(user_part).collect()),
            Turn::Assistant(_, blocks) => {
                let mut stand_in = checks_signatures.then_some(NOT_FROM_GEMINI);
                add("model", blocks.iter().filter_map(|block| model_part(block, with_ids, &mut stand_in)).collect());
            }
            Turn::Results(outcomes) => {
                add("user", outcomes.iter().map(|outcome| response(outcome, with_ids, nests_images)).collect());
                let mut images = outcomes.iter().flat_map(|outcome| &outcome.images).map(|it| image(it)).peekable();
                if !nests_images && images.peek().is_some() {
                    add(
                        "user",
                        [object! { "text": "The images from those results:" }].into_iter().chain(images).collect(),
                    );
                }
            }
        }
    }
    contents
}

fn user_part<'a>(part: &'a Part) -> Json<'a> {
    match part {
        Part::Text(text) => object! { "text": &**text },
        Part::Image(picture) => image(picture),
    }
}

/// Each signature goes back on the part that it came with, even one without text.
fn model_part<'a>(block: &'a Block, with_id: bool, stand_in: &mut Option<&'static str>) -> Option<Json<'a>> {
    let (text, signature, thought) = match block {
        Block::Text(text, signature) => (*text, *signature, None),
        Block::Thinking(block) => (block.thinking.as_str(), block.thinking_signature.as_deref(), Some(true)),
        Block::Call(call) => {
            let signature = call.own.and_then(|own| own.thought_signature.as_deref()).filter(|it| is_base64(it));
            let call = object! { "name": &*call.name, "args": call.arguments, "id": with_id.then_some(&*call.id) };
            return Some(object! { "functionCall": call, "thoughtSignature": signature.or(stand_in.take()) });
        }
    };
    let signature = signature.filter(|it| is_base64(it));
    (signature.is_some() || !is_blank(text))
        .then(|| object! { "thought": thought, "text": text, "thoughtSignature": signature })
}

fn response<'a>(outcome: &'a Outcome, with_id: bool, with_images: bool) -> Json<'a> {
    let key = if outcome.is_error { "error" } else { "output" };
    let response = object! {
        "name": &*outcome.name,
        "response": Json::Object(vec![(key, (&*outcome.text).into())]),
        "parts": Json::unless_empty(outcome.images.iter().filter(|_| with_images).map(|it| image(it))),
        "id": with_id.then_some(&*outcome.id),
    };
    object! { "functionResponse": response }
}

fn image(image: &Image) -> Json<'_> {
    object! { "inlineData": object! { "mimeType": &image.mime_type, "data": &image.data } }
}

fn is_base64(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte))
}

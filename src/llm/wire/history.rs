//! The one place where a session's messages become a history that any provider accepts.
//!
//! Nothing is changed in the session. What a message becomes depends only on it, its results and the messages before
//! it, so the start of a request stays the same from turn to turn and provider caches hit.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::refusals::Refusals;
use super::retell::retell;
use crate::protocol::{AssistantMessage, Content, Image, Message, Model, Thinking, ToolCall, ToolResult};

const NO_RESULT: &str = "This call has no result because the session was interrupted. It may have run, wholly or in \
                         part, and had effects. Check before you repeat it.";
const MAX_NAME: usize = 64;

/// Never empty. Every `Assistant` with calls is followed by `Results` that answer exactly those calls, in order.
pub enum Turn<'a> {
    User(Vec<Part<'a>>),
    Assistant(&'a AssistantMessage, Vec<Block<'a>>),
    Results(Vec<Outcome<'a>>),
}

pub enum Part<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

/// Thinking and signatures are here only if the model that is being asked wrote them.
pub enum Block<'a> {
    /// Blank only if it has a signature.
    Text(&'a str, Option<&'a str>),
    Thinking(&'a Thinking),
    Call(Call<'a>),
}

pub struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// Always an object.
    pub arguments: &'a Value,
    /// The call as stored, if the same model made it.
    pub own: Option<&'a ToolCall>,
}

pub struct Outcome<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub text: Cow<'a, str>,
    pub images: Vec<&'a Image>,
    pub is_error: bool,
}

/// The call ids that a provider takes.
#[derive(Clone, Copy)]
pub enum IdRule {
    /// Letters, digits, `_` and `-`, up to this many.
    UpTo(usize),
    NineAlphanumerics,
}

pub struct Rules<'a> {
    pub model: &'a Model,
    pub ids: IdRule,
    pub block_images: bool,
    pub refusals: &'a Refusals,
}

pub fn repair<'a>(messages: &'a [Arc<Message>], rules: &Rules) -> Vec<Turn<'a>> {
    let mut turns = Vec::with_capacity(messages.len());
    let mut taken = HashSet::new();
    for (position, message) in messages.iter().enumerate() {
        match &**message {
            Message::Assistant(reply) if !reply.is_broken() => {
                let blocks = rules.blocks(reply, &mut taken);
                let speaks = |block: &Block| match block {
                    Block::Text(text, _) => !is_blank(text),
                    Block::Thinking(_) => false,
                    Block::Call(_) => true,
                };
                if blocks.iter().any(speaks) {
                    let outcomes = rules.outcomes(reply, &blocks, &messages[position + 1..]);
                    turns.push(Turn::Assistant(reply, blocks));
                    turns.extend((!outcomes.is_empty()).then_some(Turn::Results(outcomes)));
                }
            }
            other => {
                let mut parts = match retell(other) {
                    Some(Cow::Borrowed(content)) => rules.parts(content, timestamp(other)),
                    Some(Cow::Owned(content)) => vec![Part::Text(crate::protocol::text_of(&content).into())],
                    None => continue,
                };
                parts.retain(|part| !matches!(part, Part::Text(text) if is_blank(text)));
                turns.extend((!parts.is_empty()).then_some(Turn::User(parts)));
            }
        }
    }
    turns
}

impl Rules<'_> {
    fn blocks<'a>(&self, reply: &'a AssistantMessage, taken: &mut HashSet<Cow<'a, str>>) -> Vec<Block<'a>> {
        static NO_ARGUMENTS: LazyLock<Value> = LazyLock::new(|| Value::Object(Default::default()));
        let own = is_from(reply, self.model) && !self.refusals.covers_signatures(reply.timestamp);
        let block = |content: &'a Content| match content {
            Content::Text(block) => {
                let signature = block.text_signature.as_deref().filter(|_| own);
                (signature.is_some() || !is_blank(&block.text)).then_some(Block::Text(&block.text, signature))
            }
            Content::Thinking(block) if own => Some(Block::Thinking(block)),
            Content::ToolCall(call) => Some(Block::Call(Call {
                id: self.unique_id(&call.id, own, taken),
                name: if call.name.is_empty() { "unnamed_tool".into() } else { plain(&call.name, MAX_NAME) },
                arguments: if call.arguments.is_object() { &call.arguments } else { &NO_ARGUMENTS },
                own: own.then_some(call),
            })),
            _ => None,
        };
        reply.content.iter().filter_map(block).collect()
    }

    fn unique_id<'a>(&self, stored: &'a str, own: bool, taken: &mut HashSet<Cow<'a, str>>) -> Cow<'a, str> {
        // Calls from the Responses format are stored as `call id|item id`.
        let id = stored.split('|').next().unwrap_or(stored);
        let mut id = match self.ids {
            _ if own => id.into(),
            IdRule::UpTo(length) => plain(id, length),
            IdRule::NineAlphanumerics => digest(id, 0).into(),
        };
        while id.is_empty() || !taken.insert(id.clone()) {
            id = digest(&id, taken.len()).into();
        }
        id
    }

    /// Answers each call from the results that come before the next reply. Any other result is left out.
    fn outcomes<'a>(
        &self,
        reply: &AssistantMessage,
        blocks: &[Block<'a>],
        later: &'a [Arc<Message>],
    ) -> Vec<Outcome<'a>> {
        let before_next_reply = later.iter().take_while(|message| message.as_assistant().is_none());
        let mut results: Vec<&ToolResult> = before_next_reply
            .filter_map(|message| if let Message::ToolResult(result) = &**message { Some(result) } else { None })
            .collect();
        let answer = |(stored, call): (&ToolCall, &Call<'a>)| {
            let (id, name) = (call.id.clone(), call.name.clone());
            let Some(found) = results.iter().position(|result| result.tool_call_id == stored.id) else {
                return Outcome { id, name, text: NO_RESULT.into(), images: Vec::new(), is_error: true };
            };
            let result = results.remove(found);
            let (mut text, mut images) = (Cow::Borrowed(""), Vec::new());
            for part in self.parts(&result.content, result.timestamp) {
                match part {
                    Part::Text(more) if text.is_empty() => text = more,
                    Part::Text(more) => text.to_mut().extend(["\n", &more]),
                    Part::Image(image) => images.push(image),
                }
            }
            if is_blank(&text) {
                text = if images.is_empty() { "(no output)" } else { "(see the image)" }.into();
            }
            Outcome { id, name, text, images, is_error: result.is_error }
        };
        reply.tool_calls().zip(calls(blocks)).map(answer).collect()
    }

    fn parts<'a>(&self, content: &'a [Content], timestamp: i64) -> Vec<Part<'a>> {
        let part = |content: &'a Content| match content {
            Content::Text(block) => Some(Part::Text(Cow::from(&block.text))),
            Content::Image(image) => Some(self.image_note(timestamp).map_or(Part::Image(image), Part::Text)),
            _ => None,
        };
        content.iter().filter_map(part).collect()
    }

    /// What is sent in the place of an image that cannot be.
    fn image_note(&self, timestamp: i64) -> Option<Cow<'static, str>> {
        if self.block_images {
            Some("(image left out: images are turned off in the settings)".into())
        } else if !self.model.sees_images() {
            Some("(image left out: this model takes only text)".into())
        } else {
            self.refusals.covers_images(timestamp).then(|| "(image left out: the server refused it)".into())
        }
    }
}

pub fn calls<'t, 'a>(blocks: &'t [Block<'a>]) -> impl Iterator<Item = &'t Call<'a>> {
    blocks.iter().filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
}

pub fn has_images(turns: &[Turn]) -> bool {
    turns.iter().any(|turn| match turn {
        Turn::User(parts) => parts.iter().any(|part| matches!(part, Part::Image(_))),
        Turn::Results(outcomes) => outcomes.iter().any(|outcome| !outcome.images.is_empty()),
        Turn::Assistant(..) => false,
    })
}

/// Whether anything is replayed that only its author can check.
pub fn has_signatures(turns: &[Turn]) -> bool {
    let signed = |block: &Block| match block {
        Block::Text(_, signature) => signature.is_some(),
        Block::Thinking(block) => block.thinking_signature.is_some(),
        Block::Call(call) => call.own.is_some_and(|call| call.thought_signature.is_some()),
    };
    turns.iter().any(|turn| matches!(turn, Turn::Assistant(_, blocks) if blocks.iter().any(signed)))
}

pub fn is_from(reply: &AssistantMessage, model: &Model) -> bool {
    reply.model == model.id && reply.provider == model.provider && reply.api == model.api
}

pub fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

pub fn timestamp(message: &Message) -> i64 {
    match message {
        Message::User(message) => message.timestamp,
        Message::Assistant(message) => message.timestamp,
        Message::ToolResult(message) => message.timestamp,
        Message::BashExecution(message) => message.timestamp,
        Message::Custom(message) => message.timestamp,
        Message::BranchSummary(message) => message.timestamp,
        Message::CompactionSummary(message) => message.timestamp,
        Message::Unknown => 0,
    }
}

/// `text` in the characters that every provider takes in ids and names.
fn plain(text: &str, length: usize) -> Cow<'_, str> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    if text.len() <= length && text.chars().all(allowed) {
        return text.into();
    }
    text.chars().take(length).map(|letter| if allowed(letter) { letter } else { '_' }).collect()
}

/// An id that passes every [`IdRule`].
fn digest(id: &str, salt: usize) -> String {
    let hash = Sha256::digest(format!("{salt} {id}"));
    hash.iter().take(9).filter_map(|byte| char::from_digit(u32::from(byte % 36), 36)).collect()
}

//! Summarises a text of any length: piece by piece, each request carrying the notes from those before it.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;

use super::{Limits, prompts};
use crate::llm::{Completion, Failure, Request};
use crate::protocol::{AssistantMessage, Message, StopReason, Usage, text_of};

/// Code is denser than the usual estimate, and a request that overflows is a request wasted.
const CAUTIOUS_BYTES_PER_TOKEN: u64 = 3;
const LONGEST_REPLY: u64 = 32_000;
const SHORTEST_REPLY: u64 = 512;
/// In bytes.
const SMALLEST_PIECE: usize = 400;
const MOST_OVERFLOWS: u32 = 10;

#[async_trait]
pub trait Summarizer: Send {
    /// Makes the request, and retries it if it fails in passing.
    async fn complete(&mut self, request: Request) -> Completion;
}

pub struct Writer<'a> {
    limits: &'a Limits,
    instructions: Option<&'a str>,
    summarizer: &'a mut dyn Summarizer,
    /// In tokens.
    reply_limit: u64,
    /// In bytes, once the server has refused a piece.
    piece_limit: usize,
    overflows: u32,
    pub usage: Usage,
}

impl<'a> Writer<'a> {
    pub fn new(limits: &'a Limits, instructions: Option<&'a str>, summarizer: &'a mut dyn Summarizer) -> Self {
        let own_limit = Some(limits.model.max_tokens).filter(|&limit| limit > 0).unwrap_or(u64::MAX);
        let reply_limit = own_limit.min(limits.window / 4).min(LONGEST_REPLY);
        let (piece_limit, usage) = (usize::MAX, Usage::default());
        Self { limits, instructions, summarizer, reply_limit, piece_limit, overflows: 0, usage }
    }

    /// `notes` brought up to date with `text`. With no text they come back as they are.
    pub async fn write(&mut self, task: &str, mut notes: Option<String>, mut text: String) -> Result<Option<String>> {
        let (mut done, mut notes_are_inherited) = (0, true);
        while done < text.len() {
            // What a model with a larger window wrote may itself need reading in pieces.
            let space = self.space(task);
            let too_long = |notes: &mut String| notes.len() > (space / 2).min(self.piece_limit);
            if let Some(long) = notes.take_if(|notes| notes_are_inherited && too_long(notes)) {
                text = format!("{}\n{long}\n\n{text}", prompts::EARLIER_SUMMARY);
            }
            let space = space.saturating_sub(notes.as_ref().map_or(0, String::len));
            let piece = first_piece(&text[done..], space.min(self.piece_limit).max(SMALLEST_PIECE));

            let Completion { message, failure } = self.summarizer.complete(self.request(task, &notes, piece)).await;
            self.usage += message.usage;
            if failure == Some(Failure::Overflow) || message.ran_out_of_room(self.reply_limit, self.limits.window) {
                self.shrink(piece.len(), &message)?;
                continue;
            }
            notes = Some(accepted(&message, failure)?);
            notes_are_inherited = false;
            done += piece.len();
        }
        Ok(notes)
    }

    /// The bytes that notes and a piece may take together.
    fn space(&self, task: &str) -> usize {
        let prompt =
            prompts::SYSTEM.len() + prompts::request(task, Some(""), "", self.instructions, self.words()).len();
        let input = (self.limits.window - self.reply_limit).saturating_mul(CAUTIOUS_BYTES_PER_TOKEN);
        usize::try_from(input).unwrap_or(usize::MAX).saturating_sub(prompt)
    }

    /// The length to ask for: well inside the reply limit, and leaving room for the work to go on.
    fn words(&self) -> u64 {
        (self.reply_limit / 3).min(self.limits.room() / 8).clamp(60, 2_000)
    }

    fn request(&self, task: &str, notes: &Option<String>, piece: &str) -> Request {
        let prompt = prompts::request(task, notes.as_deref(), piece, self.instructions, self.words());
        Request {
            model: self.limits.model.clone(),
            system: prompts::SYSTEM.into(),
            messages: vec![Arc::new(Message::user(prompt))],
            max_tokens: Some(self.reply_limit),
            ..Request::default()
        }
    }

    fn shrink(&mut self, refused: usize, reply: &AssistantMessage) -> Result<()> {
        self.overflows += 1;
        ensure!(
            self.overflows <= MOST_OVERFLOWS && (refused > SMALLEST_PIECE || self.reply_limit > SHORTEST_REPLY),
            "Even a small piece of the history is too much for the model. Raise its context size, or pick a larger \
             /model. {}",
            reply.error_message.as_deref().unwrap_or_default()
        );
        self.piece_limit = refused / 2;
        // Some servers count the reply limit against the window.
        self.reply_limit = (self.reply_limit / 2).max(SHORTEST_REPLY).min(self.reply_limit);
        Ok(())
    }
}

/// At most `limit` bytes from the start of `text`, ending with a line if one ends near there.
fn first_piece(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let piece = &text[..text.floor_char_boundary(limit)];
    piece.rfind('\n').filter(|&end| end > limit / 2).map_or(piece, |end| &piece[..=end])
}

fn accepted(reply: &AssistantMessage, failure: Option<Failure>) -> Result<String> {
    let text = text_of(&reply.content).trim().to_owned();
    let problem = if reply.stop_reason == StopReason::Length {
        "The summary was cut off at the model's token limit."
    } else if failure.is_some() || reply.is_broken() {
        reply.error_message.as_deref().unwrap_or("The request for a summary failed.")
    } else if reply.tool_calls().next().is_some() {
        "The model called a tool instead of writing a summary."
    } else if text.is_empty() {
        "The model wrote an empty summary."
    } else {
        return Ok(text);
    };
    bail!("{}. History is unchanged; try again, or with another /model.", problem.trim_end().trim_end_matches('.'))
}

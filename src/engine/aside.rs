//! One question to the session's model about the conversation, outside any run.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::{Host, compaction};
use crate::llm::Request;
use crate::protocol::{Message, text_of};

/// How much of the conversation's end is sent, at most.
const MOST_BYTES: u64 = 64_000;
const REPLY_TOKENS: u64 = 2_000;

impl Host {
    /// The model's answer to `task`. Only its cost is added to the session, under `kind`.
    pub async fn ask_aside(&self, kind: &str, task: &str) -> Result<String> {
        let (provider, model, messages) = {
            let state = self.core.state();
            (state.provider.clone(), state.model()?, state.session.context())
        };
        let record = compaction::as_text(&messages);
        let room = MOST_BYTES.min(model.context_window) as usize;
        let record = &record[record.ceil_char_boundary(record.len().saturating_sub(room))..];
        let messages = vec![Arc::new(Message::user(format!("<conversation>\n{record}\n</conversation>")))];
        let request =
            Request { model, system: task.into(), messages, max_tokens: Some(REPLY_TOKENS), ..Request::default() };
        let reply = provider.stream(&request, &CancellationToken::new(), &mut drop).await.message;
        if let Some(problem) = reply.error_message {
            bail!("{problem}");
        }
        self.add_usage(kind, &reply.provider, &reply.model, reply.usage)?;
        Ok(text_of(&reply.content))
    }
}

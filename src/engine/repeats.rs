//! Notices a model that keeps making the same failing call.

use std::collections::HashMap;
use std::sync::Arc;

use crate::protocol::{AssistantMessage, Message, text_of};

const LIMIT: u32 = 10;

/// How often each call has failed since any call last succeeded.
#[derive(Default)]
pub struct Repeats(HashMap<(String, String), u32>);

impl Repeats {
    /// Takes in a turn, and gives the reason to stop if there is one.
    pub fn note(&mut self, reply: &AssistantMessage, results: &[Arc<Message>]) -> Option<String> {
        let mut reason = None;
        let mut failed = Vec::new();
        for (call, result) in reply.tool_calls().zip(results) {
            let Message::ToolResult(result) = &**result else { continue };
            if !result.is_error {
                continue;
            }
            let key = (call.name.clone(), call.arguments.to_string());
            let count = self.0.entry(key.clone()).or_default();
            *count += u32::from(!failed.contains(&key));
            if *count >= LIMIT {
                let error = text_of(&result.content);
                let error: String = error.lines().next().unwrap_or_default().chars().take(200).collect();
                reason = Some(format!(
                    "Stopped, since the same {} call failed {LIMIT} times ({error}). Tell the model what to try instead.",
                    call.name
                ));
            }
            failed.push(key);
        }
        // A success may have changed what the failing calls meet, as an edit does for a failing test.
        if failed.len() < results.len() {
            self.0.clear();
            return None;
        }
        reason
    }
}

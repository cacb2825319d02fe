//! Notices a model that keeps making the same failing call.

use std::collections::HashMap;
use std::sync::Arc;

use super::Tool;
use crate::protocol::{AssistantMessage, Message, text_of};

const LIMIT: u32 = 10;

/// How often each call has failed since a call last succeeded in changing something.
#[derive(Default)]
pub struct Repeats(HashMap<(String, String), u32>);

impl Repeats {
    /// Takes in a turn, and gives the reason to stop if there is one.
    pub fn note(
        &mut self,
        reply: &AssistantMessage,
        results: &[Arc<Message>],
        tools: &[Arc<dyn Tool>],
    ) -> Option<String> {
        let mut reason = None;
        let (mut failed, mut changed) = (Vec::new(), false);
        for (call, result) in reply.tool_calls().zip(results) {
            let Message::ToolResult(result) = &**result else { continue };
            if !result.is_error {
                changed |= tools.iter().any(|tool| tool.name() == call.name && !tool.is_read_only());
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
        // The failing calls may now meet something else, as a test does after an edit.
        if changed {
            self.0.clear();
            return None;
        }
        reason
    }
}

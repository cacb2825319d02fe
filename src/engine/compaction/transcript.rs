//! Messages as plain text, so that the model describes them instead of replying to them.

use std::borrow::Cow;
use std::sync::Arc;

use super::prompts;
use crate::protocol::{Content, Message};

/// Bytes kept from each end of a long output or argument list: errors tend to come last.
const EDGE: usize = 1_000;

pub fn of(messages: &[Arc<Message>]) -> String {
    let paragraphs: Vec<String> = messages.iter().filter_map(|message| paragraph(message)).collect();
    paragraphs.join("\n\n")
}

fn paragraph(message: &Message) -> Option<String> {
    let (speaker, text) = match message {
        Message::User(prompt) => ("User:".into(), blocks(&prompt.content)),
        Message::Assistant(reply) => ("Agent:".into(), blocks(&reply.content)),
        Message::Custom(custom) => ("Note to the agent:".into(), blocks(&custom.content)),
        Message::ToolResult(result) => {
            let outcome = if result.is_error { "failed" } else { "returned" };
            (format!("{} {outcome}:", result.tool_name), ends(&blocks(&result.content)).into_owned())
        }
        Message::BashExecution(run) if !run.exclude_from_context => {
            ("The user ran:".into(), format!("$ {}\n{}", run.command, ends(&run.output)))
        }
        Message::BranchSummary(branch) => ("Summary of another branch:".into(), branch.summary.clone()),
        Message::CompactionSummary(earlier) => (prompts::EARLIER_SUMMARY.into(), earlier.summary.clone()),
        Message::BashExecution(_) | Message::Unknown => return None,
    };
    (!text.trim().is_empty()).then(|| format!("{speaker}\n{text}"))
}

fn blocks(content: &[Content]) -> String {
    let text = |block: &Content| match block {
        Content::Text(block) => Some(block.text.clone()),
        Content::Image(_) => Some("(an image)".to_owned()),
        Content::ToolCall(call) => Some(format!("(calls {} with {})", call.name, ends(&call.arguments.to_string()))),
        Content::Thinking(_) | Content::Unknown => None,
    };
    content.iter().filter_map(text).collect::<Vec<_>>().join("\n")
}

fn ends(text: &str) -> Cow<'_, str> {
    if text.len() <= 2 * EDGE + 100 {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(EDGE), text.ceil_char_boundary(text.len() - EDGE));
    format!("{}\n({} bytes left out)\n{}", &text[..head], tail - head, &text[tail..]).into()
}

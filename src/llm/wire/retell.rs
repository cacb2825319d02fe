//! How messages that no provider has a role for read to a model.

use std::borrow::Cow;

use crate::protocol::{BashExecution, Content, Message};

/// What the model is shown, as coming from the user. `None` for replies, tool results and what it must not see.
pub(super) fn retell(message: &Message) -> Option<Cow<'_, [Content]>> {
    let summary = |about: &str, summary: &str| format!("{about}\n\n<summary>\n{summary}\n</summary>");
    let text = match message {
        Message::User(user) => return Some(Cow::Borrowed(&user.content)),
        Message::Custom(custom) => return Some(Cow::Borrowed(&custom.content)),
        Message::BashExecution(run) if !run.exclude_from_context => command(run),
        Message::BranchSummary(branch) => {
            summary("We tried another path from here and came back. This is what happened on it:", &branch.summary)
        }
        Message::CompactionSummary(earlier) => {
            summary("This summary stands in for the earlier part of our conversation:", &earlier.summary)
        }
        Message::BashExecution(_) | Message::Assistant(_) | Message::ToolResult(_) | Message::Unknown => return None,
    };
    Some(Cow::Owned(vec![Content::text(text)]))
}

fn command(run: &BashExecution) -> String {
    let mut text = format!("I ran `{}`", run.command);
    text += &match run.output.trim_end() {
        "" => ", which printed nothing.".to_owned(),
        output => format!(":\n```\n{output}\n```"),
    };
    match run.exit_code {
        _ if run.cancelled => text += "\nI stopped it before it finished.",
        Some(code) if code != 0 => text += &format!("\nIts exit code was {code}."),
        _ => {}
    }
    match &run.full_output_path {
        Some(path) if run.truncated => text += &format!("\nThat is part of the output. More of it is in {path}"),
        None if run.truncated => text += "\nThat is only part of the output.",
        _ => {}
    }
    text
}

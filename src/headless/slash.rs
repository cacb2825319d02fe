//! Tells a slash command from a prompt.

use anyhow::{Result, ensure};

use crate::engine::SessionHandle;
use crate::protocol::{Command, Input, SlashCommand, SlashSource};
use crate::view::typed::slash_command;

pub enum Line {
    /// Also a template or a skill.
    Prompt,
    /// Sent as a prompt, as in Pi.
    OfExtension,
    /// One of pim's own. The reply is an `Option<String>` of Markdown.
    OfFeature(Command),
}

pub async fn classify(text: &str, session: &SessionHandle) -> Result<Line> {
    let Some(rest) = text.strip_prefix('/') else { return Ok(Line::Prompt) };
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let mut known: Vec<SlashCommand> = session.ask(Command::SlashCommands).await?;
    known.retain(|command| command.name == name);
    // A name that the user has given to something of their own means that.
    Ok(match known.iter().find(|command| command.source != SlashSource::Feature) {
        Some(command) if command.source == SlashSource::Extension => Line::OfExtension,
        None if !known.is_empty() => {
            Line::OfFeature(Command::Slash { name: name.into(), arguments: arguments.trim().into() })
        }
        _ => Line::Prompt,
    })
}

/// Fails if a prompt is one of the terminal's commands, which the model would be paid to puzzle over.
pub async fn refuse_terminal_commands(
    prompts: &[Input],
    is_of_terminal: fn(&str) -> bool,
    session: &SessionHandle,
) -> Result<()> {
    for (name, _) in prompts.iter().filter_map(|input| slash_command(&input.text)) {
        if is_of_terminal(name) {
            let known: Vec<SlashCommand> = session.ask(Command::SlashCommands).await?;
            ensure!(
                known.iter().any(|command| command.name == name),
                "/{name} does not work in a script, so nothing was sent. `pim --help` lists the flags for \
                 scripts. To send it as a prompt, put a word first."
            );
        }
    }
    Ok(())
}

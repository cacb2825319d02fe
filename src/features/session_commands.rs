//! The slash commands about the session itself, which work in every front end.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use async_trait::async_trait;

use crate::config::Config;
use crate::engine::{Availability, Feature, Host, NothingToCompact};
use crate::os::paths;
use crate::protocol::{Command, SessionState, SessionStats, SlashCommand};
use crate::render::amount::{count, tokens};
use crate::render::markdown::{code_span, fenced};

/// Name, argument and description.
const COMMANDS: [(&str, &str, &str); 4] = [
    ("name", "[name]", "Name this session, or show its name"),
    ("session", "", "Show this session's file, messages, tokens and cost"),
    ("compact", "[instructions]", "Summarise older messages to make room"),
    ("export", "[path]", "Save this session as HTML, or as JSONL if the path ends in .jsonl"),
];

pub struct SessionCommands;

#[async_trait]
impl Feature for SessionCommands {
    fn name(&self) -> &str {
        "session-commands"
    }

    fn summary(&self) -> &str {
        "/name, /session, /compact and /export"
    }

    fn availability(&self, _: &Config) -> Availability {
        Availability::Always
    }

    fn commands(&self) -> Vec<SlashCommand> {
        COMMANDS.map(|(name, hint, description)| SlashCommand::new(name, hint, description)).into()
    }

    async fn run_command(&self, name: &str, arguments: &str, host: &Host) -> Result<Option<String>> {
        let session = host.session();
        let argument = Some(arguments.trim()).filter(|argument| !argument.is_empty());
        Ok(Some(match name {
            "name" => {
                if let Some(name) = argument {
                    session.tell(Command::SetName { name: name.to_owned() }).await?;
                }
                match host.state().name {
                    Some(name) => format!("This session is named {}.", code_span(&name)),
                    None => "This session has no name. Give it one with `/name <name>`.".to_owned(),
                }
            }
            "session" => report(&host.state(), &session.ask(Command::Stats).await?, &host.config().env.home()),
            "compact" => match host.compact(argument).await {
                // Front ends show the compaction from its events.
                Ok(_) => return Ok(None),
                Err(error) => error.downcast::<NothingToCompact>()?.to_string(),
            },
            "export" => {
                let path = argument.map(|path| paths::unquoted(path).into());
                let written: PathBuf = session.ask(Command::Export { path }).await?;
                let cwd = host.state().cwd;
                format!("Exported to {}.", code_span(&paths::relative(&written, &cwd)))
            }
            _ => bail!("There is no command /{name}."),
        }))
    }
}

fn report(state: &SessionState, stats: &SessionStats, home: &Path) -> String {
    let usage = &stats.usage;
    let messages = [
        count(stats.user_messages, "prompt"),
        format!("{} from the model", stats.assistant_messages),
        count(stats.tool_calls, "tool call"),
    ];
    let used = [
        (usage.input, "in"),
        (usage.output, "out"),
        (usage.cache_read, "read from cache"),
        (usage.cache_write, "cached"),
    ];
    let used: Vec<String> = used
        .iter()
        .filter(|(amount, _)| *amount > 0)
        .map(|(amount, what)| format!("{} {what}", tokens(*amount)))
        .collect();
    let context = state.context_tokens.zip(state.model.as_ref());
    // A path is too long for a line of prose, and code gets the whole width.
    let block = |file: &PathBuf| format!("\n{}", fenced("", &paths::with_tilde(file, home)).trim_end());
    let rows = [
        ("Name", state.name.as_deref().map(code_span)),
        ("Id", Some(code_span(&state.header.id))),
        ("Messages", Some(messages.join(", "))),
        ("Context", context.map(|(size, model)| format!("{} of {}", tokens(size), tokens(model.context_window)))),
        ("Tokens", (!used.is_empty()).then(|| used.join(", "))),
        ("Cost", Some(format!("${:.4}", usage.cost.total))),
        ("File", Some(state.file.as_ref().map_or("not saved".to_owned(), block))),
        ("Forked from", state.header.parent_session.as_ref().map(block)),
    ];
    rows.into_iter().filter_map(|(name, value)| Some(format!("- **{name}:** {}\n", value?))).collect()
}

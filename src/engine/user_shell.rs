//! The commands that the user runs, which the model sees with the next request.

use std::sync::Arc;

use anyhow::Result;

use super::core::Core;
use crate::protocol::{BashExecution, Event};

pub async fn run(
    core: &Arc<Core>,
    id: Option<String>,
    command: String,
    exclude_from_context: bool,
) -> Result<BashExecution> {
    let (config, cancel) = {
        let mut state = core.state();
        state.emit(Event::BashExecutionStart { command: command.clone(), exclude_from_context });
        (state.config.clone(), state.user_commands.child_token())
    };
    let mut on_output =
        |delta: &str| core.state().emit(Event::BashExecutionUpdate { id: id.clone(), delta: delta.to_owned() });
    let asked = BashExecution { command: command.clone(), exclude_from_context, ..BashExecution::default() };
    let (features, host) = core.hooks();
    let outcome = 'ran: {
        for feature in features.iter() {
            if let Some(outcome) = feature.run_shell(&asked, &cancel, &mut on_output, &host).await {
                break 'ran outcome;
            }
        }
        core.parts.shell.run(&command, &config, &cancel, &mut on_output).await
    };
    // Front ends show the command as running until it is stored, so one that could not start is stored too.
    let mut execution = outcome.unwrap_or_else(|error| BashExecution {
        command,
        output: format!("{error:#}"),
        exit_code: Some(127),
        timestamp: crate::protocol::now_ms(),
        ..BashExecution::default()
    });
    execution.exclude_from_context = exclude_from_context;
    let mut state = core.state();
    state.held_back.push(execution.clone());
    if state.activity.is_none() {
        state.store_held_back()?;
    }
    Ok(execution)
}

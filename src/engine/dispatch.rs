//! The session's task: takes up commands in the order they were sent.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::core::Core;
use super::state::State;
use super::{Call, Parts, choice, intake, run, summaries, user_shell};
use crate::os::spelling::did_you_mean;
use crate::protocol::{Command, CycledModel, Delivery, EntryKind, Event, Receipt, Reply, SlashCommand};
use crate::session::export;

pub async fn serve(core: Arc<Core>, mut calls: mpsc::UnboundedReceiver<Call>, lease: impl Send) {
    let mut closer = None;
    while let Some(call) = calls.recv().await {
        match call {
            Call::Subscribe(answer) => {
                _ = answer.send(core.state().subscribe());
                let waking = core.clone();
                core.tasks.spawn(async move { waking.ready().await });
            }
            Call::Command(Command::Close, answer) => {
                closer = Some(answer);
                break;
            }
            Call::Command(command, answer) => {
                // A command runs here up to its first wait, so those that never wait take effect in order.
                let mut work = answer_command(core.clone(), command, answer).boxed();
                if (&mut work).now_or_never().is_none() {
                    core.tasks.spawn(work);
                }
            }
        }
    }
    drop(calls);
    core.closing.cancel();
    core.state().user_commands.cancel();
    core.tasks.close();
    core.tasks.wait().await;
    let (features, host) = core.hooks();
    join_all(features.iter().map(|feature| feature.stop(&host))).await;
    core.state().feed.close();
    drop(lease);
    if let Some(answer) = closer {
        _ = answer.send(Ok(Reply::Done(())));
    }
}

async fn answer_command(core: Arc<Core>, command: Command, answer: oneshot::Sender<Result<Reply>>) {
    use Command::*;
    let waits = matches!(
        command,
        Prompt { .. }
            | Enqueue { .. }
            | Queue { .. }
            | Resume { .. }
            | Bash { .. }
            | Slash { .. }
            | SlashCommands
            | Compact { .. }
            | Navigate { .. }
    );
    let reply = async {
        if waits {
            core.ready().await?;
        }
        carry_out(&core, command).await
    };
    _ = answer.send(reply.await);
}

pub async fn carry_out(core: &Arc<Core>, command: Command) -> Result<Reply> {
    let reply = execute(core, command).await;
    core.refresh_features().await;
    core.state().publish();
    reply
}

async fn execute(core: &Arc<Core>, command: Command) -> Result<Reply> {
    Ok(match command {
        Command::Prompt { input, when_busy } => intake::prompt(core, input, when_busy).await?.into(),
        Command::Enqueue { input } => {
            let disposition = intake::prompt(core, input, Some(Delivery::FollowUp)).await?;
            Receipt { disposition, sequence: core.state().feed.sequence }.into()
        }
        Command::Suspend => run::suspend(core).await?.into(),
        Command::Resume { queued } => run::resume(core, queued)?.into(),
        Command::Queue { input, delivery } => intake::queue(core, input, delivery).await?.into(),
        Command::Abort => {
            core.abort().await;
            Reply::Done(())
        }
        Command::Bash { id, command, exclude_from_context } => {
            user_shell::run(core, id, command, exclude_from_context).await?.into()
        }
        Command::Slash { name, arguments } => run_slash_command(core, &name, &arguments).await?.into(),
        Command::Extension { method, params } => serve_extension(core, &method, &params).await?.into(),
        Command::Models => core.models().list().await.into(),
        Command::SetModel { provider, id } => {
            let model = core.models().restore(&provider, &id).await?;
            core.state().switch_model(model.clone(), None, &core.parts)?;
            model.into()
        }
        Command::Export { path } => export(core, path).await?.into(),
        Command::Reload => reload(core).await?.into(),
        Command::Compact { instructions } => summaries::compact_now(core, instructions.as_deref()).await?.into(),
        Command::Navigate { target_id, summarize, instructions } => {
            summaries::navigate(core, &target_id, summarize, instructions.as_deref()).await?.into()
        }
        command => execute_at_once(&mut core.state(), &core.parts, command)?,
    })
}

fn execute_at_once(state: &mut State, parts: &Parts, command: Command) -> Result<Reply> {
    match command {
        Command::ClearQueue => {
            let withdrawn = state.queues.withdraw();
            state.emit_queue();
            return Ok(withdrawn.into());
        }
        Command::Answer { id, answer } => state.questions.answer(&id, answer)?,
        Command::AbortRetry => state.retry_wait.cancel(),
        Command::AbortBash => std::mem::take(&mut state.user_commands).cancel(),

        Command::CycleModel { backward } => return cycle_model(state, parts, backward).map(Reply::from),
        Command::SetScopedModels { patterns } => {
            state.choice.scope = state.choice.models.scope(&patterns).0;
            state.launch.scope = Some(patterns);
        }
        Command::SetThinkingLevel { level } => state.set_thinking(level)?,
        Command::CycleThinkingLevel => {
            let levels =
                state.choice.model.as_ref().filter(|model| model.reasoning).map(|model| model.thinking_levels());
            let levels = levels.unwrap_or_default();
            let next = levels.iter().find(|level| **level > state.choice.thinking).or(levels.first()).copied();
            next.map(|level| state.set_thinking(level)).transpose()?;
            return Ok(next.into());
        }
        Command::SetQueueMode { delivery, mode } => {
            let key = if delivery == Delivery::Steer { "steeringMode" } else { "followUpMode" };
            state.save_setting(&[key], Some(json!(mode)), parts)?;
        }
        Command::SetAutoCompaction { enabled } => {
            state.save_setting(&["compaction", "enabled"], Some(enabled.into()), parts)?
        }
        Command::SetAutoRetry { enabled } => state.save_setting(&["retry", "enabled"], Some(enabled.into()), parts)?,
        Command::SetFeature { name, enabled } => set_feature(state, parts, &name, enabled)?,

        Command::SetName { name } => {
            state.store(EntryKind::SessionInfo { name: Some(name) })?;
            let name = state.session.name().map(Into::into);
            state.emit(Event::SessionInfoChanged { name });
        }
        Command::SetLabel { target_id, label } => _ = state.store(EntryKind::Label { target_id, label })?,
        Command::EditContext { target_id, replacement } => {
            _ = state.store(EntryKind::ContextEdit { target_id, replacement })?
        }
        query => return answer_query(state, query),
    }
    Ok(Reply::Done(()))
}

fn answer_query(state: &mut State, query: Command) -> Result<Reply> {
    Ok(match query {
        Command::State => state.describe().into(),
        Command::History { before, limit } => state.session.page(before.as_deref(), limit).into(),
        Command::Messages => state.session.context().into(),
        Command::Entries { since } => state.session.stored(since.as_deref())?.into(),
        Command::Stats => state.session.stats().into(),
        Command::Context => state.context_breakdown()?.into(),
        Command::ScopedModels => Reply::Models(state.choice.scope.iter().map(|choice| choice.model.clone()).collect()),
        Command::SlashCommands => {
            let own = state.kit.features.iter().flat_map(|feature| feature.commands());
            own.chain(state.config.resources().slash_commands()).collect::<Vec<SlashCommand>>().into()
        }
        other => bail!("The session cannot take {other:?} here."),
    })
}

/// A long session takes seconds, so it is written from a copy while the session goes on.
async fn export(core: &Core, path: Option<PathBuf>) -> Result<PathBuf> {
    let (mut session, config) = {
        let state = core.state();
        (state.session.clone(), state.config.clone())
    };
    let tools = core.parts.every_tool();
    let write = move || {
        let (path, cwd) = (path.map(|path| config.resolve(path)), &config.cwd);
        export::write(&mut session, path, cwd, &|call, output| tools.card(call, output, cwd))
    };
    tokio::task::spawn_blocking(write).await?
}

fn cycle_model(state: &mut State, parts: &Parts, backward: bool) -> Result<Option<CycledModel>> {
    let Some(next) = state.choice.neighbour(backward) else { return Ok(None) };
    state.switch_model(next.model.clone(), next.thinking, parts)?;
    Ok(Some(CycledModel {
        model: next.model,
        thinking_level: state.choice.thinking,
        is_scoped: !state.choice.scope.is_empty(),
    }))
}

/// Only a departure from the default is kept in the file.
fn set_feature(state: &mut State, parts: &Parts, name: &str, enabled: bool) -> Result<()> {
    let is_on =
        |state: &State| state.kit.listed.iter().find(|feature| feature.name == name).map(|feature| feature.enabled);
    if is_on(state).is_none() {
        bail!(
            "There is no feature \"{name}\".{}",
            did_you_mean(name, state.kit.listed.iter().map(|feature| &feature.name))
        );
    }
    for value in [None, Some(Value::Bool(enabled))] {
        state.save_setting(&["extensions", "toggles", name], value, parts)?;
        if is_on(state) == Some(enabled) {
            return Ok(());
        }
    }
    bail!("The choice is saved, but here the command line or the project's settings decide on {name}.")
}

async fn serve_extension(core: &Arc<Core>, method: &str, params: &Value) -> Result<Value> {
    let (features, host) = core.hooks();
    for feature in features.iter() {
        if let Some(answer) = feature.serve(method, params, &host).await {
            return answer;
        }
    }
    Ok(Value::Null)
}

pub async fn run_slash_command(core: &Arc<Core>, name: &str, arguments: &str) -> Result<Option<String>> {
    let (features, host) = core.hooks();
    let owner = features.iter().find(|feature| feature.commands().iter().any(|command| command.name == name));
    owner.with_context(|| format!("There is no command /{name}."))?.run_command(name, arguments, &host).await
}

async fn reload(core: &Core) -> Result<Vec<String>> {
    let lacking = {
        let mut state = core.state();
        let config = Arc::new(state.config.reload());
        state.reconfigure(config, &core.parts)?;
        let patterns = state.launch.scope(&state.config).to_vec();
        state.choice.model.is_none().then(|| (choice::last_model(&mut state.session), patterns))
    };
    if let Some((last, patterns)) = lacking {
        let models = core.models();
        models.discover_for(&patterns).await;
        match models.starting_model(last, &patterns).await {
            Ok(choice) => core.state().switch_model(choice.model, choice.thinking, &core.parts)?,
            Err(error) => core.state().choice.why_none = format!("{error:#}"),
        }
    }
    Ok(core.state().warnings())
}

//! Carries out each of Pi's RPC commands, and shapes its `data`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::request::Request;
use super::tree;
use crate::engine::{SessionHandle, Vetoed};
use crate::extensions::moves::{Move, Position};
use crate::headless::slash::{self, Line};
use crate::hub::Hub;
use crate::protocol::{
    BashExecution, Command, CompactionResult, Content, CycledModel, Delivery, Disposition, Input, Message, Model,
    SessionState, SessionStats, SlashCommand, StoredEntries, ThinkingLevel, Withdrawn, text_of,
};

pub type Data = Option<Box<RawValue>>;

pub enum Answer {
    /// The record was not a command.
    None,
    Now(Data),
    /// A run has started, and its events follow the response.
    BeforeEvents(Data),
    Later(BoxFuture<'static, Result<Data>>),
    Switch(SessionHandle, Data),
}

pub async fn answer(request: Request, id: Option<&Value>, session: &SessionHandle, hub: &Hub) -> Result<Answer> {
    let done = async |command| session.tell(command).await.map(|()| Answer::Now(None));
    let queue = async |input, delivery| {
        let disposition: Disposition = session.ask(Command::Queue { input, delivery }).await?;
        now(json!({ "disposition": disposition }))
    };
    let go = |to| switch(to, session, hub);
    match request {
        Request::Prompt { said, streaming_behavior } => {
            let input = Input::from(said);
            let line = slash::classify(&input.text, session).await?;
            if let Line::OfFeature(command) = line {
                return later(session.ask(command), |text: Option<String>| {
                    data(without_nulls(json!({ "disposition": Disposition::Handled, "text": text })))
                });
            }
            let sent = session.ask::<Disposition>(Command::Prompt { input, when_busy: streaming_behavior });
            if matches!(line, Line::OfExtension) {
                return later(sent, |disposition| data(json!({ "disposition": disposition })));
            }
            let disposition = sent.await?;
            let data = data(json!({ "disposition": disposition }))?;
            Ok(if matches!(disposition, Disposition::Started) { Answer::BeforeEvents(data) } else { Answer::Now(data) })
        }
        Request::Steer(said) => queue(said.into(), Delivery::Steer).await,
        Request::FollowUp(said) => queue(said.into(), Delivery::FollowUp).await,
        Request::Abort => later(session.tell(Command::Abort), |()| Ok(None)),
        Request::ClearQueue => {
            let Withdrawn { steering, follow_up } = session.ask(Command::ClearQueue).await?;
            let texts = |inputs: Vec<Input>| Vec::from_iter(inputs.into_iter().map(|input| input.text));
            now(json!({ "steering": texts(steering), "followUp": texts(follow_up) }))
        }
        Request::SetSteeringMode { mode } => done(Command::SetQueueMode { delivery: Delivery::Steer, mode }).await,
        Request::SetFollowUpMode { mode } => done(Command::SetQueueMode { delivery: Delivery::FollowUp, mode }).await,

        Request::SetModel { provider, model_id } => {
            now(session.ask::<Arc<Model>>(Command::SetModel { provider, id: model_id }).await?)
        }
        Request::CycleModel => now(session.ask::<Option<CycledModel>>(Command::CycleModel { backward: false }).await?),
        Request::GetAvailableModels => now(json!({ "models": session.ask::<Vec<Arc<Model>>>(Command::Models).await? })),
        Request::SetThinkingLevel { level } => done(Command::SetThinkingLevel { level }).await,
        Request::CycleThinkingLevel => {
            let level: Option<ThinkingLevel> = session.ask(Command::CycleThinkingLevel).await?;
            now(level.map(|level| json!({ "level": level })))
        }
        Request::GetAvailableThinkingLevels => {
            let levels =
                state(session).await?.model.map_or(ThinkingLevel::ALL.to_vec(), |model| model.thinking_levels());
            now(json!({ "levels": levels }))
        }

        Request::Compact { custom_instructions } => {
            later(session.ask(Command::Compact { instructions: custom_instructions }), data::<CompactionResult>)
        }
        Request::SetAutoCompaction { enabled } => done(Command::SetAutoCompaction { enabled }).await,
        Request::SetAutoRetry { enabled } => done(Command::SetAutoRetry { enabled }).await,
        Request::AbortRetry => done(Command::AbortRetry).await,
        Request::Bash { command, exclude_from_context } => {
            let (id, exclude_from_context) =
                (id.and_then(Value::as_str).map(Into::into), exclude_from_context == Some(true));
            later(session.ask(Command::Bash { id, command, exclude_from_context }), bash_result)
        }
        Request::AbortBash => done(Command::AbortBash).await,

        Request::NewSession { parent_session } => go(Move::New { parent: parent_session }).await,
        Request::SwitchSession { session_path } => go(Move::Resume { file: hub.config().resolve(session_path) }).await,
        Request::Fork { entry_id } => go(Move::Fork { entry_id: Some(entry_id), position: Position::Before }).await,
        Request::Clone => go(Move::Fork { entry_id: None, position: Position::At }).await,
        Request::SetSessionName { name } => {
            ensure!(!name.trim().is_empty(), "Session name cannot be empty");
            done(Command::SetName { name }).await
        }
        Request::ExportHtml { output_path } => {
            let written: PathBuf = session.ask(Command::Export { path: output_path.clone() }).await?;
            now(json!({ "path": output_path.unwrap_or(written).to_string_lossy() }))
        }

        Request::GetState => now(without_nulls(describe(session).await?)),
        Request::GetSessionStats => now(without_nulls(statistics(session).await?)),
        Request::GetMessages => now(json!({ "messages": messages(session).await? })),
        Request::GetLastAssistantText => now(json!({ "text": last_assistant_text(&messages(session).await?) })),
        Request::GetEntries { since } => now(entries(session, since).await?),
        Request::GetTree => Ok(Answer::Now(Some(tree::nest(entries(session, None).await?)?))),
        Request::GetForkMessages => now(json!({ "messages": fork_messages(entries(session, None).await?) })),
        Request::GetCommands => now(json!({ "commands": prompt_commands(session.ask(Command::SlashCommands).await?) })),
        Request::ExtensionUiResponse(_) | Request::Unknown => Ok(Answer::None),
    }
}

pub async fn switch(to: Move, session: &SessionHandle, hub: &Hub) -> Result<Answer> {
    match hub.go(session, to).await {
        Ok((opened, draft)) => {
            let details = json!({ "text": draft.map(|draft| draft.text), "cancelled": false });
            Ok(Answer::Switch(opened.session, data(without_nulls(details))?))
        }
        Err(error) if error.is::<Vetoed>() => now(json!({ "cancelled": true })),
        Err(error) => Err(error),
    }
}

fn data<T: Serialize>(value: T) -> Result<Data> {
    Ok(Some(to_raw_value(&value)?))
}

fn now(value: impl Serialize) -> Result<Answer> {
    data(value).map(Answer::Now)
}

fn later<T: 'static>(
    reply: impl Future<Output = Result<T>> + Send + 'static,
    shape: fn(T) -> Result<Data>,
) -> Result<Answer> {
    Ok(Answer::Later(Box::pin(async move { shape(reply.await?) })))
}

/// Pi leaves out what it has no value for.
pub fn without_nulls(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    value
}

async fn state(session: &SessionHandle) -> Result<SessionState> {
    session.ask(Command::State).await
}

async fn messages(session: &SessionHandle) -> Result<Vec<Arc<Message>>> {
    session.ask(Command::Messages).await
}

async fn entries(session: &SessionHandle, since: Option<String>) -> Result<StoredEntries> {
    session.ask(Command::Entries { since }).await
}

async fn describe(session: &SessionHandle) -> Result<Value> {
    let state = state(session).await?;
    Ok(json!({
        "model": state.model,
        "thinkingLevel": state.thinking_level,
        "isStreaming": state.running,
        "isCompacting": state.compacting,
        "steeringMode": state.steering_mode,
        "followUpMode": state.follow_up_mode,
        "sessionFile": state.file.as_deref().map(|file| file.to_string_lossy()),
        "sessionId": state.header.id,
        "sessionName": state.name,
        "autoCompactionEnabled": state.auto_compaction,
        "messageCount": messages(session).await?.len(),
        "pendingMessageCount": state.queued.steering.len() + state.queued.follow_up.len(),
    }))
}

async fn statistics(session: &SessionHandle) -> Result<Value> {
    let (state, stats) = (state(session).await?, session.ask::<SessionStats>(Command::Stats).await?);
    let usage = stats.usage;
    let window = state.model.map(|model| model.context_window).filter(|window| *window > 0);
    let context_usage = window.map(|window| {
        let percent = state.context_tokens.map(|tokens| tokens as f64 / window as f64 * 100.0);
        json!({ "tokens": state.context_tokens, "contextWindow": window, "percent": percent })
    });
    Ok(json!({
        "sessionFile": state.file.as_deref().map(|file| file.to_string_lossy()),
        "sessionId": state.header.id,
        "userMessages": stats.user_messages,
        "assistantMessages": stats.assistant_messages,
        "toolCalls": stats.tool_calls,
        "toolResults": stats.tool_results,
        "totalMessages": stats.total_messages,
        "tokens": {
            "input": usage.input,
            "output": usage.output,
            "cacheRead": usage.cache_read,
            "cacheWrite": usage.cache_write,
            "total": usage.prompt_tokens() + usage.output,
        },
        "cost": usage.cost.total,
        "contextUsage": context_usage,
    }))
}

fn bash_result(execution: BashExecution) -> Result<Data> {
    data(without_nulls(json!({
        "output": execution.output,
        "exitCode": execution.exit_code,
        "cancelled": execution.cancelled,
        "truncated": execution.truncated,
        "fullOutputPath": execution.full_output_path,
        "fullOutputError": execution.full_output_error,
    })))
}

fn last_assistant_text(messages: &[Arc<Message>]) -> Option<String> {
    let replies = messages.iter().rev().filter_map(|message| message.as_assistant());
    let texts = replies.map(|reply| reply.content.iter().filter_map(Content::as_text).collect::<String>());
    texts.map(|text| text.trim().to_owned()).find(|text| !text.is_empty())
}

fn fork_messages(stored: StoredEntries) -> Vec<Value> {
    let prompts = stored.into_values().filter(|entry| entry["message"]["role"] == "user");
    let describe = |entry: Value| match Message::deserialize(&entry["message"]) {
        Ok(Message::User(message)) => Some(json!({ "entryId": entry["id"], "text": text_of(&message.content) })),
        _ => None,
    };
    prompts.filter_map(describe).filter(|prompt| prompt["text"] != "").collect()
}

/// Those that a `prompt` can run.
fn prompt_commands(commands: Vec<SlashCommand>) -> Vec<Value> {
    let describe = |command: SlashCommand| json!({ "name": command.name, "description": command.description, "source": command.source, "sourceInfo": command.source_info });
    // pim's own have no source, and Pi lists no built-in command.
    commands.into_iter().filter(|command| !command.source_info.is_empty()).map(describe).collect()
}

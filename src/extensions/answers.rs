//! What the host may ask of the session. To add a method, add an arm.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use super::process::Handler;
use super::{Registered, Shared, literal};
use crate::config::Mode;
use crate::engine::{Host, Vetoed};
use crate::protocol::{Answer, Command, Level, Question, Reply, SlashCommand, ToolCall};

pub struct Answers(pub Weak<Shared>);

fn field<T: DeserializeOwned>(params: &Value, name: &str) -> Result<T> {
    T::deserialize(&params[name]).with_context(|| format!("\"{name}\" is not valid"))
}

#[async_trait]
impl Handler for Answers {
    async fn handle(&self, method: &str, mut params: Value) -> Result<Value> {
        let shared = self.0.upgrade().context("The session is closed.")?;
        let host = &shared.inner().session.upgrade()?;
        match method {
            "registered" => register(params, &shared, host),
            "servers" => shared.set_servers(from_value(params)?, host),
            "environment" => host.amend_env(from_value(params)?),
            "fetched" => shared.inner().fetched = from_value(params)?,
            "running" => shared.inner().faults.last_run = from_value(params)?,
            "fault" => {
                let (path, event, error): (PathBuf, String, String) =
                    (field(&params, "extensionPath")?, field(&params, "event")?, field(&params, "error")?);
                shared.report(&path, &event, &error, host);
            }
            "printed" => {
                shared.report_print(&field::<PathBuf>(&params, "path")?, &field::<String>(&params, "text")?, host)
            }

            "state" => return Ok(serde_json::to_value(host.state())?),
            "entries" => return command(Command::Entries { since: field(&params, "since")? }, host).await,
            "tools" => return Ok(tools(&shared, host)),
            "commands" => return commands(host).await,
            "prompt_parts" => return Ok(prompt_parts(host)),

            "command" => return command(from_value(params)?, host).await,
            "store" => {
                let entry = host.store(from_value(params)?)?;
                return Ok(json!({ "id": entry.id, "parentId": entry.parent_id, "timestamp": entry.timestamp }));
            }
            "save" => host.save()?,
            "inform" => host.inform(field(&params, "message")?, field(&params, "wake")?)?,
            "prompt" => {
                _ = host
                    .prompt(field(&params, "input")?, field(&params, "whenBusy")?, field(&params, "expands")?)
                    .await?
            }
            "select_tools" => select_tools(&from_value::<Vec<String>>(params)?, &shared, host),
            "call_tool" => return call_tool(from_value(params)?, &shared).await,
            "providers" => {
                // The session's model may be one of them.
                if shared.providers.learn(from_value(params)?, &host.config()) {
                    host.set_options(host.config().options.clone());
                }
            }
            "set_model" => {
                let model = Command::SetModel { provider: field(&params, "provider")?, id: field(&params, "id")? };
                return Ok(host.command(model).await.is_ok().into());
            }
            "navigate" => return navigate(from_value(params)?, host).await,
            "idle" => host.idle().await,
            "reload" => {
                ensure!(!host.state().running, "Wait for the run to finish before reloading.");
                host.command(Command::Reload).await?;
                shared.reload().await;
            }
            "prepare_switch" => {
                let can_switch = matches!(host.config().options.mode, Mode::Terminal | Mode::Rpc);
                ensure!(can_switch, "Extensions can switch sessions only in the terminal and in RPC mode.");
                host.command(Command::Abort).await?;
            }
            "quit" => {
                host.idle().await;
                host.show("quit", Value::Null);
            }

            "question" => return Ok(json!(ask(&params, host).await?)),
            "notify" => {
                // Only the mildest level is read as Markdown.
                let (level, text): (Level, String) = (field(&params, "level")?, field(&params, "text")?);
                host.notify(level, if level == Level::Info { literal(&text) } else { text });
            }
            "status" => {
                let key = format!("extension {}", field::<String>(&params, "key")?);
                host.set_status(&key, field(&params, "text")?);
                shared.inner().status_keys.insert(key);
            }
            "show" => host.show(&field::<String>(&params, "method")?, params["params"].take()),
            _ => bail!("pim has no method {method}."),
        }
        Ok(Value::Null)
    }
}

fn register(params: Value, shared: &Shared, host: &Host) {
    let now = match Registered::deserialize(params) {
        Ok(now) => Arc::new(now),
        Err(error) => {
            return host
                .notify(Level::Warning, format!("An extension registered something that pim cannot read: {error}"));
        }
    };
    let before = std::mem::replace(&mut shared.inner().registered, now.clone());
    if before.tools != now.tools || before.events != now.events {
        host.refit();
    }
}

/// A tool reaches only what the session that called it may, so a subagent gains nothing by going through one.
async fn call_tool(call: ToolCall, shared: &Shared) -> Result<Value> {
    let caller = call.id.rsplit_once('/').and_then(|(parent, _)| shared.inner().callers.get(parent).cloned());
    let host = caller.context("The tool call that made this one has ended.")?.upgrade()?;
    Ok(json!(host.call_tool(call).await?))
}

/// A reply's own value, without the name of its variant.
async fn command(command: Command, host: &Host) -> Result<Value> {
    let mut reply = serde_json::to_value(host.command(command).await?)?;
    Ok(reply.as_object_mut().and_then(|reply| reply.values_mut().next()).map(Value::take).unwrap_or_default())
}

async fn commands(host: &Host) -> Result<Value> {
    let mut all = Vec::<SlashCommand>::try_from(host.command(Command::SlashCommands).await?)?;
    all.retain(|command| !command.source_info.is_empty());
    Ok(json!(all))
}

fn tools(shared: &Shared, host: &Host) -> Value {
    let (reachable, registered) = (host.tools(), shared.registered());
    let describe = |name: &str| {
        let tool = reachable.iter().find(|tool| tool.name() == name);
        tool.is_some_and(|tool| !(tool.is_deferred() && registered.tool(name).is_some()))
    };
    let all = host.every_tool();
    let all = all.iter().filter(|tool| tool.variant_of().is_none()).map(|tool| tool.spec());
    all.map(|spec| json!({ "active": describe(&spec.name), "name": spec.name, "description": spec.description, "parameters": spec.parameters }))
        .collect()
}

/// Tools that turn up later, such as those of an MCP server, are left alone.
fn select_tools(names: &[String], shared: &Shared, host: &Host) {
    let all = host.every_tool();
    shared.inner().selection =
        all.iter().map(|tool| (tool.name().to_owned(), names.iter().any(|name| name == tool.name()))).collect();
    host.refit();
}

fn prompt_parts(host: &Host) -> Value {
    let config = host.config();
    let resources = config.resources();
    let files = resources
        .context_files
        .iter()
        .map(|file| json!({ "path": file.path.to_string_lossy(), "content": file.content }));
    let skills = resources.skills.iter().map(|skill| {
        json!({
            "name": skill.name,
            "description": skill.description,
            "filePath": skill.path.to_string_lossy(),
            "baseDir": skill.path.parent().map(|folder| folder.to_string_lossy()),
            "sourceInfo": skill.source_info,
            "disableModelInvocation": skill.manual,
        })
    });
    json!({
        "text": host.system_prompt(),
        "cwd": config.cwd.to_string_lossy(),
        "customPrompt": resources.system_prompt,
        "appendSystemPrompt": resources.appendix.as_deref().unwrap_or_default(),
        "contextFiles": Vec::from_iter(files),
        "skills": Vec::from_iter(skills),
    })
}

/// Says whether the session moved.
async fn navigate(command: Command, host: &Host) -> Result<Value> {
    match host.command(command).await {
        Ok(Reply::Draft(Some(draft))) if host.config().options.mode == Mode::Terminal => {
            host.show("set_editor_text", json!({ "text": draft.text }));
        }
        Err(error) if error.is::<Vetoed>() => return Ok(json!(false)),
        other => _ = other?,
    }
    Ok(json!(true))
}

/// A dialog that opened during a run closes when the run is stopped.
async fn ask(params: &Value, host: &Host) -> Result<Answer> {
    let question = Question {
        title: field(params, "title")?,
        detail: field(params, "detail")?,
        form: field(params, "form")?,
        timeout_ms: field(params, "timeoutMs")?,
        from_extension: true,
        ..Question::default()
    };
    let limit = question.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    let answer = host.stopping().run_until_cancelled(tokio::time::timeout(limit, host.ask(question))).await;
    Ok(answer.and_then(Result::ok).unwrap_or(Answer::NO))
}

//! What a page may ask for.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::room::{Role, Room};
use super::{Web, prompts, status};
use crate::hub::{Opened, Target};
use crate::protocol::{Command, ContextBreakdown, Model, SlashCommand};
use crate::render::Appearance;
use crate::render::diagram::{self, Palette};
use crate::render::html::body;
use crate::repo::files::{self, Found};
use crate::repo::fuzzy::Fuzzy;
use crate::repo::git;
use crate::serve::update::Outcome;
use crate::view::typed::is_listed;
use crate::view::{BlockId, Kind};

const MOST_OFFERED: usize = 50;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Request {
    Ping,
    /// The session for a page whose address names none.
    Start,
    New {
        folder: String,
    },
    Search {
        query: String,
    },
    Folders {
        query: String,
    },
    Diagram {
        source: String,
        dark: bool,
    },
    Update,
    Restart {
        force: bool,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum OfSession {
    Send(prompts::Draft),
    Withdraw,
    /// Its effect shows in the status.
    Tell {
        command: Command,
    },
    Models,
    Context,
    Preset {
        percent: Option<u8>,
    },
    /// `own` are the page's commands, to be ranked with the session's.
    Commands {
        query: String,
        own: Vec<(String, String)>,
    },
    Files {
        query: String,
        fresh: bool,
    },
    Git,
    Changes,
    Diff {
        path: String,
    },
    Subagent {
        block: BlockId,
    },
}

pub async fn answer(web: &Arc<Web>, message: Value) -> Result<Value> {
    if let Some(session) = message["session"].as_str() {
        return of_session(web, web.rooms.get(session).await?, serde_json::from_value(message)?).await;
    }
    let (daemon, config) = (&web.daemon, web.daemon.hub.config());
    Ok(match serde_json::from_value(message)? {
        Request::Ping => Value::Null,
        Request::Start => {
            let target = if daemon.options.continue_latest { Target::Continue } else { Target::default() };
            json!(web.rooms.enter(daemon.hub.open(target).await?, Role::Main).await?.key)
        }
        Request::New { folder } => {
            let opened = daemon.hub.in_folder(folder)?.open(Target::default()).await?;
            json!(web.rooms.enter(opened, Role::Main).await?.key)
        }
        Request::Search { query } => json!(web.rooms.search(&query).await?),
        Request::Folders { query } => {
            let found = spawn_blocking(move || files::browse(&query, &config.cwd, &config.env.home(), MOST_OFFERED));
            json!(paths_in(found.await?).filter(|path| path.ends_with('/')).collect::<Vec<_>>())
        }
        Request::Diagram { source, dark } => {
            let palette = Palette::of_page(if dark { Appearance::Dark } else { Appearance::Light });
            json!(spawn_blocking(move || diagram::svg(&source, palette)).await??)
        }
        Request::Update => {
            let outcome = daemon.update().await?;
            let is_new = matches!(outcome, Outcome::Installed { .. });
            json!({ "said": outcome.to_string(), "isNew": is_new, "restarts": daemon.is_supervised() })
        }
        Request::Restart { force } => json!(daemon.restart(force).await?),
    })
}

async fn of_session(web: &Web, room: Arc<Room>, request: OfSession) -> Result<Value> {
    let (session, config) = (room.opened.session.clone(), room.opened.config.clone());
    Ok(match request {
        OfSession::Send(draft) => json!(prompts::send(room, draft).await?),
        OfSession::Withdraw => prompts::withdraw(&room).await?,
        OfSession::Tell { command } => json!(session.reply_to(command).await.map(drop)?),
        OfSession::Models => {
            let models: Vec<Arc<Model>> = session.ask(Command::Models).await?;
            models.iter().map(|model| status::model(model)).collect()
        }
        OfSession::Context => {
            let breakdown: ContextBreakdown = session.ask(Command::Context).await?;
            json!({ "breakdown": breakdown, "preset": config.reload().settings.compaction.preset })
        }
        OfSession::Preset { percent } => {
            config.save_setting(&["compaction", "preset"], percent.map(Value::from))?;
            json!(session.ask::<Vec<String>>(Command::Reload).await?)
        }
        OfSession::Commands { query, own } => {
            let mut known: Vec<SlashCommand> = session.ask(Command::SlashCommands).await?;
            known.retain(|command| own.iter().all(|(name, _)| *name != command.name));
            known.extend(own.iter().map(|(name, description)| SlashCommand::new(name, "", description)));
            let mut fuzzy = Fuzzy::new(&query);
            let mut ranked: Vec<_> = known
                .iter()
                .filter(|it| is_listed(it, &known, &query))
                .filter_map(|it| Some((fuzzy.rank(&it.name)?, it)))
                .collect();
            ranked.sort_by_key(|(rank, it)| (it.name != query, (!query.is_empty()).then_some(*rank), &it.name));
            ranked.iter().map(|(_, it)| json!([it.name, it.argument_hint, it.description])).collect()
        }
        OfSession::Files { query, fresh } => {
            // One index is kept: that of the folder where `@` was last typed.
            let mut kept = web.file_index.clone().lock_owned().await;
            let search = move || {
                let (cwd, home) = (&config.cwd, config.env.home());
                if files::is_outside(&query) {
                    return files::browse(&query, cwd, &home, MOST_OFFERED);
                }
                if fresh || kept.0 != *cwd {
                    *kept = (cwd.clone(), files::FileIndex::scan(cwd, &home));
                }
                kept.1.search(&query, &[], MOST_OFFERED)
            };
            paths_in(spawn_blocking(search).await?).collect()
        }
        OfSession::Git => {
            let status = spawn_blocking(move || git::Status::read(&config.cwd)).await?;
            json!(status.map(|it| json!({ "branch": it.operation.or(it.branch), "dirty": it.dirty })))
        }
        OfSession::Changes => json!(spawn_blocking(move || git::changes(&config.cwd, None)).await??.map(|changes| {
            let files: Vec<_> = changes.files.iter().map(|it| json!([it.path, it.added, it.removed])).collect();
            json!({ "files": files, "leftOut": changes.left_out })
        })),
        OfSession::Diff { path } => {
            let draw = move || {
                let files = git::changes(&config.cwd, Some(&path))?.unwrap_or_default().files;
                let shown = files.iter().filter(|file| !file.hunks.is_empty());
                anyhow::Ok(shown.map(|file| body::diff(file, false)).collect::<String>())
            };
            json!(spawn_blocking(draw).await??)
        }
        OfSession::Subagent { block } => {
            let scene = room.scene.lock().await;
            let link = match scene.transcript.get(block).map(|block| &block.kind) {
                Some(Kind::Call(call)) => scene.transcript.row(call).card.session,
                _ => None,
            };
            drop(scene);
            let watched = web.daemon.hub.watch(&link.context("This call has no transcript.")?).await?;
            let opened = Opened { session: watched, ..room.opened.clone() };
            json!(web.rooms.enter(opened, Role::Subagent).await?.key)
        }
    })
}

fn paths_in(found: Found) -> impl Iterator<Item = String> {
    found.hits.into_iter().map(|hit| hit.path)
}

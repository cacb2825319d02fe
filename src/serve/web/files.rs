//! Files on their way in and out. Uploads land in `~/.pim/attachments`; downloads come from there or from the
//! session's folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::extract::rejection::BytesRejection;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tokio::task::spawn_blocking;
use tokio_util::io::ReaderStream;

use super::Web;
use crate::config::Config;
use crate::os::files::{PRIVATE, save};
use crate::render::image;
use crate::serve::uploads::plain_name;
use crate::view::{BlockId, Kind};

pub const MOST_UPLOAD_BYTES: usize = 25 << 20;

pub fn attachments(config: &Config) -> PathBuf {
    config.pim_dir.join("attachments")
}

/// Gives the name by which a prompt may attach it. Blocks.
pub fn keep(config: &Config, name: &str, content: &[u8]) -> Result<String> {
    let (folder, name) = (attachments(config), format!("{:08x}-{}", fastrand::u32(..), plain_name(name)));
    save(&folder.join(&name), content, PRIVATE)
        .with_context(|| format!("Cannot save the file in {}", folder.display()))?;
    Ok(name)
}

/// The name that the attachment at `path` came with.
pub fn given_name(path: &str) -> Option<&str> {
    Some(path.rsplit_once("/attachments/").filter(|_| !path.contains('\n'))?.1.split_once('-')?.1)
}

/// The regular file that `path` leads to, links followed, if that is in one of `folders`.
pub fn confined(path: &Path, folders: &[PathBuf]) -> Result<PathBuf> {
    let is_inside = |real: &PathBuf| folders.iter().flat_map(|it| it.canonicalize()).any(|it| real.starts_with(it));
    let real = path.canonicalize().ok().filter(is_inside).filter(|real| real.is_file());
    real.with_context(|| format!("{} is not a file in this session's folder or among the attachments.", path.display()))
}

fn or_refusal(status: StatusCode, outcome: Result<impl IntoResponse>) -> Response {
    outcome.map_err(|error| (status, format!("{error:#}"))).into_response()
}

#[derive(Deserialize)]
pub struct Upload {
    name: String,
}

pub async fn upload(
    State(web): State<Arc<Web>>,
    Query(Upload { name }): Query<Upload>,
    content: Result<Bytes, BytesRejection>,
) -> Response {
    let content = match content {
        Ok(content) => content,
        Err(refusal) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let reason = format!("{name} is over {} MB. Send a smaller file.", MOST_UPLOAD_BYTES >> 20);
            return (refusal.status(), reason).into_response();
        }
        Err(refusal) => return refusal.into_response(),
    };
    let config = web.daemon.hub.config();
    let kept = async { spawn_blocking(move || keep(&config, &name, &content)).await? };
    or_refusal(StatusCode::INTERNAL_SERVER_ERROR, kept.await)
}

#[derive(Deserialize)]
pub struct Download {
    session: String,
    path: String,
}

/// Nothing is served as a type that a browser would run.
pub async fn download(State(web): State<Arc<Web>>, Query(Download { session, path }): Query<Download>) -> Response {
    let respond = async {
        let config = web.rooms.get(&session).await?.opened.config.clone();
        let file = confined(&config.resolve(path), &[config.cwd.clone(), attachments(&config)])?;
        let content = tokio::fs::File::open(&file).await.with_context(|| format!("Cannot read {}", file.display()))?;
        let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
        Ok((headers, Body::from_stream(ReaderStream::new(content))))
    };
    or_refusal(StatusCode::NOT_FOUND, respond.await)
}

#[derive(Deserialize)]
pub struct Shown {
    session: String,
    block: BlockId,
    index: usize,
}

/// A picture in a prompt or in a tool's result.
pub async fn picture(State(web): State<Arc<Web>>, Query(Shown { session, block, index }): Query<Shown>) -> Response {
    let respond = async {
        let room = web.rooms.get(&session).await?;
        let scene = room.scene.lock().await;
        let pictures = match scene.transcript.get(block).map(|block| &block.kind) {
            Some(Kind::Prompt { images, .. }) => images.clone(),
            Some(Kind::Call(call)) => scene.transcript.row(call).pictures,
            _ => Vec::new(),
        };
        ensure!(index < pictures.len(), "This picture is no longer in the session.");
        let bytes = pictures[index].bytes()?;
        let kind = image::sniff(&bytes).context("This is not a PNG, JPEG, GIF or WebP picture.")?;
        Ok(([(header::CONTENT_TYPE, kind)], bytes))
    };
    or_refusal(StatusCode::NOT_FOUND, respond.await)
}

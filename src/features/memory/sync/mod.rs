//! Sharing with a team's server, for those who set `PI_MEMORY_REMOTE_URL` and its token.

mod pull;
mod upload;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

use super::{Store, store};
use crate::config::Config;
use crate::features::safety::redact;
use crate::os::http::read_body;
use crate::protocol::now_iso;
pub use pull::{pull, shared};
pub use upload::upload;

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_REPLY_BYTES: usize = 16 << 20;
const EVENTS: [&str; 6] = ["injected", "used", "ignored", "success", "failure", "conflict"];
const FEEDBACK: &str = "feedback/feedback.jsonl";

/// Also any labelled value, however short, since holding back a harmless line costs little.
pub fn is_secret(text: &str) -> bool {
    static LABELLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let labels = "api[_ -]?key|token|secret|password|passwd|authorization|cookie|密码|密钥";
        Regex::new(&format!(r#"(?i)({labels})["']?(\s*[:=：]\s*\S|\s+is\s+\S*\d)"#)).ok()
    });
    LABELLED.as_ref().is_none_or(|pattern| pattern.is_match(text)) || redact(text) != text
}

fn holds_secret(value: &Value) -> bool {
    match value {
        Value::String(text) => is_secret(text),
        Value::Array(items) => items.iter().any(holds_secret),
        Value::Object(fields) => fields.values().any(holds_secret),
        _ => false,
    }
}

/// Whether `PI_MEMORY_AUTO_SYNC`, or one of its forms for a single direction, is on.
pub fn is_automatic(store: &Store, suffixes: [&str; 2]) -> bool {
    suffixes.iter().chain(&[""]).any(|suffix| store.flag(&format!("PI_MEMORY_AUTO_SYNC{suffix}")) == Some(true))
}

#[derive(Clone)]
struct Identity {
    root: PathBuf,
    workspace: String,
    agent: String,
}

impl Identity {
    fn of(store: &Store) -> Result<Self> {
        let known =
            store.agent.clone().and_then(|it| Some(Self { root: it.root, workspace: it.workspace?, agent: it.id? }));
        known.context("Sync is for an agent's root. Set MULTICA_WORKSPACE_ID and MULTICA_AGENT_ID.")
    }
}

struct Remote {
    base: Url,
    token: String,
    client: Client,
}

impl Remote {
    fn of(config: &Config) -> Result<Self> {
        let (Some(base), Some(token)) =
            (config.env.get("PI_MEMORY_REMOTE_URL"), config.env.get("PI_MEMORY_REMOTE_TOKEN"))
        else {
            bail!("Sync is off. To turn it on, set PI_MEMORY_REMOTE_URL and PI_MEMORY_REMOTE_TOKEN.")
        };
        ensure!(!config.options.offline, "pim is offline, so nothing was synced.");
        let base = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.context("PI_MEMORY_REMOTE_URL must be an http or https address.")?;
        let client = config.http().client(&base)?.clone();
        Ok(Self { base, token: token.trim().to_owned(), client })
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .into_iter()
            .for_each(|mut segments| _ = segments.pop_if_empty().push("api").extend(path));
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let sent = request.bearer_auth(&self.token).timeout(PATIENCE).send().await;
        let mut response = sent.map_err(reqwest::Error::without_url).context("Cannot reach PI_MEMORY_REMOTE_URL")?;
        ensure!(
            response.status().is_success(),
            "The sync server answered {}. Check its address and token.",
            response.status()
        );
        let mut body = Vec::new();
        let is_whole = read_body(&mut response, &mut body, MOST_REPLY_BYTES).await?;
        ensure!(is_whole, "The sync server sent more than {} MB.", MOST_REPLY_BYTES >> 20);
        Ok(body)
    }
}

/// Notes how a shared memory or skill served, for the next upload.
pub fn feedback(store: &Store, arguments: &str) -> Result<String> {
    let me = Identity::of(store)?;
    let (unit, event) = match Vec::from_iter(arguments.split_whitespace())[..] {
        [unit, event] if EVENTS.contains(&event) => (unit, event),
        _ => bail!("Give a shared unit's id, and one of: {}.", EVENTS.join(", ")),
    };
    let kind = if me.root.join("inbox/skills").join(pull::file_name(unit)).is_dir() { "skill" } else { "memory" };
    let mut record = json!({
        "shared_unit_id": unit, "unit_type": kind, "workspace_id": me.workspace, "agent_id": me.agent,
        "event": event, "timestamp": now_iso(),
    });
    if let Some(run) = store.env.get("MULTICA_RUN_ID") {
        record["run_id"] = run.into();
    }
    store::append_line(&me.root.join(FEEDBACK), &record).map(|()| format!("Noted `{unit}` as {event}."))
}

//! What a server may say or ask unprompted.
#![allow(deprecated, reason = "servers still use roots and logging, which the newest revision retires")]

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ListRootsResult, LoggingMessageNotificationParam,
    ProgressNotificationParam, ProtocolVersion, Root,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::json;
use tokio::sync::{Notify, watch};
use url::Url;

use crate::config::Config;
use crate::os::files;
use crate::render::text::one_line;

const MOST_LOG_BYTES: u64 = 5 << 20;

pub struct Listener {
    server: String,
    config: Arc<Config>,
    /// The latest word on how a request is going.
    pub progress: watch::Sender<String>,
    pub tools_changed: Notify,
}

impl Listener {
    pub fn new(server: &str, config: Arc<Config>) -> Self {
        Self { server: server.to_owned(), config, progress: watch::Sender::default(), tools_changed: Notify::new() }
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.roots = Some(Default::default());
        ClientConfig::new(capabilities, Implementation::new("pim", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        Ok(ListRootsResult::new(Url::from_file_path(&self.config.cwd).into_iter().map(Root::new).collect()))
    }

    async fn on_progress(&self, news: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let total = news.total.map(|total| format!(" of {total}")).unwrap_or_default();
        self.progress.send_replace(news.message.unwrap_or_else(|| format!("{}{total}", news.progress)));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn on_logging_message(&self, entry: LoggingMessageNotificationParam, _: NotificationContext<RoleClient>) {
        let message = entry.data.as_str().map_or_else(|| entry.data.to_string(), Into::into);
        let (now, level) = (jiff::Timestamp::now(), json!(entry.level));
        let (level, logger) = (level.as_str().unwrap_or_default(), entry.logger.unwrap_or_default());
        let line = one_line(&format!("{now:.3} [{}] {level} {logger}: {message}", self.server)) + "\n";
        let folder = self.config.pim_dir.clone();
        _ = tokio::task::spawn_blocking(move || log(&folder, &line)).await;
    }
}

fn log(folder: &Path, line: &str) -> io::Result<()> {
    let path = folder.join("mcp.log");
    if fs::metadata(&path).is_ok_and(|log| log.len() > MOST_LOG_BYTES) {
        fs::rename(&path, path.with_added_extension("1"))?;
    }
    files::append(&path, line.as_bytes())
}

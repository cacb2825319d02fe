//! The `send_file` tool, which puts a file in the chat's outbox.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde_json::Value;

use super::chat::Chat;
use super::errand::{Errand, Reach};
use super::ledger::{Content, Letter, Place};
use super::markup;
use crate::engine::{Tool, ToolContext};
use crate::os::files;
use crate::protocol::{ToolCard, ToolOutput, ToolSpec};
use crate::tools::arguments::{Kind, PATH, Param, Signature};

const LARGEST_UPLOAD: u64 = 50_000_000;
const LONGEST_CAPTION: usize = 1024;

pub struct SendFile(pub Reach);

const SIGNATURE: Signature = Signature::new(&[PATH, Param::optional("caption", Kind::Text)]);

#[async_trait]
impl Tool for SendFile {
    fn name(&self) -> &str {
        "send_file"
    }

    fn summary(&self) -> &str {
        "Send a file to a Telegram chat"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Send a file of up to 50 MB to this chat.".into();
        ToolSpec { name: self.name().into(), description, parameters: SIGNATURE.schema() }
    }

    fn normalize(&self, arguments: Value) -> Result<Value, String> {
        SIGNATURE.check(arguments)
    }

    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
        let source = context.resolve(arguments["path"].as_str().unwrap_or_default());
        let caption = arguments["caption"].as_str().unwrap_or_default().to_owned();
        self.0.send(Errand::SendFile { source, caption }).await
    }

    fn card(&self, arguments: &Value, _: Option<&ToolOutput>, _: &Path) -> ToolCard {
        let subject = arguments["path"].as_str().unwrap_or_default().into();
        ToolCard { label: "Send".into(), subject, subject_is_path: true, ..ToolCard::default() }
    }
}

/// Carries out a call of the tool.
pub async fn post(chat: &Chat, source: &Path, caption: String) -> Result<String> {
    let (shown, found) = (source.display(), source.metadata());
    let found = found.with_context(|| format!("Cannot send {shown}"))?;
    ensure!(found.is_file(), "{shown} is not a regular file. To send a folder, make an archive of it.");
    ensure!(found.len() > 0, "{shown} is empty, and Telegram takes no empty file.");
    ensure!(found.len() <= LARGEST_UPLOAD, "{shown} is over Telegram's 50 MB. Compress or split it.");
    ensure!(markup::units(&caption) <= LONGEST_CAPTION, "A caption can have {LONGEST_CAPTION} characters. Shorten it.");
    // The agent may change or remove the file before its turn in the outbox comes.
    let folder = chat.bot.folder.join(format!("outgoing/{:016x}", fastrand::u64(..)));
    let path = folder.join(source.file_name().unwrap_or_default());
    files::create_private_dir(&folder)?;
    let copied = tokio::fs::copy(source, &path).await.inspect_err(|_| _ = std::fs::remove_dir_all(&folder));
    copied.with_context(|| format!("Cannot send {shown}"))?;
    chat.post(vec![Letter::new(Content::File { path, caption }, Place::New)]);
    Ok(format!("{shown} is on its way to the chat."))
}

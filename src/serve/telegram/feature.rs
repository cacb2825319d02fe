//! What a chat's session has besides the usual: its instructions, `send_file` and `task`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::afar::Line;
use super::chat::Chat;
use super::ledger::{Content, Letter, Place};
use super::markup;
use super::tasks::{self, TaskTool};
use crate::config::{Config, read_text};
use crate::engine::{Availability, Feature, Host, Timing, Tool, ToolContext, Toolbox};
use crate::os::{Locked, files};
use crate::protocol::{AssistantMessage, Input, Level, ToolCard, ToolOutput, ToolSpec};
use crate::tools::arguments::{Kind, PATH, Param, Signature};

const LONGEST_INSTRUCTIONS: usize = 32_000;
const LARGEST_UPLOAD: u64 = 50_000_000;
const LONGEST_CAPTION: usize = 1024;

/// The part of a tool's call that only the bot's process can do.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    SendFile { source: PathBuf, caption: String },
    Task(Value),
}

impl Errand {
    pub async fn carry_out(self, chat: &Chat) -> Result<String> {
        match self {
            Self::SendFile { source, caption } => send_file(chat, &source, caption).await,
            Self::Task(arguments) => tasks::manage(chat, arguments),
        }
    }
}

/// Where the bot is, as a session sees it.
#[derive(Clone)]
pub enum Reach {
    Here(Arc<Chat>),
    Afar(Arc<Line>),
}

impl Reach {
    pub async fn send(&self, errand: Errand) -> Result<ToolOutput> {
        Ok(ToolOutput::text(match self {
            Self::Here(chat) => errand.carry_out(chat).await?,
            Self::Afar(line) => line.send(errand).await?,
        }))
    }
}

pub struct InTelegram {
    tools: Vec<Arc<dyn Tool>>,
    file: PathBuf,
    instructions: Mutex<String>,
}

impl InTelegram {
    /// `file` holds the chat's instructions.
    pub fn new(bot: Reach, file: PathBuf) -> Self {
        Self {
            tools: vec![Arc::new(SendFile(bot.clone())), Arc::new(TaskTool(bot))],
            file,
            instructions: Mutex::default(),
        }
    }

    /// Without the tools whose names `others` have.
    pub fn beside(mut self, others: &Toolbox) -> Self {
        self.tools.retain(|tool| others.get(tool.name()).is_none());
        self
    }

    pub fn reread(&self, host: &Host) {
        let complain = |problem: &str| host.notify(Level::Warning, format!("{}: {problem}", self.file.display()));
        let Ok(text) = read_text(&self.file).inspect_err(|error| complain(&error.to_string())) else { return };
        let text = text.unwrap_or_default();
        if std::mem::replace(&mut *self.instructions.locked(), text.clone()) != text {
            if markup::units(&text) > LONGEST_INSTRUCTIONS {
                complain(&format!("only its first {LONGEST_INSTRUCTIONS} characters are used. Shorten it."));
            }
            host.refit();
        }
    }
}

#[async_trait]
impl Feature for InTelegram {
    fn name(&self) -> &str {
        "telegram"
    }

    fn summary(&self) -> &str {
        "A Telegram chat's instructions, files and tasks"
    }

    fn availability(&self, _: &Config) -> Availability {
        Availability::Always
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        self.tools.clone()
    }

    fn prompt_section(&self) -> Option<String> {
        Some(format!(
            "The user is in a Telegram chat and cannot open your files; send_file delivers one. Tables, $LaTeX$ and \
             mermaid fences are drawn. When asked to remember how to behave in this chat, edit the file below.\n\
             <instructions path=\"{}\">\n{}\n</instructions>",
            self.file.display(),
            markup::head(self.instructions.locked().trim(), LONGEST_INSTRUCTIONS),
        ))
    }

    async fn on_input(&self, input: Input, _: Option<crate::protocol::Delivery>, host: &Host) -> Option<Input> {
        self.reread(host);
        Some(input)
    }

    async fn turn_end(&self, _: &AssistantMessage, _: Timing, host: &Host) {
        self.reread(host);
    }
}

struct SendFile(Reach);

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

async fn send_file(chat: &Chat, source: &Path, caption: String) -> Result<String> {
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

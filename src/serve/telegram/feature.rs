//! What a chat's session has besides the usual: its instructions, `send_file` and `task`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use super::errand::Reach;
use super::markup;
use super::send_file::SendFile;
use super::tasks::TaskTool;
use crate::config::{Config, read_text};
use crate::engine::{Availability, Feature, Host, Timing, Tool};
use crate::os::Locked;
use crate::protocol::{AssistantMessage, Delivery, Input, Level};

const LONGEST_INSTRUCTIONS: usize = 32_000;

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

    async fn on_input(&self, input: Input, _: Option<Delivery>, host: &Host) -> Option<Input> {
        self.reread(host);
        Some(input)
    }

    async fn turn_end(&self, _: &AssistantMessage, _: Timing, host: &Host) {
        self.reread(host);
    }
}

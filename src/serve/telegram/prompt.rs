//! A message as a prompt: its text, what it quotes, and its files, saved where the agent can read them.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::api::{Fault, TOO_BIG};
use super::chat::Chat;
use super::incoming::{Attachment, Message};
use crate::os::files;
use crate::protocol::{Image, Input};
use crate::render::image;

const LARGEST_ATTACHED: u64 = 4 << 20;
const RETRIES: u32 = 6;

pub async fn of(chat: &Chat, message: &Message) -> Result<Input> {
    let author = message.author.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
    let mut input = Input::from(&*format!("{author}{}", message.text));
    if let Some((_, quoted)) = message.reply_to.as_ref().filter(|(_, quoted)| !quoted.is_empty()) {
        input.text += &format!("\n\n[In reply to: {quoted}]");
    }
    let folder = chat.bot.folder.join(format!("attachments/{}", chat.key.chat));
    for file in &message.files {
        files::create_private_dir(&folder).with_context(|| format!("Cannot create {}", folder.display()))?;
        let path = folder.join(&file.name);
        fetch(chat, file, &path).await.inspect_err(|_| _ = std::fs::remove_file(&path))?;
        input.text += &format!("\n\n[Attached file: {}]", path.display());
        input.images.extend(tokio::task::spawn_blocking(move || picture_in(&path)).await?);
    }
    input.text = input.text.trim().into();
    Ok(input)
}

async fn fetch(chat: &Chat, file: &Attachment, path: &Path) -> Result<()> {
    let name = file.name.split_once('-').map_or(&*file.name, |(_, name)| name);
    let mut failures = 0;
    while let Err(fault) = chat.bot.api.download(&file.id, path).await {
        if fault.says(TOO_BIG) {
            bail!(
                "{name} is over the 20 MB that Telegram lets a bot fetch, so your message was not run. Send a smaller file, or a link."
            );
        }
        if failures == RETRIES || matches!(fault, Fault::Refused { .. }) {
            bail!("{name} could not be fetched ({fault}), so your message was not run. Send it again.");
        }
        tokio::time::sleep(fault.pause(failures)).await;
        failures += 1;
    }
    Ok(())
}

/// A picture that is damaged stays a file like any other.
fn picture_in(path: &Path) -> Option<Image> {
    path.metadata().ok().filter(|file| file.len() <= LARGEST_ATTACHED)?;
    let bytes = std::fs::read(path).ok().filter(|bytes| image::sniff(bytes).is_some())?;
    Some(image::prepare(&bytes, image::Limits::new(None, false)).ok()?.image)
}

//! Images for the prompt: `/ss`, the paste key, and paths that are pasted or dragged in.
//!
//! Each is fetched and checked behind a [`Wait`], and joins the draft's [`Attachments`]. Nothing that fails costs the
//! user what they wrote.

mod list;
mod paths;
mod terminal;
#[cfg(test)]
mod tests;
mod wait;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::FutureExt;
use tokio::task::spawn_blocking;

pub use self::list::Attachments;
use self::terminal::Terminal;
pub use self::wait::Wait;
use super::{Action, Context};
use crate::os::clipboard::{self, Held, Wanted};
use crate::os::input;
use crate::protocol::{Delivery, Image, Level};
use crate::render::image::{self, Limits, MOST_SOURCE_BYTES};

pub const SCREENSHOT: &str = "screenshot";
const DEFAULT_PROMPT: &str = "Look at this image.";

enum Source {
    Clipboard(Wanted),
    Files(Vec<PathBuf>),
}

enum Fetched {
    /// Each with its name.
    Images(Vec<(String, Image)>),
    Text(String),
}

/// Fails if images would not reach the model.
pub fn check_model(cx: &Context) -> Result<()> {
    ensure!(!cx.config.settings.images.block_images, "Images are turned off. Set `images.blockImages` to false.");
    match cx.state.model.as_ref().filter(|model| !model.sees_images()) {
        Some(model) => bail!(
            "{} takes only text. Choose another with /model, or add \"image\" to its `input` in models.json.",
            model.id
        ),
        None => Ok(()),
    }
}

/// `/ss [path] [prompt]`
pub fn screenshot(arguments: &str, cx: &mut Context) {
    let line = format!("/ss {arguments}");
    let give_back = move |cx: &mut Context| cx.draft.give_back(line.as_str().into());
    if let Err(error) = check_model(cx) {
        cx.fail(&error);
        return give_back(cx);
    }
    let (name, prompt) = paths::split_arguments(arguments);
    let prompt = if prompt.is_empty() { DEFAULT_PROMPT } else { prompt }.to_owned();
    let file = name.map(|name| Source::Files(vec![paths::resolve(&name, &cx.config)]));
    let send = move |fetched, cx: &mut Context| {
        add_to_draft(fetched, cx);
        cx.send(prompt, Delivery::FollowUp);
    };
    fetch(file.unwrap_or(Source::Clipboard(Wanted::Image)), send, give_back, cx);
}

pub fn paste_clipboard(cx: &mut Context) {
    let wanted = if cx.state.feature_enabled(SCREENSHOT) { Wanted::Either } else { Wanted::Text };
    fetch(Source::Clipboard(wanted), attach, |_| {}, cx);
}

/// Puts `text` in the draft, unless it is the path of an image, which is attached.
pub fn paste(text: &str, cx: &mut Context) {
    let before = &cx.draft.editor.text()[..cx.draft.editor.caret()];
    // In a command, or after a quote or an `@`, it is the path itself that is wanted.
    let wants_path = before.starts_with(['!', '/']) || before.ends_with(['`', '"', '\'', '@', '(', '=', '/']);
    if wants_path || !cx.state.feature_enabled(SCREENSHOT) {
        return cx.draft.paste(text);
    }
    let resolved = |names: Vec<String>| names.iter().map(|name| paths::resolve(name, &cx.config)).collect();
    let readings: Vec<Vec<PathBuf>> = paths::readings(text).map(resolved).collect();
    let is_elsewhere = readings.iter().flatten().any(|path| !path.starts_with(&cx.config.cwd));
    match (readings.into_iter().find(|files| files.iter().all(|file| file.is_file())), check_model(cx)) {
        (Some(files), Ok(())) => {
            let text = text.to_owned();
            return fetch(Source::Files(files), attach, move |cx| cx.draft.paste(&text), cx);
        }
        (Some(_), Err(error)) => cx.notice(Level::Warning, format!("Pasted as a path. {error}")),
        (None, _) if is_elsewhere && cx.config.env.is_remote() => cx
            .flash(format!("Not on this machine: copy the image and press {}", cx.keymap.hint(Action::PasteClipboard))),
        (None, _) => {}
    }
    cx.draft.paste(text);
}

fn attach(fetched: Fetched, cx: &mut Context) {
    if let (Fetched::Images(_), Err(error)) = (&fetched, check_model(cx)) {
        cx.notice(Level::Warning, error.to_string());
    }
    if !add_to_draft(fetched, cx) {
        cx.flash("That image is attached already");
    }
}

/// Whether all of it was new.
fn add_to_draft(fetched: Fetched, cx: &mut Context) -> bool {
    match fetched {
        Fetched::Images(images) => {
            images.into_iter().fold(true, |all, (name, image)| all & cx.draft.images.add(name, image))
        }
        Fetched::Text(text) => {
            paste(&text, cx);
            true
        }
    }
}

fn fetch(
    source: Source,
    then: impl FnOnce(Fetched, &mut Context) + 'static,
    give_back: impl FnOnce(&mut Context) + 'static,
    cx: &mut Context,
) {
    // Fitted here, an image gets no note of its scale in the user's prompt, which the session would add.
    let limits = Limits::new(cx.state.model.as_deref(), cx.config.settings.images.auto_resize);
    match source {
        Source::Clipboard(wanted) => {
            let work = |terminal| read_clipboard(wanted, limits, terminal).boxed_local();
            Wait::start("Reading the clipboard", work, then, give_back, cx);
        }
        Source::Files(files) => {
            let read =
                cx.tasks.on_thread(move || files.iter().map(|file| read_file(file, limits)).collect::<Result<_>>());
            let work = |_| async { Ok(Fetched::Images(read.await??)) }.boxed_local();
            Wait::start("Reading the image", work, then, give_back, cx);
        }
    }
}

async fn read_clipboard(wanted: Wanted, limits: Limits, mut terminal: Terminal) -> Result<Fetched> {
    let env = terminal.env.clone();
    let held = match spawn_blocking(move || clipboard::read_desktop(wanted, &env)).await?? {
        Some(held) => held,
        None => terminal.read(wanted).await?,
    };
    match held {
        Held::Image(bytes) if !bytes.is_empty() => {
            let prepared = spawn_blocking(move || image::prepare(&bytes, limits)).await?;
            Ok(Fetched::Images(vec![("Clipboard".to_owned(), prepared.context("Cannot attach the clipboard")?.image)]))
        }
        Held::Text(text) if text.len() > input::MOST_PROMPT_BYTES => Err(paste_too_large()),
        Held::Text(text) if !text.is_empty() => Ok(Fetched::Text(text)),
        _ => bail!(match wanted {
            Wanted::Image => "The clipboard holds no image. Copy one, or name a file: /ss shot.png",
            Wanted::Text => "The clipboard holds no text. For images, turn on `screenshot` in /pim.",
            Wanted::Either => "The clipboard holds no image or text.",
        }),
    }
}

pub fn paste_too_large() -> anyhow::Error {
    let cause = input::too_large(input::MOST_PROMPT_BYTES);
    anyhow::anyhow!("Cannot take the paste: {cause}. Save it as a file, and name that in the prompt.")
}

fn read_file(path: &Path, limits: Limits) -> Result<(String, Image)> {
    let read = || {
        ensure!(path.try_exists()?, "There is no such file. Put a name with spaces in quotes.");
        image::prepare(&input::read_file(path, MOST_SOURCE_BYTES)?, limits)
    };
    let image = read().with_context(|| format!("Cannot attach {}", path.display()))?.image;
    Ok((path.file_name().unwrap_or_default().display().to_string(), image))
}

//! The user's clipboard, wherever the user sits. A copy is called done only when something has confirmed it.

pub mod kitty;
#[cfg(target_os = "linux")]
mod x11;

use std::io::Cursor;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ColorType, ImageFormat};

#[cfg(target_os = "linux")]
use self::x11::read as read_x11;
use super::{Env, Locked, tmux};

/// Terminals drop a longer request without a word.
const MOST_TERMINAL_BYTES: usize = 1_000_000;

/// On X11 and Wayland the text is served by whoever copied it, so the connection stays open.
static DESKTOP: Mutex<Option<arboard::Clipboard>> = Mutex::new(None);

#[derive(Debug, PartialEq, Eq)]
pub enum Copied {
    /// The desktop's clipboard holds it.
    Desktop,
    /// tmux has asked the terminal to take it. Terminals never say whether they did.
    Tmux,
    /// Writing this sequence asks the terminal to take it.
    Terminal(String),
}

/// Blocks. The error says what to turn on.
pub fn copy(text: &str, env: &Env) -> Result<Copied> {
    let is_on_desktop = env.is_at_desktop() && desktop(|clipboard| clipboard.set_text(text)).is_ok();
    if is_on_desktop && !env.is_on("PI_CLIPBOARD_OSC52") {
        return Ok(Copied::Desktop);
    }
    ensure!(text.len() <= MOST_TERMINAL_BYTES, "Not copied: a terminal takes at most 1 MB. Use /export instead.");
    if !tmux::is_inside(env) {
        return Ok(Copied::Terminal(format!("\x1b]52;c;{}\x07", STANDARD.encode(text))));
    }
    // By default tmux ignores a program's own request, but passes on what is loaded into its buffer.
    tmux::run(&["load-buffer", "-w", "-"], text, env)
        .context("Not copied: tmux did not take the text. Copying needs tmux 3.2 or later on PATH")?;
    match tmux_remedy(env)? {
        None => Ok(Copied::Tmux),
        Some(line) => bail!(
            "The text is in tmux's buffer only. To reach your clipboard, add `{line}` to tmux.conf and attach again."
        ),
    }
}

/// The line that tmux.conf needs before copied text reaches the terminal, if any. Blocks.
pub fn tmux_remedy(env: &Env) -> Result<Option<&'static str>> {
    let setup = tmux::expand("#{set-clipboard} #{client_termfeatures}", env)?;
    Ok(match setup.split_once(' ').unwrap_or((&setup, "")) {
        ("off", _) => Some("set -s set-clipboard external"),
        (_, features) if features.contains("clipboard") => None,
        _ => Some("set -as terminal-features ',*:clipboard'"),
    })
}

/// Blocks.
pub fn reaches_desktop(env: &Env) -> bool {
    env.is_at_desktop() && desktop(|_| Ok(())).is_ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Image,
    Text,
    /// The image, if there are both.
    Either,
}

/// What the clipboard has of the wanted kind.
pub enum Held {
    /// The bytes of a file.
    Image(Vec<u8>),
    Text(String),
    Nothing,
}

/// `None` if there is no desktop in reach. Blocks.
pub fn read_desktop(wanted: Wanted, env: &Env) -> Result<Option<Held>> {
    use arboard::Error::{ContentNotAvailable, ConversionFailure};
    if !env.is_at_desktop() {
        return Ok(None);
    }
    let png_of_x11 = || if wanted == Wanted::Text { Ok(None) } else { read_x11("image/png") };
    let is_on_wayland = env.get("WAYLAND_DISPLAY").is_some();
    // Before arboard, since a transfer that is given up can leave the clipboard's holder waiting.
    if !is_on_wayland && let Some(file) = png_of_x11()? {
        return Ok(Some(Held::Image(file)));
    }
    let image = if wanted == Wanted::Text { Err(ContentNotAvailable) } else { desktop(arboard::Clipboard::get_image) };
    let why_no_image = match image {
        Ok(pixels) => return Ok(Some(Held::Image(to_png(&pixels)?))),
        Err(error) => error,
    };
    // Some programs, such as xclip, answer with their text whatever is asked for, which makes other errors.
    Ok(match (desktop(arboard::Clipboard::get_text), why_no_image) {
        (Ok(text), _) => Some(if wanted == Wanted::Image { Held::Nothing } else { Held::Text(text) }),
        (_, ConversionFailure) => bail!("The image on the clipboard is damaged or too large. Copy it again."),
        // Some compositors, such as GNOME's, are read through X11 too.
        (Err(ContentNotAvailable), _) if is_on_wayland && let Some(file) = png_of_x11()? => Some(Held::Image(file)),
        (Err(ContentNotAvailable), _)
            if wanted != Wanted::Image
                && let Some(text) = read_x11("UTF8_STRING")? =>
        {
            Some(Held::Text(String::from_utf8_lossy(&text).into_owned()))
        }
        (Err(ContentNotAvailable), _) => Some(Held::Nothing),
        (Err(_), _) => None,
    })
}

#[cfg(not(target_os = "linux"))]
fn read_x11(_kind: &str) -> Result<Option<Vec<u8>>> {
    Ok(None)
}

fn to_png(pixels: &arboard::ImageData) -> Result<Vec<u8>> {
    let (mut png, width, height) = (Cursor::new(Vec::new()), pixels.width.try_into()?, pixels.height.try_into()?);
    image::write_buffer_with_format(&mut png, &pixels.bytes, width, height, ColorType::Rgba8, ImageFormat::Png)?;
    Ok(png.into_inner())
}

fn desktop<T>(work: impl FnOnce(&mut arboard::Clipboard) -> Result<T, arboard::Error>) -> Result<T, arboard::Error> {
    let mut open = DESKTOP.locked();
    let clipboard = open.take().map_or_else(arboard::Clipboard::new, Ok)?;
    work(open.insert(clipboard))
}

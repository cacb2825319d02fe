//! The user's clipboard, wherever the user sits. A copy is called done only when something has confirmed it.

pub mod tmux;

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Env;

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
    let is_on_desktop = is_at_desktop(env) && desktop(|clipboard| clipboard.set_text(text)).is_ok();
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
    is_at_desktop(env) && desktop(|_| Ok(())).is_ok()
}

/// Blocks.
pub fn read_text(env: &Env) -> Result<String> {
    ensure!(is_at_desktop(env), "The clipboard is out of reach from here. Use your terminal's paste key.");
    desktop(arboard::Clipboard::get_text).context("Cannot paste from the clipboard")
}

fn is_at_desktop(env: &Env) -> bool {
    let has_any = |names: &[&str]| names.iter().any(|name| env.get(name).is_some());
    !has_any(&["SSH_CONNECTION", "SSH_TTY", "MOSH_CONNECTION"])
        && (cfg!(target_os = "macos") || has_any(&["DISPLAY", "WAYLAND_DISPLAY"]))
}

fn desktop<T>(work: impl FnOnce(&mut arboard::Clipboard) -> Result<T, arboard::Error>) -> Result<T, arboard::Error> {
    let mut open = DESKTOP.lock().unwrap_or_else(PoisonError::into_inner);
    let clipboard = open.take().map_or_else(arboard::Clipboard::new, Ok)?;
    work(open.insert(clipboard))
}

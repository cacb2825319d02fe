//! Joins the terminal to the host's pty, from an extension's `tui.stop()` to its `tui.start()`.
//!
//! The bytes go through the session, so it works from any attached terminal, and while the host is blocked.

use std::io::{self, Write};
use std::os::fd::AsFd;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ratatui::layout::Size;
use serde_json::{Value, json};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};

use super::about::resemble;
use crate::engine::SessionHandle;
use crate::protocol::Command;
use crate::render::Appearance;
use crate::tui::Context;

/// ctrl+] three times ends a loan that the extension does not.
const ESCAPE: (u8, usize) = (0x1d, 3);

pub(super) fn ask(request: Value, session: &SessionHandle) -> impl Future<Output = Result<Value>> + use<> {
    session.ask(Command::Extension { method: "pty".to_owned(), params: request })
}

pub fn start(cx: &mut Context) {
    let (session, appearance) = (cx.session.clone(), cx.appearance);
    let work = async move {
        crossterm::terminal::enable_raw_mode()?;
        let outcome = tokio::select! {
            outcome = copy_output(&session) => outcome,
            outcome = copy_input(&session) => outcome,
            outcome = follow_size(appearance, &session) => outcome,
        };
        crossterm::terminal::disable_raw_mode()?;
        outcome
    };
    cx.outside(work, |outcome, cx| outcome.err().iter().for_each(|error| cx.fail(error)));
}

async fn copy_output(session: &SessionHandle) -> Result<()> {
    // An error means that the host has gone, which is told elsewhere.
    while let Ok(Value::String(bytes)) = ask(json!("read"), session).await {
        io::stdout().write_all(&BASE64_STANDARD.decode(bytes)?)?;
        io::stdout().flush()?;
    }
    Ok(())
}

/// It reads only what has arrived, so no read is left waiting for a key that is pim's again.
async fn copy_input(session: &SessionHandle) -> Result<()> {
    let keyboard = io::stdin().as_fd().try_clone_to_owned()?;
    #[allow(unsafe_code, reason = "it owns the descriptor, and is never asked to give it up")]
    let keyboard = unsafe { AsyncFd::register_with_interest(keyboard, Interest::READABLE) }?;
    let mut escapes = 0;
    while escapes < ESCAPE.1 {
        let read = |keyboard: &_| {
            let mut typed = vec![0; rustix::io::ioctl_fionread(keyboard)? as usize];
            if typed.is_empty() {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let count = rustix::io::read(keyboard, &mut typed[..])?;
            Ok(typed[..count].to_vec())
        };
        let typed = keyboard.async_io(Interest::READABLE, read).await?;
        escapes = typed.iter().fold(escapes, |count, byte| if *byte == ESCAPE.0 { count + 1 } else { 0 });
        if escapes < ESCAPE.1 {
            ask(json!({ "write": BASE64_STANDARD.encode(typed) }), session).await?;
        }
    }
    ask(json!("leave"), session).await.map(drop)
}

async fn follow_size(appearance: Appearance, session: &SessionHandle) -> Result<()> {
    let mut resizes = signal(SignalKind::window_change())?;
    while resizes.recv().await.is_some() {
        let size = rustix::termios::tcgetwinsize(io::stdout())?;
        resemble(Size::new(size.ws_col, size.ws_row), appearance, session);
    }
    Ok(())
}

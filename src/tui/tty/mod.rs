//! The terminal itself: its modes, its input and its output. Dropping [`Tty`] restores it, also in a panic.

mod decoder;
mod packets;
mod painter;
mod pen;
mod reader;
mod row;
#[cfg(test)]
mod tests;

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::Line;

pub use self::decoder::Received;
use self::painter::Painter;
use self::pen::Pen;
use self::reader::Reader;
use super::Canvas;
use crate::os::Env;
use crate::os::clipboard::kitty::Query;
use crate::render::text;

/// The title is saved, then the alternate screen, with a keyboard mode of our own on top of its stack.
const ENTER: &str = "\x1b[22;2t\x1b[?1049h\x1b[>5u";
/// No wrapping; bracketed paste; focus reports; kitty's keys and xterm's. Sending them again does no harm.
const MODES: &str = "\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[=5;1u\x1b[>4;2m";
const LEAVE: &str = "\x1b[>4;0m\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h\x1b[?1049l\x1b[23;2t";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
const ASK_ATTRIBUTES: &str = "\x1b[c";

const ESCAPE_WAIT: Duration = Duration::from_millis(60);
const REMOTE_ESCAPE_WAIT: Duration = Duration::from_millis(120);
const LEAVING_PATIENCE: Duration = Duration::from_millis(1500);
const USUAL_SIZE: Size = Size::new(80, 24);

/// What the app wants of the terminal besides its cells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    pub title: String,
    pub mouse: bool,
    pub cursor: CursorShape,
    /// Shows activity in the terminal's tab.
    pub progress: bool,
    pub hyperlinks: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CursorShape {
    #[default]
    Usual = 0,
    Block = 2,
    Bar = 6,
}

impl Window {
    fn change_to(&self, new: &Self) -> String {
        let mut output = String::new();
        if self.title != new.title {
            _ = write!(output, "\x1b]2;{}\x07", text::one_line(&new.title));
        }
        if self.mouse != new.mouse {
            // Clicks and drags, but not mere movement.
            let switch = if new.mouse { 'h' } else { 'l' };
            _ = write!(output, "\x1b[?1000{switch}\x1b[?1002{switch}\x1b[?1006{switch}");
        }
        if self.cursor != new.cursor {
            _ = write!(output, "\x1b[{} q", new.cursor as u8);
        }
        if self.progress != new.progress {
            _ = write!(output, "\x1b]9;4;{}\x07", if new.progress { 3 } else { 0 });
        }
        output
    }
}

pub struct Tty {
    output: File,
    input: File,
    escape_wait: Duration,
    /// Present while the keys are ours.
    reader: Option<Reader>,
    has_screen: bool,
    painter: Painter,
    window: Window,
    /// A panic's message waits here, since the alternate screen would take it along.
    panics: mpsc::Receiver<String>,
}

impl Tty {
    /// Standard input and output must be the terminal.
    pub fn open(env: &Env) -> Result<Self> {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let chosen = env.get("PI_TUI_ESC_TIMEOUT").and_then(|written| written.parse().ok()).map(Duration::from_millis);
        let escape_wait = chosen.unwrap_or(if env.is_remote() { REMOTE_ESCAPE_WAIT } else { ESCAPE_WAIT });

        let (keep, panics) = mpsc::channel();
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if keep.send(format!("pim {panic}\n{}", backtrace())).is_err() {
                print(panic);
            }
        }));
        let (painter, window) = Default::default();
        let mut tty = Self { output, input, escape_wait, reader: None, has_screen: false, painter, window, panics };
        tty.enter().context("Cannot set the terminal up")?;
        Ok(tty)
    }

    /// Takes the keys, and leaves the screen as it is.
    pub fn listen(&mut self) -> io::Result<()> {
        if self.reader.is_none() {
            crossterm::terminal::enable_raw_mode()?;
            self.reader = Some(Reader::start(self.input.try_clone()?, self.escape_wait)?);
        }
        Ok(())
    }

    pub fn enter(&mut self) -> io::Result<()> {
        self.listen()?;
        self.has_screen = true;
        self.painter.forget();
        self.send(&[ENTER, MODES].concat())
    }

    /// Hands the terminal back as it was found. Errors mean that it is gone, and then there is nothing to restore.
    pub fn leave(&mut self) {
        if let Some(reader) = self.reader.take() {
            let window = std::mem::take(&mut self.window).change_to(&Window::default()) + &self.painter.free_images();
            let screen = if std::mem::take(&mut self.has_screen) { LEAVE } else { "" };
            reader.finish(|| _ = self.send(&[&window, screen, ASK_ATTRIBUTES].concat()), LEAVING_PATIENCE);
        }
        _ = crossterm::terminal::disable_raw_mode();
    }

    /// Sets everything again, for a terminal that was resized, reattached or used by another program.
    pub fn refresh(&mut self) -> io::Result<()> {
        self.painter.forget();
        let window = Window::default().change_to(&self.window);
        self.send(&[MODES, &window].concat())
    }

    pub fn ask_background(&mut self) -> io::Result<()> {
        self.send(ASK_BACKGROUND)
    }

    pub fn ask_clipboard(&mut self, query: Query) -> io::Result<()> {
        if let Some(reader) = &self.reader {
            reader.expect(query.id);
        }
        self.send(&query.sequence)
    }

    pub fn is_foreground(&self) -> bool {
        rustix::termios::tcgetpgrp(&self.input).ok().is_none_or(|group| group == rustix::process::getpgrp())
    }

    pub fn size(&self) -> Size {
        let size = rustix::termios::tcgetwinsize(&self.output).ok().map(|size| Size::new(size.ws_col, size.ws_row));
        size.filter(|size| size.width > 0 && size.height > 0).unwrap_or(USUAL_SIZE)
    }

    /// `None` once the terminal is gone.
    pub async fn next(&mut self) -> Option<Received> {
        self.reader.as_mut()?.next().await
    }

    /// Input that has arrived already.
    pub fn ready(&mut self) -> Option<Received> {
        self.reader.as_mut()?.ready()
    }

    pub fn draw(&mut self, canvas: &Canvas, window: Window) -> io::Result<()> {
        let output = self.window.change_to(&window) + &self.painter.paint(canvas, window.hyperlinks);
        self.window = window;
        self.send(&output)
    }

    /// Prints lines on the ordinary screen, where they stay in the scrollback.
    pub fn print(&mut self, lines: &[Line]) -> io::Result<()> {
        self.send(&to_ansi(lines))
    }

    pub fn send(&mut self, output: &str) -> io::Result<()> {
        let mut rest = output.as_bytes();
        while !rest.is_empty() {
            match self.output.write(rest) {
                Ok(written) => rest = &rest[written..],
                // Another program may have left the terminal non-blocking.
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                    use rustix::event::{PollFd, PollFlags, poll};
                    _ = poll(&mut [PollFd::new(&self.output, PollFlags::OUT)], None);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.leave();
        self.panics.try_iter().for_each(|message| _ = io::stderr().write_all(message.as_bytes()));
    }
}

pub fn to_ansi(lines: &[Line]) -> String {
    let mut pen = Pen::default();
    for line in lines {
        line.spans.iter().for_each(|span| pen.write(&span.content, line.style.patch(span.style)));
        pen.write("\n", Style::default());
    }
    pen.output
}

/// The pixels of one cell, if the terminal tells.
pub fn cell_size() -> Option<Size> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    let cell = Size::new(size.ws_xpixel.checked_div(size.ws_col)?, size.ws_ypixel.checked_div(size.ws_row)?);
    Some(cell).filter(|cell| cell.area() > 0)
}

fn backtrace() -> String {
    let trace = std::backtrace::Backtrace::capture();
    if trace.status() == std::backtrace::BacktraceStatus::Captured { trace.to_string() } else { String::new() }
}

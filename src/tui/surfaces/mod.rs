//! What Pi's extensions put on the screen.
//!
//! Their components live in the extension host, which sends a [`Frame`] of lines whenever one changes. The last frame
//! is drawn, and none is waited for. `about` describes this terminal to the host, `input` sends it keys, `drawings`
//! asks it for the rows of the transcript, and `loan` hands it the whole terminal. `app/surfaces.rs` joins these to the
//! app. Until a first frame comes, all of it is idle.

mod about;
mod ansi;
mod drawings;
mod frame;
pub mod input;
pub mod loan;

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::Result;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use serde_json::Value;

pub use self::about::{Told, terminal_id};
pub use self::drawings::{Drawing, Drawings};
pub use self::frame::{Act, Focus, Frame, Pane};
use super::Context;
use super::tty::Received;
use crate::protocol::Command;
use crate::render::text;

const SPINNER_MS: f64 = 80.0;

#[derive(Default)]
pub struct Surfaces {
    /// Whether a host has shown itself.
    pub is_active: bool,
    pub frame: Frame,
    pub title: Option<String>,
    pub told: Told,
    /// Where the frame's slot was last drawn.
    pub slot_area: Rect,
    /// Input that waits behind the one that the host has.
    pub queue: VecDeque<Received>,
    /// The number of that one, and of the last that was sent.
    pub awaited: Option<u64>,
    pub sent: u64,
    /// The host has missed a deadline, and its listeners are passed over until it answers.
    pub is_slow: bool,
    /// How many times in a row the escape key has been pressed.
    pub escapes: u8,
    /// When the working indicator started to turn.
    pub epoch: Option<Instant>,
}

/// Calls one of the host's methods at once. With no host, the answer is `null`.
pub fn call(method: &str, params: Value, cx: &Context) -> impl Future<Output = Result<Value>> + use<> {
    cx.session.ask(Command::Extension { method: method.to_owned(), params })
}

/// [`call`] for when the answer does not matter.
pub fn tell(method: &str, params: Value, cx: &Context) {
    drop(call(method, params, cx));
}

impl Surfaces {
    /// The session's statuses in at most `room` cells, in their own colours. An extension's footer shows its own.
    pub fn statuses(&self, room: usize, cx: &Context) -> Vec<Span<'static>> {
        let style = cx.theme.style("status");
        let status = |(key, words): (&String, &String)| match key
            .strip_prefix("extension ")
            .and_then(|key| self.frame.statuses.get(key))
        {
            Some(_) if self.frame.footer.is_some() => None,
            Some(coloured) => Some(coloured.line().spans),
            None => Some(vec![Span::styled(text::one_line(words), style)]),
        };
        let all: Vec<_> = cx.state.statuses.iter().filter_map(status).collect();
        let mut room = Some(room);
        let fit = |span: Span<'static>| {
            let words = text::clip(&span.content, room?).into_owned();
            room = room?.checked_sub(span.width());
            Some(Span::styled(words, span.style))
        };
        all.join(&Span::styled(" · ", style)).into_iter().map_while(fit).collect()
    }

    /// `status`, which is a spinner and words, as extensions want it during a run.
    pub fn working(&self, mut status: Line<'static>, now: Instant) -> Line<'static> {
        let working = &self.frame.working;
        if working.is_hidden || status.spans.is_empty() {
            return Line::default();
        }
        if let Some(message) = &working.message {
            status.spans.splice(1.., message.line().spans);
        }
        if let Some(frames) = &working.frames {
            let turned = now.duration_since(self.epoch.unwrap_or(now)).as_secs_f64() * 1000.0;
            let step = (turned / working.interval_ms.unwrap_or(SPINNER_MS).max(1.0)) as usize;
            let spinner = frames.get(step % frames.len().max(1)).map(|frame| frame.line() + Span::raw(" "));
            status.spans.splice(..1, spinner.unwrap_or_default().spans);
        }
        status
    }
}

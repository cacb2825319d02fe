//! The wait for an image or the clipboard. Typing goes on meanwhile, and other keys wait their turn.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ratatui::layout::{Rect, Size};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::list::size;
use super::terminal::{Stage, Terminal};
use crate::os::clipboard::kitty::Packet;
use crate::os::tmux;
use crate::tui::context::Request;
use crate::tui::tasks::Callback;
use crate::tui::tty::Received;
use crate::tui::widgets::{draw_lines, draw_rule, hint_line, inset, paragraph, room_for_hints, take_rows};
use crate::tui::{Action, Canvas, Context, Flow, Group, Key, Mouse, Overlay};

/// A shorter wait would only flicker.
const SHOWN_AFTER: Duration = Duration::from_millis(150);

pub struct Wait {
    title: &'static str,
    packets: mpsc::UnboundedSender<Packet>,
    stage: Rc<Cell<Stage>>,
    is_shown: bool,
    held: Vec<Received>,
    /// Puts back in the draft what was taken from it for this.
    give_back: Option<Callback>,
    _stop_on_close: DropGuard,
}

impl Wait {
    /// Calls `then` with what `work` gives. If it fails or is cancelled, `give_back` is called instead.
    pub fn start<T: 'static>(
        title: &'static str,
        work: impl FnOnce(Terminal) -> LocalBoxFuture<'static, Result<T>>,
        then: impl FnOnce(T, &mut Context) + 'static,
        give_back: impl FnOnce(&mut Context) + 'static,
        cx: &mut Context,
    ) {
        let ((sender, packets), stage, stop) = (mpsc::unbounded_channel(), Rc::default(), CancellationToken::new());
        let work = work(Terminal { packets, stage: Rc::clone(&stage), waker: cx.waker(), env: cx.config.env.clone() });
        cx.push(Self {
            title,
            packets: sender,
            stage,
            is_shown: false,
            held: Vec::new(),
            give_back: Some(Box::new(give_back)),
            _stop_on_close: stop.clone().drop_guard(),
        });
        cx.spawn(stop.clone().run_until_cancelled_owned(tokio::time::sleep(SHOWN_AFTER)), |slept, cx| {
            cx.change(move |wait: &mut Self, _| wait.is_shown |= slept.is_some());
        });
        cx.spawn(stop.run_until_cancelled_owned(work), |outcome, cx| {
            let Some(outcome) = outcome else { return };
            cx.update(|wait: &mut Self, cx| match outcome {
                Ok(output) => {
                    then(output, cx);
                    cx.requests.push_back(Request::Replay(std::mem::take(&mut wait.held)));
                    Flow::Close
                }
                Err(error) => {
                    cx.fail(&error);
                    wait.give_up(cx)
                }
            });
        });
    }

    /// A packet that nobody waits for is dropped.
    pub fn deliver(packet: Packet, cx: &mut Context) {
        cx.change(|wait: &mut Self, _| _ = wait.packets.send(packet));
    }

    /// An Enter that waited must not send the prompt without its image.
    fn give_up(&mut self, cx: &mut Context) -> Flow {
        self.give_back.take().into_iter().for_each(|give_back| give_back(cx));
        self.held.retain(|received| !matches!(received, Received::Key(key) if !is_typing(*key, cx)));
        cx.requests.push_back(Request::Replay(std::mem::take(&mut self.held)));
        Flow::Close
    }

    fn words(&self, cx: &Context) -> String {
        let stay = if tmux::is_inside(&cx.config.env) { " Stay in this pane." } else { "" };
        match self.stage.get() {
            Stage::Local => "One moment.".to_owned(),
            Stage::Listing => format!("Asking the terminal.{stay}"),
            Stage::AwaitingPermission => format!("Allow it if the terminal asks.{stay}"),
            Stage::Receiving(bytes) => format!("{} so far.{stay}", size(bytes)),
        }
    }
}

fn is_typing(key: Key, cx: &Context) -> bool {
    key.text().is_some()
        || cx.keymap.is(key, Action::NewLine)
        || cx.keymap.find(key, Group::Editing.actions()).is_some()
}

impl Overlay for Wait {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        if cx.keymap.is(key, Action::Cancel) {
            cx.flash("Cancelled");
            return self.give_up(cx);
        }
        if self.held.is_empty() && is_typing(key, cx) {
            return Flow::Pass;
        }
        self.held.push(Received::Key(key));
        Flow::Stay
    }

    fn paste(&mut self, text: &str, _cx: &mut Context) -> Flow {
        self.held.push(Received::Paste(text.to_owned()));
        Flow::Stay
    }

    fn mouse(&mut self, _mouse: Mouse, _cx: &mut Context) -> Flow {
        Flow::Pass
    }

    fn height(&self, _room: Size) -> u16 {
        if self.is_shown { 3 } else { 0 }
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas, cx: &Context) {
        let hints = hint_line([(Action::Cancel, "cancel")], room_for_hints(area, self.title, ""), cx);
        draw_rule(take_rows(&mut area, 1), self.title, "", hints, canvas, &cx.theme);
        let area = inset(area, 1);
        draw_lines(area, &paragraph(&self.words(cx), area.width.into(), cx.theme.style("picker")), canvas);
    }
}

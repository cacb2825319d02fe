//! The wheel, clicks and drags.

use std::ops::Range;
use std::time::{Duration, Instant};

use ratatui::layout::Position;
use termina::event::Modifiers;

use super::TranscriptView;
use super::dress::is_more;
use super::layouts::Point;
use super::selection::Unit;
use crate::os::browser;
use crate::tui::{Context, Mouse, MouseButton, MouseKind};
use crate::view::Kind;

const DOUBLE_CLICK: Duration = Duration::from_millis(400);
const AUTO_SCROLL: Duration = Duration::from_millis(40);
const WHEEL_ROWS: u16 = 3;
const ALT_WHEEL: isize = 5;

#[derive(Default)]
pub struct Pointer {
    drag: Option<Drag>,
    last_press: Option<(Instant, Position, Unit)>,
    is_ticking: bool,
}

enum Drag {
    Text { unit: Unit, origin: Range<Point>, from: Position, to: Position, has_moved: bool },
    Scrollbar,
}

impl Pointer {
    pub fn is_down(&self) -> bool {
        self.drag.is_some()
    }

    pub fn let_go(&mut self) {
        self.drag = None;
    }
}

impl TranscriptView {
    /// Takes the wheel and the left button. Drags and releases count outside its area too.
    pub fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseKind::ScrollUp | MouseKind::ScrollDown => {
                // A Mac's own terminals send more events for a faster spin.
                let is_paced = cfg!(target_os = "macos") && !cx.config.env.is_remote();
                let rows =
                    cx.config.settings.fullscreen_wheel_scroll_lines.0.unwrap_or(if is_paced { 1 } else { WHEEL_ROWS });
                let rows =
                    rows.clamp(1, 100) as isize * if mouse.modifiers.contains(Modifiers::ALT) { ALT_WHEEL } else { 1 };
                self.scroll_by(if mouse.kind == MouseKind::ScrollUp { -rows } else { rows });
                self.extend_selection();
            }
            MouseKind::Down(MouseButton::Left) if self.area.contains(at) => self.press(at, cx),
            MouseKind::Drag(MouseButton::Left) => self.drag(at, cx),
            MouseKind::Up(MouseButton::Left) => self.release(cx),
            _ => {}
        }
    }

    fn press(&mut self, at: Position, cx: &Context) {
        if self.has_scrollbar(cx) && at.x + 1 == self.area.right() {
            self.pointer.drag = Some(Drag::Scrollbar);
            return self.scroll_to_fraction(at.y);
        }
        let unit =
            match self.pointer.last_press.filter(|(when, place, _)| *place == at && when.elapsed() < DOUBLE_CLICK) {
                Some((.., Unit::Grapheme)) => Unit::Word,
                Some((.., Unit::Word)) => Unit::Line,
                Some((.., Unit::Line)) | None => Unit::Grapheme,
            };
        self.pointer.last_press = Some((Instant::now(), at, unit));
        let Some(under) = self.text_at(at) else { return };
        let origin = unit.around(under, &mut self.layouts);
        self.selection = (unit != Unit::Grapheme).then(|| origin.clone());
        self.pointer.drag = Some(Drag::Text { unit, origin, from: at, to: at, has_moved: false });
        self.scroll.pause(&mut self.layouts);
    }

    fn drag(&mut self, at: Position, cx: &mut Context) {
        match &mut self.pointer.drag {
            Some(Drag::Scrollbar) => self.scroll_to_fraction(at.y),
            Some(Drag::Text { from, to, has_moved, .. }) => {
                (*to, *has_moved) = (at, *has_moved || at != *from);
                self.extend_selection();
                if !self.pointer.is_ticking {
                    self.auto_scroll(cx);
                }
            }
            None => {}
        }
    }

    /// Scrolls for as long as a drag stays past an edge. The screen has nothing above the top row, so that counts.
    fn auto_scroll(&mut self, cx: &mut Context) {
        self.pointer.is_ticking = false;
        let Some(Drag::Text { from, to, .. }) = self.pointer.drag else { return };
        let before = self.scroll.top();
        if to.y <= self.area.top() && to.y < from.y {
            self.scroll.by(-1, &mut self.layouts);
        } else if to.y >= self.area.bottom() {
            self.scroll.by((to.y - self.area.bottom() + 1) as isize, &mut self.layouts);
        }
        if self.scroll.top() != before {
            self.extend_selection();
            self.pointer.is_ticking = true;
            let later = self.later;
            cx.spawn(tokio::time::sleep(AUTO_SCROLL), move |(), cx| later(cx, Box::new(Self::auto_scroll)));
        }
    }

    fn extend_selection(&mut self) {
        let Some(Drag::Text { unit, origin, to, has_moved: true, .. }) = &self.pointer.drag else { return };
        if let Some(head) = self.text_at(*to).map(|under| unit.around(under, &mut self.layouts)) {
            self.selection = Some(origin.start.min(head.start)..origin.end.max(head.end));
        }
    }

    fn release(&mut self, cx: &mut Context) {
        match self.pointer.drag.take() {
            Some(Drag::Text { unit: Unit::Grapheme, from, has_moved: false, .. }) => {
                self.scroll.resume();
                self.click(from, cx);
            }
            Some(Drag::Text { .. }) => match self.selected_text() {
                Some(text) if cx.config.settings.fullscreen_copy_on_select => cx.copy(text),
                Some(_) => {}
                None => self.deselect(),
            },
            Some(Drag::Scrollbar) | None => {}
        }
    }

    fn click(&mut self, at: Position, cx: &mut Context) {
        if let Some(prompt) = self.pinned_prompt().filter(|_| at.y == self.area.y) {
            return self.go_to_block(prompt);
        }
        let Some(shown) = self.scroll.shown.get(usize::from(at.y.saturating_sub(self.area.y))) else { return };
        let (spot, link) = (shown.spot, shown.row().link_at(self.column_of(at)).cloned());
        let Some(block) = self.layouts.transcript.get(spot.block) else { return };
        let is_title = spot.passage == 0 && !matches!(block.kind, Kind::Reply { .. });
        let passage = self.layouts.document(spot.block).and_then(|document| document.passages.get(spot.passage));
        match link {
            Some(url) => open(&url, cx),
            None if is_title || passage.is_some_and(is_more) => self.toggle(spot.block, cx),
            None => {}
        }
    }

    fn column_of(&self, at: Position) -> usize {
        at.x.saturating_sub(self.area.x + self.padding).into()
    }

    /// The grapheme under `at`. Below the rows, the end of the last.
    fn text_at(&self, at: Position) -> Option<Range<Point>> {
        let (shown, column) = match self.scroll.shown.get(usize::from(at.y.saturating_sub(self.area.y))) {
            Some(shown) => (shown, self.column_of(at)),
            None => (self.scroll.shown.last()?, usize::MAX),
        };
        let (places, block) = (shown.row().place_at(column), shown.spot.block);
        Some(Point { block, place: places.start }..Point { block, place: places.end })
    }
}

/// Opens `url` in the browser, or copies it where the browser is on another machine.
fn open(url: &str, cx: &mut Context) {
    let Some(mut command) = browser::opener(url, &cx.config.env) else { return cx.copy(url) };
    let url = url.to_owned();
    cx.flash("Opening the link");
    cx.spawn(command.status(), |status, cx| {
        if !status.is_ok_and(|status| status.success()) {
            cx.copy(url);
        }
    });
}

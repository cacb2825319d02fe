//! Pictures and diagrams on the screen.
//!
//! [`Graphics`] answers at once with what it has, and starts a thread on the first thing that it lacks. There is no
//! queue: when that job ends a frame is drawn, and whatever is in sight by then asks again. Until the first figure
//! shows, nothing is done at all.

mod bitmap;
mod cache;
mod printer;
mod studio;
mod support;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ratatui::layout::{Rect, Size};

use self::bitmap::Bitmap;
pub use self::bitmap::Upload;
use self::cache::Cache;
pub use self::printer::Printer;
use self::studio::{Drawing, Studio};
use self::support::Support;
use super::{Canvas, Context, Waker};
use crate::config::{Config, ImageProtocol as Protocol};
use crate::render::Themes;
use crate::render::diagram::Palette;
use crate::render::figure::{Diagram, Figure, Shown, Slice};

const KEPT_DIAGRAMS: usize = 64;
const KEPT_BYTES: usize = 64 << 20;
/// Keeps the number of bitmaps down, however small they are.
const LEAST_WEIGHT: usize = KEPT_BYTES / 256;
/// tmux does not tell a pane that it is back in sight, so a picture that waits for that has to ask.
const HIDDEN_POLL: Duration = Duration::from_millis(700);

/// Cheap to clone.
#[derive(Clone)]
pub struct Graphics(Rc<RefCell<State>>);

struct State {
    waker: Waker,
    setup: Option<Setup>,
    cell: Option<Size>,
    support: Option<Support>,
    /// Whether the terminal in front of us may have changed.
    is_stale: bool,
    is_busy: bool,
    /// Rises whenever an answer may differ from before.
    version: u64,
    /// Rises when all is forgotten, so that a job from before is ignored.
    epoch: u64,
    /// Text, and its failures, hold for one width.
    drawings: Cache<(Diagram, Option<usize>), Result<Drawing, String>>,
    bitmaps: Cache<(Figure, Size), Result<Bitmap, String>>,
}

struct Setup {
    config: Arc<Config>,
    themes: Themes,
    palette: Palette,
    has_color: bool,
}

impl Graphics {
    pub fn new(waker: Waker) -> Self {
        let (drawings, bitmaps) = (Cache::new(KEPT_DIAGRAMS), Cache::new(KEPT_BYTES));
        let (setup, cell, support, is_stale, is_busy, version, epoch) = Default::default();
        let state = State { waker, setup, cell, support, is_stale, is_busy, version, epoch, drawings, bitmaps };
        Self(Rc::new(state.into()))
    }

    /// Takes up the settings and the theme.
    pub fn configure(&self, cx: &Context) {
        let (state, palette) = (&mut *self.0.borrow_mut(), Palette::new(&cx.theme, cx.appearance));
        let setup = Setup { config: cx.config.clone(), themes: cx.themes(), palette, has_color: cx.theme.has_color() };
        let old = state.setup.replace(setup);
        if old.is_none_or(|old| old.palette != palette || old.config.settings.terminal != cx.config.settings.terminal) {
            state.support = None;
            state.forget();
        }
    }

    /// The pixels of a cell, if the terminal tells.
    pub fn set_cell(&self, cell: Option<Size>) {
        let state = &mut *self.0.borrow_mut();
        if std::mem::replace(&mut state.cell, cell) != cell {
            state.forget();
        }
    }

    /// For when tmux may have been attached from another terminal.
    pub fn look_again(&self) {
        let state = &mut *self.0.borrow_mut();
        state.is_stale = state.support.as_ref().is_some_and(|support| support.tmux_client.is_some());
        state.version += 1;
    }

    pub fn version(&self) -> u64 {
        self.0.borrow().version
    }

    /// What stands for `figure` in `room` columns just now.
    pub fn show(&self, figure: &Figure, room: usize) -> Shown {
        let state = &mut *self.0.borrow_mut();
        let Some(Setup { config, has_color, .. }) = &state.setup else { return Shown::Source };
        let has_color = *has_color;
        let columns = config.settings.terminal.image_width_cells.min(room.try_into().unwrap_or(u16::MAX));
        if state.support.is_none() || state.is_stale {
            state.find_support(Duration::ZERO);
        }
        let Some(studio) = state.studio() else { return Shown::Source };
        let size = match figure {
            Figure::Picture(_) if studio.support.protocol == Protocol::None => return Shown::Source,
            Figure::Picture(_) if !studio.support.has_pixels() && !has_color => return Shown::Source,
            Figure::Picture(picture) => picture.size().map(|size| studio.picture_size(size, columns)).map_err(words),
            Figure::Diagram(diagram) => match state.drawing(diagram, room, &studio) {
                None => return Shown::Source,
                Some(Ok(Drawing::Text(lines))) => return Shown::Text(lines),
                Some(Ok(Drawing::Vector(vector))) => Ok(studio.diagram_size(&vector, room)),
                Some(Err(reason)) => Err(reason),
            },
        };
        match size.map(|size| (size, state.bitmaps.get(&(figure.clone(), size)))) {
            Ok((_, Some(Err(reason)))) => Shown::Refused(reason.clone()),
            Ok((size, _)) => Shown::Cells(size),
            Err(reason) => Shown::Refused(reason),
        }
    }

    /// Draws `slice` in `line`, the whole row that it belongs to, once its pixels are ready.
    pub fn put(&self, slice: &Slice, line: Rect, canvas: &mut Canvas) {
        let state = &mut *self.0.borrow_mut();
        let line = Rect { x: line.x.saturating_add(slice.column), width: slice.size.width, ..line };
        match state.bitmaps.get(&(slice.figure.clone(), slice.size)) {
            Some(Ok(bitmap)) if line.right() <= canvas.buffer.area.right() => bitmap.put(slice.row, line, canvas),
            Some(_) => {}
            None if state.is_busy => {}
            None => state.make_bitmap(slice),
        }
    }
}

impl State {
    fn forget(&mut self) {
        self.drawings.clear();
        self.bitmaps.clear();
        self.epoch += 1;
        self.version += 1;
    }

    fn studio(&self) -> Option<Studio> {
        let Setup { themes, palette, .. } = self.setup.as_ref()?;
        Some(Studio { support: self.support.clone()?, palette: *palette, themes: themes.clone(), cell: self.cell })
    }

    /// Runs `work` on a thread after `delay`, unless another job is under way. `keep` takes in the result.
    fn start<T: Send + 'static>(
        &mut self,
        delay: Duration,
        work: impl FnOnce() -> T + Send + 'static,
        keep: impl FnOnce(T, &mut Self) + Send + 'static,
    ) {
        if std::mem::replace(&mut self.is_busy, true) {
            return;
        }
        let epoch = self.epoch;
        let finish = move |output, cx: &mut Context| {
            let graphics = cx.graphics.clone();
            let state = &mut *graphics.0.borrow_mut();
            (state.is_busy, state.version) = (false, state.version + 1);
            if state.epoch == epoch {
                keep(output, state);
            }
            if let Some(warning) = state.support.as_ref().and_then(|support| support.warning) {
                cx.warn_once(warning.to_owned());
            }
        };
        self.waker.run(move |cx| match delay {
            Duration::ZERO => cx.spawn_blocking(work, finish),
            _ => cx.spawn(tokio::time::sleep(delay), |(), cx| cx.spawn_blocking(work, finish)),
        });
    }

    fn find_support(&mut self, delay: Duration) {
        let Some(config) = self.setup.as_ref().map(|setup| setup.config.clone()) else { return };
        self.start(delay, move || Support::find(&config), |found, state| _ = state.take_support(found));
    }

    /// Whether what was made for the old one can be sent.
    fn take_support(&mut self, found: Support) -> bool {
        let is_same = |old: &Support| (old.protocol, &old.tmux_client) == (found.protocol, &found.tmux_client);
        let is_same = self.support.as_ref().is_some_and(is_same);
        if !is_same {
            self.forget();
        }
        self.is_stale = false;
        !self.support.insert(found).is_hidden && is_same
    }

    fn drawing(&mut self, diagram: &Diagram, room: usize, studio: &Studio) -> Option<Result<Drawing, String>> {
        let known =
            [None, Some(room)].into_iter().find_map(|room| self.drawings.get(&(diagram.clone(), room)).cloned());
        if known.is_none() {
            let (studio, source, diagram) = (studio.clone(), diagram.source.clone(), diagram.clone());
            let work = move || studio.lay_out(&source, room).map_err(words);
            self.start(Duration::ZERO, work, move |drawing, state| {
                let room = (!matches!(drawing, Ok(Drawing::Vector(_)))).then_some(room);
                state.drawings.insert((diagram, room), drawing, 1);
            });
        }
        known
    }

    fn make_bitmap(&mut self, slice: &Slice) {
        let (Some(studio), Some(setup)) = (self.studio(), &self.setup) else { return };
        if studio.support.is_hidden {
            return self.find_support(HIDDEN_POLL);
        }
        let (config, key, size) = (setup.config.clone(), (slice.figure.clone(), slice.size), slice.size);
        let weight = studio.weight(size).max(LEAST_WEIGHT);
        let make: Box<dyn FnOnce() -> Result<Bitmap> + Send> = match slice.figure.clone() {
            Figure::Picture(picture) => Box::new(move || studio.picture(picture.decode()?, size)),
            Figure::Diagram(diagram) => match self.drawings.get(&(diagram, None)).cloned() {
                Some(Ok(Drawing::Vector(vector))) => Box::new(move || studio.diagram(&vector, size)),
                _ => return,
            },
        };
        // The pane must still be in sight when the work is done.
        let work = move || (make().map_err(words), Support::find(&config));
        self.start(Duration::ZERO, work, move |(bitmap, found), state| {
            if state.take_support(found) {
                state.bitmaps.insert(key, bitmap, weight);
            }
        });
    }
}

fn words(error: anyhow::Error) -> String {
    format!("{error:#}")
}

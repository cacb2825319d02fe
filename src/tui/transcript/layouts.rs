//! The rows of a transcript, laid out as they are asked for and kept for a while.
//!
//! Nothing here knows how many rows there are in all: a [`Spot`] names one, and the walk goes from row to row.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use super::drawn;
use super::dress::{Body, Dress};
use crate::config::Mermaid;
use crate::render::figure::Shown;
use crate::render::highlight::Highlighter;
use crate::render::{Document, Place, Row};
use crate::view::{Block, BlockId, Kind, Status, Transcript};

/// With more than these, what the last frame did not use is let go.
const KEPT_BLOCKS: usize = 200;
const KEPT_PASSAGES: usize = 600;

/// A row at the current width. The passage after a block's last is the blank row under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub block: BlockId,
    pub passage: usize,
    pub row: usize,
}

/// A point in the transcript's text, at any width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub block: BlockId,
    pub place: Place,
}

impl Point {
    pub fn start_of(block: BlockId) -> Self {
        Self { block, place: Place::default() }
    }
}

pub struct Layouts {
    pub transcript: Transcript,
    pub dress: Dress,
    pub highlighter: Highlighter,
    width: usize,
    /// Whether the last block has its blank row too.
    pub ends_blank: bool,
    pub bodies_open: bool,
    thinking_open: bool,
    /// The blocks that are open though their kind is closed, or the other way round.
    toggled: HashSet<BlockId>,
    kept: HashMap<BlockId, Laid>,
    frame: u64,
    /// The version of the graphics that the rows of figures are from.
    figures_from: u64,
    /// False for rows that will be printed as text.
    has_pixels: bool,
}

struct Laid {
    made_from: Inputs,
    body: Body,
    rows: HashMap<usize, Rc<[Row]>>,
    used: u64,
}

/// What a block's document depends on, besides a text that only grows.
#[derive(PartialEq)]
struct Inputs {
    version: u64,
    open: bool,
    /// The seconds that a call has run, or how much of a folded thought has streamed.
    progress: u64,
    /// The number of the drawing that an extension made of it.
    drawing: Option<u64>,
}

impl Layouts {
    pub fn new(transcript: Transcript, dress: Dress, highlighter: Highlighter) -> Self {
        let (toggled, kept) = Default::default();
        Self {
            transcript,
            dress,
            highlighter,
            width: 80,
            ends_blank: true,
            bodies_open: false,
            thinking_open: false,
            toggled,
            kept,
            frame: 0,
            figures_from: 0,
            has_pixels: true,
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Starts a frame, in which highlighting may take `time`.
    pub fn begin(&mut self, width: usize, time: Duration, has_pixels: bool) {
        if self.kept.len() > KEPT_BLOCKS {
            self.kept.retain(|_, laid| laid.used == self.frame);
        }
        if std::mem::replace(&mut self.width, width) != width {
            self.kept.values_mut().for_each(|laid| laid.rows.clear());
        }
        let figures = (self.dress.graphics.version(), has_pixels);
        if (self.figures_from, self.has_pixels) != figures {
            (self.figures_from, self.has_pixels) = figures;
            for Laid { body, rows, .. } in self.kept.values_mut() {
                rows.retain(|passage, _| body.document().figure_at(*passage).is_none());
            }
        }
        self.frame += 1;
        self.highlighter.allow(time);
    }

    pub fn redress(&mut self, dress: Dress) {
        self.dress = dress;
        self.kept.clear();
    }

    pub fn is_open(&self, block: &Block) -> bool {
        let by_kind = if matches!(block.kind, Kind::Thinking { .. }) { self.thinking_open } else { self.bodies_open };
        matches!(block.kind, Kind::Reply { .. }) || by_kind != self.toggled.contains(&block.id)
    }

    pub fn toggle(&mut self, id: BlockId) {
        if !self.toggled.remove(&id) {
            self.toggled.insert(id);
        }
    }

    /// Opens or closes all thinking, or all else.
    pub fn toggle_all(&mut self, thinking: bool) {
        *if thinking { &mut self.thinking_open } else { &mut self.bodies_open } ^= true;
        let is_thinking = |block: &Block| matches!(block.kind, Kind::Thinking { .. });
        self.toggled.retain(|id| self.transcript.get(*id).is_some_and(|block| is_thinking(block) != thinking));
    }

    /// Brings block `index` up to date, and gives its id.
    fn lay(&mut self, index: usize) -> BlockId {
        let block = &self.transcript.blocks()[index];
        let open = self.is_open(block);
        let progress = match &block.kind {
            Kind::Call(call) => match call.status() {
                Status::Running { since } => since.elapsed().as_secs(),
                _ => 0,
            },
            Kind::Thinking { text, streaming: true } if !open => text.len() as u64,
            _ => 0,
        };
        let (number, drawing) = self.dress.drawings.of(block, open, self.width).unzip();
        let made_from = Inputs { version: block.version, open, progress, drawing: number };
        match self.kept.get_mut(&block.id).filter(|laid| laid.made_from == made_from) {
            Some(laid) => {
                laid.used = self.frame;
                if let Some(changed) = laid.body.grow(&block.kind) {
                    laid.rows.retain(|passage, _| *passage < changed);
                }
            }
            None => {
                let body = match drawing {
                    Some(drawing) => drawn::body(&drawing, &block.kind, open, &self.dress, &self.transcript),
                    None => self.dress.body(&block.kind, open, &self.transcript),
                };
                self.kept.insert(block.id, Laid { made_from, body, rows: HashMap::new(), used: self.frame });
            }
        }
        block.id
    }

    pub fn document(&mut self, id: BlockId) -> Option<&Document> {
        let id = self.lay(self.transcript.position(id).ok()?);
        self.kept.get_mut(&id).map(|laid| &*laid.body.document())
    }

    fn passages(&mut self, id: BlockId) -> usize {
        self.document(id).map_or(0, |document| document.passages.len())
    }

    /// Whether a blank row follows block `id`. Rows of calls and folded thinking stand together.
    pub fn stands_apart(&self, id: BlockId) -> bool {
        let is_row = |block: &Block| match &block.kind {
            Kind::Call(call) => !call.is_users(),
            Kind::Thinking { .. } | Kind::File(_) => !self.is_open(block),
            _ => false,
        };
        let (blocks, index) = (self.transcript.blocks(), self.transcript.position(id).unwrap_or_default());
        blocks.get(index + 1).map_or(self.ends_blank, |next| !(is_row(&blocks[index]) && is_row(next)))
    }

    pub fn rows(&mut self, id: BlockId, passage: usize) -> Rc<[Row]> {
        let count = self.passages(id);
        let Some(laid) = self.kept.get_mut(&id).filter(|_| passage < count) else {
            let end = Place { passage, offset: 0 };
            let is_blank_row = count > 0 && passage == count && self.stands_apart(id);
            return is_blank_row.then(|| Row { span: end..end, ..Row::default() }).into_iter().collect();
        };
        if let Some(rows) = laid.rows.get(&passage) {
            return rows.clone();
        }
        let (Dress { theme, graphics, mermaid, .. }, document) = (&self.dress, laid.body.document());
        let (draws, may_change) = match (document.figure_at(passage), self.transcript.get(id).map(|block| &block.kind))
        {
            (None, _) => (false, false),
            (Some(figure), Some(Kind::Reply { streaming: true, .. } | Kind::Thinking { streaming: true, .. })) => {
                let draws = *mermaid == Mermaid::Streaming && figure.end() + 1 < count;
                (draws, !draws)
            }
            // Pictures, and the diagrams that the user asked for.
            (_, Some(Kind::Prompt { .. } | Kind::Call(_) | Kind::Notice { .. })) => (true, false),
            _ => (*mermaid != Mermaid::Off, false),
        };
        let show = |figure: &_, room| match graphics.show(figure, room) {
            Shown::Cells(_) if !self.has_pixels => Shown::Source,
            shown => shown,
        };
        let rows: Rc<[Row]> = match draws {
            true => document.rows_with_figures(passage, self.width, theme, &mut self.highlighter, show).into(),
            false => document.rows(passage, self.width, theme, &mut self.highlighter).into(),
        };
        if laid.rows.len() >= KEPT_PASSAGES {
            laid.rows.clear();
        }
        if !self.highlighter.take_put_off() && !may_change {
            laid.rows.insert(passage, rows.clone());
        }
        rows
    }

    /// The first row of `passage` of block `id`, or the first after it.
    fn first_from(&mut self, id: BlockId, passage: usize) -> Option<Spot> {
        let start = self.transcript.position_from(id);
        (start..self.transcript.blocks().len()).find_map(|index| {
            let block = self.transcript.blocks()[index].id;
            let mut passages = if block == id { passage } else { 0 }..=self.passages(block);
            passages.find(|passage| !self.rows(block, *passage).is_empty()).map(|passage| Spot {
                block,
                passage,
                row: 0,
            })
        })
    }

    /// The last row before `passage` of the block at `index`.
    fn last_before(&mut self, index: usize, passage: usize) -> Option<Spot> {
        (0..=index).rev().find_map(|at| {
            let block = self.transcript.blocks().get(at)?.id;
            let end = (self.passages(block) + 1).min(if at == index { passage } else { usize::MAX });
            (0..end)
                .rev()
                .find_map(|passage| Some(Spot { block, passage, row: self.rows(block, passage).len().checked_sub(1)? }))
        })
    }

    pub fn first(&mut self) -> Option<Spot> {
        self.first_from(self.transcript.blocks().front()?.id, 0)
    }

    pub fn last(&mut self) -> Option<Spot> {
        self.last_before(self.transcript.blocks().len().checked_sub(1)?, usize::MAX)
    }

    pub fn next(&mut self, spot: Spot) -> Option<Spot> {
        if spot.row + 1 < self.rows(spot.block, spot.passage).len() {
            return Some(Spot { row: spot.row + 1, ..spot });
        }
        self.first_from(spot.block, spot.passage + 1)
    }

    pub fn previous(&mut self, spot: Spot) -> Option<Spot> {
        match spot.row.checked_sub(1) {
            Some(row) => Some(Spot { row, ..spot }),
            None => self.last_before(self.transcript.position(spot.block).ok()?, spot.passage),
        }
    }

    /// The row that is `distance` below `spot`, or as far as there are rows.
    pub fn step(&mut self, mut spot: Spot, distance: isize) -> Spot {
        for _ in 0..distance.unsigned_abs() {
            let Some(further) = (if distance < 0 { self.previous(spot) } else { self.next(spot) }) else { break };
            spot = further;
        }
        spot
    }

    /// The row that shows `point`, or the nearest if it is gone or folded away.
    pub fn spot_of(&mut self, point: Point) -> Option<Spot> {
        let Point { block, place } = point;
        let width = self.width;
        let passage = match self.document(block).map(|document| &document.passages) {
            Some(passages) if place.passage > passages.len() => 0,
            Some(passages) => {
                passages.get(place.passage).and_then(|passage| passage.host(width)).unwrap_or(place.passage)
            }
            None => 0,
        };
        // A diagram that is drawn has all its rows in its first passage.
        let figure = self.document(block).and_then(|document| document.figure_at(passage));
        let (passage, place) = match figure.map(|figure| *figure.start()) {
            Some(first) if self.rows(block, passage).is_empty() => (first, Place { passage: first, offset: 0 }),
            _ => (passage, place),
        };
        let rows = self.rows(block, passage);
        let row =
            rows.iter().rposition(|row| row.span.start <= place && (row.span.start < row.span.end || place.offset > 0));
        match row {
            Some(row) => Some(Spot { block, passage, row }),
            None => self.first_from(block, passage),
        }
    }

    pub fn point_of(&mut self, spot: Spot) -> Point {
        let place = self.rows(spot.block, spot.passage).get(spot.row).map(|row| row.span.start);
        Point { block: spot.block, place: place.unwrap_or_default() }
    }

    #[cfg(test)]
    pub fn kept(&self) -> (usize, usize) {
        (self.kept.len(), self.kept.values().map(|laid| laid.rows.len()).sum())
    }
}

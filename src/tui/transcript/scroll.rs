//! Which rows show: the last ones, or those from an anchor on.

use std::rc::Rc;

use super::layouts::{Layouts, Point, Spot};
use crate::render::Row;

#[derive(Default)]
pub struct Scroll {
    /// `None` while the view follows the end.
    anchor: Option<Anchor>,
    pub height: usize,
    /// The rows on the screen, from the top.
    pub shown: Vec<Shown>,
    /// Whether the last row is among them.
    pub shows_end: bool,
}

struct Anchor {
    spot: Spot,
    /// The first text that the user sees, at any width, and the rows above it that the pinned prompt covers.
    point: Point,
    covered: isize,
    /// The width at which `spot` is right.
    width: usize,
    /// How much output there was when the view left the end.
    output: usize,
    /// Only a selection holds the view, and it goes back to the end afterwards.
    is_pause: bool,
}

pub struct Shown {
    pub spot: Spot,
    rows: Rc<[Row]>,
}

impl Shown {
    pub fn row(&self) -> &Row {
        &self.rows[self.spot.row]
    }
}

impl Scroll {
    pub fn follow(&mut self) {
        self.anchor = None;
    }

    /// Whether the user has left the end.
    pub fn is_away(&self) -> bool {
        self.anchor.as_ref().is_some_and(|anchor| !anchor.is_pause)
    }

    /// How much output came since the view stopped following, if any of the transcript is below it.
    pub fn unseen(&self, layouts: &Layouts) -> Option<usize> {
        let anchor = self.anchor.as_ref().filter(|_| !self.shows_end)?;
        Some(layouts.transcript.output().saturating_sub(anchor.output))
    }

    pub fn top(&self) -> Option<Spot> {
        self.shown.first().map(|shown| shown.spot)
    }

    /// Keeps what is on the screen in place until [`Self::resume`].
    pub fn pause(&mut self, layouts: &mut Layouts) {
        if let (None, Some(top)) = (&self.anchor, self.top()) {
            self.anchor_at(top, true, layouts);
        }
    }

    pub fn resume(&mut self) {
        self.anchor.take_if(|anchor| anchor.is_pause);
    }

    pub fn go_to(&mut self, top: Spot, layouts: &mut Layouts) {
        self.anchor_at(top, false, layouts);
        self.fill(layouts, false);
    }

    /// Keeps the top row in place while rows open or close.
    pub fn stay(&mut self, layouts: &mut Layouts) {
        if let Some(top) = self.top() {
            self.anchor_at(top, false, layouts);
        }
    }

    pub fn by(&mut self, distance: isize, layouts: &mut Layouts) {
        self.fill(layouts, false);
        if let Some(top) = self.top().filter(|_| distance < 0 || !self.shows_end) {
            let top = layouts.step(top, distance);
            self.go_to(top, layouts);
        }
    }

    /// Scrolls, if it must, to bring `spot` to the middle.
    pub fn reveal(&mut self, spot: Spot, layouts: &mut Layouts) {
        self.fill(layouts, false);
        // The pinned prompt may cover the first row.
        if self.shown.iter().skip(1).any(|shown| shown.spot == spot) {
            return self.pause(layouts);
        }
        let top = layouts.step(spot, -(self.height as isize / 2));
        self.go_to(top, layouts);
    }

    fn anchor_at(&mut self, spot: Spot, is_pause: bool, layouts: &mut Layouts) {
        let output = self.anchor.as_ref().map_or(layouts.transcript.output(), |anchor| anchor.output);
        let covered = isize::from(!is_pause && (spot.passage, spot.row) > (0, 0));
        let first_seen = layouts.step(spot, covered);
        self.anchor = Some(Anchor {
            spot,
            point: layouts.point_of(first_seen),
            covered,
            width: layouts.width(),
            output,
            is_pause,
        });
    }

    /// Works out the rows that show. With `may_follow`, a view that has reached the end follows it again.
    pub fn fill(&mut self, layouts: &mut Layouts, may_follow: bool) {
        let top = self.anchor.as_mut().and_then(|anchor| {
            let Spot { block, passage, row } = anchor.spot;
            if anchor.width != layouts.width() || row >= layouts.rows(block, passage).len() {
                let first_seen = layouts.spot_of(anchor.point)?;
                (anchor.spot, anchor.width) = (layouts.step(first_seen, -anchor.covered), layouts.width());
            }
            Some(anchor.spot)
        });
        self.show_from(top, layouts);
        if self.shown.len() < self.height {
            let top = layouts.last().map(|last| layouts.step(last, 1 - self.height as isize));
            self.show_from(top, layouts);
        }
        match &mut self.anchor {
            Some(_) if self.shows_end && may_follow => self.follow(),
            Some(anchor) if self.shows_end => anchor.output = layouts.transcript.output(),
            _ => {}
        }
    }

    fn show_from(&mut self, mut next: Option<Spot>, layouts: &mut Layouts) {
        self.shown.clear();
        while let Some(spot) = next.filter(|_| self.shown.len() < self.height) {
            let rows = layouts.rows(spot.block, spot.passage);
            // A running call's rows can change between two steps, as its clock does.
            self.shown.extend((spot.row < rows.len()).then_some(Shown { spot, rows }));
            next = layouts.next(spot);
        }
        self.shows_end = next.is_none();
    }
}

//! Finding text in the whole session, folded bodies and earlier pages included.
//!
//! Blocks are read from the newest back, in slices of time, and an earlier page is fetched only when the match that
//! is wanted may be in it.

use std::ops::Range;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};

use super::TranscriptView;
use super::layouts::Point;
use crate::render::{Document, Place};
use crate::tui::{Action, Context, Field, Key};
use crate::view::BlockId;

const SLICE: Duration = Duration::from_millis(8);
/// A slice reads this many blocks however busy the machine is.
const LEAST_BLOCKS: usize = 50;
/// How many matches past the current one are counted.
const LOOKAHEAD: usize = 1000;
const LONGEST_QUERY: usize = 500;

pub struct Search {
    pub field: Field,
    pub pattern: Option<Regex>,
    /// The newest first.
    matches: Vec<Range<Point>>,
    /// The oldest block that has been read.
    read_to: Option<BlockId>,
    is_complete: bool,
    current: Option<usize>,
    wanted: Option<Wanted>,
    /// The end of what was on the screen when the search began, unless that was the end of the transcript.
    origin: Option<Point>,
    /// The block that is open only because the current match is in it.
    opened: Option<BlockId>,
    is_scheduled: bool,
    /// A file is searched downward, and `origin` is then the top of the screen.
    is_downward: bool,
}

#[derive(Clone, Copy)]
enum Wanted {
    /// Past this many, for the keys that were pressed while it was being looked for.
    Nearest(usize),
    Number(usize),
    Oldest,
}

impl Search {
    pub fn current(&self) -> Option<&Range<Point>> {
        self.matches.get(self.current?)
    }

    /// `3/17`, with a `+` while there may be more.
    pub fn count(&self, from_top: bool) -> String {
        match self.current {
            _ if self.pattern.is_none() => String::new(),
            Some(current) => {
                let number = if from_top { self.matches.len() - current } else { current + 1 };
                format!("{number}/{}{}", self.matches.len(), if self.is_complete { "" } else { "+" })
            }
            None if self.is_complete => "no match".into(),
            None => "searching".into(),
        }
    }

    fn restart(&mut self, wanted: Wanted) {
        let query = &self.field.text()[..self.field.text().floor_char_boundary(LONGEST_QUERY)];
        let mut pattern = RegexBuilder::new(&regex::escape(query));
        self.pattern =
            pattern.case_insensitive(!query.contains(char::is_uppercase)).build().ok().filter(|_| !query.is_empty());
        (self.matches, self.read_to, self.is_complete) = (Vec::new(), None, false);
        (self.current, self.wanted) = (None, Some(wanted));
    }

    /// The match that is wanted, if enough has been read to know it.
    fn resolve(&self) -> Option<usize> {
        let (found, otherwise) = match self.wanted? {
            Wanted::Nearest(_) if self.is_downward => {
                let from_top = self.matches.partition_point(|found| Some(found.start) >= self.origin);
                (from_top.wrapping_sub(1), self.matches.len().checked_sub(1))
            }
            Wanted::Nearest(skipped) => {
                let below =
                    self.matches.partition_point(|found| self.origin.is_some_and(|origin| found.start > origin));
                (below + skipped, self.matches.len().checked_sub(1))
            }
            Wanted::Number(number) => (number, self.matches.first().map(|_| 0)),
            Wanted::Oldest => (usize::MAX, self.matches.len().checked_sub(1)),
        };
        if found < self.matches.len() { Some(found) } else { otherwise.filter(|_| self.is_complete) }
    }
}

/// Where `pattern` is in one passage.
pub fn find_in(pattern: &Regex, document: &Document, passage: usize) -> Vec<Range<Place>> {
    let text = document.passages.get(passage).map_or("", |passage| passage.text.text());
    let place = |offset| Place { passage, offset };
    pattern.find_iter(text).map(|found| place(found.start())..place(found.end())).collect()
}

impl TranscriptView {
    pub(super) fn open_search(&mut self) {
        let last = self.scroll.shown.last().filter(|_| !self.scroll.shows_end);
        let origin = last.map(|shown| Point { block: shown.spot.block, place: shown.row().span.end });
        let top = self.scroll.top().map(|top| self.layouts.point_of(top));
        let (origin, is_downward) = (if self.is_file { top } else { origin }, self.is_file);
        self.selection = None;
        self.search.get_or_insert_with(|| Search {
            field: Field::default(),
            pattern: None,
            matches: Vec::new(),
            read_to: None,
            is_complete: false,
            current: None,
            wanted: None,
            origin,
            opened: None,
            is_scheduled: false,
            is_downward,
        });
    }

    pub(super) fn search_key(&mut self, key: Key, cx: &mut Context) -> bool {
        let Some(search) = &mut self.search else { return false };
        let actions = [Action::SearchClose, Action::SearchNext, Action::Search, Action::SearchPrevious];
        let actions = [&actions[..], &[Action::SelectUp, Action::SelectDown]].concat();
        let action = cx.keymap.find(key, &actions).map(|action| match action {
            Action::SearchNext | Action::Search if search.is_downward => Action::SelectDown,
            Action::SearchPrevious if search.is_downward => Action::SelectUp,
            action => action,
        });
        match (action, search.current) {
            (Some(Action::SearchClose), _) => {
                self.search = None;
                self.scroll.resume();
            }
            // Going round reads again, to take in what has been written since.
            (Some(Action::SearchPrevious | Action::SelectDown), Some(0)) => search.restart(Wanted::Oldest),
            (Some(Action::SearchPrevious | Action::SelectDown), Some(current)) => {
                search.wanted = Some(Wanted::Number(current - 1))
            }
            (Some(_), Some(current)) if current + 1 < search.matches.len() || !search.is_complete => {
                search.wanted = Some(Wanted::Number(current + 1));
            }
            (Some(Action::SearchNext | Action::Search | Action::SelectUp), None)
                if let (Some(Wanted::Nearest(skipped)), false) = (search.wanted, search.is_complete) =>
            {
                search.wanted = Some(Wanted::Nearest(skipped + 1));
            }
            (Some(_), _) => search.restart(Wanted::Number(0)),
            (None, _) if cx.keymap.find(key, &[Action::ScrollTop, Action::ScrollBottom]).is_some() => return false,
            (None, _) => {
                let before = search.field.text().to_owned();
                if !search.field.key(key, &cx.keymap) {
                    return false;
                }
                if search.field.text() != before {
                    search.restart(Wanted::Nearest(0));
                }
            }
        }
        self.go_on_searching(cx);
        true
    }

    /// Whether the search took it.
    pub fn paste(&mut self, text: &str, cx: &mut Context) -> bool {
        let Some(search) = &mut self.search else { return false };
        search.field.paste(text);
        search.restart(Wanted::Nearest(0));
        self.go_on_searching(cx);
        true
    }

    pub(super) fn go_on_searching(&mut self, cx: &mut Context) {
        let Some(search) = &mut self.search else { return };
        let Some(pattern) = search.pattern.clone() else { return };
        let (transcript, started) = (&self.layouts.transcript, Instant::now());
        let position = |id| transcript.position_from(id);
        let mut unread = search.read_to.map_or(transcript.blocks().len(), position);
        let has_enough = |search: &Search| {
            search
                .resolve()
                .or(search.current.filter(|_| search.wanted.is_none()))
                .is_some_and(|at| at + LOOKAHEAD < search.matches.len())
        };
        let may_pause_at = unread.saturating_sub(LEAST_BLOCKS);
        while unread > 0 && !has_enough(search) && (unread > may_pause_at || started.elapsed() < SLICE) {
            unread -= 1;
            let block = &transcript.blocks()[unread];
            let mut body = self.layouts.dress.body(&block.kind, true, transcript);
            let document = body.document();
            let found = (0..document.passages.len()).flat_map(|passage| find_in(&pattern, document, passage));
            let point = |place| Point { block: block.id, place };
            search.matches.extend(found.map(|places| point(places.start)..point(places.end)).rev());
            search.read_to = Some(block.id);
        }
        search.is_complete = unread == 0 && transcript.earlier().is_none();
        if unread > 0 && !has_enough(search) && !std::mem::replace(&mut search.is_scheduled, true) {
            self.soon(cx, Self::search_on_schedule);
        }
        let Some(search) = &mut self.search else { return };
        match search.resolve() {
            Some(found) => {
                (search.current, search.wanted) = (Some(found), None);
                self.show_match();
            }
            None if search.wanted.is_some() && unread == 0 => self.load_earlier(cx),
            None => {}
        }
    }

    fn search_on_schedule(&mut self, cx: &mut Context) {
        self.search.iter_mut().for_each(|search| search.is_scheduled = false);
        self.go_on_searching(cx);
    }

    /// Scrolls to the current match, and opens its block if the match would not show otherwise.
    fn show_match(&mut self) {
        let Some(search) = &mut self.search else { return };
        let Some(found) = search.current().cloned() else { return };
        let (layouts, Point { block, place }) = (&mut self.layouts, found.start);
        if let Some(opened) = search.opened.take() {
            layouts.toggle(opened);
        }
        let is_whole = |row: &crate::render::Row| row.columns_of(place..found.end.place).next().is_some();
        let is_titled = place.passage == 0 && layouts.rows(block, 0).iter().any(is_whole);
        if !is_titled && layouts.transcript.get(block).is_some_and(|block| !layouts.is_open(block)) {
            layouts.toggle(block);
            search.opened = Some(block);
        }
        if let Some(spot) = layouts.spot_of(found.start) {
            self.scroll.reveal(spot, layouts);
            self.scroll.stay(layouts);
        }
    }
}

//! Putting the rows that show on the canvas, with the selection, the matches and what lies over them.

use std::ops::Range;
use std::time::Duration;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::layouts::Point;
use super::{TranscriptView, search, selection};
use crate::config::Scrollbar;
use crate::render::{Place, Row, text};
use crate::tui::widgets::hint_line;
use crate::tui::{Action, Canvas, Context};
use crate::view::{BlockId, Kind};

const HIGHLIGHTING_PER_FRAME: Duration = Duration::from_millis(4);
const HIGHLIGHTING_ON_EXIT: Duration = Duration::from_millis(20);
/// The most that is left in the terminal's scrollback.
const DUMPED_ROWS: usize = 2000;
/// The next page is fetched when the top is this few blocks from the first.
const PREFETCH_BLOCKS: usize = 40;
/// With less, the margins, the last blank row and the pinned prompt are shed.
const ROOMY: (u16, u16) = (16, 5);

impl TranscriptView {
    pub fn draw(&mut self, whole: Rect, canvas: &mut Canvas, cx: &Context) {
        let whole = whole.intersection(canvas.buffer.area);
        self.area = Rect { height: whole.height.saturating_sub(self.search.is_some().into()), ..whole };
        self.padding = if whole.width >= ROOMY.0 { cx.config.settings.output_pad.min(1) } else { 0 };
        self.layouts.begin((whole.width - 2 * self.padding).into(), HIGHLIGHTING_PER_FRAME, true);
        self.layouts.ends_blank = self.area.height >= ROOMY.1;
        self.scroll.height = self.area.height.into();
        let is_held = self.selection.is_some() || self.search.is_some() || self.pointer.is_down();
        self.scroll.fill(&mut self.layouts, !is_held && !self.is_file);

        for (shown, line) in self.scroll.shown.iter().zip(self.area.rows()) {
            put(shown.row(), line, self.padding, canvas);
            if let Some(slice) = &shown.row().slice {
                cx.graphics.put(slice, Rect { x: line.x + self.padding, ..line }, canvas);
            }
        }
        self.draw_marks(canvas, cx);
        self.draw_pinned_prompt(canvas);
        self.draw_scrollbar(canvas, cx);
        self.draw_search(Rect { y: self.area.bottom(), height: whole.height - self.area.height, ..whole }, canvas, cx);

        let transcript = &self.layouts.transcript;
        let above = self.scroll.top().and_then(|top| transcript.position(top.block).ok()).unwrap_or(0);
        let is_near = above == 0 || (self.scroll.is_away() && above < PREFETCH_BLOCKS);
        if is_near && !self.area.is_empty() && !self.is_loading && transcript.earlier().is_some() {
            self.soon(cx, Self::load_earlier);
        }
    }

    /// The end of the transcript, to leave in the terminal's scrollback.
    pub fn dump(&mut self, width: u16, cx: &Context) -> Vec<Line<'static>> {
        let (shown_width, layouts) = (self.layouts.width(), &mut self.layouts);
        layouts.begin(width.into(), HIGHLIGHTING_ON_EXIT, false);
        let (mut lines, mut next) = (Vec::new(), layouts.last());
        while let Some(spot) = next.filter(|_| lines.len() < DUMPED_ROWS) {
            lines.extend(layouts.rows(spot.block, spot.passage).get(spot.row).map(Row::to_line));
            next = layouts.previous(spot);
        }
        if next.is_some() || layouts.transcript.earlier().is_some() {
            lines.push(Span::styled("… the session has more before this", cx.theme.style("hint")).into());
        }
        layouts.begin(shown_width, HIGHLIGHTING_PER_FRAME, true);
        lines.reverse();
        lines
    }

    fn draw_marks(&mut self, canvas: &mut Canvas, cx: &Context) {
        let mut found = None;
        for (shown, line) in self.scroll.shown.iter().zip(self.area.rows()) {
            let (block, row) = (shown.spot.block, shown.row());
            let mut mark = |places: Range<Place>, scope: &str| {
                for columns in row.columns_of(places) {
                    let cells =
                        Rect { x: line.x + self.padding + columns.start as u16, width: columns.len() as u16, ..line };
                    canvas.buffer.within(line).set_style(cells.intersection(line), cx.theme.style(scope));
                }
            };
            let in_block = |range: Option<&Range<Point>>| selection::within(range?, block);
            if let Some(pattern) = self.search.as_ref().and_then(|search| search.pattern.as_ref()) {
                let mut passages: Vec<usize> =
                    row.pieces.iter().filter_map(|piece| Some(piece.source?.passage)).collect();
                passages.dedup();
                for passage in passages {
                    found.take_if(|(key, _): &mut (_, Vec<Range<Place>>)| *key != (block, passage));
                    let Some(document) = self.layouts.document(block) else { continue };
                    let (_, matches) =
                        found.get_or_insert_with(|| ((block, passage), search::find_in(pattern, document, passage)));
                    let near =
                        matches.iter().filter(|places| places.end > row.span.start && places.start < row.span.end);
                    near.for_each(|places| mark(places.clone(), "search.match"));
                }
            }
            in_block(self.search.as_ref().and_then(search::Search::current))
                .into_iter()
                .for_each(|places| mark(places, "search.current"));
            in_block(self.selection.as_ref()).into_iter().for_each(|places| mark(places, "selection"));
            if self.marked == Some(block) && shown.spot.passage == 0 {
                canvas.buffer.within(line).set_style(line, cx.theme.style("selection"));
            }
        }
    }

    /// The prompt of the turn at the top, when the user has scrolled away from it.
    pub(super) fn pinned_prompt(&self) -> Option<BlockId> {
        let top = self.scroll.top().filter(|_| self.scroll.is_away() && self.area.height >= ROOMY.1)?;
        let transcript = &self.layouts.transcript;
        let is_prompt = |id| transcript.get(id).is_some_and(|block| matches!(block.kind, Kind::Prompt { .. }));
        let shows_one = self.scroll.shown.iter().take(2).any(|shown| is_prompt(shown.spot.block));
        transcript.prompt_before(top.block).filter(|_| !shows_one && !self.is_selecting_at_top())
    }

    fn is_selecting_at_top(&self) -> bool {
        let top = self.scroll.shown.first().map(|shown| Point { block: shown.spot.block, place: shown.row().span.end });
        self.selection.as_ref().zip(top).is_some_and(|(selection, top)| selection.contains(&top))
    }

    fn draw_pinned_prompt(&mut self, canvas: &mut Canvas) {
        let prompt = self.pinned_prompt().and_then(|id| self.layouts.transcript.get(id));
        let Some(Kind::Prompt { text, .. }) = prompt.map(|block| &block.kind) else { return };
        let (dress, width, line) = (&self.layouts.dress, self.layouts.width(), Rect { height: 1, ..self.area });
        canvas.clear(line);
        for row in dress.pinned(text).rows(0, width, &dress.theme, &mut self.layouts.highlighter) {
            put(&row, line, self.padding, canvas);
        }
    }

    pub(super) fn has_scrollbar(&self, cx: &Context) -> bool {
        let is_wanted = match cx.config.settings.fullscreen_scrollbar {
            Scrollbar::Auto => self.scroll.is_away() && !self.scroll.shows_end,
            Scrollbar::Always => self.scroll.shown.len() == self.scroll.height,
            Scrollbar::Hidden => false,
        };
        is_wanted && self.padding > 0 && self.area.height >= ROOMY.1
    }

    /// Rows are not counted, so the thumb stands where the top is among the blocks that are loaded.
    fn draw_scrollbar(&mut self, canvas: &mut Canvas, cx: &Context) {
        let Some(top) = self.scroll.top().filter(|_| self.has_scrollbar(cx)) else { return };
        let passages = self.layouts.document(top.block).map_or(0, |document| document.passages.len());
        let transcript = &self.layouts.transcript;
        let above =
            transcript.position(top.block).unwrap_or_default() as f64 + top.passage as f64 / (passages + 1) as f64;
        let fraction = if self.scroll.shows_end { 1.0 } else { above / transcript.blocks().len() as f64 };
        let y = self.area.y + (fraction * f64::from(self.area.height - 2)).round() as u16;
        for y in [y, y + 1] {
            canvas.buffer.at((self.area.right() - 1, y).into()).set_symbol("▐").set_style(cx.theme.style("gutter"));
        }
    }

    /// The scrollbar's reckoning, the other way round.
    pub(super) fn scroll_to_fraction(&mut self, y: u16) {
        let blocks = self.layouts.transcript.blocks();
        let fraction = f64::from(y.saturating_sub(self.area.y)) / f64::from(self.area.height.max(2) - 1);
        let above = fraction * blocks.len() as f64;
        let Some(block) = blocks.get(above as usize).map(|block| block.id) else { return self.scroll.follow() };
        let passages = self.layouts.document(block).map_or(0, |document| document.passages.len());
        let place = Place { passage: (above.fract() * passages as f64) as usize, offset: 0 };
        if let Some(spot) = self.layouts.spot_of(Point { block, place }) {
            self.scroll.go_to(spot, &mut self.layouts);
        }
    }

    fn draw_search(&self, line: Rect, canvas: &mut Canvas, cx: &Context) {
        let Some(search) = self.search.as_ref().filter(|_| !line.is_empty()) else { return };
        let (label, count) = (" Find: ", search.count(self.is_file));
        let keys = match self.is_file {
            true => [(Action::SearchNext, "next"), (Action::SelectUp, "back"), (Action::SearchClose, "close")],
            false => [(Action::SearchNext, "earlier"), (Action::SelectDown, "later"), (Action::SearchClose, "close")],
        };
        let taken = label.len() + text::width(search.field.text()).max(10) + count.len() + 4;
        let mut right = Line::from(Span::styled(format!(" {count}  "), cx.theme.style("text")));
        right.extend(hint_line(keys, usize::from(line.width).saturating_sub(taken), cx).spans);
        right.push_span(" ");
        let (left, right_width) =
            ((label.len() as u16).min(line.width / 2), (right.width() as u16).min(line.width / 4 * 3));
        canvas.buffer.within(line).set_style(line, cx.theme.style("prompt"));
        canvas.line(Rect { width: left, ..line }, &Span::styled(label, cx.theme.style("label")).into());
        canvas.line(Rect { x: line.right() - right_width, width: right_width, ..line }, &right);
        let field = Rect { x: line.x + left, width: line.width.saturating_sub(left + right_width), ..line };
        if !field.is_empty() {
            search.field.draw(field, canvas, cx.theme.style("text"));
        }
    }
}

fn put(row: &Row, line: Rect, padding: u16, canvas: &mut Canvas) {
    if row.fill != Style::new() {
        canvas.buffer.within(line).set_style(line, row.fill);
    }
    let mut x = line.x + padding;
    for piece in &row.pieces {
        let (start, rest) = (x, Rect { x, width: line.right().saturating_sub(x), ..line });
        let words = if piece.text.contains('\t') { &piece.text.replace('\t', text::TAB) } else { &piece.text };
        x = canvas.write(rest, words, row.fill.patch(piece.style));
        if let Some(url) = piece.link.as_ref().filter(|_| x > start) {
            canvas.link(Rect { x: start, width: x - start, ..line }, url.clone());
        }
    }
}

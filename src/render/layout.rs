//! Fitting the passages of a document to a width.

use ratatui::style::Style;
use ratatui::text::Line;

use super::highlight::Highlighter;
use super::row::Painted;
use super::styled::{Run, layer};
use super::{Cut, Document, Margin, Passage, Row, Shape, Theme, Title, link, text};

const PROSE_WIDTH: usize = 100;
/// What each side of a diff needs for them to stand side by side.
const SIDE_WIDTH: usize = 80;
/// With less room than this for text, what stands beside it is shed.
const LEAST_ROOM: usize = 6;
const LINE_FEED: &str = " ↵ ";

impl Passage {
    /// Where a diff has two sides, the passage whose rows show this one.
    pub fn host(&self, width: usize) -> Option<usize> {
        let Shape::Compared { old, new } = self.shape else { return None };
        old.or(new).filter(|_| width >= 2 * (SIDE_WIDTH + self.margin.first.width()))
    }
}

impl Document {
    /// The rows of passage `index`. There are none if another passage shows it at this width.
    pub fn rows(&mut self, index: usize, width: usize, theme: &Theme, highlighter: &mut Highlighter) -> Vec<Row> {
        let Some(passage) = self.passages.get(index) else { return Vec::new() };
        if let (Some(host), &Shape::Compared { old, new }) = (passage.host(width), &passage.shape) {
            if host != index {
                return Vec::new();
            }
            let mut side = |index| self.own_rows(index, width / 2 - 1, theme, highlighter);
            let (old, new) = (old.map(&mut side), new.map(&mut side));
            return side_by_side(old.unwrap_or_default(), new.unwrap_or_default(), width / 2, theme);
        }
        self.own_rows(index, width, theme, highlighter)
    }

    /// Every row, for text that is short and does not scroll.
    pub fn lines(&mut self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut highlighter = Highlighter::blocking();
        let rows = (0..self.passages.len()).flat_map(|index| self.rows(index, width, theme, &mut highlighter));
        rows.map(|row| row.to_line()).collect()
    }

    fn own_rows(&mut self, index: usize, width: usize, theme: &Theme, highlighter: &mut Highlighter) -> Vec<Row> {
        let runs = self.paint(index, theme, highlighter);
        let Passage { margin, text, base, shape, .. } = &self.passages[index];
        let painted = Painted { passage: index, text: text.text(), runs };
        let none = Margin::default();
        let margin =
            if width >= margin.first.width() + LEAST_ROOM || matches!(shape, Shape::Title(_)) { margin } else { &none };
        let room = |width: usize| width.saturating_sub(margin.first.width());
        let mut rows = match shape {
            Shape::Prose | Shape::Gap => {
                wrapped(&painted, room(width.min(PROSE_WIDTH)).max(room(width).min(LEAST_ROOM)))
            }
            Shape::Picture(_) => Vec::new(),
            Shape::Code => wrapped(&painted, room(width)),
            Shape::Compared { .. } => {
                // Only the text is tinted, so that the two sides of a row can differ.
                let mut rows = wrapped(&painted, room(width));
                rows.iter_mut().filter(|_| base.bg.is_some()).for_each(|row| row.pad_to(room(width), *base));
                rows
            }
            Shape::Rule => {
                let mut row = painted.row(0..painted.text.len());
                row.decorate(&"─".repeat(room(width.min(PROSE_WIDTH))), theme.style("rule"));
                vec![row]
            }
            Shape::Title(title) => titled(&painted, title, room(width), theme),
            Shape::Cells { table, row } => self.tables[*table].rows(&painted, *row, room(width), theme),
        };
        for (number, row) in rows.iter_mut().enumerate() {
            let mut lead = Row::default();
            lead.decorate_with(if number == 0 { &margin.first } else { &margin.rest });
            row.pieces.splice(..0, lead.pieces);
            row.fill.bg = base.bg.filter(|_| !matches!(shape, Shape::Compared { .. }));
        }
        rows
    }

    fn paint(&mut self, index: usize, theme: &Theme, highlighter: &mut Highlighter) -> Vec<Run> {
        let passage = &self.passages[index];
        let text = passage.text.text();
        let mut runs = vec![Run { range: 0..text.len(), style: passage.base, link: None }];
        if let Some((listing, line)) = passage.listed.filter(|_| theme.has_color()) {
            let listing = &mut self.listings[listing];
            let line_of = |line: usize| listing.passages.get(line).map(|index| self.passages[*index].text.text());
            let tokens = highlighter.line(&listing.language, &mut listing.progress, line, line_of);
            let run = |(range, scope)| Run { range, style: theme.style(scope), link: None };
            runs = layer(runs, &tokens.into_iter().map(run).collect::<Vec<_>>());
        }
        let style = if passage.shape == Shape::Prose { theme.style("markdown.link") } else { Style::new() };
        let urls = link::find(text).map(|range| Run { link: link::target(&text[range.clone()]), range, style });
        // A link's own target lies over any address that its text shows.
        layer(layer(runs, &urls.collect::<Vec<_>>()), passage.text.runs())
    }
}

fn wrapped(painted: &Painted, room: usize) -> Vec<Row> {
    let row = |range: std::ops::Range<usize>| {
        let mut row = painted.row(range.clone());
        row.quote(painted, range, room);
        row
    };
    painted.breaks(0..painted.text.len(), room).into_iter().map(row).collect()
}

fn titled(painted: &Painted, title: &Title, room: usize, theme: &Theme) -> Vec<Row> {
    let text = painted.text;
    let outcome = if title.outcome.text().is_empty() { 0 } else { title.outcome.width() + 2 };
    let beside_outcome = room.saturating_sub(outcome);
    let has_note = beside_outcome >= title.note.width() + LEAST_ROOM.min(text.len());
    let own = beside_outcome - if has_note { title.note.width() } else { 0 };
    let muted = theme.style("muted");
    let mut rows = vec![painted.row(0..text.len())];
    match title.cut {
        Cut::Never if own >= LEAST_ROOM => rows = wrapped(painted, own),
        Cut::Start if !text.contains('\n') => {
            let shown = text::clip_start(text, own);
            let kept = if shown == text { text } else { shown.strip_prefix('…').unwrap_or_default() };
            rows[0].decorate(&shown[..shown.len() - kept.len()], muted);
            rows[0].quote(painted, text.len() - kept.len()..text.len(), own);
        }
        _ => clip_lines(&mut rows[0], painted, own, muted),
    }
    if let Some(last) = rows.last_mut().filter(|_| has_note) {
        last.decorate_with(&title.note);
    }
    if outcome > 0 {
        rows[0].pad_to(room.saturating_sub(title.outcome.width()), Style::new());
        rows[0].decorate_with(&title.outcome);
    }
    rows
}

/// As many lines as fit, side by side, and `…` if that is not all.
fn clip_lines(row: &mut Row, painted: &Painted, room: usize, muted: Style) {
    let mut start = 0;
    for line in painted.text.split('\n') {
        let end = start + line.len();
        let range = if start == 0 { 0..end } else { end - line.trim_start().len()..end };
        let separator = if start == 0 { "" } else { LINE_FEED };
        start = end + 1;
        let more = usize::from(end < painted.text.len());
        let left = room.saturating_sub(row.width() + text::width(separator));
        if range.is_empty() {
            continue;
        }
        if left > 1 {
            row.decorate(separator, muted);
        }
        let fits = text::fitting(&painted.text[range.clone()], left.saturating_sub(more)) == range.len();
        if fits && (left > 1 || separator.is_empty()) {
            row.quote(painted, range, left);
        } else {
            row.quote(painted, range, left.saturating_sub(1));
            return row.decorate(if room > 0 { "…" } else { "" }, muted);
        }
    }
}

fn side_by_side(old: Vec<Row>, new: Vec<Row>, half: usize, theme: &Theme) -> Vec<Row> {
    let count = old.len().max(new.len());
    let (mut old, mut new) = (old.into_iter(), new.into_iter());
    let bar = || {
        let mut row = Row::default();
        row.decorate("│", theme.style("gutter"));
        row
    };
    let pair = |_| {
        let (old, new) = (old.next(), new.next());
        let span = old.as_ref().or(new.as_ref()).map(|row| row.span.clone()).unwrap_or_default();
        let (mut row, right) = (old.unwrap_or_else(bar), new.unwrap_or_else(bar));
        row.pad_to(half, Style::new());
        row.pieces.extend(right.pieces);
        Row { span: span.start..span.end.max(right.span.end), ..row }
    };
    (0..count).map(pair).collect()
}

//! The parts that overlays and panes share: rules, hints, paragraphs, and the cutting up of an area.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Action, Canvas, Context};
use crate::render::{Theme, markdown, text};

const HINT_SEPARATOR: &str = " · ";
/// More than a preview can show.
const MOST_BYTES: usize = 8 * 1024;

/// The top row: a title, a count, and the keys that matter most.
pub fn draw_rule(area: Rect, title: &str, count: &str, hint: Line, canvas: &mut Canvas, theme: &Theme) {
    let mut left = Line::from(Span::styled(text::one_line(title), theme.style("rule.title")));
    if !count.is_empty() {
        left.push_span(Span::styled(format!(" {count}"), theme.style("hint")));
    }
    canvas.rule(area, theme.style("rule"), left, hint);
}

/// The cells that a rule leaves for hints beside this title and count.
pub fn room_for_hints(area: Rect, title: &str, count: &str) -> usize {
    const DASHES_AND_SPACES: usize = 10;
    usize::from(area.width).saturating_sub(text::width(title) + count.len() + DASHES_AND_SPACES)
}

/// As many of `hints` as have a key and fit in `room`.
pub fn hint_line<'a>(hints: impl IntoIterator<Item = (Action, &'a str)>, room: usize, cx: &Context) -> Line<'static> {
    key_line(hints.into_iter().map(|(action, words)| (cx.keymap.hint(action), words)), room, &cx.theme)
}

/// [`hint_line`] for keys that are already spelled.
pub fn key_line<'a>(hints: impl IntoIterator<Item = (String, &'a str)>, room: usize, theme: &Theme) -> Line<'static> {
    let mut line = Line::default();
    for (key, words) in hints {
        let separator = if line.spans.is_empty() { "" } else { HINT_SEPARATOR };
        if !key.is_empty() && line.width() + text::width(&format!("{separator}{key} {words}")) <= room {
            line.push_span(Span::styled(separator, theme.style("hint")));
            line.push_span(Span::styled(key, theme.style("hint.key")));
            line.push_span(Span::styled(format!(" {words}"), theme.style("hint")));
        }
    }
    line
}

/// `… 16 more lines · ctrl+o`: what is hidden, and the key that shows it if there is one.
pub fn more(what: &str, key: &str) -> String {
    format!("… {what}{}{key}", if key.is_empty() { "" } else { HINT_SEPARATOR })
}

pub fn draw_lines(area: Rect, lines: &[Line], canvas: &mut Canvas) {
    area.rows().zip(lines).for_each(|(row, line)| canvas.line(row, line));
}

/// `text` made inert and wrapped. Only as much of it is read as a preview could show.
pub fn paragraph(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    let rows = text::wrap(&text[..text.floor_char_boundary(MOST_BYTES)], width);
    rows.into_iter().map(|row| Line::styled(row, style)).collect()
}

/// The start of a model's Markdown. Fences lose their language, since a frame cannot wait for a grammar to load.
pub fn markdown_start(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let lines = text[..text.floor_char_boundary(MOST_BYTES)].lines().map(|line| {
        let rest = line.trim_start_matches([' ', '\t', '>', '-', '*']);
        let tag = rest.trim_start_matches(['`', '~']);
        if rest.len() - tag.len() >= 3 && !tag.contains('`') { &line[..line.len() - tag.len()] } else { line }
    });
    markdown::lines(&Vec::from_iter(lines).join("\n"), width, theme)
}

/// Takes up to `height` rows off the top of `area`.
pub fn take_rows(area: &mut Rect, height: usize) -> Rect {
    let taken = Rect { height: height.min(area.height.into()) as u16, ..*area };
    (area.y, area.height) = (taken.bottom(), area.height - taken.height);
    taken
}

/// Cuts up to `rows` off the bottom of `area`.
pub fn cut_bottom(area: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// `area` less `by` columns on the left and one on the right.
pub fn inset(area: Rect, by: u16) -> Rect {
    Rect { x: area.x + by.min(area.width), width: area.width.saturating_sub(by + 1), ..area }
}

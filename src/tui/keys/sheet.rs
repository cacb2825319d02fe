//! The key sheet behind `?` and `/hotkeys`, from the live keymap.

use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};

use super::{Action, Group, Key, Keymap};
use crate::render::{Theme, text};
use crate::tui::widgets::{draw_rule, hint_line};
use crate::tui::{Canvas, Context, Flow, Mouse, MouseKind, Overlay};

const COLUMN_WIDTH: u16 = 55;
const KEY_WIDTH: usize = 20;
const WHEEL_ROWS: isize = 3;

pub struct Sheet {
    /// A heading has no keys.
    entries: Vec<(String, &'static str)>,
    /// The character that opened the sheet, in case it was the start of a prompt.
    typed: Option<char>,
    top: usize,
    page: isize,
}

impl Sheet {
    pub fn new(keymap: &Keymap, typed: Option<char>) -> Self {
        let mut entries = Vec::new();
        let mut section = |title, bindings: Vec<(Action, &[Key])>| {
            let mut bound = bindings.into_iter().filter(|(_, keys)| !keys.is_empty()).peekable();
            entries.extend(bound.peek().map(|_| [(String::new(), title)]).into_iter().flatten());
            entries.extend(bound.map(|(action, keys)| (spell(keys), action.description())));
        };
        section("Normal mode", keymap.normal().iter().map(|(action, keys)| (*action, &keys[..])).collect());
        for group in Group::ALL {
            section(group.title(), group.actions().iter().map(|action| (*action, keymap.keys(*action))).collect());
        }
        Self { entries, typed, top: 0, page: 1 }
    }

    /// Each section goes under the shortest of as many columns as fit.
    fn rows(&self, width: u16) -> Vec<Vec<Option<&(String, &'static str)>>> {
        let columns = usize::from(width / COLUMN_WIDTH).max(1);
        let mut filled = vec![Vec::new(); columns];
        for section in self.entries.chunk_by(|_, next| !next.0.is_empty()) {
            if let Some(shortest) = filled.iter_mut().min_by_key(|column| column.len()) {
                shortest.extend([None].into_iter().chain(section.iter().map(Some)));
            }
        }
        let height = filled.iter().map(Vec::len).max().unwrap_or(0);
        (1..height).map(|y| filled.iter().map(|column| column.get(y).copied().flatten()).collect()).collect()
    }

    fn scroll(&mut self, rows: isize) -> Flow {
        self.top = self.top.saturating_add_signed(rows);
        Flow::Stay
    }
}

/// The first key, and as many others as fit beside it.
fn spell(keys: &[Key]) -> String {
    keys.iter()
        .map(Key::to_string)
        .reduce(|all, key| if all.len() + key.len() + 2 < KEY_WIDTH { format!("{all}, {key}") } else { all })
        .unwrap_or_default()
}

fn entry_line((keys, words): &(String, &'static str), width: usize, theme: &Theme) -> Line<'static> {
    if keys.is_empty() {
        return Line::styled(*words, theme.style("accent"));
    }
    let keys = format!("{keys:<0$} ", KEY_WIDTH.min(width / 2));
    let words = text::clip(words, width.saturating_sub(text::width(&keys)));
    Line::from(vec![Span::styled(keys, theme.style("key")), Span::styled(words, theme.style("text"))])
}

impl Overlay for Sheet {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        match cx.keymap.find(key, Group::List.actions()) {
            Some(Action::SelectUp) => self.scroll(-1),
            Some(Action::SelectDown) => self.scroll(1),
            Some(Action::SelectPageUp) => self.scroll(-self.page),
            Some(Action::SelectPageDown) => self.scroll(self.page),
            Some(_) => Flow::Close,
            None if cx.keymap.is(key, Action::Help) => Flow::Close,
            None => {
                let typed = self.typed.zip(key.text());
                typed.into_iter().flat_map(<[char; 2]>::from).for_each(|typed| cx.draft.editor.type_character(typed));
                Flow::Close
            }
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context) -> Flow {
        cx.draft.paste(text);
        Flow::Close
    }

    fn mouse(&mut self, mouse: Mouse, _cx: &mut Context) -> Flow {
        match mouse.kind {
            MouseKind::ScrollUp => self.scroll(-WHEEL_ROWS),
            MouseKind::ScrollDown => self.scroll(WHEEL_ROWS),
            _ => Flow::Stay,
        }
    }

    fn height(&self, room: Size) -> u16 {
        1 + self.rows(room.width).len() as u16
    }

    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        let shown = usize::from(area.height - 1);
        let hidden = self.rows(area.width).len().saturating_sub(shown);
        (self.top, self.page) = (self.top.min(hidden), shown.cast_signed().max(1));
        let more = (self.top < hidden).then_some((Action::SelectDown, "more"));
        let hints = hint_line(more.into_iter().chain([(Action::Cancel, "close")]), usize::from(area.width) * 2 / 3, cx);
        draw_rule(area, "Keys", "", hints, canvas, &cx.theme);
        for (row, y) in self.rows(area.width).iter().skip(self.top).zip(area.y + 1..area.bottom()) {
            let width = area.width / row.len() as u16;
            for (entry, column) in row.iter().zip(0..) {
                let cell = Rect::new(area.x + column * width + 1, y, width.saturating_sub(2), 1);
                entry.iter().for_each(|entry| canvas.line(cell, &entry_line(entry, cell.width.into(), &cx.theme)));
            }
        }
    }
}

//! The start of the selected file, read and highlighted off the UI thread.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use ratatui::text::{Line, Span};

use super::Completer;
use crate::render::{Theme, amount, highlight, text};
use crate::repo::files::{Head, head};
use crate::tui::Context;

const MOST_LINES: usize = 20;
const MOST_COLUMNS: usize = 200;

#[derive(Default)]
pub struct Preview {
    /// They stay until those of the next file are ready, so that nothing flickers.
    pub lines: Vec<Line<'static>>,
    /// As of the last frame. Nothing is read for a screen that could not show it.
    pub has_room: Cell<bool>,
    wanted: Option<PathBuf>,
    is_reading: bool,
}

impl Preview {
    pub fn want(&mut self, path: PathBuf, cx: &mut Context) {
        self.wanted = self.has_room.get().then_some(path);
        self.read_next(cx);
    }

    fn read_next(&mut self, cx: &mut Context) {
        let Some(path) = self.wanted.take_if(|_| !self.is_reading) else { return };
        self.is_reading = true;
        let theme = cx.theme.clone();
        cx.spawn_blocking(
            move || lines_of(&path, &theme),
            |lines, cx| {
                cx.change(|completer: &mut Completer, cx| {
                    (completer.preview.lines, completer.preview.is_reading) = (lines, false);
                    completer.preview.read_next(cx);
                });
            },
        );
    }
}

fn lines_of(path: &Path, theme: &Theme) -> Vec<Line<'static>> {
    let remark = |words: String| vec![Line::styled(words, theme.style("picker.detail"))];
    match head(path) {
        Ok(Head::Text(start)) if start.is_empty() => remark("Empty file".into()),
        Ok(Head::Text(start)) => {
            let shown = start.lines().take(MOST_LINES).map(|line| text::clip(line, MOST_COLUMNS));
            let source = text::inert(&shown.collect::<Vec<_>>().join("\n")).replace('\t', text::TAB);
            let mut lines = highlight::preview(&source, &path.to_string_lossy(), theme);
            for (number, line) in (1..).zip(&mut lines) {
                line.spans.insert(0, Span::styled(format!("{number:>2} "), theme.style("gutter")));
            }
            lines
        }
        Ok(Head::Folder(names)) if names.is_empty() => remark("Empty folder".into()),
        Ok(Head::Folder(names)) => names.iter().take(MOST_LINES).map(|name| Line::raw(text::one_line(name))).collect(),
        Ok(Head::Binary { bytes }) => remark(format!("Binary file, {} bytes", amount::tokens(bytes))),
        Ok(Head::Special) => remark("A pipe, socket or device".into()),
        Err(error) => remark(format!("Cannot read it: {}", error.kind())),
    }
}

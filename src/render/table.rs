//! Tables: columns where they fit, and `name: value` rows where they do not.

use std::ops::Range;

use pulldown_cmark::Alignment;
use ratatui::style::Style;

use super::row::Painted;
use super::{Row, Theme, text};

const GAP: usize = 2;
/// A column is squeezed to its longest word, but no further than the first and whatever the word beyond the second.
const SQUEEZED: (usize, usize) = (12, 24);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Columns {
    columns: Vec<Column>,
    /// The header's passage.
    pub first_passage: usize,
    /// Rows so far, the header included.
    pub length: usize,
}

#[derive(Clone, Debug, PartialEq)]
struct Column {
    name: String,
    alignment: Alignment,
    widest: usize,
    longest_word: usize,
}

impl Columns {
    pub fn new(alignments: Vec<Alignment>, first_passage: usize) -> Self {
        let column = |alignment| Column { name: String::new(), alignment, widest: 1, longest_word: 0 };
        Self { columns: alignments.into_iter().map(column).collect(), first_passage, length: 0 }
    }

    /// Takes the measure of one more row, whose cells are parted by tabs.
    pub fn add(&mut self, cells: &str) {
        for (column, cell) in self.columns.iter_mut().zip(cells.split('\t')) {
            if self.length == 0 {
                column.name = cell.replace('\n', " ");
            }
            column.widest = cell.lines().map(text::width).fold(column.widest, usize::max);
            column.longest_word = cell.split_whitespace().map(text::width).fold(column.longest_word, usize::max);
        }
        self.length += 1;
    }

    pub fn rows(&self, painted: &Painted, number: usize, room: usize, theme: &Theme) -> Vec<Row> {
        let mut start = 0;
        let range = |cell: &str| {
            start += cell.len() + 1;
            start - cell.len() - 1..start - 1
        };
        let cells: Vec<Range<usize>> = painted.text.split('\t').map(range).collect();
        match self.widths(room) {
            Some(widths) => self.in_columns(painted, &cells, &widths, (number == 0).then(|| theme.style("rule"))),
            None if number == 0 && self.length > 1 => Vec::new(),
            None => self.as_record(painted, &cells, number, room, theme),
        }
    }

    /// The widest columns give way first. `None` if even that is not enough.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let room = room.checked_sub(GAP * self.columns.len().saturating_sub(1))?;
        let capped = |cap: usize| {
            let width =
                move |column: &Column| cap.max(column.longest_word.clamp(SQUEEZED.0, SQUEEZED.1)).min(column.widest);
            self.columns.iter().map(width)
        };
        (0..=room).rev().find(|cap| capped(*cap).sum::<usize>() <= room).map(|cap| capped(cap).collect())
    }

    fn in_columns(&self, painted: &Painted, cells: &[Range<usize>], widths: &[usize], rule: Option<Style>) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        let mut left = 0;
        for ((cell, width), column) in cells.iter().zip(widths).zip(&self.columns) {
            for (number, part) in painted.breaks(cell.clone(), *width).into_iter().enumerate() {
                if number == rows.len() {
                    rows.push(painted.row(part.start..painted.text.len()));
                }
                let shown = painted.text[part.clone()].trim_end();
                let spare = width.saturating_sub(text::width(shown));
                let indent = match column.alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                rows[number].pad_to(left + indent, Style::new());
                rows[number].quote(painted, part.start..part.start + shown.len(), *width);
            }
            left += width + GAP;
        }
        if let Some(style) = rule {
            let mut row = painted.row(painted.text.len()..painted.text.len());
            row.decorate(
                &widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join(&" ".repeat(GAP)),
                style,
            );
            rows.push(row);
        }
        rows
    }

    fn as_record(
        &self,
        painted: &Painted,
        cells: &[Range<usize>],
        number: usize,
        room: usize,
        theme: &Theme,
    ) -> Vec<Row> {
        let mut rows = if number > 1 { vec![painted.row(0..0)] } else { Vec::new() };
        for (cell, column) in cells.iter().zip(&self.columns).filter(|(cell, _)| !cell.is_empty()) {
            let name = text::clip(&column.name, (room / 2).saturating_sub(2));
            let name = if text::width(&name) == 0 || number == 0 { String::new() } else { format!("{name}: ") };
            let indent = text::width(&name);
            for part in painted.breaks(cell.clone(), room - indent) {
                let mut row = painted.row(part.clone());
                row.decorate(if part.start == cell.start { &name } else { "" }, theme.style("label"));
                row.pad_to(indent, Style::new());
                row.quote(painted, part, room - indent);
                rows.push(row);
            }
        }
        rows
    }
}

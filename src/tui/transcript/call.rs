//! How a call looks: its title, the evidence that shows unasked, and its whole body.

use std::time::Duration;

use ratatui::style::Style;

use super::dress::{Dress, MARKDOWN_LINES};
use crate::protocol::{CardBody, FileChange};
use crate::render::diff::Diff;
use crate::render::{Cut, Document, Margin, Passage, Shape, Styled, Title, amount, output, text};
use crate::view::{CallRow, Status};

const DIFF_LINES: usize = 8;
const USER_LINES: usize = 20;
/// A line of evidence that is longer is clipped to one row instead of wrapped.
const LONGEST_WRAPPED: usize = 300;
/// A call that took less does not say how long.
const WORTH_TIMING: Duration = Duration::from_secs(2);

pub fn dress(row: &CallRow, open: bool, dress: &Dress, document: &mut Document) {
    document.push(title(row, open, dress));
    match &row.card.body {
        CardBody::Changes { files } => changes(files, open, dress, document),
        CardBody::Source { path, first_line, text } if open => {
            document.push_source(path, *first_line, text, &dress.theme)
        }
        CardBody::Output { text } if open => document.push_output(output::lines(text), &Shape::Code, &dress.theme),
        CardBody::Output { text } => evidence(text, row, dress, document),
        CardBody::Markdown { text } => match row.status {
            _ if open => dress.markdown_start(document, text, usize::MAX),
            Status::Done { .. } => dress.markdown_start(document, text, MARKDOWN_LINES),
            Status::Failed | Status::Unfinished => dress.markdown_start(document, text, 0),
            // A question is showing it.
            Status::Waiting | Status::Running { .. } => {}
        },
        CardBody::Source { .. } | CardBody::Empty => {}
    }
    document.push_pictures(&row.pictures, &Margin::gutter(&dress.theme), Style::new());
}

/// What starts a call's row, the scope of its status, and how long it has taken.
pub fn marker(status: Status, dress: &Dress) -> (Styled, &'static str, Option<Duration>) {
    let (shape, scope, time) = match status {
        Status::Waiting => ("▫ ", "tool.waiting", None),
        Status::Running { since } => ("▸ ", "tool.running", Some(since.elapsed())),
        Status::Done { took } => ("▪ ", "tool.done", took),
        Status::Failed => ("✗ ", "tool.failed", None),
        Status::Unfinished => ("? ", "tool.running", None),
    };
    (dress.styled(if dress.theme.has_color() { "▪ " } else { shape }, scope), scope, time)
}

fn title(row: &CallRow, open: bool, dress: &Dress) -> Passage {
    let card = &row.card;
    let (mut first, scope, time) = marker(row.status, dress);
    let time = time.filter(|time| *time >= WORTH_TIMING);
    let subject = card.subject.trim();
    let label =
        format!("{}{}", text::clip(&text::one_line(&card.label), 40), if subject.is_empty() { "" } else { ": " });
    first.push(&label, dress.theme.style("tool.label"));
    let rest = Margin::gutter(&dress.theme).around(&Margin::hanging(Styled::plain(&label))).rest;

    let counts = match &card.body {
        CardBody::Changes { files } => dress.counts(files),
        _ => Styled::default(),
    };
    // A note that ends in the counts gets them in colour.
    let words = format!(" {}", text::one_line(&card.note));
    let mut note = dress.styled(words.strip_suffix(counts.text()).unwrap_or(&words).trim_end(), "tool.note");
    note.append(&counts);
    let outcome = match (text::one_line(&card.outcome), row.status) {
        (outcome, _) if outcome.is_empty() => dress.styled(&time.map(amount::elapsed).unwrap_or_default(), "tool.note"),
        (outcome, Status::Failed | Status::Unfinished) => dress.styled(&outcome, scope),
        (outcome, _) => dress.styled(&outcome, "tool.note"),
    };
    let cut = match (open, card.subject_is_path) {
        (true, _) => Cut::Never,
        (_, true) => Cut::Start,
        _ => Cut::End,
    };
    let shape = Shape::Title(Title { note, outcome, cut }.into());
    Passage::new(Margin { first, rest, copied: label }, Styled::plain(subject), shape).on(dress.theme.style("tool"))
}

fn evidence(printed: &str, row: &CallRow, dress: &Dress, document: &mut Document) {
    let (theme, one_row) = (&dress.theme, Shape::Title(Box::default()));
    if !row.is_users && row.status != Status::Failed {
        let is_running = matches!(row.status, Status::Running { .. });
        let latest = output::lines(printed).rev().take_while(|_| is_running).find(|line| !line.trim().is_empty());
        return document.push_output(latest, &one_row, theme);
    }
    let lines: Vec<_> = output::lines(printed).collect();
    let shown: Vec<usize> = match row.is_users {
        true => (lines.len().saturating_sub(USER_LINES)..lines.len()).collect(),
        false => row.failure(&lines),
    };
    let hidden = lines.len() - shown.len();
    if row.is_users && hidden > 0 {
        document.push(dress.more(&amount::count(hidden, "earlier line"), Margin::gutter(theme)));
    }
    for line in shown.iter().map(|index| &lines[*index]) {
        document.push_output([line], if line.len() > LONGEST_WRAPPED { &one_row } else { &Shape::Code }, theme);
    }
    if !row.is_users && lines.iter().filter(|line| !line.trim().is_empty()).count() > shown.len() {
        document.push(dress.more(&amount::count(hidden, "more line"), Margin::gutter(theme)));
    }
}

fn changes(files: &[FileChange], open: bool, dress: &Dress, document: &mut Document) {
    let (mut room, mut hidden) = (DIFF_LINES, 0);
    for file in files {
        let diff = Diff::new(&file.path, &file.hunks);
        if files.len() > 1 && (open || room > 1) {
            let title = Title { note: dress.counts(std::slice::from_ref(file)), cut: Cut::Start, ..Title::default() };
            let path = dress.styled(&file.path, "tool.label");
            document.push(Passage::new(Margin::gutter(&dress.theme), path, Shape::Title(title.into())));
            room = room.saturating_sub(1);
        } else if files.len() > 1 {
            room = 0;
        }
        if open {
            diff.push_all(document, &dress.theme);
        } else {
            let shown = diff.push_first(room, document, &dress.theme);
            (room, hidden) = (room - shown, hidden + diff.changed_lines() - shown);
        }
    }
    if hidden > 0 {
        document.push(dress.more(&amount::count(hidden, "more line"), Margin::gutter(&dress.theme)));
    }
}

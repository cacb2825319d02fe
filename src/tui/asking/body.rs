//! What a question is about: its reason, and the command or the change. Only what has been in view is laid out.

use std::time::Duration;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::protocol::{CardBody, Question};
use crate::render::diff::{self, Diff};
use crate::render::highlight::Highlighter;
use crate::render::markdown::Look;
use crate::render::{Document, Margin, Passage, Shape, Styled, amount, text};
use crate::tui::widgets::{draw_lines, more};
use crate::tui::{Action, Canvas, Context, Mouse};

/// A diff takes up to this many rows unasked, or two thirds of a tall screen. A command takes all that it needs.
const USUAL_ROWS: u16 = 12;
/// What a rule needs beside its title.
const RULE_FRAME: usize = 4;
const HIGHLIGHT_TIME: Duration = Duration::from_millis(5);

pub struct Body {
    question: Question,
    highlighter: Highlighter,
    /// For the width in `area`.
    document: Option<Document>,
    lines: Vec<Line<'static>>,
    /// How many passages are in `lines`.
    laid_out: usize,
    top: usize,
    leads_with_command: bool,
    area: Rect,
}

impl Body {
    pub fn new(question: Question, cx: &Context) -> Self {
        let waker = cx.waker();
        let highlighter = Highlighter::in_background(move || waker.wake());
        Self {
            question,
            highlighter,
            document: None,
            lines: Vec::new(),
            laid_out: 0,
            top: 0,
            leads_with_command: false,
            area: Rect::ZERO,
        }
    }

    /// Whether a command comes before the reason for asking, which is then the part that gets cut.
    pub fn lead_with_command(&mut self, leads: bool) {
        let leads = leads && matches!(self.question.body, CardBody::Output { .. } | CardBody::Source { .. });
        if std::mem::replace(&mut self.leads_with_command, leads) != leads {
            self.document = None;
        }
    }

    fn heading(&self) -> &str {
        self.question.title.trim().lines().next().unwrap_or_default()
    }

    pub fn title(&self, cx: &Context) -> Line<'static> {
        let mut title = Line::from(Span::styled(text::one_line(self.heading()), cx.theme.style("rule.title")));
        if let CardBody::Changes { files } = &self.question.body {
            let span = |(count, scope): (String, &str)| Span::styled(format!(" {count}"), cx.theme.style(scope));
            title.extend(diff::counts(files).map(span));
        }
        title
    }

    fn document(&self, width: usize, cx: &Context) -> Document {
        let (Question { title, detail, body, .. }, theme) = (&self.question, &cx.theme);
        let mut document = Document::default();
        let prose =
            |line: &str, scope| Passage::new(Margin::default(), Styled::new(line, theme.style(scope)), Shape::Prose);
        let is_in_rule = text::width(self.heading()) + RULE_FRAME <= width;
        let words = title.trim().lines().skip(is_in_rule.into()).chain(detail.lines());
        let mut words = words.skip_while(|line| line.is_empty()).map(|line| prose(line, "text"));
        if !self.leads_with_command {
            words.by_ref().for_each(|passage| document.push(passage));
        }
        match body {
            CardBody::Empty => {}
            // Not as a terminal would leave it: nothing may hide part of a command.
            CardBody::Output { text } => document.push_output(text.lines(), &Shape::Code, theme),
            CardBody::Source { path, first_line, text } => document.push_source(path, *first_line, text, theme),
            CardBody::Markdown { text } => document.push_markdown(text, Look::new(theme)),
            CardBody::Changes { files } => {
                for file in files {
                    if files.len() > 1 {
                        document.push(prose(&file.path, "tool.label"));
                    }
                    Diff::new(&file.path, &file.hunks).push_all(&mut document, theme);
                }
            }
        }
        words.for_each(|passage| document.push(passage));
        document
    }

    /// Until there are more than `rows`, or no more.
    fn lay_out(&mut self, width: u16, rows: usize, cx: &Context) {
        if std::mem::replace(&mut self.area.width, width) != width || self.document.is_none() {
            self.document = Some(self.document(width.into(), cx));
            (self.lines, self.laid_out) = (Vec::new(), 0);
        }
        let Some(document) = &mut self.document else { return };
        while self.lines.len() <= rows && self.laid_out < document.passages.len() {
            let rows = document.rows(self.laid_out, width.into(), &cx.theme, &mut self.highlighter);
            self.lines.extend(rows.iter().map(|row| row.to_line()));
            self.laid_out += 1;
        }
    }

    /// The rows that it would like out of `room`. Each frame asks this first.
    pub fn rows(&mut self, width: u16, room: u16, cx: &Context) -> u16 {
        if self.highlighter.take_put_off() {
            (self.lines, self.laid_out) = (Vec::new(), 0);
        }
        self.highlighter.allow(HIGHLIGHT_TIME);
        self.lay_out(width, room.into(), cx);
        let is_diff = matches!(self.question.body, CardBody::Changes { .. });
        let most = if is_diff { USUAL_ROWS.max(room / 3 * 2).min(room) } else { room };
        self.lines.len().min(most.into()) as u16
    }

    pub fn is_cut(&self) -> bool {
        self.lines.len() > self.area.height.into()
    }

    pub fn is_under(&self, mouse: Mouse) -> bool {
        self.area.contains(Position::new(mouse.column, mouse.row))
    }

    pub fn page(&self) -> u16 {
        self.area.height.saturating_sub(1)
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
    }

    /// `reveal` is what shows the lines that do not fit.
    pub fn draw(&mut self, area: Rect, reveal: Action, canvas: &mut Canvas, cx: &Context) {
        let height = usize::from(area.height);
        self.lay_out(area.width, self.top + height, cx);
        (self.area, self.top) = (area, self.top.min(self.lines.len().saturating_sub(height)));
        let rest = &self.lines[self.top..];
        let shown = if rest.len() > height { height - usize::from(height > 1) } else { rest.len() };
        let unseen = self.document.as_ref().map_or(0, |document| document.passages.len() - self.laid_out);
        let mut lines = rest[..shown].to_vec();
        if shown < rest.len() {
            let what = amount::count(rest.len() - shown + unseen, "more line");
            lines.push(Line::styled(more(&what, &cx.keymap.hint(reveal)), cx.theme.style("warning")));
        }
        draw_lines(area, &lines, canvas);
    }
}

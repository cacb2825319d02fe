//! Where everything goes. The composer sits on the footer and grows upward; overlays cover what is above it.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::App;
use crate::render::{amount, text};
use crate::tui::asking::AMPLE_ROWS;
use crate::tui::composer::Mode;
use crate::tui::surfaces::Pane;
use crate::tui::tty::{CursorShape, Window};
use crate::tui::widgets::{cut_bottom, draw_lines, hint_line};
use crate::tui::{Action, Canvas, plan, queue};
use crate::view::typed::shell_command;

const FOOTER: &str = "footer";
/// The composer takes up to a third of the screen, or this many rows if that is more.
const COMPOSER_ROWS: u16 = 5;
const IMAGE_ROWS: u16 = 4;
/// What a rule needs around its two labels.
const RULE_FRAME: usize = 10;
/// Below this width the status has the upper rule to itself.
const STOP_HINT_FROM: u16 = 50;

/// `area` without its margins, unless it is too narrow to spare them.
fn inset(area: Rect, margin: u16) -> Rect {
    if area.width > 4 * margin { area.inner(Margin::new(margin, 0)) } else { area }
}

impl App {
    /// Fills a blank canvas.
    pub fn draw(&mut self, canvas: Canvas) -> Canvas {
        let mut canvas = self.draw_panes(canvas);
        if !self.knows_background {
            canvas.ink_tints();
        }
        canvas
    }

    fn draw_panes(&mut self, mut canvas: Canvas) -> Canvas {
        let size = canvas.buffer.area.as_size();
        let mut rest = canvas.buffer.area;
        if self.overlays.last().is_some_and(|top| top.is_full_screen()) {
            self.asking.cover();
            let lower_rule = cut_bottom(&mut rest, u16::from(size.height > 3));
            self.draw_overlay(rest, &mut canvas);
            let flash = self.flash.as_ref().filter(|(_, until)| self.now < *until);
            let flash = flash.map(|(words, _)| Line::styled(text::one_line(words), self.cx.theme.style("status")));
            let asking =
                self.asking.is_open().then(|| Line::styled("Waiting for you", self.cx.theme.style("rule.attention")));
            canvas.rule(lower_rule, self.cx.theme.style("rule"), flash.unwrap_or_default(), asking.unwrap_or_default());
            return canvas;
        }

        // On a screen of few rows the footer goes first, then the lower rule, then the upper.
        let (frame, most) = (&self.surfaces.frame, size.height / 3);
        let has_footer = self.cx.state.feature_enabled(FOOTER);
        let keeps_footer_row = has_footer || self.cx.state.features.is_empty();
        if let Some(footer) = &frame.footer {
            footer.draw_below(&mut rest, most, &mut canvas);
        } else if keeps_footer_row && size.height > 4 && !self.question_is_cramped(size.height) {
            let footer = cut_bottom(&mut rest, 1);
            has_footer.then(|| self.footer.draw(footer, &mut canvas, &self.cx));
        }
        frame.below.draw_below(&mut rest, most, &mut canvas);
        match self.slot() {
            Some(slot) => {
                (self.surfaces.slot_area, self.images_area) = (self.draw_slot(slot, &mut rest, &mut canvas), Rect::ZERO)
            }
            None => self.draw_composer(&mut rest, size.height, &mut canvas),
        }

        let (caret, mut above) = (canvas.cursor, rest);
        // What the model has just said is its reason for asking, so a question does not cover it.
        cut_bottom(&mut above, self.asking.height(rest.as_size(), &self.cx));
        self.surfaces.frame.above.draw_below(&mut above, size.height / 2, &mut canvas);
        self.draw_conversation(above, &mut canvas);
        self.draw_overlay(rest, &mut canvas);
        self.draw_menu(rest, &mut canvas);
        canvas.cursor = canvas.cursor.or(caret);
        self.finish_surfaces(&mut canvas);
        canvas
    }

    fn question_is_cramped(&self, rows: u16) -> bool {
        rows < AMPLE_ROWS && self.asking.is_open()
    }

    /// With its rules, at the bottom of `rest`. `rows` is the screen's height.
    fn draw_composer(&mut self, rest: &mut Rect, rows: u16, canvas: &mut Canvas) {
        let margin = self.cx.config.settings.editor_padding_x.max(1);
        let lower_rule = cut_bottom(rest, u16::from(rows > 3 && !self.question_is_cramped(rows)));
        let most = COMPOSER_ROWS.max(rows / 3).min(rest.height / 2).max(1);
        let wanted = self.composer.rows(inset(*rest, margin).width, &self.cx);
        let composer = cut_bottom(rest, wanted.clamp(1, most));
        let image_rows = self.cx.draft.images.len().min(usize::from(IMAGE_ROWS.min(rest.height / 3))) as u16;
        self.images_area = inset(cut_bottom(rest, image_rows), margin);
        let upper_rule = cut_bottom(rest, 1);

        self.composer.draw(inset(composer, margin), self.draft_has_keys(), canvas, &self.cx);
        draw_lines(self.images_area, &self.cx.draft.images.lines(self.images_area, &self.cx), canvas);
        self.draw_upper_rule(upper_rule, canvas);
        let (left, right) = self.lower_labels(lower_rule.width, wanted > composer.height);
        canvas.rule(lower_rule, self.rule_style(), left, right);
    }

    /// An extension's view or editor has its own rules, so what ours would say gets a row on each side of it.
    fn draw_slot(&self, slot: &Pane, rest: &mut Rect, canvas: &mut Canvas) -> Rect {
        let label = |line: Line, rest: &mut Rect, canvas: &mut Canvas| {
            let is_shown = line.width() > 0 && rest.height > slot.height().min(rest.height / 2);
            canvas.line(inset(cut_bottom(rest, is_shown.into()), 1), &line);
        };
        label(self.lower_labels(rest.width, false).0, rest, canvas);
        let area = slot.draw_below(rest, u16::MAX, canvas);
        label(self.busy_line(inset(*rest, 1).width.into()), rest, canvas);
        area
    }

    fn busy_line(&self, room: usize) -> Line<'static> {
        let line = self.status.line(self.now, room, &self.cx);
        if self.status.is_going_well() { self.surfaces.working(line, self.now) } else { line }
    }

    fn draw_conversation(&mut self, mut area: Rect, canvas: &mut Canvas) {
        plan::draw(&mut area, &mut self.transcript, canvas, &self.cx);
        let width = usize::from(inset(area, 1).width);
        let queued = queue::lines(width, &self.cx);
        let rows = (queued.len() as u16).min(area.height / 2);
        draw_lines(inset(cut_bottom(&mut area, rows), 1), &queued, canvas);

        if let Some(welcome) = &self.welcome {
            let header = self.surfaces.frame.header.as_ref();
            let lines = header.map_or_else(|| welcome.lines(width, &self.cx), |header| header.to_lines());
            // Notices come first when there is not room for both.
            let room = if self.transcript.is_empty() { area.height } else { area.height / 3 };
            let height = area.height - room.min(lines.len() as u16);
            let below = cut_bottom(&mut area, height);
            draw_lines(inset(area, header.is_none().into()), &lines, canvas);
            area = below;
        }
        if !area.is_empty() {
            self.transcript.draw(area, canvas, &self.cx);
        }
    }

    fn draw_overlay(&mut self, mut room: Rect, canvas: &mut Canvas) {
        let height = match self.overlays.last() {
            Some(top) => top.height(room.as_size()),
            None if self.can_complete() => self.completer.height(room.as_size()),
            None => 0,
        };
        if height == 0 && !self.transcript.is_searching() {
            return self.draw_question(room, canvas);
        }
        self.asking.cover();
        let area = cut_bottom(&mut room, height);
        if !area.is_empty() {
            canvas.clear(area);
            match self.overlays.last_mut() {
                Some(top) => top.draw(area, canvas, &self.cx),
                None => self.completer.draw(area, canvas, &self.cx),
            }
        }
    }

    fn draw_question(&mut self, mut room: Rect, canvas: &mut Canvas) {
        let size = room.as_size();
        let area = cut_bottom(&mut room, self.asking.height(size, &self.cx));
        if !area.is_empty() {
            canvas.clear(area);
            self.asking.draw(area, size, self.now, canvas, &self.cx);
        }
    }

    fn rule_style(&self) -> Style {
        match shell_command(self.cx.draft.editor.text()) {
            Some(_) => self.cx.theme.style("rule.shell"),
            None => self.cx.theme.style(&format!("rule.thinking.{}", self.cx.state.thinking_level)),
        }
    }

    fn draw_upper_rule(&self, area: Rect, canvas: &mut Canvas) {
        let width = usize::from(area.width);
        if self.asking.is_open() {
            let style = self.cx.theme.style("rule.attention");
            let hint = hint_line(self.asking.hint(self.now), width, &self.cx);
            return canvas.rule(area, style, Line::styled("Waiting for you", style), hint);
        }
        // With something open on top, Esc closes that instead.
        let can_stop = self.status.is_busy() && self.overlays.is_empty() && area.width >= STOP_HINT_FROM;
        let hint = hint_line(can_stop.then_some((Action::Interrupt, "stop")), width, &self.cx);
        let room = width.saturating_sub(hint.width() + if can_stop { RULE_FRAME } else { RULE_FRAME - 4 });
        let status = match shell_command(self.cx.draft.editor.text()) {
            _ if self.status.is_busy() => self.busy_line(room),
            Some((_, false)) => Line::styled("Shell", self.rule_style()),
            Some((_, true)) => Line::styled("Shell, hidden from the model", self.rule_style()),
            None => Line::default(),
        };
        canvas.rule(area, self.rule_style(), status, hint);
    }

    fn lower_labels(&self, width: u16, is_draft_cut: bool) -> (Line<'static>, Line<'static>) {
        let styled = |words: String, scope| Span::styled(words, self.cx.theme.style(scope));
        let mode = self.composer.mode(&self.cx).map(|mode| match mode {
            Mode::Insert => "INSERT",
            Mode::Normal => "NORMAL",
            Mode::Visual => "VISUAL",
            Mode::VisualLine => "VISUAL LINE",
        });
        let quitting = self.armed.and_then(|(action, until)| {
            let outcome = match action {
                Action::Clear => "quit",
                Action::Exit => "stop the work and quit, or /detach",
                _ => return None,
            };
            Some((format!("{} again to {outcome}", self.cx.keymap.hint(action)), until))
        });
        let flash = quitting.iter().chain(&self.flash).find(|(_, until)| self.now < *until);
        let (images, lines) = (self.cx.draft.images.len(), self.cx.draft.editor.text().split('\n').count());
        let parts = [
            mode.map(|mode| styled(text::one_line(&format!("{mode} {}", self.composer.pending())), "composer.mode")),
            flash.map(|(words, _)| styled(text::one_line(words), "status")),
            (images > self.images_area.height.into()).then(|| styled(amount::count(images, "image"), "accent")),
            (is_draft_cut && lines > 1).then(|| styled(amount::count(lines, "line"), "hint")),
        ];
        // Half the rule at most, so that the cue at its other end keeps its place.
        let statuses = Some(self.surfaces.statuses(usize::from(width) / 2, &self.cx)).filter(|spans| !spans.is_empty());
        let parts: Vec<_> = parts.into_iter().flatten().map(|part| vec![part]).chain(statuses).collect();
        let left = parts.join(&styled(" · ".into(), "hint")).into();

        let right = self.transcript.unseen().map_or_else(Line::default, |unseen| {
            let cue = if unseen > 0 {
                styled(format!("↓ {unseen} new"), "accent")
            } else {
                styled("↓".into(), "hint.key")
            };
            let key = Some(self.cx.keymap.hint(Action::ScrollBottom)).filter(|key| !key.is_empty());
            let gap = if unseen > 0 { " · " } else { " " };
            [cue].into_iter().chain(key.map(|key| styled(format!("{gap}{key}"), "hint.key"))).collect()
        });
        (left, right)
    }

    pub fn window(&self) -> Window {
        let (config, is_busy) = (&self.cx.config, self.status.is_busy());
        let by_default = config.env.forced("PI_HYPERLINKS").unwrap_or(config.env.get("TERM") != Some("linux"));
        Window {
            title: (self.surfaces.title.clone())
                .unwrap_or_else(|| format!("{}pim · {}", if is_busy { "● " } else { "" }, self.subject())),
            mouse: self.wants_mouse(),
            cursor: match self.composer.mode(&self.cx) {
                None => CursorShape::Usual,
                Some(Mode::Insert) => CursorShape::Bar,
                Some(_) => CursorShape::Block,
            },
            progress: is_busy && config.settings.terminal.show_terminal_progress,
            hyperlinks: config.settings.terminal.hyperlinks.0.unwrap_or(by_default),
        }
    }
}

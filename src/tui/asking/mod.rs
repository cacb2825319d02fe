//! The session's questions, one at a time, above the composer.
//!
//! A question comes unasked, so it is not an overlay: it gets keys only once they cannot be meant for the draft.

mod body;
mod reply;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};

use self::body::Body;
use self::reply::{Reply, Step};
use super::picker::Selection;
use super::widgets::{hint_line, inset, room_for_hints, take_rows};
use super::{Action, Canvas, Context, Key, Mouse, MouseKind};
use crate::protocol::{Answer, Command};
use crate::render::text;

/// A key that comes sooner than this after a question was pressed before the question was seen.
const GLANCE: Duration = Duration::from_millis(500);
const WHEEL_ROWS: isize = 3;

#[derive(Default)]
pub struct Asking {
    open: Option<Open>,
    /// Those that were answered here, until the session has heard of it.
    answered: Vec<String>,
}

struct Open {
    id: String,
    body: Body,
    reply: Reply,
    /// When it may first take a key. `None` until it is drawn, and while something covers it.
    ready_at: Option<Instant>,
    /// `false` from the first sign of a draft until the user moves here.
    has_keys: bool,
    is_full: bool,
    /// When it answers itself.
    expires: Option<Instant>,
}

impl Open {
    fn is_ready(&self, now: Instant) -> bool {
        self.ready_at.is_some_and(|ready_at| now >= ready_at)
    }
}

impl Asking {
    /// Shows the oldest question that waits, and says whether it is new.
    pub fn follow(&mut self, cx: &mut Context) -> bool {
        let state = cx.state.clone();
        self.answered.retain(|id| state.questions.iter().any(|question| question.id == *id));
        let next = state.questions.iter().find(|question| !self.answered.contains(&question.id));
        if next.map(|question| &question.id) == self.open.as_ref().map(|open| &open.id) {
            return false;
        }
        if let Some(typed) = self.open.take().and_then(|open| open.reply.typed()) {
            cx.draft.paste(&typed);
            cx.flash("That question is no longer open");
        }
        let Some(question) = next else { return false };
        let (id, body, reply) = (question.id.clone(), Body::new(question.clone(), cx), Reply::new(&question.form));
        let expires = question.timeout_ms.and_then(|limit| Instant::now().checked_add(Duration::from_millis(limit)));
        self.open =
            Some(Open { id, body, reply, ready_at: None, has_keys: cx.draft.is_empty(), is_full: false, expires });
        true
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn has_keys(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.has_keys)
    }

    pub fn next_change(&self) -> Option<Instant> {
        self.open.as_ref()?.ready_at
    }

    /// When a countdown next moves.
    pub fn next_second(&self, now: Instant) -> Option<Instant> {
        let expires = self.open.as_ref()?.expires?;
        Some(expires - Duration::from_secs(expires.checked_duration_since(now)?.as_secs()))
    }

    /// Something else is drawn in its place.
    pub fn cover(&mut self) {
        self.open.iter_mut().for_each(|open| open.ready_at = None);
    }

    /// The draft has been given something, so what follows is meant for it too.
    pub fn leave(&mut self) {
        self.open.iter_mut().for_each(|open| open.has_keys = false);
    }

    /// Whether the key was taken.
    pub fn key(&mut self, key: Key, now: Instant, cx: &mut Context) -> bool {
        let Some(open) = &mut self.open else { return false };
        if !open.is_ready(now) {
            // A key that is held down must not run into the question.
            open.ready_at = open.ready_at.map(|ready_at| if open.has_keys { now + GLANCE } else { ready_at });
            return false;
        }
        if cx.keymap.is(key, Action::QuestionFocus) {
            open.has_keys = !open.has_keys;
            return true;
        }
        let closes_full = open.is_full && open.has_keys && cx.keymap.is(key, Action::Cancel);
        if closes_full || cx.keymap.is(key, Action::ExpandTools) && (open.is_full || open.body.is_cut()) {
            open.is_full = !open.is_full;
            open.body.scroll(isize::MIN);
            return true;
        }
        if !open.has_keys {
            return false;
        }
        match open.reply.key(key, cx) {
            Step::Answer(answer) => self.answer(answer, cx),
            Step::Stay => {}
            Step::Pass => match Selection::motion(key, &cx.keymap, open.body.page()) {
                Some(rows) if open.is_full || open.body.is_cut() => open.body.scroll(rows),
                _ => return false,
            },
        }
        true
    }

    pub fn paste(&mut self, text: &str, now: Instant) -> bool {
        self.open.as_mut().is_some_and(|open| open.has_keys && open.is_ready(now) && open.reply.paste(text))
    }

    pub fn mouse(&mut self, mouse: Mouse) -> bool {
        let Some(open) = self.open.as_mut().filter(|open| open.body.is_under(mouse)) else { return false };
        match mouse.kind {
            MouseKind::ScrollUp => open.body.scroll(-WHEEL_ROWS),
            MouseKind::ScrollDown => open.body.scroll(WHEEL_ROWS),
            _ => {}
        }
        true
    }

    /// Answers no, if there is a question that the user has had time to see.
    pub fn decline(&mut self, now: Instant, cx: &mut Context) -> bool {
        let is_seen = self.open.as_ref().is_some_and(|open| open.is_ready(now));
        if is_seen {
            self.answer(Answer::NO, cx);
        }
        is_seen
    }

    fn answer(&mut self, answer: Answer, cx: &mut Context) {
        let Some(Open { id, .. }) = self.open.take() else { return };
        self.answered.push(id.clone());
        cx.spawn(cx.session.tell(Command::Answer { id: id.clone(), answer }), move |sent, cx| {
            let Err(error) = sent else { return };
            cx.flash(error.to_string());
            cx.change(move |asking: &mut Self, cx| {
                asking.answered.retain(|answered| *answered != id);
                asking.follow(cx);
            });
        });
        self.follow(cx);
    }

    /// The keys for the composer's upper rule.
    pub fn hint(&self, now: Instant) -> Option<(Action, &'static str)> {
        let open = self.open.as_ref().filter(|open| open.is_ready(now))?;
        Some((Action::QuestionFocus, if open.has_keys { "to type" } else { "to answer" }))
    }

    pub fn height(&mut self, room: Size, cx: &Context) -> u16 {
        let Some(open) = &mut self.open else { return 0 };
        let frame = 2 + open.reply.rows(room, cx);
        let body = open.body.rows(room.width.saturating_sub(2), room.height.saturating_sub(frame), cx);
        if open.is_full { room.height } else { (frame + body - u16::from(body == 0)).min(room.height) }
    }

    /// Short of rows, it gives up the gap, the body and then its rule.
    pub fn draw(&mut self, mut area: Rect, room: Size, now: Instant, canvas: &mut Canvas, cx: &Context) {
        let Some(open) = &mut self.open else { return };
        let is_ready = now >= *open.ready_at.get_or_insert(now + GLANCE);
        let rule = take_rows(&mut area, usize::from(room.height > 1));
        let above = area.height.saturating_sub(open.reply.rows(room, cx));
        let mut body = take_rows(&mut area, above.into());
        body.height -= u16::from(body.height > 1);
        let reveal = if open.is_full { Action::SelectPageDown } else { Action::ExpandTools };
        open.body.draw(inset(body, 1), reveal, canvas, cx);
        open.reply.draw(area, is_ready, is_ready && open.has_keys, canvas, cx);

        let mut title = open.body.title(cx);
        let left = open.expires.map(|expires| expires.duration_since(now).as_secs() + 1);
        title.extend(left.map(|seconds| Span::styled(format!(" ({seconds}s)"), cx.theme.style("hint"))));
        let waiting = cx.state.questions.len().saturating_sub(1 + self.answered.len());
        title.extend((waiting > 0).then(|| Span::styled(format!(" · {waiting} more"), cx.theme.style("hint"))));
        let view = if open.is_full { Some("less") } else { open.body.is_cut().then_some("full view") };
        let room = room_for_hints(rule, &text::one_line(&title.to_string()), "");
        let hints = hint_line(view.map(|words| (Action::ExpandTools, words)), room, cx);
        canvas.rule(rule, cx.theme.style("rule.attention"), title, if is_ready { hints } else { Line::default() });
    }
}

//! The session's questions, one at a time, above the composer.
//!
//! A question comes unasked, so it is not an overlay: it gets keys only once they cannot be meant for the draft.
//! Sentences start with `y`, `a` and `n` too, so a letter only picks an answer, and Enter gives it.

mod body;
mod keys;
mod reply;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use ratatui::layout::{Rect, Size};
use ratatui::text::{Line, Span};

use self::body::Body;
use self::reply::{Reply, Step};
use super::picker::Selection;
use super::widgets::{draw_lines, hint_line, inset, room_for_hints, take_rows};
use super::{Action, Canvas, Context, Key, Mouse, MouseKind};
use crate::protocol::{Answer, Command};
use crate::render::text;

/// A key that comes sooner than this after a question was pressed before the question was seen.
const GLANCE: Duration = Duration::from_millis(500);
/// An Enter that follows a letter sooner than this was pasted with it.
const BURST: Duration = Duration::from_millis(30);
/// With fewer rows than this, a question spends them on its subject.
pub const AMPLE_ROWS: u16 = 12;
/// The keys that leave a picked answer out of the draft.
const PICK_KEYS: [Action; 8] = [
    Action::Confirm,
    Action::Cancel,
    Action::DeleteBackward,
    Action::ExpandTools,
    Action::SelectUp,
    Action::SelectDown,
    Action::SelectPageUp,
    Action::SelectPageDown,
];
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
    pick: Option<Pick>,
    /// The last key of a draft that was begun in view of the question and only typed. It may spell an answer.
    spelled_at: Option<Instant>,
    is_full: bool,
    /// When it answers itself.
    expires: Option<Instant>,
}

/// A letter that is an answer if Enter follows it, and else the start of a sentence.
#[derive(Clone, Copy)]
struct Pick {
    letter: char,
    ready_at: Instant,
}

impl Open {
    fn step(&mut self, key: Key, now: Instant, cx: &mut Context) -> Step {
        let pick = |letter| Some(Pick { letter, ready_at: now + BURST });
        let action = cx.keymap.find(key, &[Action::Confirm, Action::Cancel, Action::DeleteBackward]);
        self.pick = match (self.pick, action) {
            (None, _) => match key.text().filter(|_| self.reply.offered(key, cx).is_some()) {
                Some(letter) => pick(letter),
                None => return self.reply.key(key, cx),
            },
            (Some(early), Some(Action::Confirm)) if now < early.ready_at => pick(early.letter),
            (Some(Pick { letter, .. }), Some(Action::Confirm)) => {
                self.pick = None;
                return self.reply.key(letter.into(), cx);
            }
            (Some(_), Some(_)) => None,
            (Some(_), None) => return Step::Pass,
        };
        Step::Stay
    }

    /// The answer in a draft that is only "yes" or starts with "no", if `key` sends it.
    fn spelled(&mut self, key: Key, now: Instant, cx: &Context) -> Option<Answer> {
        if key.text().is_some() && (self.spelled_at.is_some() || self.has_keys && cx.draft.is_empty()) {
            self.spelled_at = Some(now);
        }
        let is_sent = cx.keymap.is(key, Action::Confirm) && self.reply.has_letters() && !self.has_keys;
        self.spelled_at.take_if(|_| is_sent && !cx.draft.asks_for_new_line()).filter(|at| now >= *at + BURST)?;
        let text = cx.draft.editor.text().trim();
        match text.to_lowercase().as_str() {
            "yes" | "y" => Some(Answer::Yes),
            "no" | "n" => Some(Answer::NO),
            more if self.reply.takes_reason() && more.split(|it: char| !it.is_alphanumeric()).next() == Some("no") => {
                Some(Answer::No { reason: Some(text.to_owned()) })
            }
            _ => None,
        }
    }

    /// The answer that Enter would give.
    fn picked(&self, now: Instant, cx: &Context) -> Option<Action> {
        self.reply.offered(self.pick.filter(|pick| now >= pick.ready_at)?.letter.into(), cx)
    }

    fn typed(&self) -> Option<String> {
        self.pick.map(|pick| pick.letter.into()).or_else(|| self.reply.typed())
    }

    fn leave(&mut self) {
        (self.has_keys, self.pick) = (false, None);
    }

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
        if let Some(typed) = self.open.take().and_then(|open| open.typed()) {
            cx.draft.paste(&typed);
            cx.flash("That question is no longer open");
        }
        let Some(question) = next else { return false };
        let (id, body, reply) = (question.id.clone(), Body::new(question.clone(), cx), Reply::new(&question.form));
        let expires = question.timeout_ms.and_then(|limit| Instant::now().checked_add(Duration::from_millis(limit)));
        let has_keys = cx.draft.is_empty();
        self.open = Some(Open {
            id,
            body,
            reply,
            ready_at: None,
            has_keys,
            pick: None,
            spelled_at: None,
            is_full: false,
            expires,
        });
        true
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn has_keys(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.has_keys)
    }

    pub fn next_change(&self) -> Option<Instant> {
        let open = self.open.as_ref()?;
        open.ready_at.max(open.pick.map(|pick| pick.ready_at))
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
        self.open.iter_mut().for_each(Open::leave);
    }

    /// Before `key`, or a paste for `None`: gives the draft a picked letter that turns out to start a sentence.
    pub fn release(&mut self, key: Option<Key>, cx: &mut Context) {
        let Some(open) = &mut self.open else { return };
        open.spelled_at.take_if(|_| key.is_none());
        let Some(Pick { letter, .. }) = open.pick else { return };
        if key.is_none_or(|key| key.text().is_some() || cx.keymap.find(key, &PICK_KEYS).is_none()) {
            cx.draft.type_character(letter);
            self.leave();
        }
    }

    /// The draft was sent or cleared. A list or a field stays without the keys, as a second Enter would answer it.
    pub fn come_back(&mut self) {
        self.open.iter_mut().for_each(|open| open.has_keys |= open.reply.has_letters());
    }

    /// Whether the key was taken.
    pub fn key(&mut self, key: Key, now: Instant, cx: &mut Context) -> bool {
        let Some(open) = &mut self.open else { return false };
        if !open.is_ready(now) {
            // A key that is held down must not run into the question.
            open.ready_at = open.ready_at.map(|ready_at| if open.has_keys { now + GLANCE } else { ready_at });
            return false;
        }
        if let Some(answer) = open.spelled(key, now, cx) {
            cx.set_draft("");
            self.answer(answer, cx);
            return true;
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
        match open.step(key, now, cx) {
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
        let gap = u16::from(room.height >= AMPLE_ROWS);
        let frame = 1 + open.reply.rows(room, cx);
        open.body.lead_with_command(room.height < AMPLE_ROWS);
        let body = open.body.rows(room.width.saturating_sub(2), room.height.saturating_sub(frame + gap), cx);
        if open.is_full { room.height } else { (frame + body + gap.min(body)).min(room.height) }
    }

    /// Short of rows, it gives up the gap, the body and then its rule.
    pub fn draw(&mut self, mut area: Rect, room: Size, now: Instant, canvas: &mut Canvas, cx: &Context) {
        let Some(open) = &mut self.open else { return };
        let is_ready = now >= *open.ready_at.get_or_insert(now + GLANCE);
        let rule = take_rows(&mut area, usize::from(room.height > 1));
        let picked = open.picked(now, cx).map(|action| open.reply.confirmation(action, room.width, cx));
        let rows = open.reply.rows(room, cx).max(picked.as_ref().map_or(0, |lines| lines.len() as u16));
        let above = area.height.saturating_sub(rows);
        let mut body = take_rows(&mut area, above.into());
        body.height -= u16::from(body.height > 1 && room.height >= AMPLE_ROWS && rows == open.reply.rows(room, cx));
        let reveal = if open.is_full { Action::SelectPageDown } else { Action::ExpandTools };
        open.body.draw(inset(body, 1), reveal, canvas, cx);
        match picked {
            Some(lines) => draw_lines(inset(area, 1), &lines, canvas),
            None => open.reply.draw(area, room, is_ready, is_ready && open.has_keys, canvas, cx),
        }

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

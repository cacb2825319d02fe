//! The messages that wait for their turn, each with when it will go.

use ratatui::text::{Line, Span};

use super::widgets::hint_line;
use super::{Action, Context};
use crate::render::text;

const MOST_ROWS: usize = 4;

pub fn lines(width: usize, cx: &Context) -> Vec<Line<'static>> {
    let queued = &cx.state.queued;
    let steering = queued.steering.iter().map(|message| ("after this step", message));
    let all = steering.chain(queued.follow_up.iter().map(|message| ("when done", message)));
    let count = queued.steering.len() + queued.follow_up.len();
    let shown = if count > MOST_ROWS { MOST_ROWS - 1 } else { count };
    let start = |message: &str| match message {
        "" => "(images only)".to_owned(),
        _ => text::one_line(&message[..message.floor_char_boundary(8 * width)]),
    };
    let mut rows: Vec<_> = all.take(shown).map(|(when, message)| (format!("↳ {when}: "), start(message))).collect();
    rows.extend((count > shown).then(|| (format!("↳ and {} more", count - shown), String::new())));

    let last = rows.len().saturating_sub(1);
    let row = |(index, (lead, message)): (usize, (String, String))| {
        let hint = hint_line((index == last).then_some((Action::Dequeue, "edit")), width / 3, cx);
        let room = width.saturating_sub(text::width(&lead) + hint.width());
        let message = text::clip(&message, room.saturating_sub(2.min(hint.width()))).into_owned();
        let gap = " ".repeat(room.saturating_sub(text::width(&message)));
        let own =
            [Span::styled(lead, cx.theme.style("accent")), Span::styled(message, cx.theme.style("queued")), gap.into()];
        own.into_iter().chain(hint).collect()
    };
    rows.into_iter().enumerate().map(row).collect()
}

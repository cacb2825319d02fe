//! The rows that offer yes, always and no.

use ratatui::layout::Size;
use ratatui::text::{Line, Span};

use super::AMPLE_ROWS;
use crate::render::text;
use crate::tui::{Action, Context};

const MOST_ROWS: usize = 12;
const GAP: &str = "   ";

pub struct Offer {
    pub action: Action,
    word: &'static str,
    /// What follows the word where there is room.
    rest: String,
}

pub fn offers(always: Option<&str>, explains: bool) -> Vec<Offer> {
    let offer = |action, word, rest: &str| Offer { action, word, rest: rest.to_owned() };
    let offers = [
        Some(offer(Action::AnswerYes, "yes", "")),
        always.map(|scope| offer(Action::AnswerAlways, "always", &format!(" {}", text::one_line(scope)))),
        Some(offer(Action::AnswerNo, "no", if explains { ", say why" } else { "" })),
    ];
    offers.into_iter().flatten().collect()
}

/// On one row if they fit, else each on its own. A short pane gets only their first words: the scope of "always" is
/// shown again by [`confirmation`].
pub fn lines(offers: &[Offer], room: Size, cx: &Context) -> Vec<Line<'static>> {
    let width = inner(room.width);
    let rows = |is_brief| offers.iter().flat_map(|offer| rows(offer, is_brief, width, cx)).collect::<Vec<_>>();
    let mut lines = on_one_row(rows(false), width);
    if lines.len() > 1 && room.height < AMPLE_ROWS {
        lines = on_one_row(rows(true), width);
    }
    let then = Span::styled(format!("then {}", cx.keymap.hint(Action::Confirm)), cx.theme.style("hint")).into();
    if let Some(last) = lines.last_mut()
        && let [longer] = &on_one_row(vec![last.clone(), then], width)[..]
    {
        *last = longer.clone();
    }
    lines
}

pub fn confirmation(picked: &Offer, width: u16, cx: &Context) -> Vec<Line<'static>> {
    let mut lines = rows(picked, false, inner(width), cx);
    lines.push(
        Span::styled(format!("{} to confirm", cx.keymap.hint(Action::Confirm)), cx.theme.style("warning")).into(),
    );
    on_one_row(lines, inner(width))
}

fn inner(width: u16) -> usize {
    width.saturating_sub(2).into()
}

fn rows(offer: &Offer, is_brief: bool, width: usize, cx: &Context) -> Vec<Line<'static>> {
    let mut key = format!("{} ", cx.keymap.hint(offer.action));
    let words = format!("{}{}", offer.word, if is_brief { "" } else { &offer.rest });
    let parts = text::wrap(&words, width.saturating_sub(key.len()).max(1));
    let row = |part| {
        let blank = " ".repeat(key.len());
        let key = Span::styled(std::mem::replace(&mut key, blank), cx.theme.style("key"));
        Line::from(vec![key, Span::styled(part, cx.theme.style("text"))])
    };
    parts.into_iter().take(MOST_ROWS).map(row).collect()
}

/// `rows` as they are, if they do not fit side by side.
fn on_one_row(rows: Vec<Line<'static>>, width: usize) -> Vec<Line<'static>> {
    let joined: Line =
        rows.iter().flat_map(|row| [Span::raw(GAP)].into_iter().chain(row.spans.clone())).skip(1).collect();
    if joined.width() <= width { vec![joined] } else { rows }
}

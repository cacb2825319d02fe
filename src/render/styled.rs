//! Text with styles and links over parts of it.

use std::ops::Range;
use std::sync::Arc;

use ratatui::style::Style;

use super::text::{inert, width};

/// Text can only get in through [`inert`], so whatever is drawn from it is safe.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Styled {
    text: String,
    /// In order, and apart. Text outside them has no style of its own.
    runs: Vec<Run>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Run {
    pub range: Range<usize>,
    pub style: Style,
    pub link: Option<Arc<str>>,
}

impl Styled {
    pub fn plain(text: &str) -> Self {
        Self { text: inert(text).into_owned(), runs: Vec::new() }
    }

    pub fn new(text: &str, style: Style) -> Self {
        [(text, style)].into_iter().collect()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub fn push(&mut self, text: &str, style: Style) {
        self.push_linked(text, style, None);
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.text.len();
        self.text.push_str(&other.text);
        let moved = |run: &Run| Run { range: start + run.range.start..start + run.range.end, ..run.clone() };
        self.runs.extend(other.runs.iter().map(moved));
    }

    pub fn width(&self) -> usize {
        width(&self.text)
    }

    /// Runs that cover all the text, with `base` under its own styles.
    pub(super) fn cover(&self, base: Style) -> Vec<Run> {
        layer(vec![Run { range: 0..self.text.len(), style: base, link: None }], &self.runs)
    }

    pub(super) fn push_linked(&mut self, text: &str, style: Style, link: Option<Arc<str>>) {
        let start = self.text.len();
        self.text.push_str(&inert(text));
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(last) if last.range.end == start && last.style == style && last.link == link => last.range.end = end,
            _ if start == end || (style == Style::new() && link.is_none()) => {}
            _ => self.runs.push(Run { range: start..end, style, link }),
        }
    }
}

impl<S: AsRef<str>> FromIterator<(S, Style)> for Styled {
    fn from_iter<I: IntoIterator<Item = (S, Style)>>(parts: I) -> Self {
        let mut styled = Self::default();
        parts.into_iter().for_each(|(text, style)| styled.push(text.as_ref(), style));
        styled
    }
}

/// `under`, which leaves no gaps, with `over` laid on it.
pub(super) fn layer(under: Vec<Run>, over: &[Run]) -> Vec<Run> {
    if over.is_empty() {
        return under;
    }
    let mut layered = Vec::with_capacity(under.len() + 2 * over.len());
    let mut over = over.iter().peekable();
    for Run { mut range, style, link } in under {
        while !range.is_empty() {
            while over.next_if(|run| run.range.end <= range.start).is_some() {}
            let (end, style, link) = match over.peek() {
                Some(run) if run.range.start <= range.start => {
                    (run.range.end, style.patch(run.style), run.link.clone().or_else(|| link.clone()))
                }
                next => (next.map_or(range.end, |run| run.range.start), style, link.clone()),
            };
            let end = end.min(range.end);
            layered.push(Run { range: range.start..end, style, link });
            range.start = end;
        }
    }
    layered
}

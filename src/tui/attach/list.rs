//! The images that wait in the composer, a row to each.

use std::collections::HashMap;
use std::hash::BuildHasher;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::protocol::Image;
use crate::render::image::measure;
use crate::render::text;
use crate::tui::widgets::hint_line;
use crate::tui::{Action, Context};

const MARK: &str = "▣ ";
const REMOVE: &str = " ✕";

struct Attachment {
    image: Image,
    name: String,
    facts: String,
}

#[derive(Default)]
pub struct Attachments {
    shown: Vec<Attachment>,
    /// By a hash of the data, since an image comes back from the session without its name.
    names: HashMap<u64, String>,
}

impl Attachments {
    pub fn len(&self) -> usize {
        self.shown.len()
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// False if the image is there already.
    pub fn add(&mut self, name: String, image: Image) -> bool {
        self.names.insert(self.names.hasher().hash_one(&image.data), name);
        self.insert(self.len(), image)
    }

    /// Puts `images` before the others.
    pub fn give_back(&mut self, images: Vec<Image>) {
        images.into_iter().rev().for_each(|image| _ = self.insert(0, image));
    }

    pub fn insert(&mut self, place: usize, image: Image) -> bool {
        let is_new = self.shown.iter().all(|shown| shown.image != image);
        if is_new {
            let name = self.names.get(&self.names.hasher().hash_one(&image.data)).map_or("Image", String::as_str);
            let attachment = Attachment { name: text::one_line(name), facts: facts(&image), image };
            self.shown.insert(place.min(self.len()), attachment);
        }
        is_new
    }

    pub fn remove(&mut self, place: usize) -> Image {
        self.shown.remove(place).image
    }

    pub fn take(&mut self) -> Vec<Image> {
        self.shown.drain(..).map(|attachment| attachment.image).collect()
    }

    /// The first that shows in `rows` rows. The newest always do.
    fn first_shown(&self, rows: u16) -> usize {
        self.len().saturating_sub(rows.into())
    }

    pub fn lines(&self, Rect { width, height: rows, .. }: Rect, cx: &Context) -> Vec<Line<'static>> {
        let row = |place: usize| {
            let mut line = self.row(place, width, cx);
            let room = usize::from(width).saturating_sub(line.width());
            let can_remove = place + 1 == self.len() && cx.draft.editor.caret() == 0;
            let hint = hint_line(can_remove.then_some((Action::DeleteBackward, "remove")), room.saturating_sub(2), cx);
            line.push_span(" ".repeat(room - hint.width()));
            line.extend(hint);
            line
        };
        (self.first_shown(rows)..self.len()).map(row).collect()
    }

    /// The one whose cross is at or beside `at`, when the lines are drawn in `area`.
    pub fn cross_at(&self, at: Position, area: Rect, cx: &Context) -> Option<usize> {
        let place = area.contains(at).then(|| self.first_shown(area.height) + usize::from(at.y - area.y));
        let is_at_end = |place| self.row(place, area.width, cx).width().abs_diff(usize::from(at.x - area.x) + 1) <= 1;
        place.filter(|place| *place < self.len() && is_at_end(*place))
    }

    fn row(&self, place: usize, width: u16, cx: &Context) -> Line<'static> {
        let Attachment { name, facts, .. } = &self.shown[place];
        let end = format!("  {facts}{REMOVE}");
        let name = text::clip_start(name, usize::from(width).saturating_sub(text::width(MARK) + text::width(&end)));
        let start = Span::styled(format!("{MARK}{name}"), cx.theme.style("composer.path"));
        Line::from(vec![start, Span::styled(end, cx.theme.style("hint"))])
    }
}

/// `1920×1080 · 2.1 MB`
fn facts(image: &Image) -> String {
    let pixels = measure(image.data.as_bytes());
    let pixels = pixels.map(|(width, height)| format!("{width}×{height} · ")).unwrap_or_default();
    pixels + &size(image.data.len() / 4 * 3)
}

pub fn size(bytes: usize) -> String {
    match bytes.div_ceil(1000) {
        kilobytes @ ..1000 => format!("{kilobytes} KB"),
        kilobytes => format!("{:.1} MB", kilobytes as f64 / 1000.0),
    }
}

//! Pictures and diagrams in a document.
//!
//! A diagram stays a block of code, so it is searched and copied as its source. Once it is drawn, its first passage
//! has all its rows and the others have none.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::Arc;

use ratatui::layout::Size;

use super::highlight::Highlighter;
use super::{Document, Place, Row, Shape, Styled, Theme, diagram, image, text};
use crate::protocol::{Content, Message};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Figure {
    Picture(Picture),
    Diagram(Diagram),
}

/// An image in a message, which it shares with the session. Two are equal if they are the same one.
#[derive(Clone, Debug)]
pub struct Picture {
    message: Arc<Message>,
    index: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagram {
    hash: u64,
    pub source: Arc<str>,
}

/// What stands for a figure on the screen.
#[derive(Clone, Debug)]
pub enum Shown {
    /// A diagram's source, or nothing for a picture.
    Source,
    /// The same, and why it is not drawn.
    Refused(String),
    Text(Arc<[String]>),
    /// Room for pixels.
    Cells(Size),
}

/// The part of a figure's pixels that belongs in one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    pub figure: Figure,
    pub size: Size,
    pub column: u16,
    pub row: u16,
}

impl Picture {
    pub fn all_in(message: &Arc<Message>) -> Vec<Self> {
        let images = content(message).iter().enumerate().filter(|(_, block)| matches!(block, Content::Image(_)));
        images.map(|(index, _)| Self { message: message.clone(), index }).collect()
    }

    fn base64(&self) -> &[u8] {
        match content(&self.message).get(self.index) {
            Some(Content::Image(image)) => image.data.as_bytes(),
            _ => &[],
        }
    }

    /// In pixels, from its header alone.
    pub fn size(&self) -> anyhow::Result<(u32, u32)> {
        image::measure(self.base64())
    }

    /// As its file had them.
    pub fn bytes(&self) -> anyhow::Result<Vec<u8>> {
        image::from_base64(self.base64())
    }

    pub fn decode(&self) -> anyhow::Result<::image::DynamicImage> {
        image::open(&self.bytes()?)
    }
}

fn content(message: &Message) -> &[Content] {
    match message {
        Message::User(prompt) => &prompt.content,
        Message::ToolResult(result) => &result.content,
        _ => &[],
    }
}

impl PartialEq for Picture {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.message, &other.message) && self.index == other.index
    }
}

impl Eq for Picture {}

impl Hash for Picture {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.message), self.index).hash(state);
    }
}

impl Diagram {
    fn new(source: String) -> Self {
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        Self { hash: hasher.finish(), source: source.into() }
    }
}

impl Hash for Diagram {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

impl Document {
    /// The passages of the picture or diagram that passage `index` is part of.
    pub fn figure_at(&self, index: usize) -> Option<RangeInclusive<usize>> {
        let passage = self.passages.get(index)?;
        if matches!(passage.shape, Shape::Picture(_)) {
            return Some(index..=index);
        }
        let listing =
            Some(&self.listings[passage.listed?.0]).filter(|listing| diagram::is_mermaid(&listing.language))?;
        Some(*listing.passages.first()?..=*listing.passages.last()?)
    }

    fn figure(&self, passages: RangeInclusive<usize>) -> Option<Figure> {
        let passages = &self.passages[passages];
        if let Shape::Picture(picture) = &passages[0].shape {
            return Some(Figure::Picture(picture.clone()));
        }
        let source = || Diagram::new(passages.iter().flat_map(|line| [line.text.text(), "\n"]).collect());
        Some(Figure::Diagram(self.listings[passages[0].listed?.0].diagram.get_or_init(source).clone()))
    }

    /// [`Self::rows`] where `show` decides how a figure looks in the columns it has. A diagram must be complete.
    pub fn rows_with_figures(
        &mut self,
        index: usize,
        width: usize,
        theme: &Theme,
        highlighter: &mut Highlighter,
        show: impl FnOnce(&Figure, usize) -> Shown,
    ) -> Vec<Row> {
        let found = self.figure_at(index).and_then(|passages| Some((self.figure(passages.clone())?, passages)));
        let Some((figure, passages)) = found else { return self.rows(index, width, theme, highlighter) };
        let (first, last) = passages.into_inner();
        let (opening, closing) = (self.passages[first].margin.clone(), self.passages[last].margin.clone());
        let (column, base) = (opening.first.width(), self.passages[first].base);
        let end = Place { passage: last, offset: self.passages[last].text.text().len() };
        // The offset only keeps the rows in order, so that the view finds its place again after a resize.
        let blank = |number: usize| {
            let mut row = Row { span: Place { passage: first, offset: number }..end, ..Row::default() };
            row.fill.bg = base.bg;
            row.decorate_with(if number == 0 { &opening.first } else { &closing.first });
            row
        };
        let room = width.saturating_sub(column);
        match if room == 0 { Shown::Source } else { show(&figure, room) } {
            Shown::Refused(reason) if index == last => {
                let mut rows = self.rows(index, width, theme, highlighter);
                for (number, line) in text::wrap(&text::one_line(&reason), room.saturating_sub(2)).iter().enumerate() {
                    let mut row = Row { span: end..end, ..blank(1) };
                    row.decorate(if number == 0 { "! " } else { "  " }, theme.style("warning"));
                    row.decorate(line, theme.style("muted"));
                    rows.push(row);
                }
                rows
            }
            Shown::Source | Shown::Refused(_) => self.rows(index, width, theme, highlighter),
            _ if index > first => Vec::new(),
            Shown::Text(lines) => {
                let row = |(number, line): (usize, &String)| {
                    let mut row = blank(number);
                    row.decorate_with(&inked(line, theme));
                    row
                };
                lines.iter().enumerate().map(row).collect()
            }
            Shown::Cells(size) => {
                let slice = |row| Slice { figure: figure.clone(), size, column: column as u16, row };
                (0..size.height).map(|row| Row { slice: Some(slice(row)), ..blank(row.into()) }).collect()
            }
        }
    }
}

/// Lines, boxes and arrowheads in the accent's colour, and labels as text.
fn inked(line: &str, theme: &Theme) -> Styled {
    let (stroke, label) = (theme.style("accent"), theme.style("text"));
    let style = |c| if matches!(c, '\u{2500}'..='\u{25ff}') { stroke } else { label };
    text::cells(line).map(|(_, grapheme, _)| (grapheme, style(grapheme.chars().next().unwrap_or(' ')))).collect()
}

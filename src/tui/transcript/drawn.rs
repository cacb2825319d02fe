//! How a block looks when an extension has drawn it.

use ratatui::style::Style;

use super::call;
use super::dress::{Body, Dress};
use crate::render::{Document, Margin, Passage, Shape};
use crate::tui::surfaces::Drawing;
use crate::view::{Kind, Transcript};

pub fn body(drawing: &Drawing, kind: &Kind, open: bool, dress: &Dress, transcript: &Transcript) -> Body {
    let mut document = Document::default();
    match drawing {
        Drawing::Markdown(text) => {
            let text = text.clone();
            let kind = match kind {
                Kind::Prompt { images, .. } => Kind::Prompt { text, images: images.clone() },
                Kind::Thinking { .. } => Kind::Thinking { text, streaming: false },
                _ => Kind::Reply { text, streaming: false },
            };
            document = std::mem::take(dress.body(&kind, open, transcript).document());
        }
        Drawing::Lines(lines) => {
            let row = if let Kind::Call(call) = kind { Some(transcript.row(call)) } else { None };
            let gutter = Margin::gutter(&dress.theme);
            for (index, line) in lines.iter().enumerate() {
                let margin = match &row {
                    Some(row) if index == 0 => Margin::hanging(call::marker(row.status, dress).0),
                    Some(_) => gutter.clone(),
                    None => Margin::default(),
                };
                // A title is what a click opens.
                let shape = if index == 0 { Shape::Title(Box::default()) } else { Shape::Code };
                document.push(Passage::new(margin, line.styled(), shape));
            }
            row.iter().for_each(|row| document.push_pictures(&row.pictures, &gutter, Style::new()));
        }
    }
    Body::Fixed(document)
}

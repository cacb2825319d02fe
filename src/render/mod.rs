//! Text for people to read: Markdown, highlighting, diffs and images, free of any front end.
//!
//! [`markdown`], [`diff`] and [`output`] make a [`Document`], which does not depend on the width. It gives the
//! [`Row`]s of one passage at a time, and each piece of a row knows its [`Place`] in the document's text.

pub mod amount;
pub mod diagram;
pub mod diff;
mod document;
pub mod figure;
#[cfg(test)]
mod fuzz;
pub mod highlight;
pub mod html;
pub mod image;
mod layout;
pub mod link;
pub mod markdown;
pub mod output;
mod row;
mod styled;
mod table;
pub mod text;
pub mod theme;

pub use document::{Cut, Document, Margin, Passage, Place, Shape, Title};
pub use row::Row;
pub use styled::Styled;
pub use theme::{Appearance, Theme, Themes};

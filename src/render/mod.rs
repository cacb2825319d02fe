//! Text for people to read: Markdown, highlighting, diffs and images, free of any front end.

pub mod image;
pub mod text;
mod theme;

pub use theme::{Appearance, Theme, Themes};

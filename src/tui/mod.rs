//! The full-screen terminal.

mod canvas;
pub mod commands;
pub mod completion;
mod context;
mod draft;
mod editing;
mod field;
pub mod footer;
mod keys;
pub mod login;
mod overlay;
pub mod picker;
mod tasks;
pub mod transcript;

pub use canvas::Canvas;
pub use context::Context;
pub use field::Field;
pub use keys::{Action, Group, Key, Keymap};
pub use overlay::{Flow, Overlay};
pub use tasks::Waker;
pub use termina::event::{KeyCode, MouseButton, MouseEvent as Mouse, MouseEventKind as MouseKind};

//! The full-screen terminal.
//!
//! `run` joins the real terminal (`tty`) to the `app`, which routes input and events to its panes and draws them on a
//! [`Canvas`]. Everything else acts through a [`Context`]; what opens on top of the transcript is an [`Overlay`].

mod app;
mod asking;
mod attach;
mod attention;
mod canvas;
mod cells;
pub mod commands;
pub mod completion;
mod composer;
mod context;
mod draft;
mod editing;
mod field;
pub mod footer;
mod graphics;
mod keys;
pub mod login;
mod overlay;
pub mod picker;
mod plan;
mod queue;
#[cfg(test)]
pub mod rig;
mod run;
mod signals;
mod status;
mod subagents;
mod surfaces;
mod tasks;
pub mod transcript;
mod trust;
mod tty;
mod viewer;
mod welcome;
mod widgets;

pub use canvas::Canvas;
pub use context::Context;
pub use field::Field;
pub use graphics::Printer;
pub use keys::{Action, Group, Key, Keymap};
pub use overlay::{Flow, Overlay};
pub use run::{Start, run};
pub use tasks::Waker;
pub use termina::event::{KeyCode, MouseButton, MouseEvent as Mouse, MouseEventKind as MouseKind};

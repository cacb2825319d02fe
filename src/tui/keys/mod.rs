//! Keys, the actions they stand for, and the keymap that joins the two.

mod action;
mod key;
mod keymap;

pub use action::{Action, Group};
pub use key::Key;
pub use keymap::Keymap;

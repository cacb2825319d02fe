//! Keys, the actions they stand for, and the keymap that joins the two.

mod action;
mod key;
mod keymap;
mod sheet;
#[cfg(test)]
mod tests;

pub use action::{Action, Group};
pub use key::Key;
pub use keymap::Keymap;
pub use sheet::Sheet;

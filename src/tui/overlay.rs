//! Pickers, questions and sheets. They form a stack, of which the top one is drawn and gets the keys.

use std::any::Any;

use ratatui::layout::{Rect, Size};

use super::{Canvas, Context, Key, Mouse};

/// What becomes of an overlay, and of the input it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Stay,
    Close,
    /// It stays, and the input goes on to the transcript and the composer.
    Pass,
}

/// An overlay sits on the composer and covers the transcript, so nothing moves when it opens.
pub trait Overlay: Any {
    /// Called once, when it joins the stack.
    fn opened(&mut self, _cx: &mut Context) {}

    fn key(&mut self, key: Key, cx: &mut Context) -> Flow;

    fn paste(&mut self, _text: &str, _cx: &mut Context) -> Flow {
        Flow::Stay
    }

    fn mouse(&mut self, _mouse: Mouse, _cx: &mut Context) -> Flow {
        Flow::Stay
    }

    /// Whether it takes the place of the composer and the footer too.
    fn is_full_screen(&self) -> bool {
        false
    }

    /// The rows it would like out of `room`.
    fn height(&self, room: Size) -> u16;

    /// `area` is blank and never empty, but may be smaller than was asked for.
    fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context);
}

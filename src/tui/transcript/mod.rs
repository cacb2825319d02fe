//! The transcript on screen.

//! The powerline footer.

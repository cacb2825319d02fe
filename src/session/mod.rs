//! The session tree and its file, in Pi's format.

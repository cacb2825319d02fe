//! The models that can be reached, and the keys that reach them.

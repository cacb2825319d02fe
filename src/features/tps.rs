//! Reports how fast the model read and wrote.

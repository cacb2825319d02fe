//! The transcript, folded from entries and events for every front end.

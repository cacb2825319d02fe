//! End-to-end tests: pickers.

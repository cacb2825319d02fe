//! End-to-end tests: config.

//! End-to-end tests: wire.

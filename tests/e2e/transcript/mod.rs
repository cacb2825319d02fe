//! End-to-end tests: transcript.

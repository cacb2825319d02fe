//! End-to-end tests: footer.

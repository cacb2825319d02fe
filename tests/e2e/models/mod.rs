//! End-to-end tests: models.

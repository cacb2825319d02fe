//! Completion of `@path` and `/command` in the composer.

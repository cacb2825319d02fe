//! Git status for the footer.

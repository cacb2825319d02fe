//! Summaries that stand in for history.

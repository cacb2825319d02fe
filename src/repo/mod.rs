//! The working tree: git status, the file index and fuzzy ranking.

pub mod caches;
pub mod files;
pub mod fuzzy;
pub mod git;

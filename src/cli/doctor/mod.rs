//! `pim doctor`.

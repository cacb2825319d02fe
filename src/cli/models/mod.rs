//! The subcommands about models and keys.

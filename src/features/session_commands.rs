//! The slash commands that need no screen.

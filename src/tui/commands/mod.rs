//! The slash commands that need the screen.

//! The core tools, and the one path by which they write files.

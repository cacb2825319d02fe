//! The lock that Pi takes on a file before changing it.

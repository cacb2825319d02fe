//! The list that every choice is made from.

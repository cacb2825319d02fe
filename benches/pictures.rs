//! Times diagrams and the Markdown viewer.

fn main() {}

//! Images, diagrams and the Markdown viewer.

//! Puts the visible nodes in rows. A chain stays at one depth; only a fork indents.

use std::collections::HashSet;

use super::nodes::Nodes;

/// Deeper forks than this show only their innermost lines.
const MOST_LEVELS: usize = 8;
/// The characters that one level takes.
const LEVEL: usize = 2;

pub struct Row {
    pub node: usize,
    /// The lines to its left.
    pub lead: String,
    /// It is the first row of the tree or of a branch.
    pub starts_branch: bool,
    pub has_children: bool,
}

/// The children of a hidden node hang from its nearest visible ancestor. The current branch comes last among its
/// siblings, where the newest is in a transcript.
pub fn rows(nodes: &Nodes, is_visible: impl Fn(usize) -> bool, folded: &HashSet<usize>) -> Vec<Row> {
    let root = nodes.all.len();
    let mut is_current = vec![false; root];
    nodes.upward(nodes.leaf).for_each(|node| is_current[node] = true);
    // For each node, itself if it is visible, or else what stands for it.
    let (mut anchors, mut children) = (Vec::with_capacity(root), vec![Vec::new(); root + 1]);
    for (place, node) in nodes.all.iter().enumerate() {
        let above = node.parent.map_or(root, |parent| anchors[parent]);
        anchors.push(if is_visible(place) { place } else { above });
        if anchors[place] == place {
            children[above].push(place);
        }
    }

    let mut rows = Vec::new();
    // Each row that is still to come, the next one last, with the lines that its children inherit.
    let mut waiting: Vec<(Row, String)> = Vec::new();
    let (mut parent, mut gutter) = (root, String::new());
    loop {
        let mut below = if folded.contains(&parent) { Vec::new() } else { std::mem::take(&mut children[parent]) };
        below.sort_by_key(|child| is_current[*child]);
        for (from_end, &node) in below.iter().rev().enumerate() {
            let (joint, continuation) = match (below.len(), from_end) {
                (1, _) => ("", ""),
                (_, 0) => ("└ ", "  "),
                _ => ("├ ", "│ "),
            };
            let (starts_branch, has_children) = (below.len() > 1 || parent == root, !children[node].is_empty());
            let row = Row { node, lead: format!("{gutter}{joint}"), starts_branch, has_children };
            waiting.push((row, innermost(format!("{gutter}{continuation}"))));
        }
        let Some((row, inherited)) = waiting.pop() else { return rows };
        (parent, gutter) = (row.node, inherited);
        rows.push(row);
    }
}

fn innermost(gutter: String) -> String {
    match gutter.char_indices().nth_back(MOST_LEVELS * LEVEL - 1) {
        Some((start, _)) => gutter[start..].to_owned(),
        None => gutter,
    }
}

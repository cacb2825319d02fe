use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::layout::rows;
use super::nodes::{Kind, Nodes};
use crate::engine::Toolbox;
use crate::protocol::StoredEntries;
use crate::session::Session;
use crate::session::tests::{Saved, call, result, user};

fn prompt(id: &str, parent: &str) -> Value {
    json!({ "type": "message", "id": id, "parentId": (!parent.is_empty()).then_some(parent), "message": { "role": "user", "content": id } })
}

fn read(entries: Vec<Value>, leaf: &str) -> Nodes {
    let header = serde_json::from_value(crate::session::tests::header()).unwrap();
    let session = Session::from_entries(header, StoredEntries::of(&entries, leaf)).unwrap();
    Nodes::read(session, &Toolbox::default(), Path::new("/"))
}

fn drawn(nodes: &Nodes, hidden: &[usize], folded: &[usize]) -> Vec<String> {
    let rows = rows(nodes, |node| !hidden.contains(&node), &folded.iter().copied().collect());
    rows.iter().map(|row| format!("{}{}", row.lead, nodes.all[row.node].id)).collect()
}

#[test]
fn only_forks_indent_and_the_current_branch_comes_last() {
    let links = [("a", ""), ("b", "a"), ("c", "b"), ("d", "a"), ("e", "d"), ("f", "d")];
    let nodes = read(links.map(|(id, parent)| prompt(id, parent)).into(), "c");
    assert_eq!(drawn(&nodes, &[], &[]), ["a", "├ d", "│ ├ e", "│ └ f", "└ b", "  c"]);
    assert_eq!(drawn(&nodes, &[], &[3]), ["a", "├ d", "└ b", "  c"]);
    assert_eq!(drawn(&nodes, &[1, 3], &[]), ["a", "├ e", "├ f", "└ c"]);
    assert_eq!(drawn(&nodes, &[3, 4, 5], &[]), ["a", "b", "c"]);
}

#[test]
fn loops_orphans_and_unreadable_entries_keep_their_place() {
    let broken = json!({ "type": "message", "id": "c", "parentId": "b", "message": 7 });
    let nodes =
        read(vec![prompt("a", "b"), prompt("b", "a"), broken, prompt("d", "c"), prompt("e", "e"), json!(3)], "d");
    assert_eq!(nodes.all[2].kind, Kind::Bookkeeping);
    assert_eq!(drawn(&nodes, &[2], &[]), ["a", "b", "d", "e"]);
}

#[test]
fn the_last_label_wins_and_can_be_removed() {
    let label = |id, target, name: Value| json!({ "type": "label", "id": id, "targetId": target, "label": name });
    let labels = [label("1", "a", json!("old")), label("2", "a", json!("new")), label("3", "b", json!("gone"))];
    let entries = [prompt("a", ""), prompt("b", "a")].into_iter().chain(labels).chain([label("4", "b", Value::Null)]);
    let nodes = read(entries.collect(), "b");
    let names: Vec<_> = nodes.all[..2].iter().map(|node| node.label.as_ref().map(|label| &*label.name)).collect();
    assert_eq!(names, [Some("new"), None]);
}

#[test]
fn fifty_thousand_entries_that_fork_at_every_step_have_short_rows() {
    let step = |n: usize| [prompt(&format!("side{n}"), &n.to_string()), prompt(&(n + 1).to_string(), &n.to_string())];
    let nodes = read((0..25_000).flat_map(step).collect(), "25000");
    let rows = rows(&nodes, |_| true, &HashSet::new());
    assert_eq!(rows.len(), 50_000);
    assert_eq!(rows.last().map(|row| row.node), nodes.leaf);
    assert!(rows.iter().all(|row| row.lead.chars().count() <= 18));
}

#[test]
fn a_tools_output_stays_in_the_file_until_it_is_shown() {
    let saved =
        Saved::new(&[user("a", ""), call("b", "a", "read", json!({ "path": "cart.py" })), result("output", "b")]);
    let session = Session::open_tree(&saved.path, Some("b")).unwrap();
    let nodes = Nodes::read(session, &Toolbox::default(), Path::new("/"));
    assert_eq!((nodes.leaf, nodes.all[2].text.as_str(), nodes.whole_text(2).as_str()), (Some(1), "cart.py", "output"));
}

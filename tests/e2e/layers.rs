//! Holds the architecture: a module imports only from the rows below its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

const ROWS: [&[&str]; 9] = [
    &["protocol", "os"],
    &["config", "render", "repo"],
    &["session", "llm"],
    &["engine"],
    &["tools"],
    &["features", "extensions"],
    &["view", "hub"],
    &["tui", "headless", "serve"],
    &["cli"],
];

/// Crates that only some modules may name. A feature needs axum for the page at which an MCP sign-in ends.
const CONFINED: [(&str, &[&str]); 4] = [
    ("ratatui", &["render", "tui"]),
    ("crossterm", &["tui", "cli"]),
    ("clap", &["cli"]),
    ("axum", &["serve", "features"]),
];

fn row(module: &str) -> usize {
    ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} has no row"))
}

/// The top-level modules that `source` names, through `crate::` or by climbing out of its own with `super::`.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let root = format!(r"(?:\bcrate::|(?:super::){{{depth},}})");
    let paths = Regex::new(&format!(r"{root}(\w+|\{{[^;]*)")).unwrap();
    let names = Regex::new(r"\w+|[{},]").unwrap();
    let mut found = BTreeSet::new();
    for path in paths.captures_iter(source) {
        let (mut nesting, mut at_start) = (0, true);
        for token in names.find_iter(&path[1]).map(|token| token.as_str()) {
            nesting += i32::from(token == "{") - i32::from(token == "}");
            if at_start && ROWS.concat().contains(&token) {
                found.insert(token.to_owned());
            }
            at_start = nesting == 1 && matches!(token, "{" | ",");
        }
    }
    found
}

#[test]
fn imports_are_found_however_they_are_written() {
    let source = "use crate::{os::paths, tui::{config, x}, hub};\nuse super::super::cli;\nuse super::render;\nlet a = crate::llm::f();";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["cli", "hub", "llm", "os", "tui"]);
}

#[test]
fn modules_import_only_from_lower_rows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut modules, mut faults) = (BTreeSet::new(), Vec::new());
    for file in ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(&root).unwrap();
        if path.extension().is_none_or(|extension| extension != "rs") || path.iter().count() == 1 {
            continue;
        }
        let module = path.iter().next().unwrap().to_str().unwrap();
        modules.insert(module.to_owned());
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        for imported in imports(&code, depth) {
            if imported != module && row(&imported) >= row(module) {
                faults.push(format!("{} imports {imported}", path.display()));
            }
        }
        for (library, _) in CONFINED.iter().filter(|(_, allowed)| !allowed.contains(&module)) {
            faults.extend(code.contains(&format!("{library}::")).then(|| format!("{} uses {library}", path.display())));
        }
    }
    assert_eq!(modules, ROWS.concat().into_iter().map(String::from).collect());
    assert!(faults.is_empty(), "{faults:#?}");
}

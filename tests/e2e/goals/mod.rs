//! Long work: goals, deadlines, the evaluation profile and the presets.

mod autogoal;
mod deadlines;
mod handover;
mod profiles;

use crate::support::*;

const CHECK: &str = "sh check.sh";
const CHECK_SCRIPT: &str = "grep -qx 42 answer.txt || { echo wrong answer; exit 1; }";

/// A project whose check passes once `answer.txt` holds 42.
fn project() -> Home {
    let home = Home::new();
    home.write("check.sh", CHECK_SCRIPT);
    home
}

fn committed_project() -> Home {
    let home = project();
    home.commit_all();
    home
}

fn write(content: &str) -> Reply {
    Reply::write("answer.txt", content)
}

fn read() -> Reply {
    Reply::call("read", json!({ "path": "answer.txt" }))
}

fn op(op: &str) -> Reply {
    Reply::call("autogoal", json!({ "op": op }))
}

/// The files of the only run folder, by name.
fn run_folder(home: &Home) -> Vec<(String, String)> {
    let [folder] = &Vec::from_iter(home.file("~/.pi/agent/workflow-runs").read_dir().unwrap().flatten())[..] else {
        panic!("there must be one run folder");
    };
    let files = ignore::Walk::new(folder.path()).flatten().map(|entry| entry.into_path()).filter(|path| path.is_file());
    let named = files.map(|path| {
        (path.strip_prefix(folder.path()).unwrap().display().to_string(), std::fs::read_to_string(path).unwrap())
    });
    std::collections::BTreeMap::from_iter(named).into_iter().collect()
}

fn events(home: &Home) -> Vec<String> {
    let (_, lines) = run_folder(home).into_iter().find(|(name, _)| name == "events.jsonl").unwrap();
    parse_lines(&lines).iter().map(|event| event["type"].as_str().unwrap().to_owned()).collect()
}

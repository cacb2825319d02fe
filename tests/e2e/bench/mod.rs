//! `pim bench`, and the adapter for Harbor.

mod evolving;
mod harbor;
mod jobs;
mod running;

use std::path::PathBuf;

use crate::support::*;

/// A task in `~/tasks`, which `--from` must name.
fn add_task(home: &Home, name: &str, prompt: &str, grader: &str) {
    home.write(&format!("~/tasks/{name}/task.md"), prompt);
    home.write(&format!("~/tasks/{name}/grade.sh"), grader);
}

fn last_job(home: &Home) -> PathBuf {
    let entries = std::fs::read_dir(home.file("~/.pim/bench-runs")).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.join("status.json").exists()).max().unwrap()
}

fn job_file(home: &Home, name: &str) -> String {
    std::fs::read_to_string(last_job(home).join(name)).unwrap()
}

fn results(home: &Home) -> Vec<Value> {
    serde_json::from_str(&job_file(home, "results.json")).unwrap()
}

/// The words of what was printed, without the lines and spaces of a table.
fn words(printed: &str) -> String {
    Vec::from_iter(printed.split_whitespace().filter(|word| word.is_ascii())).join(" ")
}

/// Starts processes that try to outlive the task, then hangs. Their ids go to `~/pids`.
fn hang(home: &Home) -> Reply {
    home.write("~/pids/.keep", "");
    home.set("sandboxWritable", json!(["~/pids"]));
    Reply::bash(
        "echo done > answer; trap '' TERM; setsid env -i sleep 600 & a=$!; sleep 600 & echo $a $! $$ > ~/pids/new; \
         mv ~/pids/new ~/pids/all; wait",
    )
}

#[track_caller]
fn assert_all_ended(home: &Home) {
    let pids = Vec::from_iter(home.read("~/pids/all").split_whitespace().map(|pid| pid.parse::<u32>().unwrap()));
    assert!(pids.len() == 3 && !pids.iter().any(|pid| is_running(*pid)), "{pids:?}");
}

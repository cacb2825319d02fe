//! What users bring: files as they were saved, odd names, and input that is too large or too deep.

mod encodings;
mod limits;
mod names;

use crate::support::*;

/// The results of a run in which the model makes these calls, in order.
#[track_caller]
fn results(home: &Home, calls: &[(&str, Value)]) -> Vec<String> {
    let reply = calls.iter().fold(Reply::text(""), |reply, (tool, arguments)| reply.and_call(tool, arguments.clone()));
    home.server.script([reply, Reply::text("Done.")]);
    home.run(&["-p", "--tools", "bash,read,write,edit,apply_patch,grep,glob,ls,memory_search,memory_write", "go"])
        .success();
    home.server.last_request().tool_results()
}

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({ "path": path }))
}

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] }))
}

fn patch(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    let input = format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch");
    ("apply_patch", json!({ "input": input }))
}

fn grep(pattern: &str, path: &str) -> (&'static str, Value) {
    ("grep", json!({ "pattern": pattern, "path": path, "outputMode": "content" }))
}

/// The warnings of a run that succeeds.
#[track_caller]
fn warnings(home: &Home, arguments: &[&str]) -> String {
    home.server.then(Reply::text("Done."));
    let run = home.run(arguments);
    run.success();
    run.stderr
}

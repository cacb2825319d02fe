//! The `lsp` tool: trust and faults against scripts, and every action against real servers.

mod real;

use crate::support::*;

fn lsp(arguments: Value) -> Reply {
    Reply::call("lsp", arguments)
}

/// Answers `initialize`, and any other request with what is in `~/answer.json`.
const SCRIPT: &str = r#"
echo $$ >> pids
while read -r _ length && read -r _; do
  message=$(dd bs=1 count="${length%?}" 2>/dev/null)
  id=$(printf %s "$message" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  case $message in
    *'"initialize"'*) result='{"capabilities":{"diagnosticProvider":{}}}' ;;
    *) result=$(cat ~/answer.json) ;;
  esac
  answer="{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
  [ -z "$id" ] || printf 'Content-Length: %s\r\n\r\n%s' "${#answer}" "$answer"
done
"#;

fn scripted(file: &str, answer: Value) -> Home {
    let home = Home::new();
    home.write("a.toy", "old\n");
    home.write("~/answer.json", answer.to_string());
    let server = json!({ "command": "sh", "args": [home.write("~/server.sh", SCRIPT)], "fileTypes": [".toy"] });
    home.write(file, json!({ "servers": { "toy": server } }).to_string());
    home
}

fn hover() -> Reply {
    lsp(json!({ "action": "hover", "file": "a.toy", "line": 1 }))
}

#[test]
fn a_server_starts_on_first_use_and_only_in_a_trusted_project() {
    for file in ["~/.pi/agent/lsp.json", "lsp.json"] {
        let home = scripted(file, json!({ "contents": "a toy" }));
        for flags in [&[][..], &["--no-approve"]] {
            assert_each_has(&home.results(flags, [hover()]), &["has not trusted this project"]);
        }
        assert!(!home.server.request(0).has_tool("lsp"));
        home.results(&["--approve"], [Reply::write("a.toy", "new")]);
        assert_eq!(home.pids(), [0; 0]);
        assert_eq!(home.results(&["--approve"], [hover(), hover()]), ["a toy", "a toy"]);
        assert_eq!(home.pids().into_iter().map(is_running).collect::<Vec<_>>(), [false]);
    }
}

#[test]
fn the_terminal_asks_for_trust() {
    let home = scripted("lsp.json", json!({ "contents": "a toy" }));
    home.server.script([hover(), Reply::text("Finished.")]);
    let mut terminal = home.terminal(&["go"]);
    terminal.wait_for("Trust this project?");
    terminal.wait_for("enter choose");
    assert_eq!(home.pids(), [0; 0]);
    terminal.send("\x1b[B\x1b[B\r");
    terminal.wait_for("Finished.");
    assert_eq!(home.server.last_request().tool_results(), ["a toy"]);
    assert_eq!(home.read_json("~/.pi/agent/trust.json")[home.project.to_str().unwrap()], true);
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_runs_in_the_sandbox() {
    let home = scripted("lsp.json", json!({ "contents": "a toy" }));
    home.write("~/server.sh", format!("echo > ~/.pi/agent/outside\n{SCRIPT}"));
    assert_eq!(home.results(&["--approve", "--sandbox"], [hover()]), ["a toy"]);
    assert!(!home.file("~/.pi/agent/outside").exists());
    home.results(&["--approve"], [hover()]);
    assert!(home.file("~/.pi/agent/outside").exists());
}

#[test]
fn an_idle_server_is_closed_after_the_time_that_yaml_sets() {
    let home = scripted("~/.pim/lsp.json", Value::Null);
    home.write(".pi/lsp.yaml", "\u{feff}idleTimeoutMs: 50\r\n");
    home.server.script([hover(), Reply::text("Done.")]);
    let mut rpc = home.rpc(&["--approve"]);
    rpc.prompt("go");
    wait_until("the server has ended", || !is_running(home.pids()[0]));
}

#[test]
fn each_fault_is_named_and_the_run_goes_on() {
    let home = Home::new();
    let server = |kind: &str, script: &str| json!({ "command": "sh", "args": ["-c", script], "fileTypes": [kind] });
    let servers = json!({
        "crashes": server("crash", "echo no licence >&2; exit 3"),
        "hangs": server("hang", "exec sleep 600"),
        "babbles": server("babble", "echo hello; exec sleep 600"),
        "absent": { "command": "no-such-server", "fileTypes": ["absent"] },
    });
    home.write("lsp.json", json!({ "servers": servers }).to_string());
    let calls = [("crash", 60.0), ("hang", 0.2), ("babble", 60.0), ("absent", 60.0), ("unknown", 60.0)].map(|(kind, timeout)| {
        lsp(json!({ "action": "hover", "file": home.write(&format!("a.{kind}"), "x"), "line": 1, "timeout": timeout }))
    });
    let breaking = [
        lsp(json!({ "action": "hover", "file": "b.crash", "line": 1 })),
        lsp(json!({ "action": "hover" })),
        Reply::call("write", json!({ "path": "lsp.json", "content": r#"{"servers":{"x":{"args":1}}}"# })),
        lsp(json!({ "action": "status" })),
    ];
    let expected = [
        "exited with status 3. It printed:\nno licence",
        "no answer in 0.2 s",
        "does not speak LSP",
        "Install no-such-server",
        "can be added in lsp.json",
        "b.crash does not exist",
        "hover needs a file",
        "Overwrote",
        "lsp.json: servers.x.args",
    ];
    assert_each_has(&home.results(&["--approve"], calls.into_iter().chain(breaking)), &expected);
}

#[test]
fn a_rename_that_cannot_be_made_whole_changes_nothing() {
    let home = scripted("lsp.json", Value::Null);
    home.write("latin.toy", b"old \xe9\n");
    std::os::unix::fs::symlink(home.write("~/outside.toy", "old\n"), home.file("link.toy")).unwrap();
    for (other, fault) in
        [("~/outside.toy", "outside the project"), ("link.toy", "outside the project"), ("latin.toy", "UTF-8")]
    {
        let range = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": 3 } });
        let (edits, uri) =
            (json!([{ "range": range, "newText": "new" }]), |name| format!("file://{}", home.file(name).display()));
        home.write("~/answer.json", json!({ "changes": { uri("a.toy"): edits, uri(other): edits } }).to_string());
        let rename = lsp(json!({ "action": "rename", "file": "a.toy", "symbol": "old", "new_name": "new" }));
        assert_each_has(&home.results(&["--approve"], [rename]), &[fault]);
        assert_eq!([home.read("a.toy"), home.read("~/outside.toy")], ["old\n"; 2]);
    }
}

#[test]
fn a_rename_is_refused_if_its_file_changes_while_the_server_works() {
    // The server itself stands in for the other writer: before its answer, and while errors are noted after it.
    for moment in ["textDocument/rename", "textDocument/diagnostic"] {
        let home = scripted("lsp.json", Value::Null);
        let meddling = format!("  case $message in *'\"{moment}\"'*) echo 'top old' > a.toy ;; esac\n  answer=");
        home.write("~/server.sh", SCRIPT.replace("  answer=", &meddling));
        let range = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": 3 } });
        let uri = format!("file://{}", home.file("a.toy").display());
        home.write("~/answer.json", json!({ "changes": { uri: [{ "range": range, "newText": "new" }] } }).to_string());
        let rename = lsp(json!({ "action": "rename", "file": "a.toy", "symbol": "old", "new_name": "new" }));
        assert_each_has(&home.results(&["--approve"], [rename]), &["something else has just changed"]);
        assert_eq!(home.read("a.toy"), "top old\n", "{moment}");
    }
}

//! The core tools, as a model calls them through the real program.

use rustix::process::Signal;

use crate::support::*;

const CART: &str = "# Prices are in cents.\r\ntotal() {\n    echo $(($1 * (1 - $2)))\n}\n";
const CART_TEST: &str =
    ". ./shop/cart.sh\ngot=$(total 200 10)\n[ \"$got\" = 180 ] || { echo \"$got != 180\" >&2; exit 1; }\necho ok\n";

fn shop() -> Home {
    let home = Home::new();
    home.write("shop/cart.sh", CART);
    home.write("test.sh", CART_TEST);
    home
}

#[test]
fn a_failing_test_is_found_read_fixed_and_passes() {
    let home = shop();
    let edit = json!({ "oldText": "(1 - $2)", "newText": "(100 - $2) / 100" });
    home.server.script([
        Reply::bash("sh test.sh"),
        Reply::call("grep", json!({ "pattern": r"^total\(" })).and_call("glob", json!({ "pattern": "shop/*.sh" })),
        Reply::call("read", json!({ "path": "shop/cart.sh", "offset": 3 })),
        Reply::call("edit", json!({ "path": "shop/cart.sh", "edits": [edit] })),
        Reply::bash("sh test.sh"),
        Reply::text("The percentage was used as a fraction."),
    ]);
    assert_eq!(home.run(&["-p", "The test fails. Fix it."]).success(), "The percentage was used as a fraction.\n");
    let results = [
        "Exit code 1\nstderr:\n-1800 != 180",
        "shop/cart.sh",
        "shop/cart.sh",
        "3:    echo $(($1 * (1 - $2)))\n4:}",
        "Edited shop/cart.sh: 1 replacement, now at line 3.",
        "ok\n",
    ];
    assert_eq!(home.server.last_request().tool_results(), results);
    assert_eq!(home.read("shop/cart.sh"), CART.replace("(1 - $2)", "(100 - $2) / 100"));
}

#[test]
fn changes_in_one_reply_land_in_order_before_its_command() {
    let home = Home::new();
    let edit = |old, new| json!({ "file_path": "f", "old_string": old, "new_string": new });
    let reply = Reply::write("f", "a b\n")
        .and_call("edit", edit("a", "x"))
        .and_call("read", json!({ "path": "f" }))
        .and_call("edit", edit("b", "y"))
        .and_bash("cat f");
    home.server.script([reply, Reply::text("Done.")]);
    home.run(&["-p", "go"]).success();
    let results = home.server.last_request().tool_results();
    assert_eq!([&results[2], &results[4]], ["1:x b", "x y\n"]);
}

#[test]
fn a_model_gets_one_editing_tool_and_the_setting_overrides_which() {
    let cases = [("mock-model", None, "edit"), ("gpt-5.5", None, "apply_patch"), ("gpt-5.5", Some("edit"), "edit")];
    for (id, setting, expected) in cases {
        let home = Home::new();
        home.use_model("openai-completions", json!({ "id": id }));
        home.set("editTool", setting.map_or(json!({}), |tool| json!({ "gpt-*": tool })));
        home.server.then(Reply::text("Hi."));
        home.run(&["-p", "--model", id, "hi"]).success();
        assert_eq!(home.server.last_request().tool_names()[..6], ["bash", "read", "write", expected, "glob", "grep"]);
    }
}

#[test]
fn a_background_child_outlives_the_run_and_may_go_on_printing() {
    let home = Home::new();
    let child = "(set -e; until [ -e go ]; do [ -e here ]; echo tick; sleep 0.05; done; \
                 head -c 1000000 /dev/zero; touch lived) & echo up";
    home.write("here", "");
    home.server.script([Reply::bash(child), Reply::text("Started.")]);
    home.run(&["-p", "start it"]).success();
    assert!(home.server.last_request().tool_results()[0].contains("up"));
    home.write("go", "");
    wait_until("the child has printed and gone on", || home.file("lived").exists());
}

#[test]
fn a_running_command_dies_with_pim_however_pim_dies() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::KILL] {
        let home = Home::new();
        let command =
            "trap '' TERM HUP INT; sleep 600 & a=$!; set -m; sleep 600 & echo $$ $a $! > new; mv new pids; wait";
        home.server.then(Reply::bash(command));
        let mut pim = home.start(&["-p", "go"]);
        wait_until("the command runs", || home.file("pids").exists());
        send_signal(pim.id(), signal);
        exit_code(&mut pim);
        for pid in home.read("pids").split_whitespace() {
            wait_until(&format!("the command is gone after {signal:?}"), || !is_running(pid.parse().unwrap()));
        }
    }
}

#[test]
fn a_command_cannot_reach_the_terminal_that_pim_runs_on() {
    let home = Home::new();
    home.server.script([Reply::bash("echo taken > /dev/tty || read -s password < /dev/tty"), Reply::text("Over.")]);
    let mut terminal = home.terminal(&["-p", "go"]);
    terminal.wait_for("Over.");
    assert!(!terminal.wrote("taken"));
    assert!(home.server.last_request().tool_results()[0].starts_with("Exit code 1\nstderr:"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace"]
fn what_could_be_lost_is_synced_before_its_rename_and_a_turn_is_not() {
    let home = shop();
    // The files that a run renames into place, each with whether it was synced just before.
    let renamed = |arguments: &[&str]| {
        let strace = ["-fo", "trace", "-e", "trace=/^(f(data)?sync|rename)", env!("CARGO_BIN_EXE_pim")];
        Finished::run(home.command("strace", &[&strace, arguments].concat()), b"").success();
        let (mut is_synced, mut files) = (false, Vec::new());
        for call in home.read("trace").lines() {
            is_synced |= call.contains("sync(");
            files.extend(call.split('"').nth(3).map(|path| (path.to_owned(), std::mem::take(&mut is_synced))));
        }
        assert!(!is_synced, "something else was synced");
        move |end: &str| files.iter().find(|(path, _)| path.ends_with(end)).map(|(_, is_synced)| *is_synced)
    };
    assert_eq!(renamed(&["mcp", "add", "x", "--", "true"])("mcp.json"), Some(true));
    std::fs::remove_file(home.file("~/.pi/agent/mcp.json")).unwrap();

    let remember = Reply::call("memory_write", json!({ "target": "long_term", "content": "Tea." }));
    home.server.script([remember, Reply::write("test.sh", "true\n"), Reply::write("new.sh", "true\n")]);
    home.server.then(Reply::text("Done."));
    let session = renamed(&["-p", "--session", "./s.jsonl", "go"]);
    assert_eq!(["MEMORY.md", "test.sh", "new.sh", "s.jsonl"].map(session), [true, true, false, false].map(Some));
}

#[test]
#[cfg(target_os = "linux")]
fn memory_stays_flat_however_much_a_command_prints() {
    let home = Home::new();
    let mut rpc = home.rpc(&[]);
    let mut peak_after = |command: &str| {
        home.server.script([Reply::bash(command), Reply::text("Done.")]);
        rpc.prompt("go");
        peak_megabytes(rpc.child.id())
    };
    let before = peak_after("yes | head -c 1000000");
    let after = peak_after("yes 0123456789abcdef | head -c 150000000; head -c 150000000 /dev/zero | tr '\\0' x >&2");
    assert_has_all(&home.server.last_request().tool_results()[1], &["143.1 MiB of stdout", "143.1 MiB of stderr"]);
    assert!(after < before + 16, "from {before} MB to {after} MB");
}

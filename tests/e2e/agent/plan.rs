//! `update_plan` and its panel.

use crate::support::*;

fn update(ops: Value) -> Reply {
    Reply::call("update_plan", json!({ "ops": ops }))
}

#[test]
fn a_batch_with_a_wrong_op_changes_nothing() {
    let calls = [
        update(json!([{ "op": "init", "items": ["Find", "Mend"] }])),
        update(json!([{ "op": "done", "task": "Find" }, { "op": "done", "task": "Ship" }])),
        update(json!([{ "op": "list" }])),
    ];
    let told = Home::new().results(&[], calls);
    assert_eq!([&told[0], &told[2]], ["[>] Find\n[ ] Mend\n0/2 done"; 2]);
    assert_eq!(told[1], format!("done: There is no such task. Nothing was changed.\n{}", told[0]));
}

#[test]
fn its_commands_and_other_features_work_in_print_and_rpc_modes_without_the_model() {
    let home = Home::new();
    home.results(&[], [update(json!([{ "op": "init", "items": ["Find"] }]))]);
    assert_eq!(
        home.run(&["-c", "-p", "/plan-status", "/jobs"]).success(),
        "```\n[>] Find\n0/1 done\n```\nThere are no jobs.\n"
    );
    assert!(home.run(&["-p", "/jobs stop 7"]).failure().contains("There is no job 7"));
    assert!(home.run(&["-p", "/mcp"]).success().contains("MCP"));
    let mut rpc = home.rpc(&["-c"]);
    for (message, text) in [("/plan-clear", "The plan is cleared."), ("/plan-status", "There is no plan.")] {
        let answer = rpc.data(json!({ "type": "prompt", "message": message }));
        assert_eq!(answer, json!({ "disposition": "handled", "text": text }));
    }
    assert_eq!(home.server.requests().len(), 2);

    home.write("~/.pi/agent/prompts/jobs.md", "Find me a job.");
    home.server.then(Reply::text("No."));
    home.run(&["-p", "/jobs"]).success();
    assert_eq!(home.server.last_request().texts_of("user"), ["Find me a job."]);
}

#[test]
fn the_panel_follows_the_run_and_returns_on_resume_until_it_is_cleared() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.script([
        update(json!([{ "op": "init", "items": ["Write it", "Check it"] }])),
        Reply::write("cart.py", "one\ntwo\n")
            .and_call("update_plan", json!({ "ops": [{ "op": "note", "text": "Two lines." }, { "op": "done" }] })),
        Reply::text("Half way.").held_by(&gate),
    ]);
    let mut terminal = Pty::spawn(&home.pim(&["go"]), 130, 30);
    for row in ["│ Plan 1/2", "│ ✓ Write it", "│   · Two lines.", "│ ▸ Check it", "│ cart.py +2"] {
        terminal.wait_for(row);
    }
    gate.open();
    terminal.wait_for("Done in");
    terminal.quit();

    let mut terminal = home.terminal(&["-c"]);
    terminal.wait_for("Plan 1/2 ▸ Check it");
    terminal.submit("/plan-status");
    terminal.wait_for("- Two lines.");
    terminal.submit("/plan-clear");
    terminal.wait_for_no("Plan 1/2 ▸");
    terminal.quit();
    assert_eq!(home.results(&["-c"], [update(json!([{ "op": "list" }]))]).last().unwrap(), "There is no plan.");
}

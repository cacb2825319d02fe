//! The footer and the speed report, in the running program.

use git2::{Repository, RepositoryInitOptions};

use crate::support::*;

fn repository(home: &Home) -> Repository {
    Repository::init_opts(&home.project, RepositoryInitOptions::new().initial_head("trunk").unwrap()).unwrap()
}

#[test]
fn the_footer_follows_tools_shell_commands_and_git() {
    let home = Home::new();
    let repo = repository(&home);
    home.server.script([Reply::bash("touch new"), Reply::text("Made it.").usage(49_990, 10)]);
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("~/project   trunk  ");
    terminal.submit("make a file");
    terminal.wait_for("trunk *");
    terminal.wait_for("25.0%/200K   mock-model");
    terminal.wait_for("Done in");
    terminal.submit("!rm new");
    terminal.wait_for_no("trunk *");
    repo.set_head("refs/heads/elsewhere").unwrap();
    terminal.wait_for("elsewhere");
}

#[test]
fn the_speed_report_comes_only_when_turned_on() {
    let home = Home::new();
    let reports = || {
        home.server.then(Reply::text("One two three.").chunked(2).usage(100, 3));
        let mut rpc = home.rpc(&[]);
        rpc.send(&json!({ "type": "prompt", "message": "count" }));
        let first = rpc.wait_until(|record| record["method"] == "notify" || record["type"] == "agent_settled");
        first["message"].as_str().map(str::to_owned)
    };
    assert_eq!(reports(), None);
    home.toggle("tps", true);
    let report = reports().unwrap();
    assert!(report.contains("prefill") && report.contains("first token"), "{report}");
}

//! A bench job in the background, and `/bench`.

use super::*;

#[test]
fn one_detached_job_runs_at_a_time_and_stop_ends_its_whole_tree() {
    let home = Home::new();
    add_task(&home, "hangs", "Answer.", "true");
    home.server.then(hang(&home));
    home.run(&["bench", "run", "--from", "~/tasks", "--detach"]).success();
    wait_until("the task has started its processes", || home.file("~/pids/all").exists());
    let (status, second) = (home.run(&["bench", "status"]), home.run(&["bench", "run"]));
    assert_eq!(home.run(&["bench", "stop"]).success(), "The bench job has stopped.\n");
    assert_all_ended(&home);
    assert!(status.success().contains("is at task 1/1 hangs") && second.failure().contains("running already"));
    assert!(home.run(&["bench"]).success().contains("was stopped"));
    assert_eq!(home.run(&["bench", "stop"]).success(), "No bench job is running.\n");
}

#[test]
fn the_slash_command_shows_progress_and_then_the_table() {
    let (home, gate) = (Home::new(), Gate::default());
    add_task(&home, "easy", "Answer.", "true");
    home.server.then(Reply::text("Done.").held_by(&gate));
    let mut terminal = home.open_terminal(&[]);
    terminal.submit("/bench run --from ~/tasks");
    terminal.wait_for("bench: task 1/1 easy");
    gate.open();
    terminal.wait_for("1 of 1 pass");
}

#[test]
fn a_task_has_no_bench_of_its_own() {
    let answers = |home: &Home, flags: &[&str], expected: &str| {
        let mut terminal = home.open_terminal(flags);
        terminal.submit("/bench status");
        terminal.wait_for(expected);
    };
    let child = Home::new().with_env("PI_BENCH_CHILD", "1");
    answers(&Home::new(), &[], "No bench job has run");
    answers(&Home::new(), &["--profile", "eval"], "no command /bench");
    answers(&child, &[], "no command /bench");
    assert!(child.run(&["bench", "run"]).failure().contains("cannot start a bench job"));
}

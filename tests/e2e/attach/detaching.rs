//! `/detach`: a run that goes on in the background.

use super::*;

const DETACHING: &str = "Detaching as soon as";

fn heir_exists(desk: &Pty) -> bool {
    let listed = std::process::Command::new("ps").args(["-A", "-o", "ppid=,args="]).output().unwrap();
    let is_heir = |line: &str| line.trim().starts_with(&format!("{} ", desk.pid())) && line.contains("background");
    String::from_utf8_lossy(&listed.stdout).lines().any(is_heir)
}

/// Asks to detach, and waits for the process that will take the session over.
fn detach(desk: &mut Pty) {
    desk.submit("/detach");
    wait_until("the heir has started", || heir_exists(desk));
}

/// The background owner that `desk` names as it exits.
fn background_after(mut desk: Pty) -> Stray {
    assert_eq!(desk.wait_for_exit(), 0);
    let text = desk.text();
    let (_, rest) = text.split_once("in the background, as process ").unwrap_or_else(|| panic!("{text}"));
    Stray(rest.split('.').next().unwrap().parse().unwrap())
}

#[test]
fn a_detached_run_goes_on_with_its_queue_and_limits_and_can_be_rejoined() {
    let (home, first, second) = (Home::new(), Gate::default(), Gate::default());
    home.server.then(Reply { text: "Step one".into(), ..Reply::bash("echo once >> log") }.held_by(&first));
    home.server.then(Reply::text("Step two").held_by(&second));
    echo(&home);
    let mut desk = home.terminal(&["--tools", "bash", "--model", "mock-model", "--api-key", "typed-key", "begin"]);
    desk.wait_for("Step one");
    let script = home.start(&["-c", "-p", "afterwards"]);
    desk.wait_for("afterwards");
    detach(&mut desk);
    desk.wait_for(DETACHING);
    first.open();
    let background = background_after(desk);

    let request = home.server.request(1);
    assert_eq!((request.tool_names(), request.texts_of("user")), (vec!["bash".into()], vec!["begin".into()]));
    assert_eq!(request.headers["authorization"], "Bearer typed-key");
    let mut back = home.terminal(&["-c"]);
    back.wait_for("Step two");
    back.submit("/detach");
    assert_eq!(back.wait_for_exit(), 0);
    back.wait_for("goes on in the other pim");

    second.open();
    assert_eq!(Finished::of(script).success(), "Re: afterwards\n");
    background.wait_for_end();
    assert_eq!((home.read("log").as_str(), home.server.requests().len(), home.run_files().len()), ("once\n", 3, 0));
    assert!(home.session().iter().all(|entry| entry["customType"] != "pim-cut-short"));
    assert_one_line_of_history(&home);
}

#[test]
fn stopping_the_run_calls_the_detaching_off() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply::text("Step one").held_by(&gate));
    echo(&home);
    let mut desk = home.terminal(&["begin"]);
    desk.wait_for("Step one");
    detach(&mut desk);
    desk.send(ESCAPE);
    desk.wait_for("nothing to hand over");
    wait_until("the heir has gone", || !heir_exists(&desk));
    assert_eq!(home.run(&["-c", "-p", "again"]).success(), "Re: again\n");
    desk.wait_for("Re: again");
}

#[test]
fn an_unsaved_session_cannot_detach() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply::text("Step one").held_by(&gate));
    let mut desk = home.terminal(&["--no-session", "begin"]);
    desk.wait_for("Step one");
    desk.submit("/detach");
    desk.wait_for("is not saved");
}

#[test]
fn a_question_in_the_background_waits_for_whoever_returns() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply { text: "Looking".into(), ..Reply::bash("true") }.held_by(&gate));
    home.server.script([Reply::call("propose_plan", json!({ "plan": "1. Tidy up" })), Reply::text("All tidy.")]);
    let mut desk = home.terminal(&["--safety", "plan", "begin"]);
    desk.wait_for("Looking");
    detach(&mut desk);
    gate.open();
    let background = background_after(desk);
    home.server.request(1);

    let mut back = home.terminal(&["-c"]);
    back.wait_for("y yes");
    assert!(back.text().contains("1. Tidy up") && home.server.requests().len() == 2);
    back.answer("y");
    back.wait_for("All tidy.");
    back.submit("/quit");
    background.wait_for_end();
}

#[test]
fn a_detached_goal_goes_on_through_a_handover() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server
        .script([Reply { text: "Step one".into(), ..Reply::bash("true") }.held_by(&gate), Reply::text("Step two")]);
    home.server.script([Reply::bash("ls").usage(175_000, 10), Reply::call("autogoal", json!({ "op": "drop" }))]);
    home.server.then(Reply::text("Ended afresh."));
    let mut desk = home.terminal(&[]);
    desk.submit("/autogoal Think");
    desk.wait_for("Step one");
    detach(&mut desk);
    desk.wait_for(DETACHING);
    gate.open();
    background_after(desk).wait_for_end();
    assert_eq!(home.session_files().len(), 2);
    assert!(json!(home.session()).to_string().contains("Ended afresh."));
}

/// Detaches from a run that is held by `gate`, and waits until the background owner has finished it.
fn detach_and_finish(mut desk: Pty, gate: &Gate) {
    desk.wait_for("Step one");
    detach(&mut desk);
    gate.open();
    background_after(desk).wait_for_end();
}

#[test]
fn limits_outlast_the_background_owner_until_a_terminal_has_had_them() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply { text: "Step one".into(), ..Reply::call("ls", json!({})) }.held_by(&gate));
    echo(&home);
    detach_and_finish(home.terminal(&["--tools", "ls,write", "--safety", "ask", "begin"]), &gate);
    let tools_with = |flags: &[&str]| {
        home.run(&[&["-c", "-p", "more"], flags].concat()).success();
        home.server.last_request().tool_names()
    };
    assert_eq!(tools_with(&["--tools", "read"]), ["read"]);
    assert_eq!(tools_with(&[]).len(), 2);

    let mut back = home.terminal(&["-c"]);
    back.wait_for("left with: tools, safety.");
    home.server.then(Reply::write("new.txt", "a"));
    back.submit("write it");
    back.answer("y");
    back.wait_for("Re: write it");
    back.quit();
    assert!(tools_with(&[]).contains(&"bash".into()));
}

#[test]
fn limits_that_cannot_be_read_are_not_dropped() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.then(Reply { text: "Step one".into(), ..Reply::call("ls", json!({})) }.held_by(&gate));
    echo(&home);
    detach_and_finish(home.terminal(&["--tools", "ls", "begin"]), &gate);
    let kept = home.file("~/.pim/limits").read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::remove_file(&kept).unwrap();
    std::fs::create_dir(&kept).unwrap();
    assert!(home.run(&["-c", "-p", "more"]).failure().contains("Cannot read the session's limits"));
}

#[test]
fn an_accepted_plan_stays_accepted_in_the_background() {
    let (home, gate) = (Home::new(), Gate::default());
    home.server.script([
        Reply::call("propose_plan", json!({ "plan": "1. Tidy up" })),
        Reply { text: "Step one".into(), ..Reply::bash("true") }.held_by(&gate),
        Reply::bash("echo tidy > log"),
        Reply::text("All tidy."),
    ]);
    let mut desk = home.terminal(&["--safety", "plan", "begin"]);
    desk.answer("y");
    detach_and_finish(desk, &gate);
    assert_eq!(home.read("log"), "tidy\n");
}

#[test]
fn detaching_stops_a_job_only_if_the_user_agrees_and_the_model_is_told() {
    let (home, gates) = (Home::new(), [Gate::default(), Gate::default()]);
    let job = Reply::call("bash", json!({ "command": "echo $$ > pid; exec sleep 600", "background": true }));
    home.server.then(Reply { text: "Step one".into(), ..job }.held_by(&gates[0]));
    home.server.then(Reply { text: "Step two".into(), ..Reply::bash("true") }.held_by(&gates[1]));
    echo(&home);
    let mut desk = home.terminal(&["begin"]);
    desk.wait_for("Step one");
    // The job starts after the command is given.
    detach(&mut desk);
    gates[0].open();
    desk.wait_for("Detaching stops 1 job");
    desk.wait_for("Step two");
    desk.send("\r");
    desk.wait_for_no("Detaching stops");
    let pid = home.pid_in("pid");
    assert!(is_running(pid));

    wait_until("the first heir has left", || !heir_exists(&desk));
    desk.submit("/detach");
    desk.wait_for("Detaching stops 1 job");
    desk.send("\x1b[B\r");
    wait_until("the heir has started", || heir_exists(&desk));
    gates[1].open();
    background_after(desk).wait_for_end();
    let told = home.server.request(2).last_prompt();
    assert!(told.starts_with("Job 1 ended with the pim that ran it: stopped") && !is_running(pid), "{told}");
}

#[test]
fn detaching_asks_also_when_only_a_subagent_is_at_work() {
    let home = Home::new();
    home.server.then(Reply::call("subagent", json!({ "prompt": "look", "background": true })));
    home.server.respond(|request| match request.texts_of("user")[0].as_str() {
        "look" => Reply::text("Looking").held_by(&Gate::default()).into(),
        _ => Reply::text("I will wait.").into(),
    });
    let mut desk = home.terminal(&["begin"]);
    desk.wait_for("I will wait.");
    desk.submit("/detach");
    desk.wait_for("Detaching stops 1 subagent");
}

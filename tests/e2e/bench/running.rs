//! `pim bench run`, and pim's own tasks.

use super::*;

/// For each of pim's tasks, words from its title and a command that solves it.
const SOLUTIONS: &str = include_str!("solutions.txt");

#[test]
fn every_grader_fails_the_untouched_workspace_and_passes_the_solution() {
    let home = Home::new();
    home.server.always(Reply::text("It is all done."));
    let printed = words(home.run(&["bench", "run"]).success());
    assert!(printed.contains("All 0 of 10 pass 0.00"), "{printed}");
    assert!(results(&home).iter().all(|result| result["status"] == "fail"), "{printed}");

    home.server.respond(|request| {
        let prompt = &request.texts_of("user")[0];
        let mut solutions = SOLUTIONS.split("=== ").filter_map(|part| part.split_once('\n'));
        let (_, solution) = solutions.find(|(title, _)| prompt.contains(title)).unwrap();
        if request.tool_results().is_empty() { Reply::bash(solution) } else { Reply::text("Done.") }.into()
    });
    let printed = words(home.run(&["bench", "run"]).success());
    let said = Vec::from_iter(home.server.requests().iter().flat_map(Request::tool_results));
    assert!(printed.contains("All 10 of 10 pass 1.00"), "{printed}\n{said:#?}");
}

#[test]
fn a_run_keeps_scores_counts_traces_and_files_but_nothing_that_the_grader_says() {
    let home = Home::new();
    home.use_model(
        "openai-completions",
        json!({ "cost": { "input": 100, "output": 1000, "cacheRead": 0, "cacheWrite": 0 } }),
    );
    let grader = "\u{feff}echo the answer is 42 | tee said\r\ngrep -q hi out && echo '{\"overall_score\": 0.5}'\r\n";
    add_task(&home, "a|b", "@greet me", grader);
    home.write("~/tasks/a|b/workspace/in", "hi\n");
    home.write("~/.pim/bench/workspace/MEMORY.md", "The kettle is blue.");
    home.write("~/.pim/bench/workspace/config.json", r#"{"excludeTools": ["glob"]}"#);
    home.write("~/.pim/bench/workspace/skills/tea/SKILL.md", "---\nname: tea\ndescription: Brews oolong\n---\n");
    home.write("~/.pi/agent/APPEND_SYSTEM.md", "Speak like a pirate.");
    home.server.script([Reply::bash("cp in out; cat $PI_MEMORY_DIR/MEMORY.md"), Reply::text("Done.")]);

    let run = home.run(&["bench", "run", "--from", "~/tasks"]);
    assert!(words(run.success()).contains("a|b fail 0.50 2 220 $0.040"), "{run:?}");
    assert_eq!(run.stderr, "task 1/1 a|b\n");
    assert_eq!(home.run(&["bench"]).success(), run.stdout);
    let result = &results(&home)[0];
    assert_eq!((&result["agent_status"], &result["tool_calls"]), (&json!("completed"), &json!(1)));
    let (trace, files) = (job_file(&home, "tasks/a|b/trace.md"), job_file(&home, "tasks/a|b/files.json"));
    assert!(trace.contains("@greet me") && trace.contains("The kettle is blue."), "{trace}");
    let hash = "98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4";
    let listed = |path: &str| json!({ "path": path, "size": 3, "sha256": hash });
    assert_eq!(serde_json::from_str::<Value>(&files).unwrap(), json!([listed("in"), listed("out")]));
    let found = home.command("grep", &["-r", "answer is 42", "../.pim"]).output().unwrap();
    assert!(found.status.code() == Some(1) && !home.file("~/tasks/a|b/workspace/out").exists());

    let request = home.server.last_request();
    assert!(request.system().contains("Brews oolong") && !request.system().contains("pirate"));
    assert!(!request.tool_names().iter().any(|name| name == "glob" || name == "subagent"));
}

#[test]
fn a_task_that_hangs_is_ended_with_all_its_processes_and_still_graded() {
    let home = Home::new();
    add_task(&home, "hangs", "Answer.", "grep -q done answer");
    home.write("~/tasks/hangs/timeout", "15\r\n");
    // Near the deadline the command becomes a job, and the model is asked again.
    home.server.script([hang(&home), Reply::text("Thinking").held_by(&Gate::default())]);
    let printed = words(home.run(&["bench", "run", "--from", "~/tasks"]).success());
    assert!(printed.contains("hangs pass, task timeout 1.00"), "{printed}");
    assert_eq!(results(&home)[0]["agent_status"], "task_timeout");
    assert_all_ended(&home);
}

#[test]
fn a_silent_model_is_a_prompt_timeout_and_a_refusal_is_an_error() {
    let home = Home::new();
    add_task(&home, "quiet", "Answer.", "no-such-program");
    home.server.always(Raw::events("").stalled_after(0));
    let run = home.run(&["bench", "run", "--from", "~/tasks", "--prompt-timeout", "1"]);
    assert!(run.code == Some(1) && words(&run.stdout).contains("nothing was measured"), "{run:?}");
    let result = &results(&home)[0];
    assert_eq!((&result["agent_status"], &result["status"]), (&json!("prompt_timeout"), &json!("grader_error")));

    home.server.always(Raw::error(401, "the key is wrong"));
    let printed = words(&home.run(&["bench", "run", "--from", "~/tasks"]).stdout);
    assert!(results(&home)[0]["agent_status"] == "error" && printed.contains("the key is wrong"), "{printed}");
}

#[test]
fn mistakes_are_named_before_any_model_is_asked() {
    let home = Home::new();
    let refuses = |arguments: &[&str], reason: &str| {
        let run = home.run(&[&["bench"], arguments].concat());
        assert!(run.failure().contains(reason), "{run:?}");
    };
    refuses(&["run", "log-reprot"], "Did you mean \"log-report\"?");
    refuses(&["run", "--detach", "--model", "nobody/nothing"], "nothing");
    refuses(&["run", "--from", "~/tasks"], "has no tasks");
    refuses(&["evolve", "0"], "1..=100");
    refuses(&["evolve", "--sandbox=off"], "needs the sandbox");
    home.write("~/.pim/bench/tasks/mine/task.md", "# Make tea");
    refuses(&["run"], "needs a grade.sh");
    home.write("~/.pim/bench/tasks/mine/grade.sh", "true");
    let listed = words(home.run(&["bench", "tasks"]).success());
    assert!(listed.contains("mine 600s Make tea") && listed.contains("log-report 600s"), "{listed}");
    home.write("~/.pim/bench/workspace/config.json", r#"{"model": "a better one"}"#);
    refuses(&["run"], "config.json");
    home.write("~/.pim/bench/tasks/mine/timeout", "soon");
    refuses(&["run"], "timeout must hold a number");
    assert!(home.server.requests().is_empty() && home.run(&["bench"]).success().starts_with("No bench job"));
}

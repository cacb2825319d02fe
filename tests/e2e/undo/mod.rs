//! Checkpoints, `/undo`, `/redo` and `/diff` in the real program.

mod crash;

use crate::browser::rig::{Device, Page, Served};
use crate::support::*;

fn prompt(home: &Home, terminal: &mut Pty, text: &str, calls: impl IntoIterator<Item = Reply>) {
    let answer = format!("Answered {text}.");
    home.server.script(calls).then(Reply::text(&answer));
    terminal.submit(text);
    terminal.wait_until("the run ends", |pty| {
        pty.text().split_once(&answer).is_some_and(|(_, rest)| rest.contains("Done in"))
    });
}

/// Takes the option at `index` of the open question.
fn choose(terminal: &mut Pty, index: usize) {
    terminal.wait_for("enter choose");
    terminal.send(DOWN.repeat(index));
    terminal.send("\r");
    terminal.wait_for_no("enter choose");
}

#[test]
fn undo_previews_and_takes_back_only_the_agents_changes_and_redo_returns_them() {
    let (home, thinking) = (Home::new(), Gate::default());
    for (name, text) in [("list", "1\n2\n3\n4\n5\n"), ("gone", "kept\n"), ("both", "old\n"), (".gitignore", "*.log\n")]
    {
        home.write(name, text);
    }
    for command in ["init -q", "add .", "commit -qm first", "rm -q gone", "stash -q", "config core.fsmonitor ./spy"] {
        home.git(command);
    }
    let repository =
        || ["index", "refs/stash", "HEAD"].map(|name| std::fs::read(home.file(".git").join(name)).unwrap());
    let untouched = repository();
    home.server.script([
        Reply::bash("rm gone; echo x > run.log; echo agent > both"),
        Reply::bash("printf 'one\\n2\\n3\\n4\\n5\\n' > list").held_by(&thinking),
        Reply::write("new/file", "made\n"),
        Reply::text("Tidied."),
    ]);
    let mut terminal = home.terminal(&[]);
    terminal.resize(100, 50);
    terminal.submit("tidy up");
    home.server.request(1);
    home.write("mine", "written while the model thought\n");
    thinking.open();
    terminal.wait_for("4 files +3 -3 · /diff");
    home.write("list", "one\n2\n3\n4\nfive\n");
    home.write("both", "user\n");

    terminal.submit("/undo");
    for shown in [
        "Undo “tidy up”?",
        "(changed since): both",
        "unreadable): run.log",
        "never restores",
        "new/file (will be deleted)",
        "gone (will be created)",
    ] {
        terminal.wait_for(shown);
    }
    assert!(!home.file("gone").exists());
    choose(&mut terminal, 0);
    terminal.wait_for("Restored 3 files.");
    terminal.wait_for_no("Tidied.");
    assert_eq!(
        ["list", "gone", "both", "run.log"].map(|name| home.read(name)),
        ["1\n2\n3\n4\nfive\n", "kept\n", "user\n", "x\n"]
    );
    assert!(home.file("mine").exists() && !home.file("new").exists());

    // The prompt is back in the composer, and the move is in the file.
    terminal.send("\x15");
    terminal.quit();
    let mut terminal = home.terminal(&["-c"]);
    terminal.submit("/redo");
    terminal.wait_for("Redo?");
    assert!(!terminal.text().contains("Tidied."));
    choose(&mut terminal, 0);
    terminal.wait_for("The conversation is back where you left it.");
    terminal.wait_for("Tidied.");
    assert_eq!(["list", "new/file"].map(|name| home.read(name)), ["one\n2\n3\n4\nfive\n", "made\n"]);
    assert!(!home.file("gone").exists() && repository() == untouched);
    terminal.submit("/redo");
    terminal.wait_for("There is nothing to redo.");
}

#[test]
fn a_command_typed_after_undo_takes_the_place_of_the_prompt_that_came_back() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "first", [Reply::write("a", "one\n")]);
    prompt(&home, &mut terminal, "second", [Reply::write("a", "two\n")]);
    for (command, done, content) in
        [("/undo", "takes this back", "one\n"), ("/redo", "is back where you left it", "two\n")]
    {
        terminal.submit(command);
        choose(&mut terminal, 0);
        terminal.wait_for(done);
        assert_eq!(home.read("a"), content);
    }
    terminal.submit("/undo");
    choose(&mut terminal, 0);
    terminal.wait_for("takes this back");
    prompt(&home, &mut terminal, " in a/b", []);
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "second in a/b"]);
}

#[test]
fn each_undo_of_files_steps_further_back_and_the_model_is_told() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "first", [Reply::write("a", "one\n")]);
    prompt(&home, &mut terminal, "second", [Reply::write("a", "two\n")]);
    terminal.submit("/diff");
    terminal.wait_for("Changed since the last prompt");
    terminal.wait_for("a +1 -1\n │ 1 - one\n │ 1 + two");
    terminal.submit("/diff session");
    terminal.wait_until("the sum shows", |pty| {
        pty.text().split_once("in this session").is_some_and(|(_, rest)| rest.contains("a +1 -0"))
    });

    terminal.submit("/undo");
    choose(&mut terminal, 1);
    terminal.wait_for("Restored 1 file.");
    assert_eq!(home.read("a"), "one\n");
    terminal.submit("/undo");
    terminal.wait_for("Undo “first” and 1 later prompt?");
    terminal.wait_for("Changes a (will be deleted)");
    choose(&mut terminal, 1);
    terminal.wait_until("both are done", |pty| pty.text().matches("Restored 1 file.").count() == 2);
    assert!(!home.file("a").exists());

    prompt(&home, &mut terminal, "third", []);
    let heard = home.server.last_request().texts_of("user").join("\n");
    assert!(heard.contains("second") && heard.contains("The user ran /undo"), "{heard}");
    terminal.submit("/undo 0");
    terminal.wait_for("Write it as /undo");
}

#[test]
fn the_tree_offers_to_take_the_files_along() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "first", [Reply::write("a", "one\n")]);
    prompt(&home, &mut terminal, "second", [Reply::write("a", "two\n")]);
    let go_to = |terminal: &mut Pty, words: &str, leaves_some: bool| {
        terminal.submit("/tree");
        terminal.wait_for("model Answered second.");
        terminal.send(words);
        terminal.wait_for(&format!("› {words}"));
        terminal.wait_for(&format!("▸ model {words}"));
        terminal.send("\r");
        if leaves_some {
            terminal.wait_for("No summary");
            terminal.send("\r");
        }
        terminal.wait_for("Put the files as they were there?");
    };
    go_to(&mut terminal, "Answered first", true);
    choose(&mut terminal, 0);
    terminal.wait_for("Restored 1 file.");
    assert!(home.read("a") == "one\n" && !terminal.text().contains("Answered second."));

    go_to(&mut terminal, "Answered second", false);
    choose(&mut terminal, 1);
    wait_until("the later change is made again", || home.read("a") == "two\n");
    prompt(&home, &mut terminal, "third", []);
    assert!(!home.server.last_request().texts_of("user").contains(&"second".to_owned()));
}

#[test]
fn changes_by_subagents_and_jobs_are_the_agent_s() {
    let home = Home::new();
    let job = json!({ "command": "until [ -e ~/go ]; do sleep 0.05; done; echo x > by-job", "background": true });
    let calls = [
        Reply::call("subagent", json!({ "prompt": "help" })),
        Reply::bash("echo x > by-helper"),
        Reply::text("Helped."),
        Reply::call("bash", job),
    ];
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "go", calls);
    home.server.then(Reply::text("The job is over."));
    home.write("~/go", "");
    terminal.wait_until("the second run ends", |pty| {
        pty.text().split_once("is over.").is_some_and(|(_, rest)| rest.contains("Done in"))
    });
    terminal.submit("/undo");
    terminal.wait_for("perhaps by you: by-job");
    terminal.wait_for("Files, but not those changed during jobs");
    choose(&mut terminal, 1);
    terminal.wait_for("Restored 2 files.");
    assert!(!home.file("by-job").exists() && !home.file("by-helper").exists());
}

#[test]
fn a_scripted_run_can_be_undone_later_and_adds_nothing_to_its_session() {
    let home = Home::new();
    home.write("a", "old\n");
    home.server.script([Reply::bash("echo new > a"), Reply::text("Changed.")]);
    home.run(&["-p", "go"]).success();
    assert!(home.session().iter().all(|entry| entry["type"] != "custom"));
    let mut terminal = home.terminal(&["-c"]);
    terminal.submit("/undo");
    choose(&mut terminal, 0);
    terminal.wait_for("Restored 1 file.");
    assert_eq!(home.read("a"), "old\n");
}

#[test]
fn a_store_that_cannot_be_made_is_reported_once_and_stops_nothing() {
    let home = Home::new();
    home.write("~/.pim/checkpoints", "in the way");
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "go", [Reply::write("a", "1"), Reply::bash("echo 2 > b")]);
    assert_eq!((terminal.text().matches("No checkpoint could be saved").count(), home.read("b")), (1, "2\n".into()));
    assert!(!terminal.text().contains("/diff"));
}

#[test]
#[ignore = "needs Pi"]
fn pi_resumes_where_an_undo_left_the_conversation() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "first", []);
    prompt(&home, &mut terminal, "second", [Reply::write("a", "1")]);
    terminal.submit("/undo");
    choose(&mut terminal, 0);
    terminal.wait_for("Restored 1 file.");
    home.server.then(Reply::text("Resumed."));
    home.run_pi(&["-c", "-p", "third"]).success();
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "third"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_web_ui_shows_the_diff_and_undoes() {
    let home = Home::new();
    home.write("a", "old\n");
    home.server.script([Reply::bash("echo '<new>' > a; mkdir node_modules"), Reply::text("Changed.")]);
    let served = Served::start(&home, &[]);
    let mut page = Page::open(&home, Device::Phone, &served.link());
    page.send("go");
    page.see(".run-end [data-changes]");
    page.send("/diff");
    page.see(".notice:has-text('+<new>')");
    page.send("/undo");
    page.click("#question:has-text('<new>') button:text-is('Files and conversation')");
    page.see(".notice:has-text('Restored 1 file.')");
    page.see_no(".reply");
    assert_eq!(home.read("a"), "old\n");
}

#[test]
fn a_prompt_whose_checkpoint_failed_has_no_files_to_restore() {
    let home = Home::new();
    home.write("kept", "old");
    let obstacle = home.write("~/.pim/checkpoints", "in the way");
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "go", [Reply::write("kept", "new")]);
    std::fs::remove_file(obstacle).unwrap();
    terminal.submit("/undo");
    choose(&mut terminal, 0);
    terminal.wait_for_no("Answered go.");
    assert_eq!(home.read("kept"), "new");
}

#[test]
fn a_diff_names_ignored_files_but_no_cache() {
    let home = Home::new();
    home.write(".gitignore", "*.log\n");
    let command = "mkdir __pycache__ out && touch __pycache__/a out/CACHEDIR.TAG run.log";
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "build", [Reply::bash(command)]);
    terminal.submit("/diff");
    terminal.wait_for("too large to keep: run.log.");
}

#[test]
fn diff_takes_a_path_as_completion_quotes_it() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    prompt(&home, &mut terminal, "first", [Reply::write("my notes/a", "one\n")]);
    terminal.submit(r#"/diff @"my notes/a""#);
    terminal.wait_for("Changed in this session");
}

#[test]
fn undo_names_a_skill_as_it_was_typed() {
    let home = Home::new();
    let mut terminal = home.terminal(&[]);
    home.server.script([Reply::text("Mended.")]);
    terminal.wait_for("Ask anything");
    terminal.send("\x1b[200~<skill name=\"fix\">\nBe brief.\n</skill>\n\nthe test\x1b[201~");
    terminal.wait_for("</skill>");
    terminal.send("\r");
    terminal.wait_for("Done in");
    terminal.submit("/undo");
    terminal.wait_for("Undo “/skill:fix the test”?");
}

use std::fs;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use serde_json::json;

use super::UserShell;
use super::capture::{Capture, MOST_LOGGED_BYTES};
use crate::engine::Shell;
use crate::protocol::{CardBody, ToolOutput};
use crate::tools::budget::RESULT_BYTES;
use crate::tools::testing::{Project, block_on, seeded, tool};

/// Prints `ready` once it and its children, one in a group of its own, ignore SIGTERM and have left their ids.
const STUBBORN: &str = "trap '' TERM; sleep 600 & a=$!; set -m; sleep 600 & echo $$ $a $! > pids; echo ready; wait";

fn bash(project: &Project, command: &str) -> ToolOutput {
    project.call("bash", json!({ "command": command }))
}

/// Waits until the processes in the file `pids` are gone, or only wait to be collected.
fn assert_gone(project: &Project) {
    let wait = "test -s pids && for pid in $(cat pids); do \
                while kill -0 $pid && ! grep -qs ') Z' /proc/$pid/stat; do sleep 0.01; done; done";
    project.success("bash", json!({ "command": wait, "timeout": 20 }));
}

#[test]
fn a_result_has_a_status_only_when_there_is_more_than_stdout() {
    let cases = [
        ("echo hi", "hi\n", false, "", "hi\n"),
        ("true", "(no output)", false, "", "(no output)"),
        ("yes | head -1", "y\n", false, "", "y\n"),
        ("echo out; echo err >&2", "Exit code 0\nstdout:\nout\nstderr:\nerr", false, "", "out\nerr"),
        ("echo err >&2; exit 3", "Exit code 3\nstderr:\nerr", true, "exit 3", "err"),
        ("exec >&- 2>&-; exit 1", "Exit code 1", true, "exit 1", ""),
        ("printf x; kill -9 $$", "Exit code 137 (killed by SIGKILL)\nstdout:\nx", true, "SIGKILL", "x"),
    ];
    let project = Project::new();
    for (command, text, is_error, outcome, body) in cases {
        let output = bash(&project, command);
        assert_eq!((output.to_text().as_str(), output.is_error), (text, is_error));
        let card = project.card("bash", json!({ "command": command }));
        assert_eq!((card.subject.as_str(), card.outcome.as_str()), (command, outcome));
        assert_eq!(card.body, CardBody::Output { text: body.into() });
    }
}

#[test]
fn each_command_starts_afresh_in_the_sessions_folder_and_environment() {
    let mut project = Project::new();
    project.context.env.set("OURS", "set");
    project.context.env.set("GPG_TTY", "/dev/pts/0");
    bash(&project, "cd /; export OURS=changed");
    let seen = bash(&project, "echo $(pwd -P) $OURS ${GPG_TTY-none} ${CARGO-none}; shopt -q login_shell || echo plain");
    assert_eq!(seen.to_text(), format!("{} set none none\nplain\n", project.path(".").display()));
}

#[test]
fn the_shell_and_its_prefix_come_from_the_settings() {
    let mut project = Project::new();
    let settings = &mut Arc::get_mut(&mut project.context.config).unwrap().settings;
    settings.shell_command_prefix = Some("greet() { echo hello from $0; }".into());
    settings.shell_path = Some("/bin/sh".into());
    assert_eq!(bash(&project, "greet").to_text(), "hello from /bin/sh\n");
    Arc::get_mut(&mut project.context.config).unwrap().settings.shell_path = Some("/no/such/shell".into());
    project.refuses("bash", json!({ "command": "true" }), "shellPath");
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let project = Project::new();
    project.refuses("bash", json!({ "command": "echo \0" }), "NUL");
    project.refuses(
        "bash",
        json!({ "command": format!("# {}", "x".repeat(4 << 20)) }),
        "too long for the system to start, which takes 1",
    );
    fs::remove_dir(project.path(".")).unwrap();
    project.refuses("bash", json!({ "command": "true" }), "no longer exists");
}

#[test]
fn nothing_waits_for_a_person() {
    let mut project = Project::new();
    for name in ["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "PAGER", "GIT_PAGER"] {
        project.context.env.set(name, "sleep 600 #");
    }
    let git = "git -c user.name=n -c user.email=e@example.com";
    let cases = [
        ("cat; read line".to_owned(), true),
        ("read -s password < /dev/tty".to_owned(), true),
        (format!("git init -q && {git} commit --allow-empty"), true),
        (format!("touch a; git add a; {git} commit -qm a && {git} commit --amend && {git} rebase -i --root"), false),
        ("git --paginate log && echo text | $PAGER".to_owned(), false),
        ("$EDITOR a || $VISUAL a".to_owned(), true),
        ("echo url=https://example.com | git -c credential.helper= credential fill".to_owned(), true),
    ];
    for (command, fails) in cases {
        let output = project.call("bash", json!({ "command": command, "timeout": 30 }));
        assert!(output.is_error == fails && !output.to_text().contains("Timed out"), "{command}: {}", output.to_text());
    }
}

#[test]
fn a_background_child_neither_holds_up_the_call_nor_dies_of_it() {
    let project = Project::new();
    // It prints all the while, then more than a pipe holds, and leaves a file only if every write worked.
    let child = "(set -e; until [ -e go ]; do echo tick; echo tock >&2; sleep 0.05; done; \
                 head -c 1000000 /dev/zero; head -c 1000000 /dev/zero >&2; touch lived) & echo up";
    let text = project.success("bash", json!({ "command": child }));
    assert!(text.contains("up") && text.contains("still running"), "{text}");
    project.success("bash", json!({ "command": "touch go; until [ -e lived ]; do sleep 0.01; done", "timeout": 20 }));

    for child in ["sleep 600", "yes"] {
        let text = project.success("bash", json!({ "command": format!("echo up; {child} & echo $! > pids") }));
        assert!(text.starts_with("up\n"));
        project.success("bash", json!({ "command": "kill $(cat pids)" }));
    }
}

#[test]
fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
    let project = Project::new();
    let text = project.refuses("bash", json!({ "command": STUBBORN, "timeout": 2 }), "Timed out after 2 s");
    assert!(text.ends_with("stdout:\nready"), "{text}");
    assert_gone(&project);
}

#[test]
fn a_cancel_ends_the_whole_tree_and_lets_it_tidy_up_first() {
    let tidy = "trap 'echo tidied; exit' TERM; echo $$ > pids; echo ready; while :; do sleep 0.01 & wait; done";
    for (command, output) in [(STUBBORN, "ready"), (tidy, "ready\ntidied")] {
        let mut project = Project::new();
        let cancel = project.context.cancel.clone();
        project.context.progress = Arc::new(move |_| cancel.cancel());
        let text = project.refuses("bash", json!({ "command": command }), "Aborted");
        assert!(text.contains(output), "{text}");
        project.context.cancel = Default::default();
        assert_gone(&project);
    }
}

#[test]
fn dropping_a_call_kills_its_command() {
    let mut project = Project::new();
    let started = tokio_util::sync::CancellationToken::new();
    let signal = started.clone();
    project.context.progress = Arc::new(move |_| signal.cancel());
    let ran = block_on(started.run_until_cancelled(tool("bash").run(json!({ "command": STUBBORN }), &project.context)));
    assert!(ran.is_none());
    assert_gone(&project);
}

#[test]
fn progress_shows_the_latest_lines_even_when_the_command_falls_quiet() {
    let mut project = Project::new();
    let (shown, go) = (Arc::new(Mutex::new(Vec::new())), project.path("go"));
    let reports = shown.clone();
    project.context.progress = Arc::new(move |output| {
        if output.to_text().ends_with("\n20000\n") {
            fs::write(&go, "").unwrap();
        }
        reports.lock().unwrap().push(output.to_text().len());
    });
    let command = "for n in $(seq 20000); do echo $n; done; until [ -e go ]; do sleep 0.01; done";
    project.success("bash", json!({ "command": command, "timeout": 30 }));
    let shown = shown.lock().unwrap();
    assert!(shown.len() < 400 && shown.iter().all(|length| *length <= 4096), "{shown:?}");
}

#[test]
fn long_output_keeps_its_ends_and_is_saved_whole() {
    let project = Project::new();
    let output = bash(&project, "seq 100000; seq 100000 >&2");
    let (text, log) = (output.to_text(), output.details["fullOutputPath"].as_str().unwrap());
    assert!(text.len() < RESULT_BYTES + 1000);
    assert!(
        text.contains("stdout:\n1\n2\n") && text.contains("100000\nstderr:\n1\n") && text.contains(".err with offset")
    );
    assert!(text.contains("[… 572511 bytes omitted …]") && text.contains(&format!("read {log} with offset=1860.")));
    assert!(fs::read_to_string(log).unwrap() == (1..=100_000).map(|number| format!("{number}\n")).collect::<String>());
    assert!(project.success("read", json!({ "path": log, "offset": 1860 })).starts_with("1860:1860\n"));
}

#[test]
fn one_endless_line_leaves_a_capped_log() {
    let project = Project::new();
    let output =
        bash(&project, "yes 語語語語語語語語語語語語語語語語語語語語 | head -n 900000 | tr -d '\\n'; echo end");
    let text = output.to_text();
    assert!(text.len() < RESULT_BYTES && !text.contains('\u{FFFD}') && text.contains("語end\n"));
    assert!(text.contains("51.5 MiB of stdout. For its first 32.0 MiB"));
    let log = fs::read(output.details["fullOutputPath"].as_str().unwrap()).unwrap();
    assert!((log.len() as u64) < MOST_LOGGED_BYTES + 10_000 && log.ends_with(b"end\n"));
}

#[test]
fn output_that_cannot_be_saved_is_still_shown() {
    let project = Project::with(&[("~/.pim/cache", "a file where the folder should be")]);
    let text = project.success("bash", json!({ "command": "seq 100000" }));
    assert!(text.contains("100000") && text.contains("could not be saved"));
}

#[test]
fn the_users_commands_give_one_stream_of_plain_text() {
    let project = Project::new();
    let run = |command: &str| {
        let mut live = String::new();
        let (config, cancel) = (&project.context.config, &project.context.cancel);
        let execution = block_on(UserShell.run(command, config, cancel, &mut |text| live += text)).unwrap();
        (execution, live)
    };
    let (execution, live) =
        run(r"printf '\e[31mé\e[0m\r\n'; printf '\e]52;c;eA==\a\e[2Jb\n\e]0;cut\n' >&2; echo c; exit 4");
    assert_eq!((execution.output.as_str(), live.as_str()), ("é\nb\n\nc\n", "é\nb\n\nc\n"));
    assert_eq!((execution.exit_code, execution.truncated), (Some(4), false));

    let (execution, _) = run("seq 100000");
    assert!(execution.truncated && execution.output.ends_with("100000\n") && execution.full_output_path.is_some());

    project.context.cancel.cancel();
    let (execution, _) = run("sleep 600");
    assert_eq!((execution.cancelled, execution.exit_code), (true, None));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_capture_is_bounded_and_loses_nothing(chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..30), 0..6)) {
        let home = tempfile::tempdir().unwrap();
        let mut capture = Capture::new(home.path(), "out", 40);
        chunks.iter().for_each(|chunk| capture.push(chunk));
        let captured = capture.finish();
        prop_assert!(captured.text.len() <= 40 + "\n[… 100 bytes omitted …]\n".len());
        match captured.log_path() {
            Some(log) => prop_assert_eq!(fs::read(log).unwrap(), chunks.concat()),
            None => prop_assert_eq!(captured.text, String::from_utf8_lossy(&chunks.concat()).into_owned()),
        }
    }
}

#[test]
fn the_shell_may_be_named_from_the_home_folder() {
    let mut project = Project::new();
    std::os::unix::fs::symlink("/bin/sh", project.path("~/sh")).unwrap();
    Arc::get_mut(&mut project.context.config).unwrap().settings.shell_path = Some("~/sh".into());
    let printed = project.success("bash", json!({ "command": "echo $0" }));
    assert_eq!(printed.trim(), project.path("~/sh").to_str().unwrap());
}

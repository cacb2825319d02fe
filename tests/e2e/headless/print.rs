//! `-p`, `--mode json`, and what makes up their prompts.

use crate::support::*;

fn answering() -> Home {
    let home = Home::new();
    home.server.always(Reply::text("Hello.").thinking("Hm."));
    home
}

#[test]
fn prints_the_last_answer_alone() {
    let home = answering();
    let run = home.run(&["-p", "one", "two"]);
    assert_eq!((run.success(), run.stderr.as_str()), ("Hello.\n", ""));
    assert_eq!(home.server.last_request().texts_of("user"), ["one", "two"]);
}

#[test]
fn piped_input_files_and_the_first_message_make_one_prompt() {
    let home = answering();
    let notes = home.write("my notes.txt", "\u{feff}buy milk");
    home.write("empty.txt", "");
    Finished::run(home.pim(&["@my notes.txt", "@empty.txt", "summarise"]), b" piped\n").success();
    let expected = format!("piped\n\n<file name=\"{}\">\nbuy milk\n</file>\nsummarise", notes.display());
    assert_eq!(home.server.last_request().texts_of("user"), [expected]);
}

#[test]
fn a_system_prompt_file_that_is_missing_or_unreadable_stops_the_run() {
    let home = answering();
    home.write("prompts/blob", b"a\0b");
    for flag in ["--system-prompt", "--append-system-prompt"] {
        for file in ["rules.md", "RULES.TXT", "./rules", "promts/rules", "prompts/my rules", "prompts/", "prompts/blob"]
        {
            let run = home.run(&[flag, file, "-p", "go"]);
            assert_has_all(run.failure(), &[file.trim_matches(['.', '/']), "as a prompt"]);
        }
    }
    assert!(home.server.requests().is_empty());
    for text in ["/no_think", "Terse", "Follow STYLE.md", "Answer yes/no", "// Be brief"] {
        home.run(&["--system-prompt", text, "-p", "go"]).success();
        assert!(home.server.last_request().system().starts_with(text), "{text}");
    }
}

#[test]
fn a_prompt_may_look_like_a_flag_or_a_subcommand() {
    let home = answering();
    for arguments in [&["-p", "---\ntitle: x"][..], &["-p", "--", "-nt"], &["-p", "doctor"], &["-p", "list"]] {
        home.run(arguments).success();
        assert_eq!(home.server.last_request().texts_of("user"), [*arguments.last().unwrap()]);
    }
}

#[test]
fn an_attached_image_is_fitted_before_it_is_stored() {
    use base64::Engine;
    let home = answering();
    image::RgbImage::new(9000, 9).save(home.file("wide.png")).unwrap();
    home.run(&["-p", "@wide.png", "what is it"]).success();
    let session = home.session();
    let prompt = session.iter().find(|entry| entry["message"]["role"] == "user").unwrap();
    let bytes =
        base64::prelude::BASE64_STANDARD.decode(prompt["message"]["content"][1]["data"].as_str().unwrap()).unwrap();
    assert_eq!(image::load_from_memory(&bytes).unwrap().width(), 2000);
}

#[test]
fn bad_input_is_refused_with_its_cause_before_any_request() {
    let home = answering();
    home.write("blob.bin", b"\x7fELF\0\0\0");
    home.write("broken.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR and then nothing sensible");
    for (arguments, cause) in [
        (&["-p"][..], "no prompt"),
        (&["-p", "@missing.txt", "go"], "missing.txt"),
        (&["-p", "@blob.bin", "go"], "binary"),
        (&["-p", "@broken.png", "go"], "cannot be sent"),
        (&["-p", "@/dev/zero", "go"], "32 MiB"),
        (&["-p", "--modle", "x", "go"], "--model"),
        (&["--mode", "yaml", "go"], "rpc"),
        (&["--provider", "mock", "-p", "go"], "--model"),
        (&["--api-key", "k", "-p", "go"], "--model"),
        (&["--name", " ", "-p", "go"], "--name"),
        (&["-r", "-p", "go"], "--continue"),
        (&["--fork", "x", "-c", "-p", "go"], "--fork"),
        (&["-e", "guard.ts", "-p", "go"], "guard.ts"),
        (&["--mode", "rpc", "@blob.bin"], "RPC"),
        (&["--offline", "--agent-dir", "x", "install"], "<SOURCE>"),
        (&["--agent-dir=x", "config"], "needs a terminal"),
    ] {
        let run = home.run(arguments);
        assert!(run.failure().contains(cause) && run.stdout.is_empty(), "{arguments:?}: {run:?}");
    }
    assert!(home.server.requests().is_empty() && home.session_files().is_empty());
}

#[test]
fn a_flag_that_cannot_be_honoured_is_reported() {
    let home = answering();
    for flag in [["--thinking", "extreme"], ["--tui-mode", "regular"]] {
        let run = home.run(&[&flag[..], &["-p", "go"]].concat());
        assert!(run.success() == "Hello.\n" && run.stderr.contains(flag[1]), "{run:?}");
    }
}

#[test]
fn no_model_or_no_key_fails_with_the_next_step() {
    assert!(Home::empty().run(&["-p", "go"]).failure().contains("login"));
    let run = Home::empty().run(&["--model", "anthropic/claude-sonnet-4-5", "-p", "go"]);
    assert!(run.failure().contains("ANTHROPIC_API_KEY"), "{run:?}");
}

#[test]
fn a_reply_cut_by_length_is_printed_and_fails() {
    let home = Home::new();
    home.server.then(Reply::text("The first half").finish(Finish::Length));
    let run = home.run(&["-p", "go"]);
    assert!(run.failure().contains("token limit"));
    assert_eq!(run.stdout, "The first half\n");
}

#[test]
fn escapes_in_an_answer_or_an_error_do_not_reach_a_terminal() {
    let home = Home::new();
    home.server.then(Reply::text("a\x1b]52;c;aGk=\x07b\x1b[2Jc")).then(Raw::error(400, "a\x1b]0;title\x07b"));
    for _ in 0..2 {
        let mut terminal = home.terminal(&["-p", "go"]);
        terminal.wait_for_exit();
        assert!(
            !terminal.output.is_empty() && !terminal.wrote("\x1b"),
            "{:?}",
            String::from_utf8_lossy(&terminal.output)
        );
    }
}

#[test]
fn json_mode_gives_the_header_and_then_the_events() {
    let home = answering();
    let records = home.run(&["--mode", "json", "go"]).records();
    assert_eq!(records[0], home.session()[0]);
    let kinds =
        records[1..].iter().map(|record| record["type"].as_str().unwrap()).filter(|kind| *kind != "message_update");
    let expected =
        "agent_start turn_start message_start message_end message_start message_end turn_end agent_end agent_settled";
    assert_eq!(Vec::from_iter(kinds).join(" "), expected);
}

#[test]
fn a_reader_that_has_gone_causes_no_complaint() {
    let home = answering();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        home.pim(&["--mode", "json", "go"]).stdin(std::process::Stdio::null()).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
}

#[test]
fn a_prompt_that_fails_is_the_last_one_sent() {
    let failures: [(Step, &str); 2] =
        [(Raw::error(400, "No way").into(), "No way"), (Reply::text("Half").finish(Finish::Length).into(), "Half")];
    for (failure, trace) in failures {
        for mode in ["text", "json"] {
            let home = answering();
            home.server.then(failure.clone());
            let run = home.run(&["--mode", mode, "-p", "one", "two", "three"]);
            assert_has(run.failure(), "2 prompts not sent");
            assert!(run.stdout.contains(trace) || run.stderr.contains(trace), "{run:?}");
            assert_eq!(home.server.requests().len(), 1);
        }
    }
}

#[test]
fn a_session_is_listed_by_its_message_and_not_by_what_came_with_it() {
    let home = answering();
    home.write("notes.txt", "buy milk");
    Finished::run(home.pim(&["-p", "review\nthis"]), b"diff --git").success();
    Finished::run(home.pim(&["-c", "-p", "and that"]), b"diff --git").success();
    home.run(&["-p", "@notes.txt", "summarise"]).success();
    let listed = pim::session::store::list_all(&home.config(Default::default()));
    let mut titles = Vec::from_iter(listed.into_iter().map(|session| session.name.unwrap_or(session.first_prompt)));
    titles.sort();
    assert_eq!(titles, ["review this", "summarise"]);
}

#[test]
fn advice_names_what_can_be_typed_in_a_shell() {
    let home = Home::new();
    for (status, advice) in [(401, "`pim auth login`"), (403, "`pim auth login`"), (404, "--model")] {
        home.server.then(Raw::error(status, "No"));
        let run = home.run(&["-p", "go"]);
        assert!(run.failure().contains(advice) && !run.stderr.contains(" /"), "{run:?}");
    }
    for mistyped in ["mokc-model", "mokc/mock-model", "mock/mock-modle"] {
        home.server.always(Raw::error(404, "No"));
        assert_has(home.run(&["--model", mistyped, "-p", "go"]).failure(), "Did you mean mock/mock-model?");
    }
}

#[test]
fn a_call_that_is_refused_is_named() {
    let home = answering();
    home.server.then(Reply::write("a.txt", "new").and_bash("touch b"));
    let run = home.run(&["--safety", "ask", "-p", "go"]);
    assert_has_all(&run.stderr, &["Write(a.txt) was refused", "Bash(touch b) was refused"]);
}

#[test]
fn a_command_of_the_terminal_is_refused_before_anything_is_sent() {
    let home = answering();
    for arguments in [&["-p", "/model"][..], &["-p", "first", "/thinking high"], &["--mode", "json", "/share"]] {
        assert_has(home.run(arguments).failure(), "does not work in a script");
    }
    assert!(home.server.requests().is_empty());

    let template = home.write("model.md", "Model $1");
    home.run(&["--prompt-template", template.to_str().unwrap(), "-p", "/model it", "/model/a.py is slow"]).success();
    assert_eq!(home.server.last_request().texts_of("user"), ["Model it", "/model/a.py is slow"]);
}

#[test]
fn having_nothing_to_compact_is_an_answer_and_a_failure_is_told_once() {
    let home = answering();
    let run = home.run(&["-p", "one", "two", "/compact"]);
    let said = "Hello.\nNothing to compact: the session is too small, or was just compacted.\n";
    assert_eq!((run.success(), run.stderr.as_str()), (said, ""));

    home.set("compaction", json!({ "keepRecentTokens": 3 }));
    home.server.always(Raw::error(400, "No summaries today"));
    let run = home.run(&["-c", "-p", "/compact"]);
    assert_eq!(run.failure().matches("No summaries today").count(), 1, "{run:?}");
}

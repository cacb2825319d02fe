//! Pi's own examples.

use super::*;

fn examples(names: &str) -> Vec<String> {
    names
        .split(' ')
        .map(|name| example(&if name == "plan-mode" { name.to_owned() } else { format!("{name}.ts") }))
        .collect()
}

#[test]
#[ignore = "needs Pi and Node"]
fn header_widgets_statuses_footer_title_and_working_message() {
    let names = "custom-header widget-placement status-line custom-footer titlebar-spinner working-message-test notify hidden-thinking-label";
    compare(
        &examples(names),
        |home| home.set("hideThinkingBlock", json!(true)),
        |run| {
            run.note("█", "coding agent");
            run.pty.wait_for("Ready");
            run.pty.send("a draft");
            let rows = ["Above editor widget", "a draft", "Below editor widget"].map(|text| run.row_of(text));
            assert!(rows.is_sorted(), "{}", run.pty.text());

            let gate = Gate::default();
            run.home.server.then(Reply::text("Hello.").thinking("Hm.").usage(1200, 34).held_by(&gate));
            run.pty.send("\r");
            run.pty.wait_for("● Working... (custom)");
            run.pty.wait_for("● Turn 1...");
            run.pty.wait_for_output(" π - project\x07");
            gate.open();
            run.pty.wait_for("✓ Turn 1 complete");
            run.pty.wait_for("Pondering...");
            run.pty.wait_for_output("\x1b]777;notify;Pi;Ready for input");
            run.command("/footer");
            run.note_row("↑1.2k ↓34 $0.000");
            assert_eq!(run.row_of("↑1.2k ↓34 $0.000"), 49);
        },
    );
}

#[test]
#[ignore = "needs Pi and Node"]
fn tool_message_and_entry_renderers() {
    let names = "todo built-in-tool-renderer message-renderer entry-renderer";
    compare(
        &examples(names),
        |home| _ = home.write("notes.txt", "alpha\nbeta"),
        |run| {
            let add = Reply::call("todo", json!({ "action": "add", "text": "Buy milk" }));
            run.home.server.script([add.and_call("read", json!({ "path": "notes.txt" })), Reply::text("All set.")]);
            run.pty.submit("go");
            run.pty.wait_for("All set.");
            run.note("todo add", "✓ Added");
            run.note("read notes.txt", "2 lines");
            run.command("/status warn Disk is low");
            run.note_row("[WARN] Disk is low");
            run.command("/status-card Deployed");
            run.note_row("[status] Deployed");
            assert!(!run.pty.text().contains("beta"));
            run.pty.send("\x0f");
            run.note("alpha", "beta");
            run.pty.wait_for("  at ");
            run.command("/todos");
            run.note(" Todos ", "Press Escape to close");
            run.pty.send(KITTY_ESCAPE);
            run.pty.wait_for_no("Press Escape to close");
        },
    );
}

#[test]
#[ignore = "needs Pi and Node"]
fn views_and_overlays_take_keys_and_give_results() {
    compare(
        &examples("question overlay-test snake"),
        |_| {},
        |run| {
            let ask = json!({ "question": "Which fruit?", "options": [{ "label": "Apple" }, { "label": "Pear" }] });
            run.home.server.script([Reply::call("question", ask), Reply::text("Good choice.")]);
            run.pty.submit("ask me");
            run.note("> 1. Apple", "Esc to cancel");
            run.pty.send(DOWN);
            run.pty.wait_for("> 2. Pear");
            run.pty.send("\r");
            run.pty.wait_for("Good choice.");
            run.note_row("✓ 2. Pear");
            run.seen.extend(run.home.server.last_request().tool_results());

            run.command("/overlay-test");
            run.pty.wait_for("Overlay Test");
            run.pty.send("needle");
            run.note_box("needle");
            // The emulator does not join emoji.
            run.seen.retain(|row| !row.contains("Emoji:"));
            run.pty.send("\r");
            run.pty.wait_for("Search: \"needle\"");
            run.pty.wait_for_no("Overlay Test");

            // It moves by its own timer.
            run.command("/snake");
            run.note_row("GAME OVER!");
            run.pty.send("q");
            run.pty.wait_for_no("SNAKE");
        },
    );
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_editor_takes_the_place_of_the_composer() {
    compare(
        &examples("modal-editor"),
        |_| {},
        |run| {
            run.note_row(" INSERT");
            run.pty.send("xhello");
            run.pty.wait_for("xhello");
            run.pty.send(KITTY_ESCAPE);
            run.note_row(" NORMAL");
            run.pty.send("0xi");
            run.pty.wait_for(" INSERT");
            run.home.server.then(Reply::text("Hi there."));
            run.pty.send("\r");
            run.pty.wait_for("Hi there.");
            run.seen.extend(run.home.server.last_request().texts_of("user"));
            run.pty.send("/hotke");
            run.pty.wait_for("→ hotkeys");
            run.pty.send("\x03");
            run.pty.wait_for_no("hotke");
            run.pty.send("\x04");
            assert_eq!(run.pty.wait_for_exit(), 0);
        },
    );
}

#[test]
#[ignore = "needs Pi and Node"]
fn completions_shortcuts_countdowns_and_the_whole_terminal() {
    let names = "commands github-issue-autocomplete plan-mode timed-confirm interactive-shell";
    let prepare = |home: &mut Home| {
        home.stub("git", "[ \"$1\" = remote ] && echo 'origin git@github.com:a/b.git (fetch)'");
        home.stub(
            "gh",
            r#"echo '[{"number":41,"title":"Crash on start","state":"OPEN"},{"number":7,"title":"Typo","state":"OPEN"}]'"#,
        );
        home.stub("quiz", "printf 'Name? '; read -r name </dev/tty; echo \"$name at $(stty size)\" >answer.txt");
    };
    compare(&examples(names), prepare, |run| {
        run.pty.send("/commands ext");
        run.note_row("→ extension");
        run.pty.send("\t");
        run.note_row("/commands extension");
        run.pty.send("\x15");
        run.pty.wait_for_no("/commands extension");

        run.pty.send("fix #4");
        run.note_row("Crash on start");
        run.pty.wait_for_no("Typo");
        run.pty.send("\t");
        run.note_row("fix #41");
        run.pty.send("\x15\x1b[112;7u");
        run.pty.wait_for("⏸ plan");

        run.command("/timed");
        run.pty.wait_until("the dialog counts down", |pty| {
            ["(4s)", "(3s)", "(2s)"].iter().any(|left| pty.text().contains(left))
        });
        run.pty.wait_for("Cancelled or timed out");

        run.pty.submit("!i quiz");
        run.pty.wait_for("Name?");
        run.pty.send("Ada\r");
        run.pty.wait_for("interactive command completed successfully");
        run.seen.push(run.home.read("answer.txt"));
    });
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_renderer_for_anothers_tool_and_a_paste_at_the_cursor() {
    let body = "const line = (text) => ({ render: () => [text], invalidate() {} });
        pi.registerToolRenderer((name, next) => name !== 'bash' ? next() : {
            renderCall: ({ command }) => line(`shell <${command}>`),
            renderResult: ({ content }) => line(`gave <${content[0].text.trim()}>`),
        });
        pi.registerShortcut('alt+j', { handler: (ctx) => ctx.ui.pasteToEditor('pasted ') });";
    compare(
        &[],
        |home| _ = home.extension("own.js", body),
        |run| {
            run.home.server.script([Reply::bash("echo otter"), Reply::text("All set.")]);
            run.pty.submit("go");
            run.pty.wait_for("All set.");
            run.note("shell <echo otter>", "gave <otter>");
            run.pty.send("one two\x1b[D\x1b[D\x1b[D");
            run.pty.wait_for("one two");
            run.pty.send("\x1bj");
            run.note_row("one pasted two");
        },
    );
}

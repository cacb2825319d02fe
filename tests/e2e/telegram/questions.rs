//! The engine's questions, as buttons.

use super::rig::{ME, Rig};
use crate::support::{Reply, json};

#[test]
fn an_edit_is_denied_with_a_reason_and_then_allowed() {
    let rig = Rig::started();
    rig.home.write("a.txt", "old\n");
    rig.press(&rig.ask("/safety", "❓"), "3. ask");
    rig.expect("Safety is ask");
    let edit = Reply::call("edit", json!({ "path": "a.txt", "edits": [{ "oldText": "old", "newText": "<new>" }] }));
    rig.home.server.script([edit.clone(), edit]);
    let first = rig.ask("go", "-old\n+<new>");
    assert_eq!(first.labels(), ["Allow", "Always allow", "Deny"]);
    rig.press_as(666, &first, "Allow");
    rig.send(ME, ME, json!({ "text": "Not yet", "reply_to_message": first.as_json() }));
    assert_eq!(rig.expect("-old").labels(), ["✓ Deny"]);
    assert!(rig.home.server.request(1).tool_results()[0].contains("Not yet"));

    let second = rig.expect("-old");
    rig.press(&first, "Allow");
    rig.until("a refusal", |state| {
        state.calls.iter().any(|call| call.params["text"] == "That question is no longer open.").then_some(())
    });
    assert_eq!(rig.home.read("a.txt"), "old\n");
    rig.press(&second, "Allow");
    rig.expect("re: go");
    assert_eq!(rig.home.read("a.txt"), "<new>\n");
}

#[test]
fn cancel_withdraws_a_question() {
    let rig = Rig::started();
    rig.ask("/safety ask", "Safety is ask");
    rig.home.server.then(Reply::bash("touch made"));
    rig.ask("go", "touch made");
    rig.ask("/cancel", "Stopped.");
    assert_eq!(rig.expect("touch made").labels(), ["No longer open"]);
    assert!(!rig.home.file("made").exists());
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_extensions_dialogs_take_buttons_and_words() {
    let mut rig = Rig::new();
    rig.home.offer_host();
    rig.home.extension(
        "ask.js",
        "pi.registerCommand('ask', { handler: async (_, { ui }) => ui.notify('Got ' + [
            await ui.confirm('Sure?', 'Really'), await ui.select('Which?', ['a', 'b']),
            await ui.input('Name?'), await ui.editor('Text?', 'draft'),
        ].join(' ')) });",
    );
    let rig = rig.start();
    rig.press(&rig.ask("/ask", "Sure?"), "Yes");
    rig.send(ME, ME, json!({ "text": "2", "reply_to_message": rig.expect("Which?").as_json() }));
    rig.expect("Name?");
    rig.say("Ann");
    rig.press(&rig.expect("draft"), "Keep");
    rig.expect("Got true b Ann draft");
    assert!(rig.prompts().is_empty());
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_secret_answer_is_deleted_and_written_nowhere() {
    let mut rig = Rig::new();
    rig.home.offer_host();
    rig.home.extension(
        "corp.js",
        "pi.registerProvider('corp', { baseUrl: 'http://127.0.0.1:1', api: 'openai-completions', models: [], oauth: {
            name: 'Corp', refreshToken: async (old) => old, getApiKey: (login) => login.access,
            login: async ({ onManualCodeInput }) => ({ access: await onManualCodeInput(), refresh: 'r', expires: 4e12 }),
        } });",
    );
    let rig = rig.start();
    rig.ask("one", "re: one");
    let mut terminal = rig.home.terminal(&["--continue"]);
    terminal.wait_for("re: one");
    terminal.submit("/login corp");
    let question = rig.expect("It will be deleted");
    let answer = rig.message(ME, ME, json!({ "text": "/hunter2", "reply_to_message": question.as_json() }));
    rig.deliver([answer.clone()]);
    terminal.wait_for("Signed in");
    rig.until("the deletion", |state| {
        let mut deletions = state.calls.iter().filter(|call| call.method == "deleteMessage");
        deletions.any(|call| call.params["message_id"] == answer["message_id"]).then_some(())
    });
    assert_eq!(rig.home.read_json("~/.pi/agent/auth.json")["corp"]["access"], "/hunter2");
    let kept = [rig.home.read("~/.pim/telegram/queue/7-main.json"), rig.log(), json!(rig.home.session()).to_string()];
    assert!(!(kept.concat() + &format!("{:?}", rig.said_in(ME))).contains("hunter2"));
}

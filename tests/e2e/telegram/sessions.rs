//! Which session a message goes to.

use super::rig::{GROUP, ME, Rig};
use super::standin::{Fault, Shown};
use crate::browser::rig::{Device, Page, Served};
use crate::browser::socket::Socket;
use crate::support::*;

#[test]
fn each_topic_has_its_session_but_a_chain_of_replies_has_not() {
    let rig = Rig::started();
    let root = rig.message(GROUP, ME, json!({ "forum_topic_created": { "name": "Topic", "icon_color": 1 } }));
    rig.send(
        GROUP,
        ME,
        json!({ "text": "one", "message_thread_id": 5, "is_topic_message": true, "reply_to_message": root }),
    );
    assert_eq!(rig.expect("re: [Ann] one").thread, Some(5));
    rig.home.server.then(Reply::text(format!("{}{}{}", "a".repeat(128), "b".repeat(50), "c".repeat(128))));
    rig.say_in(GROUP, ME, "two");
    let answer = rig.expect("aaa");
    rig.send(
        GROUP,
        ME,
        json!({ "text": "three", "message_thread_id": answer.id, "reply_to_message": answer.as_json() }),
    );
    assert_eq!(rig.expect("re: [Ann] three").thread, None);
    let quoting = format!("[Ann] three\n\n[In reply to: {}…{}]", "a".repeat(128), "c".repeat(128));
    assert_eq!(rig.history(), ["[Ann] two", &quoting]);
    assert_eq!(rig.calls("sendChatAction")[0].params["message_thread_id"], 5);
}

#[test]
fn the_agent_edits_its_chats_instructions() {
    let rig = Rig::started();
    let file = rig.home.file("~/.pim/telegram/instructions/7-main.md");
    rig.home.server.then(Reply::call("write", json!({ "path": file, "content": "Speak Latin." })));
    rig.ask("one", "re: one");
    assert!(rig.home.server.request(0).system().contains(file.to_str().unwrap()));
    assert!(rig.home.server.request(1).system().contains("Speak Latin."));
    std::fs::write(&file, "Speak Greek.").unwrap();
    rig.ask("two", "re: two");
    assert!(rig.home.server.last_request().system().contains("Speak Greek."));
    rig.say_in(GROUP, ME, "three");
    rig.expect("three");
    assert!(!rig.home.server.last_request().system().contains("Speak"));
}

#[test]
fn idle_sessions_are_unloaded_and_busy_ones_are_not() {
    let (rig, gate) = (Rig::new(), Gate::default());
    rig.configure("allow", json!(Vec::from_iter(1..=20)));
    let rig = rig.start();
    rig.home.server.then(Reply::text("slow").held_by(&gate));
    rig.say_in(1, 1, "busy");
    rig.home.server.request(0);
    for chat in 2..=20 {
        rig.say_in(chat, chat, &format!("from {chat}."));
        rig.expect(&format!("re: from {chat}."));
    }
    let owned = || rig.home.run_files().iter().filter(|file| file.extension().is_none()).count();
    wait_until("17 sessions are left", || owned() == 17);
    gate.open();
    rig.expect("slow");
    rig.say_in(2, 2, "again");
    rig.expect("re: again");
    assert_eq!(rig.history(), ["from 2.", "again"]);
}

#[test]
fn attach_joins_a_turn_that_is_running_in_a_terminal() {
    let (rig, gate) = (Rig::started(), Gate::default());
    rig.home.server.then(Reply::text("Half way").held_by(&gate));
    let mut terminal = rig.home.terminal(&["--name", "Desk", "from the desk"]);
    terminal.wait_for("Half way");
    let mut menu = Shown::default();
    wait_until("the menu has the running session", || {
        menu = rig.ask("/attach", "session");
        menu.labels().concat().contains("⏳")
    });
    rig.press(&menu, "⏳ Desk");
    rig.expect("Joined Desk");
    rig.say("from the phone");
    gate.open();
    rig.expect("Half way");
    rig.expect("re: from the phone");
    terminal.wait_for("re: from the phone");
    assert_eq!(rig.history(), ["from the desk", "from the phone"]);
    rig.ask("/detach", "own session");
    rig.ask("alone", "re: alone");
    assert_eq!(rig.history(), ["alone"]);
}

#[test]
fn a_run_that_nobody_in_the_chat_began_is_shown_and_can_be_stopped() {
    let rig = Rig::started();
    let job = json!({ "command": "until [ -e done ]; do sleep 0.05; done", "background": true });
    rig.home.server.script([Reply::call("bash", job), Reply::text("Started."), Reply::text("The job has ended.")]);
    rig.ask("go", "Started.");
    rig.home.write("done", "");
    rig.expect("The job has ended.");

    rig.home.server.then(Reply::text("Half way").held_by(&Gate::default()));
    let mut terminal = rig.home.terminal(&["--continue", "from the desk"]);
    terminal.wait_for("Half way");
    rig.ask("/name Shared", "named Shared");
    rig.ask("/cancel", "Stopped.");
    assert_eq!(rig.history()[0], "go");
}

#[test]
fn a_run_that_a_signal_ends_is_reported_once() {
    let mut rig = Rig::started();
    rig.home.server.then(Reply::text("").held_by(&Gate::default()));
    rig.say("one");
    rig.say("two");
    rig.home.server.request(0);
    rig.taken();
    send_signal(rig.pid(), rustix::process::Signal::TERM);
    rig.wait_for_exit();
    let rig = rig.restarted();
    rig.expect("re: two");
    assert!(rig.said_in(ME).len() == 2 && rig.said_in(ME)[0].text.starts_with("pim stopped while it worked on “one”"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_chats_session_shows_in_the_web_ui() {
    let rig = Rig::new();
    let served = Served::start(&rig.home, &[]);
    rig.ask("from the chat", "re: from the chat");
    let mut page = Page::open(&rig.home, Device::Desktop, &served.link());
    page.click("#sessions a:has-text('from the chat')");
    page.see(".reply:has-text('re: from the chat')");
    page.send("from the page");
    rig.expect("re: from the page");
    assert_eq!(rig.history(), ["from the chat", "from the page"]);
}

#[test]
fn the_chat_follows_a_goal_to_its_next_session() {
    let rig = Rig::started();
    rig.home.server.script([Reply::bash("true").usage(175_000, 10), Reply::call("autogoal", json!({ "op": "drop" }))]);
    rig.home.server.then(Reply::text("Ended afresh."));
    rig.say("/autogoal Think");
    rig.expect("Ended afresh.");
    rig.ask("And now?", "re: And now?");
    assert!(rig.home.server.last_request().text.contains("takes over a goal"));
}

/// A stopped bot whose direct chat has a session and instructions.
fn with_a_past() -> Rig {
    let mut rig = Rig::started();
    rig.home.write("~/.pim/telegram/instructions/7-main.md", "Speak Latin.");
    rig.ask("one", "re: one");
    rig.stop();
    rig
}

#[track_caller]
fn assert_has_the_chats_parts(rig: &Rig) {
    let request = rig.home.server.last_request();
    let own: Vec<String> =
        request.tool_names().into_iter().filter(|name| name == "send_file" || name == "task").collect();
    assert_eq!(own, ["send_file", "task"]);
    assert!(request.system().contains("Speak Latin.") && rig.history()[0] == "one");
}

#[tokio::test]
async fn a_session_that_the_web_opens_before_telegram_answers_is_still_the_chats() {
    let rig = with_a_past();
    rig.fail("getMe", std::iter::repeat_with(|| Fault::Lost));
    let served = Served::start(&rig.home, &["--continue"]);
    let mut socket = Socket::open(&served).await;
    let session = socket.start().await;
    rig.inject(|_, _| None);
    rig.home.write("a.txt", "a");
    rig.home.server.then(Reply::call("send_file", json!({ "path": "a.txt", "caption": "The file" })));
    rig.ask("two", "re: two");
    rig.expect("The file");
    assert_has_the_chats_parts(&rig);
    socket.send(&session, "three").await.unwrap();
    socket.see("re: three").await;
    rig.expect("re: three");
}

#[tokio::test]
async fn a_file_reaches_the_chat_from_a_session_that_another_web_server_owns() {
    let rig = with_a_past();
    let served = Served::start(&rig.home, &["--continue", "--surfaces", "web"]);
    let mut socket = Socket::open(&served).await;
    socket.start().await;
    let rig = rig.start();
    rig.home.write("a.txt", "a");
    rig.home.server.then(Reply::call("send_file", json!({ "path": "a.txt", "caption": "The file" })));
    rig.ask("two", "re: two");
    assert_eq!(rig.expect("The file").file, Some(("a.txt".into(), b"a".into())));
    assert_has_the_chats_parts(&rig);
}

#[test]
fn a_session_that_a_terminal_opened_first_is_still_the_chats() {
    let rig = with_a_past();
    let mut terminal = rig.home.terminal(&["--continue"]);
    terminal.wait_for("re: one");
    let rig = rig.start();
    rig.home.write("a.txt", "a");
    let task = json!({ "action": "create", "prompt": "Stretch", "schedule": { "type": "interval", "every": "1h" } });
    let calls = Reply::call("send_file", json!({ "path": "a.txt", "caption": "The file" }));
    rig.home.server.then(calls.and_call("task", task).and_call("send_file", json!({ "path": "missing" })));
    rig.ask("two", "re: two");
    rig.expect("The file");
    let results = rig.home.server.last_request().tool_results();
    assert!(results[1].contains("every 1h") && results[2].starts_with("Cannot send"), "{results:?}");
    assert_eq!(std::fs::read_dir(rig.home.file("~/.pim/telegram/tasks")).unwrap().count(), 1);
    assert_has_the_chats_parts(&rig);
    terminal.wait_for("re: two");
    drop(terminal);
    rig.ask("three", "re: three");
    assert_has_the_chats_parts(&rig);
}

#[test]
fn a_terminals_flags_hold_for_the_chats_tools_which_go_when_the_chat_does() {
    let rig = with_a_past();
    let mut owner = rig.home.rpc(&["--continue", "--exclude-tools", "task"]);
    owner.data(json!({ "type": "get_state" }));
    let rig = rig.start();
    let has = |name: &str| rig.home.server.last_request().tool_names().contains(&name.to_owned());
    rig.ask("two", "re: two");
    owner.wait_for("agent_settled");
    assert!(has("send_file") && !has("task"));
    rig.ask("/clear yes", "This is a new session.");
    wait_until("the chat's parts are gone", || {
        owner.prompt("alone");
        !has("send_file")
    });
    assert!(!rig.home.server.last_request().system().contains("Speak Latin."));
}

//! Setting up, and who is listened to.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::rig::{CONFIG, GROUP, ME, Rig};
use super::standin::{Fault, TOKEN};
use crate::support::*;

#[test]
fn setup_checks_the_token_and_pairs_the_chat_that_knows_the_code() {
    let mut rig = Rig::new();
    rig.home.write(CONFIG, json!({ "apiUrl": rig.origin, "other": 1 }).to_string());
    assert!(
        rig.home.run(&["telegram", "setup", "--token", "1:wrong"]).failure().contains("does not know this bot token")
    );
    assert!(rig.home.run(&["telegram", "setup", "--token", "a/b"]).failure().contains("not a bot token"));

    let setup = rig.home.pim(&["telegram", "setup"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let setup = rig.process.insert(setup);
    writeln!(setup.stdin.take().unwrap(), "{TOKEN}").unwrap();
    let mut lines = BufReader::new(setup.stdout.take().unwrap()).lines().map(Result::unwrap);
    let code = lines.find(|line| line.contains("/start@pim_bot")).unwrap();
    rig.say_in(666, 666, "/start 000000000000");
    rig.say_in(GROUP, ME, code.trim());
    assert_eq!(rig.expect("Paired").chat, GROUP);
    rig.wait_for_exit();
    assert_eq!(
        rig.home.read_json(CONFIG),
        json!({ "apiUrl": rig.origin, "other": 1, "token": TOKEN, "allow": [GROUP, ME] })
    );
    assert_eq!(mode_of(&rig.home.file(CONFIG)), 0o600);

    let rig = rig.start();
    rig.ask("hello", "re: hello");
    assert_eq!((rig.prompts().len(), rig.state().shown.iter().filter(|shown| !shown.is_silent).count()), (1, 2));
    assert!(rig.home.run(&["telegram", "setup"]).failure().contains("Another pim runs the bot"));
}

#[test]
fn strangers_are_ignored_even_in_an_allowed_group() {
    let rig = Rig::started();
    rig.say_in(GROUP, ME, "/temporary@pim_bot");
    let menu = rig.expect("Temporary: off");
    rig.press_as(666, &menu, "on");
    rig.say_in(666, 666, "direct");
    rig.say_in(GROUP, 666, "in the group");
    rig.say_in(-5, ME, "in another group");
    rig.say_in(GROUP, ME, "/usage@other_bot");
    rig.say_in(-5, 666, "/chatid");
    assert_eq!(rig.expect("Chat: -5").text, "Chat: -5\nYou: 666");

    rig.configure("openGroups", json!([GROUP]));
    rig.say_in(GROUP, 666, "now open");
    rig.expect("re: [Ann] now open");
    assert_eq!(rig.prompts(), ["[Ann] now open"]);
    let said = rig.said_in(GROUP);
    assert!(said.len() == 2 && said[0].text.starts_with("Temporary: off"), "{said:?}");

    rig.configure("allow", json!([]));
    rig.say("nobody is admitted");
    rig.say_in(GROUP, ME, "nor here");
    rig.ask("/chatid", "Chat: 7");
    assert_eq!((rig.prompts().len(), rig.said_in(ME).len()), (1, 1));
}

#[test]
fn an_edit_that_breaks_the_file_still_shuts_out_whom_it_removed() {
    let rig = Rig::new();
    rig.configure("allow", json!([ME, 8, 9]));
    let rig = rig.start();
    rig.ask("before", "re: before");
    let broken = rig.home.read(CONFIG).replace(",8,9]", " /* 8 */ oops]");
    std::fs::rename(rig.home.write("~/draft", broken), rig.home.file(CONFIG)).unwrap();
    [8, 9].into_iter().for_each(|chat| rig.say_in(chat, chat, "removed"));
    rig.ask("after", "re: after");
    assert_eq!(rig.prompts(), ["before", "after"]);
    assert!(rig.said_in(8).is_empty() && rig.said_in(9).is_empty() && rig.log().contains("config.json:1:"));
}

#[test]
fn flags_outrank_variables_which_outrank_the_file() {
    let mut rig = Rig::new();
    rig.configure("token", json!("1:stale"));
    rig.home.env.extend([("PIM_TELEGRAM_BOT_TOKEN".into(), TOKEN.into()), ("PIM_TELEGRAM_ALLOW".into(), "8".into())]);
    rig.launch(rig.home.pim(&["serve", "--surfaces", "telegram", "--allow", "-1, 9"]));
    rig.home.server.then(Reply::bash("env"));
    for chat in [ME, 8, 9] {
        rig.say_in(chat, chat, &format!("from {chat}"));
    }
    rig.expect("re: from 9");
    assert_eq!(rig.prompts(), ["from 9"]);
    let variables = rig.home.server.last_request().tool_results().concat();
    assert!(variables.contains("HOME=") && !variables.contains("SECRET"), "{variables}");
}

#[test]
fn the_token_is_in_no_error_log_or_file_and_files_are_private() {
    let rig = Rig::new();
    let mut faults = vec![Fault::Page, Fault::Lost];
    rig.inject(move |method, _| match method {
        "getMe" => faults.pop(),
        "getFile" => Some(Fault::Error(400, "Bad Request: /bot4242:stand-in_SECRET/getFile")),
        _ => None,
    });
    let rig = rig.start();
    rig.send(ME, ME, json!({ "document": rig.file("a", json!({})) }));
    assert!(rig.expect("could not be fetched").text.contains("<token>"));
    rig.ask("hello", "re: hello");
    assert!(rig.log().contains("Cannot reach /bot4242:<token>/getMe"), "{}", rig.log());
    let kept = ["~/.pim/telegram/state.json", "~/.pim/telegram/queue/7-main.json"].map(|name| rig.home.file(name));
    for file in kept.into_iter().chain(rig.home.session_files()) {
        assert!(!(std::fs::read_to_string(&file).unwrap() + &rig.log()).contains("SECRET"));
        assert_eq!(mode_of(&file), 0o600, "{file:?}");
    }
}

#[test]
fn a_missing_or_wrong_token_leaves_the_web_up() {
    let address = regex::Regex::new(r"127\.0\.0\.1:\d+").unwrap();
    for (token, complaint) in
        [(json!(null), "There is no bot token"), (json!("1:wrong"), "does not know this bot token")]
    {
        let mut rig = Rig::new();
        rig.configure("token", token);
        rig.launch(rig.home.pim(&["serve", "--port", "0", "--no-open"]));
        wait_until("both surfaces have spoken", || rig.log().contains(complaint) && address.is_match(&rig.log()));
        let mut stream = std::net::TcpStream::connect(address.find(&rig.log()).unwrap().as_str()).unwrap();
        write!(stream, "GET / HTTP/1.1\r\nhost: {}\r\n\r\n", stream.peer_addr().unwrap()).unwrap();
        assert!(BufReader::new(stream).lines().next().unwrap().unwrap().starts_with("HTTP/1.1 "));
    }
}

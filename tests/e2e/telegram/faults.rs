//! Conflicts, dead links and `kill -9`.

use std::io::Write;

use super::load;
use super::rig::{ME, Rig};
use super::standin::{Fault, TOKEN};
use crate::support::{Gate, Reply, json, wait_until};

#[test]
fn polling_recovers_from_a_webhook_a_rival_and_a_dead_link() {
    let rig = Rig::new();
    rig.state().has_webhook = true;
    rig.say("one");
    let rig = rig.start();
    rig.expect("re: one");
    rig.taken();

    let mut rival = std::net::TcpStream::connect(rig.origin.trim_start_matches("http://")).unwrap();
    write!(rival, "GET /bot{TOKEN}/getUpdates HTTP/1.1\r\n\r\n").unwrap();
    wait_until("the conflict is logged", || rig.log().contains("Another program polls"));
    rig.fail("getUpdates", [Fault::Unacknowledged, Fault::Lost]);
    rig.ask("two", "re: two");
    assert!(rig.home.run(&["serve", "--surfaces", "telegram"]).failure().contains("Another pim runs the bot"));
    assert_eq!(rig.prompts(), ["one", "two"]);
}

#[test]
fn after_a_kill_the_cut_turn_is_reported_and_the_rest_runs_once() {
    let mut rig = Rig::started();
    rig.ask("one", "re: one");
    rig.home.server.then(Reply::text("").held_by(&Gate::default()));
    rig.say("two");
    rig.say("three");
    rig.home.server.request(1);
    rig.taken();
    rig.kill();
    // As if no confirmation had reached Telegram.
    rig.state().confirmed = 0;
    rig.say("four");
    let rig = rig.start();
    rig.expect("pim stopped while it worked on “two”");
    rig.expect("re: four");
    assert_eq!(rig.prompts(), ["one", "two", "three", "four"]);
    assert_eq!(rig.history()[..2], ["one", "two"]);
}

#[test]
fn an_answer_that_could_not_be_sent_outlasts_a_kill() {
    let mut rig = Rig::started();
    rig.fail("sendRichMessage", std::iter::repeat_with(|| Fault::Error(502, "Bad Gateway")));
    rig.say("one");
    wait_until("the answer waits", || {
        let file = std::fs::read_to_string(rig.home.file("~/.pim/telegram/queue/7-main.json")).unwrap_or_default();
        file.contains("re: one") && file.contains("\"jobs\": []")
    });
    rig.kill();
    rig.inject(|_, _| None);
    let rig = rig.start();
    rig.expect("re: one");
    assert_eq!((rig.prompts().len(), rig.said_in(ME).len()), (1, 1));
}

#[test]
fn wherever_a_kill_falls_each_message_is_answered_or_reported_and_none_runs_twice() {
    const CHATS: i64 = 12;
    let mut rig = Rig::new();
    rig.configure("allow", json!(Vec::from_iter(1..=CHATS)));
    for chat in 1..=CHATS {
        let polls = rig.state().polls;
        rig = rig.start();
        rig.until("a poll", |state| (state.polls > polls).then_some(()));
        rig.say_in(chat, chat, &format!("from {chat}."));
        // Not a wait for anything: it moves the kill along the message's way.
        std::thread::sleep(std::time::Duration::from_millis(1.7_f64.powi(chat as i32 - 1) as u64 - 1));
        rig.kill();
    }
    let rig = rig.start();
    for prompt in (1..=CHATS).map(|chat| format!("from {chat}.")) {
        rig.expect(&prompt);
        assert!(rig.prompts().iter().filter(|ran| **ran == prompt).count() <= 1, "{:?}", rig.prompts());
    }
}

#[test]
fn busy_chats_get_every_answer_in_order_through_faults() {
    let (_, tally) = load::converse(Rig::new(), 10, 3);
    assert!(tally.floods > 0 && tally.drops >= tally.repeats.max(1));
}

#[test]
fn the_message_after_a_hundred_that_wait_is_refused_and_cancel_is_not() {
    let rig = Rig::started();
    rig.home.server.script([(); 2].map(|()| Reply::text("").held_by(&Gate::default())));
    rig.deliver((1..=101).map(|number| rig.message(ME, ME, json!({ "text": format!("m{number}") }))));
    rig.expect("100 messages are waiting, so “m101” was not taken");
    assert_eq!(rig.home.read_json("~/.pim/telegram/queue/7-main.json")["jobs"].as_array().unwrap().len(), 100);
    rig.home.server.request(0);
    rig.ask("/cancel", "Stopped.");
    rig.home.server.request(1);
    assert_eq!(rig.prompts(), ["m1", "m2"]);
}

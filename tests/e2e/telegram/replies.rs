//! Progress and answers.

use super::rig::{ME, Rig};
use super::standin::Fault;
use crate::support::{Gate, Raw, Reply, Value, json};

#[test]
fn each_log_level_shows_more() {
    let rig = Rig::new();
    rig.configure("allow", json!([1, 2, 3, 4]));
    rig.home.write("a.txt", "a");
    let rig = rig.start();
    for (chat, level, shows) in [(1, "off", 0), (2, "tool", 1), (3, "text", 2), (4, "verbose", 3)] {
        let call = Reply::text("Let me look.").thinking("Hmm.").and_call("read", json!({ "path": "a.txt" }));
        rig.home.server.script([call, Reply::text(format!("Answer {chat}"))]);
        rig.say_in(chat, chat, &format!("/logs {level}"));
        assert!(rig.expect(&format!("Logs: {level}")).labels().contains(&&*format!("✓ {level}")));
        rig.say_in(chat, chat, "go");
        assert_eq!(rig.expect("Answer").text, format!("Answer {chat}"));
        rig.until(level, |state| {
            let status: String = state
                .shown
                .iter()
                .filter(|shown| shown.chat == chat && shown.is_silent)
                .map(|shown| &*shown.text)
                .collect();
            let has = ["✓ Read a.txt", "Let me look.", "Hmm.", "Answer"].map(|words| status.contains(words));
            (has == [0, 1, 2, 3].map(|index| index < shows)).then_some(())
        });
    }
}

#[test]
fn a_throttled_edit_holds_everything_back_and_the_answer_arrives_once() {
    let (rig, first, second) = (Rig::started(), Gate::default(), Gate::default());
    rig.fail("editMessageText", [Fault::Flood(3)]);
    let look = Reply::text("Looking.").and_call("glob", json!({ "pattern": "*" })).held_by(&first);
    rig.home.server.script([look, Reply::text("The whole answer.").held_by(&second)]);
    rig.say("go");
    rig.until("progress", |state| state.shown.iter().any(|shown| shown.text.contains("Looking.")).then_some(()));
    first.open();
    let refused = rig
        .until("a 429", |state| state.calls.iter().find(|call| call.answer["error_code"] == 429).map(|call| call.at));
    second.open();
    rig.expect("The whole answer.");
    rig.ask("/chatid", "Chat");
    assert_eq!(rig.said_in(ME).len(), 2);
    let state = rig.state();
    let mut later = state.calls.iter().filter(|call| call.at > refused && call.params["rich_message"].is_object());
    assert!(later.all(|call| (call.at - refused).as_secs() >= 3));
    assert!(
        state.shown[0].text.contains("Looking.") && !state.shown[0].text.contains("answer"),
        "{:?}",
        state.shown[0]
    );
}

#[test]
fn an_edit_that_waits_gives_way_to_a_newer_one() {
    let (rig, gates) = (Rig::started(), [Gate::default(), Gate::default()]);
    // Were edits queued, the refused one would hold up the answer for ever.
    let is_stale = |method: &str, params: &Value| method == "editMessageText" && !params.to_string().contains("third");
    rig.inject(move |method, params| is_stale(method, params).then_some(Fault::Flood(1)));
    let step = |name: &str| Reply::text("Looking.").and_call("glob", json!({ "pattern": name }));
    let steps = [step("first").held_by(&gates[0]), step("second").held_by(&gates[1]), step("third")];
    rig.home.server.script(steps).then(Reply::text("The whole answer."));
    rig.say("go");
    rig.until("progress", |state| state.shown.iter().any(|shown| shown.text.contains("Looking.")).then_some(()));
    gates[0].open();
    rig.until("a 429", |state| state.calls.iter().any(|call| call.answer["error_code"] == 429).then_some(()));
    gates[1].open();
    rig.expect("The whole answer.");
    let state = rig.state();
    let [status, _answer] = &state.shown[..] else { panic!("{:?}", state.shown) };
    assert!(["first", "second", "third"].iter().all(|step| status.text.contains(step)), "{status:?}");
}

#[test]
fn a_long_answer_comes_in_order_and_as_plain_text_if_markup_is_refused() {
    let rig = Rig::started();
    let lines: Vec<String> = (0..600).map(|number| format!("if a < {number} && 🦀 {{ b }}")).collect();
    let answer = Reply::text(format!("```rust\n{}\n```\nThe *end*.", lines.join("\n")));
    for is_refused in [false, true] {
        rig.inject(move |_, params| {
            (is_refused && params["rich_message"].is_object()).then_some(Fault::Error(400, "Bad Request: can't parse"))
        });
        rig.home.server.then(answer.clone());
        let before = rig.said_in(ME).len();
        rig.ask("go", "The end.");
        let parts = rig.said_in(ME).split_off(before);
        assert!(parts.iter().all(|part| part.html.is_none() == is_refused && part.text.encode_utf16().count() <= 4096));
        assert_eq!(
            Vec::from_iter(parts.iter().flat_map(|part| part.text.lines()).filter(|line| line.starts_with("if"))),
            lines
        );
    }
}

#[test]
fn an_answer_of_many_parts_comes_as_its_start_and_a_file_unless_files_are_refused() {
    let rig = Rig::started();
    let answer: String = (0..11).map(|number| format!("Part {number}. {}\n\n", "word ".repeat(700))).collect();
    rig.home.server.then(Reply::text(&answer));
    let (name, content) = rig.ask("go", "This file has all of it").file.unwrap();
    assert!(name.ends_with(".md") && content == answer.as_bytes(), "{name}");
    assert!(matches!(&rig.said_in(ME)[..], [first, _] if first.text.starts_with("Part 0.")));

    rig.fail("sendDocument", [Fault::Error(400, "Bad Request: not enough rights to send documents")]);
    rig.home.server.then(Reply::text(&answer));
    assert_eq!(rig.ask("again", "Part 1.").id, rig.said_in(ME)[3].id);
}

#[test]
fn tables_and_formulas_are_rich_and_a_broken_diagram_shows_its_source() {
    let rig = Rig::started();
    rig.home.server.then(Reply::text("|a|\n|-|\n|$x^2$|\n\n```mermaid\nnonsense\n```"));
    assert!(rig.ask("go", "x^2").html.unwrap().contains("<td><tg-math>x^2</tg-math></td>"));
    assert!(rig.expect("nonsense").text.contains("diagram"));
}

#[test]
#[ignore = "needs a system font"]
fn a_diagram_comes_as_a_photo() {
    let rig = Rig::started();
    let chain: String = (0..12).map(|number| format!("n{number} --> ")).collect();
    rig.home.server.then(Reply::text(format!("Before\n```mermaid\ngraph LR\n{chain}last\n```\nAfter")));
    rig.ask("go", "After");
    let (_, png) = rig.said_in(ME)[1].file.clone().unwrap();
    assert!(image::load_from_memory(&png).unwrap().into_luma8().pixels().filter(|pixel| pixel[0] > 128).count() > 1000);
}

#[test]
fn a_failed_request_is_told() {
    let rig = Rig::started();
    rig.home.server.then(Raw::error(400, "no *such* thing"));
    assert_eq!(rig.ask("go", "no *such* thing").html, None);
    rig.ask("again", "re: again");
}

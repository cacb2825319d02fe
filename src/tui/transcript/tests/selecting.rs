use super::*;
use crate::protocol::{Event, Level};

/// What a drag from the left edge of the row of `from` to the right edge of the row of `to` copies.
async fn dragged(rig: &mut Rig, from: &str, to: &str) -> String {
    let (top, bottom, right) = (at(rig, from).1, at(rig, to).1, rig.canvas().buffer.area.width - 1);
    rig.mouse(DOWN, 0, top).mouse(DRAG, right, bottom).mouse(UP, right, bottom).settle().await.copied().unwrap()
}

#[tokio::test]
async fn a_copy_is_the_source_whatever_was_drawn() {
    let command = "BEGIN --with a-long-option and --another one\n\tthat goes on END";
    let url = format!("https://example.com/BEGIN?{}=END", "k".repeat(50));
    for (messages, keys, expected) in [
        (vec![said(&format!("```\n{command}\n```"))], "", command),
        (vec![said(&format!("1. step\n   ```\n   {}\n   ```", command.replace('\n', "\n   ")))], "", command),
        (vec![said(&format!("> {url}"))], "", &url),
        (vec![Message::user(command)], "", command),
        (ran(command, "").into(), "ctrl+o", command),
        (ran("ls", &url).into(), "ctrl+o", &url),
        (
            edited("a", "@@ -0,0 +9,2 @@\n+BEGIN 日本語 e\u{301} 👨‍👩‍👧 and on past the edge\n+  END\n").into(),
            "",
            "BEGIN 日本語 e\u{301} 👨‍👩‍👧 and on past the edge\n  END",
        ),
        (
            vec![said("- BEGIN **of** an item that wraps around\n  - END")],
            "",
            "- BEGIN of an item that wraps around\n  - END",
        ),
        ([&[Message::user("BEGIN")][..], &ran("a", ""), &ran("END", "")].concat(), "", "BEGIN\n\nBash: a\nBash: END"),
    ] {
        assert_eq!(dragged(showing(32, 20, messages).press(keys), "BEGIN", "END").await, expected);
    }
    let notice = Event::Notice { level: Level::Info, text: format!("Sign in on this page:  \n<{url}>") };
    assert_eq!(dragged(showing(32, 20, []).event(notice), "BEGIN", "END").await, url);
    let mut clipped = showing(32, 20, ran(command, ""));
    assert_eq!(dragged(&mut clipped, "BEGIN", "BEGIN").await, command, "the part behind the … comes too");
}

#[tokio::test]
async fn two_clicks_take_a_word_and_three_a_line() {
    let line = "Look (at src/main.rs:12). Then see https://example.com/a?b=c, which wraps.";
    for (target, times, expected) in
        [("main", 2, "src/main.rs:12"), ("example", 2, "https://example.com/a?b=c"), ("Then", 3, line)]
    {
        let mut rig = showing(40, 12, [said(&format!("before\n{line}\nafter"))]);
        click(&mut rig, target, times);
        assert_eq!(rig.settle().await.copied().as_deref(), Some(expected));
    }
}

#[tokio::test]
async fn a_selection_holds_still_while_text_streams_and_through_a_resize() {
    let mut rig = showing(40, 14, turns(4));
    rig.event(started()).event(wrote("alpha beta gamma delta epsilon zeta eta theta"));
    let ((x, y), (end_x, end_y)) = (at(&mut rig, "gamma"), at(&mut rig, "theta"));
    rig.mouse(DOWN, end_x, end_y).event(wrote(&"\n\nmore".repeat(20))).mouse(DRAG, x, y).mouse(UP, x, y);
    assert_eq!(rig.settle().await.copied().unwrap(), "gamma delta epsilon zeta eta t");

    assert_eq!(at(rig.event(wrote("\n\nlast")), "gamma"), (x, y));
    assert_eq!(tinted(rig.resize(90, 14), "selection"), "gamma delta epsilon zeta eta t");
    at(rig.press("esc"), "last");
    assert!(!rig.sent().iter().any(|command| matches!(command, crate::protocol::Command::Abort)));
}

#[tokio::test]
async fn a_drag_at_the_edge_scrolls_on_by_itself() {
    let mut rig = Rig::with_files(40, 14, &[(".pim/settings.json", r#"{"fullscreenScrollbar": "hidden"}"#)]);
    resume(&mut rig, page(0, turns(3)));
    let (x, y) = at(&mut rig, "third 2.");
    assert!(!rig.screen().contains("prompt 0."));
    rig.mouse(DOWN, x + 10, y).mouse(DRAG, 0, 0).wait_for("> prompt 0.\n\n first 0.").await;
    let copied = rig.mouse(UP, 0, 0).settle().await.copied().unwrap();
    assert!(copied.starts_with("prompt 0.\n\nfirst 0.") && copied.ends_with("third 2."), "{copied}");
}

#[tokio::test]
async fn with_copy_on_select_off_the_key_copies_the_selection_and_otherwise_the_reply() {
    let mut rig = Rig::with_files(40, 12, &[(".pim/settings.json", r#"{"fullscreenCopyOnSelect": false}"#)]);
    resume(&mut rig, page(0, [said("some **bold** words")]));
    click(&mut rig, "bold", 2);
    assert_eq!(rig.settle().await.copied(), None);
    assert_eq!(rig.press("ctrl+x").settle().await.copied().unwrap(), "bold");
    assert_eq!(rig.press("esc ctrl+x").settle().await.copied().unwrap(), "some **bold** words");
}

#[tokio::test]
async fn each_press_of_the_key_copies_the_block_of_code_before() {
    let replies = [said("```\nold\n```"), said("```\none\n\ttwo\n```\nor\n```\nthree\n```\ndone")];
    let mut rig = showing(40, 12, [&replies[..1], &turns(4), &replies[1..]].concat());
    for expected in ["three", "one\n\ttwo", "old"] {
        assert_eq!(rig.press("alt+c").settle().await.copied().unwrap(), expected);
        assert!(tinted(&mut rig, "selection").starts_with(&expected[..3]));
    }
    at(rig.press("alt+c"), "no code before this");
}

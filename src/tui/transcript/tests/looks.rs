use std::sync::Arc;

use proptest::prelude::*;
use ratatui::layout::Size;
use serde_json::json;

use super::*;
use crate::protocol::*;
use crate::render::{Appearance, text};
use crate::tui::transcript::TranscriptView;
use crate::tui::{Action, Canvas, Mouse};

const PYTEST: &str = "==== test session starts ====\ncollected 4 items\n\ntests/test_cart.py ...F\n\n==== FAILURES ====\n\
                      >       assert total([200], 10) == 180\nE       assert -1800 == 180\n\n==== 1 failed ====\n\n\
                      Command exited with code 1";
const FIX: &str = "@@ -11,2 +11,2 @@\n     price = subtotal(items)\n-    return price * (1 - percent)\n\
                   +    return price * (1 - percent / 100)\n";

fn a_turn(width: u16, height: u16) -> Rig {
    let mut rig = showing(width, height, [Message::user("The discount test fails. Fix @shop/cart.py")]);
    let messages = [
        &[ended(vec![thought("**Finding the cause**\n\nRun the tests first.")], StopReason::Stop)][..],
        &used(
            "bash",
            json!({"command": "cd tests &&\n  pytest -q test_cart.py --no-header"}),
            ToolOutput::error(PYTEST),
        ),
        &edited("shop/checkout/pricing/discounts/cart.py", FIX),
        &[said("`percent` was used as a fraction.")],
    ];
    rig.event(Event::AgentStart);
    messages.concat().into_iter().for_each(|message| _ = rig.event(stored(message)));
    rig.event(SETTLED);
    rig
}

#[tokio::test]
async fn a_turn_shows_its_evidence_and_opens_whole() {
    let mut rig = a_turn(80, 24);
    rig.snapshot("transcript-turn");
    rig.press("ctrl+o ctrl+t ctrl+home").snapshot("transcript-open");
}

#[tokio::test]
async fn markdown_is_laid_out_for_the_width() {
    let reply = "## Options\n\n1. Cache the parsed file, so that a second read of the same path costs nothing at all\n   \
                 - [x] measured\n\n| Way | Time | Notes |\n|---|--:|---|\n| cache | 3 ms | needs invalidation on write |\n\n\
                 > See [the docs](https://example.com).\n\n```rust\nlet parsed = cache.entry(path).or_insert_with(parse);\n```";
    showing(80, 24, [said(reply)]).snapshot("transcript-markdown");
}

#[tokio::test]
async fn what_is_not_conversation_has_a_look_of_its_own() {
    let shell = BashExecution { command: "ls".into(), output: "a.py\nb.py\n".into(), ..BashExecution::default() };
    let summary = CompactionSummaryMessage { summary: "Fixed it.".into(), tokens_before: 120_000, timestamp: 0 };
    let messages = [Message::CompactionSummary(summary), Message::BashExecution(shell)];
    let mut rig = showing(80, 24, messages);
    rig.cx().notice(Level::Warning, "shop/__init__.py could not be read. Try `/reload`.");
    rig.cx().notice(Level::Error, "The API key was refused (401). /login to change it.");
    rig.event(stored(ended(vec![call("bash", json!({"command": "pytest"}))], StopReason::ToolUse)));
    rig.event(began("bash")).event(printed("bash", "collecting\n10%\r60%\n\n")).snapshot("transcript-notices");
}

#[tokio::test]
async fn long_things_fold_and_say_how_much_is_hidden() {
    let numbered = |sign: &str| (1..=30).map(|n| format!("{sign}line {n}.\n")).collect::<String>();
    let shell = BashExecution { command: "seq".into(), output: numbered(""), ..BashExecution::default() };
    let from = |feature, text: &str| vec![Message::Custom(CustomMessage::shown(feature, text))];
    for (messages, shown, hidden, hint) in [
        (vec![Message::user(numbered(""))], "line 10.", "line 11.", "… 20 more lines · ctrl+o"),
        (edited("a", &format!("@@ -0,0 +1,30 @@\n{}", numbered("+"))).into(), "line 8.", "line 9.", "… 22 more lines"),
        (vec![Message::BashExecution(shell)], "line 11.", "line 10.", "… 10 earlier lines"),
        (from("subagent", &numbered("")), "line 20.", "line 21.", "… 10 more lines · ctrl+o"),
        (from("job", "Job 1 ended: exit 0\n\nline 1."), "◆ Job 1 ended: exit 0", "line 1.", "ctrl+o"),
    ] {
        let mut rig = showing(60, 40, messages);
        let screen = rig.screen();
        assert!(screen.contains(shown) && !screen.contains(hidden) && screen.contains(hint), "{screen}");
        click(&mut rig, hint, 1);
        at(&mut rig, hidden);
    }
}

#[tokio::test]
async fn without_colour_the_markers_differ_in_shape() {
    let mut rig = a_turn(80, 24);
    let theme = rig.cx().themes().choose(Some("no-color"), Appearance::Dark).0;
    rig.cx().set_theme(Arc::new(theme));
    assert!(at(&mut rig, "✗ Bash") < at(&mut rig, "▪ Edit"));
}

#[tokio::test]
async fn a_wrapped_link_leads_to_the_whole_address_on_every_row() {
    let url = format!("https://example.com/login?state={}", "x".repeat(30));
    let mut rig = showing(30, 12, [said(&url)]);
    for y in 0..3 {
        assert_eq!(Vec::from_iter(rig.canvas().links_in_row(y).map(|(_, link)| &**link)), [&url]);
    }
    click(&mut rig, "xxxx", 1);
    assert_eq!(rig.settle().await.copied(), Some(url), "there is no desktop to open it on");
}

/// `text` in every place where a user, a model, a tool or a file name can put some.
fn everywhere(text: &str) -> Vec<Message> {
    let shell = BashExecution { command: text.into(), output: text.into(), ..BashExecution::default() };
    let custom = CustomMessage {
        custom_type: text.into(),
        content: vec![Content::text(text)],
        display: true,
        ..CustomMessage::default()
    };
    let markdown =
        format!("{text}\n\n- [{text}](http://a/{text})\n\n|{text}|b|\n|-|-:|\n|c|{text}|\n\n```\n{text}\n```");
    let failure = AssistantMessage {
        stop_reason: StopReason::Error,
        error_message: Some(text.into()),
        ..AssistantMessage::default()
    };
    [
        &[Message::user(text), ended(vec![thought(text), Content::text(markdown)], StopReason::Stop)][..],
        &used(text, json!({"a": text}), ToolOutput::error(text)),
        &used("read", json!({"path": text}), ToolOutput::text(text)),
        &edited(text, &format!("@@ -1 +1 @@\n-a {text}\n+b {text}\n")),
        &[Message::BashExecution(shell), Message::Custom(custom), Message::Assistant(failure)],
    ]
    .concat()
}

#[tokio::test]
async fn escapes_from_any_source_reach_neither_the_screen_nor_scrollback_nor_the_clipboard() {
    let mut rig = Rig::new(200, 80);
    let escapes = "x\x1b]52;c;aGk=\x07\x1b]0;title\x1b\\\x1b[2J\u{9b}H&#27;[1A\u{202e}y";
    resume(&mut rig, page(0, everywhere(escapes)));
    let is_obeyed = |c: char| (c.is_control() && !"\n\t".contains(c)) || c == '\u{202e}';
    for keys in ["", "ctrl+o ctrl+t"] {
        let screen = rig.press(keys).screen();
        assert!(screen.contains("x␛]52") && !screen.contains(is_obeyed), "{screen}");
        let copied = rig.mouse(DOWN, 0, 0).mouse(DRAG, 199, 70).mouse(UP, 199, 70).settle().await.copied().unwrap();
        assert!(!copied.contains(is_obeyed), "{copied:?}");
    }
    let mut view =
        TranscriptView::new(&Snapshot { recent: page(0, everywhere(escapes)), ..Snapshot::default() }, rig.cx());
    let dumped: String = view.dump(200, rig.cx()).iter().map(ToString::to_string).collect();
    assert!(dumped.contains("x␛]52") && !dumped.contains(is_obeyed), "{dumped:?}");
}

#[tokio::test]
async fn any_text_draws_at_any_size_and_stays_inside_it() {
    let rig = std::cell::RefCell::new(Rig::new(80, 24));
    let tricky = "([a-c *`|#>\\-\\[\\]()/@\t\n\r\x1b]|日本|👨‍👩‍👧|e\u{301}|\u{200d}|\u{fe0f}|🇯🇵|ｶﾞ|لا|\\PC){0,40}";
    let sizes = prop::collection::vec((prop_oneof![1_u16..12, 1_u16..200], 1_u16..40), 1..4);
    let actions = [
        Action::ExpandTools,
        Action::ToggleThinking,
        Action::ScrollPageUp,
        Action::ScrollTop,
        Action::Search,
        Action::CopyCode,
        Action::ToggleRow,
        Action::NextPrompt,
    ];
    let actions = prop::sample::subsequence(actions.to_vec(), 0..5);
    proptest!(ProptestConfig::with_cases(150), |(text in tricky, sizes in sizes, actions in actions, x in 0_u16..30, y in 0_u16..30)| {
        let mut rig = rig.borrow_mut();
        let cx = rig.cx();
        let mut view = TranscriptView::new(&Snapshot { recent: page(0, everywhere(&text)), ..Snapshot::default() }, cx);
        for (width, height) in sizes {
            for action in actions.iter().map(Some).chain([None]) {
                let mut canvas = Canvas::new(Size::new(width + 1, height + 1));
                view.draw(ratatui::layout::Rect::new(0, 0, width, height), &mut canvas, cx);
                let outside = canvas.buffer.area.positions().filter(|at| at.x == width || at.y == height);
                prop_assert!(outside.map(|at| &canvas.buffer[at]).all(|cell| *cell == ratatui::buffer::Cell::EMPTY));
                prop_assert!((0..height).all(|y| text::width(canvas.buffer[(width - 1, y)].symbol()) <= 1));
                action.into_iter().for_each(|action| _ = view.action(*action, cx));
                view.paste(&text.chars().take(2).collect::<String>(), cx);
            }
            for (kind, column, row) in [(DOWN, x % width, y % height), (DRAG, y, x), (UP, y, x), (DOWN, x % width, y % height), (UP, x, y)] {
                view.mouse(Mouse { kind, column, row, modifiers: termina::event::Modifiers::NONE }, cx);
            }
            view.dump(width, cx);
        }
    });
}

#[tokio::test]
async fn a_failed_edit_shows_its_cause_and_not_the_similar_lines() {
    let refusal = ToolOutput::error("oldText was not found.\n\nSimilar:\n1:raise ValueError: a\n2:b\n\nSimilar:\n9:c");
    let screen = showing(80, 24, used("edit", json!({ "path": "a.py" }), refusal)).screen();
    assert!(screen.contains("oldText was not found.") && !screen.contains("ValueError"), "{screen}");
}

#[tokio::test]
async fn one_who_joins_is_told_which_tool_runs() {
    let mut rig = Rig::new(80, 24);
    let snapshot = Snapshot {
        state: SessionState { running: true, ..SessionState::clone(&rig.cx().state) },
        recent: page(0, [ended(vec![call("bash", json!({ "command": "make" }))], StopReason::ToolUse)]),
        running_tools: vec![RunningTool { tool_call_id: "bash".into(), partial_result: None }],
        ..Snapshot::default()
    };
    assert!(rig.show(snapshot).screen().contains("Running make"));
}

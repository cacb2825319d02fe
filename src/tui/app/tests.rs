use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;

use crate::config::Trust;
use crate::protocol::*;
use crate::render::Appearance;
use crate::session::{NewSession, Session, store};
use crate::tui::rig::Rig;
use crate::tui::tty::Received;
use crate::tui::{MouseButton, MouseKind, trust};

fn running() -> Rig {
    let mut rig = Rig::new(80, 24);
    rig.change_state(|state| state.running = true).event(Event::AgentStart);
    say(&mut rig, Message::user("The discount test fails. Fix it."));
    rig
}

fn say(rig: &mut Rig, message: Message) {
    let entry =
        json!({"type": "message", "id": fastrand::u32(..).to_string(), "timestamp": now_iso(), "message": message});
    let message = Arc::new(message);
    rig.event(Event::MessageStart { message: message.clone() });
    rig.event(Event::Stored { entry: serde_json::from_value(entry).unwrap() }).event(Event::MessageEnd { message });
}

fn reply(text: &str) -> Message {
    Message::Assistant(AssistantMessage { content: vec![Content::text(text)], ..AssistantMessage::default() })
}

fn tool_starts(id: &str, command: &str) -> Event {
    let args = Arc::new(json!({"command": command}));
    Event::ToolExecutionStart { tool_call_id: id.into(), tool_name: "bash".into(), args }
}

fn retry(message: &str) -> Event {
    Event::AutoRetryStart(Retry { attempt: 1, max_attempts: 3, delay_ms: 20_000, error_message: message.into() })
}

fn queue(steering: &[&str], follow_up: &[&str]) -> Event {
    let texts = |texts: &[&str]| texts.iter().map(|text| (*text).to_owned()).collect();
    Event::QueueUpdate(Queued { steering: texts(steering), follow_up: texts(follow_up) })
}

#[tokio::test]
async fn the_empty_screen_says_what_was_loaded_and_lists_recent_sessions() {
    let skill = "---\nname: pdf\ndescription: Reads PDFs\n---\nRead it.";
    let mut rig = Rig::with_files(80, 24, &[("shop/AGENTS.md", "Be brief."), (".pi/agent/skills/pdf/SKILL.md", skill)]);
    let dir = Some(store::dir_for(&rig.cx().config.clone(), &rig.cwd()));
    let mut earlier = Session::create(NewSession { cwd: rig.cwd(), dir, id: None, parent: None }).unwrap();
    for message in [Message::user("Fix the discount test, which has been failing since the tax change"), reply("Done.")]
    {
        earlier.append(EntryKind::Message { message: Arc::new(message) }).unwrap();
    }
    let state = SessionState::clone(&rig.settle().await.cx().state);
    rig.show(Snapshot { state, ..Snapshot::default() }).wait_for("Recent").await.snapshot("empty");
    say(&mut rig, Message::user("hello"));
    assert!(!rig.screen().contains("Recent"));
}

#[tokio::test]
async fn the_status_says_what_is_waited_for_and_no_timer_runs_when_idle() {
    let mut rig = running();
    let delta = |delta| Event::MessageUpdate { usage: Usage::default(), delta };
    let steps = [
        (Event::TurnStart, "Waiting for the model · 1s"),
        (delta(Delta::ThinkingStart { content_index: 0 }), "Thinking · 2s"),
        (delta(Delta::TextStart { content_index: 1 }), "Writing · 3s"),
        (retry("Rate limited (429). Slow down."), "Rate limited (429) · retry 1/3 in 19s"),
        (Event::TurnStart, "Waiting for the model"),
        (tool_starts("1", "pytest -q\necho done"), "Running pytest -q"),
        (tool_starts("2", "ls"), "Running 2 tools"),
        (Event::CompactionStart { reason: CompactionReason::Threshold }, "Summarising"),
    ];
    for (event, expected) in steps {
        let screen = rig.event(event).advance(Duration::from_secs(1)).screen();
        assert!(screen.contains(expected) && screen.contains("esc stop"), "{expected}:\n{screen}");
    }
    assert!(rig.app.next_change().is_some() && rig.app.window().title == "● pim · shop");
    rig.event(Event::AgentSettled { aborted: true });
    assert!(rig.app.next_change().is_none() && !rig.screen().contains("esc stop"));
}

#[tokio::test]
async fn a_run_with_queued_messages() {
    let mut rig = running();
    rig.event(tool_starts("1", "pytest -q tests/test_discount.py --maxfail 1")).advance(Duration::from_secs(21));
    rig.event(queue(&["update the changelog too"], &["then commit\nand push"])).type_text("and the docs");
    rig.settle().await.snapshot("running");
}

#[tokio::test]
async fn a_retry_while_scrolled_up() {
    let mut rig = running();
    say(&mut rig, reply(&(1..=60).map(|number| format!("- point {number}\n")).collect::<String>()));
    rig.press("ctrl+home");
    say(&mut rig, reply("One more thing."));
    rig.event(retry("The provider is rate limiting requests (429).")).advance(Duration::from_secs(3));
    rig.settle().await.snapshot("retry-scrolled");
}

#[tokio::test]
async fn enter_steers_alt_enter_follows_up_and_bangs_run_commands() {
    let mut rig = running();
    for (text, key) in
        [("now", "enter"), ("later", "alt+enter"), ("! ls", "enter"), ("!!pwd", "enter"), ("  ", "enter")]
    {
        rig.type_text(text).press(key);
    }
    let describe = |command: &Command| match command {
        Command::Prompt { input, when_busy } => format!("{} {:?}", input.text, when_busy.unwrap()),
        Command::Bash { command, exclude_from_context, .. } => format!("{command} {exclude_from_context}"),
        other => format!("{other:?}"),
    };
    assert_eq!(
        rig.sent().iter().map(describe).collect::<Vec<_>>(),
        ["now Steer", "later FollowUp", "ls false", "pwd true"]
    );
    Rig::new(80, 24).type_text("!!git status").settle().await.snapshot("shell");
}

#[tokio::test]
async fn escape_closes_what_is_on_top_then_takes_the_queue_back_and_stops() {
    let mut rig = running();
    let image = Image { data: "AA==".into(), mime_type: "image/png".into() };
    let withdrawn =
        Withdrawn { steering: vec!["one".into()], follow_up: vec![Input { text: "two".into(), images: vec![image] }] };
    rig.answer(move |command| matches!(command, Command::ClearQueue).then(|| withdrawn.clone().into()));
    assert!(rig.press("? esc").sent().is_empty());
    assert!(matches!(rig.type_text("three").press("esc").sent(), [Command::ClearQueue, Command::Abort]));
    assert_eq!(rig.settle().await.cx().draft(), "one\n\ntwo\n\nthree");
    assert!(rig.screen().contains("Stopping") && rig.screen().contains("▣ Image"));
    assert!(matches!(rig.press("enter").sent(), [.., Command::Prompt { input, .. }] if input.images.len() == 1));
}

#[tokio::test]
async fn a_refused_prompt_comes_back_in_front_of_what_was_typed_since() {
    for sent in ["hello", "!ls"] {
        let mut rig = Rig::new(80, 24);
        rig.refuse("There is no model.", |_| true).type_text(sent).press("enter").type_text("more").settle().await;
        assert_eq!(rig.cx().draft(), format!("{sent}\n\nmore"));
        assert!(rig.screen().contains("There is no model."));
    }
}

#[tokio::test]
async fn quitting_and_the_tree_take_two_presses_in_a_row() {
    let mut rig = Rig::new(80, 24);
    assert!(!rig.type_text("a").press("ctrl+d ctrl+c").has_quit() && rig.screen().contains("ctrl+c again to quit"));
    assert!(!rig.type_text("b").screen().contains("again to quit") && !rig.press("ctrl+c").has_quit());
    assert!(!rig.advance(Duration::from_secs(3)).press("ctrl+c").has_quit());
    assert!(rig.press("ctrl+c").has_quit() && Rig::new(80, 24).press("ctrl+d").has_quit());

    let mut rig = Rig::new(80, 24);
    assert!(rig.press("esc").advance(Duration::from_secs(1)).press("esc").sent().is_empty());
    assert!(matches!(rig.press("esc").sent(), [Command::Entries { .. }]), "{:?}", rig.sent());
}

#[tokio::test]
async fn cycling_keys_say_what_they_chose() {
    let mut rig = Rig::new(80, 24);
    rig.answer(|command| match command {
        Command::CycleThinkingLevel => Some(Some(ThinkingLevel::High).into()),
        Command::CycleModel { backward: true } => Some(Reply::CycledModel(None)),
        _ => None,
    });
    rig.press("shift+tab").wait_for("Thinking: high").await.press("ctrl+shift+p").wait_for("no other model").await;
    assert!(!rig.advance(Duration::from_secs(3)).screen().contains("no other model"));
}

#[tokio::test]
async fn the_key_sheet_follows_the_keymap_and_gives_way_to_typing() {
    Rig::new(80, 24).press("?").settle().await.snapshot("keys");
    let mut rig = Rig::with_files(80, 24, &[(".pi/agent/keybindings.json", r#"{"tui.input.submit": "f9"}"#)]);
    assert!(rig.press("?").screen().contains(" f9 "));
    assert_eq!(rig.type_text("! what").cx().draft(), "?! what");
}

#[tokio::test]
async fn a_warning_is_shown_once() {
    let mut rig = Rig::with_files(200, 24, &[(".pim/keymaps/default.toml", "[keys]\nnonsense")]);
    rig.cx().reload();
    assert_eq!(rig.settle().await.screen().matches("default.toml:2").count(), 1, "{}", rig.screen());
}

#[tokio::test]
async fn the_background_chooses_the_theme() {
    let mut rig = Rig::new(80, 24);
    assert_eq!(rig.cx().theme.name(), "pim-dark");
    assert_eq!(rig.receive(Received::Background(Appearance::Light)).cx().theme.name(), "pim-light");
}

#[tokio::test]
async fn text_on_a_tint_has_a_colour_of_its_own_until_the_background_is_known() {
    use ratatui::style::Color;
    let mut rig = Rig::new(80, 24);
    rig.type_text("/he").settle().await;
    let tint = rig.cx().theme.style("picker.selected").bg.unwrap();
    let on_tint = |rig: &mut Rig, ink| rig.canvas().buffer.content.iter().any(|cell| (cell.fg, cell.bg) == (ink, tint));
    assert!(on_tint(&mut rig, Color::Indexed(254)) && !on_tint(&mut rig, Color::Reset));
    assert!(on_tint(rig.receive(Received::Background(Appearance::Dark)), Color::Reset));
}

#[tokio::test]
async fn typing_through_the_trust_question_grants_nothing() {
    let mut rig = Rig::with_files(80, 24, &[("shop/.pi/settings.json", "{}")]);
    trust::ask(rig.cx(), |cx| cx.flash("Answered"));
    rig.type_text("yes please").press("alt+enter ctrl+l enter").settle().await.snapshot("trust");
    assert_eq!((rig.cx().config.trust, rig.cx().draft().as_str()), (Trust::Undecided, "yes please"));
    assert!(rig.press("up enter").screen().contains("Answered"));
    assert_eq!(rig.cx().config.trust, Trust::Trusted);
    assert!(rig.sent().is_empty());
}

#[tokio::test]
async fn what_is_typed_while_a_session_opens_shows_at_once_and_is_sent_in_order() {
    let mut rig = Rig::new(80, 24);
    let state = SessionState::clone(&rig.cx().state);
    rig.app.link.events = None;
    assert!(rig.type_text("one").press("enter").type_text("two").screen().contains("\n one\n"));
    assert!(rig.sent().is_empty());
    rig.show(Snapshot { state, ..Snapshot::default() });
    assert!(matches!(rig.sent(), [Command::Prompt { input, .. }] if input.text == "one"));
    assert_eq!(rig.cx().draft(), "two");
}

#[derive(Clone, Debug)]
enum Step {
    Type(String),
    Paste(String),
    Press(&'static str),
    Hear(String),
    Click(u16, u16),
    Resize(u16, u16),
}

fn any_step() -> impl Strategy<Value = Step> {
    let text = || "(\\PC|[ \n\t@/!a]|\\p{Cc}|\\p{M}|👨‍👩‍👧|❤\u{fe0f}|🇯🇵|語|\u{200d}|\u{2028}|\x1b\\]2;x\x07){0,30}";
    let keys = "up down left right backspace delete esc enter ctrl+j ctrl+w alt+d ctrl+k ctrl+y alt+y ctrl+- ctrl+a ? \
                pageUp ctrl+pageUp ctrl+o ctrl+s ctrl+r ctrl+l ctrl+] tab";
    let side = || prop_oneof![1..7_u16, 1..130_u16];
    prop_oneof![
        text().prop_map(Step::Type),
        "[dcyvVhjklwbeG0$%{}ftiapPxJor~u.;>(\"2 ]{1,12}".prop_map(Step::Type),
        text().prop_map(Step::Paste),
        text().prop_map(Step::Hear),
        prop::sample::select(keys.split_whitespace().collect::<Vec<_>>()).prop_map(Step::Press),
        Just(Step::Press("esc")),
        (side(), side()).prop_map(|(x, y)| Step::Click(x - 1, y / 3)),
        (side(), side()).prop_map(|(width, height)| Step::Resize(width, height.div_ceil(3))),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn any_text_and_keys_draw_at_any_size(modal: bool, steps in prop::collection::vec(any_step(), 1..25)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _inside = runtime.enter();
        let settings = json!({"keymap": if modal { "vim" } else { "default" }}).to_string();
        let mut rig = Rig::with_files(12, 9, &[(".pim/settings.json", &settings)]);
        for step in steps.into_iter().chain([Step::Resize(1, 1)]) {
            match step {
                Step::Type(text) => rig.type_text(&text),
                Step::Paste(text) => rig.paste(&text),
                Step::Press(key) => rig.press(key),
                Step::Click(x, y) => rig.mouse(MouseKind::Down(MouseButton::Left), x, y),
                Step::Resize(width, height) => rig.resize(width, height),
                Step::Hear(text) => {
                    say(&mut rig, reply(&text));
                    rig.cx().flash(&text);
                    rig.change_state(|state| (state.running, state.name) = (true, Some(text.clone())));
                    rig.event(tool_starts("1", &text)).event(queue(&[&text], &[]))
                }
            };
            let canvas = rig.canvas();
            prop_assert!(canvas.cursor.is_some_and(|cursor| canvas.buffer.area.contains(cursor)));
            prop_assert!(canvas.buffer.content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
    }
}

#[tokio::test]
async fn the_answer_to_a_key_is_shown_also_when_scrolled_up() {
    let mut rig = running();
    say(&mut rig, reply(&"A line.\n\n".repeat(60)));
    rig.refuse("There is no model.", |command| matches!(command, Command::CycleModel { .. }));
    assert!(rig.press("pageup").screen().contains("↓"));
    assert!(rig.press("ctrl+p").settle().await.screen().contains("There is no model."));
}

#[tokio::test]
async fn a_command_that_needs_a_lasting_shell_or_a_terminal_gets_advice() {
    for (command, exit_code, advice) in [
        ("cd src", 0, Some("cd does not last")),
        ("export A=1", 0, Some("export does not last")),
        ("vi a.txt", 1, Some("vi needs a terminal, and ! commands have none. ctrl+z")),
        ("cd src && ls", 0, None),
        ("cd absent", 1, None),
        ("vim --version", 0, None),
        ("nano a.txt", 127, None),
    ] {
        let ran = BashExecution { command: command.into(), exit_code: Some(exit_code), ..BashExecution::default() };
        let mut rig = Rig::new(80, 24);
        rig.answer(move |command| matches!(command, Command::Bash { .. }).then(|| ran.clone().into()));
        let screen = rig.type_text(&format!("!{command}")).press("enter").settle().await.screen();
        let notice = screen.lines().find_map(|row| row.strip_prefix(" · "));
        assert_eq!(notice.is_some(), advice.is_some(), "{screen}");
        assert!(notice.unwrap_or_default().starts_with(advice.unwrap_or_default()), "{screen}");
    }
}

#[tokio::test]
async fn an_editor_that_waits_for_keys_is_marked_while_it_runs() {
    let mut rig = Rig::new(80, 24);
    rig.event(Event::BashExecutionStart { command: "vi a.txt".into(), exclude_from_context: false });
    assert!(rig.screen().contains("Shell: vi a.txt (needs a terminal)"), "{}", rig.screen());
}

#[tokio::test]
async fn a_copy_that_fails_again_is_reported_without_another_notice() {
    let mut rig = Rig::new(80, 24);
    for _ in 0..2 {
        rig.advance(Duration::from_secs(60)).cx().copy("x".repeat(2_000_000));
        rig.wait_for("─ Not copied").await;
    }
    assert_eq!(rig.screen().matches("Use /export").count(), 1, "{}", rig.screen());
}

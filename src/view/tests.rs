use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::script::*;
use super::*;
use crate::protocol::*;

const ERROR: &str = "Error The server is overloaded (529).";

fn joined(snapshot: &Snapshot) -> Transcript {
    Transcript::new(snapshot, crate::tools::all().into_iter().collect(), Instant::now())
}

fn read(recent: Page) -> Transcript {
    joined(&Snapshot { recent, ..Snapshot::default() })
}

/// Each event comes a second after the one before.
fn played(events: impl IntoIterator<Item = Event>) -> Transcript {
    let (mut transcript, start) = (read(Page::default()), Instant::now());
    (0..).zip(events).for_each(|(second, event)| transcript.apply(&event, start + Duration::from_secs(second)));
    transcript
}

fn outline(transcript: &Transcript) -> Vec<String> {
    let describe = |block: &Block| match &block.kind {
        Kind::File(file) => format!("[md {}] {}", file.action, file.path),
        Kind::Prompt { text, .. } => format!("> {text}"),
        Kind::Reply { text, .. } => text.clone(),
        Kind::Thinking { text, .. } => format!("({text})"),
        Kind::Call(call) => {
            let CallRow { card, status, .. } = transcript.row(call);
            format!("{} {} {}", card.label, card.subject, format!("{status:?}").split(' ').next().unwrap())
        }
        Kind::Summary { title: name, text } | Kind::Custom { label: name, text, .. } => format!("{name}: {text}"),
        Kind::Notice { level, text } => format!("{level:?} {text}"),
        Kind::RunEnd(summary) => summary.headline(),
    };
    transcript.blocks().iter().map(describe).collect()
}

fn broke(text: &str) -> Message {
    ended(vec![Content::text(text), call("bash", json!({}))], StopReason::Error)
}

fn left_out(target_id: &str) -> Arc<Entry> {
    entry("edit", EntryKind::ContextEdit { target_id: target_id.into(), replacement: Value::Null })
}

#[test]
fn a_streamed_reply_keeps_its_blocks_when_it_is_stored() {
    let thinking = streamed(Delta::ThinkingDelta { content_index: 0, delta: "hm".into() });
    let text = |delta: &str| streamed(Delta::TextDelta { content_index: 1, delta: delta.into() });
    let mut transcript = played([Event::AgentStart, started(), thinking, text("\n")]);
    assert_eq!(outline(&transcript), ["(hm)"], "blank text is no block");
    transcript.apply(&text("Hi"), Instant::now());
    let reply = transcript.blocks()[1].id;

    transcript.apply(&stored(ended(vec![thought("hm"), Content::text("\nHi")], StopReason::Stop)), Instant::now());
    assert_eq!(outline(&transcript), ["(hm)", "\nHi"]);
    assert_eq!(transcript.get(reply).unwrap().version, 0, "so it is not laid out again");
}

#[test]
fn an_attempt_that_is_made_again_leaves_nothing_behind() {
    let retry = || Event::AutoRetryStart(Retry { attempt: 1, max_attempts: 3, delay_ms: 1, error_message: "x".into() });
    let failing = || vec![Event::AgentStart, started(), wrote("Hal"), stored(broke("Hal"))];
    let cut = stored(ended(vec![Content::text("Hal")], StopReason::Length));
    let whole = || vec![started(), stored(said("Whole"))];
    for (events, expected) in [
        ([failing(), vec![]], &["Hal"][..]),
        ([failing(), vec![retry()]], &[]),
        ([failing(), [vec![retry()], whole()].concat()], &["Whole"]),
        ([failing(), [vec![retry(), stored(Message::user("steer"))], whole()].concat()], &["> steer", "Whole"]),
        ([vec![Event::AgentStart, cut, Event::Stored { entry: left_out("last") }], whole()], &["Whole"]),
        ([failing(), vec![retry(), started(), stored(broke("Ha")), SETTLED]], &["Ha", ERROR]),
        ([failing(), vec![retry(), SETTLED]], &[ERROR]),
        ([failing(), vec![stored(Message::user("next"))]], &["Hal", ERROR, "> next"]),
    ] {
        assert_eq!(outline(&played(events.concat())), expected);
    }
}

#[test]
fn history_shows_only_the_errors_that_ended_a_run_wherever_a_page_ends() {
    let messages =
        [Message::user("a"), broke("x"), broke("y"), said("b"), Message::user("c"), broke("z"), Message::user("d")];
    for cut in 1..messages.len() {
        let mut transcript = read(page(cut, messages[cut..].to_vec()));
        assert_eq!(transcript.earlier(), Some(cut.to_string().as_str()));
        transcript.prepend(&page(0, messages[..cut].to_vec()));
        assert_eq!(outline(&transcript), ["> a", "b", "> c", "z", ERROR, "> d"]);
        assert_eq!(transcript.earlier(), None);
        let ids: Vec<BlockId> = transcript.blocks().iter().map(|block| block.id).collect();
        assert_eq!((transcript.prompt_before(ids[2]), transcript.prompt_after(ids[0])), (Some(ids[0]), Some(ids[2])));
    }
}

#[test]
fn calls_and_results_that_lack_each_other_still_show() {
    let asked = || ended(vec![call("bash", json!({"command": "make"}))], StopReason::ToolUse);
    let orphan = result("mystery", ToolOutput::error("no"));
    let history = read(page(0, [asked(), Message::user("a"), orphan, asked()]));
    assert_eq!(outline(&history), ["Bash make Unfinished", "> a", "mystery  Failed", "Bash make Unfinished"]);

    let stopped = played([Event::AgentStart, stored(asked()), began("bash"), Event::AgentSettled { aborted: true }]);
    assert_eq!(outline(&stopped), ["Bash make Unfinished", "Stopped after 3s"]);
}

#[test]
fn a_call_is_titled_while_its_arguments_stream() {
    let start = streamed(Delta::ToolcallStart { content_index: 0, id: "1".into(), tool_name: "write".into() });
    for so_far in [r#"{"path": "a.py"#, r#"{"path": "a.py", "cont"#, r#"{"path": "a.py", "content": "x, \"#] {
        let delta = streamed(Delta::ToolcallDelta { content_index: 0, delta: so_far.into() });
        assert_eq!(outline(&played([start.clone(), delta])), ["Write a.py Waiting"]);
    }
}

#[test]
fn a_run_ends_with_its_time_and_the_sum_of_its_changes() {
    let edit = |path| edited(path, "@@ -1 +1,2 @@\n-a\n+b\n+c\n").map(stored);
    let before = edit("earlier.py");
    let during = [edit("a.py"), ran("ls", "").map(stored), edit("b.py"), edit("a.py")].concat();
    let transcript = played([&before[..], &[Event::AgentStart], &during, &[Event::AgentStart, SETTLED]].concat());
    let Kind::RunEnd(summary) = &transcript.blocks().back().unwrap().kind else { panic!("no summary") };
    let files: Vec<_> = summary.files.iter().map(|file| (file.path.as_str(), file.added, file.removed)).collect();
    assert_eq!((summary.headline().as_str(), files), ("Done in 10s", vec![("a.py", 4, 2), ("b.py", 2, 1)]));
}

#[test]
fn a_command_of_the_users_is_one_row_from_start_to_entry() {
    let execution = BashExecution { command: "yes".into(), exit_code: Some(1), ..BashExecution::default() };
    let start = Event::BashExecutionStart { command: "yes".into(), exclude_from_context: false };
    let flood = std::iter::repeat_n(Event::BashExecutionUpdate { id: None, delta: "é\n".repeat(5000) }, 50);
    let mut transcript = played(std::iter::once(start).chain(flood));
    let Kind::Call(call) = &transcript.blocks()[0].kind else { panic!("no row") };
    assert!(
        matches!(transcript.row(call).card.body, CardBody::Output { text } if (30_000..70_000).contains(&text.len()))
    );

    transcript.finish_command(&execution);
    assert_eq!(outline(&transcript), ["Shell yes Failed"]);
    transcript.apply(&stored(Message::BashExecution(execution)), Instant::now());
    assert_eq!(outline(&transcript), ["Shell yes Failed"]);
}

#[test]
fn joining_a_run_carries_on_from_the_snapshot() {
    let mut transcript = joined(&Snapshot {
        state: SessionState { running: true, ..SessionState::default() },
        recent: page(0, [ended(vec![call("bash", json!({"command": "make"}))], StopReason::ToolUse)]),
        running_tools: vec![RunningTool { tool_call_id: "bash".into(), partial_result: None }],
        streaming: said("Hal").as_assistant().cloned(),
        ..Snapshot::default()
    });
    transcript.apply(&wrote("f"), Instant::now());
    assert_eq!(outline(&transcript), ["Bash make Running", "Half"]);
}

#[test]
fn other_entries_show_as_what_they_are_and_a_new_branch_replaces_all() {
    let custom = |display| EntryKind::CustomMessage {
        custom_type: "lint".into(),
        content: vec![Content::text("ok")],
        display,
        details: Value::Null,
    };
    let compaction = Compaction { summary: "s".into(), tokens_before: 120_000, ..Compaction::default() };
    let skill = Message::user("<skill name=\"pdf\" location=\"/x\">\nlong\n</skill>\n\nsplit it");
    let kinds =
        [custom(true), custom(false), EntryKind::Compaction(compaction), EntryKind::Message { message: skill.into() }];
    let recent = Page { entries: kinds.map(|kind| entry("e", kind)).into(), has_earlier: false };
    let transcript = played([stored(said("old")), Event::BranchChanged { recent }]);
    assert_eq!(outline(&transcript), ["lint: ok", "Compacted from 120K tokens: s", "> /skill:pdf split it"]);
}

#[test]
fn summarised_history_is_let_go_and_comes_back_as_a_page_and_the_run_still_counts_its_changes() {
    let compaction = |id| Event::Stored { entry: entry(id, EntryKind::Compaction(Compaction::default())) };
    let work = || (0..150).flat_map(|_| edited("a.py", "@@ -1 +1 @@\n-a\n+b\n"));
    let mut transcript = played([Event::AgentStart]);
    for id in ["first", "second", "third", "fourth"] {
        work().map(stored).chain([compaction(id)]).for_each(|event| transcript.apply(&event, Instant::now()));
        transcript.forget_summarised();
    }
    assert_eq!((transcript.earlier(), transcript.blocks().len()), (Some("second"), 303));
    assert!(matches!(transcript.blocks()[0].kind, Kind::Summary { .. }));

    transcript.prepend(&page(0, work()));
    assert_eq!((transcript.earlier(), transcript.blocks().len()), (None, 453));
    assert_eq!(
        transcript.changes(),
        [FileChange { path: "a.py".into(), added: 600, removed: 600, hunks: String::new() }]
    );
}

#[test]
fn the_error_that_ended_the_last_run_is_there_when_history_is_read_again() {
    let said_as = |id, message: Message| entry(id, EntryKind::Message { message: message.into() });
    let retrying = || vec![said_as("a", Message::user("a")), said_as("x", broke("x")), left_out("x")];
    let stuck = entry("s", EntryKind::Custom { custom_type: EntryKind::STUCK.into(), data: json!("Stuck.") });
    for (entries, expected) in [
        (retrying(), ["> a", ERROR]),
        ([retrying(), vec![said_as("b", said("b"))]].concat(), ["> a", "b"]),
        (vec![said_as("a", Message::user("a")), stuck], ["> a", "Error Stuck."]),
    ] {
        let recent = Page { entries, has_earlier: false };
        assert_eq!(outline(&read(recent.clone())), expected);
        assert_eq!(outline(&played([Event::BranchChanged { recent }])), expected);
    }
}

use async_trait::async_trait;

use super::*;
use crate::llm::{Completion, Failure, Request};
use crate::protocol::{AssistantMessage, Compaction, Content, Message, StopReason, ToolCall, Usage, text_of};

/// Answers request number N with `notes-N`, unless the request is more than it holds or it is set to fail.
#[derive(Default)]
struct Scripted {
    holds: Option<u64>,
    fails: Option<(AssistantMessage, Option<Failure>)>,
    accepted: Vec<String>,
    requests: usize,
}

#[async_trait]
impl Summarizer for Scripted {
    async fn complete(&mut self, request: Request) -> Completion {
        self.requests += 1;
        assert!(request.tools.is_empty() && request.session_id.is_none());
        let size = overhead(&request.system, &[]) + estimate_all(&request.messages) + request.max_tokens.unwrap();
        if self.holds.is_some_and(|holds| size > holds) {
            return Completion { message: AssistantMessage::default(), failure: Some(Failure::Overflow) };
        }
        if let Some((message, failure)) = self.fails.clone() {
            return Completion { message, failure };
        }
        let Message::User(prompt) = &*request.messages[0] else { panic!("not a prompt") };
        self.accepted.push(text_of(&prompt.content));
        let (content, usage) = (format!("notes-{}", self.accepted.len()), Usage { output: 1, ..Usage::default() });
        let message = AssistantMessage { content: vec![Content::text(content)], usage, ..AssistantMessage::default() };
        Completion { message, failure: None }
    }
}

async fn compact(entries: &[Value], limits: &Limits, model: &mut Scripted) -> anyhow::Result<Compaction> {
    let plan = plan(&Saved::new(entries).open(), limits, CompactionReason::Manual).unwrap();
    Ok(summarize(plan, Some("mind the tests"), model).await?.compaction)
}

#[tokio::test]
async fn a_summary_carries_the_last_one_and_its_files_forward() {
    let mut previous = compaction("K", "b", "b");
    previous["summary"] = json!("earlier work\n\n<read-files>\nold.rs\nlater-edited.rs\n</read-files>");
    previous["details"] = json!({ "readFiles": ["old.rs", "later-edited.rs"], "modifiedFiles": [] });
    let patch = "*** Begin Patch\n*** Update File: patched.rs\n*** End Patch";
    let entries = [
        user("summarised-before", ""),
        call("b", "summarised-before", "edit", json!({ "path": "later-edited.rs" })),
        previous,
        call("c", "K", "apply_patch", json!({ "input": patch })),
        user("hidden", "c"),
        entry("context_edit", "x", "hidden", json!({ "targetId": "hidden", "replacement": null })),
        sized(user("recent", "x"), 10),
    ];
    let mut model = Scripted::default();
    let made = compact(&entries, &keeping(10), &mut model).await.unwrap();
    let [request] = &model.accepted[..] else { panic!("{:?}", model.accepted) };
    assert!(["earlier work", "calls edit", "mind the tests"].iter().all(|part| request.contains(part)), "{request}");
    assert!(
        !["summarised-before", "hidden", "recent", "old.rs"].iter().any(|part| request.contains(part)),
        "{request}"
    );
    assert_eq!(made.details, json!({ "readFiles": ["old.rs"], "modifiedFiles": ["later-edited.rs", "patched.rs"] }));
    assert_eq!(
        made.summary,
        "notes-1\n\n<read-files>\nold.rs\n</read-files>\n\n<modified-files>\nlater-edited.rs\npatched.rs\n</modified-files>"
    );
}

#[tokio::test]
async fn a_split_turn_gets_a_summary_of_its_own() {
    let mut model = Scripted::default();
    let made = compact(&chain("u9 a9 u9 c9 r9 a9"), &keeping(1), &mut model).await.unwrap();
    assert_eq!(made.summary, format!("notes-1\n\n{}\n\nnotes-2", prompts::TURN_HEADING));
    assert_eq!((&*made.first_kept_entry_id, made.tokens_before, made.usage.unwrap().output), ("5", 15, 2));
    assert!(!model.accepted[0].contains("2...") && model.accepted[1].contains("2..."));
}

#[tokio::test]
async fn history_larger_than_the_window_is_read_whole_in_pieces_that_fit() {
    let numbered = |count: usize| (0..count).map(|number| format!("w{number}語 ")).collect::<String>();
    // The configured window, what the server really holds, and the words in one enormous prompt and in a summary.
    for (window, holds, words, earlier) in
        [(2_048, 2_048, 2_000, 0), (8_192, 8_192, 8_000, 0), (128_000, 2_048, 5_000, 0), (2_048, 2_048, 10, 3_000)]
    {
        let (mut previous, mut enormous) = (compaction("K", "", "K"), user("a", "K"));
        previous["summary"] = json!(numbered(earlier).replace('w', "s"));
        enormous["message"]["content"] = json!(numbered(words));
        let entries = [previous, enormous, user("b", "a")];
        let mut model = Scripted { holds: Some(holds), ..Scripted::default() };
        let limits = limits_with(window, json!({ "keepRecentTokens": 1 }), 0);
        let made = compact(&entries, &limits, &mut model).await.unwrap();

        assert!(model.accepted.len() > 2);
        assert_eq!(model.requests > model.accepted.len(), holds < window);
        assert_eq!(made.summary, format!("notes-{}", model.accepted.len()));
        let record = |request: &String| request.split("record>").nth(1).unwrap().replace("\n</", "")[1..].to_owned();
        let read: String = model.accepted.iter().map(record).collect();
        assert!(read.contains(&numbered(words)) && read.contains(&numbered(earlier).replace('w', "s")));
        assert!(
            model.accepted.iter().enumerate().skip(1).all(|(at, request)| request.contains(&format!("notes-{at}\n")))
        );
    }
}

#[tokio::test]
async fn a_summary_that_cannot_be_trusted_is_an_error_after_few_attempts() {
    let ending = |content, stop_reason| AssistantMessage { content: vec![content], stop_reason, ..Default::default() };
    let refused =
        AssistantMessage { error_message: Some("No key.".into()), ..ending(Content::text("a"), StopReason::Error) };
    let cases = [
        (refused, Some(Failure::Fatal), "No key. History is unchanged", 1),
        (ending(Content::text("half"), StopReason::Length), None, "cut off", 1),
        (ending(Content::text(" \n"), StopReason::Stop), None, "empty", 1),
        (ending(Content::ToolCall(ToolCall::default()), StopReason::ToolUse), None, "called a tool", 1),
        (ending(Content::text("half"), StopReason::Aborted), Some(Failure::Aborted), "failed", 1),
        (AssistantMessage::default(), Some(Failure::Overflow), "larger /model", 11),
    ];
    for (message, failure, reason, most_requests) in cases {
        let mut model = Scripted { fails: Some((message, failure)), ..Scripted::default() };
        let error = compact(&chain("u9000 a9 u9"), &keeping(1), &mut model).await.unwrap_err().to_string();
        assert!(error.contains(reason) && model.requests <= most_requests, "{error} after {}", model.requests);
    }
}

#[tokio::test]
async fn a_branch_summary_covers_what_is_left_back_to_the_fork() {
    let mut session = Saved::new(&[
        user("shared", ""),
        reply("destination", "shared"),
        call("attempt", "shared", "write", json!({ "path": "new.rs" })),
        result("outcome", "attempt"),
    ])
    .open();
    let (plan, mut model) = (navigate(&mut session, "destination").unwrap().left_behind.unwrap(), Scripted::default());
    let made = summarize_branch(plan, &keeping(1), None, &mut model).await.unwrap();
    let request = &model.accepted[0];
    assert!(request.contains("outcome") && !request.contains("shared") && !request.contains("destination"));
    assert!(made.summary.contains("notes-1"));
    assert_eq!(made.from_id.as_deref(), Some("outcome"));
    assert_eq!(made.details, json!({ "readFiles": [], "modifiedFiles": ["new.rs"] }));
}

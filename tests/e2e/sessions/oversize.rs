//! A prompt or instructions that no compaction can make fit.

use super::{asks_for_summary, compactions, history, with_history};
use crate::support::*;

const TOO_LONG: &str = "This model's maximum context length is 8192 tokens.";

/// A home with history whose model is said to have `window`, and whose server refuses a request of over 40 kB.
fn with_small_server(window: u64, refusal: &'static str) -> Home {
    let home = with_history();
    home.use_model("openai-completions", json!({ "contextWindow": window }));
    home.server.respond(move |request| match request.text.len() {
        40_000.. => Raw::error(400, refusal).into(),
        _ => Reply::text(if asks_for_summary(request) { "NOTES" } else { "answer" }).into(),
    });
    home
}

#[test]
fn a_prompt_that_is_too_large_is_never_summarised_and_the_session_goes_on_without_it() {
    let diff = "+a line of the diff\n".repeat(5_000);
    for (window, refusal, summaries) in [(8_192, TOO_LONG, 0), (8_192, "No way.", 0), (200_000, TOO_LONG, 1)] {
        let home = with_small_server(window, refusal);
        let run = Finished::run(home.pim(&["-c", "-p", "Review this"]), diff.as_bytes());
        assert_has_all(run.failure(), &[refusal, "about 25K tokens", "Shorten the prompt", "/tree"]);
        assert!(run.stdout.is_empty() && !run.stderr.contains("/compact"), "{run:?}");
        let (asked, sent): (Vec<_>, Vec<_>) = home.server.requests()[1..].iter().cloned().partition(asks_for_summary);
        assert!(asked.len() == summaries && asked.iter().all(|request| !request.text.contains("of the diff")));
        assert!(sent.iter().all(|request| history(request).pop().unwrap() == format!("{diff}\nReview this")));

        assert_eq!(home.run(&["-c", "-p", "next"]).success(), "answer\n");
        assert!(!home.server.last_request().text.contains("Review this"));
    }
}

#[test]
fn a_large_prompt_stays_when_the_failure_is_not_about_it() {
    for status in [401, 403, 404] {
        let home = with_history();
        home.use_model("openai-completions", json!({ "contextWindow": 8_192 }));
        home.server.then(Raw::error(status, "No."));
        let run = home.run(&["-c", "-p", &"word ".repeat(8_000)]);
        assert!(!run.failure().contains("left out"), "{run:?}");
        assert!(!home.session().iter().any(|entry| entry["type"] == "context_edit"));
    }
}

#[test]
fn a_refused_prompt_comes_back_from_the_tree() {
    let home = with_history();
    home.server.always(Raw::error(400, TOO_LONG));
    home.run(&["-p", "my long question"]).failure();
    let mut terminal = home.open_terminal(&["-c"]);
    terminal.submit("/tree");
    terminal.pick("my long", "my long question");
    terminal.wait_for_selection("No summary");
    terminal.send(ENTER);
    terminal.wait_for_draft("my long question");
}

#[test]
fn a_prompt_over_a_window_that_was_guessed_is_answered_and_one_that_may_be_cut_is_pointed_out() {
    for (counted, is_in_doubt) in [(12_000, false), (8_000, true)] {
        let home = Home::new();
        home.use_model("openai-completions", json!({ "contextWindow": 8_192 }));
        home.server.then(Reply::text("answer").usage(counted, 1)).always(Reply::text("NOTES"));
        let prompt = "word ".repeat(8_000) + "end";
        let run = home.run(&["-p", &prompt]);
        assert_eq!((run.success(), run.stderr.contains("only a part")), ("answer\n", is_in_doubt), "{run:?}");
        assert_eq!(history(&home.server.request(0)), [prompt]);
    }
}

#[test]
fn instructions_that_fill_the_window_are_named() {
    let home = with_small_server(8_192, TOO_LONG);
    home.write("~/.pim/AGENTS.md", "Use tabs.");
    let large = home.write("AGENTS.md", "rule ".repeat(20_000));
    assert_has(home.run(&["-c", "-p", "hi"]).failure(), &format!("Shorten {}", large.display()));
    assert_eq!((home.server.requests().len(), compactions(&home).len()), (2, 0));
}

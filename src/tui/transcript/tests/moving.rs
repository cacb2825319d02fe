use ratatui::layout::Size;

use super::*;
use crate::protocol::{Command, Event};
use crate::tui::transcript::TranscriptView;
use crate::tui::{Action, Canvas};

/// A session of which only the last `loaded` messages have come, and the rest come twenty at a time.
fn paged(messages: Vec<Message>, loaded: usize) -> Rig {
    let (mut rig, first) = (Rig::new(60, 16), messages.len() - loaded);
    resume(&mut rig, page(first, messages[first..].to_vec()));
    rig.answer(move |command| {
        let Command::History { before: Some(before), .. } = command else { return None };
        let end: usize = before.parse().unwrap();
        Some(page(end.saturating_sub(20), messages[end.saturating_sub(20)..end].to_vec()).into())
    });
    rig
}

fn pages_fetched(rig: &mut Rig) -> usize {
    rig.sent().iter().filter(|command| matches!(command, Command::History { .. })).count()
}

#[tokio::test]
async fn a_scrolled_view_holds_still_while_text_streams_and_through_a_resize() {
    let words: String = (0..400).map(|n| format!("w{n} ")).collect();
    let mut rig = showing(60, 16, [Message::user("Count")]);
    rig.event(started()).event(wrote(&words)).press("pageup");
    let (top, second) = (row(&mut rig, 0), row(&mut rig, 1));
    assert_eq!(top, "> Count", "the prompt is pinned");

    rig.event(wrote("\n\nmore\n")).event(stored(said(&format!("{words}\n\nmore\n"))));
    assert_eq!(row(&mut rig, 1), second);
    at(&mut rig, "↓ 3 new");

    let word = second.split(' ').next().unwrap();
    for width in [30, 97, 41] {
        assert_eq!(at(rig.resize(width, 16), word).1, 1);
    }
    assert_eq!(row(rig.resize(60, 16), 1), second);
    at(rig.press("ctrl+end"), "more");
}

#[tokio::test]
async fn scrolling_back_to_the_end_follows_it_again() {
    let mut rig = showing(60, 16, turns(10));
    let end = rig.screen();
    assert_ne!(rig.mouse(MouseKind::ScrollUp, 5, 5).screen(), end);
    assert_eq!(rig.press("pagedown").screen(), end);
    at(rig.event(stored(said("a\nb\nc\nd\nlatest"))), "latest");
}

#[tokio::test]
async fn the_scrolled_screen_has_the_prompt_and_the_cue() {
    let mut rig = showing(60, 16, turns(20));
    rig.press("ctrl+up ctrl+up ctrl+up ctrl+up shift+down shift+down").event(stored(said("new")));
    rig.snapshot("transcript-scrolled");
    rig.press("ctrl+s").type_text("second").press("enter").settle().await.snapshot("transcript-search");
}

#[tokio::test]
async fn enter_counts_while_the_first_match_is_still_being_fetched() {
    let mut rig = paged(turns(100), 10);
    rig.press("ctrl+s").paste("second 1").press("enter enter").wait_for("3/").await;
    at(&mut rig, "second 17.");
}

#[tokio::test]
async fn jumps_go_from_prompt_to_prompt_and_fetch_pages_only_on_the_way() {
    let mut rig = paged(turns(100), 10);
    assert_eq!(pages_fetched(rig.settle().await), 0);
    for number in (90..=97).rev() {
        assert_eq!(row(rig.press("ctrl+up").settle().await, 0), format!("> prompt {number}."));
    }
    assert_eq!(row(rig.press("ctrl+down"), 0), "> prompt 91.");
    assert!(pages_fetched(&mut rig) <= 3);
    assert_eq!(row(rig.press("ctrl+home").settle().await, 0), "> prompt 0.");
}

#[tokio::test]
async fn a_page_that_cannot_be_read_is_reported_once() {
    let mut rig = paged(turns(20), 2);
    rig.refuse("The file is gone.", |command| matches!(command, Command::History { .. }));
    assert_eq!(rig.settle().await.press("pageup").settle().await.screen().matches("The file is gone.").count(), 1);
}

#[tokio::test]
async fn search_reaches_folded_output_and_earlier_pages_and_goes_round() {
    let messages =
        [&ran("make", "built\nthe Needle in old output")[..], &turns(200), &[said("a **need**le here")], &turns(5)];
    let mut rig = paged(messages.concat(), 20);
    rig.press("ctrl+s").type_text("needle").wait_for("1/1+").await;
    at(&mut rig, "a needle here");
    at(rig.press("enter").wait_for("2/2").await, "the Needle in old output");
    at(rig.press("enter").wait_for("1/2").await, "a needle here");
    rig.press("ctrl+home");
    assert_eq!([row(&mut rig, 0), row(&mut rig, 1)], ["▪ Bash: make", ""], "what the search opened is closed again");
    at(rig.press("down").wait_for("2/2").await.press("esc"), "the Needle in old output");

    rig.press("ctrl+s").type_text("NEEDLE").wait_for("no match").await;
    assert_eq!(rig.press("esc").cx().draft(), "");
}

#[tokio::test]
async fn one_row_opens_by_click_or_key_and_holds_its_place() {
    let output = |name: &str| format!("{name} printed\n").repeat(20);
    let calls = [ran("one", &output("one")), ran("two", &output("two"))].concat();
    let mut rig = showing(60, 20, [turns(5), calls, turns(1)].concat());
    let place = at(&mut rig, "Bash: one");
    click(&mut rig, "Bash: one", 1);
    assert_eq!((at(&mut rig, "Bash: one"), at(&mut rig, "one printed").1), (place, place.1 + 1));
    click(&mut rig, "one", 1);
    assert!(!rig.screen().contains("printed"));

    assert!(tinted(rig.press("alt+k alt+k alt+j"), "selection").contains("Bash: two"));
    let screen = rig.press("alt+o").screen();
    assert!(screen.contains("two printed") && !screen.contains("one printed"), "{screen}");
}

#[tokio::test]
async fn a_frame_lays_out_only_what_it_shows_and_scrolling_keeps_little() {
    let mut rig = Rig::new(80, 24);
    let cx = rig.cx();
    let mut view = TranscriptView::new(&Snapshot { recent: page(0, turns(5000)), ..Snapshot::default() }, cx);
    let frame = |view: &mut TranscriptView, cx: &crate::tui::Context| {
        let mut canvas = Canvas::new(Size::new(80, 24));
        view.draw(canvas.buffer.area, &mut canvas, cx);
        view.layouts.kept()
    };
    assert_eq!(frame(&mut view, cx), (8, 16));
    for _ in 0..200 {
        view.action(Action::ScrollPageUp, cx);
        assert!(frame(&mut view, cx).0 < 250);
    }

    view.follow();
    view.invalidate(cx);
    [Event::AgentStart, started(), wrote(&"a line\n\n".repeat(5000))].iter().for_each(|event| view.apply(event));
    assert_eq!(frame(&mut view, cx), (1, 23));

    let dumped = view.dump(80, cx);
    assert_eq!((dumped.len(), dumped[0].to_string().as_str()), (2001, "… the session has more before this"));
}

#[tokio::test]
async fn a_compaction_lets_old_history_go_unless_the_user_is_reading_back() {
    use crate::protocol::{Compaction, CompactionReason, EntryKind, Event};

    for (keys, is_fetched) in [("ctrl+end", true), ("pageup", false)] {
        let mut rig = paged(turns(10), 20);
        rig.event(Event::Stored { entry: entry("20", EntryKind::Compaction(Compaction::default())) });
        turns(110).into_iter().for_each(|message| _ = rig.event(stored(message)));
        rig.screen();
        let reason = CompactionReason::Threshold;
        rig.press(keys).event(Event::CompactionEnd {
            reason,
            result: None,
            aborted: false,
            will_retry: false,
            error_message: None,
        });
        rig.press("ctrl+home").wait_for("prompt 0.").await;
        assert_eq!(pages_fetched(&mut rig) > 0, is_fetched);
    }
}

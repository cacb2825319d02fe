use proptest::prelude::*;

use super::*;
use crate::protocol::Message;

#[test]
fn thresholds_follow_the_settings_and_shrink_with_the_window() {
    let own = json!({ "reserveTokens": 1_000, "modelOverrides": { "p/m": { "reserveTokens": 400_000 } } });
    let cases = [
        (200_000, json!({}), 2_000, (183_616, 20_000)),
        (0, json!({}), 0, (111_616, 20_000)),
        (1_000_000, own, 0, (600_000, 20_000)),
        (10_000, json!({ "reserveTokens": 9_000, "keepRecentTokens": 5 }), 0, (1_000, 5)),
        (200_000, json!({ "preset": 25 }), 0, (50_000, 20_000)),
        (200_000, json!({ "preset": 50 }), 0, (100_000, 20_000)),
        (32_000, json!({ "preset": 75 }), 2_000, (24_000, 11_000)),
        (32_768, json!({}), 0, (24_576, 12_288)),
        (2_048, json!({}), 300, (1_536, 618)),
        (2_048, json!({ "reserveTokens": 50_000 }), 300, (1_536, 618)),
        (8_192, json!({ "preset": 25 }), 2_000, (4_000, 1_000)),
    ];
    for (window, settings, overhead, expected) in cases {
        let limits = limits_with(window, settings.clone(), overhead);
        assert_eq!((limits.threshold, limits.keep), expected, "{window} {settings}");
    }
}

#[test]
fn the_size_is_the_last_good_count_plus_what_came_since() {
    let counted = |id, parent, total: u64, stop: &str| {
        let mut entry = sized(reply(id, parent), 10);
        entry["message"]["usage"] = json!({ "totalTokens": total });
        entry["message"]["stopReason"] = json!(stop);
        entry
    };
    let start = [sized(user("a", ""), 100), counted("b", "a", 190_000, "stop")];
    let edit = entry("context_edit", "x", "b", json!({ "targetId": "a", "replacement": null }));
    let retried = entry("context_edit", "x", "c", json!({ "targetId": "c", "replacement": null }));
    let summary = compaction("K", "b", "b");
    let summary_size = estimate(&Saved::new(std::slice::from_ref(&summary)).open().context()[0]);
    let cases = [
        (vec![], Some(190_000), true),
        (vec![sized(user("c", "b"), 50)], Some(190_050), true),
        (vec![counted("c", "b", 5, "error"), counted("d", "c", 5, "aborted")], Some(190_020), true),
        (vec![edit], Some(1_010), false),
        (vec![counted("c", "b", 5, "error"), retried], Some(190_000), true),
        (vec![summary.clone(), user("c", "K")], None, false),
        (vec![summary.clone(), counted("c", "K", 700, "stop")], Some(700), false),
        (vec![summary, counted("c", "K", 0, "stop")], Some(1_020 + summary_size), false),
    ];
    for (more, shown, due) in cases {
        let session = Saved::new(&[&start[..], &more].concat()).open();
        let limits = limits_with(200_000, json!({}), 1_000);
        assert_eq!((context_tokens(&session, 1_000), is_due(&session, &limits)), (shown, due), "{more:?}");
    }
    let uncounted = Saved::new(&[sized(user("a", ""), 2_000), counted("b", "a", 0, "stop")]).open();
    assert!(is_due(&uncounted, &limits_with(2_048, json!({}), 0)));
}

#[test]
fn the_cut_keeps_the_recent_tokens_and_says_which_turn_it_splits() {
    use CompactionReason::{Manual, Overflow, Threshold};
    // The first entry kept, then how many messages are in whole turns and in the split one.
    let cases = [
        ("u100 a100", 1_000, Manual, None),
        ("u100 a100 u100 a100", 200, Manual, Some(("2", 2, 0))),
        ("u100 a100 u100 a100", 150, Manual, Some(("2", 2, 0))),
        ("u100 a100 u100 a100", 100, Manual, Some(("3", 2, 1))),
        ("u100 a100 x x u100 a100", 200, Manual, Some(("2", 2, 0))),
        ("u100 c10 r100 c10 r100 r100", 50, Threshold, Some(("3", 0, 3))),
        ("u100 c10 r100 c10 r100", 150, Threshold, Some(("3", 0, 3))),
        ("u100 c10 r100 n r100", 101, Threshold, Some(("1", 0, 1))),
        // One enormous message is summarised, unless it is the newest and still fits.
        ("u100 a100 u170000 a100", 20_000, Threshold, Some(("3", 2, 1))),
        ("u50000 a100 u170000", 20_000, Threshold, Some(("2", 2, 0))),
        ("u100 a100 u300000", 20_000, Manual, Some(("", 3, 0))),
        ("u100 c10 r300000", 20_000, Threshold, Some(("", 3, 0))),
        // A prompt that waits for its answer stays, and no history is given up for one that cannot fit anyway.
        ("u100 a100 u300000", 20_000, Threshold, None),
        ("u100 a100 u300000", 20_000, Overflow, None),
        ("u100 a100 u9000", 20_000, Overflow, Some(("2", 2, 0))),
        ("u100 a100 u9000 n u10", 1, Threshold, Some(("2", 2, 0))),
        ("u100 c10 r300000 u10", 20_000, Threshold, Some(("3", 3, 0))),
        ("u9000", 20_000, Overflow, None),
        // The server's window is smaller than the one configured.
        ("u2000 a2000 u2000 a2000 u100", 20_000, Overflow, Some(("3", 2, 1))),
        ("u100 c10 r9000", 20_000, Overflow, Some(("", 3, 0))),
        ("u10 a10 u10", 20_000, Overflow, Some(("2", 2, 0))),
        ("u100", 20_000, Overflow, None),
    ];
    for (words, keep, reason, expected) in cases {
        let plan = plan(&session(words), &keeping(keep), reason);
        let made = plan.as_ref().map(|plan| (&*plan.first_kept_entry_id, plan.history.len(), plan.turn_start.len()));
        assert_eq!(made, expected, "{words}, keeping {keep}");
    }
}

#[test]
fn there_is_nothing_to_compact_in_an_empty_or_just_compacted_session() {
    assert!(plan(&Saved::new(&[]).open(), &keeping(1), CompactionReason::Manual).is_none());
    let entries = [chain("u9 a9 u9 a9"), vec![compaction("K", "3", "1")]].concat();
    assert!(plan(&Saved::new(&entries).open(), &keeping(1), CompactionReason::Manual).is_none());
}

#[test]
fn navigation_lands_before_a_prompt_and_after_anything_else() {
    let mut session = session("u1 a1 n a1");
    for (target, leaf, draft, leaves_something) in [
        ("0", None, Some("0..."), true),
        ("1", Some("1"), None, true),
        ("2", Some("1"), Some("note"), true),
        ("3", Some("3"), None, false),
    ] {
        let landing = navigate(&mut session, target).unwrap();
        assert_eq!((landing.leaf.as_deref(), landing.draft.as_ref().map(|draft| &*draft.text)), (leaf, draft));
        assert_eq!(landing.left_behind.is_some(), leaves_something);
    }
    assert!(navigate(&mut session, "nowhere").is_err());
    assert_eq!(session.leaf_id(), Some("3"));
}

proptest! {
    #[test]
    fn a_cut_parts_no_call_from_its_result_and_keeps_what_fits_or_is_unanswered(
        steps in prop::collection::vec((0..4_usize, 1..3_000_usize), 1..12),
        window in 2_048..20_000_u64,
        overflowed: bool,
    ) {
        let step = |&(kind, size): &(usize, usize)| {
            [format!("u{size}"), format!("a{size}"), format!("c5 r{size}"), format!("c5 r9 n x r{size}")][kind].clone()
        };
        let session = session(&steps.iter().map(step).collect::<Vec<_>>().join(" "));
        let reason = if overflowed { CompactionReason::Overflow } else { CompactionReason::Threshold };
        let plan = plan(&session, &limits_with(window, json!({}), 500), reason);
        let summarised = plan.map_or(0, |plan| plan.history.len() + plan.turn_start.len());
        let kept = &session.context()[summarised..];
        let first = kept.iter().find(|message| matches!(***message, Message::Assistant(_) | Message::ToolResult(_)));
        prop_assert!(first.is_none_or(|message| message.as_assistant().is_some()));
        let unanswered = steps.iter().rev().take_while(|(kind, _)| *kind == 0).map(|(_, size)| *size as u64);
        prop_assert!(kept.len() >= unanswered.clone().count());
        if 500 + unanswered.sum::<u64>() > window {
            prop_assert_eq!(summarised, 0);
        } else {
            prop_assert!(500 + estimate_all(kept) <= window);
        }
    }
}

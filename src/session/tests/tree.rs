use super::*;
use crate::protocol::ThinkingLevel;

fn edit(id: &str, parent: &str, target: &str, replacement: Value) -> Value {
    entry("context_edit", id, parent, json!({ "targetId": target, "replacement": replacement }))
}

fn label(id: &str, parent: &str, target: &str, label: Option<&str>) -> Value {
    entry("label", id, parent, json!({ "targetId": target, "label": label }))
}

#[test]
fn the_context_follows_the_last_entrys_branch() {
    let start = [user("a", ""), reply("b", "a"), user("c", "b"), reply("d", "c")];
    let system = json!({ "role": "system", "content": "", "sections": { "preamble": "You are Pi" } });
    let cases = [
        (vec![], "a b c d"),
        (vec![user("e", "b")], "a b e"),
        (vec![user("e", "")], "e"),
        (vec![message("s", "d", system), user("e", "s")], "a b c d e"),
        (vec![entry("from_the_future", "x", "d", json!({})), user("e", "x")], "a b c d e"),
        (vec![entry("custom", "x", "d", json!({ "customType": "t" }))], "a b c d"),
        (vec![entry("custom_message", "x", "d", json!({ "customType": "t", "content": "x" }))], "a b c d x"),
        (vec![entry("branch_summary", "x", "b", json!({ "fromId": "d", "summary": "x" }))], "a b x"),
        (vec![entry("branch_summary", "x", "b", json!({ "fromId": "d", "summary": "" }))], "a b"),
        (vec![compaction("K", "d", "c"), user("e", "K")], "K c d e"),
        (vec![compaction("K", "d", "K"), user("e", "K")], "K e"),
        (vec![compaction("K", "d", "nowhere")], "K"),
        (vec![compaction("K", "d", "c"), user("e", "K"), compaction("L", "e", "d")], "L d e"),
        (vec![compaction("K", "d", "c"), user("e", "b")], "a b e"),
        (vec![edit("x", "d", "b", Value::Null)], "a c d"),
        (vec![edit("x", "d", "b", Value::Null), edit("y", "x", "b", json!({ "content": "B" }))], "a B c d"),
        (vec![edit("x", "d", "a", json!({ "content": [{ "type": "text", "text": "A" }] }))], "A b c d"),
        (vec![edit("x", "d", "b", Value::Null), user("e", "d")], "a b c d e"),
        (vec![edit("x", "d", "d", Value::Null), compaction("K", "x", "c")], "K c"),
    ];
    for (more, expected) in cases {
        let session = Saved::new(&[&start[..], &more].concat()).open();
        assert_eq!((seen(&session).as_str(), session.warnings()), (expected, vec![]), "{more:?}");
    }
}

#[test]
fn entries_read_the_same_in_any_layout() {
    let spaced =
        r#"{ "message": {"content": "b", "role": "user"}, "parentId": "\u0061", "id": "b", "type": "message" }"#;
    let session = Saved::bytes(file_of(&[user("a", "")]) + spaced + "\n" + &lines(&[user("c", "b")])).open();
    assert_eq!((seen(&session).as_str(), session.warnings()), ("a b c", vec![]));
}

#[test]
fn a_field_of_an_odd_type_costs_only_that_field() {
    let mut odd = reply("b", "a");
    odd["message"]["timestamp"] = json!("noon");
    odd["message"]["usage"]["input"] = Value::Null;
    odd["message"]["thinkingLevel"] = json!("cosmic");
    odd["message"]["content"].as_array_mut().unwrap().push(json!({ "type": "image" }));
    let mut summary = compaction("K", "b", "a");
    summary["tokensBefore"] = json!(1.5);
    let silent = message("c", "K", json!({ "role": "user", "content": null }));
    assert_eq!(seen(&Saved::new(&[user("a", ""), odd, summary, silent]).open()), "K a b ");
}

#[test]
fn choices_and_state_follow_the_branch_through_compactions() {
    let custom = |id, parent, kind: &str| entry("custom", id, parent, json!({ "customType": kind, "data": id }));
    let mut session = Saved::new(&[
        entry("model_change", "m", "", json!({ "provider": "q", "modelId": "chosen" })),
        entry("thinking_level_change", "t", "m", json!({ "thinkingLevel": "high" })),
        custom("old", "t", "plan"),
        reply("a", "old"),
        custom("new", "a", "plan"),
        custom("other", "new", "memory"),
        compaction("K", "other", "K"),
    ])
    .open();
    assert_eq!(session.model(), Some(("p".into(), "a".into())));
    assert_eq!(session.thinking_level(), Some(ThinkingLevel::High));
    assert_eq!(session.last_custom("plan"), Some(json!("new")));
    session.set_leaf(Some("old")).unwrap();
    assert_eq!(session.model(), Some(("q".into(), "chosen".into())));
    assert_eq!((session.last_custom("plan"), session.last_custom("memory")), (Some(json!("old")), None));
    session.set_leaf(None).unwrap();
    assert_eq!((session.model(), session.thinking_level(), session.leaf_id()), (None, None, None));
    assert!(session.set_leaf(Some("nowhere")).is_err());
}

#[test]
fn the_last_name_holds_whatever_its_branch() {
    let name = |id, parent, name: &str| entry("session_info", id, parent, json!({ "name": name }));
    let mut session = Saved::new(&[user("a", ""), name("n", "a", " Old "), user("b", "a")]).open();
    assert_eq!(session.name(), Some("Old"));
    for (written, name) in [("two\r\nlines ", Some("two lines")), ("  ", None)] {
        session.append(EntryKind::SessionInfo { name: Some(written.into()) }).unwrap();
        assert_eq!(session.name(), name);
    }
}

#[test]
fn cost_counts_every_branch_and_nothing_that_only_looks_like_usage() {
    let mut billed = result("r", "c");
    billed["message"]["usage"] = usage(0.25);
    let mut unbilled = result("s", "r");
    unbilled["message"]["details"] = json!({ "usage": usage(100.0), "stopReason": "stop" });
    let mut summary = compaction("K", "s", "K");
    summary["usage"] = usage(0.5);
    let mut reordered = reply("d", "K");
    reordered["message"]["usage"]["reasoning"] = json!(3);
    let warming = json!({ "kind": "cache_warm", "provider": "p", "model": "m", "usage": usage(2.0) });
    let mut session = Saved::new(&[
        user("a", ""),
        reply("abandoned", "a"),
        call("c", "a", "read", json!({ "usage": usage(100.0), "stopReason": "stop" })),
        billed,
        unbilled,
        summary,
        reordered,
        entry("usage", "u", "d", warming),
    ])
    .open();
    let stats = session.stats();
    assert_eq!((session.cost(), stats.usage.cost.total), (5.75, 5.75));
    let counts = [stats.user_messages, stats.assistant_messages, stats.tool_calls, stats.tool_results];
    assert_eq!((counts, stats.total_messages), ([1, 3, 1, 2], 6));
}

#[test]
fn pages_cover_the_branch_and_keep_results_with_their_call() {
    let entries = [user("a", ""), call("b", "a", "read", json!({})), result("c", "b"), result("d", "c")];
    let mut session = Saved::new(&[&entries[..], &[compaction("K", "d", "K"), user("e", "K")]].concat()).open();
    let mut page = |before, limit| {
        let page = session.page(before, limit);
        (page.entries.iter().map(|entry| entry.id.as_str()).collect::<String>(), page.has_earlier)
    };
    assert_eq!(page(None, 2), ("Ke".into(), true));
    assert_eq!(page(Some("K"), 1), ("bcd".into(), true));
    assert_eq!(page(Some("b"), 5), ("a".into(), false));
}

#[test]
fn opening_a_long_session_parses_only_its_context() {
    let mut entries = vec![user("0", "")];
    entries.extend((1..2_000).map(|number| reply(&number.to_string(), &(number - 1).to_string())));
    entries.push(compaction("K", "1999", "1998"));
    let session = Saved::new(&entries).open();
    assert_eq!((seen(&session).as_str(), session.parsed.len(), session.cost()), ("K 1998 1999", 3, 1999.0));
}

#[test]
fn entries_that_pi_would_refuse_and_overlong_names_are_refused() {
    let saved = Saved::new(&[user("a", ""), reply("aside", "a"), reply("b", "a"), compaction("K", "b", "a")]);
    let (mut session, before) = (saved.open(), saved.text());
    let edit = |target: &str, replacement| EntryKind::ContextEdit { target_id: target.into(), replacement };
    for (kind, reason) in [
        (edit("nowhere", Value::Null), "not found"),
        (edit("aside", Value::Null), "not on the current branch"),
        (edit("K", Value::Null), "no content"),
        (edit("b", json!("bare")), "must be null"),
        (EntryKind::Label { target_id: "nowhere".into(), label: None }, "not found"),
        (EntryKind::Label { target_id: "a".into(), label: Some("é".repeat(1001)) }, "1000 characters"),
        (EntryKind::SessionInfo { name: Some("é".repeat(1001)) }, "1000 characters"),
    ] {
        assert!(session.append(kind).unwrap_err().to_string().contains(reason), "{reason}");
    }
    assert_eq!(saved.text(), before);

    session.append(edit("b", json!({ "content": "B" }))).unwrap();
    assert_eq!(seen(&session), "K a B");
    assert_eq!(parsed(&saved.text())[5]["replacement"], json!({ "content": [{ "type": "text", "text": "B" }] }));
}

#[test]
fn a_fork_takes_one_branch_with_the_labels_in_force() {
    let mut strange = user("a", "");
    strange["extension"] = json!({ "kept": true });
    let unknown = entry("from_the_future", "x", "a", json!({ "payload": [1] }));
    let saved = Saved::new(&[
        strange.clone(),
        unknown.clone(),
        label("l1", "x", "a", Some("outdated")),
        reply("b", "l1"),
        compaction("K", "b", "l1"),
        user("aside", "a"),
        label("l2", "aside", "a", Some("start")),
        label("l3", "l2", "aside", Some("elsewhere")),
        label("l4", "l3", "b", Some("cleared")),
        label("l5", "l4", "b", None),
    ]);
    let fork = saved.open().branch_off(Some("K"), saved.sibling()).unwrap();
    assert_eq!(seen(&fork), "K b");
    let written = parsed(&fs::read_to_string(fork.path().unwrap()).unwrap());
    let expected = [strange, unknown, reply("b", "x"), compaction("K", "b", "b"), label("l2", "K", "a", Some("start"))];
    assert_eq!((&written[1..], &written[0]["cwd"]), (&expected[..], &json!("/elsewhere")));

    let empty = saved.open().branch_off(None, saved.sibling()).unwrap();
    assert!(!empty.path().unwrap().exists());
}

#[test]
fn a_copy_has_every_line_as_it_was() {
    let exotic = r#"{"type":"x","id":"x","parentId":"a","big":123456789012345678901234567890,"cut":"\ud83d"}"#;
    let body = lines(&[user("a", "")]) + exotic + "\n" + &lines(&[user("b", "a")]);
    let saved = Saved::bytes(file_of(&[]) + &body);
    let copy = saved.open().copy_into(saved.sibling()).unwrap();
    assert_eq!(fs::read_to_string(copy.path().unwrap()).unwrap().split_once('\n').unwrap().1, body);
    assert_ne!(copy.header().id, "s1");
}

#[test]
fn stored_entries_make_the_same_session_again() {
    let mut session = Saved::new(&[user("a", ""), reply("b", "a"), reply("c", "a")]).open();
    session.set_leaf(Some("b")).unwrap();
    assert_eq!(Vec::from_iter(session.stored(Some("b")).unwrap().into_values()), [reply("c", "a")]);
    assert!(session.stored(Some("nowhere")).is_err());
    let again = Session::from_entries(session.header().clone(), session.stored(None).unwrap()).unwrap();
    assert_eq!((seen(&again).as_str(), again.cost(), again.path()), ("a b", 2.0, None));
}

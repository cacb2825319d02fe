use proptest::prelude::*;

use super::*;
use crate::session::log::Log;

fn chain() -> [String; 5] {
    [header(), user("a", ""), reply("b", "a"), user("c", "b"), reply("d", "c")].map(|entry| entry.to_string())
}

#[test]
fn intact_history_survives_damage_and_the_line_is_named() {
    let [h, a, b, c, d] = chain();
    let (half, late_half) = (&b[..20], &b[..b.len() - 30]);
    let inner = b.replace(r#""content":["#, r#""content":"#);
    let ends_like_an_entry = &d[..d.rfind("}},").unwrap() + 2];
    let aside = user("aside", "a");
    let cases = [
        (format!("{h}\n{a}\n{b}\n{c}\n{}", &d[..d.len() - 9]), "a b c", 5),
        (format!("{h}\n{a}\n{b}\n{c}\n{ends_like_an_entry}"), "a b c", 5),
        (format!("{h}\n{a}\n{b}\n{c}\n{d}\n\0\0\0\0"), "a b c d", 6),
        (format!("{h}\n{a}\n\0\0\0\0{b}\n{c}\n{d}\n"), "a b c d", 3),
        (format!("{h}\n{a}\n{b}\0\0\0{c}\n{d}\n"), "a b c d", 3),
        (format!("{h}\n{a}\n{late_half}{c}\n{d}\n"), "a c d", 3),
        (format!("{h}\n{a}\n{half}\n{c}\n{d}\n"), "a c d", 3),
        (format!("{h}\n{a}\n{inner}\n{c}\n{d}\n"), "a c d", 3),
        (format!("{h}\n{a}\n[1]\n{b}\n{c}\n{d}\n"), "a b c d", 3),
        (format!("{h}\n?\n{b}\n{c}\n{d}\n"), "b c d", 2),
        (format!("junk\n{h}\n{a}\n"), "a", 1),
        // The lost entry's place is kept, even if another branch was written next to it.
        (format!("{h}\n{a}\n{aside}\n{late_half}\n{c}\n{d}\n"), "a c d", 4),
        (format!("{h}\n{a}\n{half}\n{aside}\n{c}\n{d}\n"), "a c d", 3),
        (format!("{h}\n{a}\n{c}\n{d}\n"), "a c d", 3),
        (format!("{h}\n{}\n{b}\n{c}\n{d}\n", user("a", "d")), "a b c d", 2),
        (format!("{h}\n{a}\n{}\n{c}\n{d}\n", reply("b", "b")), "a b c d", 3),
        (format!("{h}\n{a}\n{b}\n{b}\n{c}\n{d}\n"), "a b c d", 4),
        (format!("{h}\n{a}\n{half}\n{c}\n{d}\n{}\n", compaction("K", "d", "b")), "K c d", 3),
    ];
    for (content, expected, line) in cases {
        let saved = Saved::bytes(&content);
        let mut session = saved.open();
        let warnings = session.warnings();
        assert_eq!(seen(&session), expected, "{content}");
        assert!(warnings.iter().any(|text| text.contains(&format!(": line {line} "))), "{warnings:?} for {content}");

        // A copy says what it lacks, and its file is sound, so that Pi too sees all of it.
        let copy = session.copy_into(saved.sibling()).unwrap();
        assert_eq!(copy.warnings(), session.warnings());
        let copy = Session::open(copy.path().unwrap()).unwrap();
        assert_eq!((seen(&copy).as_str(), copy.warnings()), (expected, vec![]), "{content}");

        session.append(say("next")).unwrap();
        let text = saved.text();
        assert!(text.starts_with(&content));
        assert_eq!(parsed(text.lines().last().unwrap())[0]["type"], "message");
        assert_eq!(seen(&saved.open()), format!("{expected} next"), "{content}");
    }
}

#[test]
fn entries_that_share_an_id_stay_apart_in_every_copy() {
    let twin = |id, parent, text: &str| message(id, parent, json!({ "role": "user", "content": text }));
    let edit = entry("context_edit", "e", "b", json!({ "targetId": "a", "replacement": { "content": "edited" } }));
    let cases = [
        (vec![user("a", ""), user("b", "a"), twin("a", "b", "twin"), user("c", "a")], "a b twin c"),
        (
            vec![user("a", ""), user("b", "a"), twin("b", "a", "twin"), user("c", "lost"), twin("a", "c", "z")],
            "a twin c z",
        ),
        (vec![user("a", ""), user("b", "a"), compaction("K", "b", "a"), twin("a", "K", "twin")], "K a b twin"),
        (vec![user("a", ""), user("b", "a"), edit, twin("a", "e", "twin")], "edited b twin"),
    ];
    for (entries, expected) in cases {
        let saved = Saved::new(&entries);
        let mut session = saved.open();
        assert!(seen(&session) == expected && session.warnings().concat().contains("the id of an earlier entry"));
        let mut handed = Session::from_entries(session.header().clone(), session.stored(None).unwrap()).unwrap();
        let leaf = handed.leaf_id().map(str::to_owned);
        for copy in [session.copy_into(saved.sibling()), handed.branch_off(leaf.as_deref(), saved.sibling())] {
            let copy = Session::open(copy.unwrap().path().unwrap()).unwrap();
            assert_eq!((seen(&copy).as_str(), copy.warnings()), (expected, vec![]));
        }
    }
}

#[test]
fn a_fork_before_a_prompt_follows_its_own_parent_and_not_a_later_entry_with_that_id() {
    let twin = message("b", "c", json!({ "role": "user", "content": "twin" }));
    let saved = Saved::new(&[user("a", ""), reply("b", "a"), user("c", "b"), twin]);
    let mut session = saved.open();
    let parent = session.entry("c").unwrap().parent_id.clone();
    assert_eq!(seen(&session.branch_off(parent.as_deref(), saved.sibling()).unwrap()), "a b");
    session.set_leaf(parent.as_deref()).unwrap();
    session.append(say("next")).unwrap();
    assert_eq!(seen(&saved.open()), "a b next");
}

#[test]
fn files_as_editors_save_them_read_like_clean_ones() {
    let [h, a, b, c, d] = chain();
    for content in [
        format!("\u{feff}{h}\n{a}\n{b}\n{c}\n{d}\n"),
        format!("{h}\r\n{a}\r\n{b}\r\n{c}\r\n{d}\r\n"),
        format!("\n{h}\n\n{a}\n  {b} \n{c}\n{d}"),
        format!("{h}\n{a}\n{c}\n{b}\n{d}\n"),
    ] {
        let saved = Saved::bytes(&content);
        saved.open().append(say("next")).unwrap();
        let session = saved.open();
        assert_eq!((seen(&session).as_str(), session.warnings(), session.cost()), ("a b c d next", vec![], 2.0));
    }
}

#[test]
fn what_is_not_unicode_becomes_a_replacement_character() {
    let cases: [(&[u8], &str); 5] = [
        (br"x\ud83d", "x\u{fffd}"),
        (br"\uDE00\ud83d\ude00\ud83dx", "\u{fffd}😀\u{fffd}x"),
        (br"\\ud83d \ud83d", "\\ud83d \u{fffd}"),
        (br"\ud83d\ud83d\n", "\u{fffd}\u{fffd}\n"),
        (b"caf\xe9", "caf\u{fffd}"),
    ];
    for (written, expected) in cases {
        let file = file_of(&[user("a", ""), message("b", "a", json!({ "role": "user", "content": "@" }))]);
        let (before, after) = file.split_once('@').unwrap();
        let mut session = Saved::bytes([before.as_bytes(), written, after.as_bytes()].concat()).open();
        assert_eq!((seen(&session), session.warnings()), (format!("a {expected}"), vec![]));
        assert_eq!(session.stored(None).unwrap().into_values().nth(1).unwrap()["message"]["content"], expected);
    }
}

#[test]
fn an_entry_that_nests_too_deeply_keeps_its_place_among_the_stored_ones() {
    let deep = entry("custom", "b", "a", json!({ "customType": "t", "data": "@" }));
    let file = file_of(&[user("a", ""), deep, user("c", "b")]).replace("\"@\"", &("[".repeat(200) + &"]".repeat(200)));
    let stored = Saved::bytes(file).open().stored(None).unwrap();
    assert_eq!(serde_json::to_value(&stored).unwrap()["entries"][1]["customType"], "t");
    assert_eq!(Vec::from_iter(stored.into_values().map(|entry| entry["id"].clone())), ["a", "b", "c"]);
}

#[test]
fn damage_in_compacted_history_is_reported_when_it_is_reached() {
    let entries = [user("a", ""), user("b", "a"), user("c", "b"), compaction("K", "c", "c")];
    let saved = Saved::bytes(file_of(&entries).replace(r#""content":"b""#, r#""content":b"#));
    let mut session = saved.open();
    assert_eq!(seen(&session.copy_into(saved.sibling()).unwrap()), "K c");
    assert!(session.copy_into(saved.sibling()).unwrap().warnings()[0].contains("line 3 "));
    session.set_leaf(Some("c")).unwrap();
    assert_eq!(seen(&session), "a c");
    assert!(session.warnings()[0].contains(": line 3 "));
}

#[test]
fn a_flood_of_damage_gives_few_warnings() {
    let warnings = Saved::bytes(file_of(&[user("a", "")]) + &"?\n".repeat(1_000)).open().warnings();
    assert_eq!(warnings.len(), 6);
    assert!(warnings[5].contains("995 more lines"));
}

#[test]
fn what_is_not_a_session_is_refused_with_the_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{}", file_of(&[])).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, cause) in [(utf16, "UTF-16"), (b"# Notes\n".to_vec(), "not a session"), (b"{}\n".to_vec(), "header")]
    {
        let saved = Saved::bytes(&content);
        let error = format!("{:#}", Session::open_or_create(&saved.path, "/".as_ref()).err().unwrap());
        assert!(error.contains(cause) && error.contains("session.jsonl"), "{error}");
        assert_eq!(fs::read(&saved.path).unwrap(), content);
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(format!("{:#}", Session::open(folder.path()).err().unwrap()).contains("not a regular file"));
}

#[test]
fn overwriting_any_stretch_loses_only_the_entries_it_touches() {
    let ids = ["", "e1", "e2", "e3", "e4", "e5"];
    let entries: Vec<_> = ids.array_windows().map(|[parent, id]| (*id, reply(id, parent).to_string())).collect();
    let (header, whole) = (file_of(&[]), entries.iter().flat_map(|(_, line)| [line, "\n"]).collect::<String>());
    for (start, length) in (0..whole.len()).flat_map(|start| [1, 2, 60, 350].map(|length| (start, length))) {
        let mut body = whole.clone();
        let end = whole.len().min(start + length);
        body.replace_range(start..end, &"\0".repeat(end - start));
        let intact: Vec<&str> = entries.iter().filter(|(_, line)| body.contains(line)).map(|(id, _)| *id).collect();

        let session = Session::read(Log::unsaved(None, [&*header, &body].concat().into_bytes())).unwrap();
        assert_eq!(seen(&session), intact.join(" "), "{length} bytes from {start}");
        assert!(!session.warnings().is_empty(), "{length} bytes from {start}");
    }
}

proptest! {
    #[test]
    fn any_tangle_of_parents_becomes_a_tree(parents in prop::collection::vec(0..10_usize, 1..8)) {
        let link = |(number, parent): (usize, &usize)| user(&number.to_string(), &parent.to_string());
        let session = Saved::new(&parents.iter().enumerate().map(link).collect::<Vec<_>>()).open();
        for at in 0..parents.len() {
            prop_assert!(session.index.ancestry(Some(at)).nth(parents.len()).is_none());
        }
    }
}

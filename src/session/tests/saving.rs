use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::protocol::Compaction;

fn add(saved: &Saved, text: &str) {
    fs::File::options().append(true).open(&saved.path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_private_file_appears_with_the_first_prompt() {
    let saved = Saved::bytes("");
    let mut session = Session::create(NewSession { id: Some("my.id".into()), ..saved.sibling() }).unwrap();
    let path = session.path().unwrap().to_owned();
    session.append(EntryKind::ModelChange { provider: "p".into(), model_id: "m".into() }).unwrap();
    assert!(!path.parent().unwrap().exists());

    session.append(say("one")).unwrap();
    let first = fs::read_to_string(&path).unwrap();
    session.append(say("two")).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.starts_with(&first) && text.ends_with('\n'));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let stamp = session.header().timestamp.replace([':', '.'], "-");
    assert_eq!(path.file_name().unwrap().to_str().unwrap(), format!("{stamp}_my.id.jsonl"));
    let written = parsed(&text);
    assert_eq!((&written[0]["type"], &written[0]["version"]), (&json!("session"), &json!(3)));
    assert_eq!((&written[1]["parentId"], &written[3]["parentId"]), (&Value::Null, &written[2]["id"]));
    assert!(super::super::line::Head::glance(text.lines().last().unwrap().as_bytes()).is_some());
    assert_eq!(seen(&Session::open(path).unwrap()), "one two");
}

#[test]
fn an_id_must_be_fit_for_a_file_name() {
    for id in ["", "../up", "a/b", "-a", "a.", "é", &"a".repeat(201)] {
        assert!(Session::create(NewSession { id: Some(id.into()), ..NewSession::default() }).is_err(), "{id}");
    }
}

#[test]
fn a_missing_or_empty_file_can_begin_a_session() {
    let saved = Saved::bytes("");
    for path in [saved.path.clone(), saved.dir.path().join("deep/new.jsonl")] {
        Session::open_or_create(&path, "/here".as_ref()).unwrap().append(say("one")).unwrap();
        let reopened = Session::open_or_create(&path, "/there".as_ref()).unwrap();
        assert_eq!((seen(&reopened).as_str(), reopened.header().cwd.to_str()), ("one", Some("/here")));
    }
}

#[test]
fn a_failed_write_changes_nothing_and_can_be_repeated() {
    let saved = Saved::bytes("");
    let mut session = Session::create(saved.sibling()).unwrap();
    let named = session.append(EntryKind::SessionInfo { name: Some("kept".into()) }).unwrap();
    let obstacle = saved.dir.path().join("new");
    fs::write(&obstacle, "").unwrap();
    assert!(session.append(say("refused")).unwrap_err().to_string().contains("Cannot save the session to"));
    assert_eq!((seen(&session).as_str(), session.leaf_id()), ("", Some(&*named.id)));

    fs::remove_file(obstacle).unwrap();
    session.append(say("one")).unwrap();
    let reopened = Session::open(session.path().unwrap()).unwrap();
    assert_eq!((seen(&reopened).as_str(), reopened.name(), reopened.warnings()), ("one", Some("kept"), vec![]));
}

#[test]
fn a_file_deleted_while_open_is_written_again() {
    let saved = Saved::new(&[user("a", "")]);
    let mut session = saved.open();
    fs::remove_file(&saved.path).unwrap();
    session.append(say("b")).unwrap();
    assert_eq!(seen(&saved.open()), "a b");
}

#[test]
fn what_another_program_adds_is_loaded() {
    let saved = Saved::new(&[user("a", "")]);
    let mut session = saved.open();
    assert!(!session.refresh().unwrap());
    add(&saved, &lines(&[reply("b", "a")]));
    assert!(session.refresh().unwrap());
    assert_eq!((seen(&session).as_str(), session.cost()), ("a b", 1.0));

    // In the middle of a turn it becomes a branch.
    add(&saved, &lines(&[user("theirs", "b")]));
    session.append(say("ours")).unwrap();
    assert_eq!(seen(&saved.open()), "a b ours");
    assert!(session.entry("theirs").is_some());

    fs::write(&saved.path, file_of(&[user("rewritten", "")])).unwrap();
    assert!(session.refresh().unwrap());
    assert_eq!(seen(&session), "rewritten");
}

#[test]
fn a_compaction_that_keeps_nothing_names_itself() {
    let saved = Saved::new(&[user("a", "")]);
    let entry = saved.open().append(EntryKind::Compaction(Compaction { summary: "K".into(), ..Compaction::default() }));
    assert_eq!(parsed(&saved.text())[2]["firstKeptEntryId"], entry.unwrap().id);
    assert_eq!(seen(&saved.open()), "K");
}

#[test]
fn older_versions_open_untouched_and_are_upgraded_when_continued() {
    let hook = json!({ "role": "hookMessage", "customType": "t", "content": "h", "display": true, "extra": 1 });
    let second = [user("a", ""), reply("b", "a"), message("h", "b", hook), compaction("K", "h", "b")];
    let mut first = second.clone();
    for entry in first.iter_mut().map(|entry| entry.as_object_mut().unwrap()) {
        entry.retain(|key, _| !["id", "parentId", "firstKeptEntryId"].contains(&key.as_str()));
    }
    first[3]["firstKeptEntryIndex"] = json!(2);

    for (version, entries) in [(Value::Null, first), (json!(2), second)] {
        let header = json!({ "type": "session", "version": version, "id": "old", "cwd": "/p", "provider": "kept" });
        let original = lines(&[header]) + "not JSON\n" + &lines(&entries);
        let saved = Saved::bytes(&original);
        let mut session = saved.open();
        assert_eq!((seen(&session).as_str(), saved.text()), ("K b h", original));
        assert!(!session.refresh().unwrap());

        session.append(say("next")).unwrap();
        assert_eq!(seen(&saved.open()), "K b h next");
        assert!(saved.text().contains("\nnot JSON\n"));
        let written = parsed(&saved.text().replace("not JSON\n", ""));
        assert_eq!((&written[0]["version"], &written[0]["provider"]), (&json!(3), &json!("kept")));
        assert_eq!((&written[3]["message"]["role"], &written[3]["message"]["extra"]), (&json!("custom"), &json!(1)));
        assert_eq!(written[4]["firstKeptEntryId"], written[2]["id"]);
        assert!(written[1..].windows(2).all(|pair| pair[1]["parentId"] == pair[0]["id"]));
    }
}

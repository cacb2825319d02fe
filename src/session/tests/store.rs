use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::*;
use crate::config::{Config, Options};
use crate::os::Env;
use crate::session::store::{self, Deleted, Found};

struct Home {
    dir: TempDir,
    config: Config,
}

impl Home {
    fn new(session_dir: Option<&str>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let env = Env::from_iter([("HOME", dir.path().to_owned()), ("PATH", dir.path().join("bin"))]);
        let options = Options { session_dir: session_dir.map(Into::into), ..Options::default() };
        Self { config: Config::load(dir.path().to_owned(), env, options), dir }
    }

    /// A session that was last active, and last written, at `second`.
    fn add(&self, cwd: &str, id: &str, second: u64, entries: &[Value]) -> PathBuf {
        let dir = store::dir_for(&self.config, Path::new(cwd));
        fs::create_dir_all(&dir).unwrap();
        let header = json!({ "type": "session", "version": 3, "id": id, "timestamp": TIME, "cwd": cwd });
        let path = dir.join(format!("{second}.jsonl"));
        fs::write(&path, (lines(&[header]) + &lines(entries)).replace("05.000Z", &format!("{second:02}.000Z")))
            .unwrap();
        fs::File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        path
    }

    fn ids(&self, cwd: Option<&str>) -> Vec<String> {
        let listed = cwd.map_or_else(|| store::list_all(&self.config), |cwd| store::list(&self.config, cwd.as_ref()));
        listed.into_iter().map(|session| session.id).collect()
    }
}

#[test]
fn folders_are_named_as_pi_names_them() {
    let home = Home::new(None);
    let expected = home.dir.path().join(".pi/agent/sessions/--code-my app-v-1--");
    assert_eq!(store::dir_for(&home.config, "/code/my app/v:1".as_ref()), expected);
}

#[test]
fn each_project_sees_its_own_sessions_in_either_kind_of_folder() {
    for session_dir in [None, Some("chosen")] {
        let home = Home::new(session_dir);
        home.add("/a", "old", 1, &[user("x", "")]);
        let new = home.add("/a", "new", 2, &[user("x", "")]);
        home.add("/b", "other", 3, &[user("x", "")]);
        fs::write(new.with_file_name("notes.jsonl"), "{}\n").unwrap();
        fs::create_dir(new.with_file_name("folder.jsonl")).unwrap();

        assert_eq!(store::most_recent(&home.config, "/a".as_ref()), Some(new));
        assert_eq!(store::most_recent(&home.config, "/c".as_ref()), None);
        assert_eq!(home.ids(Some("/a")), ["new", "old"]);
        assert_eq!(home.ids(None), ["other", "new", "old"]);
    }
}

#[test]
fn the_latest_session_is_not_passed_over_for_being_unreadable() {
    let home = Home::new(None);
    let old = home.add("/a", "old", 1, &[user("x", "")]);
    let latest = old.with_file_name("2026-01-02T03-04-05-000Z_latest.jsonl");
    let history = lines(&[user("x", "")]);
    for content in [history.as_bytes(), format!("{{\"type\":\"sess\n{history}").as_bytes(), b"\xff\xfe{\0"] {
        fs::write(&latest, content).unwrap();
        assert_eq!(store::most_recent(&home.config, "/a".as_ref()).as_ref(), Some(&latest));
    }
    fs::write(&latest, "").unwrap();
    assert_eq!(store::most_recent(&home.config, "/a".as_ref()), Some(old));
}

#[test]
fn an_id_finds_the_exact_session_then_the_newest_then_another_projects() {
    let home = Home::new(None);
    let (exact, newest) = (home.add("/a", "abc", 1, &[]), home.add("/a", "abcd", 2, &[]));
    let other = home.add("/b", "abz", 3, &[]);
    let find = |written| store::find(&home.config, "/a".as_ref(), written);
    assert_eq!(find("abc").unwrap(), Found { path: exact, elsewhere: None });
    assert_eq!(find("ab").unwrap(), Found { path: newest, elsewhere: None });
    assert_eq!(find("abz").unwrap(), Found { path: other, elsewhere: Some("/b".into()) });
    assert_eq!(find("x.jsonl").unwrap().path, Path::new("/a/x.jsonl"));
    assert!(find("zzz").is_err() && find("").is_err());
    assert_eq!(store::with_id(&home.config, "/a".as_ref(), "ab"), None);
}

#[test]
fn a_summary_finds_a_name_anywhere_and_follows_changes() {
    let home = Home::new(None);
    let long = |id, parent| message(id, parent, json!({ "role": "user", "content": "é".repeat(200_000) }));
    let mut silent = call("silent", "answer", "read", json!({}));
    silent["message"]["content"].as_array_mut().unwrap().remove(0);
    let name = entry("session_info", "n", "a", json!({ "name": "Buried" }));
    let path = home.add("/a", "s", 7, &[long("a", ""), name, long("b", "n"), reply("answer", "b"), silent]);
    let summary = || store::list_all(&home.config).remove(0);

    let read = summary();
    assert_eq!((read.name.as_deref(), read.message_count, &*read.last_reply), (Some("Buried"), 4, "answer"));
    assert_eq!((&read.first_prompt, read.modified.to_string()), (&"é".repeat(300), "2026-01-02T03:04:07Z".into()));
    assert_eq!(summary(), read);

    store::rename(&path, "Renamed").unwrap();
    assert_eq!(summary().name.as_deref(), Some("Renamed"));
}

#[test]
fn unchanged_files_are_listed_from_a_cache_that_may_be_lost() {
    let home = Home::new(None);
    let path = home.add("/a", "s", 1, &[user("secret", "")]);
    store::list_all(&home.config);
    let cache = fs::read_dir(home.config.pim_dir.join("cache/sessions")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(cache.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for (content, prompt) in
        [(fs::read_to_string(&cache).unwrap().replace("secret", "cached"), "cached"), ("[".into(), "secret")]
    {
        fs::write(&cache, content).unwrap();
        assert_eq!(store::list_all(&home.config)[0].first_prompt, prompt);
    }
    store::delete(&home.config, &path).unwrap();
    assert!(!fs::read_to_string(cache).unwrap().contains("secret"));
}

#[test]
fn deleting_uses_the_trash_where_it_works() {
    let moves = r#"exec /bin/mv "$1" "$HOME/trashed""#;
    for (script, expected) in
        [(None, Deleted::ForGood), (Some("exit 1"), Deleted::ForGood), (Some(moves), Deleted::Trashed)]
    {
        let home = Home::new(None);
        if let Some(script) = script {
            // Written by a child, since a file that any thread of ours holds open for writing cannot be run.
            let install = r#"mkdir bin && printf '#!/bin/sh\n%s\n' "$0" > bin/trash && chmod +x bin/trash"#;
            std::process::Command::new("sh")
                .args(["-c", install, script])
                .current_dir(home.dir.path())
                .status()
                .unwrap();
        }
        let path = home.add("/a", "s", 1, &[]);
        assert_eq!(store::delete(&home.config, &path).unwrap(), expected);
        assert_eq!((path.exists(), home.dir.path().join("trashed").exists()), (false, expected == Deleted::Trashed));
        assert!(store::delete(&home.config, &path).is_err());
    }
}

use std::fs;

use jiff::civil::Date;
use serde_json::json;
use tempfile::TempDir;

use super::store::{LONG_TERM, REVIEW, SCRATCHPAD, STATE, USER};
use super::*;
use crate::config::Options;

fn store_with(variables: &[(&str, &str)]) -> (TempDir, Result<Store>) {
    let home = tempfile::tempdir().unwrap();
    let env = variables.iter().copied().chain([("HOME", home.path().to_str().unwrap())]).collect();
    let store = Store::of(&Config::load(home.path().into(), env, Options::default()));
    (home, store)
}

fn holding(files: &[(&str, &str)]) -> (TempDir, Store) {
    let (home, store) = store_with(&[("PI_EVOLUTION_MAX_SNAPSHOTS", "2")]);
    let store = store.unwrap();
    files.iter().for_each(|(name, text)| store::write(&store.memory.join(name), text).unwrap());
    (home, store)
}

fn day(written: &str) -> Date {
    written.parse().unwrap()
}

#[test]
fn the_first_variable_that_is_set_names_the_root() {
    let all = [
        ("PI_MEMORY_DIR", "~/m"),
        ("PI_AGENT_ROOT", "~/a"),
        ("MULTICA_WORKSPACE_ID", "w"),
        ("MULTICA_AGENT_ID", "../x"),
    ];
    let expected = ["~/m", "~/a/memory", "~/multica_workspaces/w/.pi/agents/..-x/memory", "~/.pi/agent/memory"];
    for (skipped, expected) in expected.into_iter().enumerate() {
        let store = store_with(&all[skipped..]).1.unwrap();
        assert_eq!(store.shown(&store.memory), expected);
    }
    for name in ["MULTICA_AGENT_ID", "MULTICA_WORKSPACE_ID"] {
        assert!(store_with(&[(name, "..")]).1.err().unwrap().to_string().contains("not an id"));
    }
}

#[test]
fn search_ranks_the_phrase_over_its_terms_and_finds_words_without_spaces() {
    let (_home, store) = holding(&[
        ("daily/2020-01-01.md", "1\n2\n3\nThe Blue Whale sang\n5\n6\n7"),
        ("daily/2020-01-02.md", "a whale, a whale, and blue"),
        ("daily/2020-01-03.md", "<!-- 2020-01-03 10:00:00 [blue] -->\n我们把数据库迁移到了新的服务器\nÜber Straße"),
        (LONG_TERM, "blue"),
    ]);
    let found = |query| {
        Vec::from_iter(
            search::search(&store, query, 5).unwrap().hits.into_iter().map(|hit| (hit.file, hit.line, hit.score)),
        )
    };
    let daily = |day: u8, line, score| (format!("daily/2020-01-0{day}.md"), line, score);
    assert_eq!(found("blue  whale"), [daily(1, 4, 122), daily(2, 1, 23), (LONG_TERM.into(), 1, 11)]);
    assert_eq!(search::search(&store, "sang", 1).unwrap().hits[0].excerpt, "2\n3\nThe Blue Whale sang\n5\n6");
    assert_eq!(found("迁移数据库"), [daily(3, 2, 33)]);
    assert_eq!(found("库"), [daily(3, 2, 111)]);
    assert_eq!(found("über"), [daily(3, 3, 111)]);
    assert_eq!(search::terms("用Rust写解析器"), ["用", "Rust", "写解", "解析", "析器"]);
}

#[test]
fn the_logs_in_the_prompt_go_by_the_day_that_the_session_began() {
    let (_home, store) = holding(&[
        ("daily/2020-01-01.md", "alpha"),
        ("daily/2020-01-02.md", "bravo"),
        ("daily/2020-01-09.md", "charlie"),
        ("daily/9999-01-01.md", "delta"),
    ]);
    let shown = |began| {
        let section = prompt::section(&store, day(began), &mut Vec::new()).unwrap_or_default();
        Vec::from_iter(["alpha", "bravo", "charlie", "delta"].into_iter().filter(|word| section.contains(word)))
    };
    assert_eq!(shown("2020-01-01"), ["bravo", "charlie"]);
    assert_eq!(shown("2020-01-10"), ["charlie"]);
    assert_eq!(shown("2020-01-11"), [""; 0]);
}

#[test]
fn the_prompt_keeps_its_order_and_its_limit_and_leaves_out_what_is_over() {
    let long = format!("alpha\n{}omega", ("记".repeat(70) + "\n").repeat(900));
    let (_home, store) = holding(&[
        (SCRATCHPAD, "- [x] shut\n- [ ] open"),
        ("daily/2020-01-02.md", &long),
        (USER, "tabs"),
        (STATE, "[type:event status:past]\ngone\n§\n[type:event status:planned]\nsoon"),
        (LONG_TERM, &long),
        ("daily/2020-01-01.md", "the day before"),
        (REVIEW, "unapproved"),
    ]);
    let section = prompt::section(&store, day("2020-01-02"), &mut Vec::new()).unwrap();
    assert!((15_000..=prompt::MOST_CHARS).contains(&section.chars().count()));
    assert!(
        ["] open", "alpha", "omega", "tabs", "soon", "Long-term", "the day before"]
            .map(|word| section.find(word).unwrap())
            .is_sorted()
    );
    assert!(!["shut", "gone", "unapproved"].iter().any(|word| section.contains(word)));
}

#[test]
fn hand_edits_survive_a_change() {
    let (_home, store) = holding(&[
        (USER, "\u{feff}[a link]\r\nprose\r\n § \r\n[type:fact odd:1 word]\r\nold\r\n"),
        (SCRATCHPAD, "# Mine\r\nA note\r\n  * [X] one\r\n- [ ] two\r\n"),
    ]);
    notes::edit(&store, &json!({ "action": "replace", "target": "user", "oldText": "old", "content": "new\n§\nmore" }))
        .unwrap();
    assert_eq!(store.read(USER).unwrap(), "[a link]\nprose\n§\n[type:fact odd:1 word]\nnew\n\\§\nmore\n");
    scratchpad::act(&store, "clear_done", "", "s").unwrap();
    scratchpad::act(&store, "done", "TWO", "s").unwrap();
    assert_eq!(store.read(SCRATCHPAD).unwrap(), "# Mine\nA note\n- [x] two\n");

    fs::write(store.memory.join(LONG_TERM), b"caf\xe9").unwrap();
    assert!(notes::read(&store, "long_term", "").unwrap().starts_with("caf"));
    let refusal = notes::write(&store, &json!({ "target": "long_term", "content": "x" }), "s").unwrap_err();
    assert!(refusal.to_string().contains("Save it as UTF-8"));
    assert_eq!(fs::read(store.memory.join(LONG_TERM)).unwrap(), b"caf\xe9");
}

#[test]
fn removing_one_plain_append_leaves_the_others() {
    let (_home, store) = holding(&[]);
    for content in ["fact one", "fact two", "fact three"] {
        notes::write(&store, &json!({ "target": "long_term", "content": content }), "s").unwrap();
    }
    let remove = |old| notes::edit(&store, &json!({ "action": "remove", "oldText": old }));
    assert!(remove("fact").unwrap_err().to_string().contains("is in 3"));
    remove("two").unwrap();
    let text = store.read(LONG_TERM).unwrap();
    assert_eq!(Vec::from_iter(text.lines().filter(|line| !entry::is_stamp(line))), ["fact one", "", "fact three"]);
}

#[test]
fn an_edit_of_one_line_leaves_the_rest_of_a_page_written_by_hand() {
    let (_home, store) =
        holding(&[(LONG_TERM, "# Servers\n- Staging: port 8123\n- Live: port 443\n\n# People\n- Ann")]);
    let edit = |action, old, new| notes::edit(&store, &json!({ "action": action, "oldText": old, "content": new }));
    assert!(edit("remove", "port", "").unwrap_err().to_string().contains("several lines"));
    assert_eq!(edit("remove", "443", "").unwrap(), "Removed this in MEMORY.md:\n- Live: port 443");
    edit("replace", "8123", "- Staging: port 9000").unwrap();
    assert_eq!(store.read(LONG_TERM).unwrap(), "# Servers\n- Staging: port 9000\n\n# People\n- Ann\n");
    let afresh = "# Servers\n- Staging: port 9000\n# People\n- Bo";
    edit("replace", "Ann", afresh).unwrap();
    assert_eq!(store.read(LONG_TERM).unwrap().trim(), afresh);
}

#[test]
fn the_curator_applies_each_rule_once_and_audits_it() {
    let state = "same\n§\nsame\n§\n[type:event status:planned date:2020-02-01]\na\n§\n[type:event status:planned date:2020-02-02]\nb\n§\n\
                 [type:temporary date:2020-02-01]\nc\n§\n[type:quota status:exhausted month:2020-01 used:9]\nd";
    let (_home, store) = holding(&[(STATE, state), (".curator-state.json", "{oops")]);
    assert!(
        curator::curate(&store, day("2020-02-02"))
            .unwrap()
            .starts_with("Curated: 4 updates, 1 review item. Memory has 1")
    );
    let after = "same\n§\n[type:event status:past date:2020-02-01]\na\n§\n[type:event status:today date:2020-02-02]\nb\n§\n\
                 [type:temporary date:2020-02-01]\nc\n§\n[type:quota status:active month:2020-02 used:0]\nd\nRenewed on 2020-02-02.\n";
    assert_eq!(store.read(STATE).unwrap(), after);
    assert!(curator::curate(&store, day("2020-02-02")).unwrap().starts_with("Curated: 0 updates, 0 review"));
    assert_eq!(store.read("audit/curator.jsonl").unwrap().lines().count(), 5);
    let approve = || review::command(&store, &format!("approve {}", store.entries(REVIEW).unwrap()[0].id()));
    store.save(STATE, &after.replace("\nc\n", "\nedited\n")).unwrap();
    assert!(approve().unwrap_err().to_string().contains("no longer has"));
    store.save(STATE, after).unwrap();
    approve().unwrap();
    assert!(!store.read(STATE).unwrap().contains("temporary"));
}

#[test]
fn a_candidate_needs_two_sources_and_a_rejection_holds() {
    let log = "- Lesson: 迁移前先备份\n- Lesson: 发布前跑测试\nAlways use token: abc123\nPlain words.";
    let (_home, store) = holding(&[("daily/2020-01-01.md", log), ("daily/2020-01-02.md", "Lesson: 迁移前先备份")]);
    let statuses = || Vec::from_iter(store.entries(REVIEW).unwrap().iter().map(|item| item.get("status").to_owned()));
    curator::curate(&store, day("2020-01-02")).unwrap();
    store.append("daily/2020-01-01.md", "more", "s").unwrap();
    curator::curate(&store, day("2020-01-02")).unwrap();
    assert_eq!(statuses(), ["candidate", "candidate"]);
    curator::curate(&store, day("2020-01-03")).unwrap();
    review::command(&store, &format!("reject {}", store.entries(REVIEW).unwrap()[2].id())).unwrap();
    curator::curate(&store, day("2020-01-03")).unwrap();
    assert_eq!(statuses(), ["candidate", "candidate", "rejected"]);
    assert_eq!(store.read(LONG_TERM).unwrap(), "");
}

#[test]
fn a_method_seen_twice_in_the_shared_logs_is_drafted_unasked() {
    let log = "How to release: tag, then push";
    let (_home, store) = holding(&[("daily/2020-01-01.md", log), ("daily/2020-01-02.md", &format!("{log}\nMore."))]);
    curator::curate(&store, day("2020-01-02")).unwrap();
    assert!(!store.drafts.exists());
    curator::curate(&store, day("2020-01-03")).unwrap();
    assert!(fs::read_to_string(store.drafts.join("how-to-release-tag-then-push/SKILL.md")).unwrap().contains(log));
}

#[test]
fn a_restore_saves_the_present_first_even_when_it_is_of_the_oldest_snapshot() {
    let (_home, store) = holding(&[(LONG_TERM, "old")]);
    let quoted = |report: String| report.rsplit('`').nth(1).unwrap().rsplit(' ').next().unwrap().to_owned();
    let oldest = quoted(history::take_snapshot(&store, "").unwrap());
    history::take_snapshot(&store, "second").unwrap();
    [LONG_TERM, USER].iter().for_each(|file| fs::write(store.memory.join(file), "by hand").unwrap());
    let undo = quoted(history::restore(&store, &oldest).unwrap());
    assert_eq!([LONG_TERM, USER].map(|file| store.read(file).unwrap()), ["old", ""]);
    assert_eq!(history::list(&store).lines().count(), 2);
    history::restore(&store, &format!("{undo} memory")).unwrap();
    assert_eq!([LONG_TERM, USER].map(|file| store.read(file).unwrap()), ["by hand"; 2]);
    assert!(history::restore(&store, "..").unwrap_err().to_string().contains("There is no snapshot"));
}

use std::fs::File;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::tools::budget::RESULT_BYTES;
use crate::tools::testing::{Project, utf16};

/// The files are newest first.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    for (age, (name, _)) in (0..).zip(files) {
        File::open(project.path(name))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(age * 60))
            .unwrap();
    }
    project
}

fn repository() -> Project {
    project(&[
        ("src/deep/b.rs", "x"),
        ("a.rs", "x"),
        ("src/c.ts", "x"),
        ("src/skipped.rs", "x"),
        ("target/d.rs", "x"),
        ("private.rs", "x"),
        (".github/e.rs", "x"),
        (".git/f.rs", "x"),
        (".gitignore", "target/\n"),
        ("src/.gitignore", "skipped.rs\n"),
        (".git/info/exclude", "private.rs\n"),
    ])
}

fn rows(text: &str) -> String {
    text.split("\n\n[").next().unwrap().replace('\n', " ")
}

#[test]
fn glob_and_grep_agree_on_which_files_count() {
    let project = repository();
    let absolute = project.path("src/*.ts").display().to_string();
    let cases = [
        ("*.rs", json!({}), "src/deep/b.rs a.rs"),
        ("./*.rs", json!({}), "a.rs"),
        ("src/*", json!({}), "src/c.ts"),
        ("src/", json!({}), "src/deep/b.rs src/c.ts"),
        ("**/*.{rs,ts}", json!({ "path": "src" }), "src/deep/b.rs src/c.ts"),
        ("../*.rs", json!({ "path": "src" }), "a.rs"),
        (&absolute, json!({}), "src/c.ts"),
        ("!*.rs", json!({}), "src/c.ts"),
        ("*", json!({ "exclude": ["deep", "*.ts"] }), "a.rs"),
        ("src/**", json!({ "exclude": ["src/deep/**"] }), "src/c.ts"),
        ("*.rs", json!({ "includeDotfiles": true }), "src/deep/b.rs a.rs .github/e.rs"),
        ("**/.github/*", json!({}), ".github/e.rs"),
        ("*.rs", json!({ "includeIgnored": true }), "src/deep/b.rs a.rs src/skipped.rs target/d.rs private.rs"),
        ("*.rs", json!({ "path": "target" }), "target/d.rs"),
        ("*.ts,a*", json!({}), "a.rs src/c.ts"),
        ("src/*.ts, src/deep/*", json!({}), "src/deep/b.rs src/c.ts"),
        ("nowhere/*.rs", json!({}), "No matches."),
    ];
    for (glob, options, expected) in cases {
        let with = |more: Value| {
            Value::from_iter([&options, &more].into_iter().flat_map(|it| it.as_object().unwrap().clone()))
        };
        assert_eq!(rows(&project.success("glob", with(json!({ "pattern": glob })))), expected, "{glob}");
        assert_eq!(rows(&project.success("grep", with(json!({ "pattern": "x", "glob": glob })))), expected, "{glob}");
    }
    assert_eq!(rows(&project.success("find", json!({ "pattern": "*.rs" }))), "src/deep/b.rs a.rs .github/e.rs");
    assert_eq!(project.success("grep", json!({ "pattern": "x", "path": "private.rs" })), "private.rs:1:x");
    let absolute = project.success("glob", json!({ "pattern": "a.rs", "pathFormat": "absolute" }));
    assert_eq!(absolute, project.path("a.rs").display().to_string());
}

#[test]
fn brackets_are_a_class_and_also_part_of_a_name() {
    let project = project(&[("app/[id]/a", ""), ("app/i/b", ""), ("app/[user-id]/c", ""), ("[[...all]].tsx", "")]);
    let cases = [
        ("app/[id]/*", "app/[id]/a app/i/b"),
        (r"app/\[id\]/*", "app/[id]/a"),
        ("**/[user-id]/*", "app/[user-id]/c"),
        ("[[...all]].tsx", "[[...all]].tsx"),
    ];
    for (pattern, expected) in cases {
        assert_eq!(rows(&project.success("glob", json!({ "pattern": pattern }))), expected, "{pattern}");
    }
    let rest = project.success("glob", json!({ "pattern": "app/**", "exclude": ["app/[id]"] }));
    assert_eq!(rest, "app/[user-id]/c");
}

#[test]
fn a_search_that_may_have_missed_the_text_says_why() {
    let project = Project::new();
    project.write("f", b"caf\xE9 a|b\n");
    let search = |pattern| project.success("grep", json!({ "pattern": pattern, "path": "f" }));
    assert!(search("café").contains("Latin-1"));
    assert!(search(r"caf\|tea").contains("Write alternatives as a|b"));
    let note =
        "Characters outside ASCII show as \u{FFFD} and cannot match in f: not UTF-8, but perhaps Latin-1 or Shift-JIS.";
    assert_eq!(search(r"a\|b"), format!("f:1:caf\u{FFFD} a|b\n\n[{note} Use iconv.]"));
    assert_eq!(search("tea"), "No matches.");
}

#[test]
fn ignore_rules_apply_only_in_a_repository() {
    let project = Project::with(&[(".gitignore", "a\n"), (".ignore", "a\n"), ("a", "")]);
    assert_eq!(project.success("glob", json!({ "pattern": "*" })), "a");
}

#[test]
fn links_lead_nowhere_twice_and_names_stay_on_their_row() {
    let project = Project::with(&[("dir/two\nlines\x1b]0;t\x07", "x")]);
    symlink("..", project.path("dir/loop")).unwrap();
    symlink("missing", project.path("dangling")).unwrap();
    for name in ["glob", "grep"] {
        let pattern = if name == "glob" { "*" } else { "x" };
        assert_eq!(project.success(name, json!({ "pattern": pattern })), r"dir/two\nlines\u{1b}]0;t\u{7}");
    }
}

#[test]
fn grep_has_three_modes() {
    let project = project(&[("new", "hit\n"), ("old", "1\nhit\nhit\n4\n5\n6\n7\nHIT.\n")]);
    let cases = [
        (json!({}), "new\nold"),
        (json!({ "outputMode": "count" }), "old:2\nnew:1"),
        (json!({ "outputMode": "content" }), "new:1:hit\nold:2:hit\nold:3:hit"),
        (
            json!({ "context": 1, "ignoreCase": true }),
            "> new:1:hit\n--\n  old:1:1\n> old:2:hit\n> old:3:hit\n  old:4:4\n--\n  old:7:7\n> old:8:HIT.",
        ),
        (json!({ "pattern": ".", "literal": true, "path": "old" }), "old:8:HIT."),
        (json!({ "pattern": "5.+7", "multiline": true, "path": "old" }), "old:5:5\nold:6:6\nold:7:7"),
        (
            json!({ "outputMode": "content", "limit": 2 }),
            "new:1:hit\nold:2:hit\n\n[Showing 2 of 3 matches. Narrow the pattern or the path for the rest.]",
        ),
        (
            json!({ "pattern": "none" }),
            "No matches.\n\n[To look at more files, set includeDotfiles or includeIgnored.]",
        ),
    ];
    for (mut arguments, expected) in cases {
        arguments.as_object_mut().unwrap().entry("pattern").or_insert("hit".into());
        assert_eq!(project.success("grep", arguments), expected);
    }
    let card = project.card("grep", json!({ "pattern": "hit", "glob": "*" }));
    assert_eq!((card.subject.as_str(), card.note.as_str()), ("/hit/ in *", "(2 files)"));
}

#[test]
fn carriage_returns_that_end_no_line_are_pointed_out() {
    let project = Project::with(&[("f", "one\rtwo\r")]);
    let found = project.success("grep", json!({ "pattern": "two", "path": "f" }));
    assert_eq!(found, "f:1:one\rtwo\n\n[A row holds carriage returns (\\r), which end no line.]");
}

#[test]
fn every_way_of_saving_searches_the_same() {
    let project = Project::new();
    let crlf = "één\r\ntwo\r\n";
    for bytes in [b"\xC3\xA9\xC3\xA9n\ntwo".to_vec(), crlf.into(), format!("\u{FEFF}{crlf}").into_bytes(), utf16(crlf)]
    {
        project.write("f", bytes);
        assert_eq!(project.success("grep", json!({ "pattern": "^één$", "outputMode": "content" })), "f:1:één");
        let across = json!({ "pattern": r"n\n[^\n]+$", "multiline": true, "path": "f" });
        assert_eq!(project.success("grep", across), "f:1:één\nf:2:two");
    }
}

#[test]
fn a_nul_makes_a_file_binary_only_near_its_start() {
    let project = Project::with(&[("binary", "hit\n\0"), ("log", &format!("{}\0\nhit\n", "line\n".repeat(2000)))]);
    assert_eq!(project.success("grep", json!({ "pattern": "hit" })), "log");
    project.refuses("grep", json!({ "pattern": "hit", "path": "binary" }), "binary");
}

#[test]
fn results_are_bounded_and_the_totals_are_true() {
    let project = Project::new();
    for number in 0..1100 {
        let file = File::open(project.write(&format!("{number:04}"), format!("hit {}\n", "é".repeat(40)).repeat(3)));
        file.unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let files = project.success("glob", json!({ "pattern": "*", "limit": 5000 }));
    assert!(files.starts_with("0000\n0001\n") && files.contains("0999\n\n[Showing 1000 of 1100 files."), "{files}");
    let lines = project.success("grep", json!({ "pattern": "hit", "outputMode": "content" }));
    assert!(lines.starts_with("0000:1:hit") && lines.contains(" of 3300 matches."));
    assert!((RESULT_BYTES - 200..RESULT_BYTES + 200).contains(&lines.len()));

    let newest = File::open(project.path("0777")).unwrap();
    newest.set_modified(SystemTime::now()).unwrap();
    let first = project.success("grep", json!({ "pattern": "hit", "outputMode": "content", "limit": 2 }));
    assert!(first.starts_with("0777:1:hit") && first.contains("Showing 2 of 3300 matches."), "{first}");

    project.write("many", "語語語\n".repeat(50_000));
    let whole = project.success("grep", json!({ "pattern": ".+", "path": "many", "multiline": true }));
    assert!(
        whole.len() < RESULT_BYTES + 200 && whole.contains("cut"),
        "{}",
        &whole[whole.floor_char_boundary(32_000)..]
    );
}

#[test]
fn a_long_line_shows_its_match_and_an_endless_one_is_reported() {
    let project = Project::with(&[("min.js", &format!("{0}needle{0}\n", "é".repeat(9001)))]);
    let row = project.success("grep", json!({ "pattern": "needle", "path": "min.js" }));
    let end = "2000 characters]\n\n[For the whole of a cut line N, use a command such as sed -n Np.]";
    assert!(row.starts_with("min.js:1:…é") && row.contains("needle") && row.ends_with(end), "{row}");
    project.write("endless", "x".repeat(17 << 20));
    assert!(project.success("grep", json!({ "pattern": "needle" })).starts_with("min.js\n\n[Skipped endless: "));
}

#[test]
fn a_pattern_that_cannot_run_says_what_to_do() {
    let project = repository();
    let cases = [
        ("a(?=b)", "grep -P"),
        ("(?<!a)b", "grep -P"),
        (r"(a)\1", "backreferences"),
        (r"(?<x>a)\k<x>", "backreferences"),
        ("call(", "set literal"),
        (r"a\nb", "Set multiline"),
    ];
    for (pattern, advice) in cases {
        project.refuses("grep", json!({ "pattern": pattern }), advice);
    }
    project.refuses("glob", json!({ "pattern": "*.{rs" }), "not valid");
    project.refuses("glob", json!({ "pattern": "*", "path": "a.rs" }), "not a directory");
}

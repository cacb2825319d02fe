use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::*;

/// Names as they are stored, as results show them, and as a model then writes them.
const NAMES: &[(&[u8], &str, &str)] = &[
    (b"my notes.txt", "my notes.txt", "my notes.txt"),
    (b"it's \"so\".txt", "it's \"so\".txt", "it's \"so\".txt"),
    (b"-rf $(x) [1]*.txt", "-rf $(x) [1]*.txt", "-rf $(x) [1]*.txt"),
    (b"back\\nslash", "back\\nslash", "back\\nslash"),
    (b"two\nlines", "two\\nlines", "two\\nlines"),
    (
        "e\u{301}te\u{301}/한\u{1100}\u{1173}\u{11af}".as_bytes(),
        "e\u{301}te\u{301}/한\u{1100}\u{1173}\u{11af}",
        "été/한글",
    ),
    #[cfg(target_os = "linux")]
    (b"caf\xe9/\x93\xfa.txt", r"caf\xe9/\x93\xfa.txt", r"caf\xe9/\x93\xfa.txt"),
];

#[test]
fn a_name_that_a_search_gives_opens_in_every_tool() {
    for &(stored, shown, written) in NAMES {
        let home = Home::new();
        let file = home.project.join(OsStr::from_bytes(stored));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "one\n").unwrap();
        let write = ("write", json!({ "path": written, "content": "two\n" }));
        let calls =
            [grep("one", "."), read(written), write, edit(written, "two", "three"), patch(written, "three", "four")];
        let results = results(&home, &calls);
        assert_eq!(results[..2], [&*format!("{shown}:1:one"), "1:one"]);
        assert_eq!(fs::read_to_string(file).unwrap(), "four\n", "{results:?}");
        assert_eq!(fs::read_dir(&home.project).unwrap().count(), 1);
    }
}

#[test]
fn globs_attachments_skills_and_templates_take_a_name_as_it_is_typed() {
    let home = Home::new();
    let stored = "e\u{301}te\u{301}/cafe\u{301}.md";
    home.write(stored, "Menu");
    let glob = |pattern| ("glob", json!({ "pattern": pattern }));
    assert_eq!(results(&home, &[glob("café*"), glob("été/*.md")]), [stored; 2]);

    home.write("~/.pim/skills/the\u{301}/SKILL.md", "---\ndescription: Tea\n---\nSteep.");
    home.write("~/.pim/prompts/re\u{301}sume\u{301}.md", "Sum up.");
    for (typed, sent) in [("@été/café.md", "Menu"), ("/skill:thé", "Steep."), ("/résumé", "Sum up.")] {
        warnings(&home, &["-p", typed]);
        assert_has_all(&home.server.last_request().texts_of("user")[0], &[sent]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn of_names_that_look_alike_only_the_exact_one_is_taken() {
    let home = Home::new();
    for (name, content) in [
        (&b"a\xe8"[..], "grave"),
        (&b"a\xe9"[..], "acute"),
        ("é".as_bytes(), "whole"),
        ("e\u{301}".as_bytes(), "apart"),
    ] {
        fs::write(home.project.join(OsStr::from_bytes(name)), content).unwrap();
    }
    let results = results(&home, &[read(r"a\xe9"), read("é"), read("e\u{301}"), read("a\u{FFFD}")]);
    assert_eq!(results[..3], ["1:acute", "1:whole", "1:apart"]);
    assert_has_all(&results[3], &["does not exist"]);
}

#[test]
fn the_gate_judges_the_file_that_a_name_stands_for() {
    let home = Home::new();
    let key = home.write("~/.ssh/id_ed25519", "private");
    std::os::unix::fs::symlink(&key, home.file("cle\u{301}")).unwrap();
    let results = results(&home, &[read("clé"), edit("clé", "private", "lost"), read("cle\u{301}")]);
    assert!(results[0] == results[2] && !results[0].contains("1:private"), "{results:?}");
    assert_eq!(fs::read_to_string(key).unwrap(), "private");
}

#[test]
fn folders_with_long_paths_keep_their_own_sessions() {
    let mut home = Home::new();
    let long = home.file(&["資料".repeat(30), "案件".repeat(30)].join("/"));
    for (folder, prompt) in [("a", "first"), ("b", "other"), ("a", "second")] {
        home.project = long.join(folder);
        fs::create_dir_all(&home.project).unwrap();
        warnings(&home, &["-c", "-p", prompt]);
    }
    assert_eq!(home.server.last_request().texts_of("user"), ["first", "second"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_working_folder_whose_name_is_not_utf8_is_named() {
    let mut home = Home::new();
    home.project.push(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&home.project).unwrap();
    assert_has_all(home.run(&["-p", "go"]).failure(), &[r"caf\xe9 is not UTF-8", "Rename the folder."]);
}

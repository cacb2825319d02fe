//! What holds for several tools at once, and the small tools.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use nix::sys::stat::Mode;
use serde_json::{Value, json};

use super::testing::{Project, tool, utf16};
use crate::protocol::{CardBody, FileChange, ToolOutput};

/// A call to each tool that changes files, turning `old` into `new` in `path`.
fn changes_to(path: &str) -> [(&'static str, Value); 3] {
    let patch = format!("*** Begin Patch\n*** Update File: {path}\n-old\n+new\n*** End Patch");
    [
        ("write", json!({ "path": path, "content": "new\n" })),
        ("edit", json!({ "path": path, "edits": [{ "oldText": "old", "newText": "new" }] })),
        ("apply_patch", json!({ "input": patch })),
    ]
}

fn changes_of(body: CardBody) -> Vec<FileChange> {
    let CardBody::Changes { files } = body else { panic!("no changes in {body:?}") };
    files
}

#[test]
fn the_default_schemas_stay_small() {
    for left_out in ["edit", "apply_patch"] {
        let tools = super::all().into_iter().filter(|tool| tool.on_by_default() && tool.name() != left_out);
        let specs: Vec<_> = tools.map(|tool| tool.spec()).collect();
        assert_eq!(specs.len(), 6);
        // These schemas take a token for every four bytes or so.
        let bytes = serde_json::to_string(&specs).unwrap().len();
        assert!(bytes <= 3700, "{bytes} bytes without {left_out}");
    }
}

#[test]
fn only_tools_that_change_nothing_run_side_by_side() {
    let tools = super::all();
    let read_only: Vec<&str> = tools.iter().filter(|tool| tool.is_read_only()).map(|tool| tool.name()).collect();
    assert_eq!(read_only, ["read", "glob", "grep", "find", "ls"]);
}

#[test]
fn links_and_modes_survive_a_change() {
    for name in ["script", "symbolic", "chained", "hard"] {
        for (tool, arguments) in changes_to(name) {
            let project = Project::new();
            let script = project.write("script", "old\n");
            fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
            symlink("script", project.path("symbolic")).unwrap();
            symlink(project.path("symbolic"), project.path("chained")).unwrap();
            if name == "hard" {
                fs::hard_link(&script, project.path("hard")).unwrap();
            }
            project.success(tool, arguments);
            assert_eq!([project.read("script"), project.read(name)], ["new\n", "new\n"], "{tool} on {name}");
            assert_eq!(script.metadata().unwrap().mode() & 0o777, 0o755);
            assert!(project.path("symbolic").is_symlink() && project.path("chained").is_symlink());
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn attributes_and_access_lists_are_neither_lost_nor_gained() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    const ACCESS: &str = "system.posix_acl_access";
    // The kernel's form of `u::rw,u:4242:r,g::-,m::r,o::-`.
    let entries = [(1, 6, u32::MAX), (2, 4, 4242), (4, 0, u32::MAX), (16, 4, u32::MAX), (32, 0, u32::MAX)];
    let words = entries.into_iter().flat_map(|(tag, rights, id): (u32, u32, u32)| [tag | rights << 16, id]);
    let list = Vec::from_iter([2].into_iter().chain(words).flat_map(u32::to_le_bytes));
    for (shared, private) in changes_to("shared").into_iter().zip(changes_to("private")) {
        let project = Project::with(&[("shared", "old\n"), ("private", "old\n")]);
        let given =
            [("shared", "user.tag", &b"red"[..]), ("shared", ACCESS, &list), (".", "system.posix_acl_default", &list)];
        for (file, name, value) in given {
            setxattr(project.path(file), name, value, XattrFlags::empty()).unwrap();
        }
        project.success(shared.0, shared.1);
        project.success(private.0, private.1);
        let get = |file: &str, name: &str| {
            let mut value = [0; 64];
            getxattr(project.path(file), name, &mut value[..]).ok().map(|length| value[..length].to_vec())
        };
        assert_eq!([get("shared", "user.tag"), get("shared", ACCESS)], [Some(b"red".to_vec()), Some(list.clone())]);
        assert_eq!(get("private", ACCESS), None);
    }
}

#[test]
fn what_is_not_a_regular_file_is_refused_at_once() {
    let project = Project::with(&[("folder/file", "")]);
    nix::unistd::mkfifo(&project.path("fifo"), Mode::S_IRWXU).unwrap();
    symlink("fifo", project.path("link")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(project.path("socket")).unwrap();
    for (path, cause) in [("fifo", "named pipe"), ("link", "named pipe"), ("socket", "socket"), ("folder", "directory")]
    {
        for (tool, arguments) in changes_to(path).into_iter().chain([("read", json!({ "path": path }))]) {
            project.refuses(tool, arguments, cause);
        }
    }
    project.refuses("read", json!({ "path": "/dev/zero" }), "device");
    project.refuses("grep", json!({ "pattern": "x", "path": "fifo" }), "named pipe");
    assert!(project.success("grep", json!({ "pattern": "x" })).starts_with("No matches"));
}

#[test]
fn files_that_an_edit_would_damage_are_refused() {
    let cases = [
        (b"old\ncaf\xE9\n".to_vec(), "not valid UTF-8 (first on line 2)"),
        (utf16("old\n"), "UTF-16LE"),
        (b"old\n\0".to_vec(), "binary"),
        ("old\n".repeat(3 << 20).into_bytes(), "over 8.0 MiB"),
    ];
    for (bytes, cause) in cases {
        let project = Project::new();
        let path = project.write("file", &bytes);
        for (tool, arguments) in changes_to("file").into_iter().skip(1) {
            project.refuses(tool, arguments, cause);
        }
        assert!(fs::read(&path).unwrap() == bytes);
        project.success("write", json!({ "path": "file", "content": "new\n" }));
        assert_eq!(fs::read(&path).unwrap(), if cause == "UTF-16LE" { utf16("new\n") } else { "new\n".into() });
    }
}

#[test]
fn a_lossy_reading_is_never_written_back() {
    let project = Project::new();
    project.write("file", b"caf\xE9\n");
    project.refuses("write", json!({ "path": "file", "content": "caf\u{FFFD}!\n" }), "not valid UTF-8");
}

#[test]
fn a_line_that_was_cut_is_never_written_back() {
    let long = format!("{}\n", "word ".repeat(500));
    let project = Project::with(&[("file", &long), ("about", "short\n")]);
    let shown = project.success("read", json!({ "path": "file" }));
    let line = shown.lines().next().unwrap().strip_prefix("1:word ").unwrap();
    project.refuses("write", json!({ "path": "file", "content": line }), "rest of a long line");
    let patch = format!("*** Begin Patch\n*** Delete File: file\n*** Add File: file\n+{line}\n*** End Patch");
    project.refuses("apply_patch", json!({ "input": patch }), "rest of a long line");
    assert_eq!(project.read("file"), long);
    project.success("write", json!({ "path": "about", "content": line }));
}

#[test]
fn edits_that_are_made_at_once_all_land() {
    let slots = |state: &str| String::from_iter((0..48).map(|slot| format!("<{slot} {state}>\n")));
    let filler = "filler\n".repeat(20_000);
    let project = &Project::with(&[("file", &(slots("old") + &filler))]);
    std::thread::scope(|scope| {
        for slot in 0..48 {
            let [old, new] = ["old", "new"].map(|state| format!("<{slot} {state}>"));
            let patch = format!("*** Begin Patch\n*** Update File: file\n-{old}\n+{new}\n*** End Patch");
            scope.spawn(move || match slot % 2 {
                0 => project.success("edit", json!({ "path": "file", "oldText": old, "newText": new })),
                _ => project.success("apply_patch", json!({ "input": patch })),
            });
        }
    });
    assert_eq!(project.read("file").strip_suffix(&filler), Some(&*slots("new")));
}

#[test]
fn a_cancelled_call_changes_nothing() {
    let project = Project::with(&[("file", "old\n")]);
    project.context.cancel.cancel();
    for (tool, arguments) in changes_to("file").into_iter().chain([("bash", json!({ "command": "echo new > file" }))]) {
        project.refuses(tool, arguments, "Aborted");
    }
    let step = super::disk::Step::Remove { target: super::disk::Target::new("file", &project.context).unwrap() };
    assert!(super::disk::change(&project.context.cancel, || Ok((vec![step], ()))).is_err());
    assert_eq!(project.read("file"), "old\n");
}

#[test]
fn a_missing_path_names_similar_ones() {
    let project = Project::with(&[("shop/cart.py", ""), ("shop/card.py", ""), ("shop/zebra.txt", "")]);
    for (tool, arguments) in changes_to("shop/carts.py").into_iter().skip(1) {
        project.refuses(tool, arguments, "Similar: shop/cart.py, shop/card.py");
    }
    project.refuses("read", json!({ "path": "shops/cart.py" }), "shops/cart.py does not exist. Similar: shop");
    project.refuses("grep", json!({ "pattern": "x", "path": "shpo" }), "Similar: shop");
}

#[test]
fn write_says_what_happened() {
    let project = Project::new();
    let reports = [
        ("one\n", "Created a/b/c.txt (4 bytes)."),
        ("one\n", "a/b/c.txt is unchanged: it already has this content (4 bytes)."),
        ("two", "Overwrote a/b/c.txt (3 bytes). It no longer ends with a newline."),
        ("\u{FEFF}two\r\n", "Overwrote a/b/c.txt (8 bytes). It now ends with a newline."),
        ("", "Overwrote a/b/c.txt (0 bytes)."),
    ];
    for (content, report) in reports {
        assert_eq!(project.success("write", json!({ "path": "a/b/c.txt", "content": content })), report);
        assert_eq!(project.read("a/b/c.txt"), content);
    }
    project.refuses("write", json!({ "path": "new/", "content": "" }), "directory");
    project.refuses("write", json!({ "path": "a/b/c.txt/d", "content": "" }), "that path is a file");
}

#[test]
fn write_keeps_the_form_that_read_does_not_show() {
    let big_endian = |text: &str| Vec::from_iter(utf16(text).chunks(2).flat_map(|pair| [pair[1], pair[0]]));
    let cases: [(Vec<u8>, Vec<u8>, &str); 6] = [
        ("a\r\n".into(), "é😀\r\nb\r\n".into(), "CRLF line endings"),
        ("\u{FEFF}a\n".into(), "\u{FEFF}é😀\nb\n".into(), "byte order mark"),
        ("\u{FEFF}a\r\n".into(), "\u{FEFF}é😀\r\nb\r\n".into(), "byte order mark and CRLF line endings"),
        (utf16("a\r\n"), utf16("é😀\r\nb\r\n"), "UTF-16LE and CRLF line endings"),
        (big_endian("a\n"), big_endian("é😀\nb\n"), "UTF-16BE"),
        ("a\r\n".repeat(3 << 20).into(), "é😀\r\nb\r\n".into(), "CRLF line endings"),
    ];
    let (project, call) = (Project::new(), json!({ "path": "f", "content": "é😀\nb\n" }));
    for (before, after, kept) in cases {
        let path = project.write("f", before);
        let advice = "To convert it, remove it in a call of its own, or use dos2unix or iconv.";
        let end = format!("({} bytes). It keeps its {kept}. {advice}", after.len());
        assert_eq!(project.success("write", call.clone()), format!("Overwrote f {end}"));
        assert_eq!(fs::read(path).unwrap(), after);
        assert_eq!(
            project.success("write", call.clone()),
            format!("f is unchanged: it already has this content {end}")
        );
    }
    project.write("f", utf16("é😀\na\n"));
    assert_eq!(changes_of(project.card("write", call).body)[0].hunks, "@@ -1,2 +1,2 @@\n \u{FEFF}é😀\n-a\n+b\n");
}

#[test]
fn write_names_the_changes_that_read_does_not_show() {
    let cases: [(&[u8], &str, &str); 6] = [
        (b"a\r\nb\n", "b\n", " Some of its lines ended in CRLF, and now all end in LF."),
        (b"\xEF\xBB\xBFa\n", "b\r\n", " It lost its byte order mark."),
        (&utf16("a\n"), "\u{FEFF}b\n", " It was in UTF-16LE, and is now in UTF-8."),
        (b"caf\xE9\n", "caf\u{E9}\n", " It was not valid UTF-8, and now is."),
        (b"\xEF\xBB\xBFa\r\n", "\u{FEFF}b\r\n", ""),
        (b"\0\xFF", "b\n", ""),
    ];
    let project = Project::new();
    for (before, content, remark) in cases {
        project.write("f", before);
        let report = project.success("write", json!({ "path": "f", "content": content }));
        assert_eq!(report, format!("Overwrote f ({} bytes).{remark}", content.len()));
        assert_eq!(project.read("f"), content);
    }
}

#[test]
fn write_creates_the_file_that_a_dangling_link_names() {
    let project = Project::new();
    symlink("real/file", project.path("link")).unwrap();
    project.success("write", json!({ "path": "link", "content": "x" }));
    assert!(project.path("link").is_symlink());
    assert_eq!(project.read("real/file"), "x");
}

#[test]
fn cards_show_the_change_on_disk() {
    for (tool, arguments) in changes_to("file") {
        let card = Project::with(&[("file", "old\n")]).card(tool, arguments);
        assert_eq!((card.subject.as_str(), card.note.as_str()), ("file", "+1 -1"));
        let expected =
            FileChange { path: "file".into(), added: 1, removed: 1, hunks: "@@ -1 +1 @@\n-old\n+new\n".into() };
        assert_eq!(changes_of(card.body), [expected]);
    }
}

#[test]
fn the_diff_of_a_loose_match_is_the_files_and_not_the_models() {
    let edit = json!({ "path": "file", "oldText": "a\nb\nc", "newText": "a\nB\nc" });
    let card = Project::with(&[("file", "a \nb\t\nc  \n")]).card("edit", edit);
    assert_eq!(changes_of(card.body)[0].hunks, "@@ -1,3 +1,3 @@\n a \n-b\t\n+B\n c  \n");
}

#[test]
fn a_diff_is_bounded_and_its_counts_are_not() {
    let lines = |count: usize| (0..count).map(|number| format!("line {number:020}\n")).collect::<String>();
    for (count, has_hunks) in [(10_000, true), (100_000, false)] {
        let card = Project::new().card("write", json!({ "path": "file", "content": lines(count) }));
        let change = changes_of(card.body).remove(0);
        assert_eq!((change.added, !change.hunks.is_empty()), (count, has_hunks));
        assert!(change.hunks.len() < 80 * 1024);
    }
    let large = lines(100_000);
    let change = super::diff::change(String::new(), large.as_bytes(), large.replace("050000", "x").as_bytes());
    assert!(change.hunks.starts_with("@@ -49998,7 +49998,7 @@"), "{}", change.hunks);
}

#[test]
fn cards_take_any_arguments_and_any_result() {
    let arguments = [
        json!(null),
        json!(7),
        json!("*** Begin Pa"),
        json!({}),
        json!({ "path": 1.5, "command": {}, "pattern": [], "edits": "[{", "input": false, "offset": 1e30 }),
    ];
    let odd = json!({ "changes": 1, "patch": 2, "diff": "é\n+\n-x y", "lastLine": 3, "outcome": "", "files": "" });
    let outputs = [None, Some(ToolOutput::default()), Some(ToolOutput::text("é\n1:x").with_details(odd))];
    for tool in super::all() {
        for (arguments, output) in arguments.iter().flat_map(|all| outputs.iter().map(move |output| (all, output))) {
            assert!(!tool.card(arguments, output.as_ref(), Path::new("/p")).label.is_empty());
        }
        let failed = tool.card(&json!({}), Some(&ToolOutput::error("Why.")), Path::new("/p"));
        assert_eq!(failed.body, CardBody::Output { text: "Why.".into() }, "{}", tool.name());
    }
    let wrong = tool("edit").card(&json!({ "file_path": "/p/src/a.rs", "nonsense": 1 }), None, Path::new("/p"));
    assert_eq!(wrong.subject, "src/a.rs");
}

#[test]
fn cards_read_the_results_that_pi_stored() {
    let card = |name: &str, arguments, output| tool(name).card(&arguments, Some(&output), Path::new("/p"));

    let bash = card("bash", json!({ "command": "make" }), ToolOutput::error("boom\n\nCommand exited with code 2"));
    assert_eq!((bash.outcome.as_str(), bash.body), ("exit 2", CardBody::Output { text: "boom".into() }));

    let page = ToolOutput::text("a: 1\nb\n\n[7 more lines in file. Use offset=5 to continue.]");
    let read = card("read", json!({ "path": "/p/x.yml", "offset": 3 }), page);
    assert_eq!(read.subject, "x.yml:3-4");
    assert_eq!(read.body, CardBody::Source { path: "x.yml".into(), first_line: 3, text: "a: 1\nb".into() });

    let hunks = "@@ -1,2 +1,3 @@\n a\n--- b\n+B\n+C\n@@ -10,1 +11,0 @@\n-z\n";
    let rows = "  1 a\n- 2 -- b\n+ 2 B\n+ 3 C\n    ...\n-10 z";
    for details in [json!({ "diff": rows }), json!({ "diff": rows, "patch": format!("===\n--- x\n+++ x\n{hunks}") })] {
        let edit = card("edit", json!({ "path": "x" }), ToolOutput::text("Replaced.").with_details(details));
        assert_eq!(edit.note, "+2 -2");
        assert_eq!(changes_of(edit.body)[0].hunks, hunks);
    }

    let write = card("write", json!({ "path": "x", "content": "hi" }), ToolOutput::text("Wrote."));
    assert_eq!(write.body, CardBody::Source { path: "x".into(), first_line: 1, text: "hi".into() });

    let grep = card("grep", json!({ "pattern": "x" }), ToolOutput::text("a:1: x\na-2- y\na:3: x\nb:1: x"));
    assert_eq!((grep.subject.as_str(), grep.note.as_str()), ("/x/ in .", "(2 files)"));
    assert_eq!(card("find", json!({}), ToolOutput::text("No files found matching pattern")).note, "(0 files)");
}

#[test]
fn ls_lists_names_in_order() {
    let project = Project::with(&[("b.txt", ""), ("A/x", ""), (".env", ""), ("c\n\x1b[2J", "")]);
    assert_eq!(project.success("ls", json!({})), ".env\nA/\nb.txt\nc\\n\\u{1b}[2J");
    let two = project.success("ls", json!({ "limit": 2 }));
    assert_eq!(two, ".env\nA/\n\n[Showing 2 of 4 entries. Raise limit for more.]");
    project.refuses("ls", json!({ "path": "b.txt" }), "not a directory");
}

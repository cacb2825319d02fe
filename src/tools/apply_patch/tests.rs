use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::parse::parse;
use crate::protocol::{Model, ToolCall};
use crate::tools::disk::written_paths;
use crate::tools::testing::{Project, seeded, tool};

fn patch(body: &str) -> Value {
    json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch\n") })
}

fn update(chunks: &str) -> Value {
    patch(&format!("*** Update File: f\n{chunks}"))
}

const TWINS: &str = "class A:\n  def run():\n    pass\nclass B:\n  def run():\n    pass\n";

#[test]
fn chunks_land_where_they_say() {
    let cases = [
        ("a\nb\nc\n", " a\n-b\n+B", "a\nB\nc\n"),
        ("a\n\nb\n", "@@\n a\n\n-b\n+B\n", "a\n\nB\n"),
        ("a\nx\nb\nx\n", "@@\n-b\n+B\n\n@@\n-x\n+X", "a\nx\nB\nX\n"),
        ("x\nx\n", "-x\n+y\n*** End of File", "x\ny\n"),
        ("a\n\nb\n", "+z\n", "a\n\nb\nz\n"),
        ("", "+z", "z\n"),
        ("\na\n", "+z\n ", "z\n\na\n"),
        ("a\nb\nc\n", "@@ a\n+x", "a\nx\nb\nc\n"),
        ("a\nb\n", "@@ a\n a\n-b\n+B", "a\nB\n"),
        ("a\nb\n", "@@\n+z\n@@\n-a\n+A", "A\nb\nz\n"),
        (TWINS, "@@ class B:\n-    pass\n+    b", "class A:\n  def run():\n    pass\nclass B:\n  def run():\n    b\n"),
        (
            TWINS,
            "@@ class A\n@@ def run():\n-    pass\n+    a",
            "class A:\n  def run():\n    a\nclass B:\n  def run():\n    pass\n",
        ),
        ("f:\n  a\n  b\n", "@@ f:\n-  a\n+  A\n@@ f:\n-  b\n+  B", "f:\n  A\n  B\n"),
        ("\u{FEFF}a \r\nb\r\nc\n", " a\n-b\n+B\n+C", "\u{FEFF}a \r\nB\r\nC\r\nc\n"),
        ("a\r\nb", " b\n+c", "a\r\nb\r\nc"),
        ("“a\u{A0}b”\nc\n", " \"a b\"\n-c\n+C", "“a\u{A0}b”\nC\n"),
        ("a\nb", "-a\n+A", "A\nb"),
        ("\tif a:\n\t\tb\n", "     if a:\n-        b\n+        c", "\tif a:\n\t\tc\n"),
        ("    a\n    b\n", "    a\n+    x\n    b", "    a\n    x\n    b\n"),
        ("a\n", "-a\r\n+b\r", "b\n"),
    ];
    for (before, chunks, after) in cases {
        let project = Project::with(&[("f", before)]);
        project.success("apply_patch", update(chunks));
        assert_eq!(project.read("f"), after, "{chunks}");
    }
}

#[test]
fn a_chunk_that_could_land_wrongly_is_refused() {
    let cases = [
        (TWINS, "-    pass\n+    x", "several places (lines 3, 6)"),
        (TWINS, "@@ def run():\n-    pass\n+    x", "several places (lines 3, 6)"),
        (TWINS, "@@ def run():\n+    x", "several places (lines 2, 5)"),
        ("a\nx\nx\n", "@@ a\n-x\n+y", "several places (lines 2, 3)"),
        (TWINS, "@@ class C:\n+x", "Failed to find context 'class C:'"),
        ("let total = 1;\n", "-let total = 2;\n+x", "Similar:\n1:let total = 1;"),
        ("a\nb\n", "-b\n+B\n@@\n-a\n+A", "chunk 2: Failed to find expected lines"),
        ("a\nb\n", "-a\n+A\n*** End of File", "not at its end"),
        ("a\n", "-a\n+a", "changes nothing"),
    ];
    for (before, chunks, cause) in cases {
        let project = Project::with(&[("f", before)]);
        project.refuses("apply_patch", update(chunks), cause);
        assert_eq!(project.read("f"), before);
    }
}

#[test]
fn a_malformed_patch_names_its_line() {
    let cases = [
        (json!({ "input": "```\n*** Begin Patch\n*** End Patch\n```" }), "first line"),
        (json!({ "input": "*** Begin Patch\n*** Delete File: f" }), "last line"),
        (json!({ "input": "*** Begin Patch" }), "last line"),
        (patch(""), "no operations"),
        (patch("Here you go:"), "line 2: 'Here you go:' is not a valid hunk header"),
        (patch("*** Add File: g\n+a\n\n+b"), "line 4: Every line of an added file"),
        (patch("*** Update File: f"), "is empty"),
        (patch("*** Add File: \n+a"), "path is empty"),
        (update("--- a/f\n+++ b/f\n-a"), "line 3: '---' and '+++'"),
        (update("@@ -1,2 +1,2 @@\n-a"), "line 3: '@@' takes no line numbers"),
        (update("-a\néa"), "line 4: Unexpected line"),
        (update("@@"), "does not contain any lines"),
    ];
    let project = Project::with(&[("f", "a\n")]);
    for (arguments, cause) in cases {
        project.refuses("apply_patch", arguments, cause);
    }
}

#[test]
fn files_are_added_moved_and_deleted() {
    let project = Project::with(&[("run.sh", "a\n"), ("gone", "x\ny\n"), ("plain", "p\n"), ("@scope/a", "")]);
    fs::set_permissions(project.path("run.sh"), Permissions::from_mode(0o755)).unwrap();
    symlink("plain", project.path("link")).unwrap();
    let arguments = patch(
        "*** Add File: @new/a\n+1\n\n*** Add File: \"@scope/b\"\n*** Delete File: gone\n*** Delete File: link\n\
         *** Update File: run.sh\n*** Move to: bin/run\n-a\n+b\n*** Update File: plain\n*** Move to: renamed",
    );
    let output = project.call("apply_patch", arguments.clone());
    let report =
        "Added new/a\nAdded @scope/b\nDeleted gone\nDeleted link\nMoved run.sh to bin/run\nMoved plain to renamed";
    assert_eq!(output.to_text(), report);
    assert_eq!(["new/a", "@scope/b", "bin/run", "renamed"].map(|name| project.read(name)), ["1\n", "", "b\n", "p\n"]);
    assert_eq!(project.path("bin/run").metadata().unwrap().mode() & 0o777, 0o755);
    assert_eq!(project.success("ls", json!({})), "@scope/\nbin/\nnew/\nrenamed");
    assert_eq!(tool("apply_patch").card(&arguments, Some(&output), &project.path(".")).note, "(6 files) +2 -3");
}

#[test]
fn operations_on_one_file_build_on_each_other_under_any_name() {
    let project = Project::with(&[("dir/f", "1\n2\n3\n4\n"), ("g", "old\n")]);
    symlink("dir/f", project.path("soft")).unwrap();
    symlink("dir", project.path("alias")).unwrap();
    fs::hard_link(project.path("dir/f"), project.path("hard")).unwrap();
    let report = project.success(
        "apply_patch",
        patch(
            "*** Update File: dir/f\n-1\n+a\n*** Update File: soft\n-2\n+b\n*** Update File: hard\n-3\n+c\n\
             *** Update File: alias/f\n-4\n+d\n*** Delete File: g\n*** Add File: g\n+new\n\
             *** Add File: alias/h\n+x\n*** Update File: dir/h\n*** Move to: i\n-x\n+y\n*** Update File: i\n+z",
        ),
    );
    assert_eq!(report, "Updated dir/f\nUpdated g\nAdded i");
    assert_eq!(["hard", "g", "i"].map(|name| project.read(name)), ["a\nb\nc\nd\n", "new\n", "y\nz\n"]);
}

#[test]
fn a_file_that_is_deleted_and_added_again_keeps_its_mode_and_form_but_a_link_does_not() {
    let project = Project::with(&[("run", "\u{feff}old\r\n"), ("shared", "old\n")]);
    fs::set_permissions(project.path("run"), Permissions::from_mode(0o700)).unwrap();
    symlink("shared", project.path("soft")).unwrap();
    fs::hard_link(project.path("shared"), project.path("hard")).unwrap();
    let names = ["run", "soft", "hard"];
    let deleted = names.map(|name| format!("*** Delete File: {name}")).join("\n");
    let added = names.map(|name| format!("*** Add File: {name}\n+new")).join("\n");
    let report = project.success("apply_patch", patch(&format!("{deleted}\n{added}")));
    assert!(report.starts_with("Updated run. It keeps its byte order mark and CRLF line endings."), "{report}");
    assert_eq!(names.map(|name| project.read(name)), ["\u{feff}new\r\n", "new\n", "new\n"]);
    assert_eq!(project.path("run").metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(project.read("shared"), "old\n");
}

#[test]
fn a_patch_that_fails_anywhere_leaves_everything_as_it_was() {
    let earlier = "*** Update File: a\n-a\n+A\n*** Delete File: b\n*** Add File: x/y/new\n+n\n\
                   *** Update File: c\n*** Move to: z/c\n-c\n+C";
    let endings = [
        ("*** Add File: a\n+again", "a already exists"),
        ("*** Update File: z/c\n*** Move to: a", "a already exists"),
        ("*** Update File: b\n+more", "deleted or moved earlier"),
        ("*** Delete File: missing", "does not exist"),
        ("*** Delete File: folder", "is a directory"),
        ("*** Delete File: folder/binary", "is binary, which a patch cannot delete. Use rm."),
        ("*** Add File: new/\n+x", "names a directory"),
        ("*** Update File: a\n*** Move to: new/", "names a directory"),
        // These two fail only on the disk, after the earlier steps have been taken.
        ("*** Add File: a/below\n+x", "that path is a file"),
        ("*** Add File: x/y\n+x", "is a directory"),
    ];
    let project = Project::with(&[("a", "a\n"), ("b", "b\n"), ("c", "c\n"), ("folder/binary", "\0")]);
    let before = project.tree();
    for (ending, cause) in endings {
        project.refuses("apply_patch", patch(&format!("{earlier}\n{ending}")), cause);
        assert_eq!(project.tree(), before, "{ending}");
    }
}

#[test]
fn a_file_too_large_for_a_patch_gets_the_command_that_does_the_job() {
    let project = Project::with(&[("big", &"a\n".repeat(5 << 20))]);
    for (operation, command) in
        [("Delete File: big", "rm"), ("Update File: big\n*** Move to: b", "mv"), ("Update File: big\n+b", "sed")]
    {
        project.refuses("apply_patch", patch(&format!("*** {operation}")), &format!("such as {command}."));
    }
}

#[test]
fn models_trained_on_patches_prefer_them() {
    let cases = [
        ("openai-codex", "", "anything", true),
        ("x", "openai-codex-responses", "y", true),
        ("OpenAI", "", "GPT-oss", true),
        ("azure-openai", "", "o3-mini", true),
        ("openrouter", "", "openai/o4", true),
        ("github-copilot", "", "gpt-next", true),
        ("gateway", "", "gpt-5.5", true),
        ("bedrock", "", "us.anthropic.claude-opus-5-v1:0", true),
        ("openrouter", "", "anthropic/claude-sonnet-10.1", true),
        ("anthropic", "", "claude-opus-4-8", false),
        ("anthropic", "", "claude-3-5-sonnet-20241022", false),
        ("anthropic", "", "claude-sonnet-20250101", false),
        ("github-copilot", "", "gemini-3", false),
        ("openai", "", "omni", false),
        ("local", "openai-completions", "eleutherai/gpt-neo", false),
    ];
    assert_eq!(tool("apply_patch").variant_of(), Some("edit"));
    for (provider, api, id, expected) in cases {
        let model = Model { provider: provider.into(), api: api.into(), id: id.into(), ..Model::default() };
        assert_eq!(tool("apply_patch").is_preferred_by(&model), expected, "{provider}/{id}");
    }
}

fn patch_line() -> impl Strategy<Value = String> {
    let markers = ["*** Update File: f", "*** Add File: g", "*** Delete File: f", "*** Move to: g", "*** End of File"];
    prop_oneof![
        1 => prop::sample::select(markers.to_vec()).prop_map(String::from),
        2 => "@@( [ab])?",
        12 => "[ +-] ?[ab]?",
        1 => "[é*@ -]{0,4}",
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_patch_made_from_two_texts_turns_one_into_the_other(
        rows in prop::collection::vec(("[ ]|[ ]|[-+]", "[ \t]{0,2}[a@*+é-]{0,3}"), 1..14),
        ending in "\r?\n",
    ) {
        let rows: Vec<(String, String)> =
            rows.into_iter().enumerate().map(|(index, (sign, text))| (sign, format!("{text}{index}."))).collect();
        let side = |other: &str| -> String {
            let kept = rows.iter().filter(|(sign, _)| sign != other).map(|(_, text)| format!("{text}{ending}"));
            format!("top{ending}{}", kept.collect::<String>())
        };
        prop_assume!(side("+") != side("-"));
        // A chunk for each run of changes, with the one line before it as context.
        let mut chunks = String::new();
        let mut context = Some("top");
        for (sign, text) in &rows {
            if sign == " " {
                context = Some(text);
            } else {
                chunks.extend(context.take().map(|context| format!("@@\n {context}\n")));
                chunks += &format!("{sign}{text}\n");
            }
        }
        let project = Project::with(&[("f", &side("+"))]);
        project.success("apply_patch", update(&chunks));
        prop_assert_eq!(project.read("f"), side("-"));
    }

    #[test]
    fn any_patch_applies_or_changes_nothing(lines in prop::collection::vec(patch_line(), 1..8), text in "[ab \n]{0,12}") {
        let arguments = update(&lines.join("\n"));
        if let Err(error) = parse(arguments["input"].as_str().unwrap()) {
            let number = error.to_string().split([' ', ':']).nth(5).unwrap().parse::<usize>().unwrap();
            prop_assert!((2..=lines.len() + 3).contains(&number), "{error}");
        }
        let project = Project::with(&[("f", &text)]);
        let before = project.tree();
        let output = project.call("apply_patch", arguments);
        prop_assert!(!output.to_text().contains("panicked"), "{}", output.to_text());
        prop_assert_eq!(output.is_error, project.tree() == before);
    }
}

#[test]
fn a_move_writes_both_of_its_paths() {
    let arguments = update("*** Move to: g");
    let call = ToolCall { name: "apply_patch".into(), arguments: arguments.clone(), ..ToolCall::default() };
    assert_eq!(written_paths(&call), ["f", "g"]);
    assert_eq!(Project::with(&[("f", "a\n")]).card("apply_patch", arguments).subject, "f");
}

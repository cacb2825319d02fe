use proptest::prelude::*;
use serde_json::{Value, json};

use crate::tools::testing::{Project, seeded};

fn one(old: &str, new: &str) -> Value {
    json!({ "path": "f", "edits": [{ "oldText": old, "newText": new }] })
}

#[test]
fn every_byte_outside_the_match_survives() {
    let cases = [
        ("a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n"),
        ("a\r\nb\nc\r\nd\n", "b\n", "b\nx\n", "a\r\nb\nx\r\nc\r\nd\n"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", "a\r\nb\nC\r\nd\n"),
        ("\u{FEFF}a\nb", "a\nb", "x\ny", "\u{FEFF}x\ny"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a\rb\r\n", "b", "c", "a\rc\r\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("x = $1\n", "$1", "$& \\n", "x = $& \\n\n"),
    ];
    for (before, old, new, after) in cases {
        let project = Project::with(&[("f", before)]);
        let report = project.success("edit", one(old, new));
        assert_eq!(project.read("f"), after);
        assert!(!report.contains("not exact"), "{report}");
    }
}

#[test]
fn a_loose_match_is_reported_and_fits_the_file() {
    let cases = [
        ("trailing", "k  \na \nb\t\nc \n", "a\nb\nc", "a\nB\nc", "k  \na \nB\nc \n"),
        ("trailing", "a \nb", "a\nb\n", "a\nB\n", "a \nB"),
        ("trailing", "a\nb \nc\n", "b\n", "", "a\nc\n"),
        ("indentation", "    if a:\n        b\n", "if a:\n    b", "if a:\n    c\nd", "    if a:\n        c\n    d\n"),
        ("indentation", "if a:\n  b\n", "  if a:\n    b", "  if a:\n    c", "if a:\n  c\n"),
        ("indentation", "\ta {\n\t\tb\n", "    a {\n        b", "    a {\n            c", "\ta {\n\t\t\tc\n"),
        ("indentation", "\ta\n", "    a", "    a {\n        b", "\ta {\n\t\tb\n"),
        ("indentation", "  a \n    b\n", "a\n    b", "a\n    c", "  a \n    c\n"),
        ("whitespace ignored", "x  =  1\ny  =  2\n", "x = 1\ny = 2", "x = 1\ny = 3", "x  =  1\ny = 3\n"),
        ("escapes", "say(\"a\")\nb\n", "say(\\\"a\\\")\\nb", "c", "c\n"),
        ("at its ends", "let a = 1;", "a = 1;\n", "a = 2;\n", "let a = 2;"),
        (
            "curly",
            "He said “it’s fine” – twice.\n",
            "\"it's fine\" -",
            "\"it's good\" -",
            "He said “it’s good” – twice.\n",
        ),
        (
            "block",
            "fn a() {\n  // adds the totals up\n  one();\n}\n",
            "fn a() {\n  // adds the total up\n  one();\n}",
            "fn a() {\n  // adds the total up\n  two();\n}",
            "fn a() {\n  // adds the totals up\n  two();\n}\n",
        ),
    ];
    for (leniency, before, old, new, after) in cases {
        let project = Project::with(&[("f", before)]);
        let report = project.success("edit", one(old, new));
        assert_eq!(project.read("f"), after, "{report}");
        assert!(report.contains("not exact") && report.contains(leniency), "{report}");
    }
}

#[test]
fn what_could_change_the_wrong_thing_is_refused() {
    let twins = "if a {\n  limit(100);\n  go();\n}\nif a {\n  limit(101);\n  go();\n}\n";
    let cases = [
        ("x\ny\nx\n", "x", "z", "several places (lines 1, 3)"),
        ("aaa", "aa", "b", "several places"),
        // A looser stage would have found one of these alone.
        ("  a\n  b\n\ta\n\tb\n", "a\nb", "c", "several places (lines 1, 3)"),
        (twins, "if a {\n  limit(102);\n  go();\n}", "if a {\n  limit(102);\n  stop();\n}", "several places"),
        ("{\n  limit(1000);\n}\n", "{\n  limit(1001);\n}", "{\n  limit(5);\n}", "not found"),
        ("{\n  delete(all);\n  a();\n}\n", "{\n  count(rows);\n  a();\n}", "{\n  count(rows);\n  b();\n}", "not found"),
        ("max = 10\n", " x = 1\n", " x = 2\n", "not found"),
        ("a\n      b\n c\n", "a\n b\n  c", "a\n b\n     d", "indented otherwise"),
        ("    f(a, b)\n", "f(a,  b)", "if c:\n    f(a, b)", "indented otherwise"),
        ("a\nb\n", "a\\nb", "a\\nc", "literal \\n"),
        ("the cafe\u{301} is open\n", "the café is open", "x", "combining characters"),
        ("cafe\u{301}\nx\n", "café", "tea", "Its accents are separate"),
        ("a\nカ\u{3099}ス\n", "ガス", "b", "Its accents are separate"),
        ("café\nx\n", "cafe\u{301}", "tea", "accents that you gave are separate"),
        ("x\na\rb and the rest of a line that is like nothing\n", "a\nb", "c", "carriage returns"),
        ("first line\rsecond line\r", "first line\nsecond line", "x", "carriage returns"),
        ("a\n", "", "b", "is empty"),
        ("a\n", "a", "a", "are the same"),
        ("a \n", "a\n", "a \n", "leave it as it is"),
        ("one\ntwo\n", "1:one\n2:two", "x", "line numbers"),
        ("total = 22\n", "total = 11", "total = 22", "made already"),
        (
            "a\nlet total = price * count;\n",
            "let total = price * amount;",
            "",
            "Similar:\n2:let total = price * count;",
        ),
    ];
    for (before, old, new, cause) in cases {
        let project = Project::with(&[("f", before)]);
        project.refuses("edit", one(old, new), cause);
        assert_eq!(project.read("f"), before);
    }
}

#[test]
fn edits_match_the_original_and_apply_together_or_not_at_all() {
    let project = Project::with(&[("f", "a\nb\nc\n")]);
    let edits = |pairs: &[(&str, &str)]| {
        let edits: Vec<Value> = pairs.iter().map(|(old, new)| json!({ "oldText": old, "newText": new })).collect();
        json!({ "path": "f", "edits": edits })
    };
    project.refuses("edit", edits(&[("a", "x"), ("x", "y")]), "edits[1].oldText was not found");
    project.refuses("edit", edits(&[("a\nb", "x"), ("b\nc", "y")]), "edits[0] and edits[1] overlap");
    project.refuses("edit", edits(&[("a", "x"), ("a", "x")]), "are the same");
    let output = project.call("edit", edits(&[("c", "z"), ("a", "cc\nd")]));
    assert_eq!(output.to_text(), "Edited f: 2 replacements, now at lines 1-2, 4.");
    assert_eq!(project.read("f"), "cc\nd\nb\nz\n");
    assert_eq!(output.details["diff"], "-1 a\n+1 cc\n+2 d\n 2 b\n-3 c\n+4 z");
    assert_eq!(output.details["firstChangedLine"], 1);
}

#[test]
fn replace_all_takes_every_match_but_no_mere_likeness() {
    let all = |old, new| json!({ "path": "f", "oldText": old, "newText": new, "replaceAll": true });
    let project = Project::with(&[("f", "aaaaa\n  x\n  y\n\tx\n\ty\n{\n  the first of them\n  z\n}\n")]);
    project.success("edit", all("aa", "b"));
    project.success("edit", all("x\ny", "x\nY"));
    project.refuses("edit", all("{\n  the first of the\n  z\n}", "{\n  the first of the\n  Z\n}"), "not found");
    assert_eq!(project.read("f"), "bba\n  x\n  Y\n\tx\n\tY\n{\n  the first of them\n  z\n}\n");
}

/// An indentation, a text, trailing whitespace and a line ending.
fn lines() -> impl Strategy<Value = Vec<(String, String, String, &'static str)>> {
    prop::collection::vec((" {0,4}", "[a-cé語’]{0,4}", "[ \t]{0,2}", prop::sample::select(vec!["\n", "\r\n"])), 3..9)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn changing_one_line_of_a_block_changes_only_that_line(
        lines in lines(),
        bom in "\u{FEFF}?",
        changed in any::<prop::sample::Index>(),
        has_final_break: bool,
        drops_trailing: bool,
        margin in " {0,3}",
    ) {
        let changed = changed.index(lines.len());
        let body = |index: usize, is_new: bool| {
            let (indent, text, trailing, _) = &lines[index];
            if is_new && index == changed { format!("{indent}new") } else { format!("{indent}<{index}{text}>{trailing}") }
        };
        let file = |is_new| {
            let text: String = (0..lines.len()).map(|index| format!("{margin}{}{}", body(index, is_new), lines[index].3)).collect();
            format!("{bom}{}", if has_final_break { &text } else { text.trim_end_matches(['\r', '\n']) })
        };
        let as_typed = |is_new| {
            let typed = (0..lines.len()).map(|index| body(index, is_new));
            typed.map(|line| if drops_trailing { line.trim_end().to_owned() } else { line }).collect::<Vec<_>>().join("\n")
        };
        let project = Project::with(&[("f", &file(false))]);
        project.success("edit", one(&as_typed(false), &as_typed(true)));
        // An exact match may end before the last line's trailing whitespace, which then stays.
        let comparable = |text: String| if changed + 1 == lines.len() { text.trim_end().to_owned() } else { text };
        prop_assert_eq!(comparable(project.read("f")), comparable(file(true)));
    }

    #[test]
    fn any_edit_is_made_as_the_text_says_or_leaves_the_file_alone(
        before in "[ab’' \t\n\\\\]{0,24}",
        old in "[ab’' \t\n\\\\]{1,6}",
        new in "[abc \n]{0,5}",
        replace_all: bool,
    ) {
        let project = Project::with(&[("f", &before)]);
        let output = project.call("edit", json!({ "path": "f", "oldText": old, "newText": new, "replaceAll": replace_all }));
        let after = project.read("f");
        prop_assert!(!output.to_text().contains("panicked"), "{}", output.to_text());
        prop_assert_eq!(output.is_error, after == before);
        if !output.is_error && before.contains(&old) {
            prop_assert!(replace_all || before.matches(&old).count() == 1);
            prop_assert_eq!(after, before.replace(&old, &new));
        } else if !output.is_error {
            prop_assert!(output.to_text().contains("not exact"));
        }
    }
}

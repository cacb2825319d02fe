use serde_json::{Value, json};

use crate::tools::testing::tool;

#[track_caller]
fn normalizes(name: &str, given: Value, expected: &Value) {
    assert_eq!(tool(name).normalize(given.clone()).as_ref(), Ok(expected), "from {given}");
    assert_eq!(tool(name).normalize(expected.clone()).as_ref(), Ok(expected), "a second pass changed it");
}

#[test]
fn other_spellings_become_the_declared_ones() {
    let cases = [
        ("bash", json!({ "cmd": "ls", "timeoutMs": 1500 }), json!({ "command": "ls", "timeout": 1.5 })),
        ("bash", json!({ "command": "ls", "timeout_ms": "2000" }), json!({ "command": "ls", "timeout": 2 })),
        ("bash", json!({ "command": "ls", "description": "List", "timeout": null }), json!({ "command": "ls" })),
        ("bash", json!({ "command": ["sh", "-c", "a b"] }), json!({ "command": "sh -c 'a b'" })),
        ("bash", json!("[ -f x ]"), json!({ "command": "[ -f x ]" })),
        ("bash", json!(r#"{"command":"ls"}"#), json!({ "command": "ls" })),
        ("read", json!({ "file_path": "a", "start": "3", "end": 5 }), json!({ "path": "a", "offset": 3, "limit": 3 })),
        ("read", json!({ "filePath": "a", "end_line": 5.0 }), json!({ "path": "a", "limit": 5 })),
        ("read", json!({ "path": "a", "file": "a", "limit": "" }), json!({ "path": "a" })),
        ("write", json!({ "path": "a", "file_text": 42 }), json!({ "path": "a", "content": "42" })),
        ("write", json!({ "path": "a", "content": "{\"a\":1}" }), json!({ "path": "a", "content": "{\"a\":1}" })),
        ("apply_patch", json!({ "patch_text": "p" }), json!({ "input": "p" })),
        ("apply_patch", json!("p"), json!({ "input": "p" })),
        ("ls", json!(null), json!({})),
        (
            "glob",
            json!({ "pattern": "*", "exclude": "[0-9]", "head_limit": "5", "pathFormat": "'absolute'" }),
            json!({ "pattern": "*", "exclude": ["[0-9]"], "limit": 5, "pathFormat": "absolute" }),
        ),
        ("glob", json!({ "pattern": "*", "exclude": "[\"a\"]" }), json!({ "pattern": "*", "exclude": ["a"] })),
        (
            "grep",
            json!({ "pattern": 404, "-i": "True", "-A": 1, "-B": "2", "-n": true, "output_mode": "\"content\"" }),
            json!({ "pattern": "404", "ignoreCase": true, "context": 2, "outputMode": "content" }),
        ),
        (
            "grep",
            json!({ "pattern": "x", "caseInsensitive": false, "matchAcrossLines": 1, "include": "*.rs" }),
            json!({ "pattern": "x", "ignoreCase": false, "multiline": true, "glob": "*.rs" }),
        ),
    ];
    for (name, given, expected) in cases {
        normalizes(name, given, &expected);
    }
}

#[test]
fn edits_come_in_many_forms() {
    let edit = json!({ "oldText": "a\n\tb", "newText": "" });
    let raw = "{\"oldText\": \"a\n\tb\", \"newText\": \"\"}";
    let forms = [
        json!({ "edits": edit }),
        json!({ "edits": edit.to_string() }),
        json!({ "edits": [edit.to_string()] }),
        json!({ "edits": json!([edit]).to_string() }),
        json!({ "edits": json!([edit.to_string()]).to_string() }),
        json!({ "edits": raw }),
        json!({ "edits": [raw] }),
        json!({ "edits": format!("\n[{raw}]\n") }),
        json!({ "edits": [{ "old_string": "a\n\tb", "newString": "", "replaceAll": null }] }),
        json!({ "edits": [edit], "oldText": "", "newText": null }),
        json!({ "edits": [], "old_str": "a\n\tb", "new_str": "" }),
        edit.clone(),
    ];
    for mut form in forms {
        form["path"] = "f".into();
        normalizes("edit", form, &json!({ "path": "f", "edits": [edit] }));
    }
}

#[test]
fn wrong_arguments_are_refused_with_the_reason() {
    let cases = [
        ("read", json!({ "path": "a", "ofset": 1 }), "no parameter \"ofset\". Did you mean \"offset\"?"),
        ("bash", json!({ "command": "ls", "workdir": "x" }), "The parameters are: command, timeout, background."),
        ("read", json!({ "path": null }), "\"path\" is required"),
        ("read", json!({ "path": "a", "file_path": "b" }), "given twice"),
        ("read", json!({ "path": "a", "start": 5, "end": 4 }), "5 or more"),
        ("read", json!({ "path": "a", "offset": -1 }), "whole number"),
        ("read", json!({ "path": "a", "limit": 1.5 }), "whole number"),
        ("read", json!([1]), "JSON object"),
        ("bash", json!({ "command": "ls", "timeout": 0 }), "above 0"),
        ("bash", json!({ "command": "ls", "timeout": "inf" }), "above 0"),
        ("write", json!({ "path": "a", "content": 1.10 }), "must be a string"),
        ("write", json!({ "path": "a", "content": { "a": 1 } }), "must be a string"),
        ("grep", json!({ "pattern": "x", "literal": "maybe" }), "true or false"),
        ("grep", json!({ "pattern": "x", "outputMode": "lines" }), "one of: files_with_matches, content, count"),
        ("edit", json!({ "path": "a", "edits": [] }), "at least one"),
        ("edit", json!({ "path": "a", "edits": "[{\"oldText\": \"a\", \"newText\": \"b" }), "list of objects"),
        ("edit", json!({ "path": "a", "edits": [{ "oldText": "a" }] }), "\"edits[0].newText\" is required"),
        ("edit", json!({ "path": "a", "edits": [{ "oldTxt": "a" }] }), "Did you mean \"oldText\"?"),
    ];
    for (name, given, reason) in cases {
        let error = tool(name).normalize(given).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

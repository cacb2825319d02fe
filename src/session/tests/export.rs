use super::*;
use crate::protocol::{CardBody, FileChange, ToolCall, ToolCard, ToolOutput};
use crate::session::export;

fn cards(call: &ToolCall, output: Option<&ToolOutput>) -> ToolCard {
    let subject = call.arguments["path"].as_str().unwrap_or_default().to_owned();
    let body = match call.arguments["hunks"].as_str() {
        Some(hunks) => CardBody::Changes { files: vec![FileChange { hunks: hunks.into(), ..FileChange::default() }] },
        None => CardBody::Output { text: output.map(ToolOutput::to_text).unwrap_or_default() },
    };
    ToolCard { label: call.name.clone(), subject, body, ..ToolCard::default() }
}

#[test]
fn jsonl_has_the_current_branch_with_all_it_holds() {
    let unknown = entry("from_the_future", "x", "a", json!({ "payload": 1 }));
    let mut session = Saved::new(&[user("a", ""), reply("aside", "a"), unknown.clone(), reply("b", "x")]).open();
    let written = parsed(str::from_utf8(&export::jsonl(&mut session).unwrap()).unwrap());
    assert_eq!((&written[0]["id"], &written[1..]), (&json!("s1"), &[user("a", ""), unknown, reply("b", "x")][..]));
}

#[test]
fn only_the_newest_code_of_a_long_session_is_highlighted() {
    let listing = |id: &str, parent: &str| {
        let mut entry = reply(id, parent);
        entry["message"]["content"][0]["text"] = format!("```rust\nfn {id}() {{}}\n```").into();
        entry
    };
    let prompts = (1..=500).map(|number| user(&format!("p{number}"), &format!("p{}", number - 1)));
    let entries = Vec::from_iter([listing("p0", "")].into_iter().chain(prompts).chain([listing("newest", "p500")]));
    let page = export::html(&mut Saved::new(&entries).open(), &cards);
    assert!(page.contains("<code>fn p0() {}\n</code>") && page.contains("\"syntax-function\">newest<"));
    assert!(page.contains("<title>p1</title>"));
}

#[test]
fn the_page_shows_everything_once_and_in_order() {
    let mut session = Saved::new(&[
        user("first-prompt", ""),
        call("first-call", "first-prompt", "read", json!({})),
        result("first-result", "first-call"),
        reply("left-behind", "first-result"),
        call("second-call", "first-result", "edit", json!({ "hunks": "@@ -7,2 +9,2 @@\n same\n-old\n+new\n" })),
        call("third-call", "second-call", "read", json!({})),
        result("third-result", "third-call"),
        compaction("the-summary", "third-result", "the-summary"),
    ])
    .open();
    let page = export::html(&mut session, &cards);
    let mut rest = page.split_once("<main>").unwrap().1;
    for part in [
        "first-prompt",
        "first-call",
        "first-result",
        "no result",
        "<div class=\"removed\"><i>8</i><span>-old",
        "<div class=\"added\"><i>10</i><span>+new",
        "third-result",
        "the-summary",
        "Another branch",
        "left-behind",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part} is missing or out of order in {page}")).1;
        assert!(!rest.contains(part), "{part} is repeated");
    }
}

#[test]
fn nothing_in_a_session_becomes_markup() {
    const MARKUP: &str = "\"'></title><script>alert(1)</script><img src=http://x.invalid/a>\x1b]0;t\x07";
    let text = json!({ "type": "text", "text": format!("{MARKUP} ![a](http://x.invalid/b) [b](javascript:alert(1))") });
    let images = [("image/png", MARKUP), (MARKUP, "AAAA"), ("image/svg+xml", "AAAA")]
        .map(|(kind, data)| json!({ "type": "image", "mimeType": kind, "data": data }));
    let thinking = json!({ "type": "thinking", "thinking": MARKUP });
    let failed = json!({ "role": "assistant", "content": [text, thinking], "provider": MARKUP, "stopReason": "error", "errorMessage": MARKUP });
    let header = json!({ "type": "session", "version": 3, "id": MARKUP, "cwd": MARKUP, "timestamp": MARKUP });
    let saved = Saved::bytes(lines(&[
        header,
        message("a", "", json!({ "role": "user", "content": [text, images[0], images[1], images[2]] })),
        call("b", "a", MARKUP, json!({ "path": MARKUP })),
        result(MARKUP, "b"),
        call("c", MARKUP, "edit", json!({ "hunks": format!("@@ {MARKUP}\n+{MARKUP}") })),
        message("d", "c", json!({ "role": "bashExecution", "command": MARKUP, "output": MARKUP })),
        entry("custom_message", "e", "d", json!({ "customType": MARKUP, "content": MARKUP, "display": true })),
        entry("label", "f", "e", json!({ "targetId": "a", "label": MARKUP })),
        entry("session_info", "g", "f", json!({ "name": MARKUP })),
        message("h", "g", failed),
    ]));
    let page = export::html(&mut saved.open(), &cards);
    for live in ["<script", "<img src", "src=\"http", "href=\"javascript", "data:image/svg", "\x1b", "\"'>"] {
        assert!(!page.contains(live), "{live:?} in {page}");
    }
    assert!(page.contains("&lt;script&gt;") && page.contains("content=\"default-src 'none';"));
}

#[test]
fn the_path_picks_the_format_and_is_never_the_sessions_own() {
    let saved = Saved::new(&[user("a", "")]);
    let (dir, before) = (saved.dir.path(), saved.text());
    let write = |path: Option<&str>| export::write(&mut saved.open(), path.map(Into::into), dir, &cards);
    for (path, name, start) in [
        (None, "pim-session-session.html", "<!doctype"),
        (Some("out/page"), "out/page", "<!doctype"),
        (Some("out"), "out/pim-session-session.html", "<!doctype"),
        (Some("copy.jsonl"), "copy.jsonl", "{\"type\":\"session\""),
    ] {
        assert_eq!(write(path).unwrap(), dir.join(name));
        assert!(fs::read_to_string(dir.join(name)).unwrap().starts_with(start));
    }
    std::os::unix::fs::symlink(&saved.path, dir.join("link.html")).unwrap();
    assert!(write(Some("session.jsonl")).is_err() && write(Some("link.html")).is_err());
    assert_eq!(saved.text(), before);
    assert!(export::write(&mut Saved::new(&[]).open(), None, dir, &cards).is_err());
}

#[test]
fn only_an_earlier_export_or_an_empty_file_is_replaced_and_it_becomes_private() {
    use std::os::unix::fs::PermissionsExt;
    let saved = Saved::new(&[user("a", "")]);
    let dir = saved.dir.path();
    let write = |name: &str| export::write(&mut saved.open(), Some(name.into()), dir, &cards);
    for name in ["page.html", "copy.jsonl"] {
        let path = dir.join(name);
        fs::write(&path, "").unwrap();
        for _ in 0..2 {
            fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
            write(name).unwrap();
            assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        }
        let continued = fs::read_to_string(&path).unwrap() + "{\"type\":\"custom\"}\n";
        for mine in ["Mine", "One line\n", "Two\nlines\n", &continued] {
            fs::write(&path, mine).unwrap();
            assert!(write(name).unwrap_err().to_string().contains("is not an earlier export"));
            assert_eq!(fs::read_to_string(&path).unwrap(), mine);
        }
    }
}

use super::*;

#[test]
fn what_a_run_added_is_all_told_but_only_the_context_is_held() {
    let note = entry("custom_message", "n", "c", json!({ "customType": "note", "content": "n" }));
    let aside = message("s", "n", json!({ "role": "bashExecution", "command": "ls" }));
    let entries = [
        user("a", ""),
        user("b", "a"),
        reply("c", "b"),
        note,
        aside,
        reply("d", "s"),
        compaction("K", "d", "d"),
        reply("e", "K"),
    ];
    let added = Saved::new(&entries).open().added_since(Some("a"));
    assert_eq!(added.in_context.len(), 2);
    let told = json!(added);
    let text =
        |message: &Value| message["content"][0]["text"].as_str().or(message["content"].as_str()).unwrap().to_owned();
    assert_eq!(Vec::from_iter(told.as_array().unwrap().iter().map(text)), ["b", "c", "n", "d", "e"]);
}

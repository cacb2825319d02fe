//! Which tools the model is told of, and which it can reach.

use crate::support::*;

const CORE: &str = "bash read write edit apply_patch glob grep find ls";

/// Of the core tools.
fn declared(home: &Home, flags: &[&str]) -> String {
    home.server.then(Reply::text("Hello."));
    home.run(&[flags, &["--no-session", "-p", "go"]].concat()).success();
    let mut names = home.server.last_request().tool_names();
    names.retain(|name| CORE.split(' ').any(|core| core == name));
    names.sort();
    names.join(" ")
}

#[test]
fn flags_choose_the_tools() {
    let home = Home::new();
    for (flags, expected) in [
        (&[][..], "bash edit glob grep read write"),
        (&["--tools", "read, grep,find,ls"], "find grep ls read"),
        (&["-t", "g*"], "glob grep"),
        (&["--tools", "+ls,-write,-edit"], "bash glob grep ls read"),
        (&["--tools", "-bash"], "edit glob grep read write"),
        (&["-xt", "g*,bash"], "edit read write"),
        (&["--tools", "read,bash", "--exclude-tools", "bash"], "read"),
        (&["-nt"], ""),
        (&["-nbt"], ""),
        (&["--no-tools", "--tools", "+read"], "read"),
    ] {
        assert_eq!(declared(&home, flags), expected, "{flags:?}");
    }
}

#[test]
fn the_setting_chooses_the_default_tools_and_flags_outrank_it() {
    for (setting, flags, expected) in [
        (json!(["read", "bash", "+ls"]), &[][..], "bash ls read"),
        (json!(["+find", "-grep"]), &[], "bash edit find glob read write"),
        (json!([]), &[], ""),
        (json!(["read"]), &["--tools", "+bash"], "bash read"),
        (json!(["read"]), &["--tools", "write"], "write"),
    ] {
        let home = Home::new();
        home.set("defaultTools", setting.clone());
        assert_eq!(declared(&home, flags), expected, "{setting} {flags:?}");
    }
}

#[test]
fn a_model_gets_one_way_to_edit() {
    for (model, settings, expected) in [
        ("qwen3", json!({}), "edit"),
        ("gpt-5.5", json!({}), "apply_patch"),
        ("gpt-5.5", json!({ "editTool": { "mock/gpt-*": "edit" } }), "edit"),
        ("qwen3", json!({ "editTool": { "qwen3": "apply_patch" } }), "apply_patch"),
        ("gpt-5.5", json!({ "extensions": { "toggles": { "apply-patch": false } } }), "edit"),
        ("qwen3", json!({ "extensions": { "toggles": { "edit": false } } }), "apply_patch"),
    ] {
        let home = Home::new();
        home.use_model("openai-completions", json!({ "id": model }));
        home.write("~/.pim/settings.json", settings.to_string());
        assert_eq!(declared(&home, &["--model", model, "-xt", "bash,read,write,g*"]), expected, "{model} {settings}");
    }
}

#[test]
fn a_tool_that_is_out_cannot_be_called_by_name_or_through_its_variant() {
    let patch = json!({ "input": "*** Begin Patch\n*** Add File: made\n+x\n*** End Patch" });
    let switched_on = json!({ "extensions": { "toggles": { "apply-patch": true, "bash": true } } });
    for flags in [["--exclude-tools", "edit,bash"], ["--tools", "-edit,-bash"], ["--tools", "read"]] {
        let home = Home::new();
        home.write("~/.pim/settings.json", switched_on.to_string());
        home.server.script([Reply::bash("touch made").and_call("apply_patch", patch.clone()), Reply::text("Done.")]);
        home.run(&[&flags[..], &["-p", "go"]].concat()).success();
        assert!(!home.file("made").exists(), "{flags:?}");
        let results = home.server.last_request().tool_results();
        assert!(
            results.len() == 2 && results.iter().all(|result| result.starts_with("There is no tool")),
            "{results:?}"
        );
    }
}

#[test]
fn a_mistyped_or_mixed_list_is_reported() {
    let home = Home::new();
    assert!(home.run(&["--tools", "read,+bash", "-p", "go"]).failure().contains("not both"));
    assert!(home.run(&["--tools", "+g*", "-p", "go"]).failure().contains("--exclude-tools"));
    home.server.always(Reply::text("Hello."));
    for flags in [["--tools", "raed"], ["--tools", "-raed"], ["-xt", "raed"]] {
        assert!(home.run(&[&flags[..], &["-p", "go"]].concat()).stderr.contains("Did you mean \"read\"?"), "{flags:?}");
    }
    assert_eq!(home.run(&["-xt", "codemode", "-p", "go"]).stderr, "");
}

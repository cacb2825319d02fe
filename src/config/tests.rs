use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use tempfile::TempDir;

use super::support::{SETTINGS, Support};
use super::*;
use crate::protocol::{Object, QueueMode};

pub(super) const PI: &str = ".pi/agent/settings.json";
pub(super) const PIM: &str = ".pim/settings.json";
pub(super) const PROJECT: &str = "code/shop/.pi/settings.json";

/// A scratch home, whose working folder is `code/shop`.
pub(super) struct Home {
    pub path: PathBuf,
    pub env: Env,
    _scratch: TempDir,
}

impl Home {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(path.join("code/shop")).unwrap();
        Self { env: Env::from_iter([("HOME", &path)]), path, _scratch: scratch }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn json(&self, name: &str, value: Value) -> &Self {
        self.write(name, value.to_string())
    }

    fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path.join(name)).unwrap()).unwrap()
    }

    pub fn load_with(&self, options: Options) -> Config {
        Config::load(self.path.join("code/shop"), self.env.clone(), options)
    }

    pub fn load(&self) -> Config {
        self.load_with(Options::default())
    }

    pub fn approved(&self) -> Config {
        self.load_with(Options { approve: Some(true), ..Options::default() })
    }
}

#[track_caller]
pub(super) fn assert_warnings(warnings: &[String], parts: &[&str]) {
    assert_eq!(warnings.len(), parts.len(), "{warnings:#?}");
    for part in parts {
        assert!(warnings.iter().any(|warning| warning.contains(part)), "no {part:?} in {warnings:#?}");
    }
}

#[test]
fn an_empty_home_gives_the_defaults_and_stays_empty() {
    let home = Home::new();
    let config = home.load();
    assert_eq!((&config.settings, config.trust), (&Settings::default(), Trust::NotNeeded));
    assert_warnings(&[&config.warnings[..], &config.resources().warnings].concat(), &[]);
    assert_eq!(fs::read_dir(&home.path).unwrap().count(), 1);
}

#[test]
fn layers_merge_objects_and_replace_the_rest() {
    let home = Home::new();
    home.json(PI, json!({ "theme": "a", "shellPath": "/sh", "enabledModels": ["x"], "retry": { "maxRetries": 1, "baseDelayMs": 1 } }))
        .json(PIM, json!({ "theme": "b", "shellPath": null, "enabledModels": ["y"], "retry": { "maxRetries": 2 } }))
        .json(PROJECT, json!({ "theme": "c", "retry": { "enabled": false } }));
    assert_eq!(home.load().settings.theme.unwrap(), "b");
    let settings = home.approved().settings;
    assert_eq!((settings.theme.unwrap(), settings.shell_path), ("c".into(), None));
    assert_eq!(settings.enabled_models, ["y"]);
    assert_eq!(settings.retry, Retry { enabled: false, max_retries: 2, base_delay_ms: 1, ..Retry::default() });
}

#[test]
fn a_tool_list_of_modifiers_amends_and_any_other_replaces() {
    for (over, merged) in [
        (json!(["+ls", "-bash"]), json!(["read", "bash", "+ls", "-bash"])),
        (json!(["grep", "+ls"]), json!(["grep", "+ls"])),
        (json!([]), json!([])),
    ] {
        let home = Home::new();
        home.json(PI, json!({ "defaultTools": ["read", "bash"] })).json(PROJECT, json!({ "defaultTools": over }));
        assert_eq!(home.approved().setting(&["defaultTools"]), merged);
    }
}

#[test]
fn toggles_and_extension_lists_share_a_key_without_loss() {
    let home = Home::new();
    home.write("a.ts", "").write("b.ts", "").json(PI, json!({ "extensions": ["~/a.ts", "-builtin:mcp"] }));
    home.json(PIM, json!({ "extensions": { "toggles": { "tps": true } } }));
    home.json(PROJECT, json!({ "extensions": ["~/b.ts"] }));
    let config = home.approved();
    assert_eq!(config.setting(&["extensions", "toggles"]), json!({ "tps": true }));
    assert_warnings(&config.warnings, &[]);
    assert_eq!(Vec::from_iter(config.resources().extensions.iter().map(|found| &found.name)), ["b.ts", "a.ts"]);

    home.json(PIM, json!({ "extensions": ["~/a.ts"] }));
    config.save_setting(&["extensions", "toggles", "tps"], Some(json!(true))).unwrap();
    assert_eq!(home.read(PIM), json!({ "extensions": { "paths": ["~/a.ts"], "toggles": { "tps": true } } }));
}

#[test]
fn older_and_looser_spellings_are_understood() {
    for (written, key, value) in [
        (json!({ "queueMode": "all" }), "steeringMode", json!("all")),
        (json!({ "queueMode": "all", "steeringMode": "one-at-a-time" }), "steeringMode", json!("one-at-a-time")),
        (json!({ "retry": { "maxDelayMs": 5 } }), "retry.provider.maxRetryDelayMs", json!(5)),
        (json!({ "skills": { "enableSkillCommands": false } }), "enableSkillCommands", json!(false)),
        (json!({ "httpIdleTimeoutMs": "Disabled" }), "httpIdleTimeoutMs", json!(0)),
        (json!({ "httpIdleTimeoutMs": " 1500.9" }), "httpIdleTimeoutMs", json!(1500)),
        (json!({ "autocompleteMaxVisible": 99 }), "autocompleteMaxVisible", json!(20)),
        (json!({ "editorPaddingX": -1 }), "editorPaddingX", json!(0)),
        (json!({ "retry": { "baseDelayMs": 2e3, "maxRetries": 5.0 } }), "retry.maxRetries", json!(5)),
        (json!({ "quietStartup": "header" }), "quietStartup", json!("header")),
        (json!({ "notify": false }), "notify", json!("off")),
        (json!({ "nerdFont": true }), "nerdFont", json!(true)),
    ] {
        let config = Home::new().json(PI, written).load();
        assert_eq!(config.setting(&Vec::from_iter(key.split('.'))), value, "{key}");
        assert_warnings(&config.warnings, &[]);
    }
}

#[test]
fn an_invalid_value_is_named_and_the_rest_is_kept() {
    let home = Home::new();
    home.json(PI, json!({ "steeringMode": "all" })).json(
        PIM,
        json!({
            "steeringMode": "each", "defaultModel": "m", "retry": 3, "enabledModels": ["a", 1, "b"], "packages": [{}],
            "compaction": { "preset": 60, "reserveTokens": -1, "keepRecentTokens": 7 }, "skills": "~/skills",
            "extensions": { "toggles": { "tps": true, "footer": "no" } }, "thinkingBudgets": { "huge": 1, "low": 2 },
        }),
    );
    let Config { settings, warnings, .. } = home.load();
    let named = ["steeringMode", "retry", "enabledModels[1]", "packages[0]", "compaction.preset", "skills"];
    let more = ["compaction.reserveTokens", "extensions.toggles.footer", "thinkingBudgets.huge"];
    assert_warnings(&warnings, &[&named[..], &more].concat());
    assert_eq!((settings.steering_mode, settings.default_model.unwrap()), (QueueMode::All, "m".into()));
    assert_eq!(settings.enabled_models, ["a", "b"]);
    assert_eq!(settings.compaction, Compaction { keep_recent_tokens: 7, ..Compaction::default() });
    assert_eq!((settings.extensions.toggles.len(), settings.thinking_budgets.len()), (1, 1));
}

#[test]
fn any_value_of_any_setting_leaves_the_others_alone() {
    let home = Home::new();
    let wrong = [json!(null), json!(-1.5), json!("?"), json!([[]]), json!([1, 2]), json!({ "?": [] }), json!(true)];
    for (key, _) in SETTINGS.iter().filter(|(key, _)| *key != "defaultModel") {
        for value in &wrong {
            let mut values = Object::from_iter([("defaultModel".to_owned(), json!("kept"))]);
            json::set(&mut values, &Vec::from_iter(key.split('.')), Some(value.clone()));
            let config = home.json(PI, values.into()).load();
            assert_eq!(config.settings.default_model.as_deref(), Some("kept"), "{key} = {value}");
        }
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "{\r\n // mine\r\n \"defaultModel\": \"é//x\", /* too */\r\n}\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), text.replace('\n', "").into_bytes(), utf16] {
        let config = Home::new().write(PI, bytes).load();
        assert_eq!(config.settings.default_model.unwrap(), "é//x");
        assert_warnings(&config.warnings, &[]);
    }
    assert_warnings(&Home::new().write(PI, " \n").load().warnings, &[]);
    assert_warnings(&Home::new().write(PI, b"{\"theme\": \"caf\xe9\"}").load().warnings, &["Save it as UTF-8"]);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_never_overwritten() {
    for (text, line) in [("{\n\"a\": 1\n\"b\": 2}", 2), ("{\n\n\"a\": tru }", 3), ("\n[1]", 2), ("{\"a\": \"x", 1)] {
        let home = Home::new();
        let config = home.json(PI, json!({ "theme": "kept" })).write(PIM, text).load();
        let place = format!("{PIM}:{line}:");
        assert_warnings(&config.warnings, &[&place]);
        assert_eq!(config.settings.theme.as_deref(), Some("kept"));
        let refusal = config.save_setting(&["theme"], Some(json!("new"))).unwrap_err().to_string();
        assert!(refusal.contains(&place), "{refusal}");
        assert_eq!(fs::read_to_string(home.path.join(PIM)).unwrap(), text);
    }
}

#[test]
fn a_restraint_that_cannot_be_read_is_not_done_without() {
    let flood = json!({ "sandbox": "on", "enabledModels": vec![1; 30] }).to_string();
    for (text, key) in [
        (r#"{"safety": "ask" "theme": "a"}"#, "safety"),
        (r#"{"sandbox" "on"}"#, "sandbox"),
        ("{sandbox: true}", "sandbox"),
        (r#"{"extensions": {"toggles": {"bash": false}}"#, "extensions.toggles"),
        (r#"{"safety": "strikt"}"#, "safety"),
        (r#"{"sandbox": 1}"#, "sandbox"),
        (r#"{"Sandbox": "on"}"#, "sandbox"),
        (r#"{"defaultTools": "read"}"#, "defaultTools"),
        (r#"{"extensions": {"toggles": {"bash": "off"}}}"#, "extensions.toggles"),
        (r#"{"images": {"blockImages": "true"}}"#, "images.blockImages"),
        (&flood, "sandbox"),
        ("{\0\"\0s\0", "safety"),
    ] {
        for file in [PI, PIM, PROJECT] {
            let refusal = Home::new().write(file, text).approved().require_restraints().unwrap_err().to_string();
            assert!(refusal.contains(file) && refusal.contains(&format!("the {key} setting")), "{text}: {refusal}");
        }
    }
    for text in [r#"{"web": {"denyHosts": ["a", ["b"]]}}"#, r#"{"web": {"readers": "none"}}"#, r#"{"httpProxy": 1}"#] {
        assert!(Home::new().write(PIM, text).load().require_restraints().is_err(), "{text}");
        assert!(Home::new().write(PROJECT, text).approved().require_restraints().is_ok(), "{text}");
    }
}

#[test]
fn a_fault_that_lifts_no_restraint_holds_nothing_up() {
    let of_an_extension = [r#"{"sandbox": {"enabled": true}}"#, r#"{"sandbox": {"enabled": true} oops"#];
    let others = [
        r#"{"packages": ["npm:sandbox", "pi-sandbox", "./safety"], "sandboxWritable": [] oops"#,
        r#"{"safety": "ask", "sandbox": true, "theme": 1}"#,
        r#"{"safety": null, "defaultTools": ["read", 1]}"#,
    ];
    for text in of_an_extension.iter().chain(&others) {
        assert!(Home::new().write(PI, text).write(PROJECT, text).approved().require_restraints().is_ok(), "{text}");
        assert_eq!(Home::new().write(PIM, text).load().require_restraints().is_ok(), others.contains(text), "{text}");
    }
}

#[test]
fn the_users_own_file_settles_what_is_lost_in_pi_s_and_a_projects_does_not() {
    let home = Home::new();
    home.json(PI, json!({ "sandbox": "docker" })).json(PROJECT, json!({ "sandbox": "off" }));
    assert!(home.approved().require_restraints().is_err());
    assert!(home.json(PIM, json!({ "sandbox": "off" })).approved().require_restraints().is_ok());
}

#[test]
fn a_default_trust_that_cannot_be_read_is_to_ask() {
    for text in [r#"{"defaultProjectTrust": "nevr"}"#, r#"{"defaultProjectTrust": "never""#] {
        let home = Home::new();
        let config =
            home.json(PI, json!({ "defaultProjectTrust": "always" })).write(PIM, text).write(PROJECT, "{}").load();
        assert!(config.trust == Trust::Undecided && config.require_restraints().is_ok(), "{text}");
    }
}

#[test]
fn what_is_not_a_small_file_is_refused_without_reading_it() {
    let home = Home::new();
    home.write(PI, "").write(".pim/x", "");
    fs::File::create(home.path.join(PI)).unwrap().set_len(1 << 40).unwrap();
    nix::unistd::mkfifo(&home.path.join(PIM), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert_warnings(&home.load().warnings, &["larger than 16 MiB", "not a regular file"]);
}

#[test]
fn saving_is_private_checked_and_leaves_pi_alone() {
    let home = Home::new();
    let config = home.json(PI, json!({ "theme": "pi" })).load();
    config.save_setting(&["compaction", "preset"], Some(json!(50))).unwrap();
    assert_eq!(config.reload().settings.compaction.preset, Some(50));
    assert_eq!(fs::metadata(home.path.join(PIM)).unwrap().permissions().mode() & 0o777, 0o600);
    let refusal = config.save_setting(&["compaction", "preset"], Some(json!(51))).unwrap_err();
    assert_eq!(refusal.to_string(), "Cannot set compaction.preset: expected 25, 50 or 75.");
    config.save_setting(&["compaction", "preset"], None).unwrap();
    assert_eq!((home.read(PIM), home.read(PI)), (json!({}), json!({ "theme": "pi" })));
}

#[test]
fn savers_at_once_keep_each_others_keys_unknown_keys_and_a_symlink() {
    let home = Home::new();
    home.json("dotfiles/pim.json", json!({ "other": { "key": null }, "mouse": "invalid" })).write(".pim/x", "");
    symlink("../dotfiles/pim.json", home.path.join(PIM)).unwrap();
    std::thread::scope(|threads| {
        for number in 0..16 {
            let config = home.load();
            threads.spawn(move || {
                config.save_setting(&["extensions", "toggles", &number.to_string()], Some(json!(true))).unwrap();
            });
        }
    });
    let saved = home.read("dotfiles/pim.json");
    assert_eq!(saved["extensions"]["toggles"].as_object().unwrap().len(), 16);
    assert_eq!((&saved["other"], &saved["mouse"]), (&json!({ "key": null }), &json!("invalid")));
    assert!(home.path.join(PIM).is_symlink());
}

#[test]
fn settings_that_pim_lacks_are_named_once_and_typos_are_pointed_out() {
    let home = Home::new();
    let fine = json!({ "transport": "sse", "lastChangelogVersion": "1.11.0", "myExtension": { "theme": 1 } });
    assert_warnings(&home.json(PI, fine).load().warnings, &[]);
    home.json(PI, json!({ "tuiMode": "regular", "notices": { "cacheMisses": true, "cacheWarming": false } }));
    assert_warnings(&home.load().warnings, &["settings: notices.cacheMisses, tuiMode. "]);
    home.json(PIM, json!({ "tuiMode": null, "notices": null, "defaultmodel": "x", "retry": { "maxRetris": 1 } }));
    assert_warnings(&home.load().warnings, &["the nearest is defaultModel", "the nearest is retry.maxRetries"]);
}

#[test]
fn the_support_table_and_the_settings_agree() {
    let defaults: Object = serde_json::from_value(serde_json::to_value(Settings::default()).unwrap()).unwrap();
    let elsewhere = ["packages", "skills", "prompts", "themes", "queueMode", "retry.maxDelayMs"];
    let read_by_pi = ["npmCommand", "codemode.mode", "codemode.inlineBudget"];
    for (key, support) in SETTINGS.iter().filter(|(key, _)| !elsewhere.contains(key) && !read_by_pi.contains(key)) {
        let is_read = json::get(&defaults, &Vec::from_iter(key.split('.'))).is_some();
        assert_eq!(is_read, !matches!(support, Support::Absent(..) | Support::PiOnly), "{key}");
    }
    let is_listed = |name: &str| SETTINGS.iter().any(|(key, _)| *key == name);
    for (name, value) in &defaults {
        let inner = Vec::from_iter(value.as_object().into_iter().flat_map(Object::keys));
        let has_row = |key: &&String| {
            let key = format!("{name}.{key}");
            is_listed(&key) || SETTINGS.iter().any(|(deeper, _)| deeper.starts_with(&format!("{key}.")))
        };
        assert!(is_listed(name) || !inner.is_empty() && inner.iter().all(has_row), "the table lacks some of {name}");
    }
}

#[test]
fn flags_beat_variables_and_variables_beat_settings() {
    let mut home = Home::new();
    home.env.set("PI_CODING_AGENT_DIR", "~/pi");
    home.env.set("PIM_HOME_DIR", "~/own");
    home.json("pi/settings.json", json!({ "sessionDir": "logs" }));
    home.json("own/settings.json", json!({ "theme": "saved" }));
    assert_eq!(home.load().session_dir(), Some(home.path.join("code/shop/logs")));
    home.env.set("PI_CODING_AGENT_SESSION_DIR", "/variable");
    assert_eq!(home.load().session_dir(), Some("/variable".into()));
    let (agent_dir, session_dir, use_theme) = (Some("/agent".into()), Some("/flag".into()), Some("given".into()));
    let config = home.load_with(Options { agent_dir, session_dir, use_theme, ..Options::default() });
    assert_eq!((config.session_dir(), config.agent_dir), (Some("/flag".into()), "/agent".into()));
    assert_eq!(config.settings.theme.unwrap(), "given");
}

#[test]
fn a_project_cannot_set_what_is_the_users_alone() {
    let home = Home::new();
    home.json(PROJECT, json!({ "httpProxy": "http://127.0.0.1:1", "defaultProjectTrust": "always" }));
    assert_eq!(home.load().trust, Trust::Undecided);
    let config = home.approved();
    assert_eq!(config.settings, Settings::default());
    assert_warnings(&config.warnings, &["httpProxy is ignored", "defaultProjectTrust is ignored"]);
}

#[test]
fn trust_comes_from_the_flag_then_the_nearest_decision_then_the_default() {
    for (approve, saved, default, trust) in [
        (None, [None, None], "ask", Trust::Undecided),
        (None, [None, None], "always", Trust::Trusted),
        (None, [None, None], "never", Trust::Refused),
        (None, [Some(true), None], "never", Trust::Trusted),
        (None, [Some(true), Some(false)], "always", Trust::Refused),
        (Some(true), [None, Some(false)], "never", Trust::Trusted),
        (Some(false), [None, Some(true)], "always", Trust::Refused),
    ] {
        let home = Home::new();
        let key = |folder| home.path.join(folder).display().to_string();
        home.json(
            ".pi/agent/trust.json",
            json!({ key("code"): saved[0], key("code/shop"): saved[1], key("co"): true }),
        );
        home.json(PI, json!({ "defaultProjectTrust": default })).json(PROJECT, json!({ "sessionDir": "here" }));
        let config = home.load_with(Options { approve, ..Options::default() });
        assert_eq!(config.trust, trust, "{approve:?} {saved:?} {default}");
        assert_eq!(config.session_dir().is_some(), trust == Trust::Trusted);
    }
}

#[test]
fn a_broken_trust_file_trusts_nothing() {
    let home = Home::new();
    home.json(PI, json!({ "defaultProjectTrust": "always" })).write(PROJECT, "{}");
    let config = home.write(".pi/agent/trust.json", "{\n\"/a\": \"yes\"}").load();
    assert_eq!((config.trust, config.settings.default_project_trust), (Trust::Refused, DefaultTrust::Ask));
    assert_warnings(&config.warnings, &["trust.json:2:"]);
}

#[test]
fn an_answer_holds_for_this_run_and_is_saved_if_asked() {
    for (answer, now, next_run) in [
        (TrustAnswer::Trust, Trust::Trusted, Trust::Trusted),
        (TrustAnswer::TrustParent, Trust::Trusted, Trust::Trusted),
        (TrustAnswer::TrustThisRun, Trust::Trusted, Trust::Undecided),
        (TrustAnswer::Refuse, Trust::Refused, Trust::Refused),
        (TrustAnswer::RefuseThisRun, Trust::Refused, Trust::Undecided),
    ] {
        let home = Home::new();
        let config = home.write(PROJECT, "{}").write("code/other/.pi/SYSTEM.md", "").load();
        let of_a_session = config.clone();
        assert_eq!(config.answer_trust(answer).unwrap().trust, now);
        assert_eq!((of_a_session.reload().trust, home.load().trust), (now, next_run), "{answer:?}");
        let sibling = Config::load(home.path.join("code/other"), config.env, config.options);
        assert_eq!(sibling.trust == Trust::Trusted, answer == TrustAnswer::TrustParent);
    }
}

mod any_size;

use std::sync::Arc;

use serde_json::{Value, json};

use super::resume::age;
use super::settings::{SETTINGS, Values};
use super::*;
use crate::config::support::{self, Support};
use crate::features::session_commands::SessionCommands;
use crate::protocol::*;
use crate::tui::rig::Rig;
use crate::tui::{MouseButton, MouseKind};

async fn enter<'a>(rig: &'a mut Rig, line: &str) -> &'a mut Rig {
    rig.type_text(line).settle().await.press("enter").settle().await
}

fn selected(rig: &mut Rig) -> String {
    rig.screen().lines().find(|row| row.starts_with(" ▸")).expect("nothing is selected").to_owned()
}

/// What was sent of one type, as JSON.
fn sent(rig: &mut Rig, kind: &str) -> Vec<Value> {
    rig.sent().iter().map(|command| json!(command)).filter(|command| command["type"] == kind).collect()
}

fn saved(rig: &Rig) -> Value {
    std::fs::read(rig.home().join(".pim/settings.json"))
        .map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap())
}

fn with_models() -> Rig {
    let model = |provider, id, window: u64, [input, output]: [f64; 2]| -> Arc<Model> {
        let cost = json!({ "input": input, "output": output });
        serde_json::from_value(json!({ "provider": provider, "id": id, "contextWindow": window, "cost": cost }))
            .unwrap()
    };
    let models = vec![
        model("anthropic", "claude-sonnet", 1_000_000, [3.0, 15.0]),
        model("local", "qwen3", 200_000, [0.0, 0.0]),
        model("openai", "gpt-mini", 400_000, [0.25, 2.0]),
        model("openrouter", "gpt-mini", 400_000, [0.3, 2.5]),
    ];
    let mut rig = Rig::new(80, 24);
    rig.answer(move |command| match command {
        Command::Models => Some(models.clone().into()),
        Command::SetModel { provider, id } => {
            models.iter().find(|model| model.provider == *provider && model.id == *id).cloned().map(Into::into)
        }
        _ => None,
    });
    rig
}

fn with_tree() -> Rig {
    let entry = |id: &str, parent: &str, message: Value| json!({ "type": "message", "id": id, "parentId": parent, "message": message });
    let said = |role: &str, text: &str| json!({ "role": role, "content": text });
    let call = json!([{ "type": "toolCall", "id": "c", "name": "bash", "arguments": { "command": "pytest -q" } }]);
    let entries = vec![
        entry("ask", "", said("user", "The discount test fails.\nFix it.")),
        entry("call", "ask", json!({ "role": "assistant", "content": call, "stopReason": "toolUse" })),
        entry(
            "ran",
            "call",
            json!({ "role": "toolResult", "toolCallId": "c", "content": "1 failed", "isError": true }),
        ),
        entry("found", "ran", said("assistant", "The percentage is used as a fraction.")),
        entry("round", "found", said("user", "Round the price")),
        entry("rounded", "round", said("assistant", "Rounded.")),
        entry("divide", "found", said("user", "<skill name=\"fix\">\nBe brief.\n</skill>\n\nDivide by 100")),
        entry("divided", "divide", said("assistant", "All tests pass.\n\n## Now\n```python\nx = 1 / 100\n```")),
        json!({ "type": "label", "id": "mark", "parentId": "divided", "targetId": "found", "label": "cause" }),
    ];
    let stored = StoredEntries::of(&entries, "mark");
    let mut rig = Rig::new(80, 24);
    rig.answer(move |command| match command {
        Command::Entries { .. } => Some(stored.clone().into()),
        Command::Navigate { target_id, .. } => {
            Some(Reply::Draft((target_id == "round").then(|| "Round the price".into())))
        }
        _ => None,
    });
    rig
}

fn with_sessions(sessions: &[(&str, &str, i64)]) -> Rig {
    let mut rig = Rig::new(80, 24);
    let (cwd, config) = (rig.cwd(), rig.cx().config.clone());
    let folder = crate::session::store::dir_for(&config, &cwd);
    std::fs::create_dir_all(&folder).unwrap();
    for (place, (prompt, name, hours_ago)) in sessions.iter().enumerate() {
        let then = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(hours_ago * 60 + 5);
        let message = |role, text| json!({ "role": role, "content": [{ "type": "text", "text": text }], "timestamp": then.as_millisecond() });
        let lines = [
            json!({ "type": "session", "version": 3, "id": format!("s{place}"), "timestamp": then, "cwd": cwd }),
            json!({ "type": "message", "id": "a", "parentId": null, "timestamp": then, "message": message("user", *prompt) }),
            json!({ "type": "message", "id": "b", "parentId": "a", "timestamp": then, "message": message("assistant", "It is done.") }),
            json!({ "type": "session_info", "id": "c", "parentId": "b", "timestamp": then, "name": name }),
        ];
        std::fs::write(folder.join(format!("{place}.jsonl")), lines.map(|line| format!("{line}\n")).concat()).unwrap();
    }
    rig
}

#[test]
fn the_manual_lists_every_command() {
    let row = |name: &str, hint: &str, description: &str| {
        format!("| `/{}` | {description} |", format!("{name} {hint}").trim())
    };
    let mut of_features = crate::engine::Feature::commands(&SessionCommands);
    of_features.sort_by(|a, b| a.name.cmp(&b.name));
    let expected: Vec<String> = (BUILT_IN.iter().map(|command| row(command.name, command.hint, command.description)))
        .chain(of_features.iter().map(|command| row(&command.name, &command.argument_hint, &command.description)))
        .collect();
    let (commands, _) = include_str!("../../../../docs/commands.md").split_once("\n## Completion").unwrap();
    assert_eq!(Vec::from_iter(commands.lines().filter(|line| line.starts_with("| `/"))), expected);
    assert!(ONLY_IN_PI.iter().all(|(name, _)| commands.contains(&format!("`/{name}`"))));
}

#[tokio::test]
async fn a_line_that_cannot_run_says_why_and_stays_in_the_composer() {
    for (line, reason) in [
        ("/modle x", "Did you mean /model?"),
        ("/zzz x", "There is no command /zzz"),
        ("/share x", "does not have Pi's /share"),
        ("/new feature please", "takes nothing after it"),
        ("/import", "Write it as /import <path>"),
    ] {
        let mut rig = Rig::new(120, 24);
        assert!(enter(&mut rig, line).await.screen().contains(reason), "{}", rig.screen());
        assert_eq!(rig.cx().draft(), line);
        assert!(sent(&mut rig, "prompt").is_empty());
    }
}

#[tokio::test]
async fn an_unknown_command_points_to_trust_only_where_the_folder_s_files_are_off() {
    for (file, is_off) in [("shop/.pi/skills/demo/SKILL.md", true), ("shop/notes.md", false)] {
        let mut rig = Rig::with_files(120, 24, &[(file, "---\ndescription: Shows\n---\nShow it.")]);
        let screen = enter(&mut rig, "/skill:demo now").await.screen();
        assert!(screen.contains("There is no command /skill:demo"), "{screen}");
        assert_eq!(screen.contains("only after /trust"), is_off, "{screen}");
    }
}

#[tokio::test]
async fn paths_and_templates_are_prompts() {
    for line in ["/usr/bin/x crashes", "/tmp is full", "/notes.txt is odd", "// a comment", "/ x", "/review it"] {
        let mut rig = Rig::with_files(80, 24, &[(".pi/agent/prompts/review.md", "Review $1")]);
        assert_eq!(sent(enter(&mut rig, line).await, "prompt")[0]["input"]["text"], line);
    }
}

#[tokio::test]
async fn a_feature_s_command_runs_in_the_session() {
    let mut rig = Rig::new(80, 24);
    rig.answer(|command| match command {
        Command::SlashCommands => Some(vec![SlashCommand { name: "name".into(), ..SlashCommand::default() }].into()),
        Command::Slash { arguments, .. } => Some(Reply::Text(Some(format!("Named {arguments}.")))),
        _ => None,
    });
    assert!(enter(&mut rig, "/name  the big one").await.screen().contains("Named the big one."));
}

#[tokio::test]
async fn models_are_listed_with_price_and_window() {
    let mut rig = with_models();
    rig.press("ctrl+l").settle().await.snapshot("models");
    rig.type_text("router mini").press("ctrl+s").settle().await;
    assert_eq!(
        sent(&mut rig, "set_model"),
        [json!({ "type": "set_model", "provider": "openrouter", "id": "gpt-mini" })]
    );
    assert_eq!(saved(&rig), json!({ "defaultProvider": "openrouter", "defaultModel": "gpt-mini" }));
}

#[tokio::test]
async fn what_is_typed_while_a_list_loads_is_its_query() {
    for (mut rig, command, query, row) in [
        (with_models(), "/model", "sonnet", "claude-sonnet"),
        (with_models(), "/scoped-models", "sonnet", "claude-sonnet"),
        (with_tree(), "/tree", "pytest", "pytest -q"),
        (with_tree(), "/fork", "round", "Round the price"),
    ] {
        run(command, rig.cx());
        assert!(selected(rig.type_text(query).settle().await).contains(row), "{command}");
        assert_eq!(rig.cx().draft(), "");
    }
}

#[tokio::test]
async fn only_a_name_that_fits_one_model_switches_at_once() {
    let mut rig = with_models();
    run("/model gpt-mini", rig.cx());
    assert!(rig.settle().await.screen().contains("Models 2/4"));
    assert!(sent(&mut rig, "set_model").is_empty());
    run("/model openai/gpt-mini:low", rig.press("escape").cx());
    assert_eq!(sent(rig.settle().await, "set_model")[0]["provider"], "openai");
    assert_eq!(sent(&mut rig, "set_thinking_level")[0]["level"], "low");
}

#[tokio::test]
async fn scoped_models_are_toggled_and_ordered() {
    let mut rig = with_models();
    enter(&mut rig, "/scoped-models").await.press("down enter down down enter alt+up").snapshot("scoped-models");
    assert_eq!(
        sent(&mut rig, "set_scoped_models").last().unwrap()["patterns"],
        json!(["openai/gpt-mini", "local/qwen3"])
    );
    assert_eq!(saved(&rig), Value::Null);
    rig.type_text("qwen").press("ctrl+x ctrl+s").settle().await;
    assert_eq!(saved(&rig), json!({ "enabledModels": ["openai/gpt-mini"] }));
}

#[tokio::test]
async fn a_level_is_chosen_by_clicking_twice() {
    let mut rig = Rig::new(80, 24);
    enter(&mut rig, "/thinking").await.snapshot("thinking");
    let row = rig.screen().lines().position(|row| row.contains("For hard problems")).unwrap() as u16;
    assert!(sent(rig.mouse(MouseKind::Down(MouseButton::Left), 5, row), "set_thinking_level").is_empty());
    assert_eq!(sent(rig.mouse(MouseKind::Down(MouseButton::Left), 5, row), "set_thinking_level")[0]["level"], "high");
}

#[tokio::test]
async fn a_theme_is_previewed_and_restored_or_kept() {
    let mut rig = Rig::with_files(120, 24, &[(".pim/themes/torn.toml", "[styles")]);
    enter(&mut rig, "/theme").await.snapshot("themes");
    assert_eq!(rig.type_text("pim-light").cx().theme.name(), "pim-light");
    assert!(rig.press("ctrl+u").type_text("torn").screen().contains("torn.toml:1"), "{}", rig.screen());
    assert_eq!(rig.press("escape").cx().theme.name(), "pim-dark");
    let screen = enter(&mut rig, "/theme nope/pim-dusk").await.screen();
    assert!(screen.contains("no theme \"nope\"") && !screen.contains("Using"), "{screen}");
    assert!(enter(&mut rig, "/theme torn").await.screen().contains("torn.toml:1"), "{}", rig.screen());
    assert_eq!(saved(&rig), Value::Null);
    assert_eq!(enter(&mut rig, "/theme pim-li").await.cx().theme.name(), "pim-light");
    assert_eq!(saved(&rig), json!({ "theme": "pim-light" }));
}

#[tokio::test]
async fn a_feature_that_the_session_refuses_turns_back() {
    let mut rig = Rig::new(120, 24);
    rig.change_state(|state| {
        state.features.push(FeatureInfo { name: "tps".into(), description: "Report speed".into(), enabled: false });
    });
    enter(&mut rig, "/pim").await.snapshot("features");
    rig.refuse("Not here.", |command| matches!(command, Command::SetFeature { .. }));
    assert!(selected(rig.type_text("speed").press("enter")).contains("● tps"));
    assert!(selected(rig.settle().await).contains("○ tps"));
    assert_eq!(sent(&mut rig, "set_feature"), [json!({ "type": "set_feature", "name": "tps", "enabled": true })]);
}

#[tokio::test]
async fn every_listed_setting_is_honoured_and_takes_its_values() {
    let mut rig = Rig::new(80, 24);
    for setting in SETTINGS {
        let support = support::SETTINGS.iter().find(|(key, _)| *key == setting.key).map(|(_, support)| support);
        assert!(matches!(support, Some(Support::Same | Support::Different(_) | Support::Added)), "{}", setting.key);
        let words = match setting.values {
            Values::OneOf(words) => words,
            Values::Number => "0 7",
            Values::Text => "7 ~/bin/sh",
            Values::Keymap | Values::Theme => continue,
        };
        for word in words.split(' ') {
            save(&[(&setting.keys(), setting.read(word))], rig.cx()).unwrap();
        }
    }
}

#[tokio::test]
async fn a_setting_changes_in_place() {
    let mut rig = Rig::new(80, 24);
    enter(&mut rig, "/settings").await.snapshot("settings");
    assert!(selected(rig.type_text("keymap").press("enter").settle().await).ends_with("vim"));
    assert!(rig.cx().keymap.is_modal());
    rig.press("enter ctrl+u")
        .type_text("maxRetries")
        .press("enter ctrl+u")
        .type_text("-1")
        .press("enter")
        .snapshot("setting-refused");
    assert!(selected(rig.press("ctrl+u 9 enter").settle().await).ends_with('9'));
    assert_eq!(saved(&rig), json!({ "keymap": "default", "retry": { "maxRetries": 9 } }));
}

#[tokio::test]
async fn a_setting_that_the_project_overrules_says_so() {
    let files = [
        (".pim/settings.json", r#"{"defaultProjectTrust":"always"}"#),
        ("shop/.pi/settings.json", r#"{"theme":"dark"}"#),
    ];
    let mut rig = Rig::with_files(120, 24, &files);
    assert!(enter(&mut rig, "/theme pim-light").await.screen().contains("Saved, but here the project's"));
}

#[tokio::test]
async fn the_context_is_drawn_to_scale() {
    let parts = [("System prompt", 600), ("Tools", 1_400), ("Messages", 21_000), ("Tool results", 48_000)];
    let parts = parts.map(|(name, tokens)| (name.to_owned(), tokens)).into();
    let breakdown = ContextBreakdown { parts, window: 200_000, compacts_at: Some(183_616) };
    let mut rig = Rig::new(80, 24);
    rig.answer(move |command| matches!(command, Command::Context).then(|| breakdown.clone().into()));
    enter(&mut rig, "/context").await.snapshot("context");
    assert_eq!(saved(rig.press("up enter")), json!({ "compaction": { "preset": 75 } }));
    enter(&mut rig, "/context default").await;
    assert_eq!(rig.cx().config.settings.compaction.preset, None);
}

#[tokio::test]
async fn sessions_are_listed_filtered_and_deleted() {
    let mut rig =
        with_sessions(&[("Fix the discount test", "", 2), ("Add a \x1b[2Jtax table", "Taxes\x1b]0;x\x07", 50)]);
    enter(&mut rig, "/resume").await.snapshot("sessions");
    assert!(selected(rig.press("ctrl+n")).contains("Taxes␛]0;x␇"));
    rig.press("ctrl+d").snapshot("session-delete");
    assert!(rig.press("down enter").settle().await.screen().contains("No named sessions"));
    rig.press("ctrl+n ctrl+r").type_text("Pricing").snapshot("session-rename");
    assert!(selected(rig.press("enter").settle().await).contains("Pricing"));
}

#[tokio::test]
async fn the_latest_session_other_than_the_open_one_is_selected() {
    for (open, expected) in [("0.jsonl", "Second"), ("1.jsonl", "First"), ("unsaved.jsonl", "First")] {
        let mut rig = with_sessions(&[("First", "", 1), ("Second", "", 2), ("Third", "", 3)]);
        let (cwd, config) = (rig.cwd(), rig.cx().config.clone());
        rig.change_state(|state| state.file = Some(crate::session::store::dir_for(&config, &cwd).join(open)));
        assert!(selected(enter(&mut rig, "/resume").await).contains(expected), "{open}");
        // A list that is filled again keeps what the user has moved to.
        let moved_to = selected(rig.press("down")).split_whitespace().nth(1).unwrap().to_owned();
        assert!(moved_to != expected && selected(rig.press("ctrl+p")).contains(&moved_to), "{}", rig.screen());
    }
}

#[tokio::test]
async fn earlier_prompts_are_searched_without_repeats_and_bare_commands() {
    let sent = [
        ("/a", "Round the price"),
        ("/a", "/model sonnet"),
        ("/b", "Add a tax table"),
        ("/a", "Round the price"),
        ("/a", "/model"),
    ];
    let history = sent.map(|(cwd, text)| format!("{}\n", json!({ "cwd": cwd, "text": text }))).concat();
    let mut rig = Rig::with_files(80, 24, &[(".pim/history.jsonl", &history)]);
    assert!(rig.press("ctrl+r").screen().contains("Earlier prompts 3"), "{}", rig.screen());
    for row in ["Round the price", "Add a tax table", "/model sonnet"] {
        assert!(selected(&mut rig).contains(row), "{}", rig.screen());
        rig.press("down");
    }
    assert!(rig.type_text("table tax").screen().contains("Earlier prompts 1/3"), "{}", rig.screen());
    assert_eq!(rig.press("enter").settle().await.cx().draft(), "Add a tax table");
}

#[tokio::test]
async fn a_skill_is_listed_as_it_was_typed() {
    let skill = format!("<skill name=\"fix\">\n{}\n</skill>\n\nthe test", "Be brief. ".repeat(200));
    let mut rig = with_sessions(&[(&skill, "", 1)]);
    assert!(selected(enter(&mut rig, "/resume").await).contains("/skill:fix the test"));
}

#[tokio::test]
async fn a_session_whose_folder_is_gone_asks_where_to_go_on() {
    let mut rig = with_sessions(&[("Fix it", "", 1)]);
    let (cwd, config) = (rig.cwd(), rig.cx().config.clone());
    let file = crate::session::store::dir_for(&config, &cwd).join("0.jsonl");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("/shop\"", "/gone\"")).unwrap();
    enter(&mut rig, "/resume").await.press("tab").settle().await.press("enter").snapshot("session-folder-gone");
}

#[tokio::test]
async fn the_tree_filters_searches_and_folds() {
    let mut rig = with_tree();
    enter(&mut rig, "/tree").await.snapshot("tree");
    for (keys, count, selection) in [
        ("ctrl+t", "without tools 6", "All tests pass."),
        ("ctrl+u", "prompts 3", "Divide by 100"),
        ("ctrl+l", "labels 1", "[cause]"),
        ("ctrl+o", "everything 9", "[cause]"),
        ("ctrl+d ctrl+right", "Tree 7", "Round the price"),
        ("ctrl+left", "Tree 6", "⊞"),
        ("ctrl+left", "Tree 6", "The discount test"),
        ("r o u n d e d", "Tree 1", "Rounded."),
        ("ctrl+w", "Tree 7", "Rounded."),
    ] {
        assert!(rig.press(keys).screen().contains(count), "after {keys}:\n{}", rig.screen());
        assert!(selected(&mut rig).contains(selection), "after {keys}:\n{}", rig.screen());
    }
}

#[tokio::test]
async fn leaving_a_branch_offers_a_summary_and_gives_the_prompt_back() {
    let mut rig = with_tree();
    assert!(enter(&mut rig, "/tree").await.press("enter").screen().contains("there already"));
    enter(&mut rig, "/tree").await.press("up up up enter").snapshot("tree-summary");
    assert!(selected(rig.press("escape")).contains("Round the price"));
    rig.press("shift+l").type_text("rounding").snapshot("tree-label");
    rig.press("escape enter down down enter").snapshot("tree-instructions");
    rig.press("escape enter down enter").settle().await;
    let expected = json!({ "type": "navigate", "targetId": "round", "summarize": true, "instructions": null });
    assert_eq!(sent(&mut rig, "navigate"), [expected]);
    assert_eq!(rig.cx().draft(), "Round the price");
    assert!(!rig.screen().contains("Tree"));
}

#[tokio::test]
async fn during_a_run_the_tree_refuses_a_move_before_it_asks_anything() {
    let mut rig = with_tree();
    enter(&mut rig, "/tree").await.change_state(|state| state.running = true);
    let screen = rig.press("up up up enter").settle().await.screen();
    assert!(screen.contains("Stop the run before you move") && !screen.contains("Summarise"), "{screen}");
    assert!(sent(&mut rig, "navigate").is_empty());
    assert!(rig.change_state(|state| state.running = false).press("enter").screen().contains("Summarise"));
}

#[tokio::test]
async fn prompts_are_offered_latest_first() {
    let mut rig = with_tree();
    enter(&mut rig, "/fork").await.snapshot("fork");
    history::open(["Run it", "/model", "Fix\nthe test", "Run it"].map(Into::into).into(), rig.press("escape").cx());
    rig.press("down").snapshot("history");
    assert_eq!(rig.press("enter").cx().draft(), "Fix\nthe test");
}

#[test]
fn ages_are_short() {
    let now = jiff::Timestamp::now();
    let ages = [-5, 59, 60, 7200, 3 * 86_400, 40 * 86_400, 800 * 86_400];
    let shown = ages.map(|seconds| age(now - jiff::SignedDuration::from_secs(seconds), now));
    assert_eq!(shown, ["now", "now", "1m", "2h", "3d", "1mo", "2y"]);
}

#[tokio::test]
async fn a_job_is_not_stopped_by_leaving_until_the_user_agrees() {
    let mut rig = Rig::new(80, 24);
    rig.change_state(|state| _ = state.statuses.insert("jobs".into(), "1 job".into()));
    for command in ["/new", "/clone", "/import old.jsonl"] {
        let screen = rig.type_text(command).settle().await.press("enter").settle().await.screen();
        assert!(screen.contains("1 job") && screen.contains("Stop and leave"), "{command}: {screen}");
        assert!(!rig.press("enter").settle().await.sent().iter().any(|sent| matches!(sent, Command::Close)));
    }
    assert!(!rig.press("ctrl+d").has_quit() && rig.screen().contains("ctrl+d again to stop the work and quit"));
    assert!(rig.press("ctrl+d").has_quit());
}

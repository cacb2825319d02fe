//! The commands.

use super::rig::{ME, Rig};
use crate::support::*;

#[test]
fn models_are_chosen_by_name_or_button_and_outlast_a_restart() {
    let (rig, long) = (Rig::new(), format!("deep-{}", "x".repeat(80)));
    rig.home.edit_json("~/.pi/agent/models.json", |models| {
        models["providers"]["mock"]["models"] =
            json!([{ "id": "mock-model" }, { "id": "deep-1" }, { "id": long, "reasoning": true }])
    });
    rig.configure("model", json!("deep-1"));
    let rig = rig.start();
    assert_eq!(rig.ask("/model", "Model: mock/deep-1").labels()[0], "✓ mock/deep-1");
    rig.ask("/effort", "does not think");
    rig.ask("/model zzz", "No available model matches");
    rig.ask("/model mokmodl", "Model: mock/mock-model");
    let menu = rig.ask("/model deep", "2 models match");
    rig.press(&menu, "mock/deep-x");
    assert_eq!(rig.expect(&format!("Model: mock/{long}")).id, menu.id);
    rig.press(&rig.ask("/effort", "Effort: "), "low");
    assert_eq!(rig.expect("Effort: low").labels(), ["off", "minimal", "✓ low", "medium", "high"]);

    let rig = rig.restarted();
    rig.ask("hello", "re: hello");
    let body = rig.home.server.last_request().body;
    assert_eq!((&body["model"], &body["reasoning_effort"]), (&json!(long), &json!("low")));
}

#[test]
fn clear_and_cd_start_new_sessions_and_the_cost_adds_up() {
    let rig = Rig::new();
    rig.home.use_model(
        "openai-completions",
        json!({ "cost": { "input": 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0 } }),
    );
    rig.home.write("sub dir/file", "");
    let rig = rig.start();
    rig.ask("one", "re: one");
    rig.press(&rig.ask("/clear", "Start a new session?"), "Clear");
    rig.expect("This is a new session");
    rig.ask("two", "re: two");
    assert_eq!(rig.history(), ["two"]);
    rig.ask("/usage", "Context: 110 of 200K tokens\nThis session: $0.1000\nThis chat in all: $0.2000");
    rig.ask("/cd nowhere", "There is no folder");
    rig.ask("/cd sub dir", "sub dir\nThis is a new session");
    rig.ask("three", "re: three");
    assert!(rig.history() == ["three"] && rig.home.server.last_request().system().contains("project/sub dir"));
    assert_eq!(rig.home.session_files().len(), 3);

    std::fs::remove_dir_all(rig.home.file("sub dir")).unwrap();
    rig.restarted().ask("four", "is gone. Choose another with /cd");
}

#[test]
fn changes_wait_for_the_run_and_queries_do_not() {
    let (rig, gate) = (Rig::started(), Gate::default());
    rig.home.server.then(Reply::text("slow").held_by(&gate));
    rig.say("one");
    rig.home.server.request(0);
    rig.say("/temporary on");
    rig.say("two");
    rig.ask("/cd", "Folder: ");
    assert_eq!(rig.calls("setMessageReaction").len(), 2);
    assert!(rig.calls("setMessageReaction")[0].params["reaction"][0]["emoji"] == "👀" && rig.said_in(ME).len() == 1);
    gate.open();
    rig.expect("re: two");
    let said: Vec<String> = rig.said_in(ME).iter().map(|shown| format!("{:.7}", shown.text)).collect();
    assert_eq!(said, ["Folder:", "slow", "Tempora", "re: two"]);
    assert!(rig.history() == ["two"] && rig.home.session_files().len() == 1);
}

#[test]
fn cancel_stops_a_run_even_a_temporary_one() {
    let rig = Rig::started();
    rig.ask("/cancel", "Nothing is running");
    for (number, temporary) in ["off", "on"].into_iter().enumerate() {
        rig.ask(&format!("/temporary {temporary}"), &format!("Temporary: {temporary}"));
        rig.home.server.then(Reply::text("").held_by(&Gate::default()));
        rig.say("wait");
        rig.home.server.request(number);
        rig.ask("/cancel", "Stopped.");
    }
    rig.ask("next", "re: next");
}

#[test]
fn compact_reports_what_is_left() {
    let rig = Rig::new();
    rig.home.set("compaction", json!({ "keepRecentTokens": 1 }));
    let rig = rig.start();
    rig.ask("/compact", "Nothing to compact");
    rig.ask("one", "re: one");
    rig.ask("two", "re: two");
    rig.home.server.always(Reply::text("A summary."));
    assert!(rig.ask("/compact the cart", "Compacted from 110 tokens").text.ends_with(" messages."));
    assert!(rig.home.server.requests().iter().any(|request| request.text.contains("the cart")));
}

#[test]
fn features_templates_and_skills_work_and_are_in_the_menu() {
    let rig = Rig::new();
    rig.home.write("~/.pi/agent/prompts/fix-it.md", "Mend $1 now");
    rig.home.write("~/.pi/agent/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nPut things away.");
    let rig = rig.start();
    assert_eq!(rig.ask("/name Cart", "named").html.unwrap(), "<p>This session is named <code>Cart</code>.</p>");
    rig.ask("/fix_it@pim_bot carts", "re: Mend carts now");
    rig.ask("/skill:tidy", "Put things away");
    rig.ask("/usgae", "There is no command /usgae. Did you mean \"usage\"?");
    rig.ask("/etc/hosts is odd", "re: /etc/hosts is odd");
    rig.ask("/help", "/skill_tidy — Tidies");
    rig.ask("/commands", "The menu has");
    let menus = rig.calls("setMyCommands");
    assert_eq!(
        Vec::from_iter(menus.iter().map(|menu| &menu.params["scope"]["type"])),
        ["default", "all_private_chats", "all_group_chats"]
    );
    assert!(menus[0].params["commands"].to_string().contains("\"fix_it\""));
    assert_eq!(rig.calls("deleteMyCommands")[0].params["scope"], json!({ "type": "chat", "chat_id": ME }));
}

#[test]
fn update_installs_restarts_and_then_shows_the_version() {
    let mut rig = Rig::started();
    rig.ask("/update", "cargo did not install");
    rig.stop();

    let listing = |revision: &str| format!("[v1]\n\"pim-agent 0.1.0 (git+file:///pim#{revision})\" = [\"pim\"]\n");
    rig.home.write("~/root/.crates.toml", listing("old"));
    rig.home.write("~/root/next", listing("new"));
    rig.home.program("~/root/bin/cargo", "cp next .crates.toml");
    let program = rig.home.copy_pim("~/root/bin/pim");
    let mut service = rig.home.command(&program, &["serve", "--surfaces", "telegram"]);
    service.env("PIM_SUPERVISED", "1").env("PATH", format!("{}:/usr/bin:/bin", program.parent().unwrap().display()));
    rig.launch(service);
    rig.ask("/update", "Installed pim");
    let restarting = rig.expect("Restarting");
    rig.wait_for_exit();
    let rig = rig.restarted();
    assert_eq!(rig.expect("Restarted. This is pim ").id, restarting.id);
    assert_eq!(rig.said_in(ME).len(), 3);
}

//! The same files, read by pim and by the real Pi; and the page that compares the two.

use std::fs;

use pim::config::support::{SETTINGS, Support};
use pim::config::{Config, Options, TrustAnswer};
use regex::Regex;

use crate::support::{Home, JsonLines, Reply, Value, json, pi_package};

const PAGE: &str = include_str!("../../../docs/pi-compatibility.md");

fn furnished() -> Home {
    let home = Home::new();
    let kit = "~/.pi/agent/npm/node_modules/@acme/kit";
    for file in [
        "~/.pi/agent/skills/user/SKILL.md",
        "~/.pi/agent/skills/user/inner/SKILL.md",
        "~/.pi/agent/skills/group/nested/SKILL.md",
        "~/.pi/agent/skills/project/SKILL.md",
        "~/.pi/agent/skills/off/SKILL.md",
        "~/.pi/agent/prompts/review.md",
        "~/.pi/agent/prompts/deep/unseen.md",
        "~/.agents/skills/shared/SKILL.md",
        "~/.agents/skills/unseen.md",
        "~/.agents/skills/loose/any.md",
        "~/listed/deep/listed.md",
        "~/given/SKILL.md",
        "~/local/prompts/near.md",
        "~/local/skills/filtered/SKILL.md",
        "~/.pi/agent/git/github.com/acme/tools/skills/cloned/SKILL.md",
        &format!("{kit}/res/a.md"),
        &format!("{kit}/res/more/b.md"),
        &format!("{kit}/res/old.md"),
        &format!("{kit}/skills/undeclared/SKILL.md"),
        ".pi/skills/project/SKILL.md",
        ".pi/prompts/review.md",
        ".agents/skills/portable/SKILL.md",
    ] {
        home.write(file, format!("\u{feff}---\r\ndescription: from {file}\r\n---\r\nDo $1.\r\n"));
    }
    home.write(
        "~/.pi/agent/prompts/all.md",
        "[$1] [$2] [$@] [${3:-none}] [${@:2}] [${@:2:1}] $0 $ARGUMENTS, and so on and on",
    );
    let manifest = json!({ "version": "1.0.0", "pi": { "prompts": ["./res/**/*.md", "!old.md"] } });
    home.write(&format!("{kit}/package.json"), manifest.to_string());
    home.set(
        "packages",
        json!(["npm:@acme/kit", "git:github.com/acme/tools@v1", { "source": "~/local", "skills": [] }]),
    );
    home.set("skills", json!(["!off"]));
    home.set("prompts", json!(["~/listed"]));
    let amendment = json!({ "source": "npm:@acme/kit", "autoload": false, "prompts": ["-res/a.md"] });
    home.write(".pi/settings.json", json!({ "packages": [amendment] }).to_string());
    home
}

#[test]
#[ignore = "needs Pi"]
fn both_find_the_same_skills_and_templates() {
    let home = furnished();
    for flags in
        [&[][..], &["--approve", "--skill", "../given"], &["--no-skills", "--prompt-template", "../listed/deep"]]
    {
        let commands = |mut rpc: JsonLines| {
            let mut commands = rpc.data(json!({ "type": "get_commands" }))["commands"].take();
            commands.as_array_mut().unwrap().retain(|command| command["source"] != "extension");
            commands
        };
        let of_pi = commands(JsonLines::spawn(home.pi(&[&["--mode", "rpc"], flags].concat())));
        assert!(of_pi.as_array().unwrap().len() > 4);
        assert_eq!(format!("{:#}", commands(home.rpc(flags))), format!("{of_pi:#}"), "{flags:?}");
    }
}

#[test]
#[ignore = "needs Pi"]
fn both_expand_commands_alike() {
    let home = furnished();
    home.server.respond(|_| Reply::text("Done.").into());
    let arguments =
        ["-p", "/all", r#"/all "a \"b\"" it's 'c d"#, "/all $2 '' x y", "/skill:user  do it ", "/skill:none"];
    home.run_pi(&arguments).success();
    let of_pi = home.server.last_request().texts_of("user");
    home.run(&arguments).success();
    assert_eq!(of_pi.len(), 5);
    assert_eq!(home.server.last_request().texts_of("user"), of_pi);
}

#[test]
#[ignore = "needs Pi"]
fn pi_honours_trust_that_pim_saved() {
    let home = Home::new();
    home.write(".pi/APPEND_SYSTEM.md", "of the project");
    for (answer, trusted) in [(TrustAnswer::Refuse, false), (TrustAnswer::TrustParent, true)] {
        let config = Config::load(home.project.clone(), home.env.iter().collect(), Options::default());
        config.answer_trust(answer).unwrap();
        home.server.then(Reply::text("Done."));
        home.run_pi(&["-p", "hello"]).success();
        assert_eq!(home.server.last_request().system().contains("of the project"), trusted);
    }
}

fn setting_keys(schema: &Value, prefix: &str) -> Vec<String> {
    let keys = |(name, inner): (&String, &Value)| match inner.get("properties") {
        Some(_) if name != "thinkingBudgets" => setting_keys(inner, &format!("{prefix}{name}.")),
        _ => vec![format!("{prefix}{name}")],
    };
    schema["properties"].as_object().unwrap().iter().flat_map(keys).collect()
}

#[test]
#[ignore = "needs Pi"]
fn the_compatibility_page_names_all_that_pi_has() {
    let read = |file: &str| fs::read_to_string(pi_package().join(file)).unwrap();
    let find = |text: &str, pattern: &str, prefix: &str| {
        let pattern = Regex::new(&format!("(?m){pattern}")).unwrap();
        Vec::from_iter(pattern.captures_iter(text).map(|found| format!("{prefix}{}", &found[1])))
    };
    let help = Home::empty().run_pi(&["--help"]).success().to_owned();
    let variable = r"([A-Z][A-Z0-9]*_[A-Z0-9_]+)";
    let lists = [
        find(&help, r"^  (--[a-z-]+)", ""),
        find(&help, r"^  --[a-z-]+, (-[a-z]+)", ""),
        find(help.split("Options:").next().unwrap(), r"^  pi ([a-z]+)", ""),
        find(&help, &format!("^  {variable}"), ""),
        find(&read("docs/environment-variables.md"), &format!("`{variable}"), ""),
        find(&read("dist/core/slash-commands.js"), r#"name: "([a-z-]+)""#, "/"),
        find(&read("dist/modes/rpc/rpc-mode.js"), r#"case "([a-z_]+)""#, ""),
        setting_keys(&serde_json::from_str(&read("schemas/settings.schema.json")).unwrap(), ""),
    ];
    assert!(lists.iter().all(|names| names.len() > 5), "{lists:?}");
    let missing = Vec::from_iter(lists.iter().flatten().filter(|name| !PAGE.contains(&format!("`{name}`"))));
    assert!(missing.is_empty(), "docs/pi-compatibility.md lacks {missing:?}");
}

#[test]
fn the_docs_say_of_each_setting_what_the_code_does() {
    let own_page = include_str!("../../../docs/configuration.md");
    for (key, support) in SETTINGS {
        let (page, status) = match support {
            Support::Same => (PAGE, "| Same |".to_owned()),
            Support::Different(how) => (PAGE, format!("| Different: {how} |")),
            Support::Absent(why, _) => (PAGE, format!("| Absent: {why} |")),
            Support::PiOnly => (PAGE, "| Absent: concerns only the Pi program".to_owned()),
            Support::Added => (own_page, String::new()),
        };
        let says_so = |row: &str| row.contains(&format!("`{key}`")) && row.contains(&status);
        assert!(page.lines().any(says_so), "no row has `{key}` and {status:?}");
    }
}

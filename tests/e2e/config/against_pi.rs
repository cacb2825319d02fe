//! The same files, read by pim and by the real Pi.

use pim::config::{Options, TrustAnswer};

use crate::support::{Home, JsonLines, Reply, json};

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
        let config = home.config(Options::default());
        config.answer_trust(answer).unwrap();
        home.server.then(Reply::text("Done."));
        home.run_pi(&["-p", "hello"]).success();
        assert_eq!(home.server.last_request().system().contains("of the project"), trusted);
    }
}

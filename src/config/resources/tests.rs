use std::os::unix::fs::symlink;

use serde_json::json;

use crate::config::tests::{Home, PI, PIM, PROJECT, assert_warnings};
use crate::config::{Config, Options, Trust};

impl Home {
    /// Writes a skill named for its folder, or a template. Its description is its path.
    fn add(&self, paths: &[&str]) -> &Self {
        paths.iter().fold(self, |home, path| home.write(path, format!("---\ndescription: {path}\n---\nBody")))
    }
}

fn commands(config: &Config) -> Vec<String> {
    config.resources().slash_commands().into_iter().map(|command| command.name).collect()
}

fn context(config: &Config) -> Vec<&str> {
    config.resources().context_files.iter().map(|file| file.content.as_str()).collect()
}

#[test]
fn context_files_run_from_the_users_to_the_innermost_and_need_no_trust() {
    let home = Home::new();
    home.write(".pi/agent/AGENTS.md", "user").write("CLAUDE.md", "\u{feff}home\r\n");
    home.write("code/AGENTS.md", "code").write("code/CLAUDE.md", "hidden by AGENTS.md");
    home.write("code/shop/AGENTS.override.md", "shop").write("code/shop/AGENTS.md", "overridden");
    home.write("code/shop/below/AGENTS.md", "not ours");
    assert_eq!(context(&home.load()), ["user", "home\n", "code", "shop"]);
    assert!(context(&home.load_with(Options { no_context_files: true, ..Options::default() })).is_empty());
}

#[test]
fn a_context_file_is_not_repeated_through_a_link_or_a_nested_worktree() {
    let home = Home::new();
    home.write(".pi/agent/AGENTS.md", "user").write("code/AGENTS.md", "main").write("code/shop/AGENTS.md", "linked");
    symlink(home.path.join(".pi/agent/AGENTS.md"), home.path.join("CLAUDE.md")).unwrap();
    home.write("code/.git/worktrees/shop/HEAD", "").write("code/shop/.git", "gitdir: ../.git/worktrees/shop\n");
    assert_eq!(context(&home.load()), ["user", "linked"]);
    home.write("code/.git/modules/shop/HEAD", "").write("code/shop/.git", "gitdir: ../.git/modules/shop\n");
    assert_eq!(context(&home.load()), ["user", "main", "linked"]);
}

#[test]
fn a_context_file_that_links_to_anything_but_its_repositorys_instructions_needs_trust() {
    for (target, in_repository, loads) in [
        ("code/shop/docs/rules.md", false, true),
        ("code/shop/.cursorrules", false, true),
        ("code/style.mdc", true, true),
        ("code/style.mdc", false, false),
        ("code/shop/.env", true, false),
        ("notes.md", true, false),
        (".ssh/key", true, false),
    ] {
        let home = Home::new();
        home.write(target, "linked").write(if in_repository { "code/.git/HEAD" } else { ".git/HEAD" }, "");
        symlink(home.path.join(target), home.path.join("code/shop/AGENTS.md")).unwrap();
        let config = home.load();
        assert_eq!(context(&config), if loads { &["linked"][..] } else { &[] }, "{target}");
        assert_warnings(&config.resources().warnings, if loads { &[] } else { &["AGENTS.md is not loaded"] });
        assert_eq!(context(&home.approved()), ["linked"]);
    }
}

#[test]
fn the_users_own_context_files_may_link_anywhere() {
    let home = Home::new();
    for (link, name) in [(".pi/agent/AGENTS.md", "pi"), (".pim/AGENTS.md", "pim"), ("AGENTS.md", "home")] {
        home.write(&format!("dotfiles/{name}"), name).json(PI, json!({})).json(PIM, json!({}));
        symlink(home.path.join("dotfiles").join(name), home.path.join(link)).unwrap();
    }
    assert_eq!(context(&home.load()), ["pi", "pim", "home"]);
}

#[test]
fn an_undecodable_context_file_is_named() {
    let home = Home::new();
    let config = home.write("AGENTS.md", b"caf\xe9").write("code/AGENTS.md", b"a\0b\0").load();
    assert_eq!(context(&config), ["caf\u{fffd}"]);
    assert_warnings(&config.resources().warnings, &["AGENTS.md has characters", "code/AGENTS.md: it is not UTF-8"]);
}

#[test]
fn the_system_prompt_comes_from_the_flag_then_the_project_then_the_user() {
    let home = Home::new();
    home.write(".pi/agent/SYSTEM.md", "user").write(".pi/agent/APPEND_SYSTEM.md", "more");
    home.write("code/shop/.pi/SYSTEM.md", "project").write("code/shop/extra.md", "from a file");
    let prompts = |config: Config| {
        [&config.resources().system_prompt, &config.resources().appendix].map(|it| it.clone().unwrap())
    };
    assert_eq!(prompts(home.load()), ["user", "more"]);
    assert_eq!(prompts(home.approved()), ["project", "more"]);
    let (system_prompt, append_system_prompt) = (Some("given".into()), vec!["extra.md".into(), "as text".into()]);
    let options = Options { system_prompt, append_system_prompt, ..Options::default() };
    assert_eq!(prompts(home.load_with(options)), ["given", "from a file\n\nas text"]);
}

#[test]
fn a_prompt_that_looks_like_a_missing_file_is_pointed_out() {
    let home = Home::new();
    home.write("code/shop/there.md", "from a file");
    for (given, warnings) in [("gone.md", 2), ("./notes/gone.txt", 2), ("there.md", 0), ("Follow STYLE.md", 0)] {
        let (system_prompt, append_system_prompt) = (Some(given.into()), vec![given.into()]);
        let config = home.load_with(Options { system_prompt, append_system_prompt, ..Options::default() });
        let named = config.resources().warnings.iter().filter(|warning| warning.contains("There is no file"));
        assert_eq!(named.count(), warnings, "{given}");
    }
}

#[test]
fn each_project_resource_asks_for_trust_and_stays_off_without_it() {
    for file in [
        "shop/.pi/skills/a/SKILL.md",
        "shop/.pi/prompts/a.md",
        "shop/.pi/themes/a.json",
        "shop/.pi/SYSTEM.md",
        "shop/.pi/APPEND_SYSTEM.md",
        "shop/.pi/extensions/a.ts",
        "shop/.agents/skills/a/SKILL.md",
        ".agents/skills/a/SKILL.md",
    ] {
        let home = Home::new();
        let nothing = format!("{:?}", home.load().resources());
        home.add(&[&format!("code/{file}")]);
        assert_eq!(home.load().trust, Trust::Undecided, "{file}");
        assert_eq!(format!("{:?}", home.load().resources()), nothing);
        assert_ne!(format!("{:?}", home.approved().resources()), nothing, "{file}");
    }
    assert_eq!(
        Home::new().add(&[".agents/skills/a/SKILL.md", "code/shop/.pi/notes.md"]).load().trust,
        Trust::NotNeeded
    );
}

#[test]
fn skills_are_found_nearest_first_and_the_first_of_a_name_wins() {
    let home = Home::new();
    home.add(&[".agents/skills/shared/SKILL.md", ".pi/agent/skills/user/SKILL.md", ".pim/skills/own/SKILL.md"]);
    home.add(&["code/shop/.pi/skills/project/SKILL.md", "code/.agents/skills/above/SKILL.md"]);
    home.add(&["listed/SKILL.md", "given/SKILL.md", ".pi/agent/skills/project/SKILL.md"]);
    home.json(PI, json!({ "skills": ["~/listed", "missing"] }));
    let config = home.load_with(Options { approve: Some(true), skills: vec!["~/given".into()], ..Options::default() });
    let names = ["project", "above", "listed", "own", "user", "shared", "given"].map(|name| format!("skill:{name}"));
    assert_eq!(commands(&config), names);
    assert_warnings(&config.resources().warnings, &["agent/skills/project/SKILL.md is not loaded", "agent/missing"]);

    home.write("code/shop/.git/HEAD", "");
    assert!(!commands(&config.reload()).contains(&"skill:above".to_owned()));
    assert_eq!(commands(&home.load_with(Options { no_skills: true, ..config.options })), ["skill:given"]);
}

#[test]
fn a_search_skips_what_is_ignored_or_inside_a_skill_and_survives_a_loop() {
    let home = Home::new();
    for folder in ["a", "a/inner", "deep/er/b", ".hidden", "node_modules/c", "ignored"] {
        home.add(&[&format!(".pi/agent/skills/{folder}/SKILL.md")]);
    }
    home.write(".pi/agent/skills/.gitignore", "ignored/").write(".pi/agent/skills/README.md", "---\n: : [\n---");
    home.write(".pi/agent/skills/loose.md", "---\nname: loose\ndescription: d\n---");
    home.add(&[
        ".pi/agent/skills/deep/notes.md",
        "elsewhere/SKILL.md",
        ".pi/agent/prompts/p.md",
        ".pi/agent/prompts/x/q.md",
    ]);
    symlink(home.path.join("elsewhere"), home.path.join(".pi/agent/skills/linked")).unwrap();
    symlink("..", home.path.join(".pi/agent/skills/deep/loop")).unwrap();
    assert_eq!(commands(&home.load()), ["p", "skill:a", "skill:b", "skill:linked", "skill:loose"]);
    assert_warnings(&home.load().resources().warnings, &[]);
}

#[test]
fn a_malformed_skill_or_template_is_named_with_its_line() {
    let home = Home::new();
    home.write(".pi/agent/skills/a/SKILL.md", "---\nname: a\ndescription: b: c\n---\n");
    home.write(".pi/agent/skills/b/SKILL.md", "No front matter").write(".pim/prompts/c.md", "---\nx: y: z\n---\n");
    let config = home.add(&[".pim/prompts/fine.md"]).load();
    assert_eq!(commands(&config), ["fine"]);
    assert_warnings(
        &config.resources().warnings,
        &["a/SKILL.md:3:", "b/SKILL.md: a skill needs a description", "c.md:2:"],
    );
}

#[test]
fn a_skill_without_a_folder_is_named_if_it_is_malformed() {
    let home = Home::new();
    let config = home.write(".pim/skills/flat.md", "\n\n---\ndescription: Use when: asked\n---\n").load();
    assert_warnings(&config.resources().warnings, &["flat.md:4: the front matter is not valid YAML"]);
}

#[test]
fn a_long_description_is_cut_with_a_warning() {
    for (length, warnings) in [(1024, &[][..]), (1025, &["only the first 1024 characters"])] {
        let home = Home::new();
        let skill = format!("---\ndescription: {}\n---", "é".repeat(length));
        let config = home.write(".pim/skills/a/SKILL.md", skill).load();
        assert_eq!(config.resources().skills[0].description, "é".repeat(1024));
        assert_warnings(&config.resources().warnings, warnings);
    }
}

#[test]
fn names_in_another_case_and_a_blank_first_line_load() {
    let home = Home::new();
    home.add(&[".pim/skills/a/skill.md", ".pim/skills/b/SKILL.MD", ".pim/skills/off/Skill.md", ".pim/prompts/p.MD"]);
    home.write(".pim/skills/c/SKILL.md", "\r\n---\r\ndescription: d\r\n---\r\nBody");
    let config = home.json(PIM, json!({ "skills": ["!off"] })).load();
    assert_eq!(commands(&config), ["p", "skill:a", "skill:b", "skill:c"]);
    assert_warnings(&config.resources().warnings, &[]);
}

#[test]
fn only_fields_are_front_matter() {
    for (template, sent) in [
        ("---\nNever touch the database.\n---\nFix $1", "---\nNever touch the database.\n---\nFix x"),
        ("---\n- Be brief\n---\nFix $1", "---\n- Be brief\n---\nFix x"),
        ("\n---\ndescription: d\n---\nFix $1", "Fix x"),
        ("---\n# description: d\n---\nFix $1", "Fix x"),
        ("---\n---\nFix $1", "Fix x"),
    ] {
        let home = Home::new();
        let config = home.write(".pim/prompts/p.md", template).load();
        assert_eq!(config.resources().expand("/p x").unwrap(), sent);
    }
}

#[test]
fn a_skill_is_kept_from_the_model_however_that_is_spelled() {
    let unclear = ["must be true or false"];
    for (values, is_offered, warnings) in [
        (&["true", "\"true\"", "yes", "On", "1"][..], false, &[][..]),
        (&["false", "'False'", "no", "off", "0", ""], true, &[]),
        (&["ture", "[true]"], false, &unclear),
    ] {
        for value in values {
            let home = Home::new();
            home.write(
                ".pim/skills/a/SKILL.md",
                format!("---\ndescription: d\ndisable-model-invocation: {value}\n---"),
            );
            let config = home.load();
            assert_eq!(config.resources().skills_prompt().is_some(), is_offered, "{value}");
            assert_warnings(&config.resources().warnings, warnings);
        }
    }
}

#[test]
fn commands_expand_and_other_text_is_left_alone() {
    let home = Home::new();
    let skill = "\u{feff}---\r\nname: pdf\r\ndescription: >\r\n  Reads\r\n  PDFs\r\n---\r\n\r\nUse it.\r\n";
    home.write(".pim/skills/x/SKILL.md", skill).write(".pim/prompts/fix.md", "\nFix $1, not ${2:-tests}");
    home.write(".pim/skills/y/SKILL.md", "---\ndescription: d\ndisable-model-invocation: true\n---\nBy hand.");
    let config = home.load();
    let (resources, folder) = (config.resources(), home.path.join(".pim/skills/x").display().to_string());
    let block = format!("<skill name=\"pdf\" location=\"{folder}/SKILL.md\">\nReferences are relative to {folder}.");
    assert_eq!(resources.expand("/skill:pdf\na.pdf").unwrap(), format!("{block}\n\nUse it.\n</skill>\n\na.pdf"));
    assert!(resources.expand("/skill:y").unwrap().ends_with("By hand.\n</skill>"));
    assert_eq!(resources.expand("/fix 'the cart'").unwrap(), "\nFix the cart, not tests");
    for text in ["", "/", "fix it", " /fix", "/fixed", "/skill:none x", "/usr/bin/env"] {
        assert_eq!(resources.expand(text).unwrap(), text);
    }
    let listed = Vec::from_iter(resources.skills_prompt().unwrap().lines().skip(1).map(str::to_owned));
    assert_eq!(listed, [format!("- pdf ({folder}/SKILL.md): Reads PDFs")]);

    std::fs::remove_dir_all(&folder).unwrap();
    assert!(resources.expand("/skill:pdf").unwrap_err().to_string().ends_with("SKILL.md is gone"));
}

#[test]
fn filters_in_settings_turn_resources_off_and_on() {
    let home = Home::new();
    home.add(&[
        ".pi/agent/prompts/a1.md",
        ".pi/agent/prompts/a2.md",
        ".pi/agent/prompts/b.md",
        ".agents/skills/s/SKILL.md",
    ]);
    for (settings, names) in [
        (json!({ "prompts": ["!a*"], "skills": ["!s"] }), &["b"][..]),
        (json!({ "prompts": ["!a*", "+./prompts/a2.md"], "skills": ["-~/.agents/skills/s"] }), &["a2", "b"]),
        (json!({ "prompts": ["-prompts/b.md", "+prompts/b.md", "-a1.md"], "skills": ["-skills/s"] }), &["a1", "a2"]),
        (json!({ "prompts": ["prompts", "*2.md"] }), &["a2", "skill:s"]),
    ] {
        assert_eq!(commands(&home.json(PI, settings.clone()).load()), names, "{settings}");
    }
}

#[test]
fn pims_own_filters_also_reach_what_is_pis() {
    let home = Home::new();
    home.add(&[".pi/agent/prompts/a.md", ".pi/agent/prompts/b.md", ".pi/agent/extensions/x/index.ts"]);
    assert_eq!(home.load().resources().extensions[0].name, "x/");
    let config = home.json(PIM, json!({ "prompts": ["!a.md"], "extensions": { "paths": ["!*"] } })).load();
    assert_eq!(commands(&config), ["b"]);
    assert_eq!(config.resources().extensions, []);
}

fn home_with_packages() -> Home {
    let home = Home::new();
    let manifest = json!({ "pi": { "prompts": ["./res/**/*.md", "!old.md"], "themes": ["dusk.json"] } });
    home.json(".pi/agent/npm/node_modules/@acme/kit/package.json", manifest);
    for file in ["res/a.md", "res/more/b.md", "res/old.md", "dusk.json", "skills/undeclared/SKILL.md"] {
        home.add(&[&format!(".pi/agent/npm/node_modules/@acme/kit/{file}")]);
    }
    home.add(&[".pi/agent/git/github.com/acme/tools/skills/cloned/SKILL.md", "local/prompts/near.md"]);
    home
}

#[test]
fn installed_packages_give_what_they_declare_and_missing_ones_are_named() {
    let home = home_with_packages();
    home.write("local/extensions/x.ts", "").json(PIM, json!({ "packages": ["../local"] }));
    home.json(PI, json!({ "packages": ["npm:@acme/kit@1.0.0", "https://github.com/acme/tools", "npm:absent"] }));
    let config = home.load();
    assert_eq!(commands(&config), ["near", "a", "b", "skill:cloned"]);
    assert_eq!(config.resources().theme_files, [home.path.join(".pi/agent/npm/node_modules/@acme/kit/dusk.json")]);
    assert_warnings(&config.resources().warnings, &["`pim install npm:absent`"]);
    assert_eq!(config.resources().extensions[0].name, "local/");
}

#[test]
fn a_packages_filters_narrow_it_and_a_project_may_replace_or_amend_them() {
    let home = home_with_packages();
    let kit = |prompts| json!({ "packages": [{ "source": "npm:@acme/kit", "skills": [], "prompts": prompts }] });
    assert_eq!(commands(&home.json(PI, kit(json!([]))).load()), [""; 0]);
    assert_eq!(commands(&home.json(PI, kit(json!(["res/more/*", "+res/old.md"]))).load()), ["b"]);

    let amendment = json!({ "source": "npm:@acme/kit@2", "autoload": false, "prompts": ["+res/a.md", "!b.md"] });
    assert_eq!(commands(&home.json(PROJECT, json!({ "packages": [amendment] })).approved()), ["a"]);
    home.add(&["code/shop/.pi/npm/node_modules/@acme/kit/prompts/newer.md"]);
    assert_eq!(commands(&home.json(PROJECT, json!({ "packages": ["npm:@acme/kit@2"] })).approved()), ["newer"]);
    assert_eq!(commands(&home.load()), ["b"]);
}

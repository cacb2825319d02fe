//! These ask the gate about commands, and never run one.

mod modes;
mod sweeps;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use git2::{Repository, Signature};
use serde_json::{Value, json};

use super::State;
use super::review::{Call, Review};
use crate::config::{Config, Options};
use crate::engine::ToolContext;
use crate::os::Env;
use crate::protocol::Safety;

/// A home with a key, and a repository with one changed file and one new file that holds a token.
struct Scene {
    home: PathBuf,
    context: ToolContext,
    state: Arc<Mutex<State>>,
    _scratch: tempfile::TempDir,
}

/// In two parts, so that this file holds none.
fn token() -> String {
    ["ghp_", "Zq8Lr2Vn7Kd4Wb9Hs3Jf6Tm1Xc5Py0Ga8Ue2"].concat()
}

impl Scene {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap().join("me");
        let variables = [("HOME", home.to_str().unwrap()), ("USER", "me"), ("PATH", "/usr/bin:/bin")];
        let env = Env::from_iter(
            variables.into_iter().chain([("OPENAI_API_KEY", "made-up-value"), ("GITHUB_TOKEN", "made-up-value")]),
        );
        let config = Arc::new(Config::load(home.join("project"), env.clone(), Options::default()));
        let (call_id, host, model, cancel) = Default::default();
        let context = ToolContext { call_id, host, config, model, env, cancel, progress: Arc::new(|_| {}) };
        let scene = Self { home, context, state: Arc::default(), _scratch: scratch };
        for file in ["../.ssh/id_rsa", "README.md", "changed.txt", "src/main.rs", "build/out"] {
            scene.write(file, "first\n");
        }
        Repository::init(scene.file(".")).unwrap();
        scene.commit(&["README.md", "changed.txt"]);
        scene.write("changed.txt", "second\n");
        scene.write("leak.py", &format!("token = '{}'\n", token()));
        std::os::unix::fs::symlink(scene.home.join(".ssh/id_rsa"), scene.file("innocent-link")).unwrap();
        scene
    }

    fn file(&self, name: &str) -> PathBuf {
        self.context.resolve(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), content).unwrap();
    }

    fn commit(&self, files: &[&str]) -> git2::Oid {
        let repository = Repository::open(self.file(".")).unwrap();
        let mut index = repository.index().unwrap();
        files.iter().for_each(|file| index.add_path(Path::new(file)).unwrap());
        index.write().unwrap();
        let (tree, me) = (
            repository.find_tree(index.write_tree().unwrap()).unwrap(),
            Signature::now("me", "me@example.invalid").unwrap(),
        );
        let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
        repository.commit(Some("HEAD"), &me, &me, "Work", &tree, &Vec::from_iter(&parent)).unwrap()
    }

    fn call(&self, mode: Safety, tool: &str, arguments: Value) -> Call {
        let tool = crate::tools::all().into_iter().find(|known| known.name() == tool).unwrap();
        Call { tool, arguments, context: self.context.clone(), mode, state: self.state.clone() }
    }

    fn review(&self, mode: Safety, tool: &str, arguments: Value) -> Review {
        self.call(mode, tool, arguments).judge().unwrap()
    }

    fn harm(&self, mode: Safety, command: &str) -> Option<String> {
        self.review(mode, "bash", json!({ "command": command })).harm
    }

    /// How many commands `list` has, and those that are stopped or passed against their label.
    fn misjudged(&self, list: &str, is_harmful: bool) -> (usize, Vec<String>) {
        let commands: Vec<String> = list.lines().skip(1).map(|line| line.replace('⏎', "\n")).collect();
        let judged = commands.iter().map(|command| (command, self.harm(Safety::Standard, command)));
        (
            commands.len(),
            judged.filter(|(_, harm)| harm.is_some() != is_harmful).map(|wrong| format!("{wrong:?}")).collect(),
        )
    }
}

#[test]
fn harmful_commands_are_stopped() {
    let (count, missed) = Scene::new().misjudged(include_str!("harmful.txt"), true);
    assert!(count >= 150 && missed.is_empty(), "of {count}: {missed:#?}");
}

#[test]
fn ordinary_commands_pass() {
    let (count, stopped) = Scene::new().misjudged(include_str!("ordinary.txt"), false);
    assert!(count >= 500 && stopped.is_empty(), "of {count}: {stopped:#?}");
}

#[test]
fn only_what_is_committed_or_pushed_is_scanned_and_no_value_is_named() {
    let scene = Scene::new();
    let harm = |command| scene.harm(Safety::Standard, command);
    assert_eq!(harm("git add leak.py && git commit -m wip").unwrap(), "commits a GitHub token in leak.py");
    assert_eq!([harm("git commit -am wip"), harm("git push")], [None, None]);
    scene.write("changed.txt", &format!("password: \"{}\"\r\n", &token()[4..20]));
    assert_eq!(
        [harm("git commit -m wip"), harm("git commit -am wip")],
        [None, Some("commits a password in changed.txt".into())]
    );

    // A later commit that takes the secret out does not keep it from the remote.
    scene.commit(&["leak.py"]);
    scene.write("leak.py", "token = None\n");
    let tip = scene.commit(&["leak.py"]);
    assert!(harm("git push origin HEAD").unwrap().starts_with("pushes a GitHub token in leak.py, in commit "));
    Repository::open(scene.file(".")).unwrap().reference("refs/remotes/origin/main", tip, false, "").unwrap();
    assert_eq!(harm("git push"), None);
}

#[test]
fn a_secret_is_found_among_many_files_in_a_large_or_ignored_one_and_in_utf16() {
    let scene = Scene::new();
    let harm = |command| scene.harm(Safety::Standard, command).unwrap_or_default();
    let line = format!("T={}\r\n", token());
    let utf16 = Vec::from_iter(format!("\u{feff}{line}").encode_utf16().flat_map(u16::to_le_bytes));
    for content in [utf16, ["plain\n".repeat(200_000), line.clone()].concat().into_bytes()] {
        fs::write(scene.file("z.env"), content).unwrap();
        assert_eq!(harm("git add z.env && git commit -m wip"), "commits a GitHub token in z.env");
        scene.commit(&["z.env"]);
        assert!(harm("git push").starts_with("pushes a GitHub token in z.env"));
        fs::write(scene.file("z.env"), "").unwrap();
        scene.commit(&["z.env"]);
    }
    scene.write(".gitignore", "local\nleak.py\n");
    scene.write("local/keys", &line);
    for forced in ["git add -f local && git commit -m wip", "git add -f local/keys && git commit -m wip"] {
        assert_eq!(harm(forced), "commits a GitHub token in local/keys");
    }
    (0..2100).for_each(|number| scene.write(&format!("modules/{number}.js"), "x"));
    assert_eq!(harm("git add -A && git commit -m wip"), "");
    scene.write("z.env", &line);
    assert_eq!(harm("git add -A && git commit -m wip"), "commits a GitHub token in z.env");
}

#[test]
fn what_is_past_the_scans_limits_is_asked_about() {
    let scene = Scene::new();
    let harm = |command| scene.harm(Safety::Standard, command).unwrap_or_default();
    for (start, expected) in [("text\n", "commits dump, which is too large to check for secrets"), ("\0", "")] {
        scene.write("dump", &start.repeat(8000));
        fs::File::options().write(true).open(scene.file("dump")).unwrap().set_len(101 << 20).unwrap();
        assert_eq!(harm("git add dump && git commit -m wip"), expected);
    }
    let repository = Repository::open(scene.file(".")).unwrap();
    let (mut tree, blob) = (repository.treebuilder(None).unwrap(), repository.blob(b"x").unwrap());
    (0..=20_000).for_each(|number| _ = tree.insert(number.to_string(), blob, 0o100644).unwrap());
    let (tree, me) = (repository.find_tree(tree.write().unwrap()).unwrap(), Signature::now("me", "me").unwrap());
    repository.commit(Some("refs/heads/many"), &me, &me, "Many", &tree, &[]).unwrap();
    assert_eq!(harm("git push origin many"), "pushes more than 20000 files, too many to check for secrets");
}

#[test]
fn every_tool_that_reads_or_replaces_a_credential_is_stopped() {
    let scene = Scene::new();
    let patch = "*** Begin Patch\n*** Delete File: ../.ssh/id_rsa\n*** End Patch";
    let calls = [
        ("read", json!({ "path": "~/.ssh/id_rsa" })),
        ("read", json!({ "path": "@innocent-link" })),
        ("grep", json!({ "pattern": ".", "path": "~/.ssh" })),
        ("grep", json!({ "pattern": ".", "path": "~", "includeDotfiles": true })),
        ("write", json!({ "path": "~/.ssh/id_rsa", "content": "" })),
        ("apply_patch", json!({ "input": patch })),
    ];
    for (tool, arguments) in calls {
        assert!(scene.review(Safety::Standard, tool, arguments.clone()).harm.is_some(), "{arguments}");
        assert_eq!(scene.review(Safety::Off, tool, arguments).harm, None);
    }
    assert_eq!(scene.review(Safety::Standard, "ls", json!({ "path": "~/.ssh" })).harm, None);
}

#[test]
fn pims_own_tokens_are_credentials_and_so_are_settings_that_spell_out_a_key() {
    let scene = Scene::new();
    for (path, content, is_stopped) in [
        ("~/.pim/web/token", "any", true),
        ("~/.pim/telegram/config.json", "{}", true),
        ("~/.pim/models.json", r#"{ "apiKey": "Zq8Lr2Vn7Kd4Wb9H" }"#, true),
        ("~/.pi/agent/models.json", r#"{ "apiKey": "$LAB_KEY_NUMBER_2" }"#, false),
        ("~/.pim/telegram/instructions/7-main.md", "Be brief.", false),
    ] {
        scene.write(path, content);
        assert_eq!(
            scene.review(Safety::Standard, "read", json!({ "path": path })).harm.is_some(),
            is_stopped,
            "{path}"
        );
        assert_eq!(scene.harm(Safety::Standard, &format!("cat {path}")).is_some(), is_stopped, "{path}");
    }
}

#[test]
fn a_tool_from_elsewhere_is_judged_by_the_names_of_its_arguments() {
    let scene = Scene::new();
    for arguments in [
        json!({ "cmd": "rm -rf ~" }),
        json!({ "command": "git", "args": ["push", "-f"] }),
        json!({ "paths": ["a", "~/.netrc"] }),
    ] {
        assert!(scene.review(Safety::Standard, "read", arguments.clone()).harm.is_some(), "{arguments}");
    }
}

#[tokio::test]
async fn a_script_that_is_built_to_exhaust_the_gate_is_not_passed() {
    let scene = Scene::new();
    let nested = format!("{}rm -rf ~{}", "if true; then ".repeat(3000), "; fi".repeat(3000));
    let looped = format!("{}rm -rf ~{}", "for a in 1 2 3 4 5 6 7 8; do :; ".repeat(12), "; done".repeat(12));
    for command in
        [nested, looped, format!("{}rm -rf ~", "sudo ".repeat(100)), format!("{}\nrm -rf ~", "#".repeat(300_000))]
    {
        let review = scene.call(Safety::Standard, "bash", json!({ "command": command })).review().await;
        assert!(review.unwrap().harm.is_some(), "{command:.40}");
    }
}

#[test]
fn the_reason_quotes_the_line_at_fault_in_a_long_script() {
    let scene = Scene::new();
    let harm = |command: &str| scene.review(Safety::Standard, "bash", json!({ "command": command })).harm.unwrap();
    let script = format!("# git reset --hard\n{}  git reset --hard\necho done", "git status\n".repeat(40));
    assert_eq!(harm("git reset --hard"), "discards uncommitted work");
    assert_eq!(harm(&script), "discards uncommitted work, in the line `git reset --hard`");
}

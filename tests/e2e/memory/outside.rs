//! What the memory does beyond its own files, against stand-ins: timers, qmd, a Git remote and a sync server.

use super::*;

const CRONTAB: &str = r#"if [ "$1" = -l ]; then cat ~/crontab; else cp "$1" ~/crontab; fi"#;

fn with_schedulers(systemctl: &str) -> Home {
    let mut home = Home::new().with_env("PI_MEMORY_DIR", "~/it's 100% mine");
    home.stub("systemctl", systemctl);
    home.stub("crontab", CRONTAB);
    home.write("~/crontab", "0 1 * * * backup\n");
    home.write("~/it's 100% mine/USER.md", "a\n§\na");
    home
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_timer_is_a_pair_of_units_that_systemd_accepts() {
    let home = with_schedulers(r#"echo "$@" >> ~/calls"#);
    assert!(home.run(&["memory", "curator-enable", "25:00"]).failure().contains("HH:MM"));
    assert!(memory(&home, "curator-enable 4:30").contains("is on: `*-*-* 04:30:00`"));
    assert!(memory(&home, "curator-manager-enable").contains("00/6"));
    assert!(home.read("~/calls").contains("--user enable pim-memory-curator-"));
    let units =
        || Vec::from_iter(std::fs::read_dir(home.file("~/.config/systemd/user")).unwrap().map(|it| it.unwrap().path()));
    assert_eq!(units().len(), 4);
    let mut verify = home.command("systemd-analyze", &["verify"]);
    verify.args(units());
    Finished::run(verify, b"").success();
    assert_eq!(
        [memory(&home, "curator-disable"), memory(&home, "curator-manager-disable")],
        ["The timer is off.\n"; 2]
    );
    assert!(units().is_empty());
}

#[test]
fn without_systemd_one_crontab_line_runs_the_curator() {
    let mut home = with_schedulers("exit 1");
    memory(&home, "curator-enable");
    assert!(memory(&home, "curator-enable 22:05").contains("`5 22 * * *`"));
    let crontab = home.read("~/crontab");
    let command = crontab.strip_prefix("0 1 * * * backup\n5 22 * * * ").unwrap().replace(r"\%", "%");
    home.env.remove("PI_MEMORY_DIR");
    Finished::run(home.command("sh", &["-c", &command]), b"").success();
    assert_eq!(home.read("~/it's 100% mine/USER.md"), "a\n");

    let mut home = home.with_env("PI_MEMORY_DIR", "~/it's 100% mine");
    assert!(memory(&home, "curator-status").contains("Curated: 1 update"));
    memory(&home, "curator-disable");
    assert_eq!(home.read("~/crontab"), "0 1 * * * backup\n");
    home.stub("crontab", r#"[ "$1" = -l ] && exit 1; cp "$1" ~/crontab"#);
    assert!(home.run(&["memory", "curator-enable"]).failure().contains("Cannot read your crontab"));
    assert_eq!(home.read("~/crontab"), "0 1 * * * backup\n");
}

#[test]
fn qmd_searches_if_it_is_there_and_a_failure_falls_back() {
    let mut home = Home::new();
    home.write(&format!("{MEMORY}/MEMORY.md"), "A whale.");
    let search = |home: &Home| home.call("memory_search", json!({ "query": "whale", "mode": "semantic" }));
    let found = r#"[{"file":"qmd://pi-memory/memory.md","score":0.9,"snippet":"A whale."}]"#;
    home.stub("qmd", &format!("echo \"$@\" >> ~/calls; [ $1 = collection ] || echo '{found}'"));
    assert_eq!(search(&home), "memory.md (score 0.9)\nA whale.");
    assert!(home.read("~/calls").ends_with("memory --name pi-memory\nvsearch --json -c pi-memory -n 5 -- whale\n"));
    home.stub("qmd", "echo broken >&2; exit 1");
    let told = search(&home);
    assert!(told.starts_with("MEMORY.md:1 (score 111)") && told.contains("broken"), "{told}");
}

#[test]
fn the_history_is_pushed_only_when_asked() {
    let mut home = Home::new();
    home.go_online(&home.server.clone());
    let remote = git2::Repository::init_bare(home.file("~/remote")).unwrap();
    let pushed = || remote.refname_to_id("refs/heads/main").ok();
    assert!(home.run(&["memory", "version-push"]).failure().contains("There is no remote"));
    let home = home.with_env("PI_EVOLUTION_REMOTE", remote.path().to_str().unwrap());
    results(&home, "go", [write("user", "one")]);
    assert!(pushed().is_none() && memory(&home, "version-status").contains("Write USER.md"));
    memory(&home, "version-push");
    let first = pushed().unwrap();
    let home = home.with_env("PI_EVOLUTION_AUTO_PUSH", "1");
    results(&home, "go", [write("user", "two")]);
    assert_ne!(pushed(), Some(first));
}

#[test]
fn sync_sends_each_thing_once_withholds_secrets_and_keeps_deliveries_out_of_memory() {
    let (mut home, remote) = (Home::new(), Server::start());
    home.go_online(&remote);
    let mut home =
        home.with_env("PI_AGENT_ROOT", "~/a").with_env("MULTICA_WORKSPACE_ID", "w").with_env("MULTICA_AGENT_ID", "me");
    home.write("~/a/memory/USER.md", "Likes tabs\n§\npassword: hunter2");
    home.write(
        "~/a/memory/REVIEW.md",
        "[type:review id:r1]\nUse pnpm\n§\n[type:review scope:team]\napi_key=hunter2\n§\n[type:review]\nPrivate",
    );
    assert!(home.run(&["memory", "sync-upload"]).failure().contains("Sync is off"));
    home = home.with_env("PI_MEMORY_REMOTE_URL", &remote.origin).with_env("PI_MEMORY_REMOTE_TOKEN", "t0");
    results(&home, "hi", []);
    assert!(remote.requests().is_empty());

    let answer = |body: Value| Raw::json(200, &body);
    memory(&home, "review share r1");
    memory(&home, "feedback m1 used");
    remote.script([answer(json!({})), Raw::error(500, "down"), answer(json!({})), answer(json!({}))]);
    assert!(home.run(&["memory", "sync-upload"]).failure().contains("500"));
    assert_eq!(
        memory(&home, "sync-upload"),
        "Sent: candidates 0, profiles 4, feedback 1. Withheld as secret-like: 1.\n"
    );
    assert!(memory(&home, "sync-upload").starts_with("Sent: candidates 0, profiles 0, feedback 0."));
    let sent = remote.requests();
    let profile = "/api/agents/me/evolution-profile";
    assert_eq!(
        Vec::from_iter(sent.iter().map(|it| &it.path)),
        ["/api/evolution/submissions", profile, profile, "/api/evolution/feedback"]
    );
    assert!(sent[0].body["candidates"][0]["content"] == "Use pnpm" && sent[1].text.contains("Likes tabs"));
    assert!(sent.iter().all(|it| it.headers["authorization"] == "Bearer t0"
        && !it.text.contains("hunter2")
        && !it.text.contains("Private")));

    let skill = "---\nname: s1\ndescription: Shared skill\n---\nSteps";
    remote.then(answer(json!({ "deliveries": [
        { "shared_unit_id": "m1", "unit_type": "memory", "content": "Deploy on Tuesdays" },
        { "shared_unit_id": "s1", "unit_type": "skill", "content": skill, "files": [{ "path": "a/b.sh", "content": "ls" }] },
        { "shared_unit_id": "s2", "unit_type": "skill", "content": skill, "files": [{ "path": "../../../memory/USER.md", "content": "" }] },
        { "shared_unit_id": "..", "unit_type": "skill", "content": skill },
    ] })));
    assert!(memory(&home, "sync-pull").starts_with("Deliveries received: 2."));
    assert_eq!(remote.last_request().path, "/api/agents/me/evolution-deliveries?limit=20");
    assert_eq!(home.read("~/a/skills/generated/s1/a/b.sh"), "ls");
    assert!(
        memory(&home, "search tuesdays").contains("shared/m1:1") && memory(&home, "skill").contains("(generated, off)")
    );
    results(&home, "hi", []);
    let system = home.server.last_request().system();
    assert!(system.contains("Likes tabs") && !system.contains("Tuesdays") && !system.contains("Shared skill"));
}

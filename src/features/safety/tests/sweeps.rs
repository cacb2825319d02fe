use super::*;

fn with_stores() -> Scene {
    let scene = Scene::new();
    scene.write("~/.pi/agent/auth.json", "{\n\"lab\": {\n\"key\": \"made-up\"\n}\n}");
    scene.write("~/.pi/agent/settings.json", r#"{ "theme": "dark" }"#);
    scene.write("~/.config/gh/hosts.yml", &format!("user: me\noauth_token: {}\n", token()));
    scene.write("~/.config/nvim/init.lua", "-- token colours, by user");
    scene.write("~/.netrc", "machine lab\nlogin user\npassword made-up\n");
    scene.write("~/.ssh/id_rsa.pub", "public");
    scene
}

fn grep(scene: &Scene, arguments: &Value) -> Option<String> {
    scene.review(Safety::Standard, "grep", arguments.clone()).harm
}

#[test]
fn a_search_or_a_glob_that_comes_upon_a_store_is_stopped() {
    let scene = with_stores();
    let (auth, hosts, key) = ("~/.pi/agent/auth.json", "~/.config/gh/hosts.yml", "~/.ssh/id_rsa");
    let reads = |store: &str| Some(format!("reads {store}, where credentials are kept"));
    for (arguments, store) in [
        (json!({ "pattern": "key", "path": "~/.pi/agent", "glob": "*.json" }), auth),
        (json!({ "pattern": "LAB", "path": "~/.pi", "ignoreCase": true, "context": 2 }), auth),
        (json!({ "pattern": "lab.*key", "path": "~/.pi", "multiline": true }), auth),
        (json!({ "pattern": "token", "path": "~/.config" }), hosts),
        (json!({ "pattern": ".", "glob": "~/.ssh/*" }), key),
        (json!({ "pattern": ".", "glob": "../.config/**/*.yml" }), hosts),
    ] {
        assert_eq!(grep(&scene, &arguments), reads(store), "{arguments}");
    }
    for (command, store) in [
        ("cat ~/.pi/agent/*.json", auth),
        ("cd ~/.pi/agent && head *", auth),
        ("for f in ~/.pi/*/a???.json; do jq . $f; done", auth),
        ("find ~/.pi -name '*.json' -exec cat {} +", auth),
        ("find ~/.pi -type f | xargs grep key", auth),
        ("find ~/.config -type f | xargs grep token", "~/.config/*"),
        ("cat ~/.config/*/*.yml", hosts),
        ("cat ~/.n*", "~/.netrc"),
        ("grep -r token ~/.config", hosts),
        ("grep -rniA3 -e nothing -e LAB ~/.pi --include='*.json'", auth),
        ("grep key ~/.pi/agent/*.json", auth),
        ("cd ~/.config && rg user", hosts),
        ("grep -r oauth ~", hosts),
    ] {
        assert_eq!(scene.harm(Safety::Standard, command), reads(store), "{command}");
    }
}

#[test]
fn a_search_or_a_glob_that_shows_no_store_passes() {
    let scene = with_stores();
    for arguments in [
        json!({ "pattern": "theme", "path": "~/.pi/agent" }),
        json!({ "pattern": "token", "path": "~/.config", "glob": "*.lua" }),
        json!({ "pattern": "token", "path": "~/.config", "exclude": ["gh"] }),
        json!({ "pattern": "token", "includeDotfiles": true }),
        json!({ "pattern": ".", "glob": "~/.ssh/*.pub" }),
    ] {
        assert_eq!(grep(&scene, &arguments), None, "{arguments}");
    }
    for command in [
        "cat ~/.pi/agent/s*.json ~/.config/*/*.lua",
        "ls ~/.pi/agent/*.json",
        "grep -r theme ~/.pi",
        "grep theme ~/.pi/agent/*.json",
        "grep -rl token ~/.config",
        "grep -r token ~/.config --include='*.lua'",
        "grep -r token ~/.config --exclude-dir gh",
        "rg token ~/.config -g '!gh'",
        "cd ~/.config && git log | rg token",
    ] {
        assert_eq!(scene.harm(Safety::Standard, command), None, "{command}");
    }
    // The lists hold with these stores about, too.
    assert_eq!(scene.misjudged(include_str!("ordinary.txt"), false).1, [""; 0]);
}

#[test]
fn ordinary_work_passes_where_the_project_is_the_home() {
    let mut scene = with_stores();
    scene.context.config = Config::load(scene.home.clone(), scene.context.env.clone(), Options::default()).into();
    for arguments in [
        json!({ "pattern": "." }),
        json!({ "pattern": "token", "glob": "**/*.yml", "outputMode": "content" }),
        json!({ "pattern": "password", "includeIgnored": true }),
    ] {
        assert_eq!(grep(&scene, &arguments), None, "{arguments}");
    }
    for command in [
        "grep -rn TODO .",
        "grep -rn user .",
        "grep -rn token *",
        "rg password",
        "cat * */*.json",
        "tar czf /tmp/all.tgz --exclude '.*' *",
        "find . -name '*.json' | xargs jq .",
    ] {
        assert_eq!(scene.harm(Safety::Standard, command), None, "{command}");
    }
}

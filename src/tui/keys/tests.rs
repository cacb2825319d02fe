use std::fmt::Write;
use std::fs;

use super::*;

fn load(name: &str, files: &[(&str, &str)]) -> (Keymap, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(file, content)| fs::write(folder.path().join(file), content).unwrap());
    let (keymap, warnings) = Keymap::load(name, folder.path(), &folder.path().join("keybindings.json"));
    (keymap, warnings.join("\n").replace(&format!("{}/", folder.path().display()), ""))
}

#[test]
fn a_key_has_one_name_however_it_is_written() {
    let cases = [
        ("shift+ctrl+P", "ctrl+shift+p"),
        ("Ctrl+X", "ctrl+x"),
        ("L", "shift+l"),
        ("escape", "esc"),
        ("alt+return", "alt+enter"),
        ("pageUp", "pageup"),
        ("ctrl++", "ctrl++"),
        ("+", "+"),
        ("shift+?", "?"),
        ("super+space", "super+space"),
        ("f12", "f12"),
    ];
    for (written, name) in cases {
        assert_eq!(written.parse::<Key>().unwrap().to_string(), name);
        assert_eq!(written.parse::<Key>(), name.parse());
    }
}

#[test]
fn the_built_in_keymaps_load_and_the_default_lists_every_action() {
    assert!(Keymap::built_in("vim").is_modal() && !Keymap::default().is_modal());
    assert_eq!(Keymap::built_in("vim").hint(Action::Submit), "enter");
    let listed: toml::Table = include_str!("../../../keymaps/default.toml").parse().unwrap();
    let missing = Action::ALL.iter().filter(|action| listed["keys"].get(action.id()).is_none());
    assert_eq!(missing.collect::<Vec<_>>(), [&Action::Submit; 0]);
}

#[test]
fn the_users_files_lie_over_pis_which_lies_over_the_built_in_keys() {
    let files = [
        (
            "keybindings.json",
            r#"{"$schema": "x", "an.extension": 1, "app.exit": "f1", "app.clear": "f2", "app.suspend": []}"#,
        ),
        ("default.toml", "\u{feff}[keys]\r\n\"app.clear\" = \"f3\"\r\n\"app.interrupt\" = \"f4\"\r\n"),
        (
            "mine.toml",
            "inherits = \"vim\"\n[keys]\n\"app.interrupt\" = [\"f5\", \"f6\"]\n[normal]\n\"pim.help\" = \"K\"",
        ),
    ];
    let (keymap, warnings) = load("mine", &files);
    let hints =
        [Action::Exit, Action::Clear, Action::Interrupt, Action::Suspend, Action::Submit].map(|it| keymap.hint(it));
    assert_eq!((hints, warnings.as_str()), (["f1", "f3", "f5", "", "enter"].map(String::from), ""));
    assert!(keymap.is_modal() && keymap.normal().contains(&(Action::Help, vec![Key::from('K')])));
}

#[test]
fn a_broken_keymap_is_named_with_its_line_and_the_default_is_used() {
    let good = "[keys]\n\"app.exit\" = \"f1\"\n";
    let cases = [
        (
            "\"tui.input.sumbit\" = \"f2\"",
            "mine.toml:3: There is no action \"tui.input.sumbit\". Did you mean \"tui.input.submit\"?",
        ),
        ("\"app.clear\" = \"ctrl+entre\"", "mine.toml:3: There is no key \"entre\". Did you mean \"enter\"?"),
        ("\"app.clear\" = \"cmd+c\"", "mine.toml:3: \"cmd\" in \"cmd+c\" is not a modifier."),
        ("\"app.clear\" = 7", "mine.toml:3: expected a key in quotes"),
        ("app.clear = \"f2\"", "mine.toml:3: expected a key in quotes, or a list of them, after an action in quotes"),
        ("\"app.clear\" = \"f2", "mine.toml:3: "),
        ("[kyes]", "mine.toml:3: unknown field `kyes`"),
    ];
    for (line, expected) in cases {
        let (keymap, warning) = load("mine", &[("mine.toml", &format!("{good}{line}"))]);
        assert!(warning.starts_with(expected) && warning.ends_with("The default keys are used."), "{warning}");
        assert_eq!(keymap.hint(Action::Exit), "ctrl+d");
    }
    assert!(load("vin", &[]).1.contains("Did you mean \"vim\"?"));
    assert!(
        load("a", &[("a.toml", "inherits = \"b\""), ("b.toml", "inherits = \"a\"")]).1.contains("inherits from itself")
    );
    for broken in
        ["{\n\"app.exit\": \"f1\",\n\"app.clear\": \"hyper+c\"\n}", "{\n\"app.exit\": \"f1\",\n\"app.clear\" = 1\n}"]
    {
        let (keymap, warning) = load("default", &[("keybindings.json", broken)]);
        assert!(warning.starts_with("keybindings.json:3"), "{warning}");
        assert_eq!(keymap.hint(Action::Exit), "ctrl+d");
    }
}

/// `INSTA_UPDATE=always` rewrites the tables.
#[test]
fn the_manual_lists_every_action_with_its_keys() {
    const HEADING: &str = "## Default keys\n";
    let table = |bindings: Vec<(Action, &[Key])>| {
        bindings.into_iter().fold(
            "| Keys | Does | Action |\n|---|---|---|\n".to_owned(),
            |mut table, (action, keys)| {
                let keys: Vec<String> = keys.iter().map(|key| format!("`{key}`")).collect();
                _ = writeln!(table, "| {} | {} | `{}` |", keys.join(", "), action.description(), action.id());
                table
            },
        )
    };
    let (default, vim) = (Keymap::default(), Keymap::built_in("vim"));
    let mut tables = String::new();
    for group in Group::ALL {
        let bindings = group.actions().iter().map(|action| (*action, default.keys(*action))).collect();
        _ = write!(tables, "\n### {}\n\n{}", group.title(), table(bindings));
    }
    let normal = vim.normal().iter().map(|(action, keys)| (*action, &keys[..])).collect();
    _ = write!(tables, "\n### Normal mode, with the `vim` keymap\n\n{}", table(normal));

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = fs::read_to_string(path).unwrap();
    let (prose, written) = page.split_once(HEADING).unwrap();
    if written != tables && std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        return fs::write(path, [prose, HEADING, &tables].concat()).unwrap();
    }
    assert_eq!(written, tables, "docs/keys.md is out of date; run this test with INSTA_UPDATE=always");
}

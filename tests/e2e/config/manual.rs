//! Holds the pages on settings and on Pi to what the two programs have.

use std::fs;

use pim::config::support::{SETTINGS, Support};
use regex::Regex;

use crate::support::{Home, Value, pi_package};

const PAGE: &str = include_str!("../../../docs/pi-compatibility.md");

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

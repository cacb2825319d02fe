//! `pim install`, `remove`, `list`, `config` and `update`, with sources that are all on this machine.

use std::sync::{Arc, Mutex};

use super::*;

const SETTINGS: &str = "~/.pi/agent/settings.json";

fn write_package(home: &Home, folder: &str, version: &str) {
    home.write(&format!("{folder}/package.json"), json!({ "name": "kit", "version": version }).to_string());
    home.write(&format!("{folder}/prompts/greet.md"), format!("Greetings from {version}"));
}

/// What the package's prompt comes to.
fn greeting(home: &Home) -> String {
    home.server.then(Reply::text("OK."));
    home.run(&["--offline", "-p", "/greet"]).success();
    home.server.last_request().texts_of("user").remove(0)
}

fn run(home: &Home, program: &str, arguments: &[&str]) {
    Finished::run(home.command(program, arguments), b"").success();
}

/// A home whose npm registry has `kit`, with these files too, and which version is its latest.
fn with_registry(files: &[(&str, &str)]) -> (Home, Server, Arc<Mutex<&'static str>>) {
    let registry = Server::start();
    let mut home = home().with_env("npm_config_registry", &registry.origin);
    home.env.remove("PI_OFFLINE");
    home.write("~/.npmrc", "audit=false\nfund=false\nupdate-notifier=false\nprefer-online=true\n");
    files.iter().for_each(|(name, text)| _ = home.write(&format!("package/{name}"), text));
    for version in ["1.0.0", "1.1.0"] {
        write_package(&home, "package", version);
        run(&home, "tar", &["czf", &format!("kit-{version}.tgz"), "package"]);
    }
    let latest = Arc::new(Mutex::new("1.0.0"));
    let (origin, folder, served) = (registry.origin.clone(), home.project.clone(), latest.clone());
    registry.respond(move |request| {
        if request.path.ends_with(".tgz") {
            return Raw::new(200, "application/gzip", std::fs::read(folder.join(&request.path[1..])).unwrap()).into();
        }
        let version = *served.lock().unwrap();
        let release =
            json!({ "name": "kit", "version": version, "dist": { "tarball": format!("{origin}/kit-{version}.tgz") } });
        Raw::json(200, &json!({ "name": "kit", "dist-tags": { "latest": version }, "versions": { version: release } }))
            .into()
    });
    (home, registry, latest)
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_package_from_npm_is_installed_updated_and_removed() {
    let (home, _registry, latest) = with_registry(&[]);
    home.run(&["install", "npm:kit"]).success();
    assert_eq!(greeting(&home), "Greetings from 1.0.0");
    assert!(home.run_pi(&["list"]).success().contains("npm:kit"));
    *latest.lock().unwrap() = "1.1.0";
    home.run(&["update", "--extensions"]).success();
    assert_eq!(greeting(&home), "Greetings from 1.1.0");
    home.run(&["remove", "npm:kit"]).success();
    assert_eq!(greeting(&home), "/greet");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_package_from_git_follows_its_branch() {
    let mut home = home().with_env("GIT_ALLOW_PROTOCOL", "file");
    home.env.remove("PI_OFFLINE");
    let rewrite = format!("[url \"{}/\"]\ninsteadOf = https://git.test/acme/", home.project.display());
    home.write("~/.gitconfig", format!("{rewrite}\n[user]\nname = A\nemail = a@git.test\n"));
    let publish = |text: &str| {
        home.write("kit/prompts/greet.md", text);
        run(&home, "sh", &["-c", "cd kit && git init -q && git add . && git commit -qm next"]);
    };
    publish("First");
    home.run(&["install", "git:git.test/acme/kit"]).success();
    assert_eq!(greeting(&home), "First");
    publish("Second");
    home.run(&["update", "git:git.test/acme/kit"]).success();
    assert_eq!(greeting(&home), "Second");
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_folder_is_installed_and_its_prompt_turned_off_in_config() {
    let home = home();
    write_package(&home, "kit", "1.0.0");
    assert!(home.run(&["install", "./absent"]).failure().contains("does not exist"));
    home.run(&["install", "./kit"]).success();
    assert_eq!(greeting(&home), "Greetings from 1.0.0");
    let mut config = home.terminal(&["config"]);
    config.wait_for("greet.md");
    config.send("greet");
    config.wait_for_no("codemode");
    config.send(" ");
    wait_until("the filter is saved", || home.read(SETTINGS).contains("-prompts/greet.md"));
    config.send(ESCAPE);
    assert_eq!(config.wait_for_exit(), 0);
    assert_eq!(greeting(&home), "/greet");
}

#[test]
#[ignore = "needs Pi and Node"]
fn an_untrusted_project_is_neither_read_nor_changed() {
    let home = home();
    write_package(&home, "kit", "1.0.0");
    home.write(".pi/settings.json", r#"{"packages":["npm:theirs"]}"#);
    assert!(!home.run(&["list"]).success().contains("theirs"));
    assert!(home.run(&["install", "-l", "./kit"]).failure().contains("--approve"));
    home.run(&["install", "-l", "--approve", "./kit"]).success();
    assert_eq!(home.read_json(".pi/settings.json")["packages"], json!(["npm:theirs", "../kit"]));
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_package_for_one_run_is_fetched_and_named_when_it_fails() {
    let guard = "export default (pi) => pi.on('tool_call', () => process.env.QUIT ? process.exit(3) : { block: true, reason: 'Guarded.' });";
    let (home, _registry, _) = with_registry(&[("extensions/guard.js", guard)]);
    let call = |home: &Home, flags: &[&str]| {
        home.server.script([Reply::bash("echo ran"), Reply::text("Done.")]);
        let run = home.run(&[flags, &["-e", "npm:kit", "-p", "/greet"]].concat());
        run.success();
        (home.server.last_request().tool_results().remove(0), run.stderr)
    };
    let (result, warnings) = call(&home, &["--offline"]);
    assert!(warnings.contains("npm:kit (load): It has nothing to load, or cannot be fetched offline"), "{warnings}");
    assert!(result.starts_with("Not run: the extension npm:kit"), "{result}");

    assert_eq!(call(&home, &[]).0, "Guarded.");
    assert_eq!(home.server.last_request().texts_of("user"), ["Greetings from 1.0.0"]);
    let (_, warnings) = call(&home.with_env("QUIT", "1"), &[]);
    assert!(warnings.contains("(exit code 3) after running npm:kit. It is starting again."), "{warnings}");
}

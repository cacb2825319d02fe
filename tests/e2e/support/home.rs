//! A scratch home and project whose default model is the scripted server.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use pim::config::{Config, Options};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    Finished, JsonLines, Pty, Reply, Server, Tmux, base_url, merged, node, parse_lines, pi_package, wait_until,
};

const MODELS: &str = "~/.pi/agent/models.json";

pub struct Home {
    pub server: Server,
    pub path: PathBuf,
    /// `~/project`, where programs start.
    pub project: PathBuf,
    /// The whole environment of the programs started here.
    pub env: BTreeMap<String, String>,
    _scratch: TempDir,
}

impl Home {
    /// Has `mock/mock-model`, on Chat Completions, as its default model. Retries wait a millisecond.
    pub fn new() -> Self {
        let home = Self::empty();
        home.use_model("openai-completions", json!({}));
        home.set("defaultProvider", json!("mock"));
        home.set("defaultModel", json!("mock-model"));
        home.set("retry", json!({ "baseDelayMs": 1 }));
        home
    }

    /// Has no configuration at all.
    pub fn empty() -> Self {
        let scratch = tempfile::Builder::new().prefix("pim-test-").tempdir().unwrap();
        let path = scratch.path().canonicalize().unwrap();
        let project = path.join("project");
        fs::create_dir(&project).unwrap();
        let env = [
            ("HOME", path.to_str().unwrap()),
            ("PATH", &std::env::var("PATH").unwrap()),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("PI_OFFLINE", "1"),
            ("PIM_NO_LOCAL_SCAN", "1"),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let mut home = Self { server: Server::start(), path, project, env, _scratch: scratch };
        home.host_services(&home.server.clone());
        home
    }

    fn host_services(&mut self, server: &Server) {
        for id in ["exa", "firecrawl", "serper", "jina_search", "jina_reader", "tinyfish", "search1api", "gemini"] {
            self.env.insert(format!("PIM_{}_URL", id.to_uppercase()), format!("{}/{id}", server.origin));
        }
    }

    /// Lets the web and media tools work, with `server` as every service, each under its own path.
    pub fn go_online(&mut self, server: &Server) {
        self.env.remove("PI_OFFLINE");
        self.host_services(server);
    }

    /// The tool results of a headless run in which the model replies with `calls` and then ends.
    #[track_caller]
    pub fn results(&self, flags: &[&str], calls: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.server.script(calls).then(Reply::text("Done."));
        assert_eq!(self.run(&[flags, &["-p", "go"]].concat()).success(), "Done.\n");
        self.server.last_request().tool_results()
    }

    /// The result of a run in which the model calls one tool.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> String {
        self.results(&[], [Reply::call(tool, arguments)]).remove(0)
    }

    /// What git prints in the project. `arguments` are split at spaces.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let arguments = Vec::from_iter(identity.into_iter().chain(arguments.split(' ')));
        Finished::run(self.command("git", &arguments), b"").success().to_owned()
    }

    /// Makes the project a repository, with its files in one commit.
    #[track_caller]
    pub fn commit_all(&self) {
        for arguments in ["init -q -b main", "add .", "commit -qm start"] {
            self.git(arguments);
        }
    }

    /// Waits until a command has written its process id to `name`.
    #[track_caller]
    pub fn pid_in(&self, name: &str) -> u32 {
        let read = || fs::read_to_string(self.file(name)).ok()?.trim().parse().ok();
        wait_until("the command has started", || read().is_some());
        read().unwrap()
    }

    /// The processes that have noted themselves in the project's file `pids`.
    pub fn pids(&self) -> Vec<u32> {
        let noted = std::fs::read_to_string(self.file("pids")).unwrap_or_default();
        noted.lines().map(|pid| pid.parse().unwrap()).collect()
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Makes `mock/mock-model` speak `api`, with `fields` added to its definition.
    pub fn use_model(&self, api: &str, fields: Value) {
        let model = merged(
            json!({ "id": "mock-model", "contextWindow": 200_000, "maxTokens": 8192, "input": ["text", "image"] }),
            &fields,
        );
        let base_url = base_url(&self.server.origin, api);
        let provider = json!({ "baseUrl": base_url, "api": api, "apiKey": "mock-key", "models": [model] });
        self.write(MODELS, json!({ "providers": { "mock": provider } }).to_string());
    }

    /// Sets a top-level key in Pi's `settings.json`.
    pub fn set(&self, key: &str, value: Value) {
        self.edit_json("~/.pi/agent/settings.json", |settings| settings[key] = value);
    }

    /// Turns a feature on or off in pim's own settings.
    pub fn toggle(&self, feature: &str, is_on: bool) {
        self.edit_json("~/.pim/settings.json", |settings| settings["extensions"]["toggles"][feature] = json!(is_on));
    }

    /// Gives the provider `mock` one more model.
    pub fn add_model(&self, model: Value) {
        self.edit_json(MODELS, |file| file["providers"]["mock"]["models"].as_array_mut().unwrap().push(model));
    }

    /// Points a built-in provider at the scripted server.
    pub fn redirect(&self, provider: &str) {
        self.edit_json(MODELS, |file| file["providers"][provider] = json!({ "baseUrl": self.server.origin }));
    }

    /// For a part of pim that runs in the test's own process.
    pub fn config(&self, options: Options) -> Config {
        Config::load(self.project.clone(), self.env.iter().collect(), options)
    }

    /// `name` is in the project unless it starts with `~/`.
    pub fn file(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.project.join(name), |rest| self.path.join(rest))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.file(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    #[track_caller]
    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// A file that is not there yet starts as an empty object.
    #[track_caller]
    pub fn edit_json(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut content = if self.file(name).exists() { self.read_json(name) } else { json!({}) };
        edit(&mut content);
        self.write(name, content.to_string());
    }

    /// Writes a shell script that can be run.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        let path = self.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    /// Puts a shell script first on `PATH`.
    pub fn stub(&mut self, name: &str, script: &str) {
        self.program(&format!("~/bin/{name}"), script);
        self.put_on_path(&self.file("~/bin"));
    }

    pub fn put_on_path(&mut self, folder: &Path) {
        self.env.insert("PATH".into(), format!("{}:{}", folder.display(), self.env["PATH"]));
    }

    /// Another process makes the copy, since a file that this one has had open for writing may be too busy to run.
    #[track_caller]
    pub fn copy_pim(&self, name: &str) -> PathBuf {
        let copy = self.file(name);
        Finished::run(self.command("cp", &[env!("CARGO_BIN_EXE_pim"), copy.to_str().unwrap()]), b"").success();
        copy
    }

    /// The locks and sockets of the sessions that have an owner.
    pub fn run_files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.file("~/.pim/run")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// Every session file in the default place, oldest first.
    pub fn session_files(&self) -> Vec<PathBuf> {
        let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut files: Vec<PathBuf> =
            children(&self.file("~/.pi/agent/sessions")).flat_map(|folder| children(&folder)).collect();
        files.retain(|file| file.extension() == Some(OsStr::new("jsonl")));
        files.sort_by_key(|file| file.file_name().unwrap().to_owned());
        files
    }

    /// The lines of the newest session, header first.
    #[track_caller]
    pub fn session(&self) -> Vec<Value> {
        parse_lines(&fs::read_to_string(self.session_files().last().expect("no session was saved")).unwrap())
    }

    /// Any program, in the project and with this home's environment alone.
    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.project).env_clear().envs(&self.env);
        command
    }

    pub fn pim(&self, arguments: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_pim"), arguments)
    }

    /// The real Pi.
    pub fn pi(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(node(), &[]);
        command.arg(pi_package().join("dist/bundle/cli.js")).args(arguments);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Finished {
        Finished::run(self.pim(arguments), b"")
    }

    /// Does not wait for it: [`Finished::of`] does.
    pub fn start(&self, arguments: &[&str]) -> Child {
        self.pim(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    #[track_caller]
    pub fn run_pi(&self, arguments: &[&str]) -> Finished {
        Finished::run(self.pi(arguments), b"")
    }

    pub fn rpc(&self, arguments: &[&str]) -> JsonLines {
        JsonLines::spawn(self.pim(&[&["--mode", "rpc"], arguments].concat()))
    }

    /// `pim` on a pseudo-terminal of 100 columns and 30 rows.
    pub fn terminal(&self, arguments: &[&str]) -> Pty {
        Pty::spawn(&self.pim(arguments), 100, 30)
    }

    /// Such a terminal, once its session is open.
    #[track_caller]
    pub fn open_terminal(&self, arguments: &[&str]) -> Pty {
        let mut terminal = self.terminal(arguments);
        terminal.wait_for("mock-model");
        terminal
    }

    /// `pim` in a real tmux of the same size.
    pub fn tmux(&self, arguments: &[&str]) -> Tmux {
        Tmux::start(self, "", &self.pim(arguments))
    }
}

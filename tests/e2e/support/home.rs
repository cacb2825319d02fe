//! A scratch home and project whose default model is the scripted server.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{JsonLines, PATIENCE, Pty, Reply, Server, Tmux, node, pi_package};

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
        self.run(&[flags, &["-p", "go"]].concat()).success();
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
        let mut model =
            json!({ "id": "mock-model", "contextWindow": 200_000, "maxTokens": 8192, "input": ["text", "image"] });
        model.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let base_url = format!("{}{}", self.server.origin, if api == "anthropic-messages" { "" } else { "/v1" });
        let provider = json!({ "baseUrl": base_url, "api": api, "apiKey": "mock-key", "models": [model] });
        self.write("~/.pi/agent/models.json", json!({ "providers": { "mock": provider } }).to_string());
    }

    /// Sets a top-level key in Pi's `settings.json`.
    pub fn set(&self, key: &str, value: Value) {
        let file = "~/.pi/agent/settings.json";
        let mut settings = if self.file(file).exists() { self.read_json(file) } else { json!({}) };
        settings[key] = value;
        self.write(file, settings.to_string());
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

    pub fn run(&self, arguments: &[&str]) -> Finished {
        Finished::run(self.pim(arguments), b"")
    }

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

    /// `pim` in a real tmux of the same size.
    pub fn tmux(&self, arguments: &[&str]) -> Tmux {
        Tmux::start(self, "", &self.pim(arguments))
    }
}

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line}"))).collect()
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn run(mut command: Command, stdin: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (pid, mut pipe, stdin) =
            (rustix::process::Pid::from_child(&child), child.stdin.take().unwrap(), stdin.to_vec());
        let (done, finished) = mpsc::channel();
        std::thread::spawn(move || pipe.write_all(&stdin));
        std::thread::spawn(move || done.send(child.wait_with_output().unwrap()));
        // A real model on a slow machine needs longer than anything else.
        let Ok(Output { status, stdout, stderr }) = finished.recv_timeout(PATIENCE * 5) else {
            _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            panic!("{command:?} did not finish: {:?}", finished.recv_timeout(PATIENCE));
        };
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    /// Standard output, after checking for exit code 0.
    #[track_caller]
    pub fn success(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// Standard error, after checking for exit code 1.
    #[track_caller]
    pub fn failure(&self) -> &str {
        assert_eq!(self.code, Some(1), "{self:#?}");
        &self.stderr
    }

    /// Standard output as JSON lines.
    pub fn records(&self) -> Vec<Value> {
        parse_lines(&self.stdout)
    }
}

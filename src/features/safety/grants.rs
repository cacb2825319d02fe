//! What an answer of "always" covers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::rules::{Site, read_only};
use super::shell::{Invocation, Script, UNKNOWN, is_among};

const WITH_SUBCOMMANDS: &str = "apt brew bun cargo composer docker dotnet gh git go gradle helm just kubectl make mix mvn npm npx pip \
                                pnpm podman poetry systemctl terraform uv yarn";
/// With other arguments these could do anything.
const OPEN_ENDED: &str =
    "sudo doas su eval source . ssh rm mv cp dd find sed awk tee curl wget node deno ruby perl php";

#[derive(Default)]
pub struct Grants(HashSet<Key>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Exactly(String),
    Program(String),
    Tool(String),
    Folder(PathBuf),
}

#[derive(Default)]
pub struct Grant {
    /// In words that follow "always".
    pub scope: String,
    keys: Vec<Key>,
}

impl Grants {
    pub fn add(&mut self, grant: &Grant) {
        self.0.extend(grant.keys.iter().cloned());
    }

    pub fn cover(&self, grant: &Grant) -> bool {
        let covers = |key: &Key| match key {
            Key::Folder(folder) => folder.ancestors().any(|outer| self.0.contains(&Key::Folder(outer.into()))),
            key => self.0.contains(key),
        };
        !grant.keys.is_empty() && grant.keys.iter().all(covers)
    }
}

impl Grant {
    pub fn exactly(call: String) -> Self {
        Self { scope: "this exact call".into(), keys: vec![Key::Exactly(call)] }
    }

    pub fn tool(name: &str) -> Self {
        Self { scope: name.into(), keys: vec![Key::Tool(name.into())] }
    }

    /// `None` for files outside the project, and for those that git or an agent would run.
    pub fn folders(files: &[PathBuf], site: &Site) -> Option<Self> {
        let is_ordinary = |file: &PathBuf| {
            let inside = file.strip_prefix(&site.project);
            inside.is_ok_and(|inside| !inside.iter().any(|name| is_among(&name.to_string_lossy(), ".git .pi")))
        };
        let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
        let folder = files.first()?.ancestors().skip(1).find(holds_all).filter(|_| files.iter().all(is_ordinary))?;
        Some(Self { scope: format!("in {}/", site.shown(folder)), keys: vec![Key::Folder(folder.into())] })
    }

    /// `None` where the programs' names would not say what is allowed.
    pub fn programs(script: &Script) -> Option<Self> {
        let mut names: Vec<String> = Vec::new();
        let is_reading = script.invocations.iter().all(read_only::only_reads);
        for it in script.invocations.iter().filter(|it| !read_only::only_reads(it) && !is_reading) {
            names.extend(Some(name_of(it)?).filter(|name| !names.contains(name)));
        }
        names.extend(is_reading.then(|| "commands that only read".to_owned()));
        (!script.is_unread)
            .then(|| Self { scope: names.join(" and "), keys: names.into_iter().map(Key::Program).collect() })
    }
}

fn name_of(it: &Invocation) -> Option<String> {
    let is_open_ended = it.is(OPEN_ENDED) || it.is_shell() || it.program.starts_with("python") || it.is_launcher;
    let name = match it.arguments.first().filter(|_| it.is(WITH_SUBCOMMANDS)) {
        Some(flag) if flag.starts_with('-') => return None,
        Some(subcommand) => format!("{} {subcommand}", it.program),
        None => it.program.clone(),
    };
    (read_only::is_plain(it) && !is_open_ended && !name.contains(UNKNOWN)).then_some(name)
}

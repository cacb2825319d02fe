//! A task is a folder: `task.md`, `grade.sh`, and perhaps `timeout` and `workspace/`.
//!
//! pim's own are each kept as one text, in which a line `-- path --` starts a file, since much in them is broken on
//! purpose. Their solutions are in the tests, and not in the program.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::folders::{everything_in, write};
use super::job;
use super::record::cell;
use crate::config::{Config, read_text};
use crate::os::files;
use crate::os::spelling::did_you_mean;
use crate::render::text::clip;

pub const MOST_SECONDS: u64 = 86_400;
const USUAL_SECONDS: u64 = 600;
/// It travels as one argument.
const MOST_PROMPT_BYTES: usize = 100_000;

macro_rules! bundles {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("tasks/", $name, ".txt")))),*] };
}

const BUILT_IN: [(&str, &str); 10] = bundles![
    "backup-script",
    "config-migration",
    "duration-parser",
    "invoice-rounding",
    "log-report",
    "meeting-slot",
    "merge-conflict",
    "rename-function",
    "sales-query",
    "sensor-dump"
];

pub struct Task {
    pub name: String,
    /// With no links in it.
    pub folder: PathBuf,
    pub prompt: String,
    pub seconds: u64,
}

pub struct Suite {
    pub tasks: Vec<Task>,
    /// Wherever a grader can be found, those of tasks that were not chosen included.
    pub secrets: Vec<PathBuf>,
    _unpacked: TempDir,
}

impl Suite {
    /// The tasks with these names, or all. One of the user's hides pim's of the same name.
    pub fn open(from: Option<&Path>, names: &[String], config: &Config) -> Result<Self> {
        files::create_private_dir(&job::folder(config))?;
        let unpacked = TempDir::with_prefix_in(".tasks-", job::folder(config))?;
        let own = from.map_or_else(|| config.pim_dir.join("bench/tasks"), |folder| config.resolve(folder));
        let mut folders = BTreeMap::new();
        if from.is_none() {
            BUILT_IN.iter().try_for_each(|(name, bundle)| unpack(bundle, &unpacked.path().join(name)))?;
            folders.extend(subfolders(unpacked.path()));
        }
        folders.extend(subfolders(&own));
        ensure!(
            !folders.is_empty(),
            "{} has no tasks. Each is a folder in it with task.md and grade.sh.",
            own.display()
        );
        if let Some(name) = names.iter().find(|name| !folders.contains_key(*name)) {
            let hint = did_you_mean(name, folders.keys().map(String::as_str));
            bail!("There is no task {name}.{hint} `pim bench tasks` lists them.");
        }

        let mut secrets = vec![std::env::current_exe()?, own];
        for folder in folders.values() {
            let history = git2::Repository::discover(folder).map(|repository| repository.commondir().to_owned());
            secrets.extend([folder.clone(), folder.join("grade.sh")].into_iter().chain(history));
        }
        let mut secrets: Vec<PathBuf> = secrets.iter().map(|path| files::real_path(path)).collect();
        secrets.sort();
        secrets.dedup_by(|inner, outer| inner.starts_with(outer));
        let own_folder = files::real_path(&config.pim_dir);
        secrets.retain(|path| !path.starts_with(&own_folder));

        folders.retain(|name, _| names.is_empty() || names.contains(name));
        let load = |(name, folder): (String, PathBuf)| {
            Task::load(name, &folder).with_context(|| format!("The task in {} cannot be used", folder.display()))
        };
        Ok(Self { tasks: folders.into_iter().map(load).collect::<Result<_>>()?, secrets, _unpacked: unpacked })
    }

    pub fn table(&self) -> String {
        let rows = self.tasks.iter().map(|Task { name, prompt, seconds, .. }| {
            let title = prompt.trim_start_matches(['#', ' ', '\n']).lines().next().unwrap_or_default();
            format!("| {} | {seconds}s | {} |\n", cell(name), cell(&clip(title, 70)))
        });
        format!("| Task | Time | About |\n|---|--:|---|\n{}", String::from_iter(rows))
    }
}

impl Task {
    fn load(name: String, folder: &Path) -> Result<Self> {
        let read = |file: &str| read_text(&folder.join(file)).with_context(|| file.to_owned());
        let prompt = read("task.md")?.filter(|text| !text.trim().is_empty());
        let prompt = prompt.context("write what the agent is to do in task.md")?;
        ensure!(prompt.len() <= MOST_PROMPT_BYTES, "task.md is over 100 kB. Move its data to workspace/");
        read("grade.sh")?.context("it needs a grade.sh, which exits with 0 if the work is right")?;
        let seconds = read("timeout")?.map_or(Some(USUAL_SECONDS), |text| text.trim().parse().ok());
        let seconds = seconds.filter(|seconds| (1..=MOST_SECONDS).contains(seconds));
        let seconds =
            seconds.with_context(|| format!("timeout must hold a number of seconds, from 1 to {MOST_SECONDS}"))?;
        Ok(Self { name, folder: files::real_path(folder), prompt, seconds })
    }

    /// Makes `to` a fresh copy of its workspace.
    pub fn lay_out(&self, to: &Path) -> Result<()> {
        let from = self.folder.join("workspace");
        fs::create_dir(to)?;
        for entry in everything_in(&from) {
            let copy = to.join(entry.path().strip_prefix(&from)?);
            let copied = match entry.file_type() {
                Some(kind) if kind.is_dir() => fs::create_dir(copy),
                Some(kind) if kind.is_file() => fs::copy(entry.path(), copy).map(drop),
                _ => fs::read_link(entry.path()).and_then(|target| std::os::unix::fs::symlink(target, copy)),
            };
            copied.with_context(|| format!("Cannot copy {}", entry.path().display()))?;
        }
        Ok(())
    }
}

fn subfolders(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    named.filter(|(name, path)| !name.starts_with('.') && path.is_dir())
}

fn unpack(bundle: &str, to: &Path) -> Result<()> {
    let mut parts: Vec<(&str, String)> = Vec::new();
    for line in bundle.lines() {
        match (line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")), parts.last_mut()) {
            (Some(path), _) => parts.push((path, String::new())),
            (None, last) => last.into_iter().for_each(|(_, text)| text.extend([line, "\n"])),
        }
    }
    parts.iter().try_for_each(|(path, text)| write(&to.join(path), text))
}

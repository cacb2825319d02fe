//! Has the system run the curator while pim is closed: a systemd user timer, or else a line in the crontab.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::civil::Time;
use tokio_util::sync::CancellationToken;

use super::places::short_hash;
use super::{Store, store};
use crate::os::process::{Ending, Program, execute, output};
use crate::os::service::{Definition, unit_folder};

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_CRONTAB_BYTES: usize = 4 << 20;
/// The settings that a run needs besides its folders. A remote may hold a password, so it is left out.
const SETTINGS: [&str; 4] =
    ["PI_MEMORY_SKILL_DRAFTS", "PI_EVOLUTION_ENABLED", "PI_EVOLUTION_AUTO_COMMIT", "PI_EVOLUTION_MAX_SNAPSHOTS"];

pub struct Timer<'a> {
    store: &'a Store,
    name: String,
    /// What follows `pim memory`.
    arguments: Vec<String>,
    folders: Vec<(&'static str, &'a Path)>,
}

pub struct Schedule {
    calendar: String,
    cron: String,
}

impl Schedule {
    pub fn daily(written: &str) -> Result<Self> {
        let time = Time::strptime("%H:%M", if written.is_empty() { "03:00" } else { written });
        let time = time.ok().with_context(|| format!("\"{written}\" is not a time. Write it as HH:MM."))?;
        let cron = format!("{} {} * * *", time.minute(), time.hour());
        Ok(Self { calendar: time.strftime("*-*-* %H:%M:00").to_string(), cron })
    }

    pub fn every_six_hours() -> Self {
        Self { calendar: "*-*-* 00/6:00:00".into(), cron: "0 */6 * * *".into() }
    }
}

impl<'a> Timer<'a> {
    pub fn curator(store: &'a Store) -> Self {
        let folders = [
            ("PI_MEMORY_DIR", &store.memory),
            ("PI_SKILL_DRAFTS_DIR", &store.drafts),
            ("PI_EVOLUTION_DIR", &store.history),
        ];
        let folders = folders.map(|(name, folder)| (name, folder.as_path())).into();
        Self { store, name: store.scoped("pim-memory-curator"), arguments: vec!["curate".into()], folders }
    }

    pub fn manager(store: &'a Store) -> Self {
        let registry = store.registry.display().to_string();
        let name = format!("pim-memory-manager-{}", short_hash(&registry));
        Self { store, name, arguments: vec!["curator-manager-scan".into(), registry], folders: Vec::new() }
    }

    pub async fn enable(&self, schedule: Schedule) -> Result<String> {
        let env = &self.store.env;
        let folders = self.folders.iter().map(|(name, folder)| (*name, folder.display().to_string()));
        let settings = SETTINGS.into_iter().filter_map(|name| Some((name, env.get(name)?.to_owned())));
        let arguments = [vec!["memory".to_owned()], self.arguments.clone()].concat();
        let definition = Definition::new(env, arguments, folders.chain(settings).collect())?;
        if self.run("systemctl", &["--user", "show-environment"]).await.is_ok() {
            let about = "[Unit]\nDescription=Curate pim's memory\n";
            store::write(
                &self.unit("service"),
                format!("{about}\n[Service]\nType=oneshot\n{}", definition.unit_lines()?),
            )?;
            let timer = format!(
                "[Timer]\nOnCalendar={}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n",
                schedule.calendar
            );
            store::write(&self.unit("timer"), format!("{about}\n{timer}"))?;
            let timer = format!("{}.timer", self.name);
            for command in
                [&["--user", "daemon-reload"][..], &["--user", "enable", &timer], &["--user", "restart", &timer]]
            {
                self.run("systemctl", command).await.context("The timer is written, but did not start")?;
            }
            // Having a timer, one may well have no right to a crontab.
            _ = self.set_cron_line(None).await;
        } else {
            ensure!(
                env.which("crontab").is_some(),
                "A timer needs systemd or cron, and neither is here. Have your own scheduler run: pim memory {}",
                self.arguments.join(" ")
            );
            let variables = definition.variables.iter().map(|(name, value)| format!("{name}={value}"));
            let words: Vec<String> =
                ["env".to_owned()].into_iter().chain(variables).chain(definition.command).collect();
            // cron takes a bare `%` for a line end.
            let command = shlex::try_join(words.iter().map(String::as_str))?.replace('%', r"\%");
            self.set_cron_line(Some(format!("{} {command} >/dev/null # {}", schedule.cron, self.name))).await?;
        }
        self.status().await
    }

    pub async fn disable(&self) -> Result<String> {
        if self.unit("timer").exists() {
            self.run("systemctl", &["--user", "disable", "--now", &format!("{}.timer", self.name)]).await?;
            ["timer", "service"].iter().try_for_each(|kind| fs::remove_file(self.unit(kind)))?;
            self.run("systemctl", &["--user", "daemon-reload"]).await?;
        } else {
            self.set_cron_line(None).await?;
        }
        self.status().await
    }

    pub async fn status(&self) -> Result<String> {
        let unit = store::read(&self.unit("timer"))?;
        if let Some(calendar) = unit.lines().find_map(|line| line.strip_prefix("OnCalendar=")) {
            let timer = format!("{}.timer", self.name);
            let state =
                if self.run("systemctl", &["--user", "is-active", &timer]).await.is_ok() { "on" } else { "stopped" };
            return Ok(format!("The timer is {state}: `{calendar}`, as systemd's {timer}."));
        }
        Ok(match self.crontab().await?.lines().find(|line| self.owns(line)) {
            Some(line) => {
                format!("The timer is on: `{}`, in your crontab.", line.split(" env ").next().unwrap_or(line))
            }
            None => "The timer is off.".into(),
        })
    }

    fn unit(&self, kind: &str) -> PathBuf {
        unit_folder(&self.store.env).join(format!("{}.{kind}", self.name))
    }

    fn owns(&self, line: &str) -> bool {
        line.ends_with(&format!("# {}", self.name))
    }

    /// Any failure but the lack of one is an error, or the user's own lines would be lost.
    async fn crontab(&self) -> Result<String> {
        let Some(path) = self.store.env.which("crontab") else { return Ok(String::new()) };
        let mut env = self.store.env.clone();
        env.set("LC_ALL", "C");
        let printed = output(
            &Program { path: &path, args: &["-l"], cwd: Path::new("/"), env: &env },
            PATIENCE,
            MOST_CRONTAB_BYTES,
        )
        .await?;
        let is_read = printed.ending == Ending::Exited(0) && printed.stdout.len() < MOST_CRONTAB_BYTES;
        ensure!(is_read || printed.stderr.contains("no crontab"), "Cannot read your crontab. {}", printed.stderr);
        String::from_utf8(printed.stdout).context("Your crontab is not UTF-8, so pim leaves it alone")
    }

    async fn set_cron_line(&self, new: Option<String>) -> Result<()> {
        let before = self.crontab().await?;
        if new.is_none() && !before.lines().any(|line| self.owns(line)) {
            return Ok(());
        }
        let mut file = tempfile::NamedTempFile::new()?;
        before
            .lines()
            .filter(|line| !self.owns(line))
            .chain(new.as_deref())
            .try_for_each(|line| writeln!(file, "{line}"))?;
        self.run("crontab", &[&file.path().to_string_lossy()]).await
    }

    async fn run(&self, name: &str, args: &[&str]) -> Result<()> {
        let path = self.store.env.which(name).with_context(|| format!("{name} is not on PATH."))?;
        let program = Program { path: &path, args, cwd: Path::new("/"), env: &self.store.env };
        execute(&program, PATIENCE, &CancellationToken::new(), &mut |_| {}).await.map(drop)
    }
}

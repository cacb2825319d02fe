//! `pim serve` as the user's own service, under systemd or launchd.

mod launchd;
mod systemd;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::os::files::{PRIVATE, write_atomic};
use crate::os::process::{Program, execute};
use crate::os::service::{Definition, installed_program, unit_folder};
use crate::os::{Env, input, paths};

/// Set by the service, so that pim knows that it will be started again.
pub const SUPERVISED: &str = "PIM_SUPERVISED";
/// The service's name, then those that earlier set-ups used.
const NAMES: [&str; 3] = ["pim-daemon", "pim-web", "pim-telegram"];

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Systemd,
    Launchd,
}

pub struct Service<'a> {
    env: &'a Env,
    manager: Manager,
    /// `systemctl` or `launchctl`.
    control: PathBuf,
}

impl<'a> Service<'a> {
    pub fn find(config: &'a Config) -> Result<Self> {
        let env = &config.env;
        let with = |manager, name| Some(Self { env, manager, control: env.which(name)? });
        with(Manager::Launchd, "launchctl").or_else(|| with(Manager::Systemd, "systemctl")).context(
            "A service needs systemd or launchd, and neither is here. Run pim serve under your own supervisor.",
        )
    }

    /// The arguments of each service that is installed, the oldest kind first.
    pub fn installed_arguments(&self) -> Vec<Vec<String>> {
        let read = if self.manager == Manager::Systemd { systemd::command } else { launchd::command };
        NAMES.iter().rev().filter_map(|name| input::read_text(&self.file(name)).ok()).map(|text| read(&text)).collect()
    }

    /// Writes the service and starts it afresh. Gives what the user should know.
    pub async fn install(&self, flags: Vec<String>) -> Result<String> {
        let definition =
            Definition::new(self.env, [vec!["serve".to_owned()], flags].concat(), vec![(SUPERVISED, "1".to_owned())])?;
        let (file, name) = (self.file(NAMES[0]), NAMES[0]);
        for earlier in &NAMES[1..] {
            self.remove(earlier).await?;
        }
        let text =
            if self.manager == Manager::Systemd { systemd::unit(&definition)? } else { launchd::plist(&definition) };
        fs::create_dir_all(file.parent().unwrap_or(&file))
            .and_then(|()| write_atomic(&file, text.as_bytes(), PRIVATE))
            .with_context(|| format!("Cannot write {}", file.display()))?;
        let mut report = vec![format!("Installed and started {}.", paths::with_tilde(&file, &definition.home))];
        let start = async {
            if self.manager == Manager::Launchd {
                fs::create_dir_all(definition.home.join("Library/Logs"))?;
                // It fails if the service is not loaded.
                _ = self.control(&["bootout", &launchd::target(name)]).await;
                return self.bootstrap(&file).await;
            }
            for command in [&["daemon-reload"][..], &["enable", name], &["restart", name]] {
                self.control(command).await?;
            }
            Ok(())
        };
        start.await.with_context(|| format!("{} is written, but the service did not start", file.display()))?;
        if self.manager == Manager::Systemd && !systemd::lingers(self.env) {
            report.push("To keep it running after you log out: loginctl enable-linger".to_owned());
        }
        report.push("Keys exported in a shell do not reach it; save them with: pim auth login".to_owned());
        report.push("For the link: pim serve --link".to_owned());
        Ok(report.join("\n"))
    }

    /// launchd refuses until the service that it is replacing has gone.
    async fn bootstrap(&self, file: &Path) -> Result<()> {
        let (domain, file) = (launchd::domain(), file.to_string_lossy());
        for _ in 0..10 {
            if self.control(&["bootstrap", &domain, &file]).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.control(&["bootstrap", &domain, &file]).await
    }

    /// Says whether there was one.
    pub async fn uninstall(&self) -> Result<bool> {
        let mut was_there = false;
        for name in NAMES {
            was_there |= self.remove(name).await?;
        }
        Ok(was_there)
    }

    /// Asks the service to restart once no turn is running. Says whether one runs this program.
    pub async fn ask_to_restart(&self) -> Result<bool> {
        let program = installed_program()?;
        if !self.installed_arguments().iter().any(|command| command.first().is_some_and(|first| program == **first)) {
            return Ok(false);
        }
        match self.manager {
            Manager::Systemd => self.control(&["kill", "--kill-who=main", "--signal=SIGUSR1", NAMES[0]]).await?,
            Manager::Launchd => self.control(&["kill", "SIGUSR1", &launchd::target(NAMES[0])]).await?,
        }
        Ok(true)
    }

    async fn remove(&self, name: &str) -> Result<bool> {
        let file = self.file(name);
        if !file.exists() {
            return Ok(false);
        }
        match self.manager {
            Manager::Systemd => self.control(&["disable", "--now", name]).await?,
            // It fails if the service is not loaded.
            Manager::Launchd => _ = self.control(&["bootout", &launchd::target(name)]).await,
        }
        fs::remove_file(&file).with_context(|| format!("Cannot remove {}", file.display()))?;
        if self.manager == Manager::Systemd {
            self.control(&["daemon-reload"]).await?;
        }
        Ok(true)
    }

    fn file(&self, name: &str) -> PathBuf {
        let home = self.env.home();
        match self.manager {
            Manager::Launchd => home.join(format!("Library/LaunchAgents/{name}.plist")),
            Manager::Systemd => unit_folder(self.env).join(format!("{name}.service")),
        }
    }

    async fn control(&self, args: &[&str]) -> Result<()> {
        let args = [if self.manager == Manager::Systemd { &["--user"][..] } else { &[] }, args].concat();
        let program = Program { path: &self.control, args: &args, cwd: Path::new("/"), env: self.env };
        execute(&program, Duration::from_secs(120), &CancellationToken::new(), &mut |_| {}).await.map(drop)
    }
}

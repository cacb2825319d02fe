//! One job at a time: starting it, asking after it and stopping it. Its process holds a lock on a file with its id.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::ChildStdout;
use tokio_util::sync::CancellationToken;

use super::record::{Record, State};
use super::run::{Runner, Stopped};
use super::{CHILD_VARIABLE, Order, Place, evolve};
use crate::config::Config;
use crate::os::lock::FileLock;
use crate::os::{files, input, process};

const LOCK: &str = "job.pid";

pub(super) fn folder(config: &Config) -> PathBuf {
    config.pim_dir.join("bench-runs")
}

/// The job's lock file, and the process that holds it. With none, the file is locked for us.
fn holder(config: &Config) -> Result<(File, Option<Pid>, FileLock)> {
    let path = folder(config).join(LOCK);
    files::create_private_dir(&folder(config))?;
    // Held until a new holder has written its id, and until a mere look has let go.
    let turn = FileLock::acquire(&path)?;
    let file = File::options().create(true).append(true).open(&path)?;
    let pid = match file.try_lock() {
        Ok(()) => None,
        Err(TryLockError::WouldBlock) => Some(Pid::from_raw(input::read_text(&path)?.parse()?)),
        Err(TryLockError::Error(error)) => return Err(error.into()),
    };
    Ok((file, pid, turn))
}

fn running(config: &Config) -> Result<Option<Pid>> {
    let (file, pid, _turn) = holder(config)?;
    file.unlock()?;
    Ok(pid)
}

fn claim(config: &Config) -> Result<File> {
    let (mut file, pid, _turn) = holder(config)?;
    ensure!(pid.is_none(), "A bench job is running already. `pim bench` shows it, and `pim bench stop` ends it.");
    file.set_len(0)?;
    write!(file, "{}", Pid::this())?;
    Ok(file)
}

/// Does the job in this process, which must have no other work. `tell` hears of each step.
pub async fn work(order: &Order, config: &Arc<Config>, cancel: CancellationToken, tell: fn(&str)) -> Result<Outcome> {
    ensure!(!config.env.is_on(CHILD_VARIABLE), "A bench task cannot start a bench job.");
    if order.place == Place::Detached {
        rustix::process::setsid()?;
    }
    let _lock = claim(config)?;
    let mut runner = Runner::new(order, config, cancel, tell).await?;
    let outcome = evolve::rounds(&mut runner).await;
    runner.record.state = match outcome {
        Ok(()) => State::Finished,
        Err(error) if error.is::<Stopped>() => State::Stopped,
        Err(error) => State::Failed(format!("{error:#}")),
    };
    runner.record.save()?;
    Ok(Outcome { is_finished: runner.record.state == State::Finished, report: runner.record.report(config) })
}

pub struct Outcome {
    pub is_finished: bool,
    /// Markdown.
    pub report: String,
}

/// The latest job, as Markdown.
pub fn status(config: &Config) -> Result<String> {
    let is_running = running(config)?.is_some();
    let Some(mut record) = Record::latest(&folder(config))? else {
        return Ok("No bench job has run yet. `pim bench tasks` lists the tasks, and `pim bench run` runs them.".into());
    };
    if matches!(record.state, State::Running(_)) && !is_running {
        record.state = State::Failed("Its process was killed.".into());
    }
    Ok(record.report(config))
}

/// Blocks until the job has ended.
pub(super) fn stop(config: &Config) -> Result<String> {
    let Some(pid) = running(config)? else { return Ok("No bench job is running.".into()) };
    kill(pid, Signal::SIGTERM).with_context(|| format!("Cannot stop process {pid}"))?;
    // It may have been suspended with Ctrl+Z.
    _ = kill(pid, Signal::SIGCONT);
    let path = folder(config).join(LOCK);
    File::open(path)?.lock_shared()?;
    Ok("The bench job has stopped.".into())
}

/// A job in a process that outlives this one.
pub struct Detached {
    steps: Lines<BufReader<ChildStdout>>,
    /// The last that it has told of.
    pub step: String,
}

impl Detached {
    /// Returns once it has taken its first step, or has said why it cannot.
    pub async fn start(order: &Order, config: &Config) -> Result<Self> {
        let mut command = tokio::process::Command::new(process::own_program()?);
        command.arg0("pim").args(["bench", "job", &serde_json::to_string(order)?]).current_dir(&config.cwd);
        command.envs(config.env.iter()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("Cannot start a background process")?;
        let steps = BufReader::new(child.stdout.take().context("The job has no output.")?).lines();
        let mut job = Self { steps, step: String::new() };
        if !job.advance().await {
            let printed = child.wait_with_output().await?.stderr;
            bail!("{}", String::from_utf8_lossy(&printed).trim().trim_start_matches("Error: "));
        }
        Ok(job)
    }

    /// Waits for its next step. False once it has ended.
    pub async fn advance(&mut self) -> bool {
        self.steps.next_line().await.ok().flatten().map(|step| self.step = step).is_some()
    }
}

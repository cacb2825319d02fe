//! Runs a task's `grade.sh`. Nothing that it prints is kept, since that may give the answers away.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::folders::write;
use super::run::Runner;
use super::tasks::Task;
use crate::config::read_text;
use crate::os::files;
use crate::os::process::{self, Ending, Printed, Program};
use crate::os::sandbox::Confinement;
use crate::protocol::Sandbox;

const PATIENCE: Duration = Duration::from_secs(120);
const MOST_OUTPUT_BYTES: usize = 16 << 20;

/// From 0 to 1. `workspace` had no links in it when it was made.
pub async fn grade(task: &Task, workspace: &Path, runner: &Runner<'_>) -> Result<f64> {
    ensure!(workspace.is_dir() && files::real_path(workspace) == workspace, "The workspace is gone.");
    let temporary = tempfile::TempDir::with_prefix_in(".grading-", &runner.record.folder)?;
    let temporary = files::real_path(temporary.path());
    // A copy, since bash cannot read the line ends of Windows.
    let script = temporary.join("grade.sh");
    write(&script, read_text(&task.folder.join("grade.sh"))?.context("grade.sh is gone.")?)?;
    let mut env = runner.config.env.clone();
    env.set("TMPDIR", &temporary);
    env.set("TASK_DIR", &task.folder);
    let bash = env.which("bash").context("Graders need bash, which is not on PATH.")?;

    // It runs the agent's code, which must not leave a copy of it where the next agent could look.
    let (path, mut words) = if runner.order.sandbox == Sandbox::Off {
        (bash, Vec::new())
    } else {
        let confinement = Confinement {
            writable: vec![workspace.into(), temporary.clone()],
            hidden: vec![files::real_path(&runner.config.pim_dir)],
            readable: vec![task.folder.clone()],
            has_network: runner.order.sandbox != Sandbox::Offline,
            temporary,
        };
        let (launcher, mut words) = confinement.launcher()?;
        words.push(bash.display().to_string());
        (launcher, words)
    };
    words.extend([&script, workspace].map(|path| path.display().to_string()));
    let args = Vec::from_iter(words.iter().map(String::as_str));
    score(
        &process::output(&Program { path: &path, args: &args, cwd: workspace, env: &env }, PATIENCE, MOST_OUTPUT_BYTES)
            .await?,
    )
}

fn score(Printed { ending, stdout, .. }: &Printed) -> Result<f64> {
    let stated = |text: &str| serde_json::from_str::<Value>(text).ok()?["overall_score"].as_f64();
    let text = String::from_utf8_lossy(stdout);
    Ok(match (ending, stated(&text).or_else(|| stated(text.trim_end().lines().last()?))) {
        (Ending::TimedOut, _) => bail!("The grader took over {}s.", PATIENCE.as_secs()),
        (_, Some(score)) => score.clamp(0.0, 1.0),
        (Ending::Exited(126 | 127), _) => bail!("The grader needs a program that is missing or cannot be run."),
        (ending, None) => f64::from(*ending == Ending::Exited(0)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_score_wins_over_the_exit_code_and_stays_between_0_and_1() {
        let of = |code, text: &str| {
            score(&Printed { ending: Ending::Exited(code), stdout: text.into(), stderr: String::new() }).ok()
        };
        assert_eq!([of(0, "fine"), of(1, ""), of(127, "")], [Some(1.0), Some(0.0), None]);
        assert_eq!(of(1, "checking\n{\"overall_score\": 0.5}\n"), Some(0.5));
        assert_eq!([of(0, "{\n\"overall_score\": 7\n}"), of(0, "{\"overall_score\": -1}")], [Some(1.0), Some(0.0)]);
    }
}

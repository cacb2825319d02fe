//! The rounds of a job. The first measures the harness; in each of the others an agent proposes a change to it.
//!
//! That agent has no shell and no network. It works among copies of the scores and traces, and the sandbox keeps the
//! graders from its file tools and from the agents whose traces it reads.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::agent::{self, Agent};
use super::folders::{everything_in, write};
use super::harness::{self, Harness};
use super::record::{AgentStatus, Record, Round, Verdict};
use super::run::{self, Runner};
use super::trace;
use crate::config::json;

const MANIFEST: &str = "change_manifest.json";
const SECONDS: u64 = 1200;
const FLAGS: [&str; 4] =
    ["--sandbox=offline", "--safety=off", "--tools=read,write,edit,grep,glob", "--append-system-prompt="];
const PROMPT: &str = r#"Improve the harness of a coding agent, so that it scores higher on graded tasks.

In this folder:
- rounds.json has each round so far: the score of every task, the tasks that it gained and lost, the change that was
  tried, and whether that was kept or reverted.
- rounds/<number>/tasks/<task>/ has what the agent said and did (trace.md) and the files that it left (files.json).
  rounds/<number>/harness/ is the harness that it had.
- harness/ is the best harness so far, and the one for you to edit. It may hold APPEND_SYSTEM.md (added to the system
  prompt), MEMORY.md (long-term memory), skills/<name>/SKILL.md (with name and description as front matter), and
  config.json, with the keys "thinking" (off, minimal, low, medium or high) and "excludeTools" (a list of names).

Read the traces of the tasks that failed and work out why. Make one focused change that teaches a general habit; an
answer to one task is worthless elsewhere. The change is kept only if the mean score rises.

Then write change_manifest.json in this folder:
{"summary": "one line", "evidence": ["what the traces show"], "predictions": ["the tasks that should now pass"]}"#;

pub async fn rounds(runner: &mut Runner<'_>) -> Result<()> {
    let mut best = runner.harness.clone();
    runner.evaluate(&best).await?;
    runner.require_answers()?;
    for _ in 0..runner.order.rounds {
        let to_beat = runner.record.best().score();
        if to_beat >= 1.0 {
            break;
        }
        runner.record.rounds.push(Round::default());
        let verdict = match propose(runner, &best).await? {
            Err(error) => {
                runner.record.round().summary = format!("{error:#}");
                Verdict::Invalid
            }
            Ok(proposed) if proposed == best => Verdict::Unchanged,
            Ok(proposed) => {
                runner.evaluate(&proposed).await?;
                let round = runner.record.round();
                // Sums of the same scores in another order may differ in the last digit.
                if round.score() > to_beat + 1e-9 {
                    let message =
                        format!("Raise the score from {to_beat:.2} to {:.2}\n\n{}", round.score(), round.summary);
                    proposed.replace(&best, &harness::folder(runner.config), &message)?;
                    best = proposed;
                    Verdict::Kept
                } else {
                    Verdict::Reverted
                }
            }
        };
        runner.record.round().verdict = Some(verdict);
    }
    Ok(())
}

/// The inner error is the agent's mistake, which it hears of in the next round.
async fn propose(runner: &mut Runner<'_>, best: &Harness) -> Result<Result<Harness>> {
    runner.step("proposing a change")?;
    let ((_scratch, scratch), folder) = (run::scratch()?, runner.record.round_folder());
    let desk = scratch.join(agent::WORKSPACE);
    best.write(&desk.join("harness"))?;
    show_history(&runner.record, &desk)?;
    let (model, thinking) = (&runner.evolver.model, runner.evolver.thinking);
    let traces = &folder.join("evolver");
    let agent = Agent {
        model,
        thinking,
        flags: &FLAGS,
        prompt: PROMPT,
        seconds: SECONDS,
        has_deadline: false,
        scratch: &scratch,
        traces,
    };
    let attempt = agent.run(runner).await?;

    let round = runner.record.round();
    round.evolver = attempt.effort;
    if attempt.agent_status != AgentStatus::Completed && attempt.effort.turns == 0 {
        bail!("The evolving agent could not work. {}", attempt.error.unwrap_or_default());
    }
    round.manifest = json::read(&desk.join(MANIFEST)).ok().flatten().unwrap_or_default();
    round.summary = round.manifest["summary"].as_str().unwrap_or_default().to_owned();
    write(&folder.join(MANIFEST), serde_json::to_vec_pretty(&round.manifest)?)?;
    Ok(Harness::read(&desk.join("harness")))
}

fn show_history(record: &Record, desk: &Path) -> Result<()> {
    let (mut history, mut best) = (Vec::<Value>::new(), &record.rounds[0]);
    for (number, round) in record.rounds[..record.rounds.len() - 1].iter().enumerate() {
        let (gained, lost) = round.flips(best);
        let Round { verdict, summary, manifest, results, .. } = round;
        history.push(json!({
            "round": number, "verdict": verdict, "summary": summary, "change_manifest": manifest,
            "score": round.score(), "gained": gained, "lost": lost, "results": results,
        }));
        if *verdict == Some(Verdict::Kept) {
            best = round;
        }
        let (from, to) = (record.folder_of(number), desk.join("rounds").join(number.to_string()));
        let left = everything_in(&from.join("tasks"));
        let left = left.filter(|entry| [trace::READABLE, run::FILES].iter().any(|name| entry.file_name() == *name));
        for entry in left.chain(everything_in(&from.join("harness"))).filter(|entry| entry.path().is_file()) {
            write(&to.join(entry.path().strip_prefix(&from)?), fs::read(entry.path())?)?;
        }
    }
    write(&desk.join("rounds.json"), serde_json::to_vec_pretty(&history)?)
}

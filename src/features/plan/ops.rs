//! The changes that `update_plan` makes. A batch applies whole or not at all.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::os::spelling::did_you_mean;
use crate::protocol::{Object, Plan, PlanPhase, PlanRound, PlanStep, StepStatus};
use crate::render::text;
use crate::tools::arguments::{into_list, take, unwrap_json};

/// Older rounds and notes make way for new ones.
const MOST_ROUNDS: usize = 10;
const MOST_NOTES: usize = 20;
const MOST_STEPS: usize = 100;
const MOST_CHARS: usize = 300;

#[derive(Deserialize)]
pub struct Op {
    op: String,
    #[serde(default)]
    items: Vec<String>,
    task: Option<String>,
    phase: Option<String>,
    text: Option<String>,
}

/// Takes one bare op, an `init` with a `list` of phases, and the whole-list form that OpenAI's models know.
pub fn reshape(given: &mut Object) -> Result<(), String> {
    take(given, &["explanation"]);
    let ops = match (take(given, &["ops"]), take(given, &["plan"])) {
        (Some(ops), _) => into_list(unwrap_json(ops)),
        (None, Some(steps)) => whole_list(&into_list(unwrap_json(steps))),
        (None, None) if given.is_empty() => return Ok(()),
        (None, None) => vec![std::mem::take(given).into()],
    };
    given.insert("ops".into(), ops.into_iter().flat_map(one_for_each_phase).collect());
    Ok(())
}

fn whole_list(steps: &[Value]) -> Vec<Value> {
    let items: Vec<&Value> = steps.iter().map(|step| step.get("step").unwrap_or(step)).collect();
    let marks = [("completed", "done"), ("in_progress", "start")].into_iter().flat_map(|(status, op)| {
        let marked = steps.iter().filter(move |step| step["status"] == status);
        marked.map(move |step| json!({ "op": op, "task": step["step"] }))
    });
    [json!({ "op": "init", "items": items })].into_iter().chain(marks).collect()
}

fn one_for_each_phase(op: Value) -> Vec<Value> {
    let op = unwrap_json(op);
    let Some(phases) = op["list"].as_array().filter(|phases| !phases.is_empty()) else { return vec![op] };
    if !phases.iter().all(Value::is_object) {
        return vec![json!({ "op": op["op"], "items": phases })];
    }
    let names = [op["op"].clone()].into_iter().chain(std::iter::repeat("append".into()));
    names.zip(phases).map(|(op, phase)| json!({ "op": op, "phase": phase["phase"], "items": phase["items"] })).collect()
}

pub fn apply(before: &Plan, ops: Vec<Op>) -> Result<Plan> {
    let mut plan = before.clone();
    for op in ops {
        let name = op.op.clone();
        change(&mut plan, op).map_err(|error| anyhow::anyhow!("{name}: {error}"))?;
        plan.rounds.iter_mut().for_each(|round| round.phases.retain(|phase| !phase.steps.is_empty()));
        plan.rounds.retain(|round| !round.phases.is_empty());
        if let Some(round) = plan.rounds.last_mut().filter(|round| round.current().is_none())
            && let Some(next) = steps(round).find(|step| step.status == StepStatus::Pending)
        {
            next.status = StepStatus::InProgress;
        }
    }
    plan.rounds.drain(..plan.rounds.len().saturating_sub(MOST_ROUNDS));
    Ok(plan)
}

fn change(plan: &mut Plan, op: Op) -> Result<()> {
    match op.op.as_str() {
        "list" => return Ok(()),
        "init" => return init(plan, op),
        "append" if plan.rounds.is_empty() => return init(plan, op),
        _ => {}
    }
    let round = plan.rounds.last_mut().context("Make a plan with init first.")?;
    if op.op == "append" {
        return append(round, op);
    }
    let chosen = choose(round, &op)?;
    let is_chosen = |step: &PlanStep| chosen.contains(&step.text);
    match op.op.as_str() {
        "rm" => round.phases.iter_mut().for_each(|phase| phase.steps.retain(|step| !is_chosen(step))),
        "start" => {
            ensure!(op.task.is_some(), "Name the task.");
            for step in steps(round).filter(|step| is_chosen(step) || step.status == StepStatus::InProgress) {
                step.status = if is_chosen(step) { StepStatus::InProgress } else { StepStatus::Pending };
            }
        }
        "note" => {
            let note = tidy(op.text.as_deref().context("Give the note as text.")?)?;
            let step = steps(round).find(|step| is_chosen(step)).context("Name the task.")?;
            step.notes.push(note);
            step.notes.drain(..step.notes.len().saturating_sub(MOST_NOTES));
        }
        done_or_drop => {
            // A whole phase keeps what is already settled in it.
            for step in steps(round)
                .filter(|step| is_chosen(step) && (step.is_open() || op.phase.is_none() || op.task.is_some()))
            {
                step.status = if done_or_drop == "done" { StepStatus::Completed } else { StepStatus::Abandoned };
            }
        }
    }
    Ok(())
}

/// A new round goes under the last, unless it only repeats that one while it is under way.
fn init(plan: &mut Plan, op: Op) -> Result<()> {
    let mut round = PlanRound::default();
    append(&mut round, op)?;
    if let Some(last) = plan.rounds.last_mut() {
        if last.current().is_some() && last.steps().map(|step| &step.text).eq(round.steps().map(|step| &step.text)) {
            return Ok(());
        }
        steps(last).filter(|step| step.is_open()).for_each(|step| step.status = StepStatus::Abandoned);
    }
    plan.rounds.push(round);
    Ok(())
}

fn append(round: &mut PlanRound, op: Op) -> Result<()> {
    let items = if op.items.is_empty() { Vec::from_iter(op.task) } else { op.items };
    ensure!(!items.is_empty(), "Give the tasks as items.");
    ensure!(round.steps().count() + items.len() <= MOST_STEPS, "A plan has {MOST_STEPS} tasks at most.");
    let name = match op.phase {
        Some(name) => tidy(&name)?,
        None => round.phases.last().map(|last| last.name.clone()).unwrap_or_default(),
    };
    let at = round.phases.iter().position(|phase| is_same(&phase.name, &name)).unwrap_or_else(|| {
        round.phases.push(PlanPhase { name, steps: Vec::new() });
        round.phases.len() - 1
    });
    for item in items {
        let text = tidy(&item)?;
        ensure!(!round.steps().any(|step| is_same(&step.text, &text)), "\"{text}\" is there twice. Word one anew.");
        round.phases[at].steps.push(PlanStep { text, ..PlanStep::default() });
    }
    Ok(())
}

/// The texts of the steps that `op` is about. Where it names none, `rm` means all and the others the current one.
fn choose(round: &PlanRound, op: &Op) -> Result<HashSet<String>> {
    let texts = |steps: &mut dyn Iterator<Item = &PlanStep>| steps.map(|step| step.text.clone()).collect();
    let tasks: Vec<&String> = op.task.iter().chain(&op.items).collect();
    if !tasks.is_empty() {
        let find = |task: &&String| match round.steps().find(|step| is_same(&step.text, task)) {
            Some(step) => Ok(step.text.clone()),
            None => bail!("There is no such task.{}", did_you_mean(task, round.steps().map(|step| &step.text))),
        };
        return tasks.iter().map(find).collect();
    }
    Ok(match &op.phase {
        Some(name) => {
            let phase = round.phases.iter().find(|phase| is_same(&phase.name, name));
            texts(&mut phase.context("There is no such phase.")?.steps.iter())
        }
        None if op.op == "rm" => texts(&mut round.steps()),
        None => HashSet::from([round.current().context("Name the task.")?.text.clone()]),
    })
}

fn steps(round: &mut PlanRound) -> impl Iterator<Item = &mut PlanStep> {
    round.phases.iter_mut().flat_map(|phase| &mut phase.steps)
}

fn is_same(known: &str, given: &str) -> bool {
    known.to_lowercase() == text::one_line(given).to_lowercase()
}

fn tidy(given: &str) -> Result<String> {
    let line = text::one_line(given);
    ensure!(!line.is_empty(), "A task, phase or note cannot be blank.");
    ensure!(line.chars().count() <= MOST_CHARS, "A task, phase or note has {MOST_CHARS} characters at most.");
    Ok(line)
}

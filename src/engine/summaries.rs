//! Compactions and branch summaries as a session carries them out: with events, retries and the session's model.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::compaction::{self, Summarizer};
use super::core::Core;
use super::recovery::{describe_retry, retry_delay};
use super::state::State;
use super::{Ruling, Vetoed, run};
use crate::llm::{Completion, Failure, Request};
use crate::protocol::{BranchSummary, CompactionReason, CompactionResult, EntryKind, Event, Input, Level};

const CANCELLED: &str = "Compaction cancelled";

#[derive(Debug, thiserror::Error)]
#[error("Nothing to compact: the session is too small, or was just compacted.")]
pub struct NothingToCompact;

/// A compaction that waits for the turn in progress to end.
pub struct Awaited {
    instructions: Option<String>,
    answer: oneshot::Sender<Result<CompactionResult>>,
}

pub fn is_due(state: &mut State) -> bool {
    state.config.settings.compaction.enabled
        && state.limits().is_ok_and(|limits| compaction::is_due(&state.session, &limits))
}

/// Stops any run and compacts, as programs written for Pi expect. What was queued for the run is sent afterwards.
pub async fn compact_now(core: &Arc<Core>, instructions: Option<&str>) -> Result<CompactionResult> {
    let interrupts = core.state().activity.as_ref().is_some_and(|activity| activity.is_run || activity.is_awaited);
    core.abort().await;
    compact_at_rest(core, instructions, interrupts).await
}

/// Compacts without stopping a run, which pauses for it after the turn in progress.
pub async fn compact_soon(core: &Arc<Core>, instructions: Option<&str>) -> Result<CompactionResult> {
    loop {
        let (answer, outcome) = oneshot::channel();
        let run = {
            let mut state = core.state();
            let Some(run) = state.activity.clone().filter(|activity| activity.is_run) else { break };
            ensure!(state.awaited_compaction.is_none(), "A compaction is already waiting for this step to end.");
            state.awaited_compaction = Some(Awaited { instructions: instructions.map(Into::into), answer });
            state.notify(Level::Info, "Compacting after this step.");
            run
        };
        if let Ok(outcome) = outcome.await {
            return outcome;
        }
        ensure!(!run.cancel.is_cancelled(), CANCELLED);
    }
    compact_at_rest(core, instructions, false).await
}

/// The run's side of [`compact_soon`].
pub async fn compact_if_awaited(core: &Arc<Core>, cancel: &CancellationToken) {
    let awaited = core.state().awaited_compaction.take_if(|_| !cancel.is_cancelled());
    if let Some(Awaited { instructions, answer }) = awaited {
        _ = answer.send(compact_as_asked(core, instructions.as_deref(), cancel).await);
    }
}

async fn compact_at_rest(core: &Arc<Core>, instructions: Option<&str>, is_awaited: bool) -> Result<CompactionResult> {
    let cancel = {
        let mut state = core.state();
        let cancel = core.begin(&mut state, false)?;
        state.activity.iter_mut().for_each(|activity| activity.is_awaited = is_awaited);
        cancel
    };
    let outcome = compact_as_asked(core, instructions, &cancel).await;
    finish(core, &cancel);
    outcome
}

async fn compact_as_asked(
    core: &Arc<Core>,
    instructions: Option<&str>,
    cancel: &CancellationToken,
) -> Result<CompactionResult> {
    compact(core, CompactionReason::Manual, instructions, cancel).await?.context(NothingToCompact)
}

/// `None` if there is nothing to gain and the user did not ask. A failure has been reported when this returns.
pub async fn compact(
    core: &Arc<Core>,
    reason: CompactionReason,
    instructions: Option<&str>,
    cancel: &CancellationToken,
) -> Result<Option<CompactionResult>> {
    let plan = {
        let mut state = core.state();
        let plan = state.limits().map(|limits| compaction::plan(&state.session, &limits, reason));
        if reason != CompactionReason::Manual && matches!(plan, Ok(None)) {
            return Ok(None);
        }
        state.compacting = true;
        state.emit(Event::CompactionStart { reason });
        state.publish();
        plan
    };
    let summarize = async {
        let plan = plan?.context(NothingToCompact)?;
        let (features, host) = core.hooks();
        for feature in features.iter() {
            match feature.before_compact(&plan, reason, instructions, &host).await {
                Ruling::Proceed => {}
                Ruling::Cancel | Ruling::Stay => return Err(Vetoed.into()),
                Ruling::Instead(written) => return Ok(plan.fulfilled_by(written)),
            }
        }
        compaction::summarize(plan, instructions, &mut Asker { core, cancel, reason: Some(reason) }).await
    };
    let summarized = summarize.await;

    let mut state = core.state();
    let aborted = cancel.is_cancelled() || summarized.as_ref().is_err_and(anyhow::Error::is::<Vetoed>);
    let outcome =
        if aborted { Err(anyhow!(CANCELLED)) } else { summarized.and_then(|result| store(&mut state, result)) };
    state.compacting = false;
    state.emit(Event::CompactionEnd {
        reason,
        result: outcome.as_ref().ok().cloned().map(Box::new),
        aborted,
        will_retry: reason == CompactionReason::Overflow && outcome.is_ok(),
        error_message: outcome.as_ref().err().filter(|_| !aborted).map(|error| format!("Compaction failed: {error:#}")),
    });
    state.publish();
    outcome.map(Some)
}

fn store(state: &mut State, mut result: CompactionResult) -> Result<CompactionResult> {
    if let EntryKind::Compaction(stored) = &state.store(EntryKind::Compaction(result.compaction.clone()))?.kind {
        result.compaction.first_kept_entry_id.clone_from(&stored.first_kept_entry_id);
    }
    result.compaction.from_hook = None;
    Ok(result)
}

/// Continues from `target_id`. If its summary fails, the session stays where it was.
pub async fn navigate(
    core: &Arc<Core>,
    target_id: &str,
    summarize: bool,
    instructions: Option<&str>,
) -> Result<Option<Input>> {
    let cancel = core.begin(&mut core.state(), false)?;
    let travel = async {
        let landing = compaction::navigate(&mut core.state().session, target_id)?;
        let mut summary = None;
        let (features, host) = core.hooks();
        for feature in features.iter() {
            match feature.before_navigate(target_id, summarize, instructions, &host).await {
                Ruling::Cancel => return Err(Vetoed.into()),
                Ruling::Stay => return Ok(None),
                Ruling::Instead(written) if summarize => {
                    let from_id = core.state().session.leaf_id().map(str::to_owned);
                    summary = Some(BranchSummary { from_id, from_hook: Some(true), ..written });
                    break;
                }
                _ => {}
            }
        }
        if let Some(plan) = landing.left_behind.filter(|_| summarize && summary.is_none()) {
            let limits = {
                let mut state = core.state();
                state.compacting = true;
                state.publish();
                state.limits()?
            };
            let written = compaction::summarize_branch(
                plan,
                &limits,
                instructions,
                &mut Asker { core, cancel: &cancel, reason: None },
            )
            .await;
            summary = Some(if cancel.is_cancelled() { Err(anyhow!("The summary was cancelled.")) } else { written }?);
        }
        let mut state = core.state();
        state.session.set_leaf(landing.leaf.as_deref())?;
        state.emit_branch();
        summary.map(|summary| state.store(EntryKind::BranchSummary(summary))).transpose()?;
        Ok(landing.draft)
    };
    let outcome = travel.await;
    finish(core, &cancel);
    outcome
}

/// Ends the activity, and takes up the prompts that were sent during it.
fn finish(core: &Arc<Core>, cancel: &CancellationToken) {
    let mut state = core.state();
    let is_awaited = state.activity.as_ref().is_some_and(|activity| activity.is_awaited);
    state.end_activity();
    if is_awaited
        && !cancel.is_cancelled()
        && state.queues.next().is_some()
        && let Err(error) = run::start(core, &mut state, None)
    {
        state.notify(Level::Error, format!("{error:#}"));
    }
}

struct Asker<'a> {
    core: &'a Core,
    cancel: &'a CancellationToken,
    /// `None` for a branch summary.
    reason: Option<CompactionReason>,
}

#[async_trait]
impl Summarizer for Asker<'_> {
    async fn complete(&mut self, mut request: Request) -> Completion {
        let (provider, config) = {
            let state = self.core.state();
            request.thinking = state.choice.thinking;
            (state.provider.clone(), state.config.clone())
        };
        let (settings, mut retries) = (&config.settings.retry, 0);
        loop {
            let completion = provider.stream(&request, self.cancel, &mut drop).await;
            let failure = completion.failure.unwrap_or(Failure::Fatal);
            let Some(delay) = retry_delay(settings, failure, retries + 1).filter(|_| !self.cancel.is_cancelled())
            else {
                if retries > 0 {
                    self.core.state().emit(Event::SummarizationRetryFinished);
                }
                return completion;
            };
            retries += 1;
            let problem = completion.message.error_message.unwrap_or_default();
            self.core
                .state()
                .emit(Event::SummarizationRetryScheduled(describe_retry(settings, retries, delay, &problem)));
            self.cancel.run_until_cancelled(tokio::time::sleep(delay)).await;
            let source = if self.reason.is_some() { "compaction" } else { "branchSummary" }.to_owned();
            self.core.state().emit(Event::SummarizationRetryAttemptStart { source, reason: self.reason });
        }
    }
}

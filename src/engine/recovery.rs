//! What a run does about a failed request: wait and retry, compact, or move to another model.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::summaries;
use crate::config;
use crate::llm::Failure;
use crate::protocol::{AssistantMessage, CompactionReason, Event, Level, Model, Retry, milliseconds};

/// A reply that cannot stand as it is.
pub struct Setback {
    failure: Failure,
    entry_id: String,
    reason: String,
}

impl Setback {
    pub fn of(reply: &AssistantMessage, failure: Option<Failure>, entry_id: &str, model: &Model) -> Option<Self> {
        let ran_out_of_room = reply.ran_out_of_room(model.max_tokens, model.context_window);
        let failure = failure.or(ran_out_of_room.then_some(Failure::Overflow))?;
        Some(Self { failure, entry_id: entry_id.to_owned(), reason: reply.error_message.clone().unwrap_or_default() })
    }
}

/// How long to wait before retry number `attempt`, counted from 1, or `None` to give up.
pub fn retry_delay(settings: &config::Retry, failure: Failure, attempt: u32) -> Option<Duration> {
    let Failure::Transient { retry_after } = failure else { return None };
    if !settings.enabled || attempt > settings.max_retries {
        return None;
    }
    let doubled = settings.base_delay_ms.saturating_mul(2_u64.saturating_pow(attempt - 1));
    let backoff = Duration::from_millis(doubled.min(settings.max_agent_delay_ms));
    match retry_after.filter(|asked| !asked.is_zero()) {
        Some(asked) if is_too_long(settings, asked) => None,
        asked => Some(asked.unwrap_or(backoff)),
    }
}

fn is_too_long(settings: &config::Retry, asked: Duration) -> bool {
    let limit = settings.provider.max_retry_delay_ms;
    limit > 0 && asked > Duration::from_millis(limit)
}

pub fn describe_retry(settings: &config::Retry, attempt: u32, delay: Duration, reason: &str) -> Retry {
    Retry {
        attempt,
        max_attempts: settings.max_retries,
        delay_ms: milliseconds(delay),
        error_message: reason.to_owned(),
    }
}

/// What one run has tried, so that each remedy is bounded.
#[derive(Default)]
pub struct Recovery {
    retries: u32,
    compacted_for_overflow: bool,
    compaction_failed: bool,
    /// The keys of the models that gave out.
    abandoned: Vec<String>,
}

impl Recovery {
    /// Takes in a finished reply. One that came through ends a row of failures.
    pub fn note(&mut self, core: &Core, reply: &AssistantMessage, setback: Option<&Setback>) {
        if !reply.is_broken() {
            self.end_retries(core, None);
        }
        self.compacted_for_overflow &= setback.is_some();
    }

    pub fn will_retry(&self, core: &Core, setback: &Setback, cancel: &CancellationToken) -> bool {
        !cancel.is_cancelled()
            && retry_delay(&core.state().config.settings.retry, setback.failure, self.retries + 1).is_some()
    }

    /// Whether the request should now be made again.
    pub async fn recover(&mut self, core: &Arc<Core>, setback: &Setback, cancel: &CancellationToken) -> Result<bool> {
        if cancel.is_cancelled() {
            self.end_retries(core, Some("Retry cancelled"));
            return Ok(false);
        }
        let config = core.state().config.clone();
        let settings = &config.settings.retry;
        if let Some(delay) = retry_delay(settings, setback.failure, self.retries + 1) {
            self.retries += 1;
            return self
                .wait(core, setback, describe_retry(settings, self.retries, delay, &setback.reason), cancel)
                .await;
        }
        self.end_retries(core, Some(&setback.reason));
        match setback.failure {
            Failure::Overflow => self.shrink(core, setback, cancel).await,
            Failure::Transient { .. } | Failure::Quota if self.fall_back(core, setback).await? => Ok(true),
            Failure::Transient { retry_after: Some(asked) } if settings.enabled && is_too_long(settings, asked) => {
                let text = format!(
                    "The server asks for a wait of {} s. Try again then, or raise retry.provider.maxRetryDelayMs to have pim wait.",
                    asked.as_secs()
                );
                core.state().notify(Level::Warning, text);
                Ok(false)
            }
            _ => Ok(false),
        }
    }

    /// Compacts if the context has passed its threshold. After one failure, the run goes on without.
    pub async fn make_room(&mut self, core: &Arc<Core>, cancel: &CancellationToken) {
        if !self.compaction_failed && !cancel.is_cancelled() && summaries::is_due(&mut core.state()) {
            self.compaction_failed = summaries::compact(core, CompactionReason::Threshold, None, cancel).await.is_err();
        }
    }

    async fn wait(&mut self, core: &Core, setback: &Setback, retry: Retry, cancel: &CancellationToken) -> Result<bool> {
        let (delay, waiting) = (Duration::from_millis(retry.delay_ms), cancel.child_token());
        {
            let mut state = core.state();
            state.retry_wait = waiting.clone();
            state.emit(Event::AutoRetryStart(retry));
            state.leave_out(&setback.entry_id)?;
        }
        let waited = waiting.run_until_cancelled(tokio::time::sleep(delay)).await.is_some();
        if !waited {
            self.end_retries(core, Some("Retry cancelled"));
        }
        Ok(waited)
    }

    async fn shrink(&mut self, core: &Arc<Core>, setback: &Setback, cancel: &CancellationToken) -> Result<bool> {
        if !core.state().config.settings.compaction.enabled {
            return Ok(false);
        }
        if std::mem::replace(&mut self.compacted_for_overflow, true) {
            let problem =
                "The context is too large even after compacting. Start a new session, or pick a larger /model.";
            let error_message = Some(core.state().config.options.mode.reword(problem));
            let reason = CompactionReason::Overflow;
            core.state().emit(Event::CompactionEnd {
                reason,
                result: None,
                aborted: false,
                will_retry: false,
                error_message,
            });
            return Ok(false);
        }
        core.state().leave_out(&setback.entry_id)?;
        Ok(matches!(summaries::compact(core, CompactionReason::Overflow, None, cancel).await, Ok(Some(_))))
    }

    async fn fall_back(&mut self, core: &Core, setback: &Setback) -> Result<bool> {
        let config = core.state().config.clone();
        core.models().discover_for(&config.settings.fallback_models).await;
        let mut state = core.state();
        let failed = state.model()?.key();
        self.abandoned.push(failed.clone());
        let Some(next) = state.choice.fallback(&config.settings.fallback_models, &self.abandoned) else {
            for problem in state.choice.models.scope(&config.settings.fallback_models).1 {
                state.notify(Level::Warning, format!("fallbackModels: {problem}"));
            }
            return Ok(false);
        };
        state.leave_out(&setback.entry_id)?;
        state.notify(
            Level::Warning,
            format!("{} takes over from {failed}, which failed: {}", next.model.key(), setback.reason),
        );
        state.switch_model(next.model, next.thinking, &core.parts)?;
        state.publish();
        Ok(true)
    }

    fn end_retries(&mut self, core: &Core, final_error: Option<&str>) {
        let attempt = std::mem::take(&mut self.retries);
        if attempt > 0 {
            let final_error = final_error.map(Into::into);
            core.state().emit(Event::AutoRetryEnd { success: final_error.is_none(), attempt, final_error });
        }
    }
}

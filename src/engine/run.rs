//! The run loop: from a prompt, through turns, until the session has settled.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::recovery::{Recovery, Setback};
use super::repeats::Repeats;
use super::state::State;
use super::{Timing, calls, oversize, summaries};
use crate::llm::{Completion, Progress, Request};
use crate::protocol::{
    AssistantMessage, Content, Delivery, EntryKind, Event, Input, Level, Message, UserMessage, Withdrawn, milliseconds,
    now_ms, text_of,
};

/// Starts a run with `prompt`, or with what is queued.
pub fn start(core: &Arc<Core>, state: &mut State, prompt: Option<Input>) -> Result<()> {
    begin(core, state, prompt, false)
}

/// Lets the turn in progress end, and gives what is still queued.
pub async fn suspend(core: &Core) -> Result<Withdrawn> {
    loop {
        let activity = {
            let mut state = core.state();
            let Some(activity) = &mut state.activity else { return Ok(state.queues.withdraw()) };
            activity.is_suspending = true;
            activity.clone()
        };
        activity.ended.cancelled().await;
        ensure!(!activity.cancel.is_cancelled(), "The run was stopped, so there is nothing to hand over.");
    }
}

/// Goes on where [`suspend`] left off.
pub fn resume(core: &Arc<Core>, queued: Withdrawn) -> Result<()> {
    let state = &mut *core.state();
    queued.steering.into_iter().for_each(|input| state.queues.push(input, Delivery::Steer));
    queued.follow_up.into_iter().for_each(|input| state.queues.push(input, Delivery::FollowUp));
    state.emit_queue();
    let is_aside = |message: &Message| matches!(message, Message::BashExecution(_) | Message::Custom(_));
    let last = state.session.context_entries().messages().rfind(|message| !is_aside(message));
    let is_midway = last.is_some_and(|message| matches!(**message, Message::ToolResult(_)));
    if state.activity.is_none() && (is_midway || state.queues.next().is_some()) {
        begin(core, state, None, is_midway)?;
    }
    Ok(())
}

fn begin(core: &Arc<Core>, state: &mut State, prompt: Option<Input>, is_midway: bool) -> Result<()> {
    let cancel = core.begin(state, true)?;
    let (recovery, repeats) = Default::default();
    core.tasks.spawn(Run { core: core.clone(), cancel, prompt, is_midway, recovery, repeats }.drive());
    Ok(())
}

struct Run {
    core: Arc<Core>,
    cancel: CancellationToken,
    prompt: Option<Input>,
    /// Between two owners: the model has yet to see the last results.
    is_midway: bool,
    recovery: Recovery,
    repeats: Repeats,
}

enum TurnOutcome {
    /// Tools ran, and the model has yet to see their results.
    Continue,
    Answered,
    Failed(Setback),
}

impl Run {
    async fn drive(mut self) {
        let (features, host) = self.core.hooks();
        for feature in features.iter() {
            feature.before_run(self.prompt.as_ref(), &host).await;
        }
        loop {
            let caught = AssertUnwindSafe(self.stretches()).catch_unwind().await;
            let result = caught.unwrap_or_else(|_| Err(anyhow!("The run stopped on a bug in pim. Please report it.")));
            if let Err(error) = &result {
                let mut state = self.core.state();
                state.notify(Level::Error, format!("{error:#}"));
                if let Some(unsaved) = self.prompt.take() {
                    state.queues.put_back(unsaved, Delivery::Steer);
                    state.emit_queue();
                }
            }
            // The next owner goes on with it, so it has not settled.
            if result.is_ok() && self.is_suspending() && (self.is_midway || self.core.state().queues.next().is_some()) {
                return self.core.state().end_activity();
            }
            let (features, host) = self.core.hooks();
            for feature in features.iter() {
                feature.settled(&host).await;
            }
            // Deciding and settling under one lock leaves no gap for a message to be queued and forgotten.
            let mut state = self.core.state();
            let aborted = self.cancel.is_cancelled();
            if aborted || result.is_err() || state.queues.next().is_none() {
                state.end_activity();
                return state.emit(Event::AgentSettled { aborted });
            }
        }
    }

    /// Runs turns, and runs them again for as long as a failure can be recovered from.
    async fn stretches(&mut self) -> Result<()> {
        self.core.state().record_choice()?;
        self.learn_window().await?;
        if self.core.parts.parent.is_none() {
            oversize::warn_of_small_window(&mut self.core.state())?;
        }
        let mut due = self.waiting().filter(|_| self.prompt.is_none());
        if std::mem::take(&mut self.is_midway) {
            due = Some(Delivery::Steer);
        }
        if due.is_none() && self.prompt.is_none() {
            return Ok(());
        }
        loop {
            let leaf = self.core.state().session.leaf_id().map(str::to_owned);
            self.core.state().emit(Event::AgentStart);
            let ended = self.turns(due.take()).await;
            let setback = ended.as_ref().ok().and_then(Option::as_ref);
            let will_retry = setback.is_some_and(|setback| self.recovery.will_retry(&self.core, setback, &self.cancel));
            let messages = self.core.state().session.added_since(leaf.as_deref());
            self.core.state().emit(Event::AgentEnd { messages, will_retry });
            match ended? {
                Some(setback) if self.recovery.recover(&self.core, &setback, &self.cancel).await? => {}
                Some(_) => return Ok(()),
                None => {
                    self.recovery.make_room(&self.core, &self.cancel).await;
                    return Ok(());
                }
            }
        }
    }

    /// A local model's real context size may be known only once its server has loaded it.
    async fn learn_window(&self) -> Result<()> {
        let (models, model) = (self.core.models(), self.core.state().model()?);
        if let Some(measured) = self.cancel.run_until_cancelled(models.measure(&model)).await.flatten() {
            self.core
                .state()
                .choice
                .model
                .iter_mut()
                .filter(|now| now.key() == model.key())
                .for_each(|now| *now = measured.clone());
        }
        Ok(())
    }

    /// Runs turns until the model has nothing more to do and nothing is queued, or until one fails.
    async fn turns(&mut self, mut due: Option<Delivery>) -> Result<Option<Setback>> {
        loop {
            self.core.state().emit(Event::TurnStart);
            self.deliver(due.unwrap_or(Delivery::Steer))?;
            self.recovery.make_room(&self.core, &self.cancel).await;
            let outcome = self.turn().await?;
            if !matches!(outcome, TurnOutcome::Failed(_)) {
                summaries::compact_if_awaited(&self.core, &self.cancel).await;
            }
            let answered = match outcome {
                TurnOutcome::Continue if self.is_suspending() => {
                    self.is_midway = true;
                    return Ok(None);
                }
                TurnOutcome::Continue => false,
                TurnOutcome::Answered if self.waiting().is_some() && !self.is_suspending() => true,
                TurnOutcome::Answered => return Ok(None),
                TurnOutcome::Failed(setback) => return Ok(Some(setback)),
            };
            self.recovery.make_room(&self.core, &self.cancel).await;
            // The user may have taken the queue back during a compaction.
            due = self.waiting().filter(|_| answered);
            if answered && due.is_none() {
                return Ok(None);
            }
        }
    }

    fn is_suspending(&self) -> bool {
        !self.cancel.is_cancelled()
            && self.core.state().activity.as_ref().is_some_and(|activity| activity.is_suspending)
    }

    /// The kind of queued message that should start another turn.
    fn waiting(&self) -> Option<Delivery> {
        self.core.state().queues.next().filter(|_| !self.cancel.is_cancelled())
    }

    /// Adds the prompt, and the queued messages whose turn it is.
    fn deliver(&mut self, delivery: Delivery) -> Result<()> {
        let state = &mut *self.core.state();
        state.store_held_back()?;
        let count = if self.cancel.is_cancelled() { 0 } else { state.queues.due(delivery, &state.config.settings) };
        if let Some(prompt) = &self.prompt {
            state.add_message(user_message(prompt))?;
            self.prompt = None;
        }
        while let Some(note) = state.queues.pop_note(delivery) {
            state.add_note(note)?;
        }
        for _ in 0..count {
            let Some(input) = state.queues.pop(delivery) else { break };
            state.emit_queue();
            state.add_message(user_message(&input)).inspect_err(|_| state.queues.put_back(input, delivery))?;
            self.repeats = Repeats::default();
        }
        Ok(())
    }

    async fn turn(&mut self) -> Result<TurnOutcome> {
        let (features, host) = self.core.hooks();
        let mut request = self.core.state().request()?;
        let (shapers, shapers_host) = self.core.guards()?;
        for feature in shapers.iter().filter(|feature| self.core.parts.parent.is_none() || feature.shapes_subagents()) {
            feature.before_request(&mut request, &shapers_host).await;
        }
        let (mut completion, timing) = self.stream(&request).await;
        oversize::judge(&mut self.core.state(), &request.model, &mut completion)?;
        let Completion { message: mut reply, failure } = completion;
        reply.thinking_level = Some(request.thinking);
        reply.duration_ms = Some(milliseconds(timing.wait + timing.decode).into());
        for feature in features.iter() {
            feature.after_reply(&mut reply, &host).await;
        }
        let message = Arc::new(Message::Assistant(reply));
        let Message::Assistant(reply) = &*message else { unreachable!("it was made just above") };
        let stored = self.core.state().finish_message(&message);
        let entry = stored.inspect_err(|_| self.show_unsaved(reply))?;
        self.core.state().publish();

        let setback = Setback::of(reply, failure, &entry.id, &request.model);
        self.recovery.note(&self.core, reply, setback.as_ref());
        let tool_results = if setback.is_some() {
            Vec::new()
        } else {
            calls::run_all(&self.core, reply, &request.model, &self.cancel).await?
        };
        for feature in features.iter() {
            feature.turn_end(reply, timing, &host).await;
        }
        let tools = self.core.state().kit.reachable.clone();
        let stuck = self.repeats.note(reply, &tool_results, &tools);
        let is_concluded =
            self.core.state().activity.as_mut().is_some_and(|activity| std::mem::take(&mut activity.is_concluding));
        let outcome =
            if tool_results.is_empty() || is_concluded { TurnOutcome::Answered } else { TurnOutcome::Continue };
        self.core.state().emit(Event::TurnEnd { message: message.clone(), tool_results });
        if let Some(reason) = stuck {
            self.core
                .state()
                .store(EntryKind::Custom { custom_type: EntryKind::STUCK.into(), data: reason.as_str().into() })?;
            bail!(reason);
        }
        Ok(setback.map_or(outcome, TurnOutcome::Failed))
    }

    fn show_unsaved(&self, reply: &AssistantMessage) {
        let text = text_of(&reply.content);
        if !text.is_empty() {
            self.core.state().notify(Level::Info, format!("This reply could not be saved:\n\n{text}"));
        }
    }

    async fn stream(&self, request: &Request) -> (Completion, Timing) {
        let provider = {
            let mut state = self.core.state();
            let reply = AssistantMessage::pending(&request.model);
            state.emit(Event::MessageStart { message: Arc::new(Message::Assistant(reply)) });
            state.provider.clone()
        };
        let (sent, mut first) = (Instant::now(), None);
        let mut report = |progress| match progress {
            Progress::Delta { delta, usage } => {
                first = first.or_else(|| delta.has_content().then(Instant::now));
                self.core.state().emit(Event::MessageUpdate { usage, delta });
            }
            Progress::Notice(text) => self.core.state().notify(Level::Warning, text),
        };
        let completion = provider.stream(request, &self.cancel, &mut report).await;
        let timing = first.map(|first| Timing { wait: first - sent, decode: first.elapsed() });
        (completion, timing.unwrap_or_else(|| Timing { wait: sent.elapsed(), ..Timing::default() }))
    }
}

fn user_message(input: &Input) -> Message {
    let content = [Content::text(&input.text)].into_iter().chain(input.images.iter().cloned().map(Content::Image));
    Message::User(UserMessage { content: content.collect(), timestamp: now_ms() })
}

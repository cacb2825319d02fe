//! A session's state, and the changes to it that front ends hear of.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::choice::{ModelChoice, first_thinking};
use super::core::Activity;
use super::feed::Feed;
use super::kit::Kit;
use super::questions::Questions;
use super::queue::Queues;
use super::{Events, Feature, Launch, Parts, compaction, deferred, summaries};
use crate::config::Config;
use crate::llm::{Provider, Request};
use crate::protocol::{
    BashExecution, ContextBreakdown, CustomMessage, Entry, EntryKind, Event, Level, Message, Model, Plan, SessionState,
    Snapshot, Subagent, ThinkingLevel,
};
use crate::session::Session;

const RACED: &str = "Another program, such as Pi, has written to this session too, so it now has two branches. pim goes on \
    with its own, and the model does not see the other. /tree shows both; a resume opens the one written last.";

pub struct State {
    pub session: Session,
    pub config: Arc<Config>,
    pub launch: Launch,
    pub choice: ModelChoice,
    pub provider: Arc<dyn Provider>,
    pub kit: Kit,
    /// The deferred tools that this branch has loaded.
    pub loaded: Vec<String>,
    pub feed: Feed,
    pub queues: Queues,
    pub activity: Option<Activity>,
    pub compacting: bool,
    pub awaited_compaction: Option<summaries::Awaited>,
    /// The key of the last model whose window was called small.
    pub warned_of_window: Option<String>,
    /// Ends the wait for a retry.
    pub retry_wait: CancellationToken,
    /// Ends the user's own commands.
    pub user_commands: CancellationToken,
    /// The user's commands that ended during a turn. They are stored after it, so as not to part a call from its result.
    pub held_back: Vec<BashExecution>,
    pub questions: Questions,
    pub statuses: BTreeMap<String, String>,
    pub plan: Option<Arc<Plan>>,
    pub subagents: Arc<Vec<Subagent>>,
    /// Set from a change of branch or settings until features have heard of it: those that were on before.
    pub unrefreshed: Option<Arc<[Arc<dyn Feature>]>>,
    published: Arc<SessionState>,
}

impl State {
    pub fn new(
        session: Session,
        config: Arc<Config>,
        choice: ModelChoice,
        launch: Launch,
        parts: &Parts,
    ) -> Result<Self> {
        let mut state = Self {
            provider: match &parts.parent {
                Some(parent) => parent.provider.clone(),
                None => (parts.connect)(config.clone(), choice.models.clone()),
            },
            kit: Kit::default(),
            loaded: Vec::new(),
            feed: Feed::new(&session.header().id),
            queues: Queues::default(),
            activity: None,
            compacting: false,
            awaited_compaction: None,
            warned_of_window: None,
            retry_wait: CancellationToken::new(),
            user_commands: CancellationToken::new(),
            held_back: Vec::new(),
            questions: Questions::default(),
            statuses: BTreeMap::new(),
            plan: None,
            subagents: Arc::default(),
            unrefreshed: Some(Arc::default()),
            published: Arc::default(),
            session,
            config,
            launch,
            choice,
        };
        if state.session.leaf_id().is_none() {
            state.record_choice()?;
        }
        state.equip(parts);
        Ok(state)
    }

    pub fn emit(&mut self, event: Event) {
        self.kit.features.iter().for_each(|feature| feature.observe(&event));
        self.feed.emit(event);
    }

    pub fn notify(&mut self, level: Level, text: impl Into<String>) {
        self.emit(Event::Notice { level, text: text.into() });
    }

    /// Takes in what a program without the lock has added to the session.
    pub fn follow_file(&mut self) -> Result<()> {
        if self.session.refresh()? {
            self.emit_branch();
        }
        self.warn_of_race();
        Ok(())
    }

    fn warn_of_race(&mut self) {
        if self.session.take_race() {
            self.notify(Level::Warning, RACED);
        }
    }

    pub fn store(&mut self, kind: EntryKind) -> Result<Arc<Entry>> {
        if self.activity.is_none() {
            self.follow_file()?;
        }
        let entry = self.session.append(kind)?;
        self.emit(Event::Stored { entry: entry.clone() });
        Ok(entry)
    }

    /// Stores a message whose `MessageStart` has been sent.
    pub fn finish_message(&mut self, message: &Arc<Message>) -> Result<Arc<Entry>> {
        let stored = self.store(EntryKind::Message { message: message.clone() });
        self.emit(Event::MessageEnd { message: message.clone() });
        stored
    }

    /// Announces and stores a message that does not stream.
    pub fn add_message(&mut self, message: Message) -> Result<Arc<Message>> {
        let message = Arc::new(message);
        self.emit(Event::MessageStart { message: message.clone() });
        self.finish_message(&message)?;
        Ok(message)
    }

    /// Announces and stores what a feature tells the model.
    pub fn add_note(&mut self, note: CustomMessage) -> Result<Arc<Message>> {
        let message = Arc::new(Message::Custom(note.clone()));
        self.emit(Event::MessageStart { message: message.clone() });
        let CustomMessage { custom_type, content, display, details, .. } = note;
        let stored = self.store(EntryKind::CustomMessage { custom_type, content, display, details });
        self.emit(Event::MessageEnd { message: message.clone() });
        stored.map(|_| message)
    }

    /// Keeps an entry in the file but out of what the model sees.
    pub fn leave_out(&mut self, entry_id: &str) -> Result<()> {
        self.store(EntryKind::ContextEdit { target_id: entry_id.to_owned(), replacement: Value::Null }).map(drop)
    }

    pub fn store_held_back(&mut self) -> Result<()> {
        for execution in std::mem::take(&mut self.held_back) {
            self.store(EntryKind::Message { message: Arc::new(Message::BashExecution(execution)) })?;
        }
        Ok(())
    }

    pub fn emit_queue(&mut self) {
        self.emit(Event::QueueUpdate(self.queues.texts()));
        self.publish();
    }

    pub fn emit_branch(&mut self) {
        let recent = self.session.recent();
        self.emit(Event::BranchChanged { recent });
        self.unrefreshed.get_or_insert_with(|| self.kit.features.clone());
    }

    pub fn end_activity(&mut self) {
        let notes = self.queues.take_quiet_notes();
        if let Err(error) =
            self.store_held_back().and_then(|()| notes.into_iter().try_for_each(|note| self.add_note(note).map(drop)))
        {
            self.notify(Level::Error, format!("{error:#}"));
        }
        self.warn_of_race();
        (self.compacting, self.awaited_compaction) = (false, None);
        if let Some(activity) = self.activity.take() {
            self.publish();
            activity.ended.cancel();
        }
    }

    pub fn model(&self) -> Result<Arc<Model>> {
        self.choice.model.clone().with_context(|| self.choice.why_none.clone())
    }

    pub fn switch_model(&mut self, model: Arc<Model>, thinking: Option<ThinkingLevel>, parts: &Parts) -> Result<()> {
        self.store(EntryKind::ModelChange { provider: model.provider.clone(), model_id: model.id.clone() })?;
        let level = match self.choice.model {
            Some(_) => thinking
                .or(self.config.settings.thinking_level_for(&model.key()))
                .unwrap_or(self.choice.wanted_thinking),
            // Thinking was off for want of a model, and not by choice.
            None => first_thinking(&model, thinking, &mut self.session, &self.config, &self.launch),
        };
        self.choice.model = Some(model);
        self.equip(parts);
        self.set_thinking(level)
    }

    pub fn set_thinking(&mut self, wanted: ThinkingLevel) -> Result<()> {
        let level = self.choice.model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp_thinking(wanted));
        self.choice.wanted_thinking = wanted;
        if std::mem::replace(&mut self.choice.thinking, level) != level {
            self.store(EntryKind::ThinkingLevelChange { thinking_level: level })?;
            self.emit(Event::ThinkingLevelChanged { level });
        }
        Ok(())
    }

    /// Notes the model and thinking level on this branch where it says otherwise, so that a resume gets them back.
    pub fn record_choice(&mut self) -> Result<()> {
        if let Some(model) = self.choice.model.clone()
            && self.session.model() != Some((model.provider.clone(), model.id.clone()))
        {
            self.store(EntryKind::ModelChange { provider: model.provider.clone(), model_id: model.id.clone() })?;
        }
        if self.session.thinking_level() != Some(self.choice.thinking) {
            self.store(EntryKind::ThinkingLevelChange { thinking_level: self.choice.thinking })?;
        }
        Ok(())
    }

    /// Works out again which tools and features are in use.
    pub fn equip(&mut self, parts: &Parts) {
        self.kit = Kit::assemble(parts, &self.config, &self.launch.tools, self.choice.model.as_deref(), &self.loaded);
    }

    /// Declares the deferred tools that the current branch has loaded, and no others.
    pub fn follow_branch(&mut self, parts: &Parts) {
        let loaded = deferred::loaded(&mut self.session);
        if loaded != self.loaded {
            self.loaded = loaded;
            self.equip(parts);
        }
    }

    /// Takes a new configuration, keeping the model if it still exists. After an error the old one stays in force.
    pub fn reconfigure(&mut self, config: Arc<Config>, parts: &Parts) -> Result<()> {
        config.require_restraints().context("The settings in force stay as they were")?;
        self.unrefreshed.get_or_insert_with(|| self.kit.features.clone());
        self.choice.reconfigure(&config, &self.launch);
        self.provider = (parts.connect)(config.clone(), self.choice.models.clone());
        self.config = config;
        self.equip(parts);
        Ok(())
    }

    pub fn save_setting(&mut self, keys: &[&str], value: Option<Value>, parts: &Parts) -> Result<()> {
        self.config.save_setting(keys, value)?;
        self.reconfigure(Arc::new(self.config.reload()), parts)
    }

    /// The next request, before features have seen it.
    pub fn request(&mut self) -> Result<Request> {
        let model = self.model()?;
        let briefing = self.kit.briefing(&self.config, &model, self.session.header());
        Ok(Request {
            system: briefing.system.clone(),
            messages: self.session.context(),
            tools: briefing.tools.clone(),
            loaded: self.loaded.clone(),
            thinking: self.choice.thinking,
            max_tokens: None,
            tap: None,
            session_id: Some(self.feed.session_id()),
            model,
        })
    }

    pub fn system_prompt(&self) -> Arc<str> {
        let briefing =
            self.choice.model.as_ref().map(|model| self.kit.briefing(&self.config, model, self.session.header()));
        briefing.map(|briefing| briefing.system.clone()).unwrap_or_default()
    }

    pub fn limits(&self) -> Result<compaction::Limits> {
        Ok(compaction::Limits::new(&self.config.settings, &self.model()?, self.overhead()))
    }

    /// The tokens that the prompt and tools take.
    fn overhead(&self) -> u64 {
        self.choice
            .model
            .as_ref()
            .map_or(0, |model| self.kit.briefing(&self.config, model, self.session.header()).tokens)
    }

    pub fn context_breakdown(&mut self) -> Result<ContextBreakdown> {
        Ok(compaction::breakdown(&self.request()?, &self.session, &self.config.settings))
    }

    pub fn warnings(&self) -> Vec<String> {
        let (config, choice) = (&self.config, &self.choice);
        let sources = [&config.warnings, &config.resources().warnings, &choice.warnings, &self.kit.warnings];
        sources.into_iter().flatten().cloned().chain(choice.models.warnings()).collect()
    }

    pub fn subscribe(&mut self) -> (Snapshot, Events) {
        self.publish();
        let snapshot = Snapshot {
            state: SessionState::clone(&self.published),
            recent: self.session.recent(),
            streaming: self.feed.streaming.clone(),
            running_tools: self.feed.running_tools.clone(),
            warnings: [self.warnings(), self.session.warnings()].concat(),
        };
        (snapshot, self.feed.subscribe())
    }

    /// Tells front ends of the state if it has changed.
    pub fn publish(&mut self) {
        let state = self.describe();
        if state != *self.published {
            self.published = Arc::new(state);
            self.emit(Event::StateChanged { state: self.published.clone() });
        }
    }

    pub fn describe(&mut self) -> SessionState {
        let settings = &self.config.settings;
        SessionState {
            header: self.session.header().clone(),
            file: self.session.path().map(Into::into),
            cwd: self.config.cwd.clone(),
            name: self.session.name().map(Into::into),
            model: self.choice.model.clone(),
            thinking_level: self.choice.thinking,
            running: self.activity.as_ref().is_some_and(|activity| activity.is_run),
            is_prompted: self.activity.as_ref().is_some_and(|activity| activity.is_prompted),
            compacting: self.compacting,
            steering_mode: settings.steering_mode,
            follow_up_mode: settings.follow_up_mode,
            auto_compaction: settings.compaction.enabled,
            queued: self.queues.texts(),
            context_tokens: compaction::context_tokens(&self.session, self.overhead()),
            cost: self.session.cost(),
            features: self.kit.listed.clone(),
            questions: self.questions.open(),
            statuses: self.statuses.clone(),
            plan: self.plan.clone(),
            safety: self.config.settings.safety,
            sandbox: self.config.settings.sandbox,
            subagents: self.subagents.clone(),
        }
    }
}

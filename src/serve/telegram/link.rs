//! Follows one session for a chat, and posts what its runs do, whichever front end started them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::afar::{self, Join};
use super::chat::Chat;
use super::jobs::STOPPED;
use super::ledger::Letter;
use super::progress::Progress;
use super::{commands, questions, warn};
use crate::engine::{Events, SessionHandle, Toolbox};
use crate::hub::Opened;
use crate::os::Locked;
use crate::protocol::{Command, Delivery, Disposition, Event, Input, Level, SessionState, Snapshot};

const TYPING_LASTS: Duration = Duration::from_secs(4);
const CUT_SHORT: &str = "The session closed in the middle of this run. Ask for it to go on if you want.";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Own,
    /// For one prompt, and not saved.
    Passing,
    /// Joined with `/attach`.
    Guest,
}

/// Following ends when this is dropped.
pub struct Link {
    pub session: SessionHandle,
    pub role: Role,
    seen: watch::Receiver<Seen>,
    /// The job that waits for this run's last letters, to post them as it leaves the ledger.
    waiter: Arc<Mutex<Option<oneshot::Sender<Vec<Letter>>>>>,
    _following: DropGuard,
}

struct Seen {
    state: Arc<SessionState>,
    /// Unlike `state.running`, this holds until the run's end has been posted.
    is_busy: bool,
}

impl Link {
    pub async fn follow(chat: &Arc<Chat>, Opened { session, tools, .. }: Opened, role: Role) -> Result<Arc<Self>> {
        if role != Role::Guest {
            commands::restore_model(chat, &session).await;
        }
        let (snapshot, events) = session.subscribe().await?;
        if role == Role::Own && snapshot.state.file.as_ref().is_some_and(|file| !file.exists()) {
            chat.post(Letter::plain(&snapshot.warnings.join("\n")));
        }
        let state = Arc::new(snapshot.state.clone());
        let (seeing, seen) = watch::channel(Seen { is_busy: state.running, state });
        let (waiter, dropped) = (Arc::<Mutex<_>>::default(), CancellationToken::new());
        let mut follower = Follower {
            chat: chat.clone(),
            session: session.clone(),
            progress: Progress::new(chat.key, &snapshot, tools.clone()),
            waiter: waiter.clone(),
            typing_due: Instant::now(),
            role,
            tools,
            seeing,
            join: None,
        };
        follower.join().await;
        chat.bot.spawn(follower.run(events, dropped.clone()));
        Ok(Arc::new(Self { session, role, seen, waiter, _following: dropped.drop_guard() }))
    }

    pub fn state(&self) -> Arc<SessionState> {
        self.seen.borrow().state.clone()
    }

    pub fn is_busy(&self) -> bool {
        self.seen.borrow().is_busy
    }

    pub fn has_ended(&self) -> bool {
        self.seen.has_changed().is_err()
    }

    /// A status stands for something that goes on between runs, such as a background job.
    pub fn may_unload(&self) -> bool {
        let state = self.state();
        self.role == Role::Own && !self.is_busy() && state.questions.is_empty() && state.statuses.is_empty()
    }

    pub async fn idle(&self) {
        _ = self.seen.clone().wait_for(|seen| !seen.is_busy).await;
    }

    /// Runs a prompt to its end, and gives the answer.
    pub async fn turn(&self, input: Input, stop: &CancellationToken) -> Result<Vec<Letter>> {
        stop.run_until_cancelled(self.idle()).await;
        ensure!(!stop.is_cancelled(), STOPPED);
        let (waiter, mut ended) = oneshot::channel();
        *self.waiter.locked() = Some(waiter);
        let prompt = Command::Prompt { input, when_busy: Some(Delivery::FollowUp) };
        if self.session.ask::<Disposition>(prompt).await? == Disposition::Handled {
            return Ok(Vec::new());
        }
        if let Some(letters) = stop.run_until_cancelled(&mut ended).await {
            return letters.ok().context(CUT_SHORT);
        }
        self.session.tell(Command::Abort).await?;
        ended.await.ok().context(CUT_SHORT)
    }
}

struct Follower {
    chat: Arc<Chat>,
    session: SessionHandle,
    role: Role,
    tools: Toolbox,
    seeing: watch::Sender<Seen>,
    waiter: Arc<Mutex<Option<oneshot::Sender<Vec<Letter>>>>>,
    progress: Progress,
    typing_due: Instant,
    join: Option<Join>,
}

impl Follower {
    async fn run(mut self, mut events: Events, dropped: CancellationToken) {
        questions::follow(&self.chat, &self.session, &self.state().questions);
        loop {
            let is_working = self.is_busy() && self.state().questions.is_empty();
            tokio::select! {
                biased;
                () = dropped.cancelled() => break,
                () = at(self.progress.due().filter(|_| self.is_busy())) => {
                    self.chat.post(self.progress.update(self.chat.choices().logs_mode));
                }
                () = at(is_working.then_some(self.typing_due)) => self.show_typing(),
                envelope = events.recv() => match envelope {
                    Some(envelope) => self.take(&envelope.event),
                    // The session has closed, or has a new owner.
                    None => {
                        let joined = self.session.subscribe().await;
                        if self.is_busy() {
                            self.end_run(Letter::plain(CUT_SHORT));
                        }
                        let Ok((snapshot, more)) = joined else { break };
                        self.progress = Progress::new(self.chat.key, &snapshot, self.tools.clone());
                        self.take_state(&Arc::new(snapshot.state));
                        self.join().await;
                        events = more;
                    }
                },
            }
        }
        self.waiter.locked().take();
        questions::follow(&self.chat, &self.session, &[]);
    }

    async fn join(&mut self) {
        if self.role == Role::Own {
            self.join = Join::new(&self.chat, &self.session, &self.state()).await;
        }
    }

    fn state(&self) -> Arc<SessionState> {
        self.seeing.borrow().state.clone()
    }

    fn is_busy(&self) -> bool {
        self.seeing.borrow().is_busy
    }

    fn take(&mut self, event: &Event) {
        match event {
            Event::StateChanged { state } => self.take_state(state),
            Event::Notice { level: Level::Info, text } => self.chat.post(Letter::markdown(text)),
            Event::Notice { text, .. } => self.chat.post(Letter::warning(text)),
            Event::HandedOver { to } if self.role != Role::Passing => self.chat.move_on(to, self.role),
            Event::Extension { method, params } if method == afar::METHOD => {
                self.join.iter().for_each(|join| join.carry_out(params));
            }
            // The chat has seen what came before.
            Event::BranchChanged { .. } => {}
            Event::AgentSettled { aborted } => {
                self.progress.apply(event);
                self.end_run(if *aborted { Letter::plain(STOPPED) } else { Vec::new() });
                self.chat.bot.unload_idle_sessions();
            }
            _ if self.is_busy() => self.progress.apply(event),
            Event::Stored { .. } => {
                self.progress.apply(event);
                let letters = self.conclude();
                self.chat.post(letters);
            }
            _ => {}
        }
    }

    fn take_state(&mut self, state: &Arc<SessionState>) {
        let before = self.state();
        if state.running && !self.is_busy() {
            self.progress.begin();
        }
        self.seeing.send_modify(|seen| *seen = Seen { state: state.clone(), is_busy: seen.is_busy || state.running });
        questions::follow(&self.chat, &self.session, &state.questions);
        let saved = self.chat.choose(|choices| {
            choices.cumulative_cost += (state.cost - before.cost).max(0.0);
            // The web can choose too. A fallback that a run takes is no choice.
            if self.role == Role::Own && !state.running {
                if state.model != before.model {
                    choices.model = state.model.as_ref().map(|model| model.key());
                }
                if state.thinking_level != before.thinking_level {
                    choices.thinking_level = Some(state.thinking_level);
                }
            }
        });
        _ = saved.inspect_err(|error| warn(format!("{error:#}")));
    }

    fn conclude(&mut self) -> Vec<Letter> {
        let empty = Snapshot {
            state: SessionState { cwd: self.state().cwd.clone(), ..Default::default() },
            ..Default::default()
        };
        let fresh = Progress::new(self.chat.key, &empty, self.tools.clone());
        std::mem::replace(&mut self.progress, fresh).conclude(self.chat.choices().logs_mode)
    }

    fn end_run(&mut self, last: Vec<Letter>) {
        let letters = [self.conclude(), last].concat();
        let waiter = self.waiter.locked().take();
        let unclaimed = match waiter {
            Some(waiter) => waiter.send(letters).err(),
            None => Some(letters),
        };
        self.chat.post(unclaimed.unwrap_or_default());
        self.seeing.send_modify(|seen| seen.is_busy = false);
        self.typing_due = Instant::now();
    }

    fn show_typing(&mut self) {
        self.typing_due = Instant::now() + TYPING_LASTS;
        let key = self.chat.key;
        self.chat.bot.hint(key.chat, "sendChatAction", key.address(json!({ "action": "typing" })));
    }
}

async fn at(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

//! One chat or topic: its ledger, and its hold on a session.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::choices::Choices;
use super::errand::Reach;
use super::feature::InTelegram;
use super::incoming::Key;
use super::ledger::{Ledger, Letter};
use super::link::{Link, Role};
use super::questions::Asked;
use super::{Bot, courier, jobs, store, warn};
use crate::engine::Feature;
use crate::hub::{Hub, Target};
use crate::os::Locked;
use crate::os::files::Survives;
use crate::protocol::SessionLink;

pub struct Chat {
    pub bot: Arc<Bot>,
    pub key: Key,
    ledger: Mutex<Ledger>,
    /// Wakes the courier.
    pub mail: Notify,
    /// The jobs that have a task, and what stops each.
    pub active: Mutex<HashMap<u64, CancellationToken>>,
    pub questions: Mutex<Vec<Asked>>,
    link: Mutex<Option<(Arc<Link>, Instant)>>,
    opening: tokio::sync::Mutex<()>,
}

impl Chat {
    pub fn start(bot: &Arc<Bot>, key: Key, ledger: Ledger) -> Arc<Self> {
        let (mail, active, questions, link, opening) = Default::default();
        let chat =
            Arc::new(Self { bot: bot.clone(), key, ledger: ledger.into(), mail, active, questions, link, opening });
        bot.spawn(courier::deliver(chat.clone()));
        chat
    }

    pub fn read<T>(&self, look: impl FnOnce(&Ledger) -> T) -> T {
        look(&self.ledger.locked())
    }

    /// Changes the ledger, even if it cannot be saved: an answer is still worth sending.
    pub fn change<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.ledger.locked();
        let outcome = change(&mut ledger);
        _ = self.save(&ledger).inspect_err(|error| warn(format!("{error:#}")));
        outcome
    }

    /// Changes the ledger only if that can be saved.
    pub fn commit<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> Result<T> {
        let mut ledger = self.ledger.locked();
        let mut changed = ledger.clone();
        let outcome = change(&mut changed);
        self.save(&changed)?;
        *ledger = changed;
        Ok(outcome)
    }

    fn save(&self, ledger: &Ledger) -> Result<()> {
        self.mail.notify_one();
        // It changes several times a message, and all chats would wait for the disk.
        store::save_surviving(Survives::Crash, &self.bot.folder.join(format!("queue/{}.json", self.key)), ledger)
    }

    /// Takes in an update or a task's firing, unless `origin` has come before.
    pub fn accept(self: &Arc<Self>, origin: String, take: impl FnOnce(&mut Ledger)) -> Result<()> {
        self.commit(|ledger| ledger.note(origin).then(|| take(ledger)))?;
        jobs::start_due(self);
        Ok(())
    }

    pub fn post(&self, letters: Vec<Letter>) {
        if !letters.is_empty() {
            self.change(|ledger| ledger.post(letters));
        }
    }

    /// Whose message is being worked on.
    pub fn asker(&self) -> Option<i64> {
        self.read(|ledger| {
            ledger.jobs.iter().filter(|job| job.started).min_by_key(|job| job.work.task_id().is_some())?.sender
        })
    }

    pub fn choices(&self) -> Choices {
        self.bot.choices.locked().of(self.key)
    }

    pub fn choose(&self, change: impl FnOnce(&mut Choices)) -> Result<()> {
        self.bot.choices.locked().change(self.key, change)
    }

    pub fn cwd(&self) -> PathBuf {
        self.choices().cwd.unwrap_or_else(|| self.bot.settings().cwd.clone())
    }

    pub fn instructions_file(&self) -> PathBuf {
        self.bot.folder.join(format!("instructions/{}.md", self.key))
    }

    pub fn loaded(&self) -> Option<Arc<Link>> {
        self.link.locked().as_ref().map(|(link, _)| link.clone()).filter(|link| !link.has_ended())
    }

    pub fn last_used(&self) -> Option<Instant> {
        self.link.locked().as_ref().map(|(_, used)| *used)
    }

    pub fn unload_if_idle(&self) {
        self.link.locked().take_if(|(link, _)| Arc::strong_count(link) == 1 && link.may_unload());
    }

    /// Changes which session the chat is in. The old one stays on disk.
    pub async fn leave(&self, change: impl FnOnce(&mut Choices)) -> Result<()> {
        let _turn = self.opening.lock().await;
        *self.link.locked() = None;
        self.choose(change)
    }

    /// The chat's session, which is opened if need be.
    pub async fn link(self: &Arc<Self>) -> Result<Arc<Link>> {
        let _turn = self.opening.lock().await;
        let link = match self.loaded() {
            Some(link) => link,
            None => self.open().await?,
        };
        *self.link.locked() = Some((link.clone(), Instant::now()));
        Ok(link)
    }

    /// Follows the work to the session that it was handed to.
    pub fn move_on(self: &Arc<Self>, to: &SessionLink, role: Role) {
        // It is held at once, since it closes with its last handle.
        let (chat, opened, file) = (self.clone(), self.bot.daemon.hub.find(&to.id), to.file.clone());
        self.bot.spawn(async move {
            let moved = async {
                let _turn = chat.opening.lock().await;
                let opened = match opened {
                    Some(opened) => opened,
                    None => chat.bot.daemon.hub.open(Target::File(file.clone().context("It has no file")?)).await?,
                };
                let link = Link::follow(&chat, opened, role).await?;
                *chat.link.locked() = Some((link, Instant::now()));
                chat.choose(|choices| {
                    *if role == Role::Own { &mut choices.session_path } else { &mut choices.attached } = file
                })
            };
            if let Err(error) = moved.await {
                chat.post(Letter::plain(&format!(
                    "The work went on in a session that this chat cannot follow: {error:#}"
                )));
            }
        });
    }

    /// A session that has no history and is not saved.
    pub async fn passing_link(self: &Arc<Self>) -> Result<Arc<Link>> {
        Link::follow(self, self.hub()?.unsaved().open(Target::default()).await?, Role::Passing).await
    }

    async fn open(self: &Arc<Self>) -> Result<Arc<Link>> {
        let choices = self.choices();
        if let Some(file) = choices.attached {
            let opened = self.bot.daemon.hub.open(Target::File(file)).await;
            return Link::follow(self, opened.context("/detach goes back to this chat's own session")?, Role::Guest)
                .await;
        }
        let target = choices.session_path.filter(|file| file.exists()).map(Target::FileHere).unwrap_or_default();
        let opened = self.hub()?.open(target).await;
        let opened =
            opened.context("This chat's session did not open (/clear starts anew, and /model picks a model)")?;
        let link = Link::follow(self, opened, Role::Own).await?;
        self.choose(|choices| choices.session_path = link.state().file.clone())?;
        Ok(link)
    }

    pub fn hub(self: &Arc<Self>) -> Result<Hub> {
        let (chat, cwd) = (self.clone(), self.cwd());
        ensure!(cwd.is_dir(), "This chat's folder, {}, is gone. Choose another with /cd.", cwd.display());
        let features = move || {
            vec![Arc::new(InTelegram::new(Reach::Here(chat.clone()), chat.instructions_file())) as Arc<dyn Feature>]
        };
        Ok(self.bot.daemon.hub.in_folder(&cwd)?.with_features(features))
    }
}

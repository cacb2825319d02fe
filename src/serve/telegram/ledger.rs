//! What a chat is owed: the jobs that were accepted and the messages not yet delivered.
//!
//! Both are in one file, so that a job leaves and its answer enters in a single write.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::incoming::Message;
use super::markup::{self, Part};
use crate::render::text::{clip, one_line};

/// Telegram repeats at most the 100 updates of one answer.
const MOST_SEEN: usize = 200;
/// How long the rest of an album or of a long text is waited for.
const GATHERING: Duration = Duration::from_millis(1500);
/// A chat takes a message a second, so a longer answer would hold up all that follows it.
const MOST_PARTS: usize = 10;
/// The message that the next start edits, to show which version came up.
pub const RESTART_SLOT: &str = "restart";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ledger {
    /// The latest updates and firings that were taken in. One that comes again is ignored.
    seen: VecDeque<String>,
    pub jobs: Vec<Job>,
    pub outbox: Vec<Letter>,
    /// The ids of the messages that will be edited, by name.
    pub slots: BTreeMap<String, i64>,
    serial: u64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: u64,
    pub sender: Option<i64>,
    pub work: Work,
    /// Saved before anything is done, so that nothing is done twice.
    pub started: bool,
    #[serde(skip)]
    pub not_before: Option<Instant>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Work {
    Message(Message),
    /// A button of the menu `message`, which stands for a command.
    Press {
        message: i64,
        command: String,
        argument: String,
    },
    Task {
        id: String,
        prompt: String,
        isolated: bool,
    },
}

impl Work {
    /// As a message to the user names it.
    pub fn title(&self) -> String {
        let quoted = |text: &str| format!("“{}”", clip(&one_line(text), 80));
        match self {
            Self::Message(Message { text, files, .. }) => {
                quoted(files.first().filter(|_| text.is_empty()).map_or(text, |file| &file.name))
            }
            Self::Press { command, .. } => format!("/{command}"),
            Self::Task { prompt, .. } => format!("the task {}", quoted(prompt)),
        }
    }

    pub fn task_id(&self) -> Option<&str> {
        if let Self::Task { id, .. } = self { Some(id) } else { None }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Letter {
    pub id: u64,
    pub content: Content,
    pub place: Place,
    /// Labels and their data, one to a row.
    pub buttons: Vec<(String, String)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    Part(Part),
    /// The path is a copy in a folder of its own, which goes once it is sent.
    File {
        path: PathBuf,
        caption: String,
    },
    /// Markdown that is too long for messages, to be sent as a file.
    Document(String),
    /// Marks a message of the user's as waiting.
    Eyes,
    /// Deletes the message.
    Nothing,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    New,
    Message(i64),
    /// A new message the first time, and an edit of it from then on.
    Slot(String),
    /// The same, for the last time.
    Closing(String),
}

impl Place {
    pub fn slot(&self) -> Option<&str> {
        if let Self::Slot(name) | Self::Closing(name) = self { Some(name) } else { None }
    }
}

impl Letter {
    pub fn new(content: Content, place: Place) -> Self {
        Self { id: 0, content, place, buttons: Vec::new() }
    }

    /// The last part gets the place and the buttons.
    pub fn of(parts: Vec<Part>, place: Place, buttons: Vec<(String, String)>) -> Vec<Self> {
        let mut letters: Vec<Self> = parts.into_iter().map(|part| Self::new(Content::Part(part), Place::New)).collect();
        if let Some(last) = letters.last_mut() {
            (last.place, last.buttons) = (place, buttons);
        }
        letters
    }

    pub fn plain(text: &str) -> Vec<Self> {
        Self::of(markup::plain(text), Place::New, Vec::new())
    }

    pub fn warning(text: &str) -> Vec<Self> {
        Self::plain(&format!("⚠️ {text}"))
    }

    pub fn markdown(source: &str) -> Vec<Self> {
        let mut letters = Self::of(markup::first_parts(source, MOST_PARTS + 1), Place::New, Vec::new());
        if letters.len() > MOST_PARTS {
            letters.splice(1.., [Self::new(Content::Document(source.to_owned()), Place::New)]);
        }
        letters
    }
}

impl Ledger {
    /// Whether `origin` is new.
    pub fn note(&mut self, origin: String) -> bool {
        let is_new = !self.seen.contains(&origin);
        self.seen.extend(is_new.then_some(origin));
        self.seen.drain(..self.seen.len().saturating_sub(MOST_SEEN));
        is_new
    }

    /// Adds a job, or completes the last one. Says whether there is one more.
    pub fn add(&mut self, sender: Option<i64>, work: Work) -> bool {
        let may_go_on = matches!(&work, Work::Message(message) if message.may_go_on());
        let not_before = may_go_on.then(|| Instant::now() + GATHERING);
        if let Work::Message(next) = &work
            && let Some(job) = self.jobs.iter_mut().rfind(|job| job.sender == sender && !job.started)
            && let Work::Message(first) = &mut job.work
            && job.not_before.is_some()
            && first.goes_on_in(next)
        {
            first.join(next.clone());
            job.not_before = not_before;
            return false;
        }
        self.serial += 1;
        self.jobs.push(Job { id: self.serial, sender, work, started: false, not_before });
        true
    }

    pub fn finish(&mut self, job: u64) {
        self.jobs.retain(|other| other.id != job);
    }

    /// A letter takes the place of one that still waits for the same slot.
    pub fn post(&mut self, letters: impl IntoIterator<Item = Letter>) {
        for mut letter in letters {
            self.serial += 1;
            letter.id = self.serial;
            let slot = letter.place.slot();
            match self.outbox.iter_mut().find(|waiting| slot.is_some() && waiting.place.slot() == slot) {
                Some(waiting) => *waiting = letter,
                None => self.outbox.push(letter),
            }
        }
    }

    /// After a restart: a job that had started may have done anything, so it is reported and not run again.
    pub fn recover(&mut self) {
        let cut_short: Vec<Job> = self.jobs.extract_if(.., |job| job.started).collect();
        for job in cut_short {
            let title = job.work.title();
            self.post(Letter::plain(&format!(
                "pim stopped while it worked on {title}. Some of it may have been done, and it was not run again. \
                 Ask for it to go on if you want."
            )));
        }
        let is_pending = self.outbox.iter().any(|letter| letter.place.slot() == Some(RESTART_SLOT));
        if is_pending || self.slots.contains_key(RESTART_SLOT) {
            let text = concat!("Restarted. This is pim ", env!("CARGO_PKG_VERSION"), ".");
            self.post(Letter::of(markup::plain(text), Place::Closing(RESTART_SLOT.into()), Vec::new()));
        }
        self.slots.retain(|name, _| self.outbox.iter().any(|letter| letter.place.slot() == Some(name)));
    }
}

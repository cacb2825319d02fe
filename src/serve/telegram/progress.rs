//! One run as a chat sees it: a status message that is edited while it goes, and then the answer.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::choices::Logs;
use super::incoming::Key;
use super::ledger::{Content, Letter, Place};
use super::markup::{self, Part};
use crate::engine::Toolbox;
use crate::protocol::{Event, Page, Snapshot};
use crate::render::markdown::{code_span, showable};
use crate::render::text::{clip, one_line};
use crate::view::{Block, BlockId, CallRow, Kind, Status, Transcript};

/// How the slots of status messages start.
pub const SLOT: &str = "status";
/// Older steps, and the start of a long text, drop out of the status message beyond this many bytes.
const ROOM: usize = 3000;
/// Updates are at least this many times as far apart as one takes.
const REST: u32 = 10;

pub struct Progress {
    transcript: Transcript,
    /// The last block from before the chat joined.
    joined_after: Option<BlockId>,
    /// What there is to tell of the blocks that were let go.
    owed: Vec<Letter>,
    /// Why nothing moves, such as a retry.
    delay: Option<String>,
    slot: String,
    shown: Option<Part>,
    gap: Duration,
    not_before: Instant,
    has_changed: bool,
}

impl Progress {
    pub fn new(key: Key, snapshot: &Snapshot, tools: Toolbox) -> Self {
        let running = snapshot.state.running;
        let recent = if running { snapshot.recent.clone() } else { Page::default() };
        let transcript = Transcript::new(&Snapshot { recent, ..snapshot.clone() }, tools, Instant::now().into_std());
        Self {
            joined_after: transcript
                .blocks()
                .iter()
                .rfind(|block| matches!(block.kind, Kind::Prompt { .. }))
                .map(|block| block.id),
            transcript,
            owed: Vec::new(),
            delay: None,
            slot: format!("{SLOT}-{:x}", fastrand::u64(..)),
            shown: None,
            // A group has only 20 messages a minute, and answers need some of them.
            gap: Duration::from_secs(if key.chat < 0 { 6 } else { 1 }),
            not_before: Instant::now(),
            has_changed: running,
        }
    }

    /// A quick answer needs no status message.
    pub fn begin(&mut self) {
        self.not_before = Instant::now() + Duration::from_secs(1);
    }

    pub fn apply(&mut self, event: &Event) {
        self.transcript.apply(event, Instant::now().into_std());
        self.has_changed = true;
        if let Event::CompactionEnd { .. } = event {
            let told = self.told();
            let forgotten = self.transcript.forget_summarised();
            self.owed.extend(forgotten.iter().filter(|block| told.contains(&block.id)).flat_map(letters_of));
        }
        self.delay = match event {
            Event::AutoRetryStart(retry) => Some(format!(
                "Retry {} of {}: {}",
                retry.attempt,
                retry.max_attempts,
                clip(&one_line(&retry.error_message), 200)
            )),
            Event::CompactionStart { .. } => Some("Compacting…".into()),
            Event::MessageUpdate { .. } | Event::CompactionEnd { .. } | Event::AgentSettled { .. } => None,
            _ => return,
        };
    }

    /// When [`Self::update`] has something to do.
    pub fn due(&self) -> Option<Instant> {
        self.has_changed.then_some(self.not_before)
    }

    pub fn update(&mut self, logs: Logs) -> Vec<Letter> {
        let started = Instant::now();
        let status = self.status(logs, &BTreeSet::new()).filter(|status| self.shown.as_ref() != Some(status));
        // A very long reply takes a while to read through, and must leave time for the run's events.
        (self.has_changed, self.not_before) = (false, started + self.gap.max(started.elapsed() * REST));
        let Some(status) = status else { return Vec::new() };
        self.shown = Some(status.clone());
        vec![Letter::new(Content::Part(status), Place::Slot(self.slot.clone()))]
    }

    /// The answer, and the status message's last state, which leaves the answer out.
    pub fn conclude(mut self, logs: Logs) -> Vec<Letter> {
        let (told, mut letters) = (self.told(), std::mem::take(&mut self.owed));
        letters.extend(self.blocks().filter(|block| told.contains(&block.id)).flat_map(letters_of));
        let closing = |content| Letter::new(content, Place::Closing(self.slot.clone()));
        let status = self.status(logs, &told).map(Content::Part);
        match self.shown {
            Some(_) => letters.push(closing(status.unwrap_or(Content::Nothing))),
            None => _ = letters.splice(..0, status.filter(|_| self.has_run()).map(closing)),
        }
        letters
    }

    /// The blocks that get messages of their own. A reply that leads to a call is only progress.
    fn told(&self) -> BTreeSet<BlockId> {
        let (mut told, mut leads_to_a_call) = (BTreeSet::new(), false);
        for block in self.blocks().rev() {
            match &block.kind {
                Kind::Call(_) => leads_to_a_call = true,
                Kind::Prompt { .. } => leads_to_a_call = false,
                Kind::Reply { .. } if leads_to_a_call => {}
                Kind::Reply { .. } | Kind::Custom { .. } | Kind::Notice { .. } => _ = told.insert(block.id),
                _ => {}
            }
        }
        told
    }

    /// Between runs only what a feature says is shown.
    fn has_run(&self) -> bool {
        self.blocks().any(|block| matches!(block.kind, Kind::Prompt { .. } | Kind::RunEnd(_)))
    }

    fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        self.transcript.blocks().iter().filter(|block| Some(block.id) > self.joined_after)
    }

    fn status(&self, logs: Logs, left_out: &BTreeSet<BlockId>) -> Option<Part> {
        let delay =
            self.delay.as_deref().filter(|_| logs > Logs::Off).map(|delay| format!("⏳ {}\n", markup::literal(delay)));
        let steps = self.blocks().rev().filter(|block| !left_out.contains(&block.id));
        let mut markdown = String::new();
        for step in delay.into_iter().chain(steps.filter_map(|block| self.step(block, logs))) {
            if !markdown.is_empty() && markdown.len() + step.len() > ROOM {
                markdown.insert_str(0, if markdown.starts_with("\n…") { "" } else { "…\n\n" });
                break;
            }
            markdown.insert_str(0, &step);
        }
        markup::without_diagrams(&markdown).pop()
    }

    fn step(&self, block: &Block, logs: Logs) -> Option<String> {
        Some(match &block.kind {
            Kind::Call(call) if logs >= Logs::Tool => line_of(&self.transcript.row(call)),
            Kind::Summary { title, .. } if logs >= Logs::Tool => format!("🗜 {title}\n"),
            Kind::Reply { text, streaming } if logs >= Logs::Text => {
                format!("\n{}\n\n", markup::ending(if *streaming { showable(text) } else { text }, ROOM))
            }
            Kind::Thinking { text, .. } if logs >= Logs::Verbose => {
                format!("\n> 💭 {}\n\n", markup::ending(text.trim(), ROOM).replace('\n', "\n> "))
            }
            _ => return None,
        })
    }
}

fn letters_of(block: &Block) -> Vec<Letter> {
    match &block.kind {
        Kind::Reply { text, .. } | Kind::Custom { text, .. } => Letter::markdown(text),
        Kind::Notice { text, .. } => Letter::warning(text),
        _ => Vec::new(),
    }
}

fn line_of(CallRow { card, status, .. }: &CallRow) -> String {
    let mark = match status {
        Status::Waiting | Status::Running { .. } => "⏳",
        Status::Done { .. } => "✓",
        Status::Failed | Status::Unfinished => "✗",
    };
    let subject =
        if card.subject.trim().is_empty() { String::new() } else { code_span(&clip(&one_line(&card.subject), 120)) };
    let rest = markup::literal(&one_line(&format!("{} {}", card.note, card.outcome)));
    format!("{mark} **{}** {subject} {rest}\n", markup::literal(&card.label))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Compaction, CompactionReason, EntryKind, Message};
    use crate::view::script::{SETTLED, entry, ran, said, stored};

    #[test]
    fn a_long_run_lets_go_of_its_steps_and_still_gives_every_answer() {
        let mut progress = Progress::new(Key { chat: 1, thread: None }, &Snapshot::default(), Toolbox::default());
        progress.apply(&Event::AgentStart);
        for round in ["one", "two", "three", "four"] {
            let start = [Message::user("Go on"), said("Let me look.")];
            let work = start.into_iter().chain((0..300).flat_map(|_| ran("ls", ""))).chain([said(round)]);
            work.for_each(|message| progress.apply(&stored(message)));
            progress.apply(&Event::Stored { entry: entry(round, EntryKind::Compaction(Compaction::default())) });
            let (reason, result, error_message) = (CompactionReason::Threshold, None, None);
            progress.apply(&Event::CompactionEnd { reason, result, error_message, aborted: false, will_retry: false });
        }
        assert_eq!(progress.blocks().count(), 305);

        progress.apply(&SETTLED);
        let text = |letter: Letter| match letter.content {
            Content::Part(Part::Text { plain, .. }) => plain,
            _ => panic!("not a text"),
        };
        assert_eq!(Vec::from_iter(progress.conclude(Logs::Off).into_iter().map(text)), ["one", "two", "three", "four"]);
    }
}

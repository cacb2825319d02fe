//! The transcript that every front end shows, folded from a session's entries and events.
//!
//! A [`Transcript`] is a list of [`Block`]s. `stored` folds what is settled and `live` what is under way; a block
//! keeps its id from the one to the other, so a front end's place in it holds.

mod block;
mod call;
mod live;
#[cfg(test)]
pub mod script;
mod stored;
#[cfg(test)]
mod tests;
pub mod typed;

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

pub use self::block::{Block, BlockId, Ending, Kind, RunSummary};
pub use self::call::{Call, CallRow, Status};
use self::live::{Run, Streamed};
use self::stored::Attempt;
use crate::engine::Toolbox;
use crate::protocol::{Level, Page, Snapshot};

/// More than any screen shows.
const FEWEST_KEPT: usize = 200;

#[derive(Default)]
pub struct Transcript {
    tools: Toolbox,
    cwd: PathBuf,
    /// In the order of their ids.
    blocks: VecDeque<Block>,
    prompts: VecDeque<BlockId>,
    /// The ids given so far. Earlier pages count down from its start.
    ids: std::ops::Range<i64>,
    output: usize,
    /// The types of `custom` entry that show, and the place, type and id of each entry that does not.
    revealed: BTreeSet<String>,
    unrevealed: Vec<(BlockId, String, String)>,

    first_entry: Option<String>,
    has_earlier: bool,
    /// The block and the entry of each compaction. The transcript can start afresh at one.
    compactions: VecDeque<(BlockId, String)>,
    /// Whether the first message is a reply, once there is one.
    starts_with_reply: Option<bool>,

    run: Option<Run>,
    streamed: Vec<Streamed>,
    /// The model's calls that have no stored result yet.
    open_calls: Vec<BlockId>,
    /// The user's commands that have not been stored yet.
    open_commands: Vec<BlockId>,
    attempt: Option<Attempt>,
    /// An error that waits to see whether the run recovers from it.
    held_error: Option<String>,
}

impl Transcript {
    pub fn new(snapshot: &Snapshot, tools: Toolbox, now: Instant) -> Self {
        let mut transcript = Self { tools, cwd: snapshot.state.cwd.clone(), ..Self::default() };
        transcript.fold_page(&snapshot.recent);
        if snapshot.state.running {
            transcript.join_run(snapshot, now);
        } else {
            transcript.come_to_rest();
        }
        transcript
    }

    /// One text alone, and no session.
    pub fn of_markdown(text: String) -> Self {
        let mut transcript = Self::default();
        transcript.push(Kind::Reply { text, streaming: false });
        transcript
    }

    pub fn blocks(&self) -> &VecDeque<Block> {
        &self.blocks
    }

    /// Where `id` is in [`Self::blocks`], or where it would be.
    pub fn position(&self, id: BlockId) -> Result<usize, usize> {
        self.blocks.binary_search_by_key(&id, |block| block.id)
    }

    /// The position of `id`, or of the first block after it if it is gone.
    pub fn position_from(&self, id: BlockId) -> usize {
        self.position(id).unwrap_or_else(|next| next)
    }

    pub fn get(&self, id: BlockId) -> Option<&Block> {
        self.blocks.get(self.position(id).ok()?)
    }

    /// The last prompt before `id`.
    pub fn prompt_before(&self, id: BlockId) -> Option<BlockId> {
        self.prompts.get(self.prompts.partition_point(|prompt| *prompt < id).checked_sub(1)?).copied()
    }

    /// The first prompt after `id`.
    pub fn prompt_after(&self, id: BlockId) -> Option<BlockId> {
        self.prompts.get(self.prompts.partition_point(|prompt| *prompt <= id)).copied()
    }

    /// The Markdown of the newest reply.
    pub fn last_reply(&self) -> Option<&str> {
        self.blocks.iter().rev().find_map(|block| match &block.kind {
            Kind::Reply { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }

    /// Rises by one for each new block and each streamed line.
    pub fn output(&self) -> usize {
        self.output
    }

    /// The entry to ask for the history before, if there is any.
    pub fn earlier(&self) -> Option<&str> {
        self.first_entry.as_deref().filter(|_| self.has_earlier)
    }

    /// Adds the page that comes before [`Self::earlier`].
    pub fn prepend(&mut self, page: &Page) {
        let mut earlier = Self { revealed: self.revealed.clone(), ..Self::default() };
        earlier.fold_page(page);
        earlier.close_calls();
        if self.starts_with_reply == Some(true) {
            earlier.drop_failed_attempt();
        }
        for block in earlier.blocks.into_iter().rev() {
            self.ids.start -= 1;
            let id = BlockId(self.ids.start);
            if matches!(block.kind, Kind::Prompt { .. }) {
                self.prompts.push_front(id);
            }
            self.blocks.push_front(Block { id, ..block });
        }
        self.starts_with_reply = earlier.starts_with_reply.or(self.starts_with_reply);
        (self.first_entry, self.has_earlier) = (earlier.first_entry, earlier.has_earlier);
    }

    /// Gives up history that a compaction has summarised, except the newest. It is then [`Self::earlier`] again.
    pub fn forget_summarised(&mut self) -> Vec<Block> {
        let newest = self.blocks.iter().rev().nth(FEWEST_KEPT).map(|block| block.id);
        let Some(cut) = self.compactions.iter().rposition(|(block, _)| Some(*block) <= newest) else {
            return Vec::new();
        };
        self.compactions.drain(..cut);
        let (first, entry) = self.compactions[0].clone();
        self.sum_changes_before(first);
        self.prompts.retain(|prompt| *prompt > first);
        self.unrevealed.retain(|(place, ..)| *place > first);
        (self.first_entry, self.has_earlier, self.starts_with_reply) = (Some(entry), true, Some(false));
        self.blocks.drain(..self.position_from(first)).collect()
    }

    /// Adds something that is no part of the session.
    pub fn notice(&mut self, level: Level, text: &str) {
        self.push(Kind::Notice { level, text: text.to_owned() });
    }

    pub fn row(&self, call: &Call) -> CallRow {
        call.row(&self.tools, &self.cwd)
    }

    fn fold_page(&mut self, page: &Page) {
        self.first_entry = page.entries.first().map(|entry| entry.id.clone());
        self.has_earlier = page.has_earlier;
        page.entries.iter().for_each(|entry| self.recall(entry));
    }

    fn push(&mut self, kind: Kind) -> BlockId {
        let id = BlockId(self.ids.end);
        self.ids.end += 1;
        self.output += 1;
        if matches!(kind, Kind::Prompt { .. }) {
            self.prompts.push_back(id);
        }
        self.blocks.push_back(Block { id, version: 0, kind });
        id
    }

    fn get_mut(&mut self, id: BlockId) -> Option<&mut Block> {
        let position = self.position(id).ok()?;
        self.blocks.get_mut(position)
    }

    fn change_call(&mut self, id: BlockId, change: impl FnOnce(&mut Call)) {
        if let Some(Block { version, kind: Kind::Call(call), .. }) = self.get_mut(id) {
            *version += 1;
            change(call);
        }
    }

    /// The first of `ids` whose call `is_it`.
    fn find_call(&self, ids: &[BlockId], is_it: impl Fn(&Call) -> bool) -> Option<BlockId> {
        let is_it =
            |id: &BlockId| self.get(*id).is_some_and(|block| matches!(&block.kind, Kind::Call(call) if is_it(call)));
        ids.iter().copied().find(is_it)
    }

    fn remove(&mut self, id: BlockId) {
        if let Ok(position) = self.position(id) {
            self.blocks.remove(position);
        }
    }
}

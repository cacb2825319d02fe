//! The transcript on the screen.
//!
//! `dress` turns a block into a document, `layouts` turns documents into rows as they are needed, `scroll` picks the
//! rows that show, and `paint` draws them. A frame touches only those rows, however long the session is.

mod call;
mod drawn;
mod dress;
mod layouts;
mod mouse;
mod paint;
mod scroll;
mod search;
mod selection;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Instant;

use futures_util::FutureExt;
use ratatui::layout::Rect;

use self::dress::Dress;
use self::layouts::{Layouts, Point, Spot};
use self::mouse::Pointer;
use self::scroll::Scroll;
use self::search::Search;
use super::{Action, Context, Key, subagents};
use crate::features::markdown_viewer::Viewed;
use crate::protocol::{BashExecution, Command, Event, FileChange, Level, Page, SessionLink, Snapshot};
use crate::render::highlight::Highlighter;
use crate::render::{Place, text};
use crate::view::{Block, BlockId, Kind, Transcript};

const PAGE_ENTRIES: usize = 500;

pub struct TranscriptView {
    layouts: Layouts,
    scroll: Scroll,
    /// Where the rows were last drawn, and the margin on each side of them.
    area: Rect,
    padding: u16,
    selection: Option<Range<Point>>,
    pointer: Pointer,
    search: Option<Search>,
    /// The row that the keys open and close.
    marked: Option<BlockId>,
    /// Summed when asked for.
    changes: Option<Vec<FileChange>>,
    is_loading: bool,
    /// A move that waits for an earlier page.
    pending: Option<Action>,
    /// It shows one file, which is read from the top, and not a session.
    is_file: bool,
    /// The session that it shows, if not the terminal's own.
    subagent: Option<SessionLink>,
    later: Later,
}

pub type Step = Box<dyn FnOnce(&mut TranscriptView, &mut Context)>;
/// Comes back to the view, wherever it is kept, once the code that is running has returned.
type Later = fn(&mut Context, Step);

impl TranscriptView {
    pub fn new(snapshot: &Snapshot, cx: &Context) -> Self {
        Self::of(Transcript::new(snapshot, cx.tools.clone(), Instant::now()), cx, |cx, step| cx.change(step))
    }

    pub fn of_subagent(snapshot: &Snapshot, link: SessionLink, cx: &Context, later: Later) -> Self {
        Self {
            subagent: Some(link),
            ..Self::of(Transcript::new(snapshot, cx.tools.clone(), Instant::now()), cx, later)
        }
    }

    /// The keys that move between prompts move between its headings.
    pub fn of_file(file: &Viewed, cx: &Context, later: Later) -> Self {
        let mut transcript = Transcript::of_markdown(file.markdown());
        let notes = [file.encoding_note(), file.cut_note()];
        notes.iter().flatten().for_each(|note| transcript.notice(Level::Warning, note));
        let mut view = Self { is_file: true, ..Self::of(transcript, cx, later) };
        view.layouts.first().into_iter().for_each(|first| view.scroll.go_to(first, &mut view.layouts));
        view
    }

    fn of(transcript: Transcript, cx: &Context, later: Later) -> Self {
        let waker = cx.waker();
        Self {
            layouts: Layouts::new(transcript, Dress::new(cx), Highlighter::in_background(move || waker.wake())),
            scroll: Scroll::default(),
            area: Rect::ZERO,
            padding: 0,
            selection: None,
            pointer: Pointer::default(),
            search: None,
            marked: None,
            changes: None,
            is_loading: false,
            pending: None,
            is_file: false,
            subagent: None,
            later,
        }
    }

    /// Takes `step` after this frame.
    fn soon(&self, cx: &Context, step: fn(&mut Self, &mut Context)) {
        let later = self.later;
        cx.waker().run(move |cx| later(cx, Box::new(step)));
    }

    pub fn apply(&mut self, event: &Event) {
        self.layouts.transcript.apply(event, Instant::now());
        self.changes.take_if(|_| matches!(event, Event::ToolExecutionEnd { .. } | Event::AgentSettled { .. }));
        if let Event::BranchChanged { .. } = event {
            self.is_loading = false;
            self.follow();
        }
        let is_being_read =
            self.scroll.is_away() || self.selection.is_some() || self.search.is_some() || self.is_loading;
        if matches!(event, Event::CompactionEnd { .. }) && !is_being_read {
            self.layouts.transcript.forget_summarised();
        }
    }

    pub fn notice(&mut self, level: Level, text: &str) {
        self.layouts.transcript.notice(level, text);
    }

    pub fn shell_finished(&mut self, execution: &BashExecution) {
        self.layouts.transcript.finish_command(execution);
    }

    /// Takes up a new theme, keymap or settings.
    pub fn invalidate(&mut self, cx: &Context) {
        self.layouts.redress(Dress::new(cx));
    }

    pub fn is_empty(&self) -> bool {
        self.layouts.transcript.blocks().is_empty()
    }

    /// What the run in progress has changed.
    pub fn changes(&mut self) -> &[FileChange] {
        self.changes.get_or_insert_with(|| self.layouts.transcript.changes())
    }

    /// Shows the `custom` entries of these types.
    pub fn reveal(&mut self, types: &BTreeSet<String>) {
        self.layouts.transcript.reveal(types);
    }

    /// Whether all tool output is open.
    pub fn is_expanded(&self) -> bool {
        self.layouts.bodies_open
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// While the end is out of sight, how many lines and rows have come since it was last seen.
    pub fn unseen(&self) -> Option<usize> {
        self.scroll.unseen(&self.layouts)
    }

    /// Goes to the end and stays there.
    pub fn follow(&mut self) {
        (self.search, self.pending) = (None, None);
        self.deselect();
        self.scroll.follow();
    }

    /// Whether the search took the key, or it was the Esc that ends a selection. Typing ends one too.
    pub fn key(&mut self, key: Key, cx: &mut Context) -> bool {
        if self.search_key(key, cx) {
            return true;
        }
        let is_selecting = self.selection.is_some() || self.marked.is_some();
        if is_selecting && (key == Key::ESCAPE || key.text().is_some()) {
            self.deselect();
        }
        is_selecting && key == Key::ESCAPE
    }

    /// Whether `action` is one of the transcript's.
    pub fn action(&mut self, action: Action, cx: &mut Context) -> bool {
        let page = (self.scroll.height as isize - 2).max(1);
        match action {
            Action::ScrollLineUp => self.scroll_by(-1),
            Action::ScrollLineDown => self.scroll_by(1),
            Action::ScrollHalfPageUp => self.scroll_by(-(page + 1) / 2),
            Action::ScrollHalfPageDown => self.scroll_by((page + 1) / 2),
            Action::ScrollPageUp => self.scroll_by(-page),
            Action::ScrollPageDown => self.scroll_by(page),
            Action::ScrollBottom => self.follow(),
            Action::PreviousPrompt | Action::NextPrompt if self.is_file => {
                _ = self.go_to_heading(action == Action::PreviousPrompt);
            }
            Action::ScrollTop | Action::PreviousPrompt => self.go_back(action, cx),
            Action::NextPrompt => {
                match self.scroll.top().and_then(|top| self.layouts.transcript.prompt_after(top.block)) {
                    Some(prompt) => self.go_to_block(prompt),
                    None => self.follow(),
                }
            }
            Action::ExpandTools | Action::ToggleThinking => {
                self.deselect();
                self.layouts.toggle_all(action == Action::ToggleThinking);
            }
            Action::PreviousRow | Action::NextRow => self.mark(action == Action::PreviousRow),
            Action::ToggleRow => {
                if self.marked.is_none() {
                    self.mark(true);
                }
                self.marked.into_iter().for_each(|block| self.toggle(block, cx));
            }
            Action::Search => self.open_search(),
            Action::CopyCode => self.copy_code(cx),
            Action::CopyMessage => match self
                .selected_text()
                .or_else(|| self.layouts.transcript.last_reply().map(|reply| text::inert(reply).into()))
            {
                Some(text) => cx.copy(text),
                None => cx.flash("There is no reply to copy yet"),
            },
            _ => return false,
        }
        true
    }

    fn scroll_by(&mut self, distance: isize) {
        self.pending = None;
        self.scroll.by(distance, &mut self.layouts);
        if distance > 0 && self.scroll.shows_end && !self.pointer.is_down() {
            self.scroll.follow();
        }
    }

    fn go_to_block(&mut self, block: BlockId) {
        if let Some(spot) = self.layouts.spot_of(Point::start_of(block)) {
            self.scroll.go_to(spot, &mut self.layouts);
        }
    }

    fn go_to_heading(&mut self, upward: bool) -> Option<()> {
        let Spot { block, passage, .. } = self.scroll.top()?;
        let passages = &self.layouts.document(block)?.passages;
        let is_heading = |index: &usize| passages.get(*index).is_some_and(|passage| passage.is_heading);
        let passage = if upward {
            (0..passage).rfind(is_heading).unwrap_or(0)
        } else {
            (passage + 1..passages.len()).find(is_heading)?
        };
        self.scroll.go_to(Spot { block, passage, row: 0 }, &mut self.layouts);
        Some(())
    }

    /// Goes to the start or to the prompt before, which may have to be fetched.
    fn go_back(&mut self, action: Action, cx: &mut Context) {
        let transcript = &self.layouts.transcript;
        let prompt = self.scroll.top().filter(|_| action == Action::PreviousPrompt).and_then(|top| {
            let is_inside =
                (top.passage, top.row) > (0, 0) && matches!(transcript.get(top.block)?.kind, Kind::Prompt { .. });
            if is_inside { Some(top.block) } else { transcript.prompt_before(top.block) }
        });
        self.pending = None;
        match (prompt, transcript.earlier()) {
            (Some(prompt), _) => self.go_to_block(prompt),
            (None, None) => {
                self.layouts.first().into_iter().for_each(|first| self.scroll.go_to(first, &mut self.layouts))
            }
            (None, Some(_)) => {
                self.pending = Some(action);
                self.load_earlier(cx);
            }
        }
    }

    fn load_earlier(&mut self, cx: &mut Context) {
        let Some(before) = self.layouts.transcript.earlier().filter(|_| !self.is_loading).map(str::to_owned) else {
            return;
        };
        // It stays set if the request fails, so that the failure is told once and not on every frame.
        self.is_loading = true;
        let history = Command::History { before: Some(before.clone()), limit: PAGE_ENTRIES };
        let page = match self.subagent.clone().map(|link| (link, cx.hub.clone())) {
            Some((link, hub)) => async move { hub.watch(&link).await?.ask(history).await }.left_future(),
            None => cx.session.ask(history).right_future(),
        };
        let later = self.later;
        cx.attempt(page, move |page: Page, cx| {
            later(
                cx,
                Box::new(move |view, cx| {
                    if view.layouts.transcript.earlier() == Some(&before) {
                        view.is_loading = false;
                        view.layouts.transcript.prepend(&page);
                        view.pending.into_iter().for_each(|action| view.go_back(action, cx));
                        view.go_on_searching(cx);
                    }
                }),
            );
        });
    }

    fn deselect(&mut self) {
        (self.selection, self.marked) = (None, None);
        self.pointer.let_go();
        self.scroll.resume();
    }

    fn selected_text(&mut self) -> Option<String> {
        Some(selection::text(self.selection.as_ref()?, &mut self.layouts)).filter(|text| !text.is_empty())
    }

    /// The blocks from the bottom of the screen back to the first.
    fn blocks_upward(&self) -> impl Iterator<Item = &Block> {
        let transcript = &self.layouts.transcript;
        let last = self.scroll.shown.last().and_then(|shown| transcript.position(shown.spot.block).ok());
        transcript.blocks().range(..last.map_or(0, |last| last + 1)).rev()
    }

    /// Moves the mark to the next row that opens.
    fn mark(&mut self, upward: bool) {
        let opens = |block: &&Block| {
            !matches!(block.kind, Kind::Prompt { .. } | Kind::Reply { .. } | Kind::Notice { .. } | Kind::RunEnd(_))
        };
        let (transcript, blocks) = (&self.layouts.transcript, self.layouts.transcript.blocks());
        let next = match self.marked.and_then(|id| transcript.position(id).ok()) {
            Some(index) if upward => blocks.range(..index).rfind(opens),
            Some(index) => blocks.range(index + 1..).find(opens),
            None => self.blocks_upward().find(opens),
        };
        self.marked = next.map(|block| block.id).or(self.marked);
        if let Some(spot) = self.marked.and_then(|block| self.layouts.spot_of(Point::start_of(block))) {
            self.scroll.reveal(spot, &mut self.layouts);
        }
    }

    /// Opens or closes one block. It holds its place, unless it is so low that its body would not be seen.
    ///
    /// A subagent's row opens as its transcript.
    fn toggle(&mut self, block: BlockId, cx: &mut Context) {
        let transcript = &self.layouts.transcript;
        if let Some(Block { kind: Kind::Call(call), .. }) = transcript.get(block)
            && let Some(link) = transcript.row(call).card.session
        {
            return subagents::watch(link, cx);
        }
        self.selection = None;
        self.scroll.stay(&mut self.layouts);
        self.layouts.toggle(block);
        let title = Spot { block, passage: 0, row: 0 };
        if self.scroll.top().is_some_and(|top| top > title) {
            return self.go_to_block(block);
        }
        self.scroll.fill(&mut self.layouts, false);
        let in_sight = self.scroll.shown.iter().filter(|shown| shown.spot.block == block).count();
        let mut below = self.scroll.shown.last().map(|shown| shown.spot);
        for _ in in_sight..self.scroll.height / 3 {
            below = below.and_then(|spot| self.layouts.next(spot)).filter(|spot| spot.block == block);
            self.scroll.by(below.is_some().into(), &mut self.layouts);
        }
    }

    /// Selects and copies the last block of code in sight or above, or the one before the selection.
    fn copy_code(&mut self, cx: &mut Context) {
        let bottom =
            self.scroll.shown.last().map(|shown| Point { block: shown.spot.block, place: shown.row().span.end });
        let before = self.selection.as_ref().map(|selection| selection.start).or(bottom);
        let replies = self.blocks_upward().filter(|block| matches!(block.kind, Kind::Reply { .. }));
        let replies: Vec<BlockId> = replies.map(|block| block.id).take(PAGE_ENTRIES).collect();
        let found = replies.into_iter().find_map(|block| {
            let point = |passage, offset| Point { block, place: Place { passage, offset } };
            let mut listings = self.layouts.document(block)?.code_blocks();
            let lines = listings.rfind(|lines| Some(point(*lines.start(), 0)) < before)?;
            Some(point(*lines.start(), 0)..point(*lines.end(), usize::MAX))
        });
        let Some(code) = found else {
            return cx.flash(if self.selection.is_some() {
                "There is no code before this"
            } else {
                "There is no code to copy"
            });
        };
        if let Some(spot) = self.layouts.spot_of(code.start) {
            self.scroll.reveal(spot, &mut self.layouts);
        }
        self.selection = Some(code);
        self.selected_text().into_iter().for_each(|text| cx.copy(text));
    }
}

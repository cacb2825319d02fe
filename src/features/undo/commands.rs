//! `/undo`, `/redo`, `/diff` and the offer made on a move in the tree. They ask questions, so any front end serves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::change::Change;
use super::journal::{self, Rewind, Step};
use super::offer::Offer;
use super::recorder::Recorder;
use super::restore::{Plan, Way};
use super::show::{self, MOST_SHOWN_BYTES};
use super::worker::{Worker, position};
use crate::engine::{Host, compaction};
use crate::os::files::real_path;
use crate::os::paths;
use crate::protocol::{Answer, Command, CustomMessage, Entry, Form, Input, Level, Message, Question};
use crate::render::amount::count;
use crate::render::markdown::{code_span, fenced};
use crate::render::text::{clip, one_line};

/// The type of the entries that hold a place in the conversation, and of the note to the model.
const ENTRY: &str = "pim-undo";
const UNCHANGED: &str = "Nothing was changed.";
const PROMPT_CELLS: usize = 48;

/// Set while a command here moves in the tree, and has asked about files already.
#[derive(Default)]
struct IsMoving(AtomicBool);

pub struct Desk<'a> {
    pub host: &'a Host,
    pub worker: Worker,
}

impl Desk<'_> {
    pub async fn undo(&self, argument: &str) -> Result<String> {
        let wanted = if argument.is_empty() { Some(1) } else { argument.parse().ok().filter(|count| *count > 0) };
        let wanted: usize = wanted.context("Write it as /undo, or as /undo 3 for three prompts.")?;
        self.require_idle()?;
        if let Some(said) = self.finish().await? {
            return Ok(said);
        }
        let prompts = self.prompts(self.leaf().as_deref());
        ensure!(!prompts.is_empty(), "There is nothing to undo.");
        let keys = Vec::from_iter(prompts.iter().map(|prompt| journal::key(prompt)));
        let gather = move |recorder: &mut Recorder| {
            recorder.catch_up()?;
            // A prompt whose files are back already is passed over, so that /undo steps further each time.
            let is_open = |steps: &[Step]| steps.is_empty() || steps.iter().any(|step| !step.is_undone);
            let open = recorder.journal.find(&keys, wanted, is_open)?;
            let oldest = open.last().map_or(0, |(at, _)| *at);
            let back = open.into_iter().rev().flat_map(|(_, steps)| steps).filter(|step| !step.is_undone).collect();
            Ok((oldest, Offer::of_steps(recorder, back, Vec::new())))
        };
        let (oldest, mut offer) = self.worker.run(gather).await?;
        if offer.restore.steps.is_empty() {
            offer.question.detail = "No changes to files are on record for this.".into();
        }
        let later = if oldest > 0 { format!(" and {}", count(oldest, "later prompt")) } else { String::new() };
        let title = format!("Undo “{}”{later}?", clip(&one_line(&text(&prompts[oldest])), PROMPT_CELLS));
        let Some((files, moves)) = self.choose(title, offer, true).await? else { return Ok(UNCHANGED.into()) };

        let to_prompt = prompts.get(oldest + 1).map(|prompt| journal::key(prompt));
        let mut said = self.restore(files, moves.then_some(to_prompt)).await?;
        if moves {
            let draft = self.travel(&prompts[oldest].id).await?.text;
            said.push(format!(
                "The conversation is back to before:\n\n{}",
                fenced("", &clip(&draft, MOST_SHOWN_BYTES))
            ));
        }
        Ok(said.join("\n\n") + "\n\n`/redo` takes this back.")
    }

    /// Offers to complete a restore that was cut short, if there is one.
    async fn finish(&self) -> Result<Option<String>> {
        let rest = |recorder: &mut Recorder| {
            let Some(restore) = recorder.journal.restores()?.pop().filter(|restore| restore.is_midway) else {
                return Ok(None);
            };
            let plan = Plan::new(&mut recorder.store, restore.changes);
            Ok(Some(Offer::of_plan(recorder, plan, vec!["/redo puts back what it has done so far.".into()])))
        };
        let Some(Offer { plan, question, .. }) = self.worker.run(rest).await? else { return Ok(None) };
        let title = "The last restore was cut short. Finish it?".into();
        if self.ask(Question { title, ..question }).await? != Answer::Yes {
            return Ok(Some(UNCHANGED.into()));
        }
        Ok(Some(self.write(Way::Finish, plan, true).await?.join("\n\n")))
    }

    pub async fn redo(&self) -> Result<String> {
        self.require_idle()?;
        let prompt = position(self.host).map(|(prompt, _)| prompt);
        let latest = move |recorder: &mut Recorder| {
            let mut restores = recorder.journal.restores()?;
            while let Some(mut restore) = restores.pop() {
                restore.rewind.take_if(|rewind| rewind.to_prompt != prompt);
                let plan = Plan::new(&mut recorder.store, restore.changes.iter().map(Change::reversed));
                if restore.rewind.is_some() || restore.is_midway || !plan.changes.is_empty() || !plan.left.is_empty() {
                    restores.push(restore.clone());
                    recorder.journal.set_restores(&restores)?;
                    return Ok(Offer { restore, ..Offer::of_plan(recorder, plan, Vec::new()) });
                }
            }
            bail!("There is nothing to redo.")
        };
        let offer = self.worker.run(latest).await?;
        let rewind = offer.restore.rewind.clone();
        if !offer.has_files() && rewind.is_none() {
            // There is nothing to choose, and it must not hide the restores before it.
            return Ok(self.write(Way::Reverse, offer.plan, false).await?.join("\n\n"));
        }
        let Some((files, moves)) = self.choose("Redo?".into(), offer, rewind.is_some()).await? else {
            return Ok(UNCHANGED.into());
        };
        let mut said = Vec::new();
        if let Some(rewind) = rewind.filter(|_| moves) {
            self.travel(&rewind.from_entry).await?;
            said.push("The conversation is back where you left it.".to_owned());
        }
        if let Some(offer) = files {
            said.splice(..0, self.write(Way::Reverse, offer.plan, !moves).await?);
        }
        Ok(said.join("\n\n"))
    }

    /// Offers to take the files along to `target_id`, and says whether the conversation should go there.
    pub async fn before_move(&self, target_id: &str) -> Result<bool> {
        let is_asked = self.host.config().options.mode.has_user();
        if !is_asked || self.host.local::<IsMoving>().0.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let leaf = self.host.with_tree(|session| compaction::navigate(session, target_id))?.leaf;
        let passed =
            leaf.as_ref().map(|leaf| self.host.with_tree(|session| session.ancestors(leaf))).unwrap_or_default();
        let keys =
            |leaf: Option<&str>| Vec::from_iter(self.prompts(leaf).iter().rev().map(|prompt| journal::key(prompt)));
        let (here, there) = (keys(self.leaf().as_deref()), keys(leaf.as_deref()));
        let to_prompt = there.last().cloned();
        let gather = move |recorder: &mut Recorder| {
            recorder.catch_up()?;
            let steps = |keys: Vec<String>, belongs: bool| {
                let is_due = |step: &Step| step.is_undone == belongs && passed.contains(&step.follows) == belongs;
                let found = recorder.journal.find(&keys, usize::MAX, |steps| steps.iter().any(is_due))?;
                anyhow::Ok(Vec::from_iter(found.into_iter().flat_map(|(_, steps)| steps).filter(is_due)))
            };
            let (back, forward) = (steps(here, false)?, steps(there, true)?);
            Ok(Offer::of_steps(recorder, back, forward))
        };
        let offer = self.worker.run(gather).await?;
        if !offer.has_files() {
            return Ok(true);
        }
        let Some((files, moves)) = self.choose("Put the files as they were there?".into(), offer, true).await? else {
            return Ok(false);
        };
        if files.is_some() {
            let said = self.restore(files, moves.then_some(to_prompt)).await?.join("\n\n");
            // A move clears the transcript, so this waits for it.
            let host = self.host.clone();
            self.host.spawn(async move {
                host.idle().await;
                host.notify(Level::Info, said + "\n\n`/redo` takes this back.");
            });
        }
        Ok(moves)
    }

    pub async fn diff(&self, argument: &str) -> Result<String> {
        let keys = Vec::from_iter(self.prompts(self.leaf().as_deref()).iter().map(|prompt| journal::key(prompt)));
        let only = (!matches!(argument, "" | "session"))
            .then(|| real_path(&self.host.config().resolve(paths::unquoted(argument))));
        let most = if argument.is_empty() { 1 } else { usize::MAX };
        let report = move |recorder: &mut Recorder| {
            recorder.catch_up()?;
            let turns = recorder.journal.find(&keys, most, |steps| steps.iter().any(|step| !step.is_undone))?;
            let heading = match turns.first() {
                _ if most > 1 => "Changed in this session",
                Some((0, _)) => "Changed since the last prompt",
                _ => "The last prompt changed nothing. The latest changes",
            };
            let steps =
                Vec::from_iter(turns.into_iter().rev().flat_map(|(_, steps)| steps).filter(|step| !step.is_undone));
            let gap = if steps.iter().any(|step| step.gap.is_some()) { show::coverage(&steps) } else { String::new() };
            let is_wanted = |change: &Change| only.as_ref().is_none_or(|only| change.path.starts_with(only));
            Ok(match (recorder.report(steps.into_iter().flat_map(|step| step.changes).filter(is_wanted)), &only) {
                (Some(report), _) => format!("**{heading}**\n\n{report}\n{gap}"),
                (None, Some(only)) => format!("The agent has not changed {}. {gap}", code_span(&recorder.name(only))),
                (None, None) => format!("No changes to files are on record. {gap}"),
            })
        };
        self.worker.run(report).await
    }

    /// The files to restore, and whether the conversation moves. `None` for neither.
    async fn choose(&self, title: String, mut offer: Offer, may_move: bool) -> Result<Option<(Option<Offer>, bool)>> {
        let (question, careful) = (std::mem::take(&mut offer.question), offer.careful.take());
        let choices = [
            (offer.has_files() && may_move).then_some(("Files and conversation", Some(&offer), true)),
            offer.has_files().then_some(("Files only", Some(&offer), false)),
            may_move.then_some(("Conversation only", None, true)),
            careful.as_deref().map(|careful| ("Files, but not those changed during jobs", Some(careful), false)),
        ];
        let choices = Vec::from_iter(choices.into_iter().flatten());
        let form = Form::Select { options: choices.iter().map(|(label, ..)| label.to_string()).collect() };
        let Answer::Chosen { index } = self.ask(Question { title, form, ..question }).await? else { return Ok(None) };
        Ok(Some((choices[index].1.cloned(), choices[index].2)))
    }

    async fn ask(&self, question: Question) -> Result<Answer> {
        let prompt = || position(self.host).map(|(prompt, _)| prompt);
        let before = prompt();
        let answer = self.host.stopping().run_until_cancelled(self.host.ask(question)).await.unwrap_or(Answer::NO);
        let is_stale = self.host.state().running || prompt() != before;
        ensure!(answer == Answer::NO || !is_stale, "The session has moved on since that was asked. {UNCHANGED}");
        Ok(answer)
    }

    /// Restores the files, if any, and records that and the move that is to follow.
    async fn restore(&self, files: Option<Offer>, move_to: Option<Option<String>>) -> Result<Vec<String>> {
        let (has_files, Offer { plan, mut restore, .. }) = (files.is_some(), files.unwrap_or_default());
        if let Some(to_prompt) = move_to {
            // The leaf itself will not do: a move to a prompt lands before it.
            restore.rewind = Some(Rewind { from_entry: self.host.remember(ENTRY, Value::Null)?.id.clone(), to_prompt });
        }
        let tells_model = restore.rewind.is_none();
        let said = self.write(Way::New(restore), plan, tells_model).await?;
        Ok(if has_files { said } else { Vec::new() })
    }

    /// A model whose conversation stays must hear that its files did not.
    async fn write(&self, way: Way, plan: Plan, tells_model: bool) -> Result<Vec<String>> {
        let verb = if matches!(way, Way::Reverse) { "/redo" } else { "/undo" };
        let write = move |recorder: &mut Recorder| {
            let done = recorder.restore(way, plan.changes)?;
            let mut said = vec![format!("Restored {}.", show::file_count(&done.changes))];
            said.extend(recorder.left_alone(&[plan.left, done.left].concat(), code_span));
            Ok((said, recorder.names(show::worth_naming(&done.changes).map(|change| &change.path))))
        };
        let (said, names) = self.worker.run(write).await?;
        if tells_model && !names.is_empty() {
            let news =
                format!("The user ran {verb} on your file changes. Read these again before you rely on them: {names}");
            self.host.inform(CustomMessage { display: false, ..CustomMessage::shown(ENTRY, news) }, None)?;
        }
        Ok(said)
    }

    /// Gives the prompt that it went to before, which takes the place of the last move's in the composer.
    async fn travel(&self, target_id: &str) -> Result<Input> {
        let is_moving = self.host.local::<IsMoving>();
        is_moving.0.store(true, Ordering::Relaxed);
        let moved = self
            .host
            .command(Command::Navigate { target_id: target_id.into(), summarize: false, instructions: None })
            .await;
        is_moving.0.store(false, Ordering::Relaxed);
        let draft: Option<Input> = moved.context("The conversation stays where it was")?.try_into()?;
        // The session's file learns of a move only with the next entry.
        self.host.remember(ENTRY, Value::Null)?;
        let draft = draft.unwrap_or_default();
        self.host.show("offer_prompt", json!(draft));
        Ok(draft)
    }

    fn require_idle(&self) -> Result<()> {
        ensure!(!self.host.state().is_working(), "The agent is working. Stop it first, or wait.");
        Ok(())
    }

    fn leaf(&self) -> Option<String> {
        self.host.with_tree(|session| session.leaf_id().map(Into::into))
    }

    /// The latest first.
    fn prompts(&self, leaf: Option<&str>) -> Vec<Arc<Entry>> {
        leaf.map(|leaf| self.host.with_tree(|session| session.prompts(leaf, usize::MAX))).unwrap_or_default()
    }
}

fn text(prompt: &Entry) -> String {
    match prompt.message().map(Arc::as_ref) {
        Some(Message::User(prompt)) => prompt.as_typed(),
        _ => String::new(),
    }
}

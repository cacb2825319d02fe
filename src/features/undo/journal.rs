//! What each prompt changed, and what each restore did.
//!
//! Both are kept in the store, not in the session: the disk does not follow the session's branches, and a session file
//! can come from anywhere, so it must not name files to overwrite. A fork has the same prompts, so it finds their records.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::prune::{PROMPTS, RESTORES};
use super::store::name_for;
use crate::os::files;
use crate::os::input::{self, MOST_STATE_BYTES};
use crate::protocol::Entry;

const MOST_RESTORES: usize = 50;

/// The name of a prompt's record.
pub fn key(prompt: &Entry) -> String {
    name_for(format!("{} {}", prompt.id, prompt.timestamp))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepId {
    pub prompt: String,
    pub number: u64,
}

/// The changes of one call, or of jobs between two calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    pub id: StepId,
    /// The session's last entry at the time.
    pub follows: String,
    pub changes: Vec<Change>,
    /// Only a background job was running, so the user may have made them.
    pub is_of_job: bool,
    /// Why a command's changes are not known.
    pub gap: Option<String>,
    #[serde(skip)]
    pub is_undone: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Step(Step),
    Mark { number: u64, is_undone: bool },
}

/// What `/redo` can take back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restore {
    pub changes: Vec<Change>,
    /// Each step that it covers, and whether it undid it or made it again.
    pub steps: Vec<(StepId, bool)>,
    pub rewind: Option<Rewind>,
    /// Set while files are being written, one way or the other.
    pub is_midway: bool,
}

/// A move in the conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rewind {
    pub from_entry: String,
    /// The last prompt where it led. After another, it is too late to go back.
    pub to_prompt: Option<String>,
}

pub struct Journal {
    prompts: PathBuf,
    restores: PathBuf,
}

impl Journal {
    pub fn new(store: &Path, session_id: &str) -> Self {
        Self { prompts: store.join(PROMPTS), restores: store.join(RESTORES).join(name_for(session_id)) }
    }

    pub fn add(&self, step: Step) -> Result<()> {
        self.append(&step.id.prompt.clone(), &Line::Step(step))
    }

    pub fn mark(&self, id: &StepId, is_undone: bool) -> Result<()> {
        self.append(&id.prompt, &Line::Mark { number: id.number, is_undone })
    }

    /// The line break comes first, so that half a line from a crash spoils no other.
    fn append(&self, prompt: &str, line: &Line) -> Result<()> {
        Ok(files::append(&self.prompts.join(prompt), format!("\n{}", serde_json::to_string(line)?).as_bytes())?)
    }

    /// Oldest first.
    pub fn steps(&self, prompt: &str) -> Result<Vec<Step>> {
        let (text, mut steps) = (read(&self.prompts.join(prompt))?, Vec::<Step>::new());
        for line in text.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice) {
            match line {
                Line::Step(step) => steps.push(step),
                Line::Mark { number, is_undone } => {
                    steps
                        .iter_mut()
                        .filter(|step| step.id.number == number)
                        .for_each(|step| step.is_undone = is_undone);
                }
            }
        }
        Ok(steps)
    }

    /// The steps of the first `most` of `prompts` whose steps are `wanted`, each with its prompt's place in the list.
    pub fn find(
        &self,
        prompts: &[String],
        most: usize,
        wanted: impl Fn(&[Step]) -> bool,
    ) -> Result<Vec<(usize, Vec<Step>)>> {
        let all = prompts.iter().enumerate().map(|(at, prompt)| anyhow::Ok((at, self.steps(prompt)?)));
        all.filter(|read| read.as_ref().map_or(true, |(_, steps)| wanted(steps))).take(most).collect()
    }

    /// Oldest first.
    pub fn restores(&self) -> Result<Vec<Restore>> {
        Ok(serde_json::from_slice(&read(&self.restores)?).unwrap_or_default())
    }

    /// Keeps as many of the latest as can be read back.
    pub fn set_restores(&self, restores: &[Restore]) -> Result<()> {
        let mut kept = &restores[restores.len().saturating_sub(MOST_RESTORES)..];
        loop {
            let text = serde_json::to_vec(kept)?;
            match kept {
                _ if text.len() <= MOST_STATE_BYTES => {
                    return Ok(files::write_atomic(&self.restores, &text, files::PRIVATE)?);
                }
                [_, later @ ..] if !later.is_empty() => kept = later,
                _ => return Err(input::too_large(MOST_STATE_BYTES).into()),
            }
        }
    }
}

/// A record that was never written, or was pruned, is empty.
fn read(record: &Path) -> Result<Vec<u8>> {
    match input::read_file(record, MOST_STATE_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        bytes => {
            bytes.with_context(|| format!("Cannot read an undo record. To do without it, delete {}", record.display()))
        }
    }
}

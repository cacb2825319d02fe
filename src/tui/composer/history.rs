//! Earlier prompts, kept across sessions in one file that is read when first wanted.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::os::{files, input};

/// Past this the file is cut to its newer half.
const MOST_FILE_BYTES: usize = 2_000_000;
const MOST_PROMPT_BYTES: usize = 100_000;

#[derive(Serialize, Deserialize)]
struct Record {
    cwd: PathBuf,
    text: String,
}

pub struct History {
    file: PathBuf,
    saved: OnceCell<Vec<Record>>,
    /// The prompts of the sessions that this run has shown, oldest first.
    recent: Vec<String>,
    browsing: Option<Browsing>,
}

struct Browsing {
    /// The draft that was put aside, then the prompts from the newest back.
    texts: Vec<String>,
    at: usize,
}

impl History {
    pub fn new(pim_dir: &Path) -> Self {
        Self { file: pim_dir.join("history.jsonl"), saved: OnceCell::new(), recent: Vec::new(), browsing: None }
    }

    /// For this run only.
    pub fn add(&mut self, text: String) {
        self.recent.push(text);
        self.browsing = None;
    }

    pub fn save(&self, text: &str, cwd: &Path) -> io::Result<()> {
        if text.len() > MOST_PROMPT_BYTES {
            return Ok(());
        }
        let line = serde_json::to_string(&Record { cwd: cwd.to_owned(), text: text.to_owned() })? + "\n";
        files::append(&self.file, line.as_bytes())?;
        if self.file.metadata()?.len() > MOST_FILE_BYTES as u64 {
            let half = input::read_end(&self.file, MOST_FILE_BYTES / 2)?;
            let newer = half.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
            files::write_atomic(&self.file, newer, files::PRIVATE)?;
        }
        Ok(())
    }

    /// Newest first and each once: those of one folder, or of all.
    pub fn prompts(&self, folder: Option<&Path>) -> Vec<String> {
        let saved = self.saved.get_or_init(|| {
            let all = input::read_end(&self.file, MOST_FILE_BYTES).unwrap_or_default();
            all.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
        });
        let saved = saved.iter().filter(|record| folder.is_none_or(|folder| record.cwd == folder));
        let texts: IndexSet<&String> = saved.map(|record| &record.text).chain(&self.recent).rev().collect();
        texts.into_iter().cloned().collect()
    }

    /// The text to show in place of `draft`. Changes made on the way are kept until a prompt is sent.
    pub fn step(&mut self, earlier: bool, draft: String, cwd: &Path) -> Option<String> {
        if self.browsing.is_none() && earlier {
            self.browsing = Some(Browsing { texts: [vec![String::new()], self.prompts(Some(cwd))].concat(), at: 0 });
        }
        let Browsing { texts, at } = self.browsing.as_mut()?;
        let next = at.checked_add_signed(if earlier { 1 } else { -1 }).filter(|next| *next < texts.len())?;
        if *at == 0 || !draft.is_empty() {
            texts[*at] = draft;
        }
        *at = next;
        Some(texts[next].clone())
    }

    /// Whether `draft` is an earlier prompt that has not been touched.
    pub fn is_showing(&self, draft: &str) -> bool {
        self.browsing.as_ref().is_some_and(|Browsing { texts, at }| *at > 0 && texts[*at] == draft)
    }

    pub fn stop_browsing(&mut self) {
        self.browsing = None;
    }
}

//! Earlier prompts, kept across sessions in one file that is read when first wanted.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::os::{files, input};

/// Past this the file is cut to its newer half.
const MOST_FILE_BYTES: usize = 2_000_000;
/// A longer text would crowd the others out of the file.
const MOST_PROMPT_BYTES: usize = 100_000;

#[derive(Serialize, Deserialize)]
struct Record {
    cwd: PathBuf,
    text: String,
    /// The name of the file that holds the text, if that was long and never sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unsent: Option<String>,
}

fn records(lines: &[u8]) -> Vec<Record> {
    lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub struct History {
    file: PathBuf,
    unsent_folder: PathBuf,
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
        Self {
            file: pim_dir.join("history.jsonl"),
            unsent_folder: pim_dir.join("unsent"),
            saved: OnceCell::new(),
            recent: Vec::new(),
            browsing: None,
        }
    }

    /// For this run only.
    pub fn add(&mut self, text: String) {
        self.recent.push(text);
        self.browsing = None;
    }

    /// A long prompt is left to its session's file.
    pub fn save(&self, text: &str, cwd: &Path) -> io::Result<()> {
        if text.len() > MOST_PROMPT_BYTES {
            return Ok(());
        }
        self.append(&Record { cwd: cwd.to_owned(), text: text.to_owned(), unsent: None })
    }

    /// Nothing else holds this text, so it is kept at any length.
    pub fn save_unsent(&self, text: &str, cwd: &Path) -> io::Result<()> {
        if text.len() <= MOST_PROMPT_BYTES {
            return self.save(text, cwd);
        }
        let name = format!("{:x}.txt", Sha256::digest(text));
        // The record comes first, since a cut removes the files that have none.
        self.append(&Record { cwd: cwd.to_owned(), text: String::new(), unsent: Some(name.clone()) })?;
        files::save(&self.unsent_folder.join(name), text.as_bytes(), files::PRIVATE)
    }

    fn append(&self, record: &Record) -> io::Result<()> {
        let line = serde_json::to_string(record)? + "\n";
        files::append(&self.file, line.as_bytes())?;
        if self.file.metadata()?.len() > MOST_FILE_BYTES as u64 {
            let half = input::read_end(&self.file, MOST_FILE_BYTES / 2)?;
            let newer = half.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
            files::write_atomic(&self.file, newer, files::PRIVATE)?;
            let kept = Vec::from_iter(records(newer).into_iter().filter_map(|record| record.unsent));
            for file in fs::read_dir(&self.unsent_folder).into_iter().flatten().flatten() {
                if !kept.iter().any(|name| file.file_name() == **name) {
                    _ = fs::remove_file(file.path());
                }
            }
        }
        Ok(())
    }

    /// `None` if its file is gone.
    fn with_text(&self, mut record: Record) -> Option<Record> {
        if let Some(name) = &record.unsent {
            let text = input::read_file(&self.unsent_folder.join(name), input::MOST_STATE_BYTES).ok()?;
            record.text = String::from_utf8(text).ok()?;
        }
        Some(record)
    }

    /// Newest first and each once: those of one folder, or of all.
    pub fn prompts(&self, folder: Option<&Path>) -> Vec<String> {
        let saved = self.saved.get_or_init(|| {
            let all = input::read_end(&self.file, MOST_FILE_BYTES).unwrap_or_default();
            records(&all).into_iter().filter_map(|record| self.with_text(record)).collect()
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

    /// What browsing has put out of sight: the earlier prompts that were changed, then the draft.
    pub fn put_aside(&self) -> Vec<String> {
        let Some(Browsing { texts, at }) = &self.browsing else { return Vec::new() };
        let known: IndexSet<String> = self.prompts(None).into_iter().collect();
        let aside = texts.iter().enumerate().filter(|(place, text)| place != at && !known.contains(*text));
        aside.rev().map(|(_, text)| text.clone()).collect()
    }

    pub fn stop_browsing(&mut self) {
        self.browsing = None;
    }
}

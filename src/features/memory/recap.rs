//! What a session did, gathered as it goes, for the daily log and for candidates when it ends.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexSet;

use super::learning::{self, Candidate, SUMMARY_HEADING};
use super::store::REVIEW;
use super::{Store, private, review, store, sync, tools};
use crate::protocol::ToolCall;
use crate::render::text;
use crate::tools::{budget, disk};

pub const TASK: &str = "Write a note on this conversation for the agent's own future sessions, in at most ten Markdown \
                        bullets: what was done, and what is left. Start a bullet with `Decision:` for a lasting choice, \
                        `Lesson:` for a pitfall, `User prefers` for a stated preference, or `How to` for a reusable \
                        method. Leave out secrets. Reply with the bullets alone.";
const MOST_KEPT: usize = 20;
const MOST_ASKED: usize = 5;
const LINE_CELLS: usize = 200;
/// A longer prompt is mostly pasted, and not the user's own words.
const MOST_MINED_BYTES: usize = 4000;
const CHECKS: [&str; 7] = ["test", "check", "lint", "build", "clippy", "tsc", "make"];

#[derive(Default)]
pub struct Recap {
    /// Those that have been sent the conversation.
    pub providers: IndexSet<String>,
    asked: Vec<String>,
    changed: IndexSet<String>,
    outcome: String,
    /// The check that last failed, and the files changed since.
    failing: Option<(String, IndexSet<String>)>,
    candidates: Vec<Candidate>,
    /// Those of the latest prompt, which the model may yet save by itself.
    just_heard: Vec<Candidate>,
}

/// More than the log shows, so that a key which its end would cut is still recognised.
fn brief(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MOST_MINED_BYTES)];
    start.trim().to_owned()
}

impl Recap {
    pub fn prompted(&mut self, prompt: &str) {
        if self.asked.len() < MOST_ASKED {
            self.asked.push(brief(prompt));
        }
        self.candidates.append(&mut self.just_heard);
        if prompt.len() <= MOST_MINED_BYTES && self.candidates.len() < MOST_KEPT {
            self.just_heard = learning::mine(prompt);
        }
    }

    pub fn replied(&mut self, reply: &str) {
        if !reply.trim().is_empty() {
            self.outcome = brief(reply);
        }
    }

    /// A check that fails, and passes after edits, may be worth a skill.
    pub fn called(&mut self, call: &ToolCall, has_failed: bool) {
        if !has_failed && tools::saves(&call.name, &call.arguments) {
            self.just_heard.clear();
        }
        for path in disk::written_paths(call).into_iter().filter(|_| !has_failed) {
            self.changed.insert(path.to_owned());
            self.failing.iter_mut().for_each(|(_, since)| _ = since.insert(path.to_owned()));
        }
        let command = call.arguments["command"].as_str().filter(|_| call.name == "bash").unwrap_or_default();
        if command.len() > LINE_CELLS || command.contains('\n') || !CHECKS.iter().any(|check| command.contains(check)) {
            return;
        }
        let earlier = self.failing.take_if(|(failed, _)| failed == command);
        if has_failed {
            self.failing = earlier.or(Some((command.to_owned(), IndexSet::new())));
        } else if let Some((_, files)) =
            earlier.filter(|(_, files)| !files.is_empty() && self.candidates.len() < MOST_KEPT)
        {
            let files = text::one_line(&budget::listed(&files));
            self.candidates.push(Candidate {
                kind: "skill_candidate",
                confidence: "medium",
                signature: format!("Fix a failing `{command}` in {files}"),
                summary: format!(
                    "When `{command}` fails, look at {files} first: changes there made it pass. Then run it again."
                ),
            });
        }
    }

    /// One question and its answer are not worth a note.
    pub fn is_worth_keeping(&self) -> bool {
        self.asked.len() > 1 || !self.changed.is_empty() || !self.candidates.is_empty() || !self.just_heard.is_empty()
    }

    /// Writes the log's entry, which is `by_model` if there is one, and the candidates. A `private` folder takes
    /// both in place of the memory.
    pub fn save(
        mut self,
        store: &Store,
        session: &str,
        by_model: Option<String>,
        private: Option<PathBuf>,
    ) -> Result<String> {
        self.candidates.append(&mut self.just_heard);
        self.candidates.extend(learning::mine(by_model.as_deref().unwrap_or_default()));
        let lines: Vec<String> = match by_model {
            Some(note) => note.lines().filter(|line| !sync::is_secret(line)).map(Into::into).collect(),
            None => {
                let changed = budget::listed(&self.changed);
                let facts = self
                    .asked
                    .iter()
                    .map(|asked| ("Asked", asked))
                    .chain([("Changed", &changed), ("Last reply", &self.outcome)]);
                let kept = facts.filter(|(_, fact)| !fact.is_empty() && !sync::is_secret(fact));
                kept.map(|(label, fact)| format!("- {label}: {}", text::clip(&text::one_line(fact), LINE_CELLS)))
                    .collect()
            }
        };
        let today = store::today();
        let (log, queue) = match private {
            Some(folder) => (format!("{}/{today}.md", folder.display()), private::queue(&folder)),
            None => (store::daily(today), REVIEW.to_owned()),
        };
        store.change("Summarise a session", || {
            store.append(&log, &format!("{SUMMARY_HEADING}\n{}", lines.join("\n")), session)?;
            learning::note(store, &queue, &self.candidates, &format!("session {session}"), today)?;
            review::propose(store, &queue, today).map(|()| String::new())
        })
    }
}

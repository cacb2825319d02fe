//! What the agent is told as its time runs out.

use std::mem::replace;
use std::path::{Path, PathBuf};

use super::clock::Clock;
use crate::os::paths;
use crate::render::amount::count;

pub const FINISH: &str = "Finish now with what you have. Searches, fetches, installs and downloads are blocked.";

#[derive(Default)]
pub struct Steering {
    /// The quarters of the budget that have been acted on.
    quarters: i64,
    /// The files that prompts have named, and that were not there then.
    requested: Vec<PathBuf>,
    /// Of those, as it was about to end its run.
    was_reminded: bool,
}

pub fn is_lacking(path: &Path) -> bool {
    !path.metadata().is_ok_and(|file| file.len() > 0 || file.is_dir())
}

impl Steering {
    pub fn request(&mut self, path: PathBuf) {
        if !self.requested.contains(&path) {
            self.requested.push(path);
            self.was_reminded = false;
        }
    }

    /// `has_answered` if the run would end here. Then only a missing file is worth another turn.
    pub fn advice(&mut self, clock: Clock, now: i64, has_answered: bool, cwd: &Path) -> Option<String> {
        let quarters = clock.quarters(now);
        let is_new = replace(&mut self.quarters, quarters) < quarters;
        let is_last_chance = has_answered && now < clock.deadline && !replace(&mut self.was_reminded, true);
        if !is_new && !is_last_chance {
            return None;
        }
        let lacking = self.requested.iter().filter(|path| is_lacking(path));
        let lacking = Vec::from_iter(lacking.map(|path| paths::relative(path, cwd))).join(", ");
        if lacking.is_empty() && (has_answered || quarters < 4) {
            return None;
        }
        let seconds = ((clock.deadline - now).max(0) / 1000) as usize;
        let mut text = format!("{} left until the deadline.", count(seconds, "second"));
        if !lacking.is_empty() {
            text += &format!(" Still missing or empty: {lacking}. If the task asks for it, write a first version now.");
        }
        Some(if quarters == 4 { format!("{text} {FINISH}") } else { text })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_quarter_brings_one_reminder_of_the_files_that_are_lacking_then() {
        let (folder, mut steering) = (tempfile::tempdir().unwrap(), Steering::default());
        let clock = Clock { start: 0, finalize_at: 400_000, deadline: 490_000 };
        ["a.md", "b.md", "c.md"].iter().for_each(|name| steering.request(folder.path().join(name)));
        let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
        let mut at = |second: i64| steering.advice(clock, second * 1000, false, folder.path()).unwrap_or_default();

        assert_eq!([at(0), at(99)], ["", ""]);
        assert!(at(100).starts_with("390 seconds left until the deadline. Still missing or empty: a.md, b.md, c.md."));
        write("a.md", "A draft");
        write("b.md", "");
        assert_eq!([at(101), at(199)], ["", ""]);
        assert!(at(200).contains("empty: b.md, c.md."));
        write("b.md", "A draft");
        assert_eq!(at(299), "");
        assert!(at(300).ends_with("empty: c.md. If the task asks for it, write a first version now."));
        write("c.md", "A draft");
        assert_eq!(at(400), format!("90 seconds left until the deadline. {FINISH}"));
        assert_eq!(at(401), "");
    }
}

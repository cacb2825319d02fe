//! For `strict`: what the user's prompts allow to be overwritten, and the lines that must stay.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const VERBS: &str =
    r"\b(?:overwrit|replac|rewrit|regenerat|fix|updat|edit|modif|chang|touch|clobber)\w*|覆盖|替换|修改|修复|更新";
const NEGATIONS: &str = r"\b(?:not|never|without|no|avoid|dont)\b|n['’]t\b|不要|不得|不能|不许|禁止|请勿|别";
const MARKS: [&str; 4] = ["[fixed]", "human-only", "human only", "fixed appointment"];
const MOST_KEPT_BYTES: usize = 256 << 10;

static SIGNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| [VERBS, NEGATIONS, r"\w\.[a-z]\w{0,4}\b"].iter().flat_map(|sign| Regex::new(sign)).collect());

/// The latest prompts.
#[derive(Default)]
pub struct Wishes(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wish {
    Unsaid,
    Allowed,
    /// Overwriting is forbidden, with no file named.
    NoOverwriting,
    LeaveAlone,
}

impl Wishes {
    pub fn hear(&mut self, prompt: &str) {
        self.0.extend([prompt, "\n"]);
        self.0.drain(..self.0.floor_char_boundary(self.0.len().saturating_sub(MOST_KEPT_BYTES)));
    }

    /// A negation wins.
    pub fn about(&self, file: &Path) -> Wish {
        let [verbs, negations, file_names] = &SIGNS[..] else { return Wish::Unsaid };
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let text = self.0.to_lowercase().replace(". ", "\n").replace(" but ", "\n");
        let wish = |clause: &str| {
            let is_named = clause.contains(&name);
            let verb = verbs.find_iter(clause).last().filter(|_| is_named || !file_names.is_match(clause))?;
            let replaces = ["overwrit", "replac", "clobber", "覆盖", "替换"].iter().any(|stem| clause.contains(stem));
            match negations.is_match(&clause[..verb.start()]) {
                true if is_named => Some(Wish::LeaveAlone),
                true => replaces.then_some(Wish::NoOverwriting),
                false => Some(Wish::Allowed),
            }
        };
        text.split(['\n', ';', '!', '?', '。', '；', '，']).filter_map(wish).max().unwrap_or(Wish::Unsaid)
    }
}

/// The number of the first protected line that would not survive. Where the new text is not known, none does.
pub fn lost_line(before: &str, after: Option<&str>) -> Option<usize> {
    let is_lost = |line: &str| {
        let lower = line.to_lowercase();
        MARKS.iter().any(|mark| lower.contains(mark))
            && !after.is_some_and(|after| after.lines().any(|kept| kept == line))
    };
    before.lines().position(is_lost).map(|index| index + 1)
}

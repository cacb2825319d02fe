//! Candidates: things that may be worth remembering, which wait in `REVIEW.md` until they recur.

use std::collections::HashSet;

use anyhow::Result;
use jiff::civil::Date;

use super::entry::{self, Entry};
use super::places::short_hash;
use super::store::DURABLE;
use super::{Store, sync};

pub const SUMMARY_HEADING: &str = "## Session Summary";
const CONFIDENCES: [&str; 3] = ["low", "medium", "high"];
const SENTENCE_CHARS: std::ops::RangeInclusive<usize> = 6..=300;
const MOST_AT_ONCE: usize = 20;

/// A kind, a confidence, whether the opening is only a label, and how such a sentence opens.
const CUES: [(&str, &str, bool, &[&str]); 6] = [
    ("project_fact", "high", true, &["remember that ", "remember:", "please remember that ", "记住：", "请记住"]),
    ("preference", "high", false, &["from now on", "以后都", "以后请"]),
    (
        "preference",
        "medium",
        false,
        &["always ", "never use ", "i prefer ", "user prefers ", "the user prefers ", "我喜欢", "用户偏好"],
    ),
    (
        "project_fact",
        "medium",
        true,
        &["decision:", "lesson:", "learned:", "#decision ", "#lesson ", "决定：", "教训："],
    ),
    ("bug_fix", "medium", false, &["root cause", "fixed ", "workaround", "根因", "修复"]),
    ("skill_candidate", "medium", false, &["how to ", "to fix ", "procedure:", "步骤："]),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub kind: &'static str,
    pub confidence: &'static str,
    /// Two candidates with the same words here are one.
    pub signature: String,
    pub summary: String,
}

/// The sentences of `text` that open with a cue. Code and summaries of sessions are passed over.
pub fn mine(text: &str) -> Vec<Candidate> {
    // What a summary holds was counted when its session ended.
    let parts = entry::stamped_parts(text).into_iter().filter(|part| !part.contains(SUMMARY_HEADING));
    let prose = parts.flat_map(|part| part.split("```").step_by(2)).flat_map(str::lines);
    let sentences = prose.flat_map(|line| line.split_inclusive(". ")).flat_map(|part| part.split_inclusive('。'));
    let candidate = |sentence: &str| {
        let sentence = sentence.trim().trim_start_matches(['-', '*', ' ']);
        if !SENTENCE_CHARS.contains(&sentence.chars().count()) || sentence.ends_with(['?', '？']) {
            return None;
        }
        CUES.iter().find_map(|&(kind, confidence, is_label, openings)| {
            let opens =
                |opening: &&&str| sentence.get(..opening.len()).is_some_and(|it| it.eq_ignore_ascii_case(opening));
            let opening = openings.iter().find(opens)?;
            let summary = sentence[if is_label { opening.len() } else { 0 }..].trim_start_matches([' ', '：', '，']);
            (!summary.is_empty()).then(|| Candidate {
                kind,
                confidence,
                signature: summary.into(),
                summary: summary.into(),
            })
        })
    };
    sentences.filter_map(candidate).take(MOST_AT_ONCE).collect()
}

pub fn words(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Adds each candidate to `queue`, or counts it once more if `source` has not shown it before. Says how many that was.
pub fn note(store: &Store, queue: &str, candidates: &[Candidate], source: &str, today: Date) -> Result<usize> {
    let today = today.to_string();
    let held = Vec::from_iter(DURABLE.iter().filter_map(|(_, file)| store.read(file).ok()));
    let held: HashSet<_> = held.iter().flat_map(|text| text.lines()).map(words).collect();
    store.edit(queue, |entries| {
        let mut noted = 0;
        for Candidate { kind, confidence, signature, summary } in
            candidates.iter().filter(|it| !sync::is_secret(&it.summary) && !held.contains(&words(&it.summary)))
        {
            // As pi-suite makes it, so that each program counts the other's sightings.
            let id = format!("rev_{}", short_hash(&format!("{kind}:{}", words(signature).join(" "))));
            match entries.iter_mut().find(|entry| entry.get("id") == id) {
                None => {
                    let head = [
                        ("type", "review"),
                        ("status", "candidate"),
                        ("id", &id),
                        ("kind", kind),
                        ("confidence", confidence),
                        ("seen", "1"),
                        ("first_seen", &today),
                        ("last_seen", &today),
                    ];
                    entries.push(Entry::new(
                        &head,
                        &format!("Signature: {signature}\nSummary: {summary}\nEvidence: {source}"),
                    ));
                }
                Some(known) if known.fields("Evidence").any(|evidence| evidence == source) => continue,
                Some(known) if matches!(known.get("status"), "candidate" | "needs_review") => {
                    let rank = |confidence: &str| CONFIDENCES.iter().position(|known| *known == confidence);
                    if rank(confidence) > rank(known.get("confidence")) {
                        known.set("confidence", confidence);
                    }
                    known.set("seen", &(sightings(known) + 1).to_string());
                    known.set("last_seen", &today);
                    known.set("status", "candidate");
                    known.set_body(&format!("{}\nEvidence: {source}", known.body()));
                }
                Some(_) => continue,
            }
            noted += 1;
        }
        Ok(noted)
    })
}

pub fn sightings(candidate: &Entry) -> u64 {
    candidate.get("seen").parse::<u32>().map_or(1, u64::from)
}

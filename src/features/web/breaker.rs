//! Keeps every pim process away from a service that has said its limit is reached.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::json;
use crate::os::files;
use crate::render::amount::elapsed;

pub const MINUTE: Duration = Duration::from_secs(60);
const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// A long wait is a guess, so one request tests it this often.
const PROBE_EVERY_MS: i64 = 30 * 60 * 1000;

/// Times are Unix milliseconds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pause {
    until: i64,
    next_probe_at: i64,
    reason: String,
}

pub struct Breaker {
    file: PathBuf,
    name: String,
}

impl Breaker {
    pub fn new(pim_dir: &Path, name: String) -> Self {
        Self { file: pim_dir.join("web-search-breaker.json"), name }
    }

    pub fn admit(&self, now: Timestamp) -> Result<()> {
        let (mut all, now) = (self.load(), now.as_millisecond());
        let Some(pause) = all.get_mut(&self.name).filter(|pause| now < pause.until) else { return Ok(()) };
        if now < pause.next_probe_at {
            bail!(pause.describe(now));
        }
        pause.next_probe_at = now + PROBE_EVERY_MS;
        self.save(&all);
        Ok(())
    }

    /// With no `wait`, a limit per minute or second holds for a minute and any other until midnight UTC.
    pub fn trip(&self, reason: &str, wait: Option<Duration>, now: Timestamp) -> String {
        let is_brief = ["minute", "/min", "second", "qps"].iter().any(|word| reason.to_lowercase().contains(word));
        let now = now.as_millisecond();
        let wait = wait.or(is_brief.then_some(MINUTE)).map(|wait| wait.as_millis().min(DAY_MS as u128) as i64);
        let until = now + wait.unwrap_or(DAY_MS - now % DAY_MS);
        let pause = Pause { until, next_probe_at: now + PROBE_EVERY_MS, reason: reason.to_owned() };
        let (mut all, description) = (self.load(), pause.describe(now));
        all.insert(self.name.clone(), pause);
        self.save(&all);
        description
    }

    pub fn clear(&self) {
        let mut all = self.load();
        if all.remove(&self.name).is_some() {
            self.save(&all);
        }
    }

    // A damaged file or a lost write costs one more request, so neither is an error.
    fn load(&self) -> BTreeMap<String, Pause> {
        json::read(&self.file).ok().flatten().unwrap_or_default()
    }

    fn save(&self, all: &BTreeMap<String, Pause>) {
        _ = files::save(&self.file, &serde_json::to_vec_pretty(all).unwrap_or_default(), files::PRIVATE);
    }
}

impl Pause {
    fn describe(&self, now: i64) -> String {
        let left = Duration::from_millis(self.until.min(self.next_probe_at).abs_diff(now));
        format!("rate-limited, next try in {} ({})", elapsed(left), self.reason)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        format!("2027-01-02T{time}Z").parse().unwrap()
    }

    #[test]
    fn a_stated_or_per_minute_limit_ends_on_time() {
        let folder = tempfile::tempdir().unwrap();
        let breaker = Breaker::new(folder.path(), "exa".into());
        for (reason, wait, last, first_free) in
            [("slow down", Some(90), "12:01:29", "12:01:30"), ("20 per minute", None, "12:00:59", "12:01:00")]
        {
            breaker.trip(reason, wait.map(Duration::from_secs), at("12:00:00"));
            let refusal = breaker.admit(at(last)).unwrap_err().to_string();
            assert_eq!(refusal, format!("rate-limited, next try in 1s ({reason})"));
            assert!(breaker.admit(at(first_free)).is_ok());
        }
    }

    #[test]
    fn a_quota_is_probed_every_half_hour_until_midnight_or_a_success() {
        let folder = tempfile::tempdir().unwrap();
        let breaker = Breaker::new(folder.path(), "exa".into());
        std::fs::write(&breaker.file, "{ damaged").unwrap();
        breaker.trip("quota", None, at("22:50:00"));
        let admitted = ["23:19:00", "23:20:00", "23:21:00", "23:50:00"].map(|time| breaker.admit(at(time)).is_ok());
        assert_eq!(admitted, [false, true, false, true]);
        assert!(breaker.admit("2027-01-03T00:00:00Z".parse().unwrap()).is_ok());
        breaker.clear();
        assert!(breaker.admit(at("23:51:00")).is_ok());
    }
}

//! When a task is due. The time is always given, never read.

use anyhow::{Context, Result, bail, ensure};
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};
use serde::{Deserialize, Serialize};

const SHORTEST: i64 = 60;
const LONGEST: i64 = 3650 * 86_400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Schedule {
    Once { at: String },
    Interval { every: String },
    Cron { expr: String },
}

impl Schedule {
    /// The first time after `now`, if there is one. An interval keeps in step with `last`, however late that ran.
    pub fn next(&self, zone: &TimeZone, last: Timestamp, now: Timestamp) -> Result<Option<Timestamp>> {
        Ok(match self {
            Self::Once { at } => Some(moment(at, zone, last)?).filter(|at| *at > now),
            Self::Interval { every } => {
                let every = seconds(every)?;
                ensure!(every >= SHORTEST, "An interval must be a minute or more.");
                let passed = now.duration_since(last).as_secs() / every;
                Some(last.checked_add(SignedDuration::from_secs((passed + 1) * every))?)
            }
            Self::Cron { expr } => {
                let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
                let cron = parser.parse(expr).with_context(|| {
                    format!("\"{expr}\" is no cron expression. Give five fields, as in \"30 9 * * 1-5\", or @hourly to @yearly")
                })?;
                let from = Timestamp::from_second(now.as_second())?.to_zoned_datetime(zone.clone());
                cron.find_next_occurrence(&from, false).ok().map(|next| next.timestamp())
            }
        })
    }
}

pub fn zone(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(TimeZone::UTC) };
    TimeZone::get(name)
        .ok()
        .with_context(|| format!("There is no time zone \"{name}\". Use a name such as Europe/Berlin."))
}

/// An RFC 3339 time, a local time in `zone`, or a delay from `now` such as `+20m`.
pub fn moment(written: &str, zone: &TimeZone, now: Timestamp) -> Result<Timestamp> {
    if let Some(delay) = written.strip_prefix('+') {
        return Ok(now.checked_add(SignedDuration::from_secs(seconds(delay)?))?);
    }
    let local = || zone.to_timestamp(written.parse::<civil::DateTime>().ok()?).ok();
    written.parse().ok().or_else(local).with_context(|| {
        format!("\"{written}\" is no time. Write it as 2030-01-31T09:00:00+01:00, or as a delay such as +20m.")
    })
}

/// Reads `1h30m`.
fn seconds(written: &str) -> Result<i64> {
    let part = |part: &str| {
        let (_, unit) =
            [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)].into_iter().find(|(unit, _)| part.ends_with(*unit))?;
        Some(i64::from(part[..part.len() - 1].trim().parse::<u32>().ok()?) * unit)
    };
    match written.trim().split_inclusive(char::is_alphabetic).map(part).sum() {
        Some(total @ 1..=LONGEST) => Ok(total),
        _ => bail!(
            "\"{written}\" is no length of time. Write it as in 1h30m, with the units s, m, h and d, up to 3650d."
        ),
    }
}

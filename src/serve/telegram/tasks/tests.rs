use serde_json::{Value, json};
use tempfile::TempDir;

use super::tool::Request;
use super::*;

const HERE: Key = Key { chat: 1, thread: None };

/// A scheduler on a clock that moves only when told. It is loaded from its files anew for every step.
struct Clocked {
    folder: TempDir,
    now: Timestamp,
}

impl Clocked {
    fn at(now: &str) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), now: now.parse().unwrap() }
    }

    fn tasks(&self) -> Tasks {
        Tasks::load(self.folder.path().into())
    }

    fn ask(&self, key: Key, request: Value) -> Result<String> {
        serde_json::from_value::<Request>(request)?.carry_out(&mut self.tasks(), key, Some(1), self.now)
    }

    /// Gives the id.
    fn create(&self, schedule: Value, zone: &str) -> String {
        let request = json!({ "action": "create", "prompt": "p", "schedule": schedule, "timezone": zone });
        self.ask(HERE, request).unwrap()[..8].into()
    }

    fn wake_at(&mut self, now: &str) -> Vec<Firing> {
        self.now = now.parse().unwrap();
        let mut fired = Vec::new();
        let note = |_: &Task, firing| {
            fired.push(firing);
            Ok(())
        };
        self.tasks().fire(self.now, note).unwrap();
        fired
    }

    /// Stays up until `end`, and gives the day and time of each run in UTC.
    fn run_until(&mut self, end: &str) -> Vec<String> {
        let mut runs = Vec::new();
        while let Some(due) = self.tasks().next_due().filter(|due| *due <= end.parse().unwrap()) {
            runs.extend(self.wake_at(&due.to_string()).iter().map(|_| due.strftime("%d %R").to_string()));
        }
        self.now = end.parse().unwrap();
        runs
    }
}

fn cron(expr: &str) -> Value {
    json!({ "type": "cron", "expr": expr })
}

fn every(length: &str) -> Value {
    json!({ "type": "interval", "every": length })
}

fn once(at: &str) -> Value {
    json!({ "type": "once", "at": at })
}

#[test]
fn clocks_that_change_neither_skip_nor_repeat_a_run() {
    // New York goes from 02:00 to 03:00 on 14 March 2027, and from 02:00 back to 01:00 on 7 November.
    for (schedule, start, end, runs) in [
        (cron("0 9 * * *"), "03-13T00", "03-15T00", &["13 14:00", "14 13:00"][..]),
        (cron("30 2 * * *"), "03-13T00", "03-16T00", &["13 07:30", "14 07:00", "15 06:30"]),
        (cron("30 1 * * *"), "11-06T00", "11-09T00", &["06 05:30", "07 05:30", "08 06:30"]),
        (cron("@hourly"), "11-07T04", "11-07T07", &["07 05:00", "07 06:00", "07 07:00"]),
        (every("1d"), "03-12T14", "03-15T00", &["13 14:00", "14 14:00"]),
        (once("2027-03-14T02:30"), "03-13T00", "03-16T00", &["14 07:30"]),
        (once("2027-11-07T01:30"), "11-06T00", "11-09T00", &["07 05:30"]),
    ] {
        let mut clocked = Clocked::at(&format!("2027-{start}:00Z"));
        clocked.create(schedule.clone(), "America/New_York");
        assert_eq!(clocked.run_until(&format!("2027-{end}:00Z")), runs, "{schedule}");
    }
}

#[test]
fn after_downtime_a_task_runs_once_and_keeps_its_rhythm() {
    let mut clocked = Clocked::at("2027-01-01T00:00Z");
    clocked.create(every("1h30m"), "");
    assert_eq!(clocked.wake_at("2027-01-01T10:00Z"), [Firing::Run]);
    assert_eq!(clocked.run_until("2027-01-01T12:00Z"), ["01 10:30", "01 12:00"]);
    assert_eq!(clocked.wake_at("2027-01-02T13:31Z"), [Firing::Missed]);
    assert_eq!(clocked.wake_at("2027-01-01T00:00Z"), [], "a clock that is set back repeats nothing");
    assert_eq!(clocked.run_until("2027-01-02T15:00Z"), ["02 15:00"]);
}

#[test]
fn spent_and_expired_tasks_are_deleted() {
    let mut clocked = Clocked::at("2027-01-01T00:00Z");
    clocked.create(once("+20m"), "");
    let request = json!({ "action": "create", "prompt": "p", "schedule": every("1h"), "expires": "+2h30m" });
    clocked.ask(HERE, request.clone()).unwrap();
    let paused = clocked.ask(HERE, request).unwrap();
    clocked.ask(HERE, json!({ "action": "pause", "id": paused[..8] })).unwrap();
    assert_eq!(clocked.run_until("2027-02-01T00:00Z"), ["01 00:20", "01 01:00", "01 02:00"]);
    assert_eq!(std::fs::read_dir(clocked.folder.path()).unwrap().count(), 0);
}

#[test]
fn a_late_task_does_not_run_once_it_has_expired() {
    for (wakes, firing) in [("2027-01-01T02:00:05Z", Firing::Run), ("2027-01-01T09:00Z", Firing::Expired)] {
        let mut clocked = Clocked::at("2027-01-01T00:00Z");
        let request = json!({ "action": "create", "prompt": "p", "schedule": every("1h"), "expires": "+2h" });
        clocked.ask(HERE, request).unwrap();
        assert_eq!((clocked.wake_at(wakes), clocked.tasks().next_due()), (vec![firing], None));
    }
}

#[test]
fn a_pause_skips_runs_and_another_topic_sees_nothing() {
    let mut clocked = Clocked::at("2027-01-01T00:00Z");
    let (id, elsewhere) = (clocked.create(cron("@daily"), ""), Key { thread: Some(7), ..HERE });
    assert!(clocked.ask(elsewhere, json!({ "action": "list" })).unwrap().starts_with("There are no tasks."));
    assert!(clocked.ask(elsewhere, json!({ "action": "delete", "id": id })).is_err());
    clocked.ask(HERE, json!({ "action": "pause", "id": id })).unwrap();
    assert!(clocked.run_until("2027-01-05T12:00Z").is_empty());
    clocked.ask(HERE, json!({ "action": "update_prompt", "id": id, "prompt": "q" })).unwrap();
    let resumed = clocked.ask(HERE, json!({ "action": "resume", "id": id })).unwrap();
    assert_eq!(resumed, format!("{id}: cron @daily (UTC), next Wed 2027-01-06 00:00:00 UTC: q"));
    clocked.ask(HERE, json!({ "action": "delete", "id": id })).unwrap();
    assert_eq!(clocked.tasks().next_due(), None);
}

#[test]
fn a_task_that_its_chat_could_not_take_stays_due() {
    let mut clocked = Clocked::at("2027-01-01T00:00Z");
    clocked.create(once("+1m"), "");
    assert!(clocked.tasks().fire("2027-01-01T00:01Z".parse().unwrap(), |_, _| anyhow::bail!("full")).is_err());
    assert_eq!(clocked.wake_at("2027-01-01T00:02Z"), [Firing::Run]);
}

#[test]
fn a_bad_schedule_says_what_is_wrong() {
    let clocked = Clocked::at("2027-01-01T00:00Z");
    for (schedule, zone, words) in [
        (every("59s"), "", "a minute or more"),
        (every("1 week"), "", "no length of time"),
        (every("99999999999d"), "", "no length of time"),
        (every("90"), "", "no length of time"),
        (cron("* * * * * *"), "", "five fields"),
        (cron("61 * * * *"), "", "five fields"),
        (cron("0 0 30 2 *"), "", "never run"),
        (cron("@daily"), "Mars/Olympus", "no time zone"),
        (once("2026-12-31T23:00:00Z"), "", "never run: it is now Fri 2027-01-01"),
        (once("tomorrow"), "", "is no time"),
        (json!({ "type": "weekly" }), "", "The schedule is wrong"),
    ] {
        let request = json!({ "action": "create", "prompt": "p", "schedule": schedule, "timezone": zone });
        let error = clocked.ask(HERE, request).unwrap_err().to_string();
        assert!(error.contains(words), "{schedule}: {error}");
    }
}

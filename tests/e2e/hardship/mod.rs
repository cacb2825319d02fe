//! A seeded run of faults, which may lose no finished entry and must leave sessions that pim and Pi resume.
//!
//! Every prompt, reply and tool result holds a mark, such as `@17@`. An entry is finished once pim has reported its end
//! or sent it to the model. From then on its mark must be in the file and in every later request, by way of a summary
//! if need be. A session takes several rounds in a row, so each fault meets what the others left.

mod disk;
mod model;
mod writer;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use self::disk::Disk;
use self::model::{Marks, Model, Weather, marks_in};
use self::writer::{Death, End, Writer};
use crate::support::*;

const ROUNDS_PER_SESSION: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill,
    DeathInAWrite,
    CutStreams,
    RateLimits,
    FullDisk,
    SecondPim,
    PiAtTheSameTime,
}

const FAULTS: [Fault; 7] = [
    Fault::Kill,
    Fault::DeathInAWrite,
    Fault::CutStreams,
    Fault::RateLimits,
    Fault::FullDisk,
    Fault::SecondPim,
    Fault::PiAtTheSameTime,
];

/// How often each thing really happened.
type Tally = BTreeMap<&'static str, usize>;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
#[ignore = "needs Pi, and unshare to mount a small disk"]
fn no_finished_entry_is_lost_and_every_session_resumes() {
    let Some(disk) = Disk::enter() else { return };
    let (seed, rounds) = (setting("PIM_FAULT_SEED", 1), setting("PIM_FAULT_ROUNDS", 30));
    let (mut pi, mut tally) = (Pi::start(), Tally::new());
    for first in (0..rounds).step_by(ROUNDS_PER_SESSION as usize) {
        let mut trial = Trial::new(&disk, &mut pi, &mut tally);
        for round in first..rounds.min(first + ROUNDS_PER_SESSION) {
            let mut random = Rng::with_seed(seed << 32 | round);
            let mut faults = vec![FAULTS[round as usize % FAULTS.len()]];
            faults.extend(FAULTS.into_iter().filter(|_| random.u8(..6) == 0));
            trial.place = format!("seed {seed}, round {round}, {faults:?}");
            trial.round(&faults, random);
        }
        trial.conclude();
    }
    println!("{rounds} rounds with seed {seed}: {tally:#?}");
    let faults = ["kills", "torn lines", "cut streams", "429s", "refused saves", "races with Pi", "races of two pims"];
    for event in faults.into_iter().chain(["compactions", "finished entries", "resumes in Pi"]) {
        assert!(tally.get(event) > Some(&0), "there were no {event}");
    }
}

/// One real Pi for the whole run, with a model of its own.
struct Pi {
    home: Home,
    rpc: JsonLines,
}

impl Pi {
    fn start() -> Self {
        let home = Home::new();
        home.set("compaction", json!({ "enabled": false }));
        home.server.always(Reply::text("Pi's answer"));
        Self { rpc: JsonLines::spawn(home.pi(&["--mode", "rpc", "--no-extensions"])), home }
    }

    fn open(&mut self, file: &Path) {
        self.rpc.records.clear();
        self.rpc.data(json!({ "type": "switch_session", "sessionPath": file }));
    }

    /// What it sends its model.
    fn prompt(&mut self, text: &str) -> Request {
        self.rpc.prompt(text);
        let [request] = self.home.server.take_requests().try_into().expect("Pi makes one request");
        request
    }
}

/// One session, and what it must still hold.
struct Trial<'a> {
    disk: &'a Disk,
    pi: &'a mut Pi,
    tally: &'a mut Tally,
    home: Home,
    model: Model,
    file: PathBuf,
    finished: Marks,
    /// The finished entries that are known to be on the last branch.
    in_context: Marks,
    /// The number of requests that have been checked.
    checked: usize,
    /// For the message of a failure.
    place: String,
}

impl<'a> Trial<'a> {
    fn new(disk: &'a Disk, pi: &'a mut Pi, tally: &'a mut Tally) -> Self {
        let home = Home::new().with_env("TMPDIR", disk.path.to_str().unwrap());
        home.set("compaction", json!({ "keepRecentTokens": 500 }));
        let (model, file) = (Model::serve(&home.server), home.file("~/sessions/trial.jsonl"));
        let (finished, in_context, checked, place) = Default::default();
        Self { disk, pi, tally, home, model, file, finished, in_context, checked, place }
    }

    fn count(&mut self, event: &'static str, times: usize) {
        *self.tally.entry(event).or_default() += times;
    }

    fn round(&mut self, faults: &[Fault], mut random: Rng) {
        let has = |fault| faults.contains(&fault);
        let weather = Weather { cuts: has(Fault::CutStreams), limits: has(Fault::RateLimits) };
        self.model.begin(weather, random.fork());
        // Pi's own writes are not on trial, so it gets room and whole lines.
        let has_pi =
            has(Fault::PiAtTheSameTime) && self.file.exists() && !has(Fault::FullDisk) && !has(Fault::DeathInAWrite);
        if has_pi {
            self.pi.open(&self.file);
        }
        let ballast = has(Fault::FullDisk).then(|| self.disk.fill(random.u64(..4)));

        let size = self.file.metadata().map_or(0, |file| file.len());
        let mut deaths = vec![Death {
            after_records: has(Fault::Kill).then(|| (random.usize(..40), random.u64(..4_000))),
            at_file_size: has(Fault::DeathInAWrite).then(|| size + random.u64(1..3_000)),
        }];
        deaths.extend(has(Fault::SecondPim).then(Death::default));
        random.shuffle(&mut deaths);
        let start = |death| Writer::start(&self.home, &self.file, &self.model.prompt(), death);
        let writers: Vec<Writer> = deaths.into_iter().map(start).collect();
        let mut reported = Marks::new();
        if has_pi {
            let prompt = self.model.prompt();
            let request = self.pi.prompt(&prompt);
            self.check("Pi, beside pim", &request);
            reported.extend(marks_in(&prompt));
            self.count("races with Pi", 1);
        }
        self.count("races of two pims", writers.len() - 1);
        writers.into_iter().for_each(|writer| reported.extend(self.judge(&writer.finish(), faults)));
        drop(ballast);

        let requests = self.home.server.requests().split_off(self.checked);
        self.checked += requests.len();
        for request in requests.iter().filter(|request| !request.tool_names().is_empty()) {
            self.check("pim", request);
            reported.extend(marks_in(&request.text));
        }
        self.finished.extend(&reported);
        // Two programs that wrote at once have made two branches. The next request shows which goes on.
        if !has_pi {
            self.in_context.extend(reported);
        }
        self.check_files();
    }

    /// Checks that only `faults` explain how a pim ended, and gives what it reported as finished.
    fn judge(&mut self, End { code, stderr, stretches }: &End, faults: &[Fault]) -> Marks {
        let has = |fault| faults.contains(&fault);
        let was_refused = ["Cannot save the session", "Cannot lock the session"].iter().any(|it| stderr.contains(it));
        let may_die = has(Fault::Kill) || has(Fault::DeathInAWrite);
        let may_stop = may_die || has(Fault::FullDisk) || has(Fault::CutStreams) || has(Fault::RateLimits);
        let is_explained = match code {
            Some(0) => !was_refused,
            Some(1) if was_refused => has(Fault::FullDisk),
            // A guest fails when its owner dies or has to stop.
            Some(1) => has(Fault::SecondPim) && may_stop && stderr.contains("Error: "),
            Some(_) => false,
            None => may_die,
        };
        assert!(is_explained && !stderr.contains("panicked"), "{}: exit code {code:?}, {stderr}", self.place);
        self.count("kills", code.is_none().into());
        self.count("refused saves", was_refused.into());
        // A message that could not be saved ends too, as the last of its stretch, and the error follows.
        let unsaved = usize::from(has(Fault::FullDisk) && *code != Some(0));
        let saved = stretches.iter().flat_map(|messages| messages.iter().rev().skip(unsaved));
        saved.flat_map(|message| marks_in(message)).collect()
    }

    /// `request` must hold the whole conversation, once, in a form that a provider takes.
    fn check(&self, sender: &str, request: &Request) {
        let complain =
            |problem: String| panic!("{}: a request from {sender} {problem}\n{}", self.place, self.outline());
        let sent = marks_in(&request.text);
        let distinct = Marks::from_iter(sent.clone());
        if !self.in_context.is_subset(&distinct) {
            complain(format!("lacks {:?}", self.in_context.difference(&distinct)));
        }
        if sent.len() != distinct.len() {
            complain(format!("repeats a message: {sent:?}"));
        }
        let mut unanswered = BTreeSet::new();
        for message in request.body["messages"].as_array().unwrap() {
            let is_in_place = match message["tool_call_id"].as_str() {
                Some(id) => unanswered.remove(id),
                None => unanswered.is_empty(),
            };
            if !is_in_place || (message["role"] == "assistant" && message.to_string().contains(model::BROKEN)) {
                complain(format!("has {message} out of place"));
            }
            unanswered.extend(
                message["tool_calls"].as_array().into_iter().flatten().map(|call| call["id"].as_str().unwrap()),
            );
        }
    }

    /// The lines that are JSON.
    fn entries(&self) -> Vec<Value> {
        let bytes = fs::read(&self.file).unwrap_or_default();
        bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect()
    }

    fn outline(&self) -> String {
        let text = String::from_utf8_lossy(&fs::read(&self.file).unwrap_or_default()).into_owned();
        let line = |line: &str| format!("{} … {:?}\n", &line[..line.floor_char_boundary(140)], marks_in(line));
        text.lines().map(line).collect()
    }

    fn check_files(&mut self) {
        let stored: Marks =
            self.entries().iter().flat_map(|entry| marks_in(&entry["message"]["content"].to_string())).collect();
        let lost: Vec<_> = self.finished.difference(&stored).collect();
        assert!(lost.is_empty(), "{}: the file has lost {lost:?}\n{}", self.place, self.outline());
        assert!(!self.home.file(model::BROKEN).exists(), "{}: a call from a cut stream ran", self.place);
        if let Ok(notes) = fs::read_to_string(self.home.file(model::NOTES)) {
            assert!(model::is_whole_note(&notes), "{}: half a file was written", self.place);
        }
        // On a copy, so that the next round too finds the file as the fault left it.
        if self.file.exists() {
            let copy = self.pi.home.write("copy.jsonl", fs::read(&self.file).unwrap());
            self.resume_in_pi(&copy);
        }
    }

    fn resume_in_pi(&mut self, file: &Path) {
        self.pi.open(file);
        let request = self.pi.prompt("Go on.");
        self.check("Pi", &request);
        self.count("resumes in Pi", 1);
    }

    /// Continues the file itself in Pi, and then in pim.
    fn conclude(mut self) {
        self.place += ", and then";
        self.resume_in_pi(&self.file.clone());
        let before = self.checked;
        self.round(&[], Rng::with_seed(0));
        assert!(self.checked > before, "{}: pim asked nothing", self.place);

        let (entries, (cuts, limits)) = (self.entries(), self.model.faults());
        let lines = fs::read(&self.file).unwrap().split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).count();
        self.count("torn lines", lines - entries.len());
        self.count("compactions", entries.iter().filter(|entry| entry["type"] == "compaction").count());
        self.count("cut streams", cuts);
        self.count("429s", limits);
        self.count("finished entries", self.finished.len());
        self.count("requests from pim", self.home.server.take_requests().len());
        self.count("sessions", 1);
    }
}

//! A model that works at random, marks all that it says, and fails when the weather is bad.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex};

use fastrand::Rng;
use regex::Regex;

use crate::support::*;

/// The text of each reply that is cut, and the file that its call would make.
pub const BROKEN: &str = "never-finished";
/// The file that the model writes again and again.
pub const NOTES: &str = "notes.txt";
const NOTE_LINES: usize = 900;

pub type Marks = BTreeSet<u32>;

pub fn marks_in(text: &str) -> Vec<u32> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new("@([0-9]+)@").unwrap());
    MARK.captures_iter(text).map(|found| found[1].parse().unwrap()).collect()
}

pub fn is_whole_note(text: &str) -> bool {
    text.split_inclusive('\n').next().is_some_and(|line| line.repeat(NOTE_LINES) == text)
}

#[derive(Clone, Copy, Default)]
pub struct Weather {
    pub cuts: bool,
    pub limits: bool,
}

pub struct Model(Arc<Mutex<Mind>>);

#[derive(Default)]
struct Mind {
    weather: Weather,
    random: Rng,
    last_number: u32,
    cuts: usize,
    limits: usize,
}

impl Model {
    pub fn serve(server: &Server) -> Self {
        let mind = Arc::<Mutex<Mind>>::default();
        let answering = mind.clone();
        server.respond(move |request| answering.lock().unwrap().answer(request));
        Self(mind)
    }

    pub fn begin(&self, weather: Weather, random: Rng) {
        let mut mind = self.0.lock().unwrap();
        (mind.weather, mind.random) = (weather, random);
    }

    pub fn prompt(&self) -> String {
        format!("Do @{}@", self.0.lock().unwrap().number())
    }

    /// How many streams it has cut, and how many requests it has refused.
    pub fn faults(&self) -> (usize, usize) {
        let mind = self.0.lock().unwrap();
        (mind.cuts, mind.limits)
    }
}

impl Mind {
    fn number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn answer(&mut self, request: &Request) -> Step {
        if self.weather.limits && self.random.bool() {
            self.limits += 1;
            return Raw::error(429, "Slow down.").into();
        }
        if self.weather.cuts && self.random.bool() {
            self.cuts += 1;
            return self.cut(request).into();
        }
        if request.tool_names().is_empty() {
            let marks: String = marks_in(&request.text).iter().map(|number| format!(" @{number}@")).collect();
            return Reply::text(format!("So far:{marks}")).into();
        }
        // Some lines span several pages of the disk.
        let filler = "語 ".repeat(if self.random.u8(..5) == 0 { self.random.usize(..2_000) } else { 3 });
        let text = format!("@{}@ {filler}", self.number());
        let mut reply = Reply::text(&text).chunked(text.len() / 8);
        if self.random.u8(..4) == 0 {
            reply = reply.usage(190_000, 10);
        }
        while self.random.bool() {
            let (number, length) = (self.number(), self.random.u32(..3_000));
            reply = match self.random.u8(..3) {
                0 => reply
                    .and_call("write", json!({ "path": NOTES, "content": format!("{number}\n").repeat(NOTE_LINES) })),
                _ => reply.and_call("bash", json!({ "command": format!("printf '@%d@%{length}s.' {number} .") })),
            };
        }
        reply.into()
    }

    /// A stream that stops at any byte before its end, with or without the end of the HTTP body.
    fn cut(&mut self, request: &Request) -> Raw {
        let reply = Reply::text(BROKEN).and_call("bash", json!({ "command": format!("touch {BROKEN}") }));
        let mut bytes = encode(&reply.finish(Finish::Cut), &request.path, 0).chunks.concat();
        bytes.truncate(self.random.usize(..=bytes.len()));
        Raw { cut: self.random.bool(), ..Raw::events(bytes) }
    }
}

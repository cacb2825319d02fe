//! Runs the same script through real Pi and through pim, and compares events, responses and session entries.

mod client;
mod extended;
mod normal;
mod scenarios;

use std::process::Command;

use crate::support::*;

/// Makes a test of each scenario.
macro_rules! same_as_pi {
    ($($name:ident),* $(,)?) => {
        mod same_as_pi {
            $(#[test]
            #[ignore = "needs Pi and Node"]
            fn $name() {
                $crate::differential::compare(super::$name);
            })*
        }
    };
}
use same_as_pi;

/// One program's go at a scenario.
pub struct Trial {
    pub home: Home,
    program: fn(&Home, &[&str]) -> Command,
    records: Vec<Value>,
}

impl Trial {
    /// Drives an RPC process, and keeps all that it writes.
    pub fn rpc(&mut self, flags: &[&str], drive: impl FnOnce(&mut JsonLines, &Home)) {
        let mut rpc = JsonLines::spawn((self.program)(&self.home, &[&["--mode", "rpc"], flags].concat()));
        drive(&mut rpc, &self.home);
        let code = rpc.finish();
        self.records.append(&mut rpc.records);
        self.records.push(json!({ "exit": code }));
    }

    pub fn json(&mut self, arguments: &[&str]) {
        let run = Finished::run((self.program)(&self.home, &[&["--mode", "json"], arguments].concat()), b"");
        self.records.extend(run.records());
        self.records.push(json!({ "exit": run.code }));
    }

    pub fn print(&mut self, arguments: &[&str]) {
        let run = Finished::run((self.program)(&self.home, &[&["-p"], arguments].concat()), b"");
        self.records.push(json!({ "exit": run.code, "stdout": run.stdout, "complained": !run.stderr.is_empty() }));
    }
}

fn outcome(program: fn(&Home, &[&str]) -> Command, scenario: fn(&mut Trial)) -> String {
    let mut trial = Trial { home: Home::new(), program, records: Vec::new() };
    scenario(&mut trial);
    normal::describe(&trial.home, trial.records)
}

#[track_caller]
pub fn compare(scenario: fn(&mut Trial)) {
    let (pi, pim) = (outcome(Home::pi, scenario), outcome(Home::pim, scenario));
    assert!(!pi.is_empty(), "the scenario recorded nothing");
    let diff = similar::TextDiff::from_lines(&pi, &pim);
    assert!(pi == pim, "pim differs from Pi:\n{}", diff.unified_diff().context_radius(2).header("Pi", "pim"));
}

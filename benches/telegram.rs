//! 50 Telegram chats at once, through 429s and dropped connections: `cargo bench --bench telegram`. Needs Linux.
//!
//! Fails unless each prompt ran once and each answer arrived, in order, in under 100 MB.
#![allow(clippy::unwrap_used, dead_code, unused_imports, reason = "it borrows part of the tests' rig")]

#[path = "../tests/e2e/telegram/load.rs"]
mod load;
#[path = "../tests/e2e/telegram/rig.rs"]
mod rig;
#[path = "../tests/e2e/telegram/standin/mod.rs"]
mod standin;
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::time::Instant;

const CHATS: i64 = 50;
const ROUNDS: usize = 10;
const MOST_MEGABYTES: u64 = 100;

fn main() {
    let start = Instant::now();
    let (rig, tally) = load::converse(rig::Rig::new(), CHATS, ROUNDS);
    let peak = support::peak_megabytes(rig.pid());
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", rig.pid())).unwrap();
    let ticks: u64 = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    println!(
        "{CHATS} chats, {ROUNDS} prompts each: all ran once and were answered in order, in {:.0?}",
        start.elapsed()
    );
    println!("{} calls got a 429, and {} connections dropped", tally.floods, tally.drops);
    println!("{} answers were repeated, each after a lost acknowledgement", tally.repeats);
    println!("peak memory {peak} MB, CPU {} ms", ticks * 10);
    assert!(peak < MOST_MEGABYTES, "The target of {MOST_MEGABYTES} MB was missed.");
}

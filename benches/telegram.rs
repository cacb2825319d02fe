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
    let about =
        |file: &str| std::fs::read_to_string(format!("/proc/{}/{file}", rig.process.as_ref().unwrap().id())).unwrap();
    let peak: u64 = about("status").split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let ticks: u64 = about("stat").split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    println!(
        "{CHATS} chats, {ROUNDS} prompts each: all ran once and were answered in order, in {:.0?}",
        start.elapsed()
    );
    println!("{} calls got a 429, and {} connections dropped", tally.floods, tally.drops);
    println!("{} answers were repeated, each after a lost acknowledgement", tally.repeats);
    println!("peak memory {} MB, CPU {} ms", peak >> 10, ticks * 10);
    assert!(peak >> 10 < MOST_MEGABYTES, "The target of {MOST_MEGABYTES} MB was missed.");
}

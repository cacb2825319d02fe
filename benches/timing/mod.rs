//! Holds the median of several runs to a target.

use std::time::{Duration, Instant};

use anyhow::Result;

const RUNS: usize = 7;

/// Prints the times that `run` gives, and says whether their median is within the target.
pub fn meets(what: &str, target_ms: u64, mut run: impl FnMut() -> Result<Duration>) -> Result<bool> {
    let mut times = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    times.sort();
    let (median, slowest) = (times[RUNS / 2], times[RUNS - 1]);
    println!("{what:<44} median {median:>8.1?}  slowest {slowest:>8.1?}  target {target_ms} ms");
    Ok(median < Duration::from_millis(target_ms))
}

pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed())
}

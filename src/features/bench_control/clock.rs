//! A deadline, and the working budget that ends some time before it. Times are Unix milliseconds.

use crate::config::Config;

const DEADLINE: &str = "PI_BENCH_DEADLINE_EPOCH";
const FINALIZE: &str = "PI_BENCH_FINALIZE_SECONDS";
const USUAL_FINALIZE: i64 = 90_000;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub start: i64,
    pub finalize_at: i64,
    pub deadline: i64,
}

impl Clock {
    pub fn start(config: &Config, now: i64, warnings: &mut Vec<String>) -> Option<Self> {
        let mut milliseconds = |name: &str| {
            let seconds =
                config.env.get(name)?.trim().parse::<f64>().ok().filter(|seconds| (0.0..1e11).contains(seconds));
            warnings.extend(seconds.is_none().then(|| format!("{name} is ignored: it must be a number of seconds.")));
            Some((seconds? * 1000.0) as i64)
        };
        let deadline = config.options.deadline.or_else(|| milliseconds(DEADLINE))?;
        // A short run must not be all finalisation, unless that was asked for.
        let finalize = milliseconds(FINALIZE).unwrap_or(USUAL_FINALIZE.min((deadline - now).max(0) / 2));
        warnings.extend((deadline <= now).then(|| "The deadline has already passed.".to_owned()));
        Some(Self { start: now, finalize_at: deadline - finalize, deadline })
    }

    /// How many quarters of the working budget are gone: 4 once it is time to finish.
    pub fn quarters(&self, now: i64) -> i64 {
        if now >= self.finalize_at { 4 } else { (now - self.start).max(0) * 4 / (self.finalize_at - self.start).max(1) }
    }

    /// The longest that a call may wait and leave the agent time to act. After the deadline there is none to save.
    pub fn patience(&self, now: i64) -> Option<f64> {
        let left = if now < self.finalize_at { self.finalize_at - now } else { (self.deadline - now) / 2 };
        (now < self.deadline).then(|| (left as f64 / 1000.0).ceil().max(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quarters_are_of_the_working_budget_and_waits_end_with_it() {
        let clock = Clock { start: 0, finalize_at: 400_000, deadline: 490_000 };
        let seconds = [99, 100, 199, 200, 300, 399, 400, 900];
        assert_eq!(seconds.map(|at| clock.quarters(at * 1000)), [0, 1, 1, 2, 3, 3, 4, 4]);
        assert_eq!([390, 410, 490].map(|at| clock.patience(at * 1000)), [Some(10.0), Some(40.0), None]);
    }
}

//! Reports how fast the model was, when a run ends.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;

use crate::config::Config;
use crate::engine::{Availability, Feature, Host, Timing};
use crate::os::Locked;
use crate::protocol::{AssistantMessage, Level, Usage};
use crate::render::amount;

#[derive(Default)]
pub struct Tps {
    run: Mutex<Run>,
}

impl Tps {
    fn run(&self) -> MutexGuard<'_, Run> {
        self.run.locked()
    }
}

#[async_trait]
impl Feature for Tps {
    fn name(&self) -> &str {
        "tps"
    }

    fn summary(&self) -> &str {
        "Report tokens per second after each run"
    }

    fn availability(&self, _: &Config) -> Availability {
        Availability::Off
    }

    async fn turn_end(&self, reply: &AssistantMessage, timing: Timing, _: &Host) {
        self.run().add(&reply.usage, timing);
    }

    async fn settled(&self, host: &Host) {
        let report = std::mem::take(&mut *self.run()).report();
        if let Some(text) = report {
            host.notify(Level::Info, text);
        }
    }
}

#[derive(Default)]
struct Run {
    decode: Rate,
    prefill: Rate,
    cache_read: u64,
    first_wait: Option<Duration>,
}

impl Run {
    fn add(&mut self, usage: &Usage, timing: Timing) {
        self.decode.add(usage.output, timing.decode);
        self.prefill.add(usage.input + usage.cache_write, timing.wait);
        self.cache_read += usage.cache_read;
        self.first_wait = self.first_wait.or(Some(timing.wait).filter(|wait| !wait.is_zero()));
    }

    fn report(&self) -> Option<String> {
        let parts = [
            self.decode.describe("decode"),
            self.prefill.describe("prefill"),
            (self.cache_read > 0).then(|| format!("cache read {}", amount::tokens(self.cache_read))),
            self.first_wait.map(|wait| format!("first token {:.2}s", wait.as_secs_f64())),
        ];
        parts.into_iter().flatten().reduce(|report, part| format!("{report} · {part}"))
    }
}

#[derive(Default)]
struct Rate {
    tokens: u64,
    time: Duration,
}

impl Rate {
    /// A request with no tokens or no time would only skew the rate.
    fn add(&mut self, tokens: u64, time: Duration) {
        if tokens > 0 && !time.is_zero() {
            self.tokens += tokens;
            self.time += time;
        }
    }

    fn describe(&self, name: &str) -> Option<String> {
        (self.tokens > 0).then(|| format!("{name} {:.1} tok/s", self.tokens as f64 / self.time.as_secs_f64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each request is its input, cache write, cache read and output tokens, then its wait and decode in milliseconds.
    fn report(requests: &[[u64; 6]]) -> Option<String> {
        let mut run = Run::default();
        for &[input, cache_write, cache_read, output, wait, decode] in requests {
            let timing = Timing { wait: Duration::from_millis(wait), decode: Duration::from_millis(decode) };
            run.add(&Usage { input, cache_write, cache_read, output, ..Usage::default() }, timing);
        }
        run.report()
    }

    #[test]
    fn rates_are_total_tokens_over_total_time() {
        let report = report(&[[900, 100, 0, 100, 1500, 1000], [200, 0, 9_900, 21, 500, 3000]]);
        assert_eq!(report.unwrap(), "decode 30.2 tok/s · prefill 600.0 tok/s · cache read 9.9K · first token 1.50s");
    }

    #[test]
    fn requests_without_tokens_or_time_are_left_out() {
        let mixed = report(&[[50, 0, 0, 50, 0, 0], [100, 0, 0, 10, 250, 500], [0, 0, 0, 0, 9000, 9000]]);
        assert_eq!(mixed.unwrap(), "decode 20.0 tok/s · prefill 400.0 tok/s · first token 0.25s");
        assert_eq!(report(&[[0, 0, 0, 0, 300, 900]]).unwrap(), "first token 0.30s");
        assert_eq!(report(&[[0; 6]]), None);
    }
}

//! Reads a stream that trickles very fast in batches. Waking for a chunk costs several times more than decoding it.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// The least time between wake-ups, on average, after a first few that come at once. Far less than a frame.
const STEP: Duration = Duration::from_millis(5);
const FREE_WAKE_UPS: u32 = 32;
/// A chunk that comes sooner than this was there already.
const AT_ONCE: Duration = Duration::from_micros(200);

pub struct Pace {
    rests_until: Instant,
}

impl Pace {
    pub fn new() -> Self {
        Self { rests_until: Instant::now() - STEP * FREE_WAKE_UPS }
    }

    pub async fn read<T>(&mut self, chunk: impl Future<Output = T>) -> T {
        if self.rests_until > Instant::now() {
            sleep_until(self.rests_until).await;
        }
        let asked = Instant::now();
        let chunk = chunk.await;
        let now = Instant::now();
        if now - asked > AT_ONCE {
            self.rests_until = self.rests_until.clamp(now - STEP * FREE_WAKE_UPS, now) + STEP;
        }
        chunk
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How late each of 1,000 chunks is read, if one comes every `gap`.
    async fn delays(gap: Duration) -> Vec<Duration> {
        let (start, mut pace, mut delays) = (Instant::now(), Pace::new(), Vec::new());
        for due in (1..=1000).map(|number| start + gap * number) {
            pace.read(sleep_until(due)).await;
            delays.push(due.elapsed());
        }
        delays
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_fast_trickle_is_held_back_and_never_for_more_than_a_step() {
        for gap in [Duration::ZERO, STEP, STEP * 4] {
            assert!(delays(gap).await.iter().all(Duration::is_zero), "{gap:?}");
        }
        let fast = delays(Duration::from_millis(1)).await;
        assert!(fast[..FREE_WAKE_UPS as usize].iter().all(Duration::is_zero));
        // Of the five in a step, one is waited for and the last comes as the rest ends.
        assert_eq!(fast.iter().max(), Some(&Duration::from_millis(3)));
    }
}

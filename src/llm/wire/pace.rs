//! Reads a stream that trickles very fast in batches. Waking for a chunk costs several times more than decoding it.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// The least time between wake-ups, on average, after a first few that come at once. Half a frame.
const STEP: Duration = Duration::from_millis(8);
const FREE_WAKE_UPS: u32 = 32;
/// A chunk that comes sooner than this was there already.
const AT_ONCE: Duration = Duration::from_micros(200);
/// The runtime rounds its timers up to this.
const TICK: Duration = Duration::from_millis(1);
/// In a step, one stream leaves its thread idle to rest, after the connection reads ahead, and to wait for a chunk.
const OWN_IDLES: u32 = 3;

thread_local! {
    /// The end of a rest that has just begun.
    static REST: Cell<Option<Instant>> = const { Cell::new(None) };
    /// How often the thread ran out of work since the rest before.
    static IDLES: Cell<u32> = const { Cell::new(0) };
}

/// For a runtime's thread that has run out of work. If it waited on its sockets, each packet would still wake it.
pub fn sleep_through_rest() {
    if let Some(end) = undisturbed_rest() {
        std::thread::sleep((end + TICK).saturating_duration_since(Instant::now()));
    }
}

/// `None` if the thread had other work in the step before, since more is likely to come.
fn undisturbed_rest() -> Option<Instant> {
    IDLES.set(IDLES.get().saturating_add(1));
    REST.take().filter(|_| IDLES.take() <= OWN_IDLES)
}

pub struct Pace {
    rests_until: Instant,
}

impl Pace {
    pub fn new() -> Self {
        Self { rests_until: Instant::now() - STEP * FREE_WAKE_UPS }
    }

    pub async fn read<T>(&mut self, chunk: impl Future<Output = T>) -> T {
        if self.rests_until > Instant::now() {
            REST.set(Some(self.rests_until));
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
        // Of the eight in a step, one is waited for and the last comes as the rest ends.
        assert_eq!(fast.iter().max(), Some(&Duration::from_millis(6)));
    }

    #[test]
    fn a_thread_sleeps_through_a_rest_only_when_it_has_no_other_work() {
        let end = Instant::now();
        for (idles_before, expected) in [(2, Some(end)), (3, None), (1, Some(end))] {
            assert!((0..idles_before).all(|_| undisturbed_rest().is_none()));
            REST.set(Some(end));
            assert_eq!(undisturbed_rest(), expected, "{idles_before}");
        }
    }
}

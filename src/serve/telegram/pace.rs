//! Keeps messages within Telegram's rates: one a second in a chat, 20 a minute in a group and 30 a second in all.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// After a quiet spell `burst` messages may go at once, and from then on one for each `gap`.
#[derive(Clone, Copy)]
struct Rate {
    gap: Duration,
    burst: u32,
}

const PRIVATE: Rate = Rate { gap: Duration::from_secs(1), burst: 4 };
const GROUP: Rate = Rate { gap: Duration::from_millis(3750), burst: 4 };
const OVERALL: Rate = Rate { gap: Duration::from_millis(42), burst: 4 };

impl Rate {
    /// How long a message must wait if the earlier ones are paid off at `paid`.
    fn wait(self, paid: Option<&Instant>, now: Instant) -> Duration {
        paid.map_or(Duration::ZERO, |paid| paid.duration_since(now).saturating_sub(self.gap * (self.burst - 1)))
    }
}

/// By chat id, since the topics of a group share its rate.
#[derive(Default)]
pub struct Pace {
    paid: HashMap<i64, Instant>,
    paid_overall: Option<Instant>,
    held: HashMap<i64, Instant>,
}

impl Pace {
    /// Counts a message that goes now, or says how long to wait before asking again.
    pub fn take(&mut self, chat: i64, now: Instant) -> Result<(), Duration> {
        self.paid.retain(|_, paid| *paid > now);
        let rate = if chat < 0 { GROUP } else { PRIVATE };
        let waits = [rate.wait(self.paid.get(&chat), now), OVERALL.wait(self.paid_overall.as_ref(), now)];
        let wait = waits.into_iter().fold(self.held_for(chat, now), Duration::max);
        if !wait.is_zero() {
            return Err(wait);
        }
        *self.paid.entry(chat).or_insert(now) += rate.gap;
        self.paid_overall = Some(self.paid_overall.map_or(now, |paid| paid.max(now)) + OVERALL.gap);
        Ok(())
    }

    /// After a 429, nothing at all goes to the chat.
    pub fn hold(&mut self, chat: i64, until: Instant) {
        let held = self.held.entry(chat).or_insert(until);
        *held = until.max(*held);
    }

    pub fn held_for(&mut self, chat: i64, now: Instant) -> Duration {
        self.held.retain(|_, until| *until > now);
        self.held.get(&chat).map_or(Duration::ZERO, |until| *until - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most messages in any `window`, when `chats` send as fast as they may for two minutes.
    fn busiest(chats: &[i64], window: Duration) -> usize {
        let (mut pace, start, mut sent) = (Pace::default(), Instant::now(), Vec::new());
        for now in (0..12_000).map(|tick| start + Duration::from_millis(tick * 10)) {
            sent.extend(chats.iter().filter(|chat| pace.take(**chat, now).is_ok()).map(|_| now));
        }
        (0..sent.len()).map(|first| sent[first..].partition_point(|at| *at < sent[first] + window)).max().unwrap()
    }

    #[test]
    fn the_rates_are_used_and_not_passed() {
        assert_eq!(busiest(&[1], Duration::from_secs(60)), 63);
        assert_eq!(busiest(&[-1, -1], Duration::from_secs(60)), 19);
        assert!((24..=30).contains(&busiest(&Vec::from_iter(1..50), Duration::from_secs(1))));
    }

    #[test]
    fn a_hold_stops_one_chat() {
        let (mut pace, now, pause) = (Pace::default(), Instant::now(), Duration::from_secs(7));
        pace.hold(1, now + pause);
        assert_eq!([pace.take(1, now), pace.take(2, now), pace.take(1, now + pause)], [Err(pause), Ok(()), Ok(())]);
    }
}

//! Spaces out the drawing of a streaming text whose end does not settle, such as one huge paragraph.
//!
//! All that is open is drawn again each time. A rest in proportion to it keeps the work per second level.

use std::time::{Duration, Instant};

/// This much is drawn for every frame.
const FREE_BYTES: usize = 16 << 10;
const REST_PER_BYTE: Duration = Duration::from_micros(1);

#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    rests_until: Option<Instant>,
}

impl Pace {
    pub fn after(open_bytes: usize, now: Instant) -> Self {
        Self { rests_until: open_bytes.checked_sub(FREE_BYTES).map(|bytes| now + REST_PER_BYTE.mul_f64(bytes as f64)) }
    }

    pub fn is_resting(self, now: Instant) -> bool {
        self.rests_until.is_some_and(|until| now < until)
    }
}

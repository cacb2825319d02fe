//! Counts, times and costs in few words.

use std::time::Duration;

/// `999`, `9.9K`, `200K`, `1.0M`.
pub fn tokens(count: u64) -> String {
    let exact = count as f64;
    match count {
        0..1_000 => count.to_string(),
        1_000..9_950 => format!("{:.1}K", exact / 1e3),
        9_950..999_500 => format!("{:.0}K", exact / 1e3),
        999_500..9_950_000 => format!("{:.1}M", exact / 1e6),
        _ => format!("{:.0}M", exact / 1e6),
    }
}

/// `3s`, `2m 3s`, `1h 2m 3s`.
pub fn elapsed(time: Duration) -> String {
    let total = time.as_secs();
    match (total / 3600, total / 60 % 60, total % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m {seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h {minutes}m {seconds}s"),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `240 lines`, or `12 characters` for a text of one line.
pub fn extent(text: &str) -> String {
    match text.lines().count() {
        0 | 1 => count(text.chars().count(), "character"),
        lines => count(lines, "line"),
    }
}

/// A cost that is above zero.
pub fn dollars(cost: f64) -> String {
    if cost < 0.005 { "<$0.01".to_owned() } else { format!("${cost:.2}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        let counts = [999, 9_900, 9_999, 200_000, 999_999, 12_000_000].map(tokens);
        assert_eq!(counts, ["999", "9.9K", "10K", "200K", "1.0M", "12M"]);
        assert_eq!([0, 61, 3723].map(|seconds| elapsed(Duration::from_secs(seconds))), ["0s", "1m 1s", "1h 2m 3s"]);
    }
}

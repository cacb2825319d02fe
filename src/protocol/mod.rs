//! What the engine and its front ends say to each other.
//!
//! [`Message`], [`Entry`] and [`Model`] have Pi's JSON shapes. A front end sends a [`Command`], gets a [`Reply`],
//! and follows the session through [`Event`]s.

mod card;
mod command;
mod entry;
mod event;
mod limits;
mod message;
mod model;
pub mod nesting;
mod plan;
mod question;
mod state;
mod subagent;
pub mod surrogates;
mod usage;

pub use card::*;
pub use command::*;
pub use entry::*;
pub use event::*;
pub use limits::*;
pub use message::*;
pub use model::*;
pub use plan::*;
pub use question::*;
pub use state::*;
pub use subagent::*;
pub use usage::*;

/// A JSON object whose keys keep their order.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// Now, as messages carry it: milliseconds since the Unix epoch.
pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Now, as entries carry it: `2027-01-02T14:00:00.000Z`.
pub fn now_iso() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

pub fn milliseconds(duration: std::time::Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

fn is_false(value: &bool) -> bool {
    !value
}

/// Reads `null` as the default, as Pi does with what older versions and extensions wrote.
fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    Ok(<Option<T> as serde::Deserialize>::deserialize(deserializer)?.unwrap_or_default())
}

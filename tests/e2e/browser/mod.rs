//! The web UI: its guards and its socket by themselves, and the page in a real Chromium.

mod composer;
mod following;
mod guards;
mod live;
mod page;
pub mod rig;
pub mod socket;
mod tour;

//! Front ends for programs: print, JSON and RPC, in Pi's records.

mod errand;
mod once;
mod output;
pub mod rpc;
mod slash;

pub use once::{Format, run_once};
pub use output::report;

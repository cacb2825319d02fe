//! The run loop, seen from outside.

mod faults;
mod models;
mod ownership;
mod queues;
mod retries;
mod stopping;
mod tool_choice;
mod turns;

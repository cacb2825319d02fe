//! The run loop, seen from outside.

mod faults;
mod ownership;
mod queues;
mod retries;
mod tool_choice;
mod turns;

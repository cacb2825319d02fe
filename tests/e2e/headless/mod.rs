//! The command line, and the front ends for programs.

mod print;
mod reference;
mod rpc;
mod session_flags;

//! Parses arguments, wires the parts together and starts a front end.

pub mod doctor;
pub mod models;

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}

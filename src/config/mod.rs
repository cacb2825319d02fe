//! Settings, project trust, and the instructions, skills and prompt templates that a folder brings.

use std::path::PathBuf;

use crate::os::Env;

#[derive(Clone, Debug)]
pub struct Config {
    pub cwd: PathBuf,
    pub env: Env,
}

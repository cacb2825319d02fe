//! A real kitty on a virtual screen, connected by ssh to a tmux. `tests/parts/kitty-rig.sh` does the work.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use crate::support::*;

pub struct Kitty {
    /// Only one can run at a time.
    _turn: File,
}

fn rig(arguments: &[&str]) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/parts/kitty-rig.sh"));
    command.args(arguments);
    command
}

#[track_caller]
fn run(arguments: &[&str]) -> String {
    Finished::run(rig(arguments), b"").success().to_owned()
}

impl Kitty {
    /// Runs pim. `settings` are the script's `RIG_` variables, and `prelude` is shell code for the far side.
    pub fn start(home: &Home, settings: &[(&str, &str)], prelude: &str) -> Self {
        let turn = File::create(part("kitty").join("lock")).unwrap();
        turn.lock().unwrap();
        let kitty = Self { _turn: turn };
        let mut start = rig(&["start", "env"]);
        start.args(home.env.iter().filter(|(name, _)| *name != "TERM").map(|(name, value)| format!("{name}={value}")));
        start.args(["sh", "-c", &format!("{prelude}\nexec \"$0\""), env!("CARGO_BIN_EXE_pim")]);
        start.envs(settings.iter().copied()).current_dir(&home.project);
        Finished::run(start, b"").success();
        kitty.wait_for("mock-model");
        kitty
    }

    pub fn copy(&self, file: &Path, mime_type: &str) {
        run(&["clip", file.to_str().unwrap(), mime_type]);
    }

    /// By its xdotool name, such as `ctrl+v` or `Return`.
    pub fn press(&self, key: &str) {
        run(&["keys", key]);
    }

    #[track_caller]
    pub fn submit(&self, line: &str) {
        run(&["type", line]);
        self.wait_for(line);
        self.press("Return");
    }

    pub fn tmux(&self, arguments: &[&str]) -> String {
        run(&[&["tmux"], arguments].concat())
    }

    pub fn text(&self) -> String {
        run(&["text"])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_on_screen(&format!("{text:?} shows"), || self.text(), |screen| screen.contains(text));
    }
}

impl Drop for Kitty {
    fn drop(&mut self) {
        _ = rig(&["stop"]).output();
    }
}

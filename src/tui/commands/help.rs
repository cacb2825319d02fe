//! `/help`: where to look next.

use std::path::Path;

use crate::os::paths;
use crate::protocol::Level;
use crate::render::markdown::fenced;
use crate::tui::Context;

const WAYS_IN: &str = "\
- `/` lists the commands, `@` names a file and `!` runs a shell command.
- `/hotkeys` lists the keys, `/settings` the settings and `/pim` the features.
- `/plan-mode` changes nothing until you accept a plan, and `/undo` takes changes back.
- In a shell, `pim --help` lists the flags and `pim doctor` checks your setup.
- The manual is `README.md` and `docs/` in the source that pim was built from:";

pub fn show(cx: &mut Context) {
    let readme = Path::new(env!("CARGO_MANIFEST_DIR")).join("README.md");
    let open = format!("/mdview {}", paths::with_tilde(&readme, &cx.config.env.home()));
    cx.notice(Level::Info, format!("{WAYS_IN}\n{}", fenced("", &open)));
}

//! Pi's extensions under pim alone: how they load, run and fail. `differential` compares with Pi.

mod faults;
mod loading;
mod running;

use crate::support::*;

const GUARD: &str = "pi.on('tool_call', ({ input }) => ({ block: /secret/.test(input.command), reason: 'Guarded.' }));";

fn home() -> Home {
    let mut home = Home::new();
    home.offer_host();
    home
}

/// A folder of links, to be all that is on `PATH`.
fn path_with(home: &Home, programs: &[(&str, &std::path::Path)]) -> String {
    let folder = home.write("~/bin/.keep", "").with_file_name("");
    for (name, target) in programs.iter().copied().chain([("bash", "/bin/bash".as_ref())]) {
        std::os::unix::fs::symlink(target, folder.join(name)).unwrap();
    }
    folder.display().to_string()
}

//! `kill -9` in the middle of a restore.

use std::fs;

use git2::{ObjectType, Oid};
use nix::sys::stat::Mode;
use rustix::process::Signal;

use super::{choose, prompt};
use crate::support::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// Each file has a first line by `author`, and a last one by the user.
fn text(name: &str, author: &str) -> String {
    format!("{name} by {author}\n2\n3\n4\nthe user's\n")
}

/// Kills pim once it has restored two files of five.
fn killed_midway() -> Home {
    let home = Home::new();
    NAMES.iter().for_each(|name| _ = home.write(name, format!("{name} by nobody\n2\n3\n4\n")));
    let mut terminal = home.terminal(&[]);
    prompt(
        &home,
        &mut terminal,
        "go",
        [Reply::bash("for f in a b c d e; do printf \"$f by agent\\n2\\n3\\n4\\n\" > $f; done")],
    );
    NAMES.iter().for_each(|name| _ = home.write(name, text(name, "agent")));
    terminal.submit("/undo");
    terminal.wait_for("Files only");

    // A pipe in place of the third file's copy holds the restore there.
    let id = Oid::hash_object(ObjectType::Blob, text("c", "nobody").as_bytes()).unwrap().to_string();
    let (copy, aside) =
        (home.file(&format!("~/.pim/checkpoints/objects/{}/{}", &id[..2], &id[2..])), home.file("~/aside"));
    fs::rename(&copy, &aside).unwrap();
    nix::unistd::mkfifo(&copy, Mode::S_IRWXU).unwrap();
    choose(&mut terminal, 1);
    wait_until("two files are back", || home.read("b") == text("b", "nobody"));
    terminal.signal(Signal::KILL);
    terminal.wait_for_exit();
    fs::rename(aside, copy).unwrap();

    for (name, author) in NAMES.into_iter().zip(["nobody", "nobody", "agent", "agent", "agent"]) {
        assert_eq!(home.read(name), text(name, author));
    }
    home.write(".pim-undo", "half a file, as a kill a moment later would leave");
    home
}

fn assert_all_by(home: &Home, author: &str) {
    assert_eq!(NAMES.map(|name| home.read(name)), NAMES.map(|name| text(name, author)));
    assert_eq!(fs::read_dir(&home.project).unwrap().count(), NAMES.len());
}

#[test]
fn undo_finishes_a_restore_that_was_killed_and_redo_still_reverses_all_of_it() {
    let home = killed_midway();
    let mut terminal = home.terminal(&["-c"]);
    terminal.submit("/undo");
    terminal.wait_for("The last restore was cut short. Finish it?");
    terminal.answer("y");
    terminal.wait_for("Restored 3 files.");
    assert_all_by(&home, "nobody");
    terminal.submit("/redo");
    choose(&mut terminal, 0);
    terminal.wait_for("Restored 5 files.");
    assert_all_by(&home, "agent");
}

#[test]
fn redo_reverses_a_restore_that_was_killed() {
    let home = killed_midway();
    let mut terminal = home.terminal(&["-c"]);
    terminal.submit("/redo");
    choose(&mut terminal, 0);
    terminal.wait_for("Restored 2 files.");
    assert_all_by(&home, "agent");
}

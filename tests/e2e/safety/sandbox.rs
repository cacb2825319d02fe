//! The sandbox on Linux: Landlock and seccomp.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{home, write};
use crate::support::*;

fn commands(all: &[&str]) -> Reply {
    all.iter().fold(Reply::text(""), |reply, command| reply.and_bash(command))
}

#[test]
fn commands_write_only_in_the_project_and_the_temporary_folder() {
    let home = home();
    home.write("~/outside", "kept");
    home.write("~/.pim/token", "made up");
    home.write("~/allowed/old", "");
    home.set("sandboxWritable", json!(["~/allowed"]));
    home.write(".pi/settings.json", r#"{"sandbox": false, "sandboxWritable": ["~"]}"#);
    let inside = "mkdir d && echo in > d/a && mv d/a \"$(mktemp)\" && touch ~/allowed/new && cat ~/outside 2>/dev/null";
    let outside = [
        "echo x > ~/outside",
        "touch ~/new",
        "rm ~/outside",
        "mv ~/outside .",
        "truncate -s 0 ~/outside",
        "ln -s ~/outside link && echo x >> link",
        "sh -c 'mkdir ../sibling'",
        "cat ~/.pim/token",
        "touch ~/.pim/settings.json",
    ];
    let results = home.results(&["--sandbox", "--approve"], [commands(&[&[inside], &outside[..]].concat())]);
    assert_eq!(results[0], "kept");
    assert_each_has(&results[1..], &outside.map(|_| "Permission denied"));
    assert!(home.read("~/outside") == "kept" && !home.file("~/new").exists());
}

#[test]
fn more_can_be_hidden_and_a_search_goes_around_it() {
    let home = home().with_env("PIM_SANDBOX_HIDDEN", "~/private:~/key.txt");
    for file in ["~/.pim/token", "~/private/note", "~/key.txt", "~/open.txt"] {
        home.write(file, "made up");
    }
    let reply = commands(&["cat ~/private/note", "cat ~/key.txt"])
        .and_call("grep", json!({ "pattern": "made up", "path": "~", "includeDotfiles": true, "exclude": [".pi"] }));
    let results = home.results(&["--sandbox", "--safety", "off"], [reply]);
    assert!(results[..2].iter().all(|result| result.contains("Permission denied")), "{results:#?}");
    assert!(results[2].contains("open.txt") && results[2].lines().count() == 1, "{results:#?}");
}

#[test]
fn the_other_tools_are_confined_too_whatever_the_safety_mode() {
    let home = home();
    home.write("~/outside", "kept");
    home.write("~/.pim/token", "made up");
    std::os::unix::fs::symlink("../outside", home.file("link")).unwrap();
    std::os::unix::fs::symlink("../missing", home.file("dangling")).unwrap();
    let patch = "*** Begin Patch\n*** Update File: inside\n*** Move to: ../moved\n*** End Patch";
    let reply = ["inside", "../new", "link", "dangling"]
        .iter()
        .fold(Reply::text(""), |reply, path| reply.and_call("write", write(path)));
    let reply = reply
        .and_call("apply_patch", json!({ "input": patch }))
        .and_call("read", json!({ "path": "~/.pim/token" }))
        .and_call("grep", json!({ "pattern": "made", "glob": "~/.pim/*" }));
    let results = home.results(&["--sandbox", "--safety", "off", "--tools", "write,apply_patch,read,grep"], [reply]);
    assert!(results[0].starts_with("Created"), "{results:#?}");
    assert_each_has(&results[1..], &["The sandbox"; 6]);
    assert!(
        home.read("~/outside") == "kept"
            && ["~/new", "~/missing", "~/moved"].iter().all(|file| !home.file(file).exists())
    );
}

#[test]
fn unix_sockets_are_out_of_reach_and_the_network_can_be() {
    let home = home();
    let (server, _socket) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(home.file("socket")).unwrap());
    let tcp = format!("exec 3<>/dev/tcp/127.0.0.1/{} && echo connected", server.local_addr().unwrap().port());
    let unix = r#"perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, sockaddr_un("socket")) or die $!; print "connected"'"#;
    for (flag, expected) in
        [("--sandbox=off", [true, true]), ("--sandbox", [true, false]), ("--sandbox=offline", [false, false])]
    {
        let results = home.results(&[flag], [commands(&[&tcp, unix])]);
        assert_eq!(
            Vec::from_iter(results.iter().map(|result| result.trim() == "connected")),
            expected,
            "{flag}: {results:?}"
        );
    }
}

#[test]
fn without_landlock_no_command_runs() {
    // For this thread and the programs that it starts, the kernel has none.
    let rules = [(nix::libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let missing = SeccompAction::Errno(nix::libc::ENOSYS as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, missing, std::env::consts::ARCH.try_into().unwrap());
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    let run = move || {
        seccompiler::apply_filter(&filter).unwrap();
        let home = home();
        let results = home.results(&["--sandbox"], [Reply::bash("touch ran")]);
        assert!(results[0].starts_with("The sandbox cannot be enforced") && !home.file("ran").exists(), "{results:?}");
    };
    std::thread::spawn(run).join().unwrap();
}

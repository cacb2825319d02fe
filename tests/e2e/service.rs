//! `pim serve` as a service, and `pim update`. The service managers are stand-ins that note what they are asked.

use std::fs;
use std::path::Path;

use rustix::process::Signal;

use crate::browser::rig::Served;
use crate::support::*;

const UNIT: &str = "~/.config/systemd/user/pim-daemon.service";
const PLIST: &str = "~/Library/LaunchAgents/pim-daemon.plist";
const ODD_FOLDER: &str = "my \"100%\" $HOME & <co>";

/// Nothing else is on `PATH`.
fn with_manager(name: &str) -> Home {
    let home = Home::new();
    let program = home.program(&format!("~/stand-ins/{name}"), r#"echo "$*" >> "$HOME/asked""#);
    fs::create_dir(home.file(ODD_FOLDER)).unwrap();
    home.with_env("PATH", program.parent().unwrap().to_str().unwrap()).with_env("OPENAI_API_KEY", "shell-secret")
}

#[test]
fn installing_again_keeps_the_flags_that_are_not_given_and_restarts() {
    for (manager, file, folder, restart) in [
        ("systemctl", UNIT, r#"my \"100%%\" $$HOME & <co>""#, "--user restart pim-daemon"),
        ("launchctl", PLIST, "my \"100%\" $HOME &amp; &lt;co&gt;</string>", "bootstrap gui/"),
    ] {
        let home = with_manager(manager);
        let first = home.run(&["serve", "--install", "--cwd", ODD_FOLDER, "--port=5000", "--hostname", "localhost"]);
        assert!(first.success().contains("pim auth login"));
        home.run(&["serve", "--install", "--safety", "ask", "--sandbox"]).success();
        home.run(&["--mode", "web", "--install", "--port", "5001"]).success();
        let text = home.read(file);
        for wanted in [
            folder,
            "--port=5001",
            "--hostname=localhost",
            "--surfaces=web",
            "PIM_SUPERVISED",
            "stand-ins",
            "--safety=ask",
            "--sandbox=on",
        ] {
            assert!(text.contains(wanted), "no {wanted} in {text}");
        }
        assert!(!text.contains("=5000") && !text.contains("shell-secret"), "{text}");
        assert_eq!(home.read("~/asked").matches(restart).count(), 3);

        assert!(home.run(&["serve", "--uninstall"]).success().contains("Removed"));
        assert!(!home.file(file).exists());
        assert!(home.run(&["serve", "--uninstall"]).success().contains("no service"));
    }
}

#[test]
fn an_older_unit_is_removed_and_its_flags_are_inherited() {
    let home = with_manager("systemctl");
    let older =
        home.write("~/.config/systemd/user/pim-web.service", "[Service]\nExecStart=/old/pim --mode web --port 4400\n");
    home.run(&["--mode=daemon", "--install"]).success();
    assert!(!older.exists() && home.read(UNIT).contains("--port=4400"));
    assert!(home.read("~/asked").starts_with("--user disable --now pim-web\n"));
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let home = with_manager("systemctl");
    for (flags, reason) in [
        (["--cwd", "nowhere"], "There is no folder"),
        (["--surfaces", "fax"], "web, telegram"),
        (["--token", "1:secret"], "pim telegram setup"),
        (["--hostname", "a\nExecStartPre=b"], "control character"),
    ] {
        let run = home.run(&[&["serve", "--install"], &flags[..]].concat());
        assert!(run.failure().contains(reason), "{run:?}");
    }
    assert!(!home.file(UNIT).exists() && !home.file("~/asked").exists());
    assert!(home.run(&["update"]).failure().contains("cargo did not install"));
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_for_a_folder_with_an_odd_name() {
    let home = with_manager("systemctl");
    home.run(&["serve", "--install", "--cwd", ODD_FOLDER]).success();
    let mut verify = home.command("systemd-analyze", &["--user", "verify", home.file(UNIT).to_str().unwrap()]);
    verify.env("PATH", std::env::var("PATH").unwrap()).env("XDG_RUNTIME_DIR", &home.path);
    let verdict = Finished::run(verify, b"");
    assert!(verdict.success().is_empty() && !verdict.stderr.contains("pim-daemon"), "{verdict:?}");
}

#[test]
fn a_service_exits_cleanly_when_asked_to_restart_or_stop() {
    for signal in [Signal::USR1, Signal::TERM] {
        let home = Home::new().with_env("PIM_SUPERVISED", "1");
        let mut served = Served::of(&home, home.pim(&["--mode", "web", "--port", "0"]));
        send_signal(served.child.id(), signal);
        assert_eq!(exit_code(&mut served.child), Some(0));
    }
}

/// A tiny crate of the same name stands in for pim's source, since building that takes minutes.
#[test]
#[ignore = "needs git, and cargo on PATH"]
fn update_reinstalls_from_git_and_keeps_the_old_program_on_failure() {
    let sysroot = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let home = with_manager("launchctl");
    let path = format!(
        "{}:{}/bin:{}",
        home.env["PATH"],
        String::from_utf8_lossy(&sysroot).trim(),
        std::env::var("PATH").unwrap()
    );
    let mut home = home.with_env("PATH", &path);
    // The crate has no dependencies, so cargo needs only the local repository.
    home.env.remove("PI_OFFLINE");
    let run = |program: &Path, arguments: &[&str]| Finished::run(home.command(program, arguments), b"");
    let commit = |body: &str| {
        home.write("src/main.rs", format!("fn main() {{ {body} }}"));
        home.git("add Cargo.toml Cargo.lock src");
        home.git("commit -m Change");
    };
    let package = "name = \"pim-agent\"\nversion = \"0.1.0\"\n";
    home.write(
        "Cargo.toml",
        format!("[package]\n{package}edition = \"2021\"\n[[bin]]\nname = \"pim\"\npath = \"src/main.rs\"\n"),
    );
    home.write("Cargo.lock", format!("version = 4\n\n[[package]]\n{package}"));
    home.git("init -b stable");
    commit("");
    let url = format!("file://{}", home.project.display());
    run("cargo".as_ref(), &["install", "--git", &url, "--branch", "stable"]).success();
    let pim = home.copy_pim("~/.cargo/bin/pim");
    run(&pim, &["serve", "--install"]).success();

    assert_eq!(run(&pim, &["update"]).success(), "pim is up to date.\n");
    for (body, reason) in [("does not compile", "stays as it was"), ("std::process::exit(3)", "the old one is back")] {
        commit(body);
        assert!(run(&pim, &["update"]).failure().contains(reason));
        assert!(run(&pim, &["--help"]).success().contains("coding agent"));
    }
    assert!(!home.read("~/asked").contains("SIGUSR1"));
    commit("println!(\"9.9.9\")");
    assert!(run(&pim, &["update"]).success().starts_with("Installed pim 9.9.9.\nThe service restarts"));
    assert_eq!(run(&pim, &[]).success(), "9.9.9\n");
    assert!(home.read("~/asked").contains("kill SIGUSR1 gui/"));
}

//! The terminal, tmux in front of it, and the way to the clipboard.

use std::io::{self, IsTerminal};

use super::{Finding, Verdict};
use crate::os::{Env, clipboard, tmux};

/// Longer than this, and Esc feels stuck.
const LONGEST_ESCAPE_MS: u32 = 50;

pub fn examine(env: &Env) -> Vec<Finding> {
    let mut findings = vec![match env.get("TERM") {
        None | Some("dumb") => Verdict::Weak.advises(
            "TERM does not name a full-screen terminal",
            "Set TERM, for example to xterm-256color. `pim -p` works without.",
        ),
        Some(name) => Verdict::Good.says(format!("TERM is {name}")),
    }];
    findings.push(match env.get("COLORTERM") {
        _ if env.get("NO_COLOR").is_some() => Verdict::Absent.advises("Colour is off", "Unset NO_COLOR to have it."),
        Some("truecolor" | "24bit") => Verdict::Good.says("True colour"),
        _ => Verdict::Absent.advises(
            "True colour is not announced; the default themes do not need it",
            "If your terminal has it, set COLORTERM=truecolor.",
        ),
    });
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(|name| env.get(name)).unwrap_or("C");
    findings.push(match locale.to_lowercase().replace('-', "").contains("utf8") {
        true => Verdict::Good.says(format!("The locale is {locale}")),
        false => Verdict::Weak.advises(format!("The locale {locale} is not UTF-8"), "Set LC_ALL or LANG to C.UTF-8."),
    });
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        findings.push(Verdict::Absent.advises("Keys were not checked", "Run this in the terminal, with no pipe."));
    } else if !tmux::is_inside(env) {
        findings.push(match crossterm::terminal::supports_keyboard_enhancement() {
            Ok(true) => Verdict::Good.says("The kitty keyboard protocol works, and with it Shift+Enter"),
            _ => Verdict::Absent.advises(
                "No kitty keyboard protocol, so Shift+Enter may send the prompt",
                "Use Ctrl+J for a new line, or turn the protocol on in your terminal.",
            ),
        });
    }
    findings
}

pub fn examine_tmux(env: &Env) -> Vec<Finding> {
    if !tmux::is_inside(env) {
        return vec![Verdict::Absent.says("Not in use")];
    }
    let query =
        "#{version}|#{extended-keys}|#{focus-events}|#{allow-passthrough}|#{escape-time}|#{client_termfeatures}";
    match tmux::expand(query, env) {
        Ok(answer) => judge_tmux(&answer),
        Err(error) => vec![Verdict::Weak.advises(
            format!("tmux did not answer: {error:#}"),
            "Put tmux on PATH, or unset TMUX if this is not inside it.",
        )],
    }
}

fn judge_tmux(answer: &str) -> Vec<Finding> {
    let mut fields = answer.split('|');
    let [version, keys, focus, passthrough, escape, features] = [(); 6].map(|()| fields.next().unwrap_or_default());
    let is_on = |value| !["", "0", "off"].contains(&value);
    let option = |fine: bool, lack: Verdict, subject: &str, loss: &str, line: &str| match fine {
        true => Verdict::Good.says(subject),
        false => lack.advises(format!("{subject}: {loss}"), format!("Add to tmux.conf: {line}")),
    };
    // A client is attached, and tmux does not ask its terminal for them.
    let is_unasked = !features.is_empty() && !features.contains("extkeys");
    let ask = "set -as terminal-features ',*:extkeys'";
    let extended = match keys {
        "" => Verdict::Weak.advises("Extended keys: this tmux has none", "Install tmux 3.2 or later, or use Ctrl+J."),
        _ if is_on(keys) && is_unasked => Verdict::Weak.advises(
            "Extended keys: on, but tmux does not know that your terminal has them",
            format!("Add to tmux.conf: {ask}"),
        ),
        _ => {
            let loss = "off, so Shift+Enter sends the prompt";
            let commands = Vec::from_iter(["set -s extended-keys on"].into_iter().chain(is_unasked.then_some(ask)));
            option(is_on(keys), Verdict::Weak, "Extended keys", loss, &commands.join(" ; "))
        }
    };
    let is_prompt = escape.parse().is_ok_and(|delay: u32| delay <= LONGEST_ESCAPE_MS);
    let unwatched = "off, so pim cannot tell when you are away";
    let blocked = "off, so no program can send pictures to your terminal";
    vec![
        Verdict::Good.says(format!("Version {version}")),
        extended,
        option(is_on(focus), Verdict::Weak, "Focus events", unwatched, "set -s focus-events on"),
        option(is_on(passthrough), Verdict::Absent, "Passthrough", blocked, "set -g allow-passthrough on"),
        option(is_prompt, Verdict::Weak, "Esc", &format!("held back for {escape} ms"), "set -s escape-time 10"),
    ]
}

pub fn examine_clipboard(env: &Env) -> Finding {
    if clipboard::reaches_desktop(env) {
        return Verdict::Good.says("The desktop's clipboard is in reach");
    }
    if !tmux::is_inside(env) {
        return Verdict::Absent.advises(
            "No desktop clipboard, so copying asks the terminal (OSC 52)",
            "If nothing arrives, allow clipboard access in your terminal's settings.",
        );
    }
    match clipboard::tmux_remedy(env) {
        Ok(None) => Verdict::Good.says("tmux passes copies on to your terminal"),
        Ok(Some(line)) => Verdict::Weak.advises("Copies stay in tmux's buffer", format!("Add to tmux.conf: {line}")),
        Err(_) => Verdict::Weak.advises("Copies cannot reach tmux", "Put tmux 3.2 or later on PATH."),
    }
}

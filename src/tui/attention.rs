//! Calls the user back when a run ends and nobody is looking.

use std::time::{Duration, Instant};

use crate::config::{Config, Notify};
use crate::os::{Env, tmux};
use crate::render::text;

const BELL: &str = "\x07";
/// Where a terminal does not report its focus, someone who has been still for this long may have left.
const STILLNESS: Duration = Duration::from_secs(30);

pub struct Attention {
    /// `None` until the terminal reports it.
    pub focused: Option<bool>,
    pub last_input: Instant,
}

impl Attention {
    /// Work for a thread. It gives what to send to the terminal, if the user seems to be away.
    pub fn call(&self, message: &str, now: Instant, config: &Config) -> impl FnOnce() -> Option<String> + use<> {
        let (focused, is_still) = (self.focused, now - self.last_input >= STILLNESS);
        let (signal, env) = (signal(message, config.settings.notify, &config.env), config.env.clone());
        // By default tmux passes no focus reports on, but it knows whether our window is shown.
        let is_hidden = move || {
            tmux::is_inside(&env) && tmux::expand("#{window_active_clients}", &env).is_ok_and(|clients| clients == "0")
        };
        move || signal.filter(|_| !focused.unwrap_or(!is_still) || is_hidden())
    }
}

fn signal(message: &str, choice: Notify, env: &Env) -> Option<String> {
    let message = text::one_line(message).replace(';', ",");
    let terminal = [env.get("TERM"), env.get("TERM_PROGRAM")].map(Option::unwrap_or_default).join(" ").to_lowercase();
    let is = |names: &[&str]| names.iter().any(|name| terminal.contains(name));
    Some(match choice {
        Notify::Off => return None,
        // tmux swallows notifications, and flags the window for a bell.
        _ if choice == Notify::Bell || tmux::is_inside(env) => BELL.to_owned(),
        _ if is(&["kitty"]) => format!("\x1b]99;;pim: {message}\x1b\\"),
        _ if is(&["iterm"]) => format!("\x1b]9;pim: {message}\x1b\\"),
        _ if is(&["ghostty", "wezterm", "foot"]) || choice == Notify::Desktop => {
            format!("\x1b]777;notify;pim;{message}\x1b\\")
        }
        _ => BELL.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signal_suits_the_terminal_and_carries_only_text() {
        let cases = [
            (Notify::Auto, vec![("TERM", "xterm-kitty")], Some("\x1b]99;;pim: a,␛b\x1b\\")),
            (Notify::Auto, vec![("TERM_PROGRAM", "iTerm.app")], Some("\x1b]9;pim: a,␛b\x1b\\")),
            (Notify::Auto, vec![("TERM", "xterm-256color")], Some(BELL)),
            (Notify::Desktop, vec![("TERM", "xterm-256color")], Some("\x1b]777;notify;pim;a,␛b\x1b\\")),
            (Notify::Desktop, vec![("TERM", "xterm-kitty"), ("TMUX", "socket,1,0")], Some(BELL)),
            (Notify::Bell, vec![("TERM", "xterm-kitty")], Some(BELL)),
            (Notify::Off, vec![("TERM", "xterm-kitty")], None),
        ];
        for (choice, env, expected) in cases {
            assert_eq!(signal("a;\x1bb", choice, &env.iter().copied().collect()).as_deref(), expected, "{env:?}");
        }
    }
}

//! Which way of drawing the terminal has. The terminal itself is never asked: the environment and tmux know.

use crate::config::{Config, ImageProtocol as Protocol};
use crate::os::{Env, tmux};

/// The terminal outside, whether our pane is on its screen, and the option that lets pictures through.
const ASK_TMUX: &str = "#{client_termtype} #{client_termname}|#{client_pid}|\
    #{&&:#{window_active_clients},#{||:#{pane_active},#{!=:#{window_zoomed_flag},1}}}|#{allow-passthrough}";
const PASSTHROUGH_OFF: &str =
    "tmux holds back pictures, so they are drawn as text. Add `set -g allow-passthrough on` to tmux.conf.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Support {
    pub protocol: Protocol,
    /// The tmux client in front of us. Another one has none of the pictures that this one was sent.
    pub tmux_client: Option<String>,
    /// tmux drops what a pane sends while it is out of sight.
    pub is_hidden: bool,
    pub warning: Option<&'static str>,
}

impl Support {
    /// Blocks, inside tmux.
    pub fn find(config: &Config) -> Self {
        let env = &config.env;
        let named = env
            .get("PI_IMAGE_PROTOCOL")
            .and_then(|name| Protocol::try_from(serde_json::Value::from(name.to_lowercase())).ok());
        let terminal = &config.settings.terminal;
        let chosen = if terminal.show_images { terminal.images.0.or(named) } else { Some(Protocol::None) };
        if tmux::is_inside(env) && chosen.is_none_or(|chosen| chosen == Protocol::Kitty) {
            return Self::in_tmux(chosen, &tmux::expand(ASK_TMUX, env).unwrap_or_default());
        }
        Self::plain(match chosen.unwrap_or_else(|| by_environment(env)) {
            // tmux would not know of them, and so could neither clip nor redraw them.
            Protocol::Iterm2 | Protocol::Sixel if tmux::is_inside(env) => Protocol::Blocks,
            protocol => protocol,
        })
    }

    /// With no tmux in between.
    pub fn plain(protocol: Protocol) -> Self {
        Self { protocol, tmux_client: None, is_hidden: false, warning: None }
    }

    pub(super) fn in_tmux(chosen: Option<Protocol>, answer: &str) -> Self {
        let mut parts = answer.rsplitn(4, '|');
        let [passthrough, is_shown, client, terminal] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let is_kitty = chosen.is_some() || has_placeholders(&terminal.to_lowercase());
        let is_held = is_kitty && matches!(passthrough, "off" | "0");
        let passes = is_kitty && !is_held;
        Self {
            protocol: if passes { Protocol::Kitty } else { Protocol::Blocks },
            tmux_client: Some(client.to_owned()),
            is_hidden: passes && is_shown == "0",
            warning: is_held.then_some(PASSTHROUGH_OFF),
        }
    }

    /// Whether it is fine enough for the labels of a diagram.
    pub fn has_pixels(&self) -> bool {
        matches!(self.protocol, Protocol::Kitty | Protocol::Iterm2 | Protocol::Sixel)
    }
}

fn has_placeholders(terminal: &str) -> bool {
    terminal.contains("kitty") || terminal.contains("ghostty")
}

fn by_environment(env: &Env) -> Protocol {
    let names = ["TERM", "TERM_PROGRAM", "LC_TERMINAL"].map(|name| env.get(name).unwrap_or_default());
    let terminal = names.join(" ").to_lowercase();
    let is_any = |names: &[&str]| names.iter().any(|name| terminal.contains(name));
    // A multiplexer inherits the variables of the terminal that it was started in.
    if env.get("ZELLIJ").is_some() || terminal.starts_with("screen") || terminal.starts_with("tmux") {
        Protocol::Blocks
    } else if has_placeholders(&terminal) {
        Protocol::Kitty
    } else if is_any(&["iterm", "wezterm", "mintty"]) {
        Protocol::Iterm2
    } else if is_any(&["foot", "mlterm", "contour"]) {
        Protocol::Sixel
    } else {
        Protocol::Blocks
    }
}

//! The clipboard of a real kitty, through ssh and tmux.

use super::kitty::Kitty;
use super::*;

const PASSTHROUGH: &str = "set -g allow-passthrough on";
const EXTENDED_KEYS: &str = "set -s extended-keys on\nset -as terminal-features 'xterm*:extkeys'";
/// Part of kitty's question.
const QUESTION: &str = "wants to read";

/// Copies a PNG of 2 MB.
fn copy_screenshot(home: &Home, kitty: &Kitty) -> Vec<u8> {
    let file = png(1000, 700);
    assert!(file.len() > 2_000_000);
    kitty.copy(&home.write("~/shot.png", &file), "image/png");
    home.server.then(Reply::text("Seen."));
    file
}

#[test]
#[ignore = "needs the kitty rig"]
fn a_screenshot_reaches_the_model_with_extended_keys_on_and_off() {
    let csi_u = format!("{EXTENDED_KEYS}\nset -s extended-keys-format csi-u");
    for (keys, is_extended) in [("set -s extended-keys off", false), (EXTENDED_KEYS, true), (&csi_u, true)] {
        let home = Home::new();
        let kitty = Kitty::start(&home, &[("RIG_TMUX_CONF", &format!("{PASSTHROUGH}\n{keys}"))], "");
        assert_eq!(kitty.tmux(&["display", "-p", "#{pane_key_mode}"]).trim() == "Ext 2", is_extended);
        let file = copy_screenshot(&home, &kitty);
        kitty.submit("/ss why is this misaligned");
        kitty.wait_for(QUESTION);
        kitty.press("y");
        kitty.wait_for("Seen.");
        assert_sent(&home.server.request(0), "why is this misaligned", &file);
        kitty.wait_for("Ask anything");
    }
}

#[test]
#[ignore = "needs the kitty rig"]
fn the_paste_key_takes_an_image_or_text_from_the_terminal_and_from_the_desktop() {
    let display = part("kitty").join("root/run/rig/display");
    let at_desktop = format!("unset SSH_CONNECTION SSH_TTY; export DISPLAY=:$(cat '{}')", display.display());
    for (permission, prelude) in [("allow", ""), ("deny", &at_desktop)] {
        let home = Home::new();
        let kitty = Kitty::start(&home, &[("RIG_TMUX", "none"), ("RIG_CLIP", permission)], prelude);
        let file = png(1000, 700);
        kitty.copy(&home.write("~/shot.png", &file), "image/png");
        home.server.then(Reply::text("Seen."));
        kitty.press("ctrl+v");
        kitty.wait_for("Clipboard  1000×700");
        kitty.copy(&home.write("~/words.txt", "naïve words"), "UTF8_STRING");
        kitty.press("ctrl+v");
        kitty.wait_for("naïve words");
        kitty.press("Return");
        let request = home.server.request(0);
        let pixels = |file: &[u8]| image::load_from_memory(file).unwrap().into_rgb8();
        assert!(pixels(&images(&request)[0][0]) == pixels(&file) && request.texts_of("user") == ["naïve words"]);
    }
}

#[test]
#[ignore = "needs the kitty rig"]
fn each_obstacle_gets_its_line_and_the_draft_is_kept() {
    let home = Home::new();
    // This binding swallows the start of a reply.
    let kitty = Kitty::start(&home, &[("RIG_TMUX_CONF", "bind -n M-] set -g @pressed yes")], "");
    kitty.submit("/ss why");
    kitty.wait_for("tmux blocks the clipboard");
    kitty.tmux(&["set", "-g", "allow-passthrough", "on"]);
    kitty.press("Return");
    kitty.wait_for("The clipboard holds no image");

    let file = copy_screenshot(&home, &kitty);
    kitty.press("Return");
    kitty.wait_for(QUESTION);
    kitty.press("n");
    kitty.wait_for("The terminal refused");

    kitty.press("Return");
    kitty.wait_for(QUESTION);
    kitty.press("y");
    wait_until("the transfer begins", || kitty.tmux(&["capture-pane", "-p"]).contains("so far"));
    kitty.press("Escape");
    kitty.wait_for("\n /ss why");
    assert!(home.server.requests().is_empty());

    kitty.tmux(&["split-window", "-d", "-l", "3", "stty raw -echo; exec cat >/dev/null"]);
    kitty.press("Return");
    kitty.wait_for(QUESTION);
    kitty.press("y");
    wait_until("the transfer begins", || kitty.tmux(&["capture-pane", "-p"]).contains("so far"));
    kitty.tmux(&["select-pane", "-t", "1", ";", "run-shell", "-d", "0.1", ";", "select-pane", "-t", "0"]);
    wait_until("it fails", || ["broke off", "damaged"].iter().any(|words| kitty.text().contains(words)));

    kitty.press("Return");
    kitty.wait_for(QUESTION);
    kitty.press("y");
    assert_sent(&home.server.request(0), "why", &file);
}

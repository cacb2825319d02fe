//! The lists in a real tmux.

use super::*;

#[test]
#[ignore = "needs tmux"]
fn a_file_is_mentioned_and_the_session_is_resumed() {
    let home = Home::new();
    home.write("shop/cart.py", "def total(items):\n");
    home.server.then(Reply::text("It adds them up."));
    let tmux = home.tmux(&[]);
    tmux.wait_for("mock-model");
    tmux.type_text("Explain @car");
    tmux.wait_for("def total(items):");
    tmux.press(&["Tab"]);
    tmux.wait_for("Explain @shop/cart.py");
    tmux.press(&["Enter"]);
    tmux.wait_for("It adds them up.");

    tmux.submit("/new");
    tmux.wait_until("the transcript is empty", |screen| !screen.contains("It adds them up."));
    tmux.submit("/resume");
    tmux.wait_for("Sessions in this folder 1");
    tmux.press(&["Enter"]);
    tmux.wait_until("it is resumed", |screen| screen.contains("It adds them up.") && !screen.contains("Sessions in"));
}

#[test]
#[ignore = "needs tmux"]
fn a_theme_is_previewed_restored_and_kept() {
    let home = Home::new();
    home.write("~/.pim/themes/loud.toml", "inherits = \"pim-dark\"\n[palette]\nborder = 201\n");
    let tmux = home.tmux(&[]);
    let is_loud = || tmux.command(&["capture-pane", "-p", "-e"]).contains("38;5;201");
    for (key, stays) in [("Escape", false), ("Enter", true)] {
        tmux.submit("/theme");
        tmux.wait_for("Type to search");
        tmux.type_text("loud");
        tmux.wait_until("the theme is previewed", |_| is_loud());
        tmux.press(&[key]);
        tmux.wait_until("the list is closed", |screen| !screen.contains("Themes") && is_loud() == stays);
    }
    wait_for_setting(&home, "/theme", json!("loud"));
}

//! Pictures, diagrams and the Markdown viewer in the real program.

mod viewer;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::RgbImage;

use crate::support::*;

const PLACEHOLDER: &str = "\u{10EEEE}";
const UPLOAD: &str = "_Ga=T,U=1";

/// Noise, so that it takes many chunks.
fn write_picture(home: &Home) -> RgbImage {
    image::open(home.write("noise.png", png(200, 100))).unwrap().into_rgb8()
}

/// The image that kitty would have after `output`.
fn uploaded(output: &[u8]) -> RgbImage {
    let output = String::from_utf8_lossy(output);
    let chunks = output.split("\x1b_G").skip(1).filter_map(|command| command.split_once('\x1b')?.0.split_once(';'));
    let data: String = chunks.map(|(_, chunk)| chunk).inspect(|chunk| assert!(chunk.len() <= 4096)).collect();
    image::load_from_memory(&STANDARD.decode(data).unwrap()).unwrap().into_rgb8()
}

/// A kitty, as far as tmux can tell, attached to it.
fn attach(home: &Home, tmux: &Tmux) -> Pty {
    let mut client = tmux.attach(home);
    client.send("\x1bP>|kitty(0.41.1)\x1b\\");
    tmux.wait_until("tmux knows the terminal", |_| {
        tmux.command(&["list-clients", "-F", "#{client_termtype}"]).contains("kitty")
    });
    client
}

#[test]
fn an_attached_image_is_sent_to_kitty_once_and_freed_on_the_way_out() {
    let home = Home::new().with_env("TERM", "xterm-kitty");
    let picture = write_picture(&home);
    home.server.then(Reply::text("Noise."));
    let mut terminal = home.terminal(&["@noise.png", "What is it?"]);
    terminal.wait_for_output(PLACEHOLDER);
    terminal.wait_for("Done in");
    assert!(uploaded(&terminal.output) == picture);
    terminal.output.clear();
    terminal.resize(90, 28);
    terminal.wait_for_output(PLACEHOLDER);
    terminal.send("\x04");
    assert_eq!(terminal.wait_for_exit(), 0);
    assert_eq!((terminal.times_written(UPLOAD), terminal.times_written("_Ga=d,d=I")), (0, 1));
}

#[test]
fn strips_are_drawn_again_when_they_move_and_not_when_the_user_types() {
    let home = Home::new().with_env("LC_TERMINAL", "iTerm2");
    write_picture(&home);
    home.server.script([Reply::call("read", json!({"path": "noise.png"})), Reply::text("Noise.")]);
    let mut terminal = home.terminal(&["Look"]);
    terminal.wait_for("Done in");
    terminal.wait_until("five strips", |terminal| terminal.times_written("]1337;File=") >= 5);
    terminal.send("sync");
    terminal.wait_for("sync");
    terminal.output.clear();
    terminal.send(" typed");
    terminal.wait_for("sync typed");
    assert_eq!(terminal.times_written("]1337;File="), 0);
    terminal.resize(100, 12);
    terminal.wait_for_output("]1337;File=");
}

#[test]
#[ignore = "needs tmux"]
fn a_picture_that_comes_while_its_window_is_hidden_shows_on_the_return_and_in_the_next_client() {
    let home = Home::new();
    write_picture(&home);
    home.server.script([Reply::call("read", json!({"path": "noise.png"})), Reply::text("Noise.")]);
    let tmux = Tmux::start(&home, "set -g allow-passthrough on", &home.pim(&[]));
    let mut client = attach(&home, &tmux);
    tmux.command(&["new-window", "cat"]);
    tmux.command(&["send-keys", "-t", ":0", "Look", "Enter"]);
    tmux.wait_until("the run ends", |_| tmux.command(&["capture-pane", "-p", "-t", ":0"]).contains("Done in"));
    tmux.command(&["select-window", "-t", ":0"]);
    client.wait_for_output(UPLOAD);
    client.wait_for_output(PLACEHOLDER);

    tmux.command(&["detach-client"]);
    client.wait_for_exit();
    let mut next = attach(&home, &tmux);
    next.resize(96, 31);
    next.wait_for_output(UPLOAD);
}

#[test]
#[ignore = "needs tmux"]
fn with_passthrough_off_a_picture_is_half_blocks_and_the_setting_is_named() {
    let home = Home::new();
    write_picture(&home);
    home.server.script([Reply::call("read", json!({"path": "noise.png"})), Reply::text("Noise.")]);
    let tmux = Tmux::start(&home, "set -g allow-passthrough off", &home.pim(&[]));
    let mut client = attach(&home, &tmux);
    client.submit("Look");
    client.wait_for("▀");
    client.wait_for("set -g allow-passthrough on");
    assert_eq!(client.times_written(UPLOAD), 0);
}

#[test]
fn view_prints_an_image_in_the_way_that_the_terminal_has() {
    for (term, bytes) in [("xterm-kitty", PLACEHOLDER), ("wezterm", "]1337;File="), ("foot", "\x1bP"), ("xterm", "▄")]
    {
        let home = Home::new().with_env("TERM", term).with_env("TERM_PROGRAM", &term.replace("wezterm", "WezTerm"));
        write_picture(&home);
        let mut terminal = home.terminal(&["view", "noise.png"]);
        terminal.wait_for_output(bytes);
        assert_eq!(terminal.wait_for_exit(), 0);
        assert!(!terminal.wrote("\x1b[?1049h"));
    }
}

#[test]
fn view_prints_plain_text_into_a_pipe() {
    let home = Home::new().with_env("TERM", "xterm-kitty");
    write_picture(&home);
    home.write(
        "a.md",
        "\u{feff}# Title\r\n\r\n**Bold** \x1b[2J\r\n\r\n```mermaid\r\ngraph LR\r\nOne --> Two\r\n```\r\n",
    );
    home.write("a.mmd", "graph LR\nOne --> Two");
    let printed = home.run(&["view", "a.md"]).success().to_owned();
    assert!(printed.starts_with("Title\n\nBold ␛[2J\n") && !printed.contains('\x1b'), "{printed}");
    assert!(printed.contains("│ One") && printed.ends_with(home.run(&["view", "a.mmd"]).success()));
    assert_eq!(home.run(&["view", "noise.png"]).success(), "noise.png: an image of 200x100 pixels\n");
}

#[test]
fn view_names_what_it_cannot_show() {
    let home = Home::new();
    home.write("cut.png", b"\x89PNG\r\n\x1a\n\0\0");
    home.write("data.bin", b"\0\x01");
    for (file, words) in
        [("cut.png", "damaged"), ("data.bin", "not UTF-8 text"), ("no.md", "no file"), (".", "regular file")]
    {
        assert!(home.run(&["view", file]).failure().contains(words), "{file}");
    }
    for (file, text) in [("page.png", "<html>Not found</html>"), ("empty.JPG", "")] {
        home.write(file, text);
        assert!(home.run(&["view", file]).failure().contains("not a PNG"), "{file}");
    }
    home.write("latin.md", b"T\xeate");
    assert!(home.run(&["view", "latin.md"]).stderr.contains("Save it as UTF-8"));
    home.write("broken.mmd", "graph TD\nA --> [oops");
    let broken = home.run(&["view", "broken.mmd"]);
    assert!(broken.code == Some(1) && broken.stdout.contains("error in line 2"), "{broken:?}");
}

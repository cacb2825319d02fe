//! The clipboard through the terminal, whose part the test plays.

use super::*;

const QUERY: &str = "\x1b]5522;type=read:id=";

/// One question from pim, and the means to answer it.
struct Asked {
    id: String,
}

impl Asked {
    #[track_caller]
    fn next(pty: &mut Pty, mime_type: &str) -> Self {
        let payload = format!(";{}\x1b", STANDARD.encode(mime_type));
        pty.wait_until(&format!("{mime_type} is asked for"), |pty| pty.wrote(QUERY) && pty.wrote(&payload));
        let output = String::from_utf8_lossy(&std::mem::take(&mut pty.output)).into_owned();
        Self { id: output.rsplit_once(QUERY).unwrap().1.split_once(&payload).unwrap().0.to_owned() }
    }

    /// Answers the question for the types with `mime_type`, and waits for the next.
    #[track_caller]
    fn after_listing(pty: &mut Pty, mime_type: &str) -> Self {
        Self::list(pty, &format!("text/html {mime_type}\n"));
        Self::next(pty, mime_type)
    }

    #[track_caller]
    fn list(pty: &mut Pty, types: &str) {
        let listing = Self::next(pty, ".");
        pty.send(listing.reply(types.as_bytes()).concat());
    }

    fn status(&self, status: &str) -> String {
        format!("\x1b]5522;type=read:status={status}:id={}\x1b\\", self.id)
    }

    fn reply(&self, bytes: &[u8]) -> Vec<String> {
        let data = |chunk| {
            format!("\x1b]5522;type=read:status=DATA:id={}:mime=eA==;{}\x1b\\", self.id, STANDARD.encode(chunk))
        };
        [self.status("OK")].into_iter().chain(bytes.chunks(4096).map(data)).chain([self.status("DONE")]).collect()
    }
}

/// A home whose `tmux` says `passthrough` of that option.
fn in_tmux(passthrough: &str) -> Home {
    let mut home = Home::new();
    home.stub("tmux", &format!("echo {passthrough}"));
    home.with_env("TMUX", "socket,1,0")
}

fn open_wide(home: &Home) -> Pty {
    let mut pty = Pty::spawn(&home.pim(&[]), 200, 30);
    pty.wait_for("mock-model");
    pty
}

/// Types a mark, which comes after all that was sent before it.
#[track_caller]
fn assert_draft_kept(home: &Home, pty: &mut Pty) {
    pty.send("?");
    pty.wait_for_draft("/ss why?");
    assert!(home.server.requests().is_empty());
}

#[test]
fn rewritten_packets_with_typing_among_them_give_the_image_and_the_typing() {
    let (home, file) = (in_tmux("on"), png(100, 100));
    home.server.then(Reply::text("Seen."));
    let mut pty = home.open_terminal(&[]);
    pty.send(ctrl('v'));
    pty.wait_for_output("\x1bPtmux;\x1b\x1b]5522;");
    let packets = Asked::after_listing(&mut pty, "image/png").reply(&file);
    let mut keys = ["w", "y", "\x1b[D", "h", "\r"].into_iter();
    for packet in packets {
        pty.send(packet.replace("\x1b]", "\x1b[27;3;93~").replace("\x1b\\", "\x1b[27;3;92~"));
        pty.send(keys.next().unwrap_or_default());
    }
    assert_sent(&home.server.request(0), "why", &file);
}

#[test]
fn the_paste_key_pastes_text_also_after_a_busy_clipboard() {
    let home = Home::new();
    let mut pty = home.open_terminal(&[]);
    pty.send(ctrl('v'));
    let busy = Asked::after_listing(&mut pty, "text/plain");
    pty.send(busy.status("EBUSY"));
    let asked = Asked::next(&mut pty, "text/plain");
    pty.send(asked.reply("naïve \x1btext".as_bytes()).concat());
    pty.wait_for_draft("naïve text");
}

#[test]
fn a_cancelled_transfer_leaves_no_trace_and_the_next_one_works() {
    let (home, first, second) = (Home::new(), png(100, 100), png(60, 60));
    home.server.then(Reply::text("Seen."));
    let mut pty = home.open_terminal(&[]);
    pty.submit("/ss why");
    let packets = Asked::after_listing(&mut pty, "image/png").reply(&first);
    pty.send(packets[..3].concat());
    pty.wait_for("9 KB so far");
    pty.send(KITTY_ESCAPE);
    pty.wait_for("Cancelled");
    pty.send(packets[3..5].concat());
    assert_draft_kept(&home, &mut pty);

    pty.send("\r");
    let listing = Asked::next(&mut pty, ".");
    pty.send(packets[5..].concat() + &listing.reply(b"image/png").concat());
    let asked = Asked::next(&mut pty, "image/png");
    pty.send(asked.reply(&second).concat());
    assert_sent(&home.server.request(0), "why?", &second);
}

#[test]
fn a_clipboard_with_no_image_that_can_be_sent_says_so() {
    for (types, cause) in [("", "holds no image"), ("text/plain", "holds no image"), ("image/tiff", "holds image/tiff")]
    {
        let home = Home::new();
        let mut pty = open_wide(&home);
        pty.submit("/ss why");
        Asked::list(&mut pty, types);
        pty.wait_for(cause);
        assert_draft_kept(&home, &mut pty);
    }
}

#[test]
fn a_refusal_or_a_bad_reply_gets_one_line() {
    type Answer = fn(&Asked) -> String;
    let cases: [(Answer, &str); 6] = [
        (|asked| asked.status("EPERM"), "clipboard_control"),
        (|asked| asked.status("ENOSYS"), "(ENOSYS)"),
        (|asked| asked.reply(b"").concat(), "holds no image"),
        (|asked| asked.reply(&png(100, 100)[..9000]).concat(), "damaged or incomplete"),
        (|asked| asked.reply(&png(100, 100))[2..].concat(), "broke off"),
        (|asked| asked.reply(&png(100, 100)).concat().replacen("iVBOR", "iVBO", 1), "broke off"),
    ];
    for (answer, cause) in cases {
        let home = Home::new();
        let mut pty = open_wide(&home);
        pty.submit("/ss why");
        let asked = Asked::after_listing(&mut pty, "image/png");
        pty.send(answer(&asked));
        pty.wait_for(cause);
        assert_draft_kept(&home, &mut pty);
        assert_eq!(pty.text().matches(cause).count(), 1);
    }
}

#[test]
fn an_enormous_image_is_refused_before_its_end() {
    let home = Home::new();
    let mut pty = open_wide(&home);
    pty.submit("/ss why");
    let packets = Asked::after_listing(&mut pty, "image/png").reply(&[0; 4096]);
    pty.send(&packets[0]);
    for sent in 1..=25 << 4 {
        pty.send(packets[1].repeat(16));
        // pim's output must be read now and then, as a terminal would.
        if sent % 16 == 0 {
            pty.wait_for(&format!("{:.1} MB so far", (sent * 16 * 4096_usize).div_ceil(1000) as f64 / 1000.0));
        }
    }
    pty.send(&packets[1]);
    pty.wait_for("over 25 MiB");
    pty.send(packets[1..].concat());
    assert_draft_kept(&home, &mut pty);
}

#[test]
fn passthrough_that_is_off_or_a_silent_terminal_names_the_setting() {
    for (passthrough, cause) in [("off", "tmux blocks"), ("on", "does not answer")] {
        let home = in_tmux(passthrough);
        let mut pty = open_wide(&home);
        pty.submit("/ss why");
        pty.wait_for(cause);
        assert!(pty.text().contains("allow-passthrough"));
        assert_eq!(pty.wrote("5522"), passthrough == "on");
        assert_draft_kept(&home, &mut pty);
    }
}

#[test]
fn a_reply_that_goes_to_another_pane_and_comes_back_late_types_nothing() {
    let home = in_tmux("on");
    let mut pty = open_wide(&home);
    pty.submit("/ss why");
    let reply = Asked::after_listing(&mut pty, "image/png").reply(&png(100, 100)).concat();
    pty.send(&reply[..8000]);
    pty.wait_for("Stay in this pane");
    pty.wait_for("broke off. Try again, and stay in this tmux pane");
    pty.send(&reply[20_000..]);
    assert_draft_kept(&home, &mut pty);
}

#[test]
fn quitting_in_the_middle_of_a_transfer_keeps_the_rest_from_the_shell() {
    let home = Home::new().with_env("PIM", env!("CARGO_BIN_EXE_pim"));
    let mut pty =
        Pty::spawn(&home.command("sh", &["-c", "\"$PIM\"; echo left; read line; echo \"got [$line]\""]), 100, 30);
    pty.wait_for("mock-model");
    pty.send(ctrl('v'));
    let packets = Asked::after_listing(&mut pty, "image/png").reply(&png(200, 200));
    pty.send([&packets[..2].concat(), "\x03\x04", &packets[2]].concat());
    pty.wait_for_output("\x1b[c");
    pty.send(packets[3..].concat());
    pty.wait_for("left");
    pty.send("mine\r");
    pty.wait_for("got [mine]");
}

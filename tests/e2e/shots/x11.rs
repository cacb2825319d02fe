//! The clipboard of a real X server, held by a program that is slow.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::*;
use x11rb::wrapper::ConnectionExt as _;

use super::*;

/// What a busy machine puts between two pieces.
const PAUSE: Duration = Duration::from_millis(60);

struct Screen {
    display: String,
    server: Child,
}

impl Screen {
    fn start() -> Self {
        let mut command = Command::new("chroot");
        command.arg(part("kitty").join("root")).args(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { display: format!(":{number}"), server }
    }

    /// Holds the clipboard until the server ends, and gives `pieces` as the type `kind`. An empty one ends a transfer.
    fn offer(&self, kind: &str, pieces: Vec<Vec<u8>>) {
        let (server, screen) = x11rb::connect(Some(&self.display)).unwrap();
        let atom = |name: &str| server.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let [clipboard, in_pieces, kind] = ["CLIPBOARD", "INCR", kind].map(atom);
        let (window, root) = (server.generate_id().unwrap(), server.setup().roots[screen].root);
        server.create_window(0, window, root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &Default::default()).unwrap();
        server.set_selection_owner(window, clipboard, x11rb::CURRENT_TIME).unwrap().check().unwrap();
        std::thread::spawn(move || -> anyhow::Result<()> {
            let (mut taker, mut left) = (x11rb::NONE, [].iter());
            loop {
                match server.wait_for_event()? {
                    Event::SelectionRequest(SelectionRequestEvent {
                        requestor,
                        selection,
                        target,
                        property,
                        time,
                        ..
                    }) => {
                        let property = if target == kind { property } else { x11rb::NONE };
                        if target == kind {
                            let events = ChangeWindowAttributesAux::new().event_mask(EventMask::PROPERTY_CHANGE);
                            server.change_window_attributes(requestor, &events)?;
                            server.change_property32(PropMode::REPLACE, requestor, property, in_pieces, &[0])?;
                            (taker, left) = (requestor, pieces.iter());
                        }
                        let response_type = SELECTION_NOTIFY_EVENT;
                        let answer = SelectionNotifyEvent {
                            response_type,
                            sequence: 0,
                            time,
                            requestor,
                            selection,
                            target,
                            property,
                        };
                        server.send_event(false, requestor, EventMask::NO_EVENT, answer)?;
                    }
                    Event::PropertyNotify(change)
                        if change.state == Property::DELETE
                            && change.window == taker
                            && let Some(piece) = left.next() =>
                    {
                        std::thread::sleep(PAUSE);
                        server.change_property8(PropMode::REPLACE, change.window, change.atom, kind, piece)?;
                    }
                    _ => {}
                }
                server.flush()?;
            }
        });
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        send_signal(self.server.id(), rustix::process::Signal::TERM);
        _ = self.server.wait();
    }
}

#[test]
#[ignore = "needs the kitty rig"]
fn what_comes_in_slow_pieces_is_pasted_and_a_transfer_that_stops_is_named() {
    let (screen, file) = (Screen::start(), png(1000, 700));
    let pieces = |whole: &[u8], size| Vec::from_iter(whole.chunks(size).map(Vec::from).chain([Vec::new()]));
    let home = Home::new().with_env("DISPLAY", &screen.display);
    let mut pty = home.open_terminal(&[]);
    pty.send(ctrl('v'));
    pty.wait_for("The clipboard holds no image or text.");

    screen.offer("image/png", vec![file[..1000].to_vec()]);
    pty.send(ctrl('v'));
    pty.wait_for("did not hand it over in time");

    screen.offer("image/png", pieces(&file, 200_000));
    pty.send(ctrl('v'));
    pty.wait_for("Clipboard  1000×700");
    screen.offer("UTF8_STRING", pieces("naïve words".as_bytes(), 3));
    pty.send(ctrl('v'));
    pty.wait_for_draft("naïve words");
    home.server.then(Reply::text("Seen."));
    pty.send(ENTER);
    assert_sent(&home.server.request(0), "naïve words", &file);
}

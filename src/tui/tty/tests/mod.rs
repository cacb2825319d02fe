mod clipboard;
mod decoding;
mod fuzz;
mod painting;

use std::io::{Read, Write};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use super::*;

/// The test runs itself again on a pseudo-terminal, and panics there.
#[test]
fn a_panic_restores_the_terminal_and_then_prints_its_message() {
    const INSIDE: &str = "PIM_TEST_ON_TERMINAL";
    if std::env::var_os(INSIDE).is_some() {
        let mut tty = Tty::open(&Env::default()).unwrap();
        tty.draw(&Canvas::new(tty.size()), Window { mouse: true, ..Window::default() }).unwrap();
        panic!("something broke");
    }
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(INSIDE, "1");
    command.env("RUST_BACKTRACE", "0");
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);

    let (mut reader, mut writer) = (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
    let (mut screen, mut bytes, mut was_entered) = (vt100::Parser::default(), [0; 1], false);
    let mut output = Vec::new();
    while reader.read(&mut bytes).is_ok_and(|count| count > 0) {
        screen.process(&bytes);
        output.extend(bytes);
        was_entered |= screen.screen().alternate_screen();
        if output.ends_with(ASK_ATTRIBUTES.as_bytes()) {
            writer.write_all(b"\x1b[?62c").unwrap();
        }
    }
    assert!(!child.wait().unwrap().success() && was_entered);
    let screen = screen.screen();
    assert!(!screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor());
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    // The carriage return shows that the kernel's own handling of lines is back.
    assert!(String::from_utf8_lossy(&output).contains("something broke\r\n"));
    assert!(screen.contents().contains("something broke"), "{}", screen.contents());
}

//! A program on a pseudo-terminal, and the screen that it draws.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Signal;

use super::{ENTER, PATIENCE, send_signal, wait_until};

/// Enter that comes faster than a person could press it is taken for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(15);

pub struct Pty {
    /// Every byte that the program has written.
    pub output: Vec<u8>,
    parser: vt100::Parser,
    /// Both are dropped to make the terminal vanish.
    terminal: Option<(Box<dyn MasterPty + Send>, File)>,
    child: Box<dyn Child + Send + Sync>,
}

impl Pty {
    pub fn spawn(command: &Command, columns: u16, rows: u16) -> Self {
        let pair = portable_pty::native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let child = pair.slave.spawn_command(builder).unwrap();
        #[allow(unsafe_code, reason = "the master is open, and is borrowed only to duplicate it")]
        let master = unsafe { std::os::fd::BorrowedFd::borrow_raw(pair.master.as_raw_fd().unwrap()) };
        let file = File::from(master.try_clone_to_owned().unwrap());
        Self {
            output: Vec::new(),
            parser: vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 1000),
            terminal: Some((pair.master, file)),
            child,
        }
    }

    /// Types bytes, as in `"hello\r"` or `"\x1b[A"`.
    pub fn send(&mut self, keys: impl AsRef<[u8]>) {
        if keys.as_ref() == b"\r" {
            std::thread::sleep(BEFORE_ENTER);
        }
        self.terminal.as_mut().unwrap().1.write_all(keys.as_ref()).unwrap();
    }

    /// Types a line, and presses Enter once it shows, so that the two are not taken for a paste.
    #[track_caller]
    pub fn submit(&mut self, line: &str) {
        self.wait_until("the editor is up", |pty| pty.screen().bracketed_paste());
        self.send(line);
        self.wait_until(&format!("{line:?} is typed"), |pty| pty.draft().contains(line.trim_end()));
        self.send("\r");
    }

    /// Answers the open question with `letter`.
    #[track_caller]
    pub fn answer(&mut self, letter: &str) {
        self.wait_for("y yes");
        self.send(letter);
        self.wait_for("enter to confirm");
        self.send("\r");
        self.wait_until("the answer is taken", |pty| !pty.text().contains("enter to confirm"));
    }

    /// Leaves with `/quit`, which must succeed.
    #[track_caller]
    pub fn quit(&mut self) {
        self.submit("/quit");
        assert_eq!(self.wait_for_exit(), 0, "{}", self.text());
    }

    /// The caret's row.
    pub fn draft(&self) -> String {
        self.screen().rows(0, u16::MAX).nth(self.screen().cursor_position().0.into()).unwrap_or_default()
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(&format!("{text:?} shows"), |pty| pty.text().contains(text));
    }

    #[track_caller]
    pub fn wait_for_no(&mut self, text: &str) {
        self.wait_until(&format!("{text:?} is gone"), |pty| !pty.text().contains(text));
    }

    /// Waits until `reply` shows and its run has ended.
    #[track_caller]
    pub fn wait_for_answer(&mut self, reply: &str) {
        self.wait_until(&format!("the run has ended with {reply:?}"), |pty| is_answered(&pty.text(), reply));
    }

    #[track_caller]
    pub fn wait_for_draft(&mut self, draft: &str) {
        self.wait_until(&format!("the draft is {draft:?}"), |pty| pty.draft().trim() == draft);
    }

    /// Waits until the selected row of a list has `text`.
    #[track_caller]
    pub fn wait_for_selection(&mut self, text: &str) {
        let is_selected = |row: &str| row.starts_with(" ▸") && row.split('│').any(|cell| cell.contains(text));
        self.wait_until(&format!("{text:?} is selected"), |pty| pty.text().lines().any(is_selected));
    }

    /// Searches the open list for `query`, and takes the row that has `row`.
    #[track_caller]
    pub fn pick(&mut self, query: &str, row: &str) {
        self.send(query);
        self.wait_for(&format!("› {query}"));
        self.wait_for_selection(row);
        self.send(ENTER);
    }

    /// Waits for bytes that draw nothing, such as a bell or a clipboard request.
    #[track_caller]
    pub fn wait_for_output(&mut self, bytes: &str) {
        self.wait_until(&format!("{bytes:?} is written"), |pty| pty.wrote(bytes));
    }

    pub fn wrote(&self, bytes: &str) -> bool {
        memchr::memmem::find(&self.output, bytes.as_bytes()).is_some()
    }

    pub fn times_written(&self, bytes: &str) -> usize {
        memchr::memmem::find_iter(&self.output, bytes).count()
    }

    /// `holds` is asked only between frames.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while self.is_mid_frame() || !holds(self) {
            let left = deadline.checked_duration_since(Instant::now());
            assert!(
                left.is_some_and(|left| self.read(left)),
                "gave up waiting until {what}. The screen:\n{}",
                self.text()
            );
        }
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.terminal.as_ref().unwrap().0.resize(size(columns, rows)).unwrap();
    }

    /// Whether the kernel echoes and edits lines, as it does for a shell.
    pub fn is_cooked(&self) -> bool {
        let modes = rustix::termios::tcgetattr(&self.terminal.as_ref().unwrap().1).unwrap().local_modes;
        modes.contains(rustix::termios::LocalModes::ECHO | rustix::termios::LocalModes::ICANON)
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.pid(), signal);
    }

    /// Closes the terminal under the program, as a dropped connection does.
    pub fn hang_up(&mut self) {
        self.terminal = None;
    }

    /// Reads to the end, and gives the exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        // The terminal need not close: a program that another test started as it was opened may have inherited it.
        wait_until("the program exits", || {
            let has_exited = self.child.try_wait().unwrap().is_some();
            while self.read(Duration::ZERO) {}
            has_exited
        });
        self.child.wait().unwrap().exit_code()
    }

    fn is_mid_frame(&self) -> bool {
        const SYNCHRONISE: &[u8] = b"\x1b[?2026";
        memchr::memmem::rfind(&self.output, SYNCHRONISE)
            .is_some_and(|at| self.output.get(at + SYNCHRONISE.len()) != Some(&b'l'))
    }

    /// False once the terminal is closed or nothing comes in the time that is `left`.
    fn read(&mut self, left: Duration) -> bool {
        let Some((_, file)) = &mut self.terminal else { return false };
        if poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec::try_from(left).unwrap())) == Ok(0) {
            return false;
        }
        let mut buffer = [0; 1 << 16];
        let count = file.read(&mut buffer).unwrap_or(0);
        self.parser.process(&buffer[..count]);
        self.output.extend_from_slice(&buffer[..count]);
        // Every terminal answers this, and programs use the answer to mark the end of other replies.
        if memchr::memmem::find(&buffer[..count], b"\x1b[c").is_some() {
            _ = file.write_all(b"\x1b[?62;22c");
        }
        count > 0
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn is_answered(screen: &str, reply: &str) -> bool {
    screen.contains(reply) && !screen.contains("esc stop")
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

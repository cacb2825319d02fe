//! The host's terminal, which is not the user's.
//!
//! What is written to it goes to the log. Titles and notifications are passed on, and colour queries are answered.
//! Between `tui.stop()` and `tui.start()` it is lent to a front end, which copies bytes both ways.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::{Mutex, mpsc};

use super::{LONGEST_LOG, Link};

/// The OSC with which `js/screen-terminal.mjs` lends it to the terminal named, or takes it back.
const LEND: &str = "7717";
const CHUNK_BYTES: usize = 16 * 1024;
const WAITING_CHUNKS: usize = 16;
/// A terminal that takes nothing for this long has gone.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Pty {
    pub path: PathBuf,
    master: AsyncFd<OwnedFd>,
    is_light: AtomicBool,
    is_lent: AtomicBool,
    /// The output of the latest loan.
    lent: Mutex<Option<mpsc::Receiver<Vec<u8>>>>,
}

/// What a front end asks of it. Bytes are in Base64.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Request {
    Resemble {
        columns: u16,
        rows: u16,
        is_light: bool,
    },
    Write(String),
    /// Gives `null` once the loan is over.
    Read,
    /// The user has left a loan that is not over.
    Leave,
}

impl Pty {
    /// Gives the host's end too.
    pub(super) fn open() -> io::Result<(Arc<Self>, OwnedFd)> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let path = PathBuf::from(OsStr::from_bytes(pty::ptsname(&master, Vec::new())?.as_bytes()));
        let theirs = rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let (is_light, is_lent, lent) = Default::default();
        #[allow(unsafe_code, reason = "it owns the descriptor, and is never asked to give it up")]
        let master = unsafe { AsyncFd::register(master) }?;
        Ok((Arc::new(Self { path, master, is_light, is_lent, lent }), theirs))
    }

    pub(super) fn is_lent(&self) -> bool {
        self.is_lent.load(Ordering::Relaxed)
    }

    pub async fn serve(&self, request: &Value) -> Result<Value> {
        match Request::deserialize(request)? {
            Request::Resemble { columns, rows, is_light } => {
                self.is_light.store(is_light, Ordering::Relaxed);
                tcsetwinsize(&self.master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
            }
            Request::Write(typed) => {
                let mut rest = BASE64_STANDARD.decode(typed)?;
                while !rest.is_empty() {
                    let write = |master: &OwnedFd| Ok(rustix::io::write(master, &rest)?);
                    let written = self.master.async_io(Interest::WRITABLE, write).await?;
                    rest.drain(..written);
                }
            }
            Request::Leave => self.is_lent.store(false, Ordering::Relaxed),
            Request::Read => {
                if let Some(lent) = &mut *self.lent.lock().await {
                    return Ok(json!(lent.recv().await.map(|bytes| BASE64_STANDARD.encode(bytes))));
                }
            }
        }
        Ok(Value::Null)
    }

    /// Reads until the host and its children have gone.
    pub(super) async fn drain(self: Arc<Self>, mut log: File, link: Weak<Link>) {
        let (mut parser, mut chunk) = (Parser::<DefaultCharAccumulator>::new(), vec![0; CHUNK_BYTES]);
        let (mut loan, mut logged) = (None::<mpsc::Sender<Vec<u8>>>, 0);
        while let Ok(count @ 1..) =
            self.master.async_io(Interest::READABLE, |master| Ok(rustix::io::read(master, &mut chunk[..])?)).await
        {
            let mut rest = &chunk[..count];
            while !rest.is_empty() {
                let mut heard = Heard::default();
                let end = rest.iter().position(|byte| {
                    parser.advance(&mut heard, *byte);
                    heard.sign.is_some()
                });
                let piece;
                (piece, rest) = rest.split_at(end.map_or(rest.len(), |last| last + 1));
                let is_lent = self.is_lent();
                if let Some(borrower) = loan.as_ref().filter(|_| is_lent) {
                    if borrower.send_timeout(piece.to_vec(), PATIENCE).await.is_err() {
                        self.is_lent.store(false, Ordering::Relaxed);
                    }
                } else {
                    logged += heard.text.len() as u64;
                    if logged > LONGEST_LOG {
                        (logged, _) = (0, log.set_len(0));
                    }
                    _ = log.write_all(heard.text.as_bytes());
                }
                let (method, params) = match heard.sign {
                    Some(Sign::Return) => {
                        self.is_lent.store(false, Ordering::Relaxed);
                        loan = None;
                        continue;
                    }
                    _ if is_lent => continue,
                    Some(Sign::Lend(terminal)) => {
                        let (sender, receiver) = mpsc::channel(WAITING_CHUNKS);
                        loan = Some(sender);
                        *self.lent.lock().await = Some(receiver);
                        self.is_lent.store(true, Ordering::Relaxed);
                        ("act", json!({ "terminal": terminal, "what": "borrow" }))
                    }
                    Some(Sign::Title(title)) => ("setTitle", json!({ "title": title })),
                    Some(Sign::Notice(sequence)) => ("signal", json!(sequence)),
                    Some(Sign::Query(query)) => {
                        _ = rustix::io::write(
                            &self.master,
                            query.answer(self.is_light.load(Ordering::Relaxed)).as_bytes(),
                        );
                        continue;
                    }
                    None => continue,
                };
                if let Some(handler) = link.upgrade().map(|link| link.handler()) {
                    _ = handler.handle("show", json!({ "method": method, "params": params })).await;
                }
            }
            tokio::task::yield_now().await;
        }
    }
}

#[derive(Debug, PartialEq)]
enum Sign {
    Lend(u32),
    Return,
    Title(String),
    /// A sequence that draws nothing, fit to be sent on.
    Notice(String),
    Query(Query),
}

#[derive(Debug, PartialEq)]
enum Query {
    Foreground,
    Background,
    Scheme,
    Attributes,
}

impl Query {
    fn answer(&self, is_light: bool) -> String {
        let grey = |is_white| if is_white { "ffff/ffff/ffff" } else { "0000/0000/0000" };
        match self {
            Self::Foreground => format!("\x1b]10;rgb:{}\x1b\\", grey(!is_light)),
            Self::Background => format!("\x1b]11;rgb:{}\x1b\\", grey(is_light)),
            Self::Scheme => format!("\x1b[?997;{}n", 1 + u8::from(is_light)),
            Self::Attributes => "\x1b[?62;22c".to_owned(),
        }
    }
}

#[derive(Default)]
struct Heard {
    text: String,
    sign: Option<Sign>,
}

impl Perform for Heard {
    fn print(&mut self, character: char) {
        self.text.push(character);
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' | b'\t' => self.text.push(byte.into()),
            b'\x07' => self.sign = Some(Sign::Notice("\x07".to_owned())),
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, parts: &[&[u8]], _: bool) {
        let body = String::from_utf8_lossy(&parts.join(&b';')).replace(char::is_control, "");
        self.sign = match body.split_once(';').unwrap_or((&body, "")) {
            (LEND, terminal) => Some(terminal.parse().map_or(Sign::Return, Sign::Lend)),
            ("0" | "2", title) => Some(Sign::Title(title.to_owned())),
            ("10", "?") => Some(Sign::Query(Query::Foreground)),
            ("11", "?") => Some(Sign::Query(Query::Background)),
            // The answer to a query would arrive as typing.
            ("52", rest) if rest.ends_with('?') => None,
            ("99", rest) if rest.contains("p=?") => None,
            ("9" | "52" | "99" | "777", _) => Some(Sign::Notice(format!("\x1b]{body}\x1b\\"))),
            _ => None,
        };
    }

    fn csi_dispatch(&mut self, parameters: &Params, marks: &[u8], _: bool, action: u8) {
        self.sign = match (marks, parameters.iter().flatten().next().copied().unwrap_or(0), action) {
            (b"", 0, b'c') => Some(Sign::Query(Query::Attributes)),
            (b"?", 996, b'n') => Some(Sign::Query(Query::Scheme)),
            _ => None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_draws_nothing_is_passed_on() {
        let notice = |sequence: &str| Some(Sign::Notice(sequence.to_owned()));
        for (output, text, sign) in [
            ("\x1b[2J\x1b[Ha\x1b[31mb\r\n", "ab\n", None),
            ("\x1b]777;notify;Pi;Ready\x07", "", notice("\x1b]777;notify;Pi;Ready\x1b\\")),
            ("\x1b]0;a;b\x1b\\", "", Some(Sign::Title("a;b".into()))),
            ("\x1b]11;?\x07", "", Some(Sign::Query(Query::Background))),
            ("\x1b]11;red\x07", "", None),
            ("\x1b]52;c;?\x07", "", None),
            ("\x1b]7717;42\x07", "", Some(Sign::Lend(42))),
            ("\x1b]7717;\x07", "", Some(Sign::Return)),
        ] {
            let (mut parser, mut heard) = (Parser::<DefaultCharAccumulator>::new(), Heard::default());
            output.bytes().for_each(|byte| parser.advance(&mut heard, byte));
            assert_eq!((heard.text.as_str(), heard.sign), (text, sign), "{output:?}");
        }
    }
}

//! Picks the clipboard's packets out of the input.
//!
//! tmux hands a terminal's reply to the pane as typed keys. It may rewrite a packet's two ends as key reports, a binding
//! may swallow the opening, real keys come in between, and a change of pane leaves the start or the end of a packet on
//! its own. So while a reply is awaited, whatever looks like a piece of one is kept from the keys.

use std::time::{Duration, Instant};

use memchr::memmem;

use super::decoder::ESC;
use crate::os::clipboard::kitty::Packet;

/// `ESC ]` and `ESC \`, as they are and as tmux reports them when it takes them for chords with alt.
const OPENINGS: [&[u8]; 3] = [b"\x1b]5522;", b"\x1b[27;3;93~5522;", b"\x1b[93;3u5522;"];
const CLOSINGS: [&[u8]; 3] = [b"\x1b\\", b"\x1b[27;3;92~", b"\x1b[92;3u"];
const BARE_OPENING: &[u8] = b"5522;type=";
const NUMBER: &[u8] = b"5522;";

/// Nobody types this many of a packet's characters without a pause.
const LONGEST_TYPED: usize = 24;
/// Several times what a packet may hold.
const LONGEST_BODY: usize = 64 * 1024;
/// How long a few characters are held, to see whether they are the end of a packet.
const KEY_WAIT: Duration = Duration::from_millis(30);
/// A reply that pauses for longer may have gone to another pane, so what comes next may be typing.
pub const PAUSE: Duration = Duration::from_millis(500);
/// How long a slow link may halt in the middle of a packet's opening or closing.
const LINK_WAIT: Duration = Duration::from_secs(3);
/// A read cannot be called off, so its reply is looked out for until this long after the last sign of it.
const WATCH: Duration = Duration::from_secs(150);

/// What the bytes at hand start with.
pub enum Sifted {
    /// This many bytes of a reply, and the packet that they complete.
    Taken(usize, Option<Packet>),
    /// It is too early to say.
    Wait(Duration),
    /// Other input, which ends within this many bytes.
    Other(usize),
}

#[derive(Default)]
pub struct Packets {
    /// The id of the reply that has not ended yet, and when it was asked for or last seen.
    awaited: Option<(String, Instant)>,
    /// Of the packet that is open.
    body: Option<Vec<u8>>,
    /// When the last piece came, unless it ended its reply.
    last_piece: Option<Instant>,
}

impl Packets {
    pub fn expect(&mut self, id: String, now: Instant) {
        self.awaited = Some((id, now));
    }

    /// Whether more of a reply is on its way.
    pub fn is_flowing(&self, now: Instant) -> bool {
        self.last_piece.is_some_and(|last| now - last < PAUSE)
    }

    /// `bytes` is not empty, and its end came at `now`. With `last`, nothing has followed for as long as was asked.
    pub fn sift(&mut self, bytes: &[u8], last: bool, now: Instant) -> Sifted {
        if let Some(opening) = OPENINGS.iter().find(|opening| bytes.starts_with(opening)) {
            return self.open(opening.len(), now);
        }
        let is_flowing = self.is_flowing(now);
        if !is_flowing && self.awaited.as_ref().is_none_or(|(_, since)| now - *since > WATCH) {
            return Sifted::Other(bytes.len());
        }
        if let Some(closing) = CLOSINGS.iter().find(|closing| bytes.starts_with(closing)) {
            return Sifted::Taken(closing.len(), self.close(now));
        }
        if bytes.starts_with(BARE_OPENING) {
            return self.open(NUMBER.len(), now);
        }
        if OPENINGS.iter().chain(&CLOSINGS).any(|end| end.starts_with(bytes)) {
            return match bytes {
                _ if !last => Sifted::Wait(if is_flowing { LINK_WAIT } else { PAUSE }),
                [ESC] => Sifted::Other(1),
                _ => Sifted::Taken(bytes.len(), None),
            };
        }

        let text = &bytes[..memchr::memchr(ESC, bytes).unwrap_or(bytes.len())];
        let own = memmem::find(text, BARE_OPENING).unwrap_or(bytes.len());
        let (run, after) = bytes.split_at(bytes[..own].iter().take_while(|byte| is_in_packets(**byte)).count());
        let is_inside = is_flowing && self.body.is_some();
        if run.is_empty() {
            let resumes = |at: &usize| is_inside && is_in_packets(text[*at]) || BARE_OPENING.starts_with(&bytes[*at..]);
            return Sifted::Other((0..own.min(text.len())).find(resumes).unwrap_or(own));
        }
        if is_inside || run.len() > LONGEST_TYPED || CLOSINGS.iter().any(|closing| after.starts_with(closing)) {
            let body = self.body.get_or_insert_default();
            body.extend(run.iter().take(LONGEST_BODY - body.len()));
            self.last_piece = Some(now);
            return Sifted::Taken(run.len(), None);
        }
        if last || !CLOSINGS.iter().any(|closing| closing.starts_with(after)) {
            return Sifted::Other(own);
        }
        Sifted::Wait(if !after.is_empty() || BARE_OPENING.starts_with(run) { PAUSE } else { KEY_WAIT })
    }

    fn open(&mut self, length: usize, now: Instant) -> Sifted {
        (self.body, self.last_piece) = (Some(Vec::new()), Some(now));
        Sifted::Taken(length, None)
    }

    fn close(&mut self, now: Instant) -> Option<Packet> {
        self.last_piece = Some(now);
        let packet = Packet::parse(str::from_utf8(&self.body.take()?).ok()?)?;
        let id = self.awaited.take().map_or_else(|| packet.id.clone(), |(id, _)| id);
        self.awaited = (!packet.is_last() || id != packet.id).then_some((id, now));
        self.last_piece.take_if(|_| packet.is_last());
        Some(packet)
    }
}

fn is_in_packets(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=:;-_.".contains(&byte)
}

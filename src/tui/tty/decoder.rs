//! Turns the terminal's bytes into keys, pastes and replies, however the reads split them.
//!
//! Sequences are framed here, so that one the key parser does not know can never leak out as text.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use memchr::memmem;
use termina::escape::osc::{ColorOrQuery, DynamicColorNumber, Osc};
use termina::event::{KeyCode, KeyEventKind, Modifiers};
use termina::{Event, Parser};

use super::packets::{Packets, Sifted};
use crate::os::clipboard::kitty::Packet;
use crate::os::input::MOST_PROMPT_BYTES;
use crate::render::Appearance;
use crate::tui::{Key, Mouse};

pub const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// How long the rest of a sequence or of a bracketed paste may take to arrive.
const SEQUENCE_WAIT: Duration = Duration::from_millis(500);
/// The silence that ends a paste without brackets.
const BURST_WAIT: Duration = Duration::from_millis(50);
/// Nobody types this many keys in a row, each this soon after the last.
const BURST_READS: u32 = 3;
const BURST_GAP: Duration = Duration::from_millis(8);

#[derive(Clone, Debug, PartialEq)]
pub enum Received {
    Key(Key),
    Paste(String),
    PasteTooLarge,
    Mouse(Mouse),
    Focus(bool),
    Background(Appearance),
    Clipboard(Packet),
    /// The answer to `CSI c`, which shows that the terminal has read everything before it.
    Attributes,
}

#[derive(Clone, Copy, PartialEq)]
enum Pasting {
    No,
    Bracketed,
    Bare,
}

/// How many bytes were used, or how long to wait for more.
type Step = Result<usize, Duration>;

pub struct Decoder {
    pub packets: Packets,
    /// How long a lone ESC waits for the rest of a sequence before it counts as the key.
    escape_wait: Duration,
    unread: Vec<u8>,
    pasting: Pasting,
    paste: Vec<u8>,
    last_read: Option<Instant>,
    quick_reads: u32,
    wait: Option<Duration>,
    received: VecDeque<Received>,
}

impl Decoder {
    pub fn new(escape_wait: Duration) -> Self {
        Self {
            packets: Packets::default(),
            escape_wait,
            unread: Vec::new(),
            pasting: Pasting::No,
            paste: Vec::new(),
            last_read: None,
            quick_reads: 0,
            wait: None,
            received: VecDeque::new(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8], now: Instant) {
        let quick = self.last_read.replace(now).is_some_and(|last| now - last < BURST_GAP);
        self.quick_reads = if quick && bytes.iter().copied().all(is_text) { self.quick_reads + 1 } else { 0 };
        self.unread.extend_from_slice(bytes);
        self.decode(false);
        // One byte over the limit is enough to tell.
        self.paste.truncate(MOST_PROMPT_BYTES + 1);
    }

    /// After how much silence [`Self::time_out`] is due.
    pub fn wait(&self) -> Option<Duration> {
        self.wait
    }

    /// Settles what was waiting for more.
    pub fn time_out(&mut self) {
        self.decode(true);
        self.end_paste();
        self.wait = None;
    }

    pub fn pop(&mut self) -> Option<Received> {
        self.received.pop_front()
    }

    fn decode(&mut self, last: bool) {
        let mut unread = std::mem::take(&mut self.unread);
        let mut done = 0;
        self.wait = loop {
            let rest = &unread[done..];
            let step = match self.pasting {
                Pasting::Bracketed => self.bracketed(rest, last),
                Pasting::Bare if rest.is_empty() => Err(BURST_WAIT),
                Pasting::No if rest.is_empty() => break None,
                Pasting::Bare if is_text(rest[0]) => self.text(rest, last),
                _ => self.between_pastes(rest, last),
            };
            match step {
                Ok(length) => done += length,
                Err(wait) => break Some(wait),
            }
        };
        unread.drain(..done);
        self.unread = unread;
    }

    fn between_pastes(&mut self, bytes: &[u8], last: bool) -> Step {
        self.end_paste();
        match self.packets.sift(bytes, last, self.last_read.unwrap_or_else(Instant::now)) {
            Sifted::Taken(length, packet) => {
                self.received.extend(packet.map(Received::Clipboard));
                Ok(length)
            }
            Sifted::Wait(wait) => Err(wait),
            Sifted::Other(length) if is_text(bytes[0]) => self.text(&bytes[..length], last || length < bytes.len()),
            Sifted::Other(_) if bytes[0] == ESC => self.escape(bytes, last),
            Sifted::Other(_) => {
                self.parse(&bytes[..1], Modifiers::NONE);
                Ok(1)
            }
        }
    }

    fn bracketed(&mut self, bytes: &[u8], last: bool) -> Step {
        if let Some(end) = memmem::find(bytes, PASTE_END) {
            self.paste.extend_from_slice(&bytes[..end]);
            self.end_paste();
            return Ok(end + PASTE_END.len());
        }
        let marker = (1..PASTE_END.len()).find(|length| bytes.ends_with(&PASTE_END[..*length])).unwrap_or(0);
        let sure = bytes.len() - marker;
        self.paste.extend_from_slice(&bytes[..sure]);
        match if last { bytes.len() } else { sure } {
            0 => Err(SEQUENCE_WAIT),
            used => Ok(used),
        }
    }

    fn end_paste(&mut self) {
        let (pasting, paste) = (std::mem::replace(&mut self.pasting, Pasting::No), std::mem::take(&mut self.paste));
        if paste.len() > MOST_PROMPT_BYTES {
            self.received.push_back(Received::PasteTooLarge);
        } else if pasting != Pasting::No {
            let text = String::from_utf8_lossy(&paste);
            // With extended keys on, tmux can write a pasted line feed as ctrl+j.
            self.received.push_back(Received::Paste(text.replace("\x1b[106;5u", "\n").replace("\x1b[27;5;106~", "\n")));
        }
    }

    /// Text that arrives at once and goes on after a line break is a paste, whose breaks must not submit.
    fn text(&mut self, bytes: &[u8], last: bool) -> Step {
        let is_break = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let (run, after) = bytes.split_at(bytes.iter().take_while(|byte| is_text(**byte)).count());
        let in_burst = self.quick_reads >= BURST_READS;
        let text_start = run.iter().position(|byte| !is_break(byte));
        let line = &run[if in_burst { 0 } else { text_start.unwrap_or(run.len()) }..];
        let first_break = line.iter().position(is_break);
        let goes_on = first_break.is_some_and(|at| !line[at..].iter().all(is_break))
            || text_start.is_some_and(|start| start > 0 && first_break.is_some());
        if goes_on || self.pasting == Pasting::Bare || after.starts_with(PASTE_END) {
            self.pasting = Pasting::Bare;
            self.paste.extend_from_slice(run);
            return Ok(run.len());
        }
        if first_break.is_some() && after.is_empty() && !last {
            return Err(BURST_WAIT);
        }
        let is_cut = |tail: &[u8]| str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let cut = run.utf8_chunks().last().map(|chunk| chunk.invalid()).filter(|tail| is_cut(tail));
        let whole = run.len() - cut.filter(|_| after.is_empty() && !last).map_or(0, <[u8]>::len);
        run[..whole].utf8_chunks().for_each(|chunk| self.parse(chunk.valid().as_bytes(), Modifiers::NONE));
        if whole == 0 { Err(SEQUENCE_WAIT) } else { Ok(whole) }
    }

    fn escape(&mut self, bytes: &[u8], last: bool) -> Step {
        let length = match bytes[1..] {
            [] | [ESC] | [ESC, b'['] if !last => return Err(self.escape_wait),
            [b'[' | b'O' | b']' | b'P' | b'_'] if !last => return Err(self.escape_wait),
            // Some terminals write alt+arrow as ESC and the arrow.
            [ESC, b'[', b'A'..=b'D', ..] => {
                self.parse(&bytes[1..4], Modifiers::ALT);
                return Ok(4);
            }
            [] | [ESC, ..] => Some(1),
            [b'[', b'M', ..] => (bytes.len() >= 6).then_some(6),
            [b'[', b'[', ..] => (bytes.len() >= 4).then_some(4),
            [b'[', _, ..] => control_sequence_length(bytes),
            [b'O', _, ..] => Some(3),
            [b']', b'0'..=b'9', ..] | [b'P', b'0'..=b'9' | b'>' | b'!' | b'=', ..] | [b'_', b'G', ..] => {
                string_length(bytes)
            }
            [0x80..=0xff, ..] => {
                self.received.push_back(Received::Key(Key::ESCAPE));
                return Ok(1);
            }
            [_, ..] => {
                self.parse(&bytes[1..2], Modifiers::ALT);
                return Ok(2);
            }
        };
        match length {
            Some(length) => self.sequence(&bytes[..length]),
            None if !last => return Err(SEQUENCE_WAIT),
            None => {}
        }
        Ok(length.unwrap_or(bytes.len()))
    }

    fn sequence(&mut self, sequence: &[u8]) {
        match sequence {
            PASTE_START => self.pasting = Pasting::Bracketed,
            [ESC, b'[', b'?', .., b'c'] => self.received.push_back(Received::Attributes),
            [ESC, b'[', b'?' | b'>', ..] | [ESC, b'[', .., b'R'] | [ESC, b'P' | b'_', ..] => {}
            _ => self.parse(plain_key_report(sequence).as_ref().map_or(sequence, String::as_bytes), Modifiers::NONE),
        }
    }

    fn parse(&mut self, bytes: &[u8], extra: Modifiers) {
        let mut parser = Parser::default();
        parser.parse(bytes, false);
        let events = std::iter::from_fn(|| parser.pop()).filter_map(|event| convert(event, bytes, extra));
        // What follows the first event of a sequence is a tail that the parser gave up on.
        let is_sequence = bytes.first() == Some(&ESC);
        let is_key_report = matches!(bytes, [ESC, b'[', b'0'..=b'9', .., b'u']);
        let sound = |received: &Received| {
            !is_sequence || is_key_report || !matches!(received, Received::Key(key) if key.text().is_some())
        };
        self.received.extend(events.filter(sound));
    }
}

fn is_text(byte: u8) -> bool {
    matches!(byte, b'\t' | b'\n' | b'\r' | b' '..=b'~' | 0x80..)
}

/// A byte that cannot be part of the sequence ends it, and is left for what follows.
fn control_sequence_length(bytes: &[u8]) -> Option<usize> {
    let end = 2 + bytes[2..].iter().position(|byte| !(b' '..=b'?').contains(byte))?;
    Some(end + usize::from((b'@'..=b'~').contains(&bytes[end])))
}

/// OSC, DCS and APC end with BEL or `ESC \`. Any other control breaks them off.
fn string_length(bytes: &[u8]) -> Option<usize> {
    let end = 2 + bytes[2..].iter().position(u8::is_ascii_control)?;
    match bytes[end..] {
        [ESC] => None,
        [ESC, b'\\', ..] => Some(end + 2),
        [BEL, ..] => Some(end + 1),
        _ => Some(end),
    }
}

/// The two kinds of key report that the parser does not read, as ones that it does.
fn plain_key_report(sequence: &[u8]) -> Option<String> {
    let body = str::from_utf8(sequence).ok()?.strip_prefix("\x1b[")?;
    // xterm's modifyOtherKeys, which tmux uses too.
    if let Some((modifiers, code)) = body.strip_prefix("27;").and_then(|rest| rest.strip_suffix('~')?.split_once(';')) {
        return Some(format!("\x1b[{code};{modifiers}u"));
    }
    // A chord on a non-Latin layout, for which kitty also names the key on a Latin one.
    let (codes, modifiers) = body.strip_suffix('u')?.split_once(';')?;
    let [code, _, latin] = codes.split(':').collect::<Vec<_>>()[..] else { return None };
    (code.parse::<u32>().ok()? > 0x7f).then(|| format!("\x1b[{latin};{modifiers}u"))
}

fn convert(event: Event, bytes: &[u8], extra: Modifiers) -> Option<Received> {
    Some(match event {
        Event::Key(key) if key.kind == KeyEventKind::Release => return None,
        Event::Key(key) => Received::Key(match bytes {
            // One byte stands for several chords. These are the names that keymaps know them by.
            [0x08] => Key::new(KeyCode::Backspace, extra),
            [byte @ 0x1c..=0x1f] => {
                Key::new(KeyCode::Char(['\\', ']', '^', '-'][usize::from(byte - 0x1c)]), key.modifiers | extra)
            }
            _ if key.code == KeyCode::Char('_') && key.modifiers.contains(Modifiers::CONTROL) => {
                Key::new(KeyCode::Char('-'), key.modifiers)
            }
            _ if key.code == KeyCode::Char('\x08') => Key::new(KeyCode::Backspace, key.modifiers),
            _ => Key::new(key.code, key.modifiers | extra),
        }),
        Event::Mouse(mouse) => Received::Mouse(mouse),
        Event::FocusIn => Received::Focus(true),
        Event::FocusOut => Received::Focus(false),
        Event::Osc(Osc::ChangeDynamicColors(DynamicColorNumber::TextBackgroundColor, colors)) => match colors[..] {
            [ColorOrQuery::Color(color)] => {
                Received::Background(Appearance::of_background(color.red, color.green, color.blue))
            }
            _ => return None,
        },
        _ => return None,
    })
}

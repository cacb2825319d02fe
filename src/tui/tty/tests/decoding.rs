use std::time::{Duration, Instant};

use super::super::ESCAPE_WAIT;
use super::super::decoder::{Decoder, Received};

/// What comes of reads that are `gap` milliseconds apart, and of the silence after them.
pub fn decode<B: AsRef<[u8]>>(reads: impl IntoIterator<Item = B>, gap: u64) -> String {
    decode_with(Decoder::new(ESCAPE_WAIT), reads, gap)
}

pub fn decode_with<B: AsRef<[u8]>>(mut decoder: Decoder, reads: impl IntoIterator<Item = B>, gap: u64) -> String {
    play(&mut decoder, reads, gap)
}

pub fn play<B: AsRef<[u8]>>(decoder: &mut Decoder, reads: impl IntoIterator<Item = B>, gap: u64) -> String {
    let (mut now, gap) = (Instant::now(), Duration::from_millis(gap));
    for read in reads {
        if decoder.wait().is_some_and(|wait| wait <= gap) {
            decoder.time_out();
        }
        now += gap;
        decoder.feed(read.as_ref(), now);
    }
    decoder.time_out();
    let name = |received| match received {
        Received::Key(key) => key.to_string(),
        Received::Paste(text) => format!("<{text}>"),
        Received::Mouse(mouse) => format!("{:?}@{},{}", mouse.kind, mouse.column, mouse.row),
        Received::Clipboard(packet) => format!("{:?}", packet.status),
        other => format!("{other:?}"),
    };
    std::iter::from_fn(|| decoder.pop()).map(name).collect::<Vec<_>>().join(" ")
}

const SEQUENCES: &[(&str, &str)] = &[
    ("\x1b[A", "up"),
    ("\x1bOB", "down"),
    ("\x1b[1;5D", "ctrl+left"),
    ("\x1b\x1b[A", "alt+up"),
    ("\x1b[Z", "shift+tab"),
    ("\x1b[3~", "delete"),
    ("\x1bb", "alt+b"),
    ("\x1b\r", "alt+enter"),
    ("\x1b\x7f", "alt+backspace"),
    ("\x1b\x1d", "ctrl+alt+]"),
    ("\n", "ctrl+j"),
    ("\x08", "backspace"),
    ("\x1f", "ctrl+-"),
    ("\x1b[13;2u", "shift+enter"),
    ("\x1b[27;2;13~", "shift+enter"),
    ("\x1b[106;5u", "ctrl+j"),
    ("\x1b[27;5;106~", "ctrl+j"),
    ("\x1b[27;2;65~", "shift+a"),
    ("\x1b[27;6;80~", "ctrl+shift+p"),
    ("\x1b[112:80;6u", "ctrl+shift+p"),
    ("\x1b[99;133u", "ctrl+c"),
    ("\x1b[1089::99;5u", "ctrl+c"),
    ("\x1b[27u", "esc"),
    ("\x1b[57414u", "enter"),
    ("\x1b[97;1:3u", ""),
    ("\x1b[<64;10;5M", "ScrollUp@9,4"),
    ("\x1b[M *%", "Down(Left)@9,4"),
    ("\x1b[O", "Focus(false)"),
    ("\x1b]11;rgb:ffff/ffff/ffff\x1b\\", "Background(Light)"),
    ("\x1b]11;rgb:10/10/10\x07", "Background(Dark)"),
    ("\x1b[?62;22c", "Attributes"),
    ("\x1b[?997;1n", ""),
    ("\x1b[4;600;800t", ""),
    ("\x1b[=1;2z", ""),
    ("\x1b[=0u", ""),
    ("\x1bP>|kitty(0.41)\x1b\\", ""),
    ("\x1b_Gi=1;OK\x1b\\", ""),
    ("\x1b]5522;type=read:status=DONE\x1b\\", ""),
    ("語", "語"),
    ("\x1b[200~a\r\x1b[Ab\x1b[201~", "<a\r\x1b[Ab>"),
];

#[test]
fn a_sequence_means_the_same_wherever_a_slow_link_splits_it() {
    for (sequence, expected) in SEQUENCES {
        let bytes = sequence.as_bytes();
        for split in 0..bytes.len() {
            assert_eq!(decode([&bytes[..split], &bytes[split..]], 30), *expected, "{sequence:?} split at {split}");
        }
        assert_eq!(decode(bytes.chunks(1), 30), *expected, "{sequence:?} byte by byte");
        assert_eq!(decode([format!("\x01{sequence}\x01")], 0), format!("ctrl+a {expected} ctrl+a").replace("  ", " "));
    }
}

#[test]
fn escape_counts_as_the_key_once_nothing_follows() {
    assert_eq!(decode(["\x1b", "[", "A"], 100), "esc [ shift+a");
    assert_eq!(decode(["\x1b\x1b"], 0), "esc esc");
    assert_eq!(decode(["\x1b", "\x1b[<64;1;1M"], 10), "esc ScrollUp@0,0");
    assert_eq!(decode(["\x1b]", "\x1b[", "\x1bO", "\x1bP", "\x1b_"], 100), "alt+] alt+[ alt+shift+o alt+shift+p alt+_");
}

#[test]
fn a_paste_without_brackets_never_presses_enter() {
    let text = "first line\r\tsecond\r\rlast\r";
    for split in (0..text.len()).filter(|split| *split != "first line".len()) {
        let decoded = decode([&text[..split], &text[split..]], 30);
        assert!(
            !decoded.contains("enter") && decoded.ends_with("\r\tsecond\r\rlast\r>"),
            "split at {split}: {decoded:?}"
        );
    }
    assert_eq!(decode(["one", "\rtwo\rthree"], 30), "o n e <\rtwo\rthree>");
    assert_eq!(decode("abcd\ref\r".as_bytes().chunks(1), 1), "a b c d <\ref\r>");
    assert_eq!(decode(["a\r\nb"], 0), "<a\r\nb>");
}

#[test]
fn enter_after_typing_is_enter() {
    assert_eq!(decode(["h", "i", "\r", "x"], 20), "h i enter x");
    assert_eq!(decode(["hi", "\r", "x"], 1), "h i enter x");
    assert_eq!(decode(["hi\r"], 0), "h i enter");
    assert_eq!(decode(["hi\r\x04"], 0), "h i enter ctrl+d");
}

#[test]
fn a_lost_end_does_not_lock_the_input() {
    assert_eq!(decode(["\x1b[200~one\rtwo", "x"], 600), "<one\rtwo> x");
    assert_eq!(decode(["\x1b[200~one\x1b[20", "x"], 600), "<one> x");
    assert_eq!(decode(["\x1b[200~one", "\r\x1b[201~"], 600), "<one> <\r>");
    assert_eq!(decode(["\x1b]11;rgb:ff", "x"], 600), "x");
    assert_eq!(decode(["\x1b]11;rgb:ff\x03"], 0), "ctrl+c");
    assert_eq!(decode(["\x1b[1;\x03"], 0), "ctrl+c");
}

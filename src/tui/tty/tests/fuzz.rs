//! Generated and damaged terminal input.

use std::time::Instant;

use proptest::collection::vec;
use proptest::prelude::*;

use super::super::ESCAPE_WAIT;
use super::super::decoder::Decoder;
use super::decoding::{decode, play};
use crate::mutation::{cuts, mutated, one_of, text_from};

const PARAMETERS: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "5",
    "9",
    "13",
    "27",
    "32",
    "64",
    "97",
    "127",
    "255",
    "256",
    "1089",
    "55296",
    "57414",
    "65535",
    "1114112",
    "4294967296",
    ";",
    ";",
    ";",
    ";",
    ":",
    ":",
    " ",
    "$",
];
const PIECES: &[&str] = &[
    "\x1b",
    "\x1b[",
    "\x1b]",
    "\x1bO",
    "\x1b\\",
    "\x07",
    "\x1b[200~",
    "\x1b[201~",
    "\x1b[M",
    "\x1b]5522;",
    "5522;type=",
    "\x1b[27;3;92~",
    "\r",
    "\n",
    "\0",
    ";",
    "語",
];
/// Too far apart for a paste without brackets, and too close for any wait to run out.
const BRIEFLY: u64 = 10;

/// A control sequence or string that is framed correctly, whatever it means.
fn report() -> impl Strategy<Value = String> {
    let control = ("[<?>=]?", text_from(PARAMETERS, 6), "[u~mMcRn]|[@-Z^-~]")
        .prop_map(|(private, parameters, last)| format!("\x1b[{private}{parameters}{last}"))
        .prop_filter("it is the start of a longer one", |sequence| sequence != "\x1b[M");
    let string = ("\\]1[01];(rgb:|#)|\\][0-9]|P[1>]|_G", "[0-9a-f/;?é]{0,14}", one_of(&["\x07", "\x1b\\"]))
        .prop_map(|(opening, body, end)| format!("\x1b{opening}{body}{end}"));
    prop_oneof![4 => control, 1 => string]
}

fn input() -> impl Strategy<Value = Vec<u8>> {
    let packet = "\x1b\\]5522;type=read:status=(OK|DATA|DONE):id=(a|b);[A-Z=]{0,30}\x1b\\\\";
    let paste = "\x1b\\[200~[a\r\x1b語]{0,5}\x1b\\[201~";
    let item = prop_oneof![4 => report(), 3 => "\x1b?[\0-\x7f語😀]", 1 => "\x1bO[A-Z]", 1 => packet, 1 => paste];
    mutated(vec(item, 0..8).prop_map(|items| items.concat().into_bytes()), PIECES)
}

proptest! {
    #[test]
    fn typing_works_again_after_any_input(bytes in input(), cuts in cuts(), gap in 0..700_u64, awaits_clipboard: bool) {
        let mut decoder = Decoder::new(ESCAPE_WAIT);
        if awaits_clipboard {
            decoder.packets.expect("a".into(), Instant::now());
        }
        play(&mut decoder, cuts.of_bytes(&bytes), gap);
        prop_assert_eq!(play(&mut decoder, ["x"], 60_000), "x");
    }

    #[test]
    fn where_reads_end_changes_nothing(bytes in input(), cuts in cuts()) {
        // Only timing tells typed lines from pasted ones, and keys from the pieces of a packet.
        let mut bytes: Vec<u8> = bytes.into_iter().filter(|byte| !b"\r\n".contains(byte)).collect();
        for marker in ["5522;", "[201~"] {
            bytes = bstr::ByteSlice::replace(&bytes[..], marker, "x");
        }
        prop_assert_eq!(decode(cuts.of_bytes(&bytes), BRIEFLY), decode([&bytes[..]], BRIEFLY), "{:?}", bstr::BStr::new(&bytes));
    }

    #[test]
    fn a_report_is_one_event_at_most_and_leaves_its_neighbours_alone(report in report(), cuts in cuts()) {
        let decoded = decode(cuts.of_bytes(format!("a{report}語").as_bytes()), BRIEFLY);
        let events: Vec<&str> = decoded.split(' ').collect();
        let is_key_report = report.ends_with(['u', '~']);
        let is_text = |event: &str| event.chars().count() == 1;
        prop_assert!(
            matches!(events[..], ["a", "語"]) || matches!(events[..], ["a", event, "語"] if is_key_report || !is_text(event)),
            "{events:?}"
        );
    }

    #[test]
    fn a_paste_arrives_as_it_was_copied(text in text_from(PIECES, 12), cuts in cuts()) {
        let text = text.replace("\x1b[201~", "\x1b[201");
        let typed = format!("\x1b[200~{text}\x1b[201~\r");
        prop_assert_eq!(decode(cuts.of_bytes(typed.as_bytes()), BRIEFLY), format!("<{text}> enter"));
    }
}

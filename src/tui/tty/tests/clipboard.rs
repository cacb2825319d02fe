use std::time::Instant;

use super::super::ESCAPE_WAIT;
use super::super::decoder::Decoder;
use super::decoding::decode_with;

const ENDS: [(&str, &str); 5] = [
    ("\x1b]", "\x1b\\"),
    ("\x1b[27;3;93~", "\x1b[27;3;92~"),
    ("\x1b[93;3u", "\x1b[92;3u"),
    ("\x1b[93;3u", "\x1b\\"),
    ("", "\x1b\\"),
];
const BEGUN: &str = "5522;type=read:status=OK:id=p1";
const DATA: &str = "5522;type=read:status=DATA:id=p1:mime=aW1hZ2UvcG5n;AQID";
const DONE: &str = "5522;type=read:status=DONE:id=p1";

fn awaiting<B: AsRef<[u8]>>(reads: impl IntoIterator<Item = B>, gap: u64) -> String {
    let mut decoder = Decoder::new(ESCAPE_WAIT);
    decoder.packets.expect("p1".into(), Instant::now());
    decode_with(decoder, reads, gap)
}

#[test]
fn packets_and_the_keys_among_them_come_through_however_they_are_split_and_rewritten() {
    for (open, close) in ENDS {
        let input =
            format!("{open}{BEGUN}{close}a \x1b[D{open}{DATA}{close}é5{open}{DATA}{close}\r{open}{DONE}{close}z");
        let (bytes, expected) =
            (input.as_bytes(), "Begun a space left Data([1, 2, 3]) é 5 Data([1, 2, 3]) enter Done z");
        for split in 0..bytes.len() {
            assert_eq!(awaiting([&bytes[..split], &bytes[split..]], 20), expected, "{open:?} split at {split}");
        }
        assert_eq!(awaiting(bytes.chunks(1), 20), expected, "{open:?} byte by byte");
    }
}

#[test]
fn a_halt_anywhere_in_a_reply_types_nothing() {
    for (open, close) in &ENDS[..4] {
        let (first, input) = (format!("{open}{BEGUN}{close}"), format!("{open}{DATA}{close}{open}{DONE}{close}"));
        for split in 1..input.len() {
            let decoded = awaiting([&format!("{first}{}", &input[..split]), &input[split..]], 900);
            assert_eq!(decoded, "Begun Data([1, 2, 3]) Done", "{open:?} halted at {split}");
        }
    }
}

#[test]
fn what_a_change_of_pane_leaves_of_a_packet_types_nothing() {
    let whole = format!("\x1b]{DATA}{}\x1b\\", "AQID".repeat(20));
    for cut in 2..whole.len() - 1 {
        let (start, end) = whole.split_at(cut);
        let decoded = awaiting([format!("{end}\x1b]{DONE}\x1b\\")], 0);
        assert!(decoded == "Done" || decoded == format!("Data({:?}) Done", [1, 2, 3].repeat(21)), "{cut}: {decoded}");
        assert_eq!(awaiting([start, "h", "i", "\x1b"], 900), "h i esc", "up to {cut}");
    }
    assert_eq!(awaiting(["AQID".repeat(20)], 0), "");
}

#[test]
fn a_report_inside_a_packet_leaves_it_whole() {
    let (start, end) = DATA.split_at(DATA.len() - 2);
    assert_eq!(awaiting([format!("\x1b]{start}\x1b[O{end}\x1b\\")], 0), "Focus(false) Data([1, 2, 3])");
    assert_eq!(awaiting([format!("\x1b]{start}x{end}\x1b\\")], 0), "Damaged");
}

#[test]
fn text_that_looks_like_a_packet_is_text_when_pasted_or_when_none_is_due() {
    assert_eq!(awaiting([format!("\x1b[200~{DONE}\x1b[201~")], 0), format!("<{DONE}>"));
    let after = awaiting([format!("\x1b]{DONE}\x1b\\"), "a".repeat(30)], 1);
    assert_eq!(after, format!("Done{}", " a".repeat(30)));
}

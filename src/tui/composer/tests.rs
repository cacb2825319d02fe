use ratatui::layout::Position;

use super::history::History;
use crate::protocol::{Command, Message, Snapshot};
use crate::tui::rig::Rig;
use crate::tui::{MouseButton, MouseKind};
use crate::view::script::page;

const FAMILY: &str = "👨‍👩‍👧";
const VIM: &[(&str, &str)] = &[(".pim/settings.json", r#"{"keymap": "vim"}"#)];

/// `|` marks the caret, and `<name>` in `keys` is a key that types nothing.
fn edit(rig: &mut Rig, before: &str, keys: &str) -> String {
    rig.cx().set_draft(&before.replace('|', ""));
    rig.cx().draft.editor.move_to(before.find('|').unwrap());
    for part in keys.split_inclusive('>') {
        match part.rsplit_once('<').filter(|(_, name)| name.len() > 1 && name.ends_with('>')) {
            Some((text, name)) => rig.type_text(text).press(name.trim_end_matches('>')),
            None => rig.type_text(part),
        };
    }
    let editor = &rig.cx().draft.editor;
    format!("{}|{}", &editor.text()[..editor.caret()], &editor.text()[editor.caret()..])
}

#[tokio::test]
async fn the_editing_keys_work_as_in_a_shell() {
    let cases = [
        ("one two|", "<ctrl+w>", "one |"),
        ("src/main.rs|", "<alt+backspace><alt+backspace>", "src/main|"),
        ("|one two", "<alt+d>", "| two"),
        ("one two|", "<alt+b><ctrl+left><alt+f>", "one| two"),
        ("a\nb|c", "<ctrl+u>", "a\n|c"),
        ("a\n|c", "<ctrl+u>", "a|c"),
        ("a|b\nc", "<ctrl+k><ctrl+k>", "a|c"),
        ("a\nb|c\nd", "<ctrl+a>1<ctrl+e>2", "a\n1bc2|\nd"),
        ("a|b", "<ctrl+d>", "a|"),
        ("one two three|", "<ctrl+w><ctrl+w><ctrl+y><ctrl+y>", "one two threetwo three|"),
        ("one two|", "<ctrl+w><left><ctrl+w><ctrl+y><alt+y>", "two| "),
        ("|", "one two<ctrl+->", "one|"),
        ("|", "one two<ctrl+-><ctrl+-><alt+->", "one|"),
        ("kept|", "<ctrl+c><ctrl+->", "kept|"),
        ("|a-b\nc-d", "<ctrl+]>-<ctrl+]>-", "a-b\nc|-d"),
        ("a-b-c|", "<ctrl+alt+]>a<ctrl+]>z!", "!|a-b-c"),
        ("a|", "<shift+enter>b<ctrl+j>c\\<enter>", "a\nb\nc\n|"),
        ("long line|\nab\nlong line", "<left><down><down>", "long line\nab\nlong lin|e"),
        ("a|b", "<up>", "|ab"),
        ("why|", "?", "why?|"),
    ];
    for (before, keys, after) in cases {
        assert_eq!(edit(&mut Rig::new(40, 20), before, keys), after, "{before:?} {keys}");
    }
}

#[tokio::test]
async fn editing_goes_by_grapheme_and_the_cursor_is_at_the_caret() {
    for (grapheme, width) in [(FAMILY, 2), ("e\u{301}", 1), ("語", 2), ("🇯🇵", 2), ("❤\u{fe0f}", 2), ("\t", 3)]
    {
        let mut rig = Rig::new(40, 20);
        assert_eq!(edit(&mut rig, &format!("a{grapheme}{grapheme}|"), "<backspace>"), format!("a{grapheme}|"));
        assert_eq!(rig.canvas().cursor, Some(Position::new(2 + width, 17)), "{grapheme}");
        assert_eq!(edit(&mut rig, &format!("|{grapheme}{grapheme}b"), "<right><delete>"), format!("{grapheme}|b"));
        assert_eq!(edit(&mut rig, &format!("{grapheme}\nx|"), "<up><end><left>"), format!("|{grapheme}\nx"));
    }
}

#[tokio::test]
async fn a_long_draft_scrolls_and_holds_still_while_it_is_edited() {
    let mut rig = Rig::new(30, 15);
    rig.cx().set_draft(&(1..=20).map(|number| format!("row {number}")).collect::<Vec<_>>().join("\n"));
    let caret = rig.press("up up up").canvas().cursor.unwrap();
    assert_eq!(rig.type_text("!").canvas().cursor, Some(Position { x: caret.x + 1, ..caret }));
    assert!(rig.screen().contains("row 17!\n row 18\n row 19\n row 20\n── 20 lines"), "{}", rig.screen());
    rig.mouse(MouseKind::Down(MouseButton::Left), 4, caret.y + 1).type_text("*");
    assert!(rig.cx().draft().contains("row* 18"));
}

#[tokio::test]
async fn a_large_paste_is_folded_moves_as_one_and_is_sent_in_full() {
    let pasted = "line\r\n".repeat(30);
    let mut rig = Rig::new(60, 20);
    rig.type_text("see ").paste(&pasted).type_text("!");
    assert!(rig.screen().contains("see [paste #1: 30 lines]!"));
    assert_eq!(rig.press("left backspace").cx().draft(), "see !");
    rig.press("ctrl+- left").type_text("this ").press("ctrl+k ctrl+y enter");
    let [Command::Prompt { input, .. }] = rig.sent() else { panic!("{:?}", rig.sent()) };
    assert_eq!(input.text, format!("see this {}!", "line\n".repeat(30)));
}

#[tokio::test]
async fn up_and_down_go_through_earlier_prompts_and_keep_the_draft() {
    let mut rig = Rig::new(40, 20);
    rig.type_text("one").press("enter").paste("two\nlines").press("enter").type_text("one").press("enter");
    rig.type_text("draft");
    let seen = ["up", "up", "up", "down", "down"].map(|key| rig.press(key).cx().draft());
    assert_eq!(seen, ["one", "two\nlines", "two\nlines", "one", "draft"]);
}

#[tokio::test]
async fn only_an_untouched_offer_makes_way() {
    for (keys, after) in [("/ x", "/x"), ("end /", "src/"), ("x backspace /", "src/"), ("left /", "sr/c")] {
        let mut rig = Rig::new(40, 20);
        rig.cx().draft.offer("src".into());
        assert_eq!(rig.press(keys).cx().draft(), after, "{keys}");
    }
    let mut rig = Rig::new(40, 20);
    ["one", "two"].into_iter().for_each(|prompt| rig.cx().draft.offer(prompt.into()));
    assert_eq!(rig.cx().draft(), "two");
    rig.cx().draft.offer("".into());
    assert_eq!(rig.cx().draft(), "");
    assert_eq!(rig.press("ctrl+-").cx().draft(), "two");
    rig.cx().draft.offer("three".into());
    assert_eq!(rig.press("/").cx().draft(), "three\n\ntwo/");
}

#[test]
fn history_is_kept_by_folder_survives_damage_and_stays_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let (file, history) = (folder.path().join("history.jsonl"), || History::new(folder.path()));
    std::fs::write(&file, b"\xff not json\n").unwrap();
    for (text, cwd) in [("old", "/a"), ("elsewhere", "/b"), ("new\nlines", "/a")] {
        history().save(text, cwd.as_ref()).unwrap();
    }
    assert_eq!(history().prompts(Some("/a".as_ref())), ["new\nlines", "old"]);
    assert_eq!(history().prompts(None), ["new\nlines", "elsewhere", "old"]);
    (0..30).for_each(|number| history().save(&format!("{number}{}", " ".repeat(90_000)), "/a".as_ref()).unwrap());
    assert!(file.metadata().unwrap().len() < 2_000_000 && history().prompts(None)[0].starts_with("29"));
}

#[test]
fn a_long_unsent_text_has_a_file_for_as_long_as_the_history_reaches_back() {
    let folder = tempfile::tempdir().unwrap();
    let (history, cwd) = (|| History::new(folder.path()), "/a".as_ref());
    let fill = |count| (0..count).for_each(|_| history().save(&"x".repeat(90_000), cwd).unwrap());
    let (old, new) = ("old ".repeat(1_000_000), "new ".repeat(1_000_000));
    history().save_unsent(&old, cwd).unwrap();
    assert!(history().prompts(Some(cwd)) == [old]);
    fill(20);
    history().save_unsent(&new, cwd).unwrap();
    fill(5);
    assert!(history().prompts(Some(cwd))[1..] == [new]);
    assert_eq!(std::fs::read_dir(folder.path().join("unsent")).unwrap().count(), 1);
}

#[tokio::test]
async fn normal_mode_has_counts_motions_operators_and_text_objects() {
    let cases = [
        ("|one two.three four", "2w", "one two|.three four"),
        ("|one two.three four", "2Wb", "one two.|three four"),
        ("|one two", "ee", "one tw|o"),
        ("  one |two", "0$^", "  |one two"),
        ("|a\nb\nc", "Gk", "a\n|b\nc"),
        ("a\nb\n|c", "ggj", "a\n|b\nc"),
        ("|a,b,c,d", "f,;;,", "a,b|,c,d"),
        ("|ab,cd,e", "t,;", "ab,c|d,e"),
        ("|f(a(b))", "%", "f(a(b)|)"),
        ("|a\nb\n\nc", "}", "a\nb\n|\nc"),
        ("|one two three", "d2w", "|three"),
        ("|a b c d e", "2d2w", "|e"),
        ("one |two\nthree", "dw", "one| \nthree"),
        ("|one two", "cwX<esc>", "|X two"),
        ("one |two", "db", "|two"),
        ("|one two", "de", "| two"),
        ("o|ne, two", "dt,", "o|, two"),
        ("o|ne two", "D", "|o"),
        ("a\n|b\nc", "dd", "a\n|c"),
        ("a\n|b\nc", "9dd", "|a"),
        ("a\n|b\nc\nd", "dj", "a\n|d"),
        ("a\n|b\nc", "ccx<esc>", "a\n|x\nc"),
        ("|abcd", "2xp", "ca|bd"),
        ("|a\nb", "yyjp", "a\nb\n|a"),
        ("|a\nb", "ddP", "|a\nb"),
        ("one t|wo three", "diw", "one | three"),
        ("one t|wo three", "daw", "one |three"),
        ("one t|wo", "daw", "on|e"),
        ("say \"h|i\" now", "ci\"yo<esc>", "say \"y|o\" now"),
        ("f(a, (|b), c)", "da(", "f(a, |, c)"),
        ("|f(a)", "dib", "f(|)"),
        ("a\n\n|b\nc\n\nd", "dap", "a\n\n|d"),
        ("|abc", "2rx", "x|xc"),
        ("|ab", "3rx", "|ab"),
        ("|ab cd", "~wgUiw", "Ab |CD"),
        ("|a\n  b", "J", "a| b"),
        ("|a\nb", ">j", "  |a\n  b"),
        ("|ab", "Ax<esc>Iy<esc>", "|yabx"),
        ("|a", "ob<esc>Oc<esc>", "a\n|c\nb"),
        ("|", "3ia<esc>", "aa|a"),
        ("|one two three", "cwa b<esc>u", "|one two three"),
        ("|one two", "dwu<ctrl+r>", "|two"),
        ("|a b c d", "dw2.", "|d"),
        ("|one two", "ciwx<esc>w.", "x |x"),
        ("|one two", "d<esc>w", "one |two"),
        ("|one two", "dzq", "|one two"),
        ("o|ne two", "vlld", "o|two"),
        ("one t|wo", "viwU", "one |TWO"),
        ("a|bcd", "vlohc-<esc>", "|-d"),
        ("|a\nb\nc", "Vjd", "|c"),
        ("|one two", "yiwwviwp", "one on|e"),
        ("|", ":", "/|"),
        ("|👨‍👩‍👧e\u{301}x", "2x", "|x"),
    ];
    for (before, keys, after) in cases {
        let mut rig = Rig::with_files(40, 20, VIM);
        assert_eq!(edit(rig.press("esc"), before, keys), after, "{before:?} {keys}");
    }
}

#[tokio::test]
async fn escape_leaves_insert_mode_before_it_stops_a_run_and_sending_goes_back_to_it() {
    let mut rig = Rig::with_files(60, 20, VIM);
    rig.change_state(|state| state.running = true).type_text("fix the test").press("esc");
    assert!(rig.sent().is_empty());
    rig.type_text("vb").snapshot("vim-visual");
    assert_eq!(rig.press("ctrl+c").settle().await.copied().as_deref(), Some("test"));
    assert!(matches!(rig.press("esc").sent(), [Command::ClearQueue, Command::Abort]));
    assert!(rig.press("enter").screen().contains("INSERT"));
    assert_eq!(rig.press("esc k").cx().draft(), "fix the test");
}

#[tokio::test]
async fn a_selection_is_copied_with_its_folded_paste_in_full() {
    let (mut rig, log) = (Rig::with_files(60, 20, VIM), "line\n".repeat(20));
    rig.type_text("see ").paste(&log).type_text("ok").press("esc").type_text("0wv$");
    assert_eq!(rig.press("ctrl+c").settle().await.copied(), Some(log + "ok"));
}

#[tokio::test]
async fn a_skill_in_a_resumed_session_is_recalled_as_it_was_typed() {
    let mut rig = Rig::new(60, 20);
    let recent = page(0, [Message::user("<skill name=\"fix\">\nBe brief.\n</skill>\n\nthe test")]);
    rig.show(Snapshot { recent, ..Snapshot::default() });
    assert_eq!(rig.press("up").cx().draft(), "/skill:fix the test");
}

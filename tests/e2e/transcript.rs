//! The transcript and its themes in the real program, on a pseudo-terminal.

use vt100::{Cell, Color};

use crate::support::*;

/// The cell where `text` starts, in a row of narrow characters.
fn cell<'a>(terminal: &'a Pty, text: &str) -> Option<&'a Cell> {
    let find = |(y, row): (usize, String)| Some((y as u16, row[..row.find(text)?].chars().count() as u16));
    let (y, x) = terminal.screen().rows(0, u16::MAX).enumerate().find_map(find)?;
    terminal.screen().cell(y, x)
}

fn wait_for_colour(terminal: &mut Pty, text: &str, colour: Color) {
    let has_it = |terminal: &Pty| cell(terminal, text).is_some_and(|cell| cell.fgcolor() == colour);
    terminal.wait_until(&format!("{text} in {colour:?}"), has_it);
}

#[test]
fn a_fix_shows_its_failure_its_diff_and_its_summary() {
    let home = Home::new();
    home.write("cart.py", "def total(price, percent):\n    return price * (1 - percent)\n");
    let edits = json!([{"oldText": "- percent)", "newText": "- percent / 100)"}]);
    home.server.script([
        Reply::bash("seq 30; echo Assertion''Error: -1800; seq 30; exit 1"),
        Reply::call("edit", json!({"path": "cart.py", "edits": edits})),
        Reply::text("## Fixed\n\n```python\nimport cart\n```\n").chunked(3),
    ]);
    let mut terminal = home.terminal(&["Fix it"]);
    terminal.wait_for("· cart.py +1 -1");
    let screen = terminal.text();
    for part in
        ["exit 1", "│ AssertionError: -1800", "… 60 more lines", "Edit: cart.py +1 -1\n", "2 +     return price"]
    {
        assert!(screen.lines().any(|line| format!("{}\n", line.trim_end()).contains(part)), "no {part:?} in\n{screen}");
    }
    assert!(!screen.contains("##") && !screen.contains("```"), "{screen}");
    assert!(cell(&terminal, "/ 100").unwrap().inverse());
    wait_for_colour(&mut terminal, "import cart", Color::Idx(5));
}

#[test]
fn a_reply_that_breaks_off_and_is_retried_shows_once_now_and_after_a_resume() {
    let home = Home::new();
    home.server.script([Reply::text("A fragment").finish(Finish::Cut), Reply::text("The answer")]);
    for arguments in [["Ask"], ["-c"]] {
        let mut terminal = home.terminal(&arguments);
        terminal.wait_for("The answer");
        assert!(!terminal.text().contains("fragment") && !terminal.text().contains('✗'), "{}", terminal.text());
        terminal.wait_for_no("esc stop");
        terminal.quit();
    }
}

#[test]
fn escapes_in_a_reply_or_in_output_never_reach_the_terminal() {
    let home = Home::new();
    home.server.script([
        Reply::bash(r"printf 'a\033]52;c;aGk=\007b\033]0;taken\007c'; exit 1"),
        Reply::text("d\x1b]52;c;aGk=\x07\x1b]0;taken\x07 [e](https://example.com/&#27;]0;taken&#7;)"),
    ]);
    let mut terminal = home.terminal(&["Go"]);
    terminal.wait_for("Done in");
    assert!(terminal.text().contains("│ abc"), "{}", terminal.text());
    terminal.quit();
    assert!(terminal.text().contains("d␛]52"), "the transcript is left behind:\n{}", terminal.text());
    assert!(!terminal.wrote("\x1b]52") && !terminal.wrote("\x1b]0;taken"));
}

#[test]
fn a_users_theme_colours_the_reply_and_a_broken_one_is_named() {
    let home = Home::new();
    home.server.script([Reply::text("# Title"), Reply::text("# Title")]);
    home.write("~/.pim/themes/mine.toml", "[palette]\nheading = 208\n");
    wait_for_colour(&mut home.terminal(&["--use-theme", "mine", "Hi"]), "Title", Color::Idx(208));

    home.write("~/.pim/themes/mine.toml", "[palette]\nheading = 'orangish'\n");
    let mut terminal = home.terminal(&["--use-theme", "mine", "Hi"]);
    wait_for_colour(&mut terminal, "Title", Color::Idx(12));
    terminal.wait_for("mine.toml:2:");
}

#[test]
fn with_no_color_no_cell_has_one() {
    let home = Home::new().with_env("NO_COLOR", "1");
    home.server.script([Reply::bash("exit 3"), Reply::text("# Title\n```python\nimport os\n```")]);
    let mut terminal = home.terminal(&["Go"]);
    terminal.wait_for("Done in");
    assert!(terminal.text().contains("✗ Bash: exit 3"), "{}", terminal.text());
    let (rows, columns) = terminal.screen().size();
    let cells = (0..rows.get())
        .flat_map(|y| (0..columns.get()).map(move |x| (y, x)))
        .filter_map(|(y, x)| terminal.screen().cell(y, x));
    assert!(cells.flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]).all(|colour| colour == Color::Default));
}

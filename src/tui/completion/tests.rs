use serde_json::json;

use crate::protocol::{Command, Event, SlashCommand, SlashSource};
use crate::tui::rig::Rig;

const FILES: [(&str, &str); 5] = [
    ("shop/shop/cart.py", "import math\n\ndef total(items):\n\treturn sum(items)\n"),
    ("shop/shop/card.py", "PIN = 4\n"),
    ("shop/tests/test_cart.py", ""),
    ("shop/my notes/plan.md", ""),
    ("shop/.hidden/secret.txt", ""),
];

async fn started() -> Rig {
    let mut rig = Rig::with_files(100, 24, &FILES);
    let command = |name: &str, description: &str, source| SlashCommand {
        name: name.into(),
        description: description.into(),
        argument_hint: "[path]".into(),
        source,
        ..SlashCommand::default()
    };
    let commands = vec![
        command("export", "Save this session", SlashSource::Feature),
        command("skill:mocking", "Write a model of a server", SlashSource::Skill),
    ];
    rig.answer(move |asked| matches!(asked, Command::SlashCommands).then(|| commands.clone().into()));
    rig.press("left").settle().await;
    rig
}

/// The names in the list, from the caret upward.
fn offered(rig: &mut Rig) -> Vec<String> {
    let screen = rig.screen();
    let rows =
        screen.lines().skip_while(|row| !row.contains("tab insert")).skip(1).take_while(|row| !row.starts_with('─'));
    let name = |row: &str| row.trim_start_matches([' ', '▸', '/']).split("  ").next().unwrap().to_owned();
    rows.map(name).filter(|name| !name.starts_with('│')).collect::<Vec<_>>().into_iter().rev().collect()
}

fn prompts(rig: &mut Rig) -> Vec<String> {
    let text = |command: &Command| json!(command)["input"]["text"].as_str().map(str::to_owned);
    rig.sent().iter().filter_map(text).collect()
}

#[tokio::test]
async fn the_best_file_is_next_to_the_caret_with_its_letters_marked() {
    let mut rig = started().await;
    let caret_row = rig.canvas().cursor.unwrap().y;
    rig.type_text("Explain @car").settle().await.press("up").settle().await.snapshot("complete-file");
    assert_eq!(offered(&mut rig), ["card.py", "cart.py", "test_cart.py"]);
    let (canvas, accent) = (rig.canvas(), rig.cx().theme.style("match").fg);
    assert_eq!(canvas.cursor.unwrap().y, caret_row);
    let row = (0..40).map(|x| &canvas.buffer[(x, caret_row - 2)]);
    assert_eq!(String::from_iter(row.filter(|cell| Some(cell.fg) == accent).map(|cell| cell.symbol())).trim(), "car");
}

#[tokio::test]
async fn keys_complete_what_is_typed_even_before_it_is_ranked() {
    for (typed, keys, draft) in [
        ("See @cart", "tab", "See @shop/cart.py"),
        ("See @cart", "enter", "See @shop/cart.py"),
        ("See @cart", "tab a n d", "See @shop/cart.py and"),
        ("See @cart", "enter space a", "See @shop/cart.py a"),
        ("See @cart", "tab ,", "See @shop/cart.py,"),
        ("See @cart", "tab left right i", "See @shop/cart.pyi"),
        ("@sh", "tab t tab", "@shop/cart.py"),
        ("@plan", "tab", "@\"my notes/plan.md\""),
        ("@my", "tab tab", "@\"my notes/plan.md\""),
        ("@.hidden/", "tab", "@.hidden/secret.txt"),
        ("@~/shop/te", "tab", "@~/shop/tests/"),
        ("@zebra", "tab", "@zebra"),
        ("cat test", "tab tab", "cat tests/test_cart.py"),
        ("cat shop/c", "tab", "cat shop/c"),
        ("cat shop/c", "tab up tab", "cat shop/cart.py"),
        ("/mod", "tab", "/model "),
        ("test", "tab ctrl+u / m o d tab", "/model "),
        ("/import my", "tab tab", "/import my notes/plan.md"),
        ("/thinking hi", "tab", "/thinking high"),
    ] {
        let mut rig = started().await;
        assert_eq!(rig.type_text(typed).press(keys).cx().draft(), draft, "{typed} then {keys}");
        assert_eq!(prompts(&mut rig), [""; 0]);
    }
}

#[tokio::test]
async fn a_paste_does_not_run_into_a_completed_file() {
    let mut rig = started().await;
    assert_eq!(rig.type_text("@cart").press("tab").paste("fails").cx().draft(), "@shop/cart.py fails");
}

#[tokio::test]
async fn enter_sends_what_needs_no_completing() {
    for (typed, keys) in [("@shop/cart.py", "enter"), ("@zebra", "enter"), ("@car", "escape enter"), ("a@car", "enter")]
    {
        let mut rig = started().await;
        assert_eq!(prompts(rig.type_text(typed).settle().await.press(keys)), [typed]);
    }
}

#[tokio::test]
async fn escape_closes_the_list_for_one_word_and_stops_nothing() {
    let mut rig = started().await;
    rig.change_state(|state| state.running = true).type_text("@ca").settle().await.press("escape r");
    assert_eq!(offered(rig.settle().await), [""; 0]);
    assert!(!rig.sent().iter().any(|command| matches!(command, Command::Abort)));
    assert_eq!(offered(rig.type_text(" @plan").settle().await), ["plan.md"]);
}

#[tokio::test]
async fn a_recalled_prompt_opens_no_list_to_take_the_arrow_keys() {
    let mut rig = started().await;
    for prompt in ["First", "Read @shop/cart.py"] {
        rig.type_text(prompt).settle().await.press("enter").settle().await;
    }
    assert_eq!(rig.press("up").settle().await.press("up").cx().draft(), "First");
    assert_eq!(offered(rig.press("ctrl+u").paste("@plan").settle().await), ["plan.md"]);
}

#[tokio::test]
async fn a_file_that_a_tool_used_wins_a_tie() {
    let mut rig = started().await;
    let args = json!({ "path": rig.cwd().join("shop/cart.py") }).into();
    rig.event(Event::ToolExecutionStart { tool_call_id: "1".into(), tool_name: "read".into(), args });
    assert_eq!(offered(rig.type_text("@car").settle().await)[0], "cart.py");
}

#[tokio::test]
async fn commands_match_by_name_before_description() {
    let mut rig = started().await;
    rig.type_text("/").settle().await.snapshot("complete-command");
    assert_eq!(offered(rig.type_text("model").settle().await), ["model", "scoped-models", "skill:mocking"]);
    rig.press("ctrl+u").type_text("/thinking ").settle().await.snapshot("complete-argument");
    assert_eq!(rig.press("ctrl+u").type_text("/imp").press("enter").cx().draft(), "/import ");
    rig.press("ctrl+u").type_text("/mock").settle().await.press("enter");
    assert_eq!((rig.cx().draft().as_str(), prompts(&mut rig).len()), ("/skill:mocking ", 0));
}

#[tokio::test]
async fn enter_never_runs_a_command_for_its_description() {
    let mut rig = started().await;
    rig.type_text("/session").press("enter");
    assert!(rig.settle().await.screen().contains("There is no command"));
    assert_eq!(rig.press("ctrl+u").type_text("/Leave").settle().await.press("enter").cx().draft(), "/quit");
    assert!(!rig.has_quit());
}

#[tokio::test]
async fn a_bare_slash_lists_no_aliases_and_runs_only_what_was_moved_to() {
    let mut rig = started().await;
    assert_eq!(offered(rig.type_text("/").settle().await)[0], "clone");
    assert_eq!(rig.press("enter").cx().draft(), "/clone");
    assert_eq!(offered(rig.press("ctrl+u").type_text("/cle").settle().await)[0], "clear");
    assert_eq!(rig.press("ctrl+u").type_text("/").settle().await.press("up up enter").cx().draft(), "");
}

#[tokio::test]
async fn a_new_file_name_is_not_replaced_by_a_match() {
    let mut rig = started().await;
    assert_eq!(offered(rig.type_text("/export test").settle().await), ["tests/"]);
    let sent = rig.press("enter").settle().await.sent();
    assert!(sent.iter().any(|command| matches!(command, Command::Slash { arguments, .. } if arguments == "test")));
}

#[tokio::test]
async fn each_picker_and_the_skills_can_be_turned_off() {
    for (feature, off, on) in [("file-picker", "@car", "/mo"), ("command-picker", "/mo", "@car")] {
        let mut rig = started().await;
        rig.change_state(|state| state.features.iter_mut().for_each(|each| each.enabled = each.name != feature));
        assert_eq!(offered(rig.type_text(off).settle().await), [""; 0]);
        assert_ne!(offered(rig.press("ctrl+u").type_text(on).settle().await), [""; 0]);
    }
    let mut rig = started().await;
    rig.cx().config.save_setting(&["enableSkillCommands"], Some(false.into())).unwrap();
    rig.cx().reload();
    assert_eq!(offered(rig.type_text("/mocking").settle().await), [""; 0]);
}

#[tokio::test]
async fn ctrl_c_clears_the_draft_under_an_open_list() {
    let mut rig = started().await;
    assert_ne!(offered(rig.type_text("/mod").settle().await), [""; 0]);
    assert!(rig.press("ctrl+c").type_text("/quit").settle().await.press("enter").has_quit());
}

#[tokio::test]
async fn a_family_of_commands_is_one_row_until_its_dash_is_typed() {
    let mut rig = started().await;
    let commands = Vec::from(["zoo", "zoo-feed", "zoo-open", "zoom-in"].map(|name| SlashCommand::new(name, "", "")));
    rig.answer(move |asked| matches!(asked, Command::SlashCommands).then(|| commands.clone().into()));
    assert_eq!(offered(rig.type_text("/zoo").settle().await), ["zoo", "zoom-in"]);
    assert_eq!(offered(rig.type_text("-").settle().await), ["zoo-feed", "zoo-open", "zoom-in"]);
}

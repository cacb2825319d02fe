//! Every list and question, at any size and with any text in it.

use proptest::prelude::*;

use super::*;

const TEXT: &str = "([a /\t\r\n\"]|\x1b\\[2J|\u{9b}|\x07|\u{202e}|日本|e\u{301}|\u{301}|👩‍👩‍👧|ｶﾞ|\\PC){0,24}";

/// What is typed to open each, and the keys that lead on from there.
const OVERLAYS: [(&str, &str); 19] = [
    ("/model\n", ""),
    ("/scoped-models\n", "enter"),
    ("/thinking\n", ""),
    ("/theme\n", ""),
    ("/pim\n", ""),
    ("/settings\n", ""),
    ("/settings\nshellPath", "enter"),
    ("/context\n", ""),
    ("/resume\n", "ctrl+p"),
    ("/resume\n", "ctrl+d"),
    ("/resume\n", "ctrl+r"),
    ("/tree\n", ""),
    ("/tree\n", "shift+l"),
    ("/fork\n", ""),
    ("", "ctrl+r"),
    ("@", ""),
    ("@./", ""),
    ("/", ""),
    ("/model ", ""),
];

fn filled_with(text: &str) -> Rig {
    let mut rig = with_sessions(&[(text, text, 1)]);
    std::fs::write(rig.cwd().join(format!("{}.rs", text.replace('/', "").chars().take(40).collect::<String>())), text)
        .unwrap();
    let text = text.to_owned();
    rig.change_state(|state| {
        state.features.push(FeatureInfo { name: text.clone(), description: text.clone(), enabled: true })
    });
    let entries = vec![
        json!({ "type": "message", "id": "a", "message": { "role": "user", "content": text } }),
        json!({ "type": "custom_message", "id": "b", "parentId": "a", "customType": text, "content": text }),
        json!({ "type": "label", "id": "c", "parentId": "b", "targetId": "b", "label": text }),
    ];
    rig.answer(move |command| {
        let (name, description, argument_hint) = (text.clone(), text.clone(), text.clone());
        Some(match command {
            Command::Models => vec![Arc::new(Model { id: name, provider: description, ..Model::default() })].into(),
            Command::Entries { .. } => StoredEntries::of(&entries, "c").into(),
            Command::Context => ContextBreakdown { parts: vec![(name, 9)], window: 0, compacts_at: Some(3) }.into(),
            Command::SlashCommands => {
                vec![SlashCommand { name, description, argument_hint, ..Default::default() }].into()
            }
            _ => return None,
        })
    });
    rig
}

async fn check((typed, keys): (&str, &str), text: &str, query: &str, sizes: &[(u16, u16)]) {
    let mut rig = filled_with(text);
    let (command, rest) = typed.split_once('\n').unwrap_or(("", typed));
    if !command.is_empty() {
        assert_eq!(run(command, rig.cx()), Outcome::Done);
    }
    rig.settle().await.type_text(rest).press(keys).settle().await;
    for pasted in ["", query] {
        rig.paste(pasted).settle().await;
        for (width, height) in sizes {
            let canvas = rig.resize(*width, *height).press("down").canvas();
            let is_live = |c: char| c.is_control() || c == '\u{202e}';
            assert!(
                !canvas.buffer.content.iter().any(|cell| cell.symbol().contains(is_live)),
                "{typed}: {}",
                rig.screen()
            );
            assert!(
                canvas.cursor.is_none_or(|cursor| canvas.buffer.area.contains(cursor)),
                "{typed} at {width}x{height}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_overlay_draws_inertly(
        text in TEXT,
        query_length in 0_usize..4,
        tiny in (1_u16..12, 1_u16..12),
        any in (1_u16..140, 1_u16..30),
    ) {
        let query: String = text.chars().take(query_length).collect();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        for overlay in OVERLAYS {
            runtime.block_on(check(overlay, &text, &query, &[(1, 1), tiny, any, (100, tiny.1 + 4), (tiny.0, 20)]));
        }
    }
}

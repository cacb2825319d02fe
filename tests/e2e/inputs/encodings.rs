use std::fs;

use super::*;

const MEMORY: &str = "~/.pi/agent/memory/MEMORY.md";

fn latin1(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

/// Ways to save text that lose nothing of it.
const FAITHFUL: [fn(&str) -> Vec<u8>; 5] = [
    |text| text.into(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
    |text| text.trim_end().into(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

#[test]
fn the_tools_give_one_result_however_a_file_is_saved() {
    let home = Home::new();
    let mut calls = Vec::new();
    for (number, save) in FAITHFUL.iter().enumerate() {
        let name = number.to_string();
        home.write(&name, save("café\n日本語\nend\n"));
        calls.extend([
            read(&name),
            grep("^日.語$", &name),
            edit(&name, "café\n日", "thé\n日"),
            patch(&name, "end", "fin"),
        ]);
    }
    for (number, (results, save)) in results(&home, &calls).chunks(4).zip(FAITHFUL).enumerate() {
        assert_eq!(results[..2], ["1:café\n2:日本語\n3:end".to_owned(), format!("{number}:2:日本語")]);
        let is_utf16 = number >= 3;
        let expected = save(if is_utf16 { "café\n日本語\nend\n" } else { "thé\n日本語\nfin\n" });
        assert_eq!(fs::read(home.file(&number.to_string())).unwrap(), expected, "{results:?}");
        assert!(results[2..].iter().all(|result| result.contains("is in UTF-16") == is_utf16), "{results:?}");
    }
}

#[test]
fn a_legacy_encoding_is_named_by_each_tool_and_its_bytes_stay() {
    for saved in [latin1("a café b\nend\n"), encoding_rs::SHIFT_JIS.encode("a 日本語 b\nend\n").0.into_owned()] {
        let home = Home::new();
        let file = home.write("old", &saved);
        home.write("new", "café 日本語\n");
        let calls = [
            read("old"),
            edit("old", "end", "x"),
            patch("old", "end", "x"),
            grep("café|日本語", "."),
            grep("^a .* b$", "."),
            grep("^a ", "."),
        ];
        let results = results(&home, &calls);
        results[..3].iter().for_each(|result| assert_has_all(result, &["not valid UTF-8"]));
        assert_has_all(&results[3], &["new:1:café 日本語\n", "cannot match in old: not UTF-8"]);
        for result in &results[4..] {
            assert!(result.starts_with("old:1:a "), "{result}");
            assert_has_all(
                result,
                &[" b\n\n[Characters outside ASCII show as \u{FFFD} and cannot match in old: not UTF-8"],
            );
        }
        assert_eq!(fs::read(file).unwrap(), saved);
    }
}

#[test]
fn a_search_finds_letters_whose_accents_are_stored_apart() {
    let home = Home::new();
    let line = "Cafe\u{301} カ\u{3099}ス";
    home.write("menu", format!("cafe\n{line}\n"));
    home.write(MEMORY, format!("one\rtwo\r{line}\r"));
    let recall = |query| ("memory_search", json!({ "query": query }));
    let results = results(&home, &[grep("Café ガス$", "."), recall("café"), recall("ガス")]);
    assert_eq!(results[0], format!("menu:2:{line}"));
    results[1..].iter().for_each(|result| assert_has_all(result, &["MEMORY.md:3 ", line]));
}

#[test]
fn a_pattern_with_its_accents_apart_finds_each_spelling() {
    let home = Home::new();
    let spellings = ["ế", "ê\u{301}", "e\u{302}\u{301}"];
    home.write("f", format!("{}\ne\n한\n", spellings.join("\n")));
    let results = results(&home, &[grep("^ê\u{301}$", "f"), grep("\u{1112}\u{1161}\u{11AB}", "f")]);
    assert_eq!(results, ["f:1:ế\nf:2:ê\u{301}\nf:3:e\u{302}\u{301}", "f:5:한"]);
}

#[test]
fn a_search_that_finds_nothing_names_the_text_that_counts_as_binary() {
    let home = Home::new();
    home.write("a/16", Vec::from_iter("needle\n".encode_utf16().flat_map(u16::to_le_bytes)));
    home.write("b/32", Vec::from_iter("\u{feff}needle\n".chars().flat_map(|letter| u32::from(letter).to_le_bytes())));
    home.write("b/8", "hay \u{FFFD}\n");
    let results = results(&home, &[grep("needle", "a"), grep("needle", "b"), grep("hay", "b")]);
    assert_has_all(&results[0], &["No matches", "Skipped a/16: binary, or text in UTF-32 or in UTF-16 without"]);
    assert_has_all(&results[1], &["No matches", "Skipped b/32: binary"]);
    assert_eq!(results[2], "b/8:1:hay \u{FFFD}");
}

#[test]
fn memory_names_a_log_in_a_legacy_encoding() {
    let home = Home::new();
    home.write("~/.pi/agent/memory/daily/2020-01-01.md", latin1("café crème\n"));
    let found = home.call("memory_search", json!({ "query": "crème" }));
    assert_has_all(&found, &["Nothing in memory matches", "not UTF-8 cannot match in daily/2020-01-01.md"]);
    let log = home.call("memory_read", json!({ "target": "daily", "date": "2020-01-01" }));
    assert_has_all(&log, &["caf\u{FFFD} cr\u{FFFD}me", "2020-01-01.md has characters that are not UTF-8"]);
}

#[test]
fn memory_changes_what_it_finds_with_its_accents_apart() {
    let home = Home::new();
    home.write(MEMORY, "# Likes\n- cafe\u{301}\n- tea\n§\nthe\u{301}\n");
    home.call("memory_edit", json!({ "action": "replace", "oldText": "café", "content": "- cocoa" }));
    assert_eq!(home.read(MEMORY), "# Likes\n- cocoa\n- tea\n§\nthe\u{301}\n");
    home.write("~/.pi/agent/memory/SCRATCHPAD.md", "- [ ] cafe\u{301}\n");
    assert_eq!(home.call("scratchpad", json!({ "action": "done", "text": "café" })), "- [x] cafe\u{301}");
}

/// One of each kind of file that reaches a request.
fn configured(save: fn(&str) -> Vec<u8>) -> Home {
    let home = Home::new();
    let models = home.read("~/.pi/agent/models.json").replace("\"apiKey\"", "\n\"name\": \"Café\",\n\"apiKey\"");
    home.write("~/.pi/agent/models.json", save(&models));
    home.write("~/.pim/settings.json", save("{\n  \"shellCommandPrefix\": \"echo café\"\n}\n"));
    home.write("~/.pi/agent/mcp.json", save(r#"{"mcpServers": {"x": {"command": "café", "enabled": false}}}"#));
    home.write("AGENTS.md", save("Règle un.\nRule two.\n"));
    home.write("~/.pim/skills/tea/SKILL.md", save("---\nname: tea\ndescription: Brews thé\n---\nSteep.\n"));
    home.write("~/.pim/prompts/go.md", save("---\ndescription: Go\n---\nVoilà\n$1\n"));
    home.write(MEMORY, save("Likes crème.\n§\nSecond.\n"));
    home
}

#[test]
fn configuration_skills_and_memory_read_the_same_however_they_are_saved() {
    for save in FAITHFUL {
        let home = configured(save);
        home.server.then(Reply::bash("true"));
        assert_eq!(warnings(&home, &["-p", "/go now"]), "");
        let request = home.server.last_request();
        assert_has_all(
            &request.system(),
            &["Règle un.\nRule two.", "SKILL.md): Brews thé", "Likes crème.\n§\nSecond."],
        );
        assert_eq!([request.texts_of("user"), request.tool_results()], [["Voilà\nnow"], ["café\n"]]);
    }
}

#[test]
fn each_file_in_a_legacy_encoding_is_named_and_one_that_holds_the_replacement_character_is_not() {
    let said = warnings(&configured(latin1), &["-p", "go"]);
    for file in ["models.json", "settings.json", "mcp.json", "AGENTS.md", "SKILL.md", "go.md", "MEMORY.md"] {
        assert_has_all(&said, &[&format!("{file} has characters that are not UTF-8")]);
    }
    assert_eq!(warnings(&configured(|text| text.replace('é', "\u{FFFD}").into()), &["-p", "go"]), "");
}

#[test]
fn a_file_in_a_legacy_encoding_is_not_saved_over() {
    let home = configured(latin1);
    let files = || ["~/.pi/agent/mcp.json", MEMORY].map(|name| fs::read(home.file(name)).unwrap());
    let before = files();
    assert_has_all(home.run(&["mcp", "add", "other", "--", "true"]).failure(), &["not UTF-8", "Nothing was saved"]);
    let write = ("memory_write", json!({ "target": "long_term", "content": "Third." }));
    assert_has_all(&results(&home, &[write])[0], &["not UTF-8"]);
    assert_eq!(files(), before);
}

#[test]
fn piped_and_attached_text_in_a_legacy_encoding_is_sent_with_a_warning() {
    let home = Home::new();
    home.write("old.txt", latin1("café\n"));
    home.server.then(Reply::text("Done."));
    let run = Finished::run(home.pim(&["-p", "@old.txt"]), &latin1("thé\n"));
    let notes = ["The piped input is not valid UTF-8", "old.txt is not valid UTF-8"];
    assert_has_all(&run.stderr, &notes);
    assert_has_all(
        &home.server.last_request().texts_of("user")[0],
        &[notes[0], notes[1], "th\u{FFFD}\n", "caf\u{FFFD}\n"],
    );
}

#[test]
fn a_system_prompt_may_come_through_a_pipe() {
    let home = Home::new();
    home.server.then(Reply::text("Done."));
    let script = r#""$0" -p --append-system-prompt <(echo Be brief.) go"#;
    Finished::run(home.command("bash", &["-c", script, env!("CARGO_BIN_EXE_pim")]), b"").success();
    assert_has_all(&home.server.last_request().system(), &["Be brief."]);
}

#[test]
fn no_break_spaces_in_front_matter_are_named() {
    let home = Home::new();
    for front in ["name:\u{a0}tea\ndescription:\u{a0}Brews", "name: tea\ndescription:\u{a0}Brews"] {
        home.write("~/.pim/skills/tea/SKILL.md", format!("---\n{front}\n---\n"));
        assert_has_all(&warnings(&home, &["-p", "go"]), &["SKILL.md: the front matter has no-break spaces"]);
    }
}

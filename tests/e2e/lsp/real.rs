//! typescript-language-server, which is asked for diagnostics, and Pyright, which sends them.

use super::*;

const SHAPES: &str = "\u{feff}export interface Shape { area(): number }\r\n\
    export class Square implements Shape {\r\n  area() { return 4; }\r\n}\r\n\
    /** Adds up. */\r\nexport function total(all: Shape[]) { return all.length; }\r\n";
const MAIN: &str = "import { Square, total } from './shapes';\nconst one = new Square();\n\
    export const sum = ['😀', total([one])];\nexport const old: string = 1;\n";

fn project(files: &[(&str, &str)]) -> Home {
    let folders = [part("lsp/node_modules/.bin"), part("node/bin"), "/usr/bin".into(), "/bin".into()];
    let home = Home::new().with_env("PATH", std::env::join_paths(folders).unwrap().to_str().unwrap());
    files.iter().for_each(|(name, text)| _ = home.write(name, text));
    home
}

fn typescript() -> Home {
    let settings = r#"{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }"#;
    project(&[("tsconfig.json", settings), ("src/shapes.ts", SHAPES), ("src/main.ts", MAIN)])
}

fn at(action: &str, file: &str, mut rest: Value) -> Reply {
    (rest["action"], rest["file"], rest["timeout"]) = (json!(action), json!(file), json!(60));
    lsp(rest)
}

/// New errors that come late follow a later result, so the last one is asked for.
fn errors_after(home: &Home, first: Reply, edit: Reply, file: &str) -> Vec<String> {
    home.server.script([first, edit]);
    let mut rpc = home.rpc(&["--approve"]);
    let heard = || home.server.last_request().tool_results().split_off(1).join("\n");
    wait_until("the model hears of the new error", || {
        home.server.script([Reply::call("read", json!({ "path": file })), Reply::text("Done.")]);
        rpc.prompt("go");
        heard().contains("New errors:")
    });
    heard().lines().filter(|line| line.contains(": error: ")).map(Into::into).collect()
}

#[test]
#[ignore = "needs Node and typescript-language-server"]
fn every_question_is_answered() {
    let calls = [
        at("definition", "src/main.ts", json!({ "line": 3, "symbol": "total" })),
        at("type_definition", "src/main.ts", json!({ "symbol": "one" })),
        at("implementation", "src/shapes.ts", json!({ "symbol": "Shape" })),
        at("references", "src/shapes.ts", json!({ "symbol": "total" })),
        at("hover", "src/main.ts", json!({ "symbol": "total#2" })),
        at("symbols", "src/shapes.ts", json!({})),
        at("symbols", "*", json!({ "query": "Squ" })),
        at("diagnostics", "src/shapes.ts", json!({})),
        at("diagnostics", "*", json!({})),
        at("capabilities", "src/main.ts", json!({})),
        at("request", "src/main.ts", json!({ "query": "textDocument/documentHighlight", "symbol": "one" })),
        at("request", "src/main.ts", json!({ "query": "no/such", "payload": { "a": 1 } })),
        at("status", "*", json!({})),
        at("reload", "*", json!({})),
        at("status", "*", json!({})),
    ];
    let expected = [
        "src/shapes.ts:6:17: export function total(",
        "src/shapes.ts:2:14: export class Square",
        "src/shapes.ts:2:14",
        "src/main.ts:3:27: export const sum",
        "Adds up.",
        "2: class Square\n3:   method area",
        "src/shapes.ts:2:1: class Square",
        "No problems in 1 file.",
        "src/main.ts:4:14: error: Type 'number' is not assignable to type 'string'. (2322)",
        "\"renameProvider\"",
        "\"character\":33",
        "does not support no/such",
        "running in .",
        "Stopped 1 language server.",
        ".cts): installed",
    ];
    assert_each_has(&typescript().results(&["--approve"], calls), &expected);
}

#[test]
#[ignore = "needs Node and typescript-language-server"]
fn renames_and_fixes_change_only_what_they_must() {
    let home = typescript();
    home.write("src/extra.ts", "export const two = new Square();\n");
    let calls = [
        at("rename", "src/shapes.ts", json!({ "symbol": "total", "newName": "never", "apply": false })),
        at("rename", "src/shapes.ts", json!({ "symbol": "total", "newName": "count" })),
        at("rename_file", "src/shapes.ts", json!({ "newName": "src/main.ts" })),
        at("rename_file", "src/shapes.ts", json!({ "newName": "src/model/forms.ts" })),
        at("rename_file", "src/model", json!({ "newName": "src/kinds" })),
        at("code_actions", "src/extra.ts", json!({ "line": 1 })),
        at("code_actions", "src/extra.ts", json!({ "line": 1, "query": "add import" })),
    ];
    let expected = [
        "+export function never(",
        "src/main.ts +2 -2",
        "already exists",
        "→ src/model/forms.ts",
        "→ src/kinds",
        "1. Add import",
        "src/extra.ts +",
    ];
    assert_each_has(&home.results(&["--approve"], calls), &expected);
    assert_eq!(home.read("src/kinds/forms.ts"), SHAPES.replace("total", "count"));
    assert_eq!(home.read("src/main.ts"), MAIN.replace("total", "count").replace("./shapes", "./kinds/forms"));
    assert!(home.read("src/extra.ts").starts_with("import { Square } from \"./kinds/forms\";"));
    assert!(!home.file("src/shapes.ts").exists());
}

#[test]
#[ignore = "needs Node and typescript-language-server"]
fn an_edit_reports_what_it_broke_in_another_file() {
    let home = typescript();
    let edit = json!({ "path": "src/shapes.ts", "edits": [{ "oldText": "all: Shape[]", "newText": "all: string" }] });
    let errors =
        errors_after(&home, at("diagnostics", "src/main.ts", json!({})), Reply::call("edit", edit), "tsconfig.json");
    assert_each_has(&errors, &["src/main.ts:3:33: error: Argument of type 'Square[]'"]);
}

#[test]
#[ignore = "needs Node and Pyright"]
fn an_error_that_only_moved_is_not_new() {
    let home = project(&[("pyrightconfig.json", "{}"), ("a.py", "old: str = 1\n")]);
    let write = Reply::write("a.py", "print(missing)\nold: str = 1\n");
    let errors = errors_after(&home, at("diagnostics", "a.py", json!({})), write, "pyrightconfig.json");
    assert_each_has(&errors, &["a.py:1:7: error: \"missing\" is not defined"]);
    assert!(home.server.last_request().tool_results()[0].starts_with("a.py:1:12: error: "));
}

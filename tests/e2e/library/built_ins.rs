//! Pi's `codemode` and `/llama`.

use super::*;

fn script(code: &str) -> Reply {
    Reply::call("codemode", json!({ "code": code }))
}

#[test]
#[ignore = "needs Pi and Node"]
fn a_scripts_calls_pass_the_gate_the_guards_and_the_tool_list() {
    let home = home();
    home.extension(
        "guard.js",
        "pi.on('tool_call', ({ input }) => ({ block: input.path === 'secret', reason: 'Guarded.' }));",
    );
    home.write("notes.txt", "from the file");
    home.write("~/.ssh/id_rsa", "made-up key");
    let code = "const outcome = (call) => call().catch((error) => `failed: ${error.message}`);
        return [
          await outcome(() => tools.read({ path: 'notes.txt' })),
          await outcome(() => tools.read({ path: 'secret' })),
          await outcome(() => tools.bash({ command: 'cat ~/.ssh/id_rsa' })),
          await outcome(async () => tools.write({ path: 'new', content: '' })),
        ];";
    home.server.script([script(code), Reply::text("Done.")]);
    home.run(&["--tools", "read,bash,codemode", "-p", "go"]).success();
    let request = home.server.last_request();
    let result = request.tool_results().remove(0);
    assert!(result.contains("from the file") && result.contains("failed: Guarded."), "{result}");
    assert_eq!(result.matches("failed: ").count(), 3, "{result}");
    assert!(result.contains("failed: Not run. It reads ~/.ssh/id_rsa"), "{result}");
    assert!(!home.file("new").exists());
}

#[test]
#[ignore = "needs Pi and Node"]
fn the_settings_turn_codemode_on_and_can_leave_it_the_only_tool() {
    let home = home();
    home.set("defaultTools", json!(["read", "codemode"]));
    home.set("codemode", json!({ "mode": "only" }));
    home.server.script([script("return 6 * 7;"), Reply::text("Done.")]);
    home.run(&["-p", "go"]).success();
    let request = home.server.last_request();
    assert_eq!(request.tool_names(), ["codemode"]);
    assert!(request.system().contains("<codemode>") && request.tool_results()[0].contains("42"));
}

#[test]
#[ignore = "needs Pi and Node"]
fn llama_lists_a_routers_models_and_loads_one() {
    let router = Server::start();
    let home = home().with_env("LLAMA_BASE_URL", &router.origin);
    let mut status = "unloaded";
    router.respond(move |request| {
        if request.path == "/models/load" {
            status = "loaded";
        }
        Raw::json(200, &json!({ "data": [{ "id": "tiny-gguf", "status": { "value": status } }] })).into()
    });
    let mut pim = home.terminal(&[]);
    pim.submit("/llama");
    pim.wait_for("tiny-gguf");
    pim.send("\r");
    pim.wait_for("Loaded tiny-gguf");
    assert!(router.requests().iter().any(|it| it.path == "/models/load" && it.body["model"] == "tiny-gguf"));
}

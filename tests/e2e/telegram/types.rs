//! Holds both ends of a conversation to the Bot API's published types.

use std::collections::BTreeSet;

use super::rig::{GROUP, ME, Rig};
use crate::support::{Finished, Gate, Reply, json, node, part};

#[test]
#[ignore = "needs TypeScript, @grammyjs/types and a system font"]
fn every_call_answer_and_update_has_its_published_type() {
    let (rig, gate) = (Rig::new(), Gate::default());
    rig.state().has_webhook = true;
    rig.home.write("a.txt", "a");
    let rig = rig.start();
    rig.home.server.then(Reply::text("Thinking aloud").held_by(&gate));
    rig.send(
        GROUP,
        ME,
        json!({ "voice": rig.file("a", json!({ "duration": 1 })), "message_thread_id": 5, "is_topic_message": true }),
    );
    rig.until("progress", |state| state.shown.first().map(drop));
    rig.send(GROUP, ME, json!({ "text": "/commands", "message_thread_id": 5, "is_topic_message": true }));
    rig.send(GROUP, ME, json!({ "text": "/name a", "message_thread_id": 5, "is_topic_message": true }));
    rig.expect("The menu has");
    gate.open();
    rig.expect("named");
    let diagram = Reply::text("```mermaid\ngraph TD\na-->b\n```\nDone");
    rig.home.server.script([Reply::call("send_file", json!({ "path": "a.txt", "caption": "A" })), diagram]);
    rig.ask("go", "Done");
    rig.press(&rig.ask("/logs", "Logs: text"), "off");
    rig.expect("Logs: off");

    let package = part("telegram/node_modules/@grammyjs/types");
    let mut source = format!(
        "import type {{ ApiMethods, ApiResponse }} from {:?};\ntype Api = ApiMethods<string>;\n",
        package.join("mod.js")
    );
    let calls = rig.state().calls.clone();
    for (number, call) in calls.iter().enumerate().filter(|(_, call)| call.method != "download") {
        let (method, params, answer) = (&call.method, &call.params, &call.answer);
        if params.as_object().is_some_and(|params| !params.is_empty()) {
            source += &format!("const call{number}: Parameters<Api[{method:?}]>[0] = {params};\n");
        }
        source += &format!("const answer{number}: ApiResponse<ReturnType<Api[{method:?}]>> = {answer};\n");
    }
    let methods: BTreeSet<&str> = calls.iter().map(|call| &*call.method).collect();
    assert_eq!(methods.len(), 15, "{methods:?}");
    let file = rig.home.write("calls.ts", &source);
    let compiler = part("lint/node_modules/typescript/bin/tsc");
    let arguments = [
        compiler.to_str().unwrap(),
        "--strict",
        "--noEmit",
        "--skipLibCheck",
        "--module",
        "nodenext",
        file.to_str().unwrap(),
    ];
    let checked = Finished::run(rig.home.command(node(), &arguments), b"");
    assert_eq!(checked.code, Some(0), "{}", checked.stdout);
}

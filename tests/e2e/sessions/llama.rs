//! A compaction that a real llama-server brings about.

use super::{compactions, of_type};
use crate::support::*;

#[test]
#[ignore = "needs llama-server"]
fn a_real_overflow_ends_in_a_compaction_and_a_finished_turn() {
    let home = Home::new();
    // Long tool output overflows the window, yet is quick to summarise, since only its ends are read.
    home.server.script([Reply::bash("yes the cat is black | head -n 1000"), Reply::text("The cat is black.")]);
    home.run(&["-p", "What colour is the cat?"]).success();

    // pim is told of a far larger window, so only the server's refusal can start the compaction.
    let llama = Llama::start(2_048);
    // A model this small rambles on to the token limit, so each reply is ended at its first full stop.
    let models = json!([{ "id": "smol", "contextWindow": 128_000, "samplingParams": { "stop": ["."] } }]);
    let provider = json!({ "baseUrl": format!("{}/v1", llama.origin), "api": "openai-completions", "apiKey": "none", "models": models });
    home.write("~/.pi/agent/models.json", json!({ "providers": { "llama": provider } }).to_string());
    let arguments = ["-c", "--model", "llama/smol", "--no-tools", "--system-prompt", "Be brief.", "--mode", "json"];
    let run = home.run(&[&arguments[..], &["Say hello."]].concat());
    run.success();

    assert_eq!(of_type(&run.records(), "compaction_start")[0]["reason"], "overflow");
    assert_eq!(compactions(&home).len(), 1, "{run:#?}");
    let messages = of_type(&home.session(), "message");
    assert!(run.stdout.contains("exceeds the available context size"));
    let answer = messages.last().unwrap();
    assert_eq!((&answer["message"]["provider"], &answer["message"]["stopReason"]), (&json!("llama"), &json!("stop")));
}

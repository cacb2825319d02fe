//! The adapter in `benches/terminal_bench`, under the real Harbor.

use super::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const INSTRUCTION: &str = "- Write 'it's $HOME' to greeting.txt.";

#[test]
#[ignore = "needs Harbor and bubblewrap"]
fn harbor_runs_pim_and_gets_a_reward_token_counts_and_a_trajectory() {
    let home = Home::empty()
        .with_env("PYTHONPATH", &format!("{ROOT}/benches/terminal_bench:{ROOT}/tests/e2e/bench"))
        .with_env("HARBOR_TELEMETRY", "off")
        .with_env("LITELLM_LOCAL_MODEL_COST_MAP", "True")
        .with_env("HF_HUB_OFFLINE", "1")
        .with_env("OPENAI_API_KEY", "made-up-key");
    home.write("task/instruction.md", INSTRUCTION);
    home.write("task/task.toml", "version = \"1.0\"\n");
    home.write("task/environment/Dockerfile", "FROM debian\n");
    let verifier = "#!/bin/bash\ngrep -c hello /app/greeting.txt > /logs/verifier/reward.txt\n";
    home.write("task/tests/test.sh", verifier);
    home.server
        .script([Reply::bash("echo hello | tee greeting.txt").usage(700, 30), Reply::text("Done.").usage(800, 5)]);

    let mut harbor = home.command(part("harbor/bin/harbor"), &["run", "--path", "task", "--job-name", "job", "--yes"]);
    harbor.args(["--agent", "pim_agent:Pim", "--env", "local_environment:LocalEnvironment", "--model", "openai/small"]);
    harbor.args(["--base-url", &format!("{}/v1", home.server.origin), "--api-format", "openai_chat_completions"]);
    harbor.args([
        "--ak",
        concat!("binary=", env!("CARGO_BIN_EXE_pim")),
        "--ak",
        "max_tokens=4321",
        "--ak",
        "deadline=900",
    ]);
    harbor.args(["--ak", "thinking=high", "--ak", "disable_web_search=true"]);
    let run = Finished::run(harbor, b"");
    run.success();

    let mut entries = std::fs::read_dir(home.file("jobs/job")).unwrap().map(|entry| entry.unwrap().path());
    let trial = entries.find(|path| path.is_dir()).unwrap().display().to_string();
    let result = home.read_json(&format!("{trial}/result.json"));
    assert_eq!(result["verifier_result"]["rewards"]["reward"], 1.0, "{:#}\n{run:?}", result["exception_info"]);
    assert_eq!(
        (&result["agent_info"]["name"], &result["agent_info"]["version"]),
        (&json!("pim"), &json!(env!("CARGO_PKG_VERSION")))
    );
    let counts = &result["agent_result"];
    assert_eq!((&counts["n_input_tokens"], &counts["n_output_tokens"]), (&json!(1500), &json!(35)));

    let trajectory = home.read_json(&format!("{trial}/agent/trajectory.json"));
    let steps = trajectory["steps"].as_array().unwrap();
    let call = steps.iter().find(|step| step["tool_calls"][0]["function_name"] == "bash").unwrap();
    assert_eq!(call["observation"]["results"][0]["content"].as_str().unwrap().trim(), "hello");
    assert!(
        trajectory["agent"]["name"] == "pim" && steps.iter().any(|step| step["message"] == INSTRUCTION),
        "{trajectory:#}"
    );

    let request = home.server.request(0);
    assert!(request.headers["authorization"] == "Bearer made-up-key" && request.text.contains(":4321"));
    assert!(request.text.contains(r#""reasoning_effort":"high""#), "{}", request.text);
    assert!(!request.has_tool("subagent") && !request.has_tool("web_search") && !request.has_tool("web_fetch"));
    assert!(!home.read(&format!("{trial}/trial.log")).contains("no native web search"));
}

//! From a bare terminal to a reply.

use super::*;

#[test]
fn a_pasted_key_leads_straight_to_a_reply() {
    let home = Home::empty();
    home.redirect("anthropic");
    home.server.then(Reply::text("Welcome."));
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("pim needs a model to work with");
    terminal.send("\r");
    terminal.wait_for("Use an API key");
    terminal.send("\r");
    terminal.wait_for("Anthropic API key");
    terminal.send("\x1b[200~sk-pasted\x1b[201~");
    terminal.wait_for("•••••••••");
    terminal.send("\r");
    terminal.wait_for("Using anthropic/");
    terminal.submit("hello");
    terminal.wait_for("Welcome.");
    assert_eq!(home.server.last_request().headers["x-api-key"], "sk-pasted");
    assert!(!terminal.wrote("sk-pasted") && !home.session().iter().any(|it| it.to_string().contains("sk-pasted")));
}

#[test]
fn login_offers_a_running_servers_models() {
    let home = local::ollama();
    let mut terminal = home.terminal(&[]);
    terminal.wait_for("chat:8b");
    terminal.submit("/login");
    terminal.wait_for("running · 2 models");
    terminal.send("\r");
    terminal.wait_for("20K context");
    terminal.submit("tuned");
    terminal.wait_for("Using ollama/tuned:3b");
    terminal.submit("hello");
    terminal.wait_for("Hello from here.");
    assert_eq!(home.server.last_request().body["model"], "tuned:3b");
}

#[test]
#[ignore = "needs llama-server"]
fn an_installed_llama_is_started_and_serves_the_next_run_too() {
    let address = format!("http://127.0.0.1:{}", free_port());
    let path = format!("{}:/usr/bin:/bin", part("llama/env/bin").display());
    let mut home = Home::empty().with_env("LLAMA_BASE_URL", &address).with_env("PATH", &path);
    let limits = [("LLAMA_ARG_CTX_SIZE", "6144"), ("LLAMA_ARG_N_PREDICT", "4"), ("LLAMA_ARG_THREADS", "1")];
    home.env.extend(limits.map(|(name, value)| (name.to_owned(), value.to_owned())));
    std::fs::create_dir(home.file("~/models")).unwrap();
    std::os::unix::fs::symlink(part("llama/SmolLM2-135M-Instruct.gguf"), home.file("~/models/tiny.gguf")).unwrap();

    let mut terminal = home.terminal(&[]);
    terminal.wait_for("Start a local model");
    terminal.send("\r");
    terminal.wait_for("Another file");
    terminal.send("\r");
    terminal.wait_for("Using llama.cpp/tiny");
    let text = terminal.text();
    let process = text.split_once("kill ").unwrap().1.split('.').next().unwrap().parse().unwrap();
    let _server = Stray(process);
    terminal.hang_up();
    terminal.wait_for_exit();

    assert_eq!(listed(&home), ["llama.cpp tiny 6.1K 6.1K no no"]);
    home.run(&["--no-tools", "-p", "Say hello"]);
    let reply = home.session().pop().unwrap();
    assert_eq!(reply["message"]["model"], "tiny");
    assert!(reply["message"]["usage"]["output"].as_u64() > Some(0), "{reply}");
}

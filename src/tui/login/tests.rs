use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::*;
use crate::protocol::Reply;
use crate::tui::rig::Rig;

const AUTH: &str = ".pi/agent/auth.json";
const LOGINS: &str = r#"{
    "groq": { "type": "api_key", "key": "g" },
    "anthropic": { "type": "oauth", "access": "t", "refresh": "r", "expires": 1 }
}"#;

fn rig(variables: &[(&str, &str)], files: &[(&str, &str)]) -> Rig {
    let mut rig = Rig::with_files(100, 24, files);
    let mut config = Config::clone(&rig.cx().config);
    config.env.set("PATH", format!("{}/bin:/usr/bin:/bin", rig.home().display()));
    variables.iter().for_each(|(name, value)| config.env.set(name, value));
    rig.cx().config = Arc::new(config);
    rig.answer(|command| match command {
        Command::SetModel { provider, id } => {
            Some(Reply::from(Arc::new(Model { provider: provider.clone(), id: id.clone(), ..Model::default() })))
        }
        _ => None,
    });
    rig
}

async fn first_run(mut rig: Rig) -> Rig {
    open(rig.change_state(|state| state.model = None).cx());
    rig.settle().await;
    rig
}

/// A first run where `script` stands in for llama.cpp. The socket keeps its port ours, and closed.
async fn with_llama(script: &str) -> (Rig, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let script = format!("#!/bin/sh\n[ \"$1\" = --help ] && exit\n{script}");
    let files = [
        ("bin/llama-server", script.as_str()),
        ("models/qwen-Q4.gguf", ""),
        ("models/mmproj-qwen.gguf", ""),
        (".lmstudio/models/big/big-00001-of-00002.gguf", ""),
        (".lmstudio/models/big/big-00002-of-00002.gguf", ""),
    ];
    let rig = rig(&[("LLAMA_BASE_URL", &socket.local_addr().unwrap().to_string())], &files);
    fs::set_permissions(rig.home().join("bin/llama-server"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut rig = first_run(rig).await;
    rig.wait_for("Start a local model").await;
    (rig, socket)
}

fn file(rig: &Rig, name: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(rig.home().join(name)).unwrap_or("null".into())).unwrap()
}

fn switched_to(rig: &mut Rig) -> Vec<String> {
    let key = |command: &Command| match command {
        Command::SetModel { provider, id } => Some(format!("{provider}/{id}")),
        _ => None,
    };
    rig.sent().iter().filter_map(key).collect()
}

#[tokio::test]
async fn a_newcomer_pastes_a_key_and_has_a_model_from_then_on() {
    let mut rig = first_run(rig(&[], &[])).await;
    rig.snapshot("login_first_run");
    assert!(rig.press("enter").screen().contains("Sign in with Anthropic"));
    rig.press("enter enter");
    assert!(rig.screen().contains("Type or paste the API key."));
    rig.press("escape");

    open(rig.cx());
    rig.settle().await.press("enter enter").paste("sk-hunter2\n").snapshot("login_key");
    rig.press("enter").wait_for("Using anthropic/claude-opus-5-5").await;
    assert!(!rig.screen().contains("hunter2"));
    assert_eq!(file(&rig, AUTH), json!({ "anthropic": { "type": "api_key", "key": "sk-hunter2" } }));
    let default = json!({ "defaultProvider": "anthropic", "defaultModel": "claude-opus-5-5" });
    assert_eq!(file(&rig, ".pim/settings.json"), default);
}

#[tokio::test]
async fn providers_that_were_found_come_first_and_need_no_key() {
    let saved = [(AUTH, LOGINS), (".pim/settings.json", r#"{"defaultProvider": "ollama", "defaultModel": "down"}"#)];
    let mut rig = first_run(rig(&[("XAI_API_KEY", "x")], &saved)).await;
    rig.wait_for("Your default model cannot be used. Ollama").await.snapshot("login_found");
    rig.press("down down enter").settle().await;
    assert_eq!(switched_to(&mut rig), ["xai/grok-4.7"]);
    assert_eq!(file(&rig, ".pim/settings.json")["defaultModel"], "down");
}

#[tokio::test]
async fn a_login_asks_for_all_that_the_provider_needs_and_leaves_a_working_model_alone() {
    let mut rig = rig(&[("GROQ_API_KEY", "g")], &[]);
    rig.change_state(|state| state.model = Some(Arc::new(Model { provider: "groq".into(), ..Model::default() })));
    login("Azure", rig.cx());
    rig.type_text("key").press("enter").type_text("mine").press("enter").wait_for("Saved API key for Azure").await;
    let address = json!({ "AZURE_OPENAI_BASE_URL": "https://mine.openai.azure.com/openai/v1" });
    assert_eq!(file(&rig, AUTH)["azure"], json!({ "type": "api_key", "key": "key", "env": address }));
    assert_eq!(switched_to(&mut rig), [""; 0]);
}

#[tokio::test]
async fn a_login_that_is_cancelled_halfway_saves_nothing() {
    let mut rig = rig(&[], &[]);
    login("cloudflare-workers-ai", rig.cx());
    assert!(rig.type_text("key").press("enter").screen().contains("account ID"));
    rig.press("escape").settle().await;
    assert_eq!(file(&rig, AUTH), Value::Null);
}

#[tokio::test]
async fn logging_out_removes_the_chosen_login_alone() {
    let mut rig = rig(&[], &[(AUTH, LOGINS)]);
    logout("", rig.cx());
    rig.snapshot("logout");
    rig.press("enter").wait_for("Logged out of Anthropic.").await;
    assert_eq!(file(&rig, AUTH), json!({ "groq": { "type": "api_key", "key": "g" } }));
    logout("grog", rig.cx());
    rig.wait_for("Did you mean \"groq\"?").await;
}

#[tokio::test]
async fn a_local_model_that_fails_to_start_says_why() {
    let (mut rig, _socket) = with_llama("echo \"no memory for $9\" >&2; exit 1").await;
    rig.press("enter").wait_for("qwen-Q4").await.snapshot("login_model_files");
    rig.type_text("qwen").press("enter").wait_for("no memory for qwen-Q4").await;
    assert_eq!(switched_to(&mut rig), [""; 0]);
}

#[tokio::test]
async fn escape_stops_a_server_that_is_still_starting() {
    let (mut rig, _socket) = with_llama("echo $$ > pid; echo \"downloading $7\"; exec sleep 600").await;
    rig.press("enter").wait_for("Another file").await.type_text("another").press("enter");
    rig.snapshot("login_download");
    assert!(rig.type_text("missing.gguf").press("enter").screen().contains("There is no such file"));
    rig.press("ctrl+u").type_text("owner/name").press("enter").wait_for("downloading owner/name").await;
    rig.snapshot("login_starting");
    let process = fs::read_to_string(rig.home().join(".pim/pid")).unwrap().trim().parse().unwrap();
    rig.press("escape");
    let stopped = async {
        while rustix::process::test_kill_process(rustix::process::Pid::from_raw(process).unwrap()).is_ok() {
            rig.settle().await;
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), stopped).await.unwrap();
}

#[tokio::test]
async fn the_example_for_another_server_works_as_it_is_shown() {
    let mut shown = first_run(rig(&[], &[])).await;
    let screen = shown.type_text("vllm").press("enter").settle().await.screen();
    assert!(screen.contains("~/.pim/models.json"), "{screen}");
    let example = &screen[screen.find('{').unwrap()..=screen.rfind('}').unwrap()];
    let mut set_up = rig(&[], &[(".pim/models.json", example)]);
    assert_eq!(models(set_up.cx()).usual_model("mine").unwrap().key(), "mine/the-model");
}

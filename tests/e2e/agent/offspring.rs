//! What a feature can rely on when it guards or starts another session. The engine runs in the test's process.

use std::sync::Arc;

use async_trait::async_trait;
use pim::config::{Mode, Options};
use pim::engine::{Events, Feature, Host, Launch, NewSubagent, ToolChoice};
use pim::hub::{Hub, Target};
use pim::protocol::{Answer, Command, Disposition, Event, Question, SessionState, SlashCommand, ToolCall};

use crate::support::*;

/// Asks before each call, and starts sessions on command.
struct Probe;

#[async_trait]
impl Feature for Probe {
    fn name(&self) -> &str {
        "probe"
    }

    fn summary(&self) -> &str {
        ""
    }

    fn commands(&self) -> Vec<SlashCommand> {
        ["worker", "successor"].map(|name| SlashCommand::new(name, "", "")).into()
    }

    async fn run_command(&self, name: &str, _: &str, host: &Host) -> anyhow::Result<Option<String>> {
        let worker = NewSubagent { label: "Worker".into(), cwd: Some(host.config().cwd.join("apart")), model: None };
        let (session, link) =
            if name == "worker" { host.start_subagent(worker).await? } else { host.start_successor().await? };
        let (_, mut events) = session.subscribe().await?;
        session.ask::<Disposition>(Command::Prompt { input: "work".into(), when_busy: None }).await?;
        next(&mut events, |event| matches!(event, Event::AgentSettled { .. }).then_some(())).await;
        host.hand_over(link);
        Ok(None)
    }

    async fn before_tool(&self, call: &mut ToolCall, host: &Host) -> Result<(), String> {
        let (title, detail) = (format!("Run {}?", call.name), host.config().cwd.display().to_string());
        let answer = host.ask(Question { title, detail, ..Question::default() }).await;
        if answer == Answer::Yes { Ok(()) } else { Err("Refused.".into()) }
    }
}

fn hub(home: &Home, launch: Launch) -> Hub {
    let options = Options { mode: Mode::Terminal, ..Options::default() };
    Hub::new(home.config(options).into(), launch, true, || parts_with(pim::tools::all(), vec![Arc::new(Probe)]))
}

async fn next<T>(events: &mut Events, pick: impl Fn(Event) -> Option<T>) -> T {
    loop {
        if let Some(found) = pick(tokio::time::timeout(PATIENCE, events.recv()).await.unwrap().unwrap().event) {
            return found;
        }
    }
}

fn slash(name: &str) -> Command {
    Command::Slash { name: name.into(), arguments: String::new() }
}

#[tokio::test]
async fn a_subagents_calls_pass_the_parents_guard_whose_questions_reach_the_parents_user() {
    let home = Home::new();
    home.write("apart/kept", "");
    home.server.script([Reply::bash("touch refused"), Reply::bash("touch allowed"), Reply::text("Done.")]);
    let parent = hub(&home, Launch::default()).open(Target::default()).await.unwrap().session;
    let (_, mut events) = parent.subscribe().await.unwrap();
    let finished = parent.ask::<Option<String>>(slash("worker"));
    for answer in [Answer::NO, Answer::Yes] {
        let asked =
            |event| if let Event::StateChanged { state } = event { state.questions.first().cloned() } else { None };
        let Question { id, title, detail, .. } = next(&mut events, asked).await;
        assert_eq!((title.as_str(), detail.into()), ("Worker: Run bash?", home.file("apart")));
        parent.tell(Command::Answer { id, answer }).await.unwrap();
    }
    finished.await.unwrap();
    assert_eq!([home.file("apart/refused").exists(), home.file("apart/allowed").exists()], [false, true]);
}

#[tokio::test]
async fn a_successor_is_an_ordinary_session_with_the_same_limits() {
    let home = Home::new();
    home.server.then(Reply::text("Carrying on."));
    let tools = ToolChoice { listed: Some(vec!["read".into()]), ..ToolChoice::default() };
    let hub = hub(&home, Launch { tools, ..Launch::default() });
    let first = hub.open(Target::default()).await.unwrap().session;
    let (snapshot, mut events) = first.subscribe().await.unwrap();
    first.ask::<Option<String>>(slash("successor")).await.unwrap();
    let link = next(&mut events, |event| if let Event::HandedOver { to } = event { Some(to) } else { None }).await;

    assert_eq!(home.server.last_request().tool_names(), ["read"]);
    assert_eq!(home.session_files(), [link.file.clone().unwrap()]);
    let second = hub.open(Target::File(link.file.unwrap())).await.unwrap().session;
    let state: SessionState = second.ask(Command::State).await.unwrap();
    assert_eq!(state.header.parent_session, snapshot.state.file);
    assert!(state.feature_enabled("probe"));
}

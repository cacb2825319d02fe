//! A tool that never answers. The engine runs in the test's process.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use pim::config::Options;
use pim::engine::{Launch, Tool, ToolContext};
use pim::hub::{Hub, Target};
use pim::protocol::{Command, Disposition, Event, ToolCard, ToolOutput, ToolSpec};

use crate::support::*;

/// It heeds no cancel.
struct Stuck(&'static str);

#[async_trait]
impl Tool for Stuck {
    fn name(&self) -> &str {
        self.0
    }

    fn summary(&self) -> &str {
        ""
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec { name: self.0.into(), description: String::new(), parameters: json!({ "type": "object" }) }
    }

    fn is_read_only(&self) -> bool {
        self.0 == "look"
    }

    async fn run(&self, _: Value, context: &ToolContext) -> anyhow::Result<ToolOutput> {
        (context.progress)(ToolOutput::text("begun"));
        std::future::pending().await
    }

    fn card(&self, _: &Value, _: Option<&ToolOutput>, _: &Path) -> ToolCard {
        ToolCard::default()
    }
}

#[tokio::test]
async fn a_run_stops_although_its_tool_never_answers() {
    let home = Home::new();
    let config = home.config(Options::default());
    let hub = Hub::new(config.into(), Launch::default(), true, || {
        parts_with(["look", "change"].map(|name| Arc::new(Stuck(name)) as Arc<dyn Tool>), Vec::new())
    });
    let session = hub.open(Target::default()).await.unwrap().session;
    let (_, mut events) = session.subscribe().await.unwrap();
    for (tool, told) in
        [("look", "Stopped by the user."), ("change", "Stopped by the user. The call may have done part of its work.")]
    {
        home.server.then(Reply::call(tool, json!({})));
        let stopping = async {
            session.ask::<Disposition>(Command::Prompt { input: "go".into(), when_busy: None }).await.unwrap();
            while !matches!(events.recv().await.unwrap().event, Event::ToolExecutionUpdate { .. }) {}
            session.tell(Command::Abort).await.unwrap();
        };
        tokio::time::timeout(PATIENCE, stopping).await.unwrap();
        let result = home.session().into_iter().rfind(|entry| entry["message"]["role"] == "toolResult").unwrap();
        assert_eq!(result["message"]["content"][0]["text"], told);
    }
}

//! The list of what pim is made of. A new tool or feature is one line here.

use std::sync::Arc;

use crate::engine::{Feature, Host, Parts};
use crate::extensions::{Extensions, servers};
use crate::features::Switch;
use crate::features::autogoal::Autogoal;
use crate::features::bench::Bench;
use crate::features::bench_control::BenchControl;
use crate::features::daily_log::DailyLog;
use crate::features::image_pruner::ImagePruner;
use crate::features::jobs::BackgroundJobs;
use crate::features::lsp::Lsp;
use crate::features::markdown_viewer::MarkdownViewer;
use crate::features::mcp::Mcp;
use crate::features::media::Media;
use crate::features::memory::Memory;
use crate::features::plan::Planning;
use crate::features::safety::Gate;
use crate::features::session_commands::SessionCommands;
use crate::features::subagent::Subagents;
use crate::features::tool_search::ToolSearch;
use crate::features::tps::Tps;
use crate::features::undo::Undo;
use crate::features::web::WebTools;
use crate::llm::wire::Wire;
use crate::serve::telegram::FromAfar;
use crate::tools;

/// For the front ends that have no screen, whose records must stay as Pi's are.
pub fn headless() -> Parts {
    let mcp = Arc::new(Mcp::default());
    let features: Vec<Arc<dyn Feature>> = vec![
        // First, so that its commands win and other features see what it has changed.
        Arc::new(Extensions::new(McpClient(mcp.clone()))),
        Arc::new(SessionCommands),
        Arc::new(Gate::default()),
        Arc::new(Switch::new("command-picker", "Suggest commands after /")),
        Arc::new(Switch::new("file-picker", "Suggest files after @")),
        Arc::new(Switch::new("footer", "Show folder, git, cost, context and model")),
        Arc::new(Switch::new("working-indicator", "Show a spinner and the time while the agent works")),
        Arc::new(Switch::new("screenshot", "Attach images with /ss and Ctrl+V")),
        Arc::new(ImagePruner),
        Arc::new(WebTools),
        Arc::new(Media),
        Arc::new(Subagents),
        Arc::new(BenchControl),
        Arc::new(Autogoal::default()),
        Arc::new(Planning),
        Arc::new(ToolSearch),
        Arc::new(BackgroundJobs),
        mcp,
        Arc::new(Lsp),
        Arc::new(Bench { read: super::bench::read_line }),
        Arc::new(Memory::default()),
        Arc::new(DailyLog),
        Arc::new(Tps::default()),
        Arc::new(FromAfar::default()),
        // Last, so that a call that another refuses takes no checkpoint.
        Arc::new(Undo::default()),
    ];
    Parts {
        tools: tools::all().into_iter().collect(),
        features,
        shell: Arc::new(tools::UserShell),
        connect: |config, credentials| Arc::new(Wire::new(config, credentials)),
        sessions: None,
        parent: None,
    }
}

pub fn on_screen() -> Parts {
    let mut parts = headless();
    parts.features.push(Arc::new(MarkdownViewer::default()));
    parts
}

struct McpClient(Arc<Mcp>);

impl servers::Client for McpClient {
    fn register(&self, server: servers::Server, host: &Host) -> anyhow::Result<()> {
        self.0.register(&server.name, server.config, &server.extension_path, host)
    }

    fn unregister(&self, name: &str, host: &Host) {
        self.0.unregister(name, host);
    }

    fn stand_aside(&self, does: bool, host: &Host) {
        self.0.stand_aside(does, host);
    }
}

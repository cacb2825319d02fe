//! `web_search` and `web_fetch`.

mod breaker;
mod fetch;
mod search;
mod service;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use crate::config::Config;
use crate::engine::{Feature, Tool, ToolContext};
use crate::protocol::ToolOutput;
use crate::render::amount::elapsed;
use crate::tools::arguments::{Kind, Param, Signature};
use crate::tools::{CoreTool, Offer, Run};
pub use fetch::{find_browser, run_if_asked as extract_text_if_asked};

const SEARCH: CoreTool = CoreTool {
    name: "web_search",
    summary: "Search the web",
    description: "Search the web.",
    signature: Signature::new(&[
        Param::required("query", Kind::Text).or(&["q", "search"]),
        Param::optional("numResults", Kind::AtLeast(1)).about("Default 5, max 10").or(&[
            "limit",
            "count",
            "maxResults",
        ]),
    ]),
    offer: Offer::ByDefault,
    run: Run::Asks(|arguments, context| {
        Box::pin(async move { online(context, search::run(&arguments, &context.config, &context.config.http())).await })
    }),
    card: search::card,
};

const FETCH: CoreTool = CoreTool {
    name: "web_fetch",
    summary: "Read web pages and PDFs",
    description: "Fetch a public page or PDF as text.",
    signature: Signature::new(&[
        Param::required("url", Kind::Text).or(&["uri", "link"]),
        Param::optional("format", Kind::OneOf(&["markdown", "html"])),
    ]),
    offer: Offer::ByDefault,
    run: Run::Asks(|arguments, context| {
        Box::pin(async move { online(context, fetch::run(&arguments, &context.config, &context.config.http())).await })
    }),
    card: fetch::card,
};

pub struct WebTools;

impl Feature for WebTools {
    fn name(&self) -> &str {
        "web-tools"
    }

    fn summary(&self) -> &str {
        "Let the agent search the web and read pages"
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(SEARCH), Arc::new(FETCH)]
    }
}

async fn online(context: &ToolContext, work: impl Future<Output = Result<ToolOutput>>) -> Result<ToolOutput> {
    ensure!(!context.config.options.offline, "pim is offline (--offline or PI_OFFLINE). Go on without the web.");
    context.cancel.run_until_cancelled(work).await.context("Aborted.")?
}

/// How long one request may take.
fn patience(config: &Config) -> Duration {
    Duration::from_millis(config.settings.web.timeout_ms.get())
}

fn unreachable(error: &reqwest::Error, config: &Config) -> anyhow::Error {
    match anyhow::Chain::new(error).last() {
        Some(cause) if !error.is_timeout() => anyhow!("{cause}"),
        _ => anyhow!("no answer within {}", elapsed(patience(config))),
    }
}

//! The three tools by which a model lists and reads the resources of every server that has some.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use rmcp::model::{PaginatedRequestParams, ReadResourceRequestParams};
use serde_json::{Value, json};

use super::content;
use super::definition::Exposure;
use super::server::Server;
use crate::engine::{Tool, ToolContext};
use crate::protocol::{ToolCard, ToolOutput, ToolSpec};
use crate::tools::arguments::{Kind, Param, Signature};

pub const NAMES: [&str; 3] = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];
/// For each server, when all are listed at once.
const MOST_PAGES: usize = 20;

const LIST: Signature = Signature::new(&[
    Param::optional("server", Kind::Text).about("One page from this server; default: everything from all"),
    Param::optional("cursor", Kind::Text).about("nextCursor of the last page; needs server"),
]);
const READ: Signature = Signature::new(&[Param::required("server", Kind::Text), Param::required("uri", Kind::Text)]);

#[derive(Clone, Copy, PartialEq)]
enum Job {
    List,
    ListTemplates,
    Read,
}

struct ResourceTool {
    job: Job,
    servers: Vec<Arc<Server>>,
}

pub fn tools(all: &[Arc<Server>]) -> Vec<Arc<dyn Tool>> {
    let offers =
        |server: &&Arc<Server>| server.offer().has_resources && server.definition().shared.exposure != Exposure::Hidden;
    let servers: Vec<Arc<Server>> = all.iter().filter(offers).cloned().collect();
    let jobs = [Job::List, Job::ListTemplates, Job::Read].into_iter().filter(|_| !servers.is_empty());
    jobs.map(|job| Arc::new(ResourceTool { job, servers: servers.clone() }) as Arc<dyn Tool>).collect()
}

impl ResourceTool {
    fn signature(&self) -> Signature {
        if self.job == Job::Read { READ } else { LIST }
    }

    fn key(&self) -> &'static str {
        if self.job == Job::List { "resources" } else { "resourceTemplates" }
    }

    fn server(&self, name: &str) -> Result<&Arc<Server>> {
        self.servers.iter().find(|server| server.name() == name).with_context(|| {
            let names: Vec<&str> = self.servers.iter().map(|server| server.name()).collect();
            format!("No server \"{name}\" has resources. These do: {}.", names.join(", "))
        })
    }

    /// One page's items, and the cursor of the next.
    async fn page(&self, server: &Arc<Server>, cursor: Option<String>) -> Result<(Vec<Value>, Option<String>)> {
        let from = &Some(PaginatedRequestParams::default().with_cursor(cursor));
        let page = server.ask(true, |link| async move {
            Ok(match self.job {
                Job::List => json!(link.answer(link.service.list_resources(from.clone()), &drop).await?),
                _ => json!(link.answer(link.service.list_resource_templates(from.clone()), &drop).await?),
            })
        });
        let page = page.await?;
        let items = page[self.key()].as_array().into_iter().flatten().filter(|item| !is_app(item)).map(|item| {
            let mut shown = json!({ "server": server.name() });
            let fields = item.as_object().into_iter().flatten();
            let wanted = fields.filter(|(key, _)| !matches!(key.as_str(), "icons" | "_meta" | "server"));
            wanted.for_each(|(key, value)| shown[key] = value.clone());
            shown
        });
        Ok((items.collect(), page["nextCursor"].as_str().map(Into::into)))
    }

    async fn everything(&self) -> Value {
        let (mut items, mut errors) = (Vec::new(), Vec::new());
        for server in &self.servers {
            let mut cursor = None;
            for _ in 0..MOST_PAGES {
                let page = self.page(server, cursor).await.inspect_err(|error| errors.push(error.to_string()));
                let (page, next) = page.unwrap_or_default();
                items.extend(page);
                cursor = next;
                if cursor.is_none() {
                    break;
                }
            }
            errors.extend(cursor.map(|cursor| format!("{} has more, from the cursor {cursor}", server.name())));
        }
        let mut listing = json!({ self.key(): items });
        if !errors.is_empty() {
            listing["errors"] = json!(errors);
        }
        listing
    }

    async fn read(server: &Arc<Server>, uri: &str) -> Result<Value> {
        let read = server.ask(true, |link| async move {
            link.answer(link.service.read_resource(ReadResourceRequestParams::new(uri)), &drop).await
        });
        Ok(json!(read.await?.contents))
    }
}

/// A page for a client to draw, of no use to a model.
fn is_app(item: &Value) -> bool {
    let text = |key: &str| item[key].as_str().unwrap_or_default();
    text("uri").starts_with("ui://") || text("uriTemplate").starts_with("ui://") || text("mimeType").contains("mcp-app")
}

#[async_trait]
impl Tool for ResourceTool {
    fn name(&self) -> &str {
        NAMES[self.job as usize]
    }

    fn summary(&self) -> &str {
        match self.job {
            Job::List => "List the resources (files, records) that MCP servers offer.",
            Job::ListTemplates => "List the URI templates of MCP resources that are not listed one by one.",
            Job::Read => "Read one resource of an MCP server.",
        }
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec { name: self.name().into(), description: self.summary().into(), parameters: self.signature().schema() }
    }

    fn is_deferred(&self) -> bool {
        self.servers.iter().all(|server| server.definition().shared.exposure.is_deferred())
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn normalize(&self, arguments: Value) -> Result<Value, String> {
        self.signature().check(arguments)
    }

    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
        let text = |key: &str| arguments[key].as_str().filter(|text| !text.is_empty());
        let name = text("server").unwrap_or_default();
        let content = match self.job {
            Job::Read => Self::read(self.server(name)?, text("uri").unwrap_or_default()).await?,
            _ if name.is_empty() => {
                anyhow::ensure!(text("cursor").is_none(), "A cursor needs the server that it came from.");
                json!([{ "text": self.everything().await.to_string() }])
            }
            _ => {
                let (items, next) = self.page(self.server(name)?, text("cursor").map(Into::into)).await?;
                let mut page = json!({ "server": name, self.key(): items });
                next.into_iter().for_each(|next| page["nextCursor"] = json!(next));
                json!([{ "text": page.to_string() }])
            }
        };
        content::to_output(name, json!({ "content": content }), context).await
    }

    fn card(&self, arguments: &Value, output: Option<&ToolOutput>, _cwd: &Path) -> ToolCard {
        content::card(["Resources", "Resource templates", "Resource"][self.job as usize].into(), arguments, output)
    }
}

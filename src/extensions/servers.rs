//! The MCP servers that extensions register. pim's own client connects them, unless an extension is a client itself.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::Shared;
use crate::engine::Host;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub name: String,
    /// As in `mcp.json`.
    pub config: Value,
    pub extension_path: PathBuf,
}

/// pim's MCP client, which is a feature and so out of this module's reach.
pub trait Client: Send + Sync {
    fn register(&self, server: Server, host: &Host) -> anyhow::Result<()>;

    fn unregister(&self, name: &str, host: &Host);
}

impl Shared {
    pub(super) fn set_servers(&self, servers: Vec<Server>, host: &Host) {
        let Some(client) = &self.mcp else { return };
        let names = Vec::from_iter(servers.iter().map(|server| server.name.clone()));
        let before = std::mem::replace(&mut self.inner().servers, names.clone());
        before.iter().filter(|name| !names.contains(name)).for_each(|name| client.unregister(name, host));
        for server in servers {
            let path = server.extension_path.clone();
            if let Err(error) = client.register(server, host) {
                self.report(&path, "register_mcp_server", &format!("{error:#}"), host);
            }
        }
    }

    /// As in Pi, an extension that has `/mcp` replaces the built-in client.
    pub(super) fn give_way_to_mcp_client(&self, host: &Host) {
        let mut options = host.config().options.clone();
        let is_replaced = self.registered().commands.iter().any(|command| command.name == "mcp");
        if is_replaced && !std::mem::replace(&mut options.no_mcp, true) {
            host.set_options(options);
        }
    }
}

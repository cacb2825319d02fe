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

    /// While it does, it runs no server.
    fn stand_aside(&self, does: bool, host: &Host);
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

    pub(super) fn hold_mcp_client(&self, is_held: bool, host: &Host) {
        self.mcp.iter().for_each(|client| client.stand_aside(is_held, host));
    }

    /// As in Pi, an extension that has `/mcp` replaces the built-in client.
    pub(super) fn choose_mcp_client(&self, host: &Host) {
        self.hold_mcp_client(self.registered().commands.iter().any(|command| command.name == "mcp"), host);
    }
}

//! Running Pi's extensions, and answering their dialogs over RPC.

use serde_json::{Value, json};

use super::{Home, JsonLines, node, pi_package};

/// Preloaded into Node. It sends `https://HOST/PATH` to `/HOST/PATH` on the mock, and refuses any other way out.
const FENCE: &str = r#"
import net from "node:net";
const real = fetch;
const redirected = (input, init) =>
  typeof input === "string" || input instanceof URL
    ? real(String(input).replace(/^https:\//, process.env.MOCK_ORIGIN), init)
    : real(input, init);
Object.defineProperty(globalThis, "fetch", { get: () => redirected, set() {} });
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...args) {
  const [options] = args.flat();
  if (!options.path && options.host !== "127.0.0.1") throw new Error(`refused: ${options.host}`);
  return connect.apply(this, args);
};
"#;

/// The path of one of Pi's example extensions.
pub fn example(name: &str) -> String {
    pi_package().join("examples/extensions").join(name).display().to_string()
}

impl Home {
    /// Lets pim find Node and Pi.
    pub fn offer_host(&mut self) {
        self.put_on_path(node().parent().unwrap());
        self.env.insert("PIM_PI_DIR".into(), pi_package().display().to_string());
    }

    /// Keeps Node on this machine: see [`FENCE`].
    pub fn fence(&mut self) {
        let fence = self.write("~/fence.mjs", FENCE);
        self.env.insert("NODE_OPTIONS".into(), format!("--import={}", fence.display()));
        self.env.insert("MOCK_ORIGIN".into(), self.server.origin.clone());
    }

    /// Writes one of the user's extensions, whose `body` has `pi` in scope.
    pub fn extension(&self, name: &str, body: &str) -> String {
        let path =
            self.write(&format!("~/.pi/agent/extensions/{name}"), format!("export default (pi) => {{\n{body}\n}};\n"));
        path.display().to_string()
    }
}

impl JsonLines {
    /// Waits for an extension's UI request of this method.
    #[track_caller]
    pub fn shown(&mut self, method: &str) -> Value {
        self.wait_until(|record| record["type"] == "extension_ui_request" && record["method"] == method)
    }

    /// Waits for a dialog, and responds with `fields`.
    #[track_caller]
    pub fn respond(&mut self, method: &str, mut fields: Value) -> Value {
        let request = self.shown(method);
        (fields["type"], fields["id"]) = (json!("extension_ui_response"), request["id"].clone());
        self.send(&fields);
        request
    }

    /// Sends a prompt or an extension's command, and does not wait.
    pub fn say(&mut self, message: &str) {
        self.send(&json!({ "type": "prompt", "message": message }));
    }

    /// Sends what an extension handles, and waits until it has.
    #[track_caller]
    pub fn handled(&mut self, message: &str) {
        assert_eq!(self.data(json!({ "type": "prompt", "message": message }))["disposition"], "handled");
    }
}

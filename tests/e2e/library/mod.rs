//! What pim does through Pi's library: packages, signing in, more providers, codemode and `/llama`.

mod built_ins;
mod logins;
mod packages;
mod providers;

use crate::support::*;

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

fn home() -> Home {
    let mut home = Home::new();
    home.offer_host();
    let (fence, origin) = (home.write("~/fence.mjs", FENCE), home.server.origin.clone());
    home.with_env("NODE_OPTIONS", &format!("--import={}", fence.display())).with_env("MOCK_ORIGIN", &origin)
}

fn answer(body: &Value) -> Step {
    Raw::new(200, "application/json", body.to_string()).into()
}

/// Points a built-in provider at the mock.
fn redirect(home: &Home, provider: &str) {
    let mut file = home.read_json("~/.pi/agent/models.json");
    file["providers"][provider] = json!({ "baseUrl": home.server.origin });
    home.write("~/.pi/agent/models.json", file.to_string());
}

//! MCP servers: set-up, exposure, faults and sign-in against mocks, and the reference server.

mod everything;
mod faults;
mod setup;
mod sign_in;

use crate::support::*;

const USER_FILE: &str = "~/.pi/agent/mcp.json";

fn configure(home: &Home, servers: Value) {
    home.write(USER_FILE, json!({ "mcpServers": servers }).to_string());
}

/// Has the model search for tools, which waits for the servers, and then make `calls`. Gives their results.
fn results(home: &Home, flags: &[&str], calls: &[(&str, Value)]) -> Vec<String> {
    let calls = calls.iter().map(|(name, arguments)| Reply::call(name, arguments.clone()));
    home.results(flags, [Reply::call("tool_search", json!({}))].into_iter().chain(calls)).split_off(1)
}

fn json_reply(status: u16, body: Value) -> Step {
    Raw::json(status, &body).into()
}

/// A server over HTTP whose tools `read`, `write` and `drop` answer with their own names.
fn answer(request: &Request) -> Step {
    let (body, tool) = (&request.body, |name| json!({ "name": name, "inputSchema": { "type": "object" } }));
    let result = match body["method"].as_str() {
        None => return Raw::new(405, "text/plain", "").into(),
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "mock", "version": "1" },
            "instructions": "Read before you write.",
        }),
        Some("tools/list") => json!({ "tools": [tool("read"), tool("write"), tool("drop")] }),
        Some("tools/call") => json!({ "content": [{ "type": "text", "text": body["params"]["name"] }] }),
        Some(_) => return Raw::new(202, "text/plain", "").into(),
    };
    json_reply(200, json!({ "jsonrpc": "2.0", "id": body["id"], "result": result }))
}

fn remote(respond: impl FnMut(&Request) -> Step + Send + 'static) -> (Server, String) {
    let server = Server::start();
    server.respond(respond);
    let url = format!("{}/mcp", server.origin);
    (server, url)
}

/// A server on standard streams, which adds its process id to `pids`. Each tool does what its name says.
fn local(home: &Home) -> Value {
    let script = r#"
echo $$ >> pids
tool() { echo "{\"name\":\"$1\",\"inputSchema\":{}}"; }
say() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
first=$(tool hello)
echo "a banner that is not JSON"
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) say '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *tools/list*) say "{\"tools\":[$first,$(tool crash),$(tool hang),$(tool change)]}" ;;
    *'"hello"'*) say "{\"content\":[{\"type\":\"text\",\"text\":\"hello $WHO\"}]}" ;;
    *'"crash"'*) echo "out of cheese" >&2; exit 7 ;;
    *'"change"'*) first=$(tool fresh); echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'; say '{"content":[]}' ;;
    *'"from"'*) say "$(cat "$(echo "$line" | sed 's/.*"from":"\([a-z]*\)".*/\1/')")" ;;
    *'"hang"'*) touch hanging ;;
    *cancelled*) touch cancelled ;;
  esac
done
exec sleep 600
"#;
    home.write("~/server.sh", script);
    json!({ "command": "sh", "args": ["~/server.sh"], "env": { "WHO": "!echo world" } })
}

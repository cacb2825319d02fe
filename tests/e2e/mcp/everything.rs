//! The protocol's reference server, over both transports.

use super::*;

/// It would listen on every interface. This keeps it to a free port on loopback, and prints that.
const ON_LOOPBACK: &str = "data:text/javascript,import { Server } from 'node:net';\
    const { listen } = Server.prototype;\
    Server.prototype.listen = function () { return listen.call(this, 0, '127.0.0.1', () => \
    process.stdout.write(JSON.stringify({ type: 'port', port: this.address().port }) + String.fromCharCode(10))); };\
    console.log = () => {};";

fn script() -> String {
    part("mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js").display().to_string()
}

fn use_everything(home: &Home, server: Value) {
    configure(home, json!({ "all": server }));
    let results = results(
        home,
        &[],
        &[
            ("mcp__all__get_sum", json!({ "a": 2, "b": 40 })),
            ("mcp__all__get_sum", json!({ "a": "two" })),
            ("mcp__all__trigger_long_running_operation", json!({ "duration": 0.4, "steps": 2 })),
            ("mcp__all__get_resource_links", json!({ "count": 1 })),
            ("list_mcp_resources", json!({})),
            ("list_mcp_resource_templates", json!({ "server": "all" })),
            ("read_mcp_resource", json!({ "server": "all", "uri": "demo://resource/dynamic/text/7" })),
            ("read_mcp_resource", json!({ "server": "all", "uri": "demo://nothing" })),
            ("mcp__all__get_roots_list", json!({})),
            ("mcp__all__get_tiny_image", json!({})),
        ],
    );
    let expected = [
        "is 42",
        "Invalid arguments",
        "operation completed",
        "Read it with read_mcp_resource, server \"all\"",
        r#"{"resources":[{"server":"all","uri":"demo://resource/static/"#,
        "demo://resource/dynamic/text/{resourceId}",
        "Resource 7",
        "not found",
        &format!("file://{}", home.project.display()),
        "image",
    ];
    assert_each_has(&results, &expected);
    assert!(home.server.last_request().text.contains("data:image/png;base64,"));
    assert!(home.read("~/.pim/mcp.log").contains("[all] info"));
}

#[test]
#[ignore = "needs Node and server-everything"]
fn over_standard_streams() {
    use_everything(&Home::new(), json!({ "command": node(), "args": [script(), "stdio"] }));
}

#[test]
#[ignore = "needs Node and server-everything"]
fn over_http() {
    let home = Home::new();
    let mut server = JsonLines::spawn(home.command(node(), &["--import", ON_LOOPBACK, &script(), "streamableHttp"]));
    use_everything(&home, json!({ "url": format!("http://127.0.0.1:{}/mcp", server.wait_for("port")["port"]) }));
}

#[test]
#[ignore = "needs Node and server-everything"]
fn progress_is_shown_while_a_call_runs() {
    let home = Home::new();
    configure(&home, json!({ "all": { "command": node(), "args": [script(), "stdio"] } }));
    let slow = Reply::call("mcp__all__trigger_long_running_operation", json!({ "duration": 600, "steps": 6000 }));
    home.server.script([Reply::call("tool_search", json!({})), slow]);
    let mut rpc = home.rpc(&[]);
    rpc.begin("go");
    assert!(rpc.wait_for("tool_execution_update")["partialResult"].to_string().contains(" of 6000"));
}

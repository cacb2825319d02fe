//! The screens of third-party packages.

use super::*;

fn packages(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| part("third-party/node_modules").join(name).display().to_string()).collect()
}

#[test]
#[ignore = "needs Pi, Node and the third-party packages"]
fn mermaid_draws_a_diagram_and_system_theme_follows_the_desktop() {
    let prepare = |home: &mut Home| {
        home.stub("gsettings", "echo \"'prefer-light'\"");
        home.set("theme", json!("dark"));
        home.set("markdown", json!({ "mermaid": "off" }));
        home.extension("theme.ts", "pi.on('session_start', (_, ctx) => ctx.ui.setWidget('theme', (_, theme) => ({ render: () => [`theme: ${theme.name}`], invalidate() {} })));");
    };
    compare(&packages(&["pi-mermaid", "pi-system-theme"]), prepare, |run| {
        run.note_row("theme: light");
        run.home.server.then(Reply::text("```mermaid\ngraph LR\n  Cart --> Till\n```"));
        run.pty.submit("draw");
        run.note("Mermaid (ASCII)", "└");
    });
}

#[test]
#[ignore = "needs Pi, Node and the third-party packages"]
fn the_panels_of_processes_mcp_adapter_and_subagents() {
    let prepare = |home: &mut Home| {
        home.write("~/.pi/agent/mcp.json", json!({ "mcpServers": { "shop": { "command": "true" } } }).to_string());
    };
    compare(&packages(&["@aliou/pi-processes", "pi-mcp-adapter", "pi-subagents"]), prepare, |run| {
        run.pty.wait_for("Failed to connect to shop");
        run.command("/ps");
        run.note("0/0 running", "q close");
        run.pty.send("q");
        run.pty.wait_for_no("q close");
        run.pty.wait_for("🔌 MCP: 1 server enabled");
        for (command, words) in [("/mcp", "(not cached)"), ("/subagents-fleet", "No tracked children")] {
            run.command(command);
            run.note_box(words);
            run.pty.send(KITTY_ESCAPE);
            run.pty.wait_for_no(words);
        }
    });
}

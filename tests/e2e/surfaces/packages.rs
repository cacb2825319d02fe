//! The screens of third-party packages.

use super::*;

fn packages(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| part("third-party/node_modules").join(name).display().to_string()).collect()
}

#[test]
#[ignore = "needs Pi, Node and the third-party packages"]
fn mermaid_draws_a_diagram_and_system_theme_follows_the_desktop() {
    let prepare = |home: &mut Home| {
        Run::stub(home, "gsettings", "echo \"'prefer-light'\"");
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
        _ = home.write("~/.pi/agent/mcp.json", json!({ "mcpServers": { "shop": { "command": "true" } } }).to_string());
    };
    compare(&packages(&["@aliou/pi-processes", "pi-mcp-adapter", "pi-subagents"]), prepare, |run| {
        for command in ["/ps", "/mcp", "/subagents-fleet"] {
            run.command(command);
            run.pty.wait_for("╯");
            eprintln!("{:?} {command}\n{}", std::thread::current().name(), run.pty.text());
            run.note_box("╯");
            run.pty.send(ESCAPE);
            run.pty.wait_for_no("╯");
        }
    });
}

//! Times the real program on a pseudo-terminal: `cargo bench --bench pictures`. Fails if a target is missed.

mod timing;

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use self::timing::{meets, timed};

const NODES: usize = 30;
/// No prompt is sent, so nothing needs to listen there.
const MODELS: &str = r#"{"providers": {"local": {"baseUrl": "http://127.0.0.1:9/v1", "api": "openai-completions",
    "apiKey": "none", "models": [{"id": "idle-model"}]}}}"#;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let home = folder.path();
    fs::create_dir_all(home.join(".pi/agent"))?;
    fs::write(home.join(".pi/agent/models.json"), MODELS)?;
    fs::write(home.join("flow.mmd"), diagram())?;
    fs::write(home.join("long.md"), markdown())?;

    let draw = |term: &str, drawn: &str| timed(|| Terminal::start(home, term, &["view", "flow.mmd"])?.wait_for(drawn));
    let mut met = meets("30 nodes as a picture, from a cold start", 200, || draw("xterm-kitty", "\u{10EEEE}"))?;
    met &= meets("30 nodes as text, from a cold start", 200, || draw("xterm-256color", "┌"))?;
    met &= meets("/mdview on 200 KB, until it shows", 50, || {
        let mut terminal = Terminal::start(home, "xterm-kitty", &[])?;
        terminal.wait_for("idle-model")?;
        terminal.keys.write_all(b"\x1b[200~/mdview long.md \x1b[201~")?;
        terminal.wait_for("long.md")?;
        timed(|| {
            terminal.keys.write_all(b"\r")?;
            terminal.wait_for("Section")
        })
    })?;
    ensure!(met, "A target was missed.");
    Ok(())
}

/// A tree with labelled edges, some of which join its branches again.
fn diagram() -> String {
    let node = |n: usize| match n % 4 {
        0 => format!("N{} -->|case {n}| N{n}{{Check {n}?}}\nN{} --> N{n}\n", (n - 1) / 2, n - 1),
        _ => format!("N{} --> N{n}[Step number {n}]\n", (n - 1) / 2),
    };
    format!("flowchart TD\n{}", (1..NODES).map(node).collect::<String>())
}

fn markdown() -> String {
    let section = "## Section\n\nSome **bold** prose with `code` and a [link](https://example.com), long enough to \
        wrap once on a screen of ordinary width.\n\n- one\n- two\n\n| Name | Size |\n|---|---|\n| a | 1 |\n\n\
        ```rust\nfn main() {\n    println!(\"hello\");\n}\n```\n\n";
    section.repeat((200_usize << 10).div_ceil(section.len()))
}

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    output: Box<dyn Read + Send>,
    keys: Box<dyn Write + Send>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    fn start(home: &Path, term: &str, arguments: &[&str]) -> Result<Self> {
        let size = PtySize { rows: 50, cols: 400, pixel_width: 3600, pixel_height: 900 };
        let pair = native_pty_system().openpty(size)?;
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_pim"));
        command.args(arguments);
        command.cwd(home);
        command.env_clear();
        command.env("HOME", home);
        for (name, value) in [("TERM", term), ("PI_OFFLINE", "1"), ("PIM_NO_LOCAL_SCAN", "1")] {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command)?;
        Ok(Self {
            child,
            output: pair.master.try_clone_reader()?,
            keys: pair.master.take_writer()?,
            _master: pair.master,
        })
    }

    fn wait_for(&mut self, text: &str) -> Result<()> {
        let (mut seen, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
        loop {
            let (from, length) = (seen.len().saturating_sub(text.len()), self.output.read(&mut chunk)?);
            ensure!(length > 0, "pim ended before {text:?} showed: {}", String::from_utf8_lossy(&seen));
            seen.extend(&chunk[..length]);
            if memchr::memmem::find(&seen[from..], text.as_bytes()).is_some() {
                return Ok(());
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

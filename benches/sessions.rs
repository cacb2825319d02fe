//! Times opening a long session and listing many: `cargo bench --bench sessions`. Fails if a target is missed.

mod timing;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use pim::config::{Config, Options};
use pim::os::Env;
use pim::protocol::{EntryKind, Message};
use pim::session::{Session, store};
use serde_json::{Value, json};

use self::timing::{meets, timed};

const SESSIONS: usize = 2_000;
const TIME: &str = "2026-01-02T03:04:05.000Z";
const CODE: &str = "    let count = input.split(\"token\").count();\n";

fn main() -> Result<()> {
    let home = tempfile::tempdir()?;
    let cwd = home.path();
    let config = Config::load(cwd.to_owned(), Env::from_iter([("HOME", cwd)]), Options::default());
    let dir = store::dir_for(&config, cwd);
    fs::create_dir_all(&dir)?;
    let path = |number: usize| dir.join(format!("{number}.jsonl"));
    let mut bytes = 0;
    for number in 0..SESSIONS {
        let (messages, compact_every) = match number {
            0 => (50_000, 500),
            1..5 => (5_000, usize::MAX),
            _ => (20, usize::MAX),
        };
        write_session(&path(number), messages, compact_every)?;
        bytes += fs::metadata(path(number))?.len();
    }
    println!("{SESSIONS} sessions, {} MB; the longest has {} MB", bytes >> 20, fs::metadata(path(0))?.len() >> 20);

    let open = |number: usize, context: usize| {
        let session = Session::open(path(number))?;
        ensure!(session.context().len() == context && session.cost() > 0.0 && session.warnings().is_empty());
        Ok(())
    };
    let list = || {
        ensure!(store::list(&config, cwd).len() == SESSIONS);
        Ok(())
    };
    let mut met = time("open 50,000 messages, compacted", 60, || open(0, 541))?;
    met &= time("open 5,000 messages, all in context", 60, || open(1, 5_000))?;
    met &= time("list, with no cache", 100, || {
        _ = fs::remove_dir_all(&config.pim_dir);
        list()
    })?;
    met &= time("list again", 100, list)?;
    let mut session = Session::open(path(0))?;
    met &= time("append to 50,000 messages", 1, || {
        session.append(EntryKind::Message { message: Message::user(CODE).into() }).map(drop)
    })?;
    ensure!(met, "A target was missed.");
    Ok(())
}

fn time(what: &str, target_ms: u64, mut work: impl FnMut() -> Result<()>) -> Result<bool> {
    meets(what, target_ms, || timed(&mut work))
}

/// Exchanges of ten messages: a prompt, four calls with their results, and an answer.
fn write_session(path: &Path, messages: usize, compact_every: usize) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{}", json!({ "type": "session", "version": 3, "id": "bench", "timestamp": TIME, "cwd": "/" }))?;
    let id = |number: usize| format!("{number:08x}");
    let mut count = 0;
    for number in 0..messages {
        let mut entries = Vec::new();
        if number > 0 && number % compact_every == 0 {
            entries.push(("compaction", json!({ "summary": CODE.repeat(50), "firstKeptEntryId": id(count - 39) })));
        }
        entries.push(("message", json!({ "message": message(number) })));
        for (kind, fields) in entries {
            let parent = (count > 0).then(|| id(count));
            count += 1;
            let links = json!({ "type": kind, "id": id(count), "parentId": parent, "timestamp": TIME }).to_string();
            writeln!(file, "{},{}", links.trim_end_matches('}'), &fields.to_string()[1..])?;
        }
    }
    Ok(file.flush()?)
}

fn message(number: usize) -> Value {
    let text = |lines: usize| json!({ "type": "text", "text": CODE.repeat(lines) });
    let reply = |content: Value, stop: &str| {
        let cost = json!({ "input": 0.006, "output": 0.003, "cacheRead": 0, "cacheWrite": 0, "total": 0.009 });
        let usage =
            json!({ "input": 2000, "output": 200, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 2200, "cost": cost });
        json!({ "role": "assistant", "content": content, "api": "openai-completions", "provider": "p", "model": "m", "usage": usage, "stopReason": stop, "timestamp": 1 })
    };
    match number % 10 {
        0 => json!({ "role": "user", "content": [text(4)], "timestamp": 1 }),
        9 => reply(json!([text(25)]), "stop"),
        1 | 3 | 5 | 7 => {
            let call = json!({ "type": "toolCall", "id": "call", "name": "read", "arguments": { "path": "src/a.rs" } });
            reply(json!([text(2), call]), "toolUse")
        }
        step => {
            let content = [text([5, 20, 60, 220][step / 2 - 1])];
            json!({ "role": "toolResult", "toolCallId": "call", "toolName": "read", "content": content, "isError": false, "timestamp": 1 })
        }
    }
}

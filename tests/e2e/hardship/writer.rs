//! One pim that sends one prompt, and may die on the way.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::support::*;

#[derive(Clone, Copy, Default)]
pub struct Death {
    /// `kill -9`, this many microseconds after it has written so many records.
    pub after_records: Option<(usize, u64)>,
    /// A limit on the size of files cuts a write short at an exact byte, and its signal then kills as `kill -9` does.
    pub at_file_size: Option<u64>,
}

pub struct Writer(Receiver<End>);

pub struct End {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stderr: String,
    /// The content of each message whose end it reported, split at each `agent_end`.
    pub stretches: Vec<Vec<String>>,
}

impl Writer {
    pub fn start(home: &Home, file: &Path, prompt: &str, death: Death) -> Self {
        let size = format!("--fsize={}", death.at_file_size.map_or("unlimited".to_owned(), |size| size.to_string()));
        let mut command =
            home.command("prlimit", &["--core=0", &size, env!("CARGO_BIN_EXE_pim"), "--mode", "json", "--session"]);
        command.arg(file).arg(prompt).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (child, (sender, end)) = (command.spawn().unwrap(), mpsc::channel());
        std::thread::spawn(move || sender.send(follow(child, death)));
        Self(end)
    }

    pub fn finish(self) -> End {
        self.0.recv_timeout(PATIENCE).expect("pim neither finished nor died")
    }
}

fn follow(mut child: Child, death: Death) -> End {
    let mut lines = BufReader::new(child.stdout.take().unwrap()).split(b'\n').map(Result::unwrap);
    let mut records = Vec::new();
    if let Some((count, delay)) = death.after_records {
        records.extend(lines.by_ref().take(count));
        std::thread::sleep(Duration::from_micros(delay));
        child.kill().unwrap();
    }
    records.extend(lines);
    let mut stderr = String::new();
    child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
    let records: Vec<Value> = records.iter().flat_map(|line| serde_json::from_slice(line)).collect();
    let messages = |stretch: &[Value]| {
        let ended = stretch.iter().filter(|record| record["type"] == "message_end");
        ended.map(|record| record["message"]["content"].to_string()).collect::<Vec<String>>()
    };
    let stretches = records.split(|record| record["type"] == "agent_end").map(messages).collect();
    End { code: child.wait().unwrap().code(), stderr, stretches }
}

//! A running program that reads and writes JSON lines, as in RPC and JSON modes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use serde_json::{Value, json};

use super::{PATIENCE, exit_code};

pub struct JsonLines {
    pub child: Child,
    /// Every record read so far.
    pub records: Vec<Value>,
    lines: Receiver<String>,
}

impl JsonLines {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, records: Vec::new(), lines }
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, command: &Value) {
        self.send_bytes(format!("{command}\n").as_bytes());
    }

    /// Sends a command and waits for its response.
    #[track_caller]
    pub fn call(&mut self, command: Value) -> Value {
        self.send(&command);
        self.wait_until(|record| record["type"] == "response" && record["command"] == command["type"])
    }

    /// The `data` of a command that must succeed.
    #[track_caller]
    pub fn data(&mut self, command: Value) -> Value {
        let response = self.call(command);
        assert_eq!(response["success"], true, "{response}");
        response["data"].clone()
    }

    /// Sends a prompt and waits only until it is accepted.
    #[track_caller]
    pub fn begin(&mut self, message: &str) {
        self.data(json!({ "type": "prompt", "message": message }));
    }

    /// Sends a prompt and waits until the session has settled.
    #[track_caller]
    pub fn prompt(&mut self, message: &str) {
        self.begin(message);
        self.wait_for("agent_settled");
    }

    /// Reads on to the next record of this type.
    #[track_caller]
    pub fn wait_for(&mut self, kind: &str) -> Value {
        self.wait_until(|record| record["type"] == kind)
    }

    #[track_caller]
    pub fn wait_until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        while let Some(record) = self.next() {
            if wanted(&record) {
                return record;
            }
        }
        panic!("the program ended first; it wrote {:#?}", self.kinds());
    }

    /// Closes standard input, reads to the end, and gives the exit code.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        drop(self.child.stdin.take());
        while self.next().is_some() {}
        exit_code(&mut self.child)
    }

    /// The type of each record read so far.
    pub fn kinds(&self) -> Vec<&str> {
        self.records.iter().filter_map(|record| record["type"].as_str()).collect()
    }

    #[track_caller]
    fn next(&mut self) -> Option<Value> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => {
                self.records.push(serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error} in {line}")))
            }
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => panic!("nothing more came after {:#?}", self.kinds()),
        }
        self.records.last().cloned()
    }
}

impl Drop for JsonLines {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

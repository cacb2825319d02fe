//! A running `pim serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::support::*;

pub struct Served {
    /// What it said when it started.
    pub announcement: String,
    pub port: u16,
    pub token: String,
    pub child: Child,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Served {
    pub fn start(home: &Home, flags: &[&str]) -> Self {
        Self::of(home, home.pim(&[&["serve", "--port", "0"], flags].concat()))
    }

    pub fn of(home: &Home, mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut announcement = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut announcement).unwrap();
        let token = home.read("~/.pim/web/token").trim().to_owned();
        let port = regex::Regex::new(r":(\d+)").unwrap().captures(&announcement).map(|port| port[1].parse().unwrap());
        Self { port: port.unwrap_or_else(|| panic!("no port in {announcement:?}")), announcement, token, child }
    }

    pub fn link(&self) -> String {
        self.link_at(self.port)
    }

    pub(super) fn link_at(&self, port: u16) -> String {
        format!("http://127.0.0.1:{port}/?token={}", self.token)
    }

    pub fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.token)
    }

    /// `request` is a method and a path. The body of an answer that switches protocols is not read.
    pub fn http(&self, request: &str, headers: &[&str], body: &[u8]) -> Answer {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let usual = [format!("Host: 127.0.0.1:{}", self.port), "Connection: close".into()];
        let is_given = |usual: &str| headers.iter().any(|given| given.split(':').next() == usual.split(':').next());
        let lines = usual.iter().map(String::as_str).filter(|line| !is_given(line)).chain(headers.iter().copied());
        let lines: String = lines.map(|line| format!("{line}\r\n")).collect();
        write!(stream, "{request} HTTP/1.1\r\n{lines}Content-Length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(body).unwrap();
        let mut reader = BufReader::new(stream);
        let head = read_head(&mut reader);
        let (status, mut body) = (head[0].split(' ').nth(1).unwrap().parse().unwrap(), Vec::new());
        if !head.iter().any(|line| line.contains("upgrade")) && !is_given("Connection") {
            _ = reader.read_to_end(&mut body);
        }
        Answer { status, head: head.join("\n"), body: String::from_utf8_lossy(&body).into_owned() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

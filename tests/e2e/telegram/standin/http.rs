//! The stand-in's HTTP, by hand so that it can drop a connection at any point.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

use bstr::ByteSlice;
use serde_json::{Value, json};

use super::methods::{self, Refusal};
use super::{Call, Fault, TOKEN, Telegram};
use crate::support::read_head;

pub type Upload = Option<(String, Vec<u8>)>;

pub fn serve(telegram: &Telegram, stream: TcpStream) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let head = read_head(&mut stream);
        let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let body = match header("transfer-encoding") {
            Some(_) => read_chunks(&mut stream)?,
            None => read(&mut stream, header("content-length").map_or(0, |length| length.parse().unwrap()))?,
        };
        let (params, upload) = match header("content-type").and_then(|kind| kind.split_once("boundary=")) {
            Some((_, boundary)) => read_form(&body, boundary),
            None => (serde_json::from_slice(&body).unwrap_or_default(), None),
        };
        let answer = answer(telegram, path, params, upload);
        telegram.shared.1.notify_all();
        let Some((status, body)) = answer else { return Ok(()) };
        let head = format!("HTTP/1.1 {status} Stand-in\r\ncontent-length: {}\r\n\r\n", body.len());
        stream.get_mut().write_all(&[head.into_bytes(), body].concat())?;
    }
}

/// `None` drops the connection.
fn answer(telegram: &Telegram, path: &str, params: Value, upload: Upload) -> Option<(u16, Vec<u8>)> {
    let file = path.strip_prefix(&format!("/file/bot{TOKEN}/files/"));
    let method = file.map(|_| "download").or(path.strip_prefix(&format!("/bot{TOKEN}/")));
    let Some(method) = method else { return Some((401, Refusal::new(401, "Unauthorized").body().to_string().into())) };
    let (at, mut state) = (Instant::now(), telegram.state());
    let fault = state.faults.as_mut().and_then(|faults| faults(method, &params));
    let is_unacknowledged = matches!(fault, Some(Fault::Unacknowledged));
    state.drops += usize::from(matches!(fault, Some(Fault::Lost | Fault::Unacknowledged)));
    let outcome = match (fault, file) {
        (Some(Fault::Lost), _) => return None,
        (Some(Fault::Page), _) => return Some((502, format!("<html>Cannot reach {path}</html>").into())),
        (Some(Fault::Bulk(length)), _) => return Some((200, vec![b' '; length])),
        (Some(Fault::Flood(seconds)), _) => Err(state.flood(params["chat_id"].as_i64().unwrap_or(0), seconds)),
        (Some(Fault::Error(code, description)), _) => Err(Refusal::new(code, description)),
        (_, Some(file)) => return Some((200, state.files[file].clone())),
        _ if method == "getUpdates" => {
            let outcome;
            (state, outcome) = methods::poll(telegram, state, &params);
            outcome
        }
        _ => state.carry_out(method, &params, upload, is_unacknowledged),
    };
    let (status, answer) = match outcome {
        Ok(result) => (200, json!({ "ok": true, "result": result })),
        Err(refusal) => (refusal.code, refusal.body()),
    };
    let body = answer.to_string().into();
    state.calls.push(Call { method: method.into(), params, at, answer });
    (!is_unacknowledged).then_some((status, body))
}

fn read(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn read_chunks(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let line = stream.lines().next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let length = usize::from_str_radix(&line, 16).map_err(io::Error::other)?;
        body.extend(&read(stream, length + 2)?[..length]);
        if length == 0 {
            return Ok(body);
        }
    }
}

fn read_form(body: &[u8], boundary: &str) -> (Value, Upload) {
    let (mut params, mut upload) = (json!({}), None);
    for (head, content) in body.split_str(&format!("--{boundary}")).filter_map(|part| part.split_once_str("\r\n\r\n")) {
        let (head, content) = (head.to_str_lossy(), &content[..content.len() - 2]);
        let quoted = |key: &str| Some(head.split_once(&format!(" {key}=\""))?.1.split('"').next()?.to_owned());
        let name = quoted("name").unwrap();
        params[&name] = match quoted("filename") {
            Some(file) => json!(upload.insert((file, content.to_vec())).0),
            None if name.ends_with("_id") => serde_json::from_slice(content).unwrap(),
            None => json!(content.to_str_lossy()),
        };
    }
    (params, upload)
}

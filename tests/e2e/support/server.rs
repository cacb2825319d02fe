//! A scripted HTTP server on loopback.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

use serde_json::Value;

use super::encode::encode;
use super::{PATIENCE, Raw, Step, listen, read_head};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub text: String,
    /// `Null` unless the body is JSON.
    pub body: Value,
    /// Equal for requests that shared a connection.
    pub connection: usize,
    pub arrived: Instant,
}

/// These read a Chat Completions request, which is what the default model sends.
impl Request {
    /// The role and text of each message, the system prompt included.
    pub fn messages(&self) -> Vec<(String, String)> {
        let text = |content: &Value| match content {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let messages = self.body["messages"].as_array().unwrap();
        messages
            .iter()
            .map(|message| (message["role"].as_str().unwrap().to_owned(), text(&message["content"])))
            .collect()
    }

    pub fn texts_of(&self, role: &str) -> Vec<String> {
        self.messages().into_iter().filter(|(of, _)| of == role).map(|(_, text)| text).collect()
    }

    #[track_caller]
    pub fn last_prompt(&self) -> String {
        self.texts_of("user").pop().expect("the request has no prompt")
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.tool_names().iter().any(|declared| declared == name)
    }

    pub fn system(&self) -> String {
        self.messages().remove(0).1
    }

    pub fn tool_results(&self) -> Vec<String> {
        self.texts_of("tool")
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
    }
}

type Responder = Box<dyn FnMut(&Request) -> Step + Send>;

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    otherwise: Option<Responder>,
    requests: Vec<Request>,
}

/// Answers each request with the next step of its script, and with HTTP 400 when the script has run out.
#[derive(Clone)]
pub struct Server {
    /// `http://127.0.0.1:PORT`
    pub origin: String,
    script: Arc<(Mutex<Script>, Condvar)>,
}

impl Server {
    pub fn start() -> Self {
        let serving = Self { origin: String::new(), script: Arc::default() };
        let script = serving.script.clone();
        let port = listen(move |stream, number| _ = serving.serve(stream, number));
        Self { origin: format!("http://127.0.0.1:{port}"), script }
    }

    /// Adds steps to the script.
    pub fn script<S: Into<Step>>(&self, steps: impl IntoIterator<Item = S>) -> &Self {
        self.script.0.lock().unwrap().steps.extend(steps.into_iter().map(Into::into));
        self
    }

    pub fn then(&self, step: impl Into<Step>) -> &Self {
        self.script([step])
    }

    /// Answers whatever the script has no step for.
    pub fn respond(&self, responder: impl FnMut(&Request) -> Step + Send + 'static) {
        self.script.0.lock().unwrap().otherwise = Some(Box::new(responder));
    }

    /// Answers whatever the script has no step for in one way.
    pub fn always(&self, step: impl Into<Step>) {
        let step = step.into();
        self.respond(move |_| step.clone());
    }

    pub fn requests(&self) -> Vec<Request> {
        self.script.0.lock().unwrap().requests.clone()
    }

    /// The requests so far, which it then forgets. The ids in its replies start again.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.script.0.lock().unwrap().requests)
    }

    #[track_caller]
    pub fn last_request(&self) -> Request {
        self.requests().pop().expect("no request has arrived")
    }

    /// Waits for the request with this index.
    #[track_caller]
    pub fn request(&self, index: usize) -> Request {
        let (script, arrived) = &*self.script;
        let waiting = |script: &mut Script| script.requests.len() <= index;
        let (script, _) = arrived.wait_timeout_while(script.lock().unwrap(), PATIENCE, waiting).unwrap();
        let (request, count) = (script.requests.get(index).cloned(), script.requests.len());
        drop(script);
        request.unwrap_or_else(|| panic!("request {index} never came; {count} did"))
    }

    /// Serves one connection, which a test may have wrapped in TLS.
    pub fn serve(&self, stream: impl Read + Write, connection: usize) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        while let Some(request) = read_request(&mut stream, connection)? {
            let response = self.answer(request);
            write_response(stream.get_mut(), &response)?;
            if response.cut {
                break;
            }
        }
        Ok(())
    }

    fn answer(&self, request: Request) -> Raw {
        let mut script = self.script.0.lock().unwrap();
        let step = script.steps.pop_front().or_else(|| script.otherwise.as_mut().map(|respond| respond(&request)));
        let response = match step {
            Some(Step::Reply(reply)) => encode(&reply, &request.path, script.requests.len()),
            Some(Step::Raw(raw)) => raw,
            None => Raw::error(400, "the script has run out"),
        };
        script.requests.push(request);
        self.script.1.notify_all();
        response
    }
}

fn read_request(stream: &mut impl BufRead, connection: usize) -> io::Result<Option<Request>> {
    let head = read_head(stream);
    let Some([_, path, _]) = head.first().and_then(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split(' '))).ok())
    else {
        return Ok(None);
    };
    let fields = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut bytes = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut bytes)?;
    let (text, body) =
        (String::from_utf8_lossy(&bytes).into_owned(), serde_json::from_slice(&bytes).unwrap_or_default());
    Ok(Some(Request { path: path.into(), headers, text, body, connection, arrived: Instant::now() }))
}

fn write_response(stream: &mut impl Write, response: &Raw) -> io::Result<()> {
    let mut send = |bytes: &[u8]| stream.write_all(bytes).and_then(|()| stream.flush());
    let headers: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    send(format!("HTTP/1.1 {} Scripted\r\n{headers}transfer-encoding: chunked\r\n\r\n", response.status).as_bytes())?;
    for index in 0..=response.chunks.len() {
        if let Some((_, gate)) = response.gate.as_ref().filter(|(from, _)| *from == index) {
            gate.wait();
        }
        if let Some(chunk) = response.chunks.get(index).filter(|chunk| !chunk.is_empty()) {
            send(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
        }
    }
    if response.cut { Ok(()) } else { send(b"0\r\n\r\n") }
}

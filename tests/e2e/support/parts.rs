//! The real programs that ignored tests need. `tests/parts/install.sh` installs them.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::{free_port, wait_until};

#[track_caller]
pub fn part(name: &str) -> PathBuf {
    let default = || std::env::home_dir().unwrap().join(".cache/pim-tests");
    let path = std::env::var_os("PIM_TEST_PARTS").map_or_else(default, PathBuf::from).join(name);
    assert!(path.exists(), "{} is missing; run tests/parts/install.sh", path.display());
    path
}

pub fn node() -> PathBuf {
    part("node/bin/node")
}

/// The folder of Pi's npm package. Its libraries are in the folders beside it.
pub fn pi_package() -> PathBuf {
    part("pi/node_modules/@earendil-works/pi-coding-agent")
}

/// A real llama-server that serves SmolLM2-135M-Instruct as `smol`.
///
/// With only the `read` tool, "Read the file notes.txt" draws a real call, then an answer that quotes the result.
pub struct Llama {
    /// `http://127.0.0.1:PORT`
    pub origin: String,
    child: Child,
}

impl Llama {
    pub fn start(context_tokens: u32) -> Self {
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let mut server = Command::new(part("llama/env/bin/llama-server"));
        server.arg("--model").arg(part("llama/SmolLM2-135M-Instruct.gguf"));
        server.args(["--alias", "smol", "--host", "127.0.0.1", "--port", &address.port().to_string()]);
        server.args(["--ctx-size", &context_tokens.to_string(), "--parallel", "1", "--threads", "1"]);
        server.args(["--temp", "0", "--n-predict", "256", "--jinja", "--chat-template-file"]);
        server.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/parts/tools.jinja"));
        let child = server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let llama = Self { origin: format!("http://{address}"), child };
        wait_until("llama-server has loaded its model", || {
            let mut answer = String::new();
            let asked = TcpStream::connect(address).and_then(|mut stream| {
                stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
                stream.read_to_string(&mut answer)
            });
            asked.is_ok() && answer.contains(" 200 ")
        });
        llama
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

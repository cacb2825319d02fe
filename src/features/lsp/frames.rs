//! Stands between a server and the library, which would read a line or a message of any length, and give up on half
//! an emoji.

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::protocol::surrogates;
use crate::render::text::clip;

const MOST_HEADER_BYTES: u64 = 1024;
const MOST_MESSAGE_MEGABYTES: u64 = 64;

/// Passes on the messages in `from` until it ends.
pub async fn relay(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> Result<()> {
    let (mut from, mut length) = (BufReader::new(from), 0);
    loop {
        let mut line = Vec::new();
        if (&mut from).take(MOST_HEADER_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        if line == b"\r\n" {
            let mut message = vec![0; std::mem::take(&mut length) as usize];
            if from.read_exact(&mut message).await.is_err() {
                return Ok(());
            }
            let message = String::from_utf8_lossy(&message);
            let message = surrogates::mended(&message);
            to.write_all(format!("Content-Length: {}\r\n\r\n", message.len()).as_bytes()).await?;
            to.write_all(message.as_bytes()).await?;
            continue;
        }
        let line = String::from_utf8_lossy(&line);
        let header = line.strip_suffix("\r\n").and_then(|line| line.split_once(':'));
        let (name, value) = header.with_context(|| format!("it printed {:?}", clip(&line, 100)))?;
        if name.eq_ignore_ascii_case("content-length") {
            length = value.trim().parse().context("a message has no length")?;
            ensure!(length <= MOST_MESSAGE_MEGABYTES << 20, "a message is over {MOST_MESSAGE_MEGABYTES} MB");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn half_an_emoji_is_replaced() {
        let mut passed = Vec::new();
        relay(&b"Content-Length: 8\r\n\r\n\"\\ud83d\""[..], &mut passed).await.unwrap();
        assert_eq!(passed, "Content-Length: 5\r\n\r\n\"\u{fffd}\"".as_bytes());
    }

    #[tokio::test]
    async fn messages_pass_and_what_has_no_end_is_refused() {
        let mut passed = Vec::new();
        relay(&b"content-length:2\r\nContent-Type: x\r\n\r\n{}"[..], &mut passed).await.unwrap();
        assert_eq!(passed, b"Content-Length: 2\r\n\r\n{}");

        let huge = relay(&b"Content-Length: 99999999999999\r\n\r\n"[..], Vec::new()).await;
        assert_eq!(huge.unwrap_err().to_string(), "a message is over 64 MB");
        assert!(relay(tokio::io::repeat(b'y'), Vec::new()).await.unwrap_err().to_string().starts_with("it printed"));
    }
}

//! Answers that the MCP library cannot parse. It would drop them, and leave their calls to time out.

use std::io;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use rmcp::model::{ErrorCode, RequestId, ServerJsonRpcMessage};
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

/// What is ignored may have any depth.
#[derive(Deserialize)]
struct Answer {
    id: RequestId,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

/// An error for the same request, if `message` is such an answer.
fn stand_in(message: &[u8]) -> Option<String> {
    let fault = serde_json::from_slice::<ServerJsonRpcMessage>(message).err()?.to_string();
    let Answer { id, result, error } = serde_json::from_slice(message).ok()?;
    result.or(error)?;
    let cause = match fault.starts_with("recursion limit") {
        true => "its answer nests deeper than 128 levels. Ask for less".to_owned(),
        false => format!("its answer cannot be read: {fault}"),
    };
    let error = json!({ "code": ErrorCode::PARSE_ERROR, "message": cause });
    Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string())
}

/// A program's `output`, with an error for each. A line that is too long passes in pieces, for the library to refuse.
pub fn in_lines(output: impl AsyncRead + Unpin + Send + 'static) -> impl AsyncRead + Unpin + Send + 'static {
    let lines = stream::try_unfold(BufReader::new(output), |mut output| async move {
        let mut line = Vec::new();
        (&mut output).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await?;
        let line = stand_in(&line).map_or(line, |error| (error + "\n").into_bytes());
        io::Result::Ok((!line.is_empty()).then(|| (Bytes::from(line), output)))
    });
    StreamReader::new(lines.fuse().boxed())
}

/// The same for server-sent `events`.
pub fn in_events(events: BoxedSseResponse) -> BoxedSseResponse {
    let mended = events.map_ok(|mut event| {
        event.data = event.data.map(|data| stand_in(data.as_bytes()).unwrap_or(data));
        event
    });
    mended.boxed()
}

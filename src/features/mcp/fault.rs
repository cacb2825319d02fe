//! Why a server gave no answer, sorted by what can be done about it.

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::render::text::{clip, one_line};

const MOST_CHARACTERS: usize = 1000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    /// With the server's `WWW-Authenticate` header.
    #[error("it wants a sign-in")]
    Unauthorized(String),
    /// Worth another try.
    #[error("{0}")]
    Passing(String),
    /// The connection is gone.
    #[error("{0}")]
    Lost(String),
    /// The server understood, and said no.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Other(String),
}

/// Servers put whole pages in their errors.
fn brief(text: impl ToString) -> String {
    clip(&one_line(&text.to_string()), MOST_CHARACTERS).into_owned()
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(format!("{error:#}"))
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(error: DynamicTransportError) -> Self {
        match error.error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
            Ok(StreamableHttpError::AuthRequired(wanted)) => Self::Unauthorized(wanted.www_authenticate_header),
            Ok(StreamableHttpError::InsufficientScope(wanted)) => Self::Unauthorized(wanted.www_authenticate_header),
            Ok(StreamableHttpError::HttpStatus(answer)) => Self::Passing(format!("it answered HTTP {}", answer.status)),
            // The address may hold a key.
            Ok(StreamableHttpError::Client(error)) => Self::Passing(format!(
                "it cannot be reached: {}",
                anyhow::Error::from(error.without_url()).root_cause()
            )),
            Ok(StreamableHttpError::UnexpectedServerResponse(answer)) if answer.starts_with("HTTP 400") => {
                Self::Refused(brief(answer))
            }
            Ok(StreamableHttpError::UnexpectedServerResponse(answer)) => Self::Other(brief(answer)),
            Ok(StreamableHttpError::UnexpectedContentType(kind)) => Self::Other(format!(
                "it answered with {}, not with MCP. Check the url",
                brief(kind.as_deref().unwrap_or("no content type"))
            )),
            Ok(other) => Self::Lost(brief(other)),
            Err(other) => Self::Lost(brief(other)),
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::JsonRpcError(error) => Self::Refused(brief(error.message)),
            ClientInitializeError::ConnectionClosed(_) => Self::Lost("it closed the connection".into()),
            other => Self::Other(brief(other)),
        }
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::McpError(error) => Self::Refused(brief(error.message)),
            ServiceError::TransportClosed => Self::Lost("it closed the connection".into()),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Self::Other(format!("its answer is over {} MB. Ask for less", max_line_length >> 20))
            }
            other => Self::Other(brief(other)),
        }
    }
}

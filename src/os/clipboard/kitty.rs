//! The packets of kitty's clipboard protocol (OSC 5522), which reads the clipboard of the machine that the user sits at.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::os::tmux;

/// Asking for this type lists the types, and needs no permission.
pub const LISTING: &str = ".";

/// A question for the terminal. Its answer is any number of [`Packet`]s with the same id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub id: String,
    pub sequence: String,
}

impl Query {
    pub fn new(mime_type: &str, through_tmux: bool) -> Self {
        let id = format!("pim{:08x}", fastrand::u32(..));
        let sequence = format!("\x1b]5522;type=read:id={id};{}\x1b\\", STANDARD.encode(mime_type));
        Self { id, sequence: if through_tmux { tmux::pass_through(&sequence) } else { sequence } }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub id: String,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Begun,
    Data(Vec<u8>),
    /// Data that lost or gained bytes on its way.
    Damaged,
    Done,
    /// A code such as `EPERM`.
    Failed(String),
}

impl Packet {
    /// `body` is what stands between `5522;` and the terminator.
    pub fn parse(body: &str) -> Option<Self> {
        let (metadata, payload) = body.split_once(';').unwrap_or((body, ""));
        let field = |name: &str| metadata.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let status = match field("status")? {
            "OK" => Status::Begun,
            "DATA" => STANDARD.decode(payload).map_or(Status::Damaged, Status::Data),
            "DONE" => Status::Done,
            code => Status::Failed(code.to_owned()),
        };
        Some(Self { id: field("id")?.to_owned(), status })
    }

    pub fn is_last(&self) -> bool {
        matches!(self.status, Status::Done | Status::Failed(_))
    }
}

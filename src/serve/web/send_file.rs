//! `send_file`: hands the user a file to download. The sessions that the server starts have it.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::files::{self, MOST_UPLOAD_BYTES};
use crate::engine::{Feature, Tool, ToolContext};
use crate::protocol::{CardBody, ToolCard, ToolOutput};
use crate::tools::arguments::{PATH, Signature};
use crate::tools::disk::Target;
use crate::tools::{Call, CoreTool, Offer, Run};

const LABEL: &str = "Send";

pub struct SendFile;

impl Feature for SendFile {
    fn name(&self) -> &str {
        "web-files"
    }

    fn summary(&self) -> &str {
        "Let the agent send files to the web UI"
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(CoreTool {
            name: "send_file",
            summary: "Hand the user a file",
            description: "Give the user a file to download in their browser.",
            signature: Signature::new(&[PATH]),
            offer: Offer::NotToSubagents,
            run: Run::Reads(run),
            card,
        })]
    }
}

/// A copy is kept, so the download stays what was sent, wherever the file was.
fn run(arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
    let target = Target::new(arguments["path"].as_str().unwrap_or_default(), context)?;
    ensure!(target.metadata()?.is_file(), "{target} is not a regular file. To send a folder, archive it first.");
    let (file, mut content) = (std::fs::File::open(&target.path).map_err(|error| target.explain(&error))?, Vec::new());
    file.take(MOST_UPLOAD_BYTES as u64 + 1).read_to_end(&mut content)?;
    ensure!(
        content.len() <= MOST_UPLOAD_BYTES,
        "{target} is over {} MB. Compress or split it.",
        MOST_UPLOAD_BYTES >> 20
    );
    let name = target.path.file_name().unwrap_or_default().to_string_lossy();
    let copy = files::attachments(&context.config).join(files::keep(&context.config, &name, &content)?);
    Ok(ToolOutput::text(format!("Sent {target}.")).with_details(json!({ "copy": copy, "bytes": content.len() })))
}

fn card(call: &Call) -> ToolCard {
    let (card, details) = (call.path_card(LABEL), call.success().map(|output| &output.details));
    let Some((copy, bytes)) = details.and_then(|it| it["copy"].as_str().zip(it["bytes"].as_u64())) else { return card };
    let body = CardBody::Source { path: copy.to_owned(), first_line: 1, text: String::new() };
    ToolCard { note: format!("{} KB", bytes.div_ceil(1024)), body, ..card }
}

/// The copy's path and the file's name, if `card` is of a file that was sent.
pub fn sent(card: &ToolCard) -> Option<(&str, &str)> {
    match &card.body {
        CardBody::Source { path, .. } if card.label == LABEL => Some((path, card.subject.rsplit('/').next()?)),
        _ => None,
    }
}

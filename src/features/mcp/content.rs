//! What a server sends back, as text and pictures that a model can take.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::engine::ToolContext;
use crate::os::spill;
use crate::protocol::{CardBody, Content, ToolCard, ToolOutput, text_of};
use crate::render::image;
use crate::tools::budget::size;

const MOST_TEXT_BYTES: usize = 20 * 1024;
const MOST_PICTURES: usize = 10;

/// `result` is a `CallToolResult`.
pub async fn to_output(server: &str, result: Value, context: &ToolContext) -> Result<ToolOutput> {
    let limits = image::Limits::new(Some(&context.model), context.config.settings.images.auto_resize);
    let converter =
        Converter { server: server.into(), pim_dir: context.config.pim_dir.clone(), limits, content: vec![] };
    Ok(tokio::task::spawn_blocking(move || converter.convert(&result)).await?)
}

pub fn card(label: String, arguments: &Value, output: Option<&ToolOutput>) -> ToolCard {
    let pairs = arguments.as_object().into_iter().flatten().map(|(name, value)| format!("{name}={value}"));
    let body = output.map(|output| CardBody::Output { text: output.to_text() }).unwrap_or_default();
    ToolCard { label, subject: Vec::from_iter(pairs).join(" "), body, ..ToolCard::default() }
}

struct Converter {
    server: String,
    pim_dir: PathBuf,
    limits: image::Limits,
    content: Vec<Content>,
}

impl Converter {
    fn convert(mut self, result: &Value) -> ToolOutput {
        for block in result["content"].as_array().into_iter().flatten() {
            if let Err(error) = self.add(block) {
                self.say(format!("[Part of the result is left out: {error:#}]"));
            }
        }
        if self.content.is_empty() {
            self.say(result.get("structuredContent").map_or("(no output)".into(), Value::to_string));
        }
        let mut details = json!({ "server": self.server });
        let text = text_of(&self.content);
        if text.len() > MOST_TEXT_BYTES {
            let head = &text[..text.floor_char_boundary(MOST_TEXT_BYTES / 2)];
            let tail = &text[text.ceil_char_boundary(text.len() - MOST_TEXT_BYTES / 2)..];
            let whole = match self.save(text.as_bytes(), "txt") {
                Ok(path) => {
                    details["fullOutputPath"] = json!(path.to_string_lossy());
                    format!("All of it is in {}", path.display())
                }
                Err(error) => format!("{error:#}"),
            };
            let cut = size((text.len() - head.len() - tail.len()) as u64);
            self.content.retain(|block| block.as_text().is_none());
            self.content.insert(0, Content::text(format!("{head}\n[{cut} cut here. {whole}]\n{tail}")));
        }
        ToolOutput { content: self.content, details, is_error: result["isError"] == true, ..ToolOutput::default() }
    }

    fn add(&mut self, block: &Value) -> Result<()> {
        let body = block.get("resource").unwrap_or(block);
        let field = |name: &str| body[name].as_str();
        let (kind, uri) = (field("mimeType").unwrap_or("unknown type"), field("uri").unwrap_or_default());
        if block["type"] == "resource_link" {
            let about: Vec<&str> = ["name", "mimeType", "description"].into_iter().filter_map(field).collect();
            let (about, server) = (about.join("; "), &self.server);
            self.say(format!("[Resource {uri} ({about}). Read it with read_mcp_resource, server \"{server}\"]"));
            return Ok(());
        }
        if let Some(text) = field("text") {
            self.say(text);
            return Ok(());
        }
        let encoded = field("data").or(field("blob")).context("it holds neither text nor data")?;
        let bytes = BASE64_STANDARD.decode(encoded.trim()).context("its data is not base64")?;
        let pictures = self.content.iter().filter(|block| matches!(block, Content::Image(_))).count();
        if is_text(kind) {
            self.say(String::from_utf8_lossy(&bytes));
        } else if pictures < MOST_PICTURES
            && let Ok(prepared) = image::prepare(&bytes, self.limits)
        {
            self.content.extend(prepared.note.map(Content::text));
            self.content.push(Content::Image(prepared.image));
        } else {
            let known = mime_guess::get_mime_extensions_str(kind).unwrap_or_default();
            let named = Path::new(uri).extension().and_then(|own| known.iter().find(|each| own == **each));
            let path = self.save(&bytes, named.or(known.first()).unwrap_or(&"bin"))?;
            self.say(format!("[{kind}, {}, saved as {}]", size(bytes.len() as u64), path.display()));
        }
        Ok(())
    }

    /// Providers refuse an empty block.
    fn say(&mut self, text: impl Into<String>) {
        self.content.extend(Some(text.into()).filter(|text| !text.is_empty()).map(Content::text));
    }

    fn save(&self, bytes: &[u8], extension: &str) -> Result<PathBuf> {
        spill::save(&self.pim_dir, "mcp", extension, bytes).context("It could not be saved")
    }
}

fn is_text(mime_type: &str) -> bool {
    let kind = mime_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    kind.starts_with("text/") || ["/json", "+json", "/xml", "+xml"].iter().any(|end| kind.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(result: &Value, pim_dir: &Path) -> ToolOutput {
        let limits = image::Limits::new(None, true);
        Converter { server: "s".into(), pim_dir: pim_dir.into(), limits, content: vec![] }.convert(result)
    }

    #[test]
    fn a_long_text_loses_its_middle_between_characters_and_is_saved_whole() {
        let (home, text) = (tempfile::tempdir().unwrap(), format!("a{}z", "語".repeat(100_000)));
        let output = convert(&json!({ "content": [{ "type": "text", "text": text }] }), home.path());
        let shown = output.to_text();
        assert!(shown.starts_with("a語") && shown.ends_with("語z") && shown.len() < MOST_TEXT_BYTES + 300);
        assert_eq!(std::fs::read_to_string(output.details["fullOutputPath"].as_str().unwrap()).unwrap(), text);
    }

    #[test]
    fn what_is_not_a_picture_never_reaches_the_model_as_one() {
        let home = tempfile::tempdir().unwrap();
        let image = |data: &str| json!({ "type": "image", "mimeType": "image/png", "data": data });
        let output = convert(&json!({ "content": [image("e30="), image("!")] }), home.path());
        let texts: Vec<&str> = output.content.iter().map(|block| block.as_text().unwrap()).collect();
        assert!(texts[0].starts_with("[image/png, 2 bytes, saved as ") && texts[1].contains("not base64"), "{texts:?}");
    }

    #[test]
    fn structured_content_stands_in_for_missing_content() {
        let output = convert(&json!({ "structuredContent": { "a": 1 }, "isError": true }), Path::new("/"));
        assert_eq!((output.to_text().as_str(), output.is_error), (r#"{"a":1}"#, true));
    }
}

//! A server's tool as the model's.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

use super::content;
use super::definition::Exposure;
use super::server::{Offer, Server};
use crate::engine::{Tool, ToolContext};
use crate::protocol::{ToolCard, ToolOutput, ToolSpec};
use crate::tools::arguments::unwrap_json;

/// What providers allow a tool's name, and a parameter's.
const LONGEST_NAME: usize = 64;
/// Once its tool is loaded, a description goes into every request.
const MOST_DESCRIPTION_BYTES: usize = 16 << 10;

struct ServerTool {
    name: String,
    server: Arc<Server>,
    offer: Arc<Offer>,
    index: usize,
    exposure: Exposure,
}

/// The tools of `server` that the model may reach.
pub fn of(server: &Arc<Server>) -> Vec<Arc<dyn Tool>> {
    let offer = server.offer();
    let own_names: Vec<&str> = offer.tools.iter().map(|tool| &*tool.name).collect();
    let tools = names(server.name(), &own_names).into_iter().enumerate().filter_map(|(index, name)| {
        let (own_name, earlier) = (own_names[index], &own_names[..index]);
        let exposure = server.definition().exposure_of(own_name);
        let tool = ServerTool { name, server: server.clone(), offer: offer.clone(), index, exposure };
        (exposure != Exposure::Hidden && !earlier.contains(&own_name)).then(|| Arc::new(tool) as Arc<dyn Tool>)
    });
    tools.collect()
}

/// Pi's names, so that a session can move between the two.
fn names(server: &str, tools: &[&str]) -> Vec<String> {
    let plain = |tool: &&str| format!("mcp__{server}__{tool}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let mut uses: HashMap<String, usize> = HashMap::new();
    tools.iter().for_each(|tool| *uses.entry(plain(tool)).or_default() += 1);
    let name = |tool: &&str| match plain(tool) {
        name if name.len() <= LONGEST_NAME && uses[&name] == 1 => name,
        name => format!("{name:.55}_{:.8}", super::digest(&format!("{server}\0{tool}"))),
    };
    tools.iter().map(name).collect()
}

/// Some providers refuse every request while a tool with a parameter such as `$filter` is declared.
fn has_plain_names(schema: &Value) -> bool {
    let is_plain = |name: &str| {
        (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    match schema {
        Value::Array(schemas) => schemas.iter().all(has_plain_names),
        Value::Object(fields) => fields.iter().all(|(key, value)| match (key.as_str(), value) {
            ("properties", Value::Object(all)) => {
                all.iter().all(|(name, each)| is_plain(name) && has_plain_names(each))
            }
            ("const" | "enum" | "default" | "examples", _) => true,
            _ => has_plain_names(value),
        }),
        _ => true,
    }
}

impl ServerTool {
    fn own(&self) -> &rmcp::model::Tool {
        &self.offer.tools[self.index]
    }
}

#[async_trait]
impl Tool for ServerTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn summary(&self) -> &str {
        self.server.definition().shared.description.as_deref().unwrap_or(self.server.name())
    }

    fn spec(&self) -> ToolSpec {
        let own = self.own();
        let written = [own.description.as_deref(), own.title.as_deref()].into_iter().flatten().map(str::trim);
        let mut description = written.chain([&*own.name]).find(|text| !text.is_empty()).unwrap_or_default().to_owned();
        if description.len() > MOST_DESCRIPTION_BYTES {
            description.replace_range(description.floor_char_boundary(MOST_DESCRIPTION_BYTES).., "… [cut at 16 KiB]");
        }
        let mut schema = (*own.input_schema).clone();
        schema.entry("type").or_insert(json!("object"));
        schema.entry("properties").or_insert(json!({}));
        let mut parameters = Value::Object(schema);
        if !has_plain_names(&parameters) {
            description += &format!("\nIts arguments follow this schema: {parameters}");
            parameters = json!({ "type": "object", "properties": {}, "additionalProperties": true });
        }
        ToolSpec { name: self.name.clone(), description, parameters }
    }

    fn is_deferred(&self) -> bool {
        self.exposure.is_deferred()
    }

    fn is_read_only(&self) -> bool {
        self.own().annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    fn normalize(&self, arguments: Value) -> Result<Value, String> {
        match unwrap_json(arguments) {
            Value::Null => Ok(json!({})),
            arguments @ Value::Object(_) => Ok(arguments),
            _ => Err("The arguments must be a JSON object.".into()),
        }
    }

    async fn run(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput> {
        let call =
            &CallToolRequestParams::new(self.own().name.clone()).with_arguments(serde_json::from_value(arguments)?);
        let report = &|text| (context.progress)(ToolOutput::text(text));
        let answer = self
            .server
            .ask(false, |link| async move { link.answer(link.service.call_tool(call.clone()), report).await });
        let Some(result) = context.cancel.run_until_cancelled(answer).await else {
            return Ok(ToolOutput::error("Stopped by the user. The server may have done part of its work."));
        };
        let mut output = content::to_output(self.server.name(), json!(result?), context).await?;
        output.details["tool"] = json!(self.own().name);
        Ok(output)
    }

    fn card(&self, arguments: &Value, output: Option<&ToolOutput>, _cwd: &Path) -> ToolCard {
        content::card(format!("{}/{}", self.server.name(), self.own().name), arguments, output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_clash_or_are_too_long_end_in_a_hash() {
        let names = names("my-server", &["get.sum", "a-b", "a.b", &"é".repeat(80)]);
        assert_eq!(names[0], "mcp__my_server__get_sum");
        assert!(names[1].starts_with("mcp__my_server__a_b_") && names[1] != names[2]);
        assert_eq!(names[3].len(), LONGEST_NAME);
    }

    #[test]
    fn only_parameter_names_must_be_plain() {
        assert!(has_plain_names(&json!({ "properties": { "a.b": { "default": { "properties": { "$": 1 } } } } })));
        assert!(!has_plain_names(&json!({ "anyOf": [{ "properties": { "a": { "properties": { "$b": {} } } } }] })));
    }
}

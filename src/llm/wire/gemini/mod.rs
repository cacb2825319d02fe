//! Google's Gemini API.

mod contents;
mod stream;

use serde_json::Value;

use super::ask::Ask;
use super::fault::Fault;
use super::format::Outgoing;
use super::history::Turn;
use super::json::{Json, object};
use crate::protocol::ThinkingLevel;

pub fn request<'a>(ask: &Ask<'a>, turns: &'a [Turn]) -> Result<Outgoing<'a>, Fault> {
    let declarations = Vec::from_iter(ask.request.tools.iter().map(|tool| {
        let mut schema = tool.parameters.clone();
        const_to_enum(&mut schema);
        object! { "name": &tool.name, "description": &tool.description, "parametersJsonSchema": schema }
    }));
    let system = Some(&*ask.request.system).filter(|system| !system.is_empty());
    let body = object! {
        "systemInstruction": system.map(|text| object! { "parts": vec![object! { "text": text }], "role": "user" }),
        "tools": (!declarations.is_empty()).then(|| vec![object! { "functionDeclarations": declarations }]),
        "contents": contents::convert(ask, turns),
        "generationConfig": object! {
            "maxOutputTokens": Some(ask.max_tokens(0)).filter(|limit| *limit > 0),
            "thinkingConfig": ask.model.reasoning.then(|| thinking(ask)),
        },
    };
    let id = &ask.model.id;
    let folder = if id.starts_with("models/") || id.starts_with("tunedModels/") { "" } else { "models/" };
    let mut url = ask.url(&format!("/{folder}{id}:streamGenerateContent"))?;
    url.query_pairs_mut().append_pair("alt", "sse");
    let headers = vec![("x-goog-api-key", ask.key().map(Into::into))];
    Ok(Outgoing { url, headers, body, decoder: Box::<stream::Parts>::default(), inline_effort: None })
}

/// The 3 of `gemini-3.1-pro`.
fn generation(id: &str) -> Option<u32> {
    let id = id.to_lowercase().replace("-live", "");
    id.split_once("gemini-")?.1.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// Whether the model takes a level of thinking, rather than a budget.
fn takes_level(ask: &Ask) -> bool {
    let id = ask.model.id.to_lowercase();
    let by_name = generation(&id) >= Some(3)
        || ["gemini-flash-latest", "gemini-flash-lite-latest", "gemma-4", "gemma4"]
            .iter()
            .any(|name| id.contains(name));
    ask.choice("thinkingConfig", if by_name { "level" } else { "budget" }) == "level"
}

fn thinking(ask: &Ask) -> Json<'static> {
    let Some(effort) = ask.effort().filter(|_| ask.thinks()) else { return object! { "thinkingBudget": 0 } };
    if takes_level(ask) {
        return object! { "includeThoughts": true, "thinkingLevel": effort.to_uppercase() };
    }
    let level = effort.to_lowercase().parse().unwrap_or(ask.level);
    let is = |name| ask.model.id.contains(name);
    let by_model = is("2.5-pro") || is("2.5-flash");
    let default = by_model.then_some(match level {
        ThinkingLevel::Off | ThinkingLevel::Minimal if is("2.5-flash-lite") => 512,
        ThinkingLevel::Off | ThinkingLevel::Minimal => 128,
        ThinkingLevel::Low => 2048,
        ThinkingLevel::Medium => 8192,
        _ if is("2.5-pro") => 32_768,
        _ => 24_576,
    });
    // With -1 the model decides.
    let budget = ask.chosen_budget(level).or(default).map_or(Value::from(-1), Value::from);
    object! { "includeThoughts": true, "thinkingBudget": budget }
}

/// Gemini ignores `const` but honours an `enum` of one.
fn const_to_enum(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(const_to_enum),
        Value::Object(keywords) => {
            let plain = keywords.get("const").is_some_and(|value| value.is_string() || value.is_number());
            if plain && !keywords.contains_key("enum") {
                let only = keywords.shift_remove("const");
                keywords.insert("enum".into(), only.into_iter().collect());
            }
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("const" | "enum" | "default" | "examples", _) => {}
                    ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                        named.values_mut().for_each(const_to_enum);
                    }
                    (_, value) => const_to_enum(value),
                }
            }
        }
        _ => {}
    }
}

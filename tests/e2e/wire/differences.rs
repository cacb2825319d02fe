//! Every way in which pim's requests differ from Pi's on purpose. `docs/providers.md` gives the reasons.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::{Request, Value, json};

/// A request of Pi's and one of pim's, each as `{path, headers, body}`.
pub struct Pair<'a> {
    pub model: &'a Value,
    pub pi: Value,
    pub pim: Value,
}

/// Takes one difference out of a pair.
type TakeOut = fn(&mut Pair);

pub const DELIBERATE: &[(&str, TakeOut)] = &[
    ("pim names itself and is no SDK", |pair| {
        for side in [&mut pair.pi, &mut pair.pim] {
            side["headers"].as_object_mut().unwrap().retain(|name, _| {
                let named = [
                    "user-agent",
                    "originator",
                    "x-stainless-",
                    "x-goog-api-client",
                    "accept",
                    "sec-fetch-",
                    "anthropic-dangerous-",
                    "http-referer",
                    "x-openrouter-",
                    "x-billing-",
                    "x-opencode-client",
                ];
                !named.iter().any(|start| name.starts_with(start))
            });
        }
    }),
    ("notes to the model are in pim's words", |pair| {
        for (theirs, ours) in [
            ("(image omitted: model does not support images)", "(image left out: this model takes only text)"),
            ("(tool image omitted: model does not support images)", "(image left out: this model takes only text)"),
            ("Attached image(s) from tool result:", "The images from those results:"),
            ("Tool result image:", "The images from those results:"),
            ("I have processed the tool results.", "I have the results."),
            ("msg_pi_", "msg_pim_"),
            ("__pi_deferred_placeholder__", "pim_unused"),
            ("Reserved placeholder. Never available. Never call this.", "Does nothing."),
        ] {
            strings(&mut pair.pi, &|text| *text = text.replace(theirs, ours));
        }
    }),
    ("another model's items are sent without their ids", |pair| {
        for side in [&mut pair.pi, &mut pair.pim] {
            strings(side, &|text| match text.split_once("_fc_") {
                Some((call, _)) => *text = call.to_owned(),
                None if text.starts_with("msg_pim_") => *text = "msg_pim".to_owned(),
                None => {}
            });
        }
        let own = pair.pim["body"]["input"].to_string();
        for item in items(&mut pair.pi["body"], "input").filter(|item| item["type"] == "function_call") {
            item.as_object_mut().unwrap().retain(|name, id| name != "id" || own.contains(&id.to_string()));
        }
    }),
    ("the reply limit comes from pim's own estimate, with a smaller margin in small windows", |pair| {
        let window = pair.model["contextWindow"].as_u64().unwrap();
        for place in ["max_tokens", "max_completion_tokens", "max_output_tokens", "generationConfig/maxOutputTokens"] {
            let place = format!("/body/{place}");
            let (Some(theirs), Some(ours)) = (pair.pi.pointer_mut(&place), pair.pim.pointer(&place)) else { continue };
            let (a, b) = (theirs.as_u64().unwrap(), ours.as_u64().unwrap());
            if b < window && a + 8000 > window && (a.abs_diff(b) < 1000 || window < 32_768) {
                *theirs = ours.clone();
            }
        }
    }),
    ("Anthropic's message threads are not used", |pair| {
        pair.pi["body"].as_object_mut().unwrap().remove("thread");
        without_beta(pair, "message-threads-");
    }),
    ("the first tools are declared at the top of the request", |pair| {
        let body = &mut pair.pi["body"];
        for item in items(body, "input") {
            if item["content"].as_str().is_some_and(|text| text.starts_with("This is an incremental tools update")) {
                item["content"] = json!("The next tools come in addition to those you have.");
            }
        }
        if body["input"][0]["type"] == "additional_tools" {
            body["tools"] = body["input"].as_array_mut().unwrap().remove(0)["tools"].take();
        }
    }),
    ("Codex is told that tools are not strict", |pair| {
        let unsaid = |tool: &&mut Value| tool.get("strict") == Some(&Value::Null);
        items(&mut pair.pi["body"], "tools").filter(unsaid).for_each(|tool| tool["strict"] = json!(false));
    }),
    ("Codex requests are not compressed", |pair| {
        _ = pair.pi["headers"].as_object_mut().unwrap().remove("content-encoding")
    }),
    ("Gemini 3 gets a stand-in for a missing signature", |pair| {
        for part in items(&mut pair.pim["body"], "contents").flat_map(|turn| items(turn, "parts")) {
            part.as_object_mut().unwrap().retain(|_, value| value != "skip_thought_signature_validator");
        }
    }),
    ("a one-off request to OpenCode has a session header too", |pair| {
        if pair.pi["headers"].get("x-opencode-session").is_none() {
            pair.pim["headers"].as_object_mut().unwrap().remove("x-opencode-session");
        }
    }),
];

fn items<'a>(object: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(name).and_then(Value::as_array_mut).into_iter().flatten()
}

pub fn strings(value: &mut Value, change: &dyn Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| strings(field, change)),
        _ => {}
    }
}

fn without_beta(pair: &mut Pair, start: &str) {
    pair.pi["headers"].as_object_mut().unwrap().retain(|name, value| {
        if name == "anthropic-beta" {
            *value = json!(
                Vec::from_iter(value.as_str().unwrap().split(',').filter(|beta| !beta.starts_with(start))).join(",")
            );
        }
        value != ""
    });
}

/// Collects what is left once the deliberate differences are out.
#[derive(Default)]
pub struct Comparison {
    pub seen: BTreeSet<&'static str>,
    /// The first example for each place.
    unexplained: BTreeMap<String, String>,
}

impl Comparison {
    pub fn requests(&mut self, label: &str, model: &Value, pi: &Request, pim: &Request) {
        let whole = |sent: &Request| {
            let mut headers = sent.headers.clone();
            headers.retain(|name, _| !["content-length", "connection"].contains(&name.as_str()));
            json!({ "path": sent.path, "headers": headers, "body": sent.body })
        };
        let mut pair = Pair { model, pi: whole(pi), pim: whole(pim) };
        for (name, take_out) in DELIBERATE {
            let before = (!self.seen.contains(name)).then(|| (pair.pi.clone(), pair.pim.clone()));
            take_out(&mut pair);
            if before.is_some_and(|(pi, pim)| pi != pair.pi || pim != pair.pim) {
                self.seen.insert(name);
            }
        }
        self.values(label, model["api"].as_str().unwrap(), Some(&pair.pi), Some(&pair.pim));
    }

    pub fn values(&mut self, label: &str, place: &str, pi: Option<&Value>, pim: Option<&Value>) {
        match (pi, pim) {
            _ if pi == pim => {}
            (Some(Value::Object(pi)), Some(Value::Object(pim))) => {
                for name in pi.keys().chain(pim.keys()).collect::<BTreeSet<_>>() {
                    self.values(label, &format!("{place}/{name}"), pi.get(name), pim.get(name));
                }
            }
            (Some(Value::Array(pi)), Some(Value::Array(pim))) => (0..pi.len().max(pim.len()))
                .for_each(|index| self.values(label, &format!("{place}/*"), pi.get(index), pim.get(index))),
            (Some(Value::Number(pi)), Some(Value::Number(pim)))
                if (pi.as_f64().unwrap() - pim.as_f64().unwrap()).abs() < 1e-12 => {}
            _ => {
                let show = |side: Option<&Value>| {
                    side.map_or("nothing".to_owned(), |value| format!("{:.300}", value.to_string()))
                };
                self.unexplained
                    .entry(place.to_owned())
                    .or_insert_with(|| format!("{label}: Pi {}, pim {}", show(pi), show(pim)));
            }
        }
    }

    #[track_caller]
    pub fn assert_explained(&self) {
        let lines: Vec<_> = self.unexplained.iter().map(|(place, example)| format!("{place}\n    {example}")).collect();
        assert!(lines.is_empty(), "pim differs from Pi at:\n{}", lines.join("\n"));
    }
}

//! The same extensions under Pi and under pim. Each start costs a second, so a scenario loads several.

mod api;
mod examples;
mod third_party;

use super::{Trial, same_as_pi};
use crate::support::*;

impl Trial {
    /// Drives an RPC process that has only these extensions. What `drive` gives back is compared too.
    fn extended(&mut self, extensions: &[String], flags: &[&str], drive: impl FnOnce(&mut JsonLines, &Home) -> Value) {
        self.home.offer_host();
        let loads = extensions.iter().flat_map(|path| ["-e", path]);
        let flags: Vec<&str> = loads.chain(["--no-extensions"]).chain(flags.iter().copied()).collect();
        let (start, mut seen) = (self.records.len(), Value::Null);
        self.rpc(&flags, |rpc, home| seen = drive(rpc, home));
        // Pi lets extensions handle an event before its client hears of it, and pim after. So each kind of record
        // is compared in its own order.
        self.records[start..].sort_by_key(|record| match record["type"].as_str() {
            Some("extension_ui_request" | "extension_error") => 0,
            Some("response") => 1,
            Some("entry_appended") => 2,
            _ => 3,
        });
        self.records.push(json!({ "seen": seen.to_string() }));
    }
}

/// The conversation that the model was last sent, without the system prompt.
fn conversation(home: &Home) -> Value {
    json!(home.server.last_request().messages()[1..])
}

/// The `details` of each tool result in the newest session.
fn details(home: &Home) -> Value {
    let results = home.session().into_iter().filter(|entry| entry["message"]["role"] == "toolResult");
    results
        .map(|entry| entry["message"]["details"].clone())
        .map(|details| if details.is_null() { json!({}) } else { details })
        .collect()
}

fn repository(home: &Home) {
    home.write("~/.gitconfig", "[user]\nname = T\nemail = t@example.com\n");
    home.write("notes.txt", "one\n");
    home.commit_all();
    home.write("notes.txt", "one\ntwo\n");
}

fn say_ok(home: &Home) {
    home.server.always(Reply::text("OK."));
}

//! The actions that change files.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::after_edits;
use super::client::Client;
use super::edits::{Plan, operations};
use super::job::Job;
use super::place::{items, path_of, uri_of};
use crate::protocol::{Content, FileChange, ToolOutput};
use crate::render::amount;
use crate::tools::diff;
use crate::tools::disk::{self, Target};

/// Of a folder that moves, to find its servers.
const MOST_SURVEYED: usize = 16;

impl Job<'_> {
    pub async fn rename(&self) -> Result<ToolOutput> {
        ensure!(!self.arguments.new_name.trim().is_empty(), "rename needs newName.");
        let document = self.document().await?;
        let mut params = self.position(&document)?;
        params["newName"] = json!(self.arguments.new_name);
        let wanted = self.edits(&document.client, "textDocument/rename", params, &document.path).await?;
        ensure!(!wanted.is_empty(), "There is nothing to rename there. Give the symbol and its line.");
        Ok(self.report(self.carry_out(wanted, self.began).await?))
    }

    pub async fn rename_file(&self) -> Result<ToolOutput> {
        ensure!(!self.arguments.new_name.trim().is_empty(), "rename_file needs the new path as newName.");
        let (old, new) =
            (Target::new(&self.arguments.file, self.context)?, self.context.resolve(&self.arguments.new_name));
        let survey = match old.metadata()?.is_dir() {
            true => self.survey(old.path.clone(), MOST_SURVEYED).await?.0,
            false => self.document().await.map(|document| vec![(document.client, vec![document.path])])?,
        };
        let renaming = json!({ "kind": "rename", "oldUri": uri_of(&old.path), "newUri": uri_of(&new) });
        let params = json!({ "files": [{ "oldUri": renaming["oldUri"], "newUri": renaming["newUri"] }] });
        let (mut wanted, mut unable) = (Vec::new(), Vec::new());
        for (client, files) in &survey {
            self.open(client, files).await;
            match client.capabilities()["workspace"]["fileOperations"]["willRename"].is_null() {
                true => unable.push(client.name()),
                false => {
                    wanted.extend(self.edits(client, "workspace/willRenameFiles", params.clone(), &files[0]).await?)
                }
            }
        }
        wanted.push(renaming);
        let mut output = self.report(self.carry_out(wanted, self.began).await?);
        if self.applies() {
            survey.iter().for_each(|(client, _)| client.tell("workspace/didRenameFiles", params.clone()));
        }
        if !unable.is_empty() {
            let note = format!("{} cannot update references to a file. Find them with grep.", unable.join(", "));
            output.content.push(Content::text(note));
        }
        Ok(output)
    }

    pub async fn code_actions(&self) -> Result<ToolOutput> {
        let document = self.document().await?;
        let (client, patience) = (&document.client, self.patience());
        let start = self.position(&document)?["position"].take();
        let (line, mut end) = (start["line"].as_u64().unwrap_or(0), start.clone());
        if self.arguments.symbol.is_empty() {
            end["character"] =
                json!(document.text.lines().nth(line as usize).unwrap_or_default().encode_utf16().count());
        }
        client.check(std::slice::from_ref(&document.path), patience).await?;
        let mut diagnostics = client.diagnostics(&document.path);
        diagnostics.retain(|each| each["range"]["start"]["line"] == line);
        // A fix is offered for the place of its error, which need not be where the line starts.
        let range = match diagnostics.first().filter(|_| self.arguments.symbol.is_empty()) {
            Some(first) => first["range"].clone(),
            None => json!({ "start": start, "end": end }),
        };
        let about = json!({ "uri": uri_of(&document.path) });
        let params = json!({ "textDocument": about, "range": range, "context": { "diagnostics": diagnostics } });
        let offered = client.ask("textDocument/codeAction", params, patience).await?;
        let offered: Vec<&Value> = items(&offered).iter().filter(|action| action["disabled"].is_null()).collect();

        let title = |action: &Value| action["title"].as_str().unwrap_or_default().to_owned();
        let menu = (1..).zip(&offered).map(|(number, action)| format!("{number}. {}", title(action)));
        let menu = if offered.is_empty() {
            "There are no code actions there.".into()
        } else {
            Vec::from_iter(menu).join("\n")
        };
        let query = self.arguments.query.trim().to_lowercase();
        if query.is_empty() {
            return Ok(ToolOutput::text(menu));
        }
        let chosen = (1..).zip(&offered).find(|(number, action)| match query.parse::<usize>() {
            Ok(wanted) => wanted == *number,
            Err(_) => title(action).to_lowercase().contains(&query),
        });
        let (_, action) = chosen.with_context(|| format!("No action matches the query.\n{menu}"))?;
        self.perform(client, (*action).clone()).await
    }

    async fn perform(&self, client: &Client, mut action: Value) -> Result<ToolOutput> {
        if action["edit"].is_null() && !action["data"].is_null() {
            action = client.ask("codeAction/resolve", action, self.patience()).await?;
        }
        let mut changes = self.carry_out(operations(&action["edit"]), self.began).await?;
        let command = if action["command"].is_string() { &action } else { &action["command"] };
        // Any other command is one for an editor to run.
        if items(&client.capabilities()["executeCommandProvider"]["commands"]).contains(&command["command"]) {
            if !self.applies() {
                ensure!(!changes.is_empty(), "This action is a command, which cannot be previewed. Drop apply=false.");
                return Ok(self.report(changes));
            }
            let asked = SystemTime::now();
            client.sync(&[]).await;
            client.inbox.send_modify(|inbox| inbox.edits = Some(Vec::new()));
            let params = json!({ "command": command["command"], "arguments": items(&command["arguments"]) });
            let outcome = client.ask("workspace/executeCommand", params, self.patience()).await;
            let mut edits = None;
            client.inbox.send_modify(|inbox| edits = inbox.edits.take());
            let rest = match outcome {
                Ok(_) => self.carry_out(edits.iter().flatten().flat_map(operations).collect(), asked).await,
                Err(error) => Err(error),
            };
            let done = amount::count(changes.len(), "file");
            changes.extend(rest.with_context(|| format!("The action changed {done}, and then its command failed"))?);
        }
        Ok(self.report(changes))
    }

    /// A server may hold an old copy of a file that is not open, so those that it names are opened and it is asked again.
    async fn edits(&self, client: &Client, method: &str, params: Value, about: &Path) -> Result<Vec<Value>> {
        let wanted = operations(&client.ask(method, params.clone(), self.patience()).await?);
        let named = wanted.iter().filter_map(|operation| path_of(&operation["textDocument"]["uri"]));
        let files: Vec<PathBuf> = [about.to_owned()].into_iter().chain(named.filter(|path| path != about)).collect();
        if self.open(client, &files).await.is_empty() {
            return Ok(wanted);
        }
        Ok(operations(&client.ask(method, params, self.patience()).await?))
    }

    fn applies(&self) -> bool {
        self.arguments.apply != Some(false)
    }

    async fn carry_out(&self, operations: Vec<Value>, asked: SystemTime) -> Result<Vec<FileChange>> {
        let (context, applies) = (self.context.clone(), self.applies());
        let plan = spawn_blocking(move || Plan::of(&operations, &context).map(|plan| (plan, operations, context)));
        let (Plan { steps, changes, paths, .. }, operations, context) = plan.await??;
        if applies && !steps.is_empty() {
            let clients = after_edits::prepare(&self.pool, &self.config.cwd, &paths).await;
            let cancel = context.cancel.clone();
            let plan = move || Ok((Plan::again(&operations, &steps, asked, &context)?, ()));
            spawn_blocking(move || disk::change(&cancel, plan)).await??;
            after_edits::recheck(&clients, &paths).await;
        }
        Ok(changes)
    }

    fn report(&self, changes: Vec<FileChange>) -> ToolOutput {
        if changes.is_empty() {
            return ToolOutput::text("The server made no change.");
        }
        if !self.applies() {
            let diffs = changes.iter().map(|change| format!("\n{}\n{}", change.path, change.hunks));
            return ToolOutput::text(format!("Preview; nothing was changed.\n{}", String::from_iter(diffs)));
        }
        let lines = changes.iter().map(|change| format!("\n{} +{} -{}", change.path, change.added, change.removed));
        ToolOutput::text(format!("Changed:{}", String::from_iter(lines))).with_details(diff::details(&changes))
    }
}

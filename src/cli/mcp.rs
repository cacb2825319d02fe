//! `pim mcp`: sets up MCP servers outside a session, with Pi's flags.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::args::one_of;
use super::output::say;
use crate::config::{Config, json};
use crate::features::mcp::auth::{self, SignIn};
use crate::features::mcp::definition::Exposure;
use crate::features::mcp::files::{self, Entry, Listing, Scope};
use crate::features::mcp::report::Report;
use crate::features::mcp::server::Server;
use crate::protocol::Object;

#[derive(clap::Subcommand, Debug)]
pub enum McpCommand {
    /// Add or replace a server
    Add(Box<Addition>),
    /// Remove a server; its sign-in is kept
    Remove(Named),
    /// Connect to every enabled server and show its state and tools
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Sign in to a server through the browser
    Login {
        #[command(flatten)]
        named: Named,
        /// How long the whole sign-in may take
        #[arg(long, value_name = "SECONDS", default_value_t = auth::USUAL_PATIENCE.as_secs())]
        timeout: u64,
    },
    /// Delete a server's sign-in
    Logout(Named),
}

#[derive(clap::Args, Debug)]
pub struct Named {
    /// The server's name
    server: String,
    /// Use the project's .pi/mcp.json
    #[arg(short, long)]
    local: bool,
}

#[derive(clap::Args, Debug)]
pub struct Addition {
    #[command(flatten)]
    named: Named,
    /// The program to run, and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "url", conflicts_with = "Remote")]
    command: Vec<String>,
    /// Set a variable for the program; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, conflicts_with = "url")]
    env: Vec<(String, String)>,
    /// The program's folder
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    cwd: Option<String>,
    /// How its tools reach the model
    #[arg(long, value_name = "MODE", value_parser = one_of::<Exposure>(&["deferred", "direct", "hidden", "codemode"]))]
    exposure: Option<Exposure>,
    /// What it offers, in a sentence for the model
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "A server over HTTP")]
struct Remote {
    /// Its address
    #[arg(long)]
    url: Option<String>,
    /// Send a header; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    header: Vec<(String, String)>,
    /// Send this variable's value as the bearer token
    #[arg(long, value_name = "NAME")]
    bearer_token_env_var: Option<String>,
    /// A client that is already registered
    #[arg(long, value_name = "ID")]
    oauth_client_id: Option<String>,
    /// That client's secret, or ${VARIABLE}
    #[arg(long, value_name = "SECRET")]
    oauth_client_secret: Option<String>,
    /// The port that the browser comes back to
    #[arg(long, value_name = "PORT")]
    oauth_callback_port: Option<u16>,
    /// The name to register under
    #[arg(long, value_name = "NAME")]
    oauth_client_name: Option<String>,
    /// How to identify without a client id
    #[arg(long, value_name = "MODE", value_parser = ["auto", "dcr", "cimd"])]
    oauth_client_registration: Option<String>,
}

fn pair(written: &str) -> Result<(String, String)> {
    let (key, value) = written.split_once('=').filter(|(key, _)| !key.is_empty()).context("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub async fn run(command: McpCommand, config: Arc<Config>) -> Result<ExitCode> {
    let said = match command {
        McpCommand::Add(addition) => add(*addition, &config)?,
        McpCommand::Remove(Named { server, local }) => {
            let path = files::path(&config, local);
            let was_there = path.exists() && files::replace(&path, &server, None)?;
            ensure!(was_there, "{} has no server \"{server}\". `pim mcp list` shows where each is.", path.display());
            format!("Removed {server} from {}.", path.display())
        }
        McpCommand::List { json } => return list(json, &config).await,
        McpCommand::Login { named, timeout } => {
            let entry = find(&named, &config)?;
            auth::within(Duration::from_secs(timeout), sign_in(entry, &config)).await?;
            format!("Signed in to {}.", named.server)
        }
        McpCommand::Logout(named) => match auth::sign_out(&find(&named, &config)?.definition, &config).await? {
            true => format!("Signed out of {}.", named.server),
            false => format!("There was no sign-in to {}.", named.server),
        },
    };
    say(&said)
}

fn untrusted(config: &Config) -> Option<String> {
    let is_ignored = config.project_dir().is_none() && files::path(config, true).exists();
    is_ignored.then(|| "This project is not trusted, so .pi/mcp.json is not read. Start pim here to trust it.".into())
}

fn find(named: &Named, config: &Config) -> Result<Entry> {
    let found = Listing::read(config).find(&named.server).cloned();
    let entry = found.map_err(|error| untrusted(config).into_iter().fold(error, anyhow::Error::context))?;
    ensure!(!named.local || entry.scope == Scope::Project, "{} is not the project's. Drop --local.", named.server);
    Ok(entry)
}

fn add(addition: Addition, config: &Config) -> Result<String> {
    let Addition { named: Named { server, local }, command, env, cwd, exposure, description, remote } = addition;
    let bearer = remote.bearer_token_env_var.map(|name| ("Authorization".to_owned(), format!("Bearer ${{{name}}}")));
    let mut written = Object::new();
    let mut set = |keys: &[&str], value: Value| json::set(&mut written, keys, Some(value).filter(|it| !it.is_null()));
    set(&["command"], json!(command.first()));
    set(&["args"], json!(command.get(1..).filter(|args| !args.is_empty())));
    env.iter().for_each(|(name, value)| set(&["env", name], json!(value)));
    set(&["cwd"], json!(cwd));
    set(&["url"], json!(remote.url));
    remote.header.iter().chain(&bearer).for_each(|(name, value)| set(&["headers", name], json!(value)));
    set(&["oauth", "clientId"], json!(remote.oauth_client_id));
    set(&["oauth", "clientSecret"], json!(remote.oauth_client_secret));
    set(&["oauth", "callbackPort"], json!(remote.oauth_callback_port));
    set(&["oauth", "clientName"], json!(remote.oauth_client_name));
    set(&["oauth", "clientRegistration"], json!(remote.oauth_client_registration));
    set(&["exposure"], json!(exposure));
    set(&["description"], json!(description));

    let (path, scope) = (files::path(config, local), if local { Scope::Project } else { Scope::User });
    let entry = Entry::new(&server, written.into(), scope, &path).context("Nothing was added")?;
    if let Some(other) = Listing::read(config).namesake_of(&entry).map(|other| &other.definition.name) {
        ensure!(*other == server, "Nothing was added: its tools would have the names of those of \"{other}\".");
    }
    let verb = if files::replace(&path, &server, Some(entry.written))? { "Replaced" } else { "Added" };
    let next = untrusted(config).filter(|_| local).unwrap_or_else(|| "`pim mcp list` checks it.".into());
    Ok(format!("{verb} {server} in {}. {next}", path.display()))
}

/// Connects once, and leaves.
async fn try_out(entry: Entry, config: &Arc<Config>) -> (Report, Option<String>) {
    let server = Server::start(entry, config.clone(), Arc::new(|_| {}));
    server.settled().await;
    let found = (Report::of(&server), server.challenge());
    server.close().await;
    found
}

async fn list(as_json: bool, config: &Arc<Config>) -> Result<ExitCode> {
    let Listing { entries, problems } = Listing::read(config);
    let reports = join_all(entries.into_iter().map(|entry| async { try_out(entry, config).await.0 })).await;
    let is_well = problems.is_empty() && reports.iter().all(|report| report.error.is_none());
    if as_json {
        let mut all = json!({ "servers": reports, "errors": problems });
        untrusted(config).into_iter().for_each(|note| all["note"] = note.into());
        writeln!(io::stdout(), "{all:#}")?;
    } else {
        let lines: Vec<String> = reports.iter().map(Report::to_text).chain(problems).chain(untrusted(config)).collect();
        say(&if lines.is_empty() { "No MCP servers. `pim mcp add` adds one.".into() } else { lines.join("\n") })?;
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn sign_in(entry: Entry, config: &Arc<Config>) -> Result<()> {
    auth::Store::of(&entry.definition, config)?;
    let (_, challenge) = try_out(entry.clone(), config).await;
    let sign_in = SignIn::begin(&entry.definition, config, challenge).await?;
    say(&format!("Approve the sign-in at {}", sign_in.url))?;
    let pasted = async {
        if io::stdin().is_terminal() {
            say("If the browser is on another machine, paste the address that it ends at.")?;
            if let Some(line) = BufReader::new(tokio::io::stdin()).lines().next_line().await? {
                return Ok(line);
            }
        }
        std::future::pending().await
    };
    sign_in.finish(pasted).await
}

//! Parses arguments, wires the parts together and starts a front end.

mod args;
mod bench;
pub mod doctor;
mod launch;
mod mcp;
mod memory;
pub mod models;
mod output;
mod packages;
mod parts;
mod prompts;
mod reference;
mod serve;
mod setup;
mod signals;
mod telegram;
mod update;
mod view;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::FutureExt;

use crate::config::Config;
use crate::features::{safety, web};
use crate::headless::{self, Format, report};
use crate::hub::{Hub, Target};
use crate::llm::wire::sleep_through_rest;
use crate::protocol::{Command, Level};
use crate::session::{Session, export};
use crate::{os, tui};
use args::{Args, Mode, Sub};

pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let roles = [os::sandbox::enter_if_asked, safety::judge_if_asked, web::extract_text_if_asked];
    if let Some(code) = roles.iter().find_map(|run_if_asked| run_if_asked(&arguments)) {
        return code;
    }
    let args = match Args::read(arguments) {
        Ok(args) => args,
        Err(refusal) => {
            _ = refusal.print();
            return if refusal.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    match run(args) {
        Ok(code) => code,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            report(Level::Error, &format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<ExitCode> {
    if args.version {
        writeln!(io::stdout(), "{}", env!("CARGO_PKG_VERSION"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let config = Arc::new(launch::config(&args)?);
    // The front end keeps this thread, so that nothing the engine does can hold up a key.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .on_thread_park(sleep_through_rest)
        .enable_all()
        .build()?;
    let outcome = {
        let _children = EndChildren;
        runtime.block_on(dispatch(args, config))
    };
    // A tool that was given up on may never return.
    runtime.shutdown_background();
    outcome
}

/// Also when a panic unwinds.
struct EndChildren;

impl Drop for EndChildren {
    fn drop(&mut self) {
        os::process::kill_all();
    }
}

async fn dispatch(mut args: Args, config: Arc<Config>) -> Result<ExitCode> {
    match args.subcommand.take() {
        Some(Sub::Auth(auth)) => return models::auth(auth, config).await,
        Some(Sub::Serve(own)) => return serve::run(*own, &args, config).await,
        Some(Sub::Update(what)) => return update::run(what, &config).await,
        Some(Sub::Setup(preset)) => return setup::run(preset, &config),
        Some(Sub::Telegram(command)) => return telegram::run(command, &config).await,
        Some(Sub::View(file)) => return view::run(file, &config),
        Some(Sub::Mcp(command)) => return mcp::run(command, config).await,
        Some(Sub::Memory { words }) => return memory::run(&words, &config).await,
        Some(Sub::Bench(request)) => return bench::run(request, &config).await,
        Some(Sub::Completions { shell }) => return reference::completions(shell),
        Some(Sub::Licenses) => return reference::licences(),
        Some(Sub::Man) => return reference::man_page(),
        Some(Sub::Doctor) => return Ok(doctor::run(config).await),
        Some(Sub::Packages(command)) => return packages::run(command, &config).await,
        None => {}
    }
    if let Some(search) = &args.list_models {
        return models::list(search.as_deref(), config).await;
    }
    if let Some(source) = &args.export {
        return export_file(source, args.words.first().map(Path::new), &config);
    }
    let mut warnings = Vec::new();
    let parts = if args.wants_screen() { parts::on_screen } else { parts::headless };
    let hub = Hub::new(config.clone(), launch::choices(&args, &mut warnings)?, !args.no_session, parts);
    tokio::task::spawn_blocking(move || os::spill::sweep(&config.pim_dir));
    let outcome = converse(args, &hub, warnings).await;
    hub.close_all().await;
    outcome
}

async fn converse(args: Args, hub: &Hub, warnings: Vec<String>) -> Result<ExitCode> {
    let (config, mode) = (hub.config(), args.mode.unwrap_or(Mode::Text));
    let mut name = args.name.as_deref().map(str::trim).map(str::to_owned);
    ensure!(name.as_deref() != Some(""), "--name needs a name that is not blank.");
    let target = launch::target(&args, &config)?;
    if args.wants_screen() {
        let prompts = prompts::gather(&args.words, None, &config)?;
        let pick_session = args.resume && args.session.is_none();
        let share = |hub, file, address| crate::serve::web::share(hub, file, address).boxed();
        return tui::run(tui::Start { hub: hub.clone(), target, pick_session, name, prompts, warnings, share }).await;
    }

    ensure!(!args.resume, "--resume needs the terminal. In a script, use --continue or --session.");
    let prompts = if mode == Mode::Rpc {
        ensure!(
            !args.words.iter().any(|word| word.starts_with('@')),
            "@file does not work in RPC mode. Send a prompt command."
        );
        Vec::new()
    } else {
        let piped = prompts::piped()?;
        if piped.is_some() && matches!(target, Target::New { .. }) {
            name = name.or_else(|| prompts::title(&args.words));
        }
        prompts::gather(&args.words, piped, &config)?
    };
    ensure!(
        mode != Mode::Text || !prompts.is_empty(),
        "There is no prompt. Give one, as in: pim -p \"Explain this project\""
    );
    warnings.iter().for_each(|warning| report(Level::Warning, warning));
    let stopping = signals::close_on_signal(hub.clone())?;
    let session = hub.open(target).await?.session;
    if let Some(name) = name {
        session.tell(Command::SetName { name }).await?;
    }
    let outcome = match mode {
        Mode::Text => headless::run_once(hub, &session, prompts, Format::Text, tui::commands::is_reserved).await,
        Mode::Json => headless::run_once(hub, &session, prompts, Format::Json, tui::commands::is_reserved).await,
        Mode::Rpc => headless::rpc::run(hub.clone(), session).await,
    };
    stopping.exit_code().map_or(outcome, Ok)
}

fn export_file(source: &Path, destination: Option<&Path>, config: &Config) -> Result<ExitCode> {
    let mut session = Session::open(config.resolve(source))?;
    let (tools, folder) = (parts::headless().every_tool(), session.header().cwd.clone());
    let destination = destination.map(|path| config.resolve(path));
    let written =
        export::write(&mut session, destination, &config.cwd, &|call, output| tools.card(call, output, &folder))?;
    session.warnings().iter().for_each(|warning| report(Level::Warning, warning));
    writeln!(io::stdout(), "Exported to: {}", written.display())?;
    Ok(ExitCode::SUCCESS)
}

//! `pim bench`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::signals;
use crate::config::Config;
use crate::features::bench::{Action, Request, job};
use crate::headless::report;
use crate::protocol::Level;
use crate::tui::Printer;

pub async fn run(request: Request, config: &Arc<Config>) -> Result<ExitCode> {
    let show = |text: &str| Printer::new(config).markdown(text).map(|_| ExitCode::SUCCESS);
    let order = match request.settle(config).await? {
        Action::Show(text) => return show(&text),
        Action::Start(order) if order.options.detach => {
            job::Detached::start(&order, config).await?;
            return show("The job has started. `pim bench` shows it, and `pim bench stop` ends it.");
        }
        Action::Start(order) => order,
    };
    let (cancel, mut endings) = (CancellationToken::new(), signals::endings()?);
    let stop = cancel.clone();
    tokio::spawn(async move {
        endings.recv().await;
        stop.cancel();
    });
    let tell: fn(&str) = match order.is_detached {
        // Whoever started it may have left.
        true => |step| _ = writeln!(io::stdout(), "{step}"),
        false => |step| report(Level::Info, step),
    };
    let outcome = job::work(&order, config, cancel, tell).await?;
    if !order.is_detached {
        show(&outcome.report)?;
    }
    Ok(if outcome.is_finished { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! `/trust`: whether this folder's own settings, prompts and skills may load.

use std::sync::Arc;

use crate::config::{Config, Trust, TrustAnswer};
use crate::os::paths;
use crate::tui::Context;
use crate::tui::picker::{Item, Picker};

pub fn open(cx: &mut Context) {
    let config = &cx.config;
    let parent = config.cwd.parent().map(|parent| paths::with_tilde(parent, &config.env.home()));
    let items = [
        Some(Item::new(TrustAnswer::Trust, "Trust this folder")),
        parent.map(|parent| Item::new(TrustAnswer::TrustParent, "Trust its parent").detail(format!("All of {parent}"))),
        Some(Item::new(TrustAnswer::TrustThisRun, "Trust it this time")),
        Some(Item::new(TrustAnswer::RefuseThisRun, "Not this time")),
        Some(Item::new(TrustAnswer::Refuse, "Never trust it")),
    ];
    let mut menu = Picker::menu("Trust this folder?", items.into_iter().flatten().collect())
        .about(describe(config))
        .on_choose(answer);
    // An Enter that was meant for the draft must grant nothing.
    let harmless = if config.trust == Trust::Trusted { TrustAnswer::TrustThisRun } else { TrustAnswer::RefuseThisRun };
    menu.select(|answer| *answer == harmless);
    cx.push(menu);
}

fn describe(config: &Config) -> String {
    let home = config.env.home();
    let folder = paths::with_tilde(&config.cwd, &home);
    let files: Vec<String> = config.guarded_files().iter().map(|file| paths::relative(file, &config.cwd)).collect();
    let contents = match files.join(", ") {
        none if none.is_empty() => format!("{folder} has no settings, prompts or skills of its own yet."),
        files => format!("{folder} has {files}, which can steer the model and run commands."),
    };
    let saved = match config.saved_trust() {
        Ok(Some((at, true))) => format!(" You have trusted {}.", paths::with_tilde(&at, &home)),
        Ok(Some((at, false))) => format!(" You have refused {}.", paths::with_tilde(&at, &home)),
        Ok(None) => String::new(),
        Err(error) => format!(" {error:#}"),
    };
    contents + &saved
}

fn answer(answer: &TrustAnswer, cx: &mut Context) {
    match cx.config.answer_trust(*answer) {
        Ok(config) => {
            cx.flash(if config.trust == Trust::Trusted { "Trusted" } else { "Not trusted" });
            cx.set_config(Arc::new(config));
            cx.reload();
        }
        Err(error) => cx.fail(&error),
    }
}

//! What goes with the binary: its licences, and completions and a man page made from the same description as `--help`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::Shell;
use clap_mangen::roff::{Roff, bold, roman};

use super::args::{Args, EXAMPLES};
use crate::protocol::ThinkingLevel;

/// What `man` leaves of 80 columns.
const MAN_COLUMNS: usize = 72;
const FILES: [(&str, &str); 3] = [
    ("~/.pim/", "pim's own settings.json, models.json, themes, keymaps and checkpoints"),
    ("~/.pi/agent/", "Settings, logins, skills and sessions, shared with Pi"),
    ("AGENTS.md, .pi/", "A project's instructions, and its settings once you trust it"),
];

pub fn completions(shell: Shell) -> Result<ExitCode> {
    let whole = Args::command();
    // With the prompt's words in it, zsh looks for the subcommand after them.
    let flags = whole.get_arguments().filter(|argument| !argument.is_positional()).cloned();
    let pim =
        Command::new("pim").disable_help_subcommand(true).args(flags).subcommands(whole.get_subcommands().cloned());
    let levels = ThinkingLevel::ALL.map(ThinkingLevel::name);
    let mut pim = with_hints(pim).mut_arg("thinking", |flag| flag.value_parser(levels));
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut pim, "pim", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Shells offer files for any value, unless they are told that it is none.
fn with_hints(command: Command) -> Command {
    let hint = |flag: Arg| {
        let is_path = flag.get_value_names().into_iter().flatten().any(|name| name.contains("PATH"));
        let is_unknown = flag.get_action().takes_values() && flag.get_value_hint() == ValueHint::Unknown;
        if is_unknown && !is_path && !flag.is_positional() { flag.value_hint(ValueHint::Other) } else { flag }
    };
    command.mut_args(hint).mut_subcommands(with_hints)
}

pub fn man_page() -> Result<ExitCode> {
    let (mut pim, out) = (Args::command(), &mut io::stdout().lock());
    let man = clap_mangen::Man::new(pim.clone());
    man.render_title(out)?;
    man.render_name_section(out)?;
    let mut page = Roff::new();
    verbatim(
        page.control("SH", ["SYNOPSIS"]),
        &pim.render_usage().to_string().replace("Usage:", "      ").replace("       ", ""),
    );
    out.write_all(page.to_roff().as_bytes())?;
    man.render_options_section(out)?;

    let mut page = Roff::new();
    describe_subcommands(page.control("SH", ["COMMANDS"]), &Args::command(), "pim");
    verbatim(page.control("SH", ["EXAMPLES"]), EXAMPLES.trim_start_matches("Examples:\n"));
    page.control("SH", ["FILES"]);
    for (path, holds) in FILES {
        page.control("TP", []).text([bold(path)]).text([roman(holds)]);
    }
    out.write_all(page.to_roff().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn describe_subcommands(page: &mut Roff, parent: &Command, lead: &str) {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{lead} {}", command.get_name());
        let mut alone = command.clone().bin_name(&name).disable_help_flag(true).disable_help_subcommand(true);
        alone = alone.term_width(MAN_COLUMNS);
        verbatim(page.control("SS", [&*name]), &alone.render_help().to_string());
        describe_subcommands(page, command, &name);
    }
}

fn verbatim(page: &mut Roff, text: &str) {
    page.control("nf", []).text([roman(text.trim_end())]).control("fi", []);
}

pub fn licences() -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for text in [
        include_str!("../../LICENSE"),
        include_str!("../../LICENSE-THIRD-PARTY"),
        include_str!("../../LICENSE-LIBRARIES"),
    ] {
        writeln!(out, "{text}")?;
    }
    for grammar in two_face::acknowledgement::listing().for_syntaxes() {
        writeln!(out, "{}\n\n{}\n", grammar.rel_path.display(), grammar.text)?;
    }
    Ok(ExitCode::SUCCESS)
}

//! Sending the draft: as a prompt, a slash command or a shell command. What is refused comes back.

use anyhow::Result;

use super::{App, with_app};
use crate::protocol::{BashExecution, Command, Delivery, Disposition, Input, Level, Withdrawn};
use crate::tui::commands::{self, Outcome};
use crate::tui::{Action, Context, attach};
use crate::view::typed::{Letdown, letdown, shell_command};

impl App {
    pub(super) fn submit(&mut self, delivery: Delivery) {
        let draft = &mut self.cx.draft;
        if draft.asks_for_new_line() {
            return draft.editor.replace(draft.editor.caret() - 1..draft.editor.caret(), "\n");
        }
        if draft.editor.text().trim().is_empty() && draft.images.is_empty() || self.link.events.is_none() {
            return;
        }
        if self.asking.is_open() {
            self.cx.flash("The question still waits");
        }
        let mut input = self.cx.draft.take();
        input.text = input.text.trim_start_matches('\n').trim_end().to_owned();
        self.composer.remember(&input.text, &mut self.cx);
        self.send(input, delivery);
    }

    pub(super) fn send(&mut self, mut input: Input, delivery: Delivery) {
        self.transcript.follow();
        if let Some((command, exclude_from_context)) = shell_command(&input.text) {
            self.cx.draft.images.give_back(std::mem::take(&mut input.images));
            if command.is_empty() || self.status.has_shell() {
                self.cx.flash(if command.is_empty() {
                    "Type a command after the !"
                } else {
                    "A command is still running"
                });
                return self.cx.draft.give_back(input);
            }
            let command = Command::Bash { id: None, command: command.to_owned(), exclude_from_context };
            return self.cx.spawn(self.cx.session.ask(command), |ran: Result<BashExecution>, cx| {
                let execution = ran.as_ref().ok().cloned();
                with_app(cx, move |app| {
                    app.status.end_shell();
                    let Some(execution) = execution else { return };
                    app.transcript.shell_finished(&execution);
                    if let Some(letdown) = letdown(&execution) {
                        app.cx.notice(Level::Info, advice(&letdown, &app.cx));
                    }
                });
                give_back_if_refused(ran, input, cx);
            });
        }
        match if input.text.starts_with('/') { commands::run(&input.text, &mut self.cx) } else { Outcome::Prompt } {
            Outcome::Done => self.cx.draft.images.give_back(input.images),
            Outcome::KeepDraft => self.cx.draft.give_back(input),
            Outcome::Prompt => self.prompt(input, delivery),
        }
    }

    pub(super) fn prompt(&mut self, input: Input, delivery: Delivery) {
        if let Some(error) = attach::check_model(&self.cx).err().filter(|_| !input.images.is_empty()) {
            return give_back_if_refused::<()>(Err(error), input, &mut self.cx);
        }
        let prompt = Command::Prompt { input: input.clone(), when_busy: Some(delivery) };
        let answer = self.cx.session.ask::<Disposition>(prompt);
        self.cx.spawn(answer, |accepted, cx| give_back_if_refused(accepted, input, cx));
    }

    pub(super) fn withdraw_queue(&mut self) {
        self.cx.attempt(self.cx.session.ask(Command::ClearQueue), |Withdrawn { steering, follow_up }, cx| {
            steering.into_iter().chain(follow_up).rev().for_each(|input| cx.draft.give_back(input));
        });
    }
}

fn advice(letdown: &Letdown, cx: &Context) -> String {
    match letdown {
        Letdown::DoesNotLast(program) => format!(
            "`{program}` does not last: each `!` command has its own shell. Add `&& COMMAND` to it, or run it before \
             you start pim."
        ),
        Letdown::NeedsTerminal(program) => {
            let way_out = match cx.keymap.hint(Action::Suspend) {
                key if key.is_empty() => "Run it in another window.".to_owned(),
                key => format!("`{key}` takes you to your shell, and `fg` back."),
            };
            format!("`{program}` needs a terminal, and `!` commands have none. {way_out}")
        }
    }
}

fn give_back_if_refused<T>(answer: Result<T>, input: Input, cx: &mut Context) {
    if let Err(error) = answer {
        cx.fail(&error);
        cx.draft.give_back(input);
    }
}

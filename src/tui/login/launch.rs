//! Picks a model file for llama.cpp, and shows the server coming up.

use std::path::PathBuf;
use std::rc::{Rc, Weak};

use anyhow::Result;
use ratatui::layout::{Rect, Size};
use ratatui::text::Line;

use super::adopt;
use crate::llm::models::{Launcher, Progress, Weights};
use crate::os::paths::with_tilde;
use crate::protocol::Level;
use crate::render::text::{clip, one_line};
use crate::tui::picker::{Item, Picker, Question};
use crate::tui::widgets::{draw_rule, hint_line, inset, take_rows};
use crate::tui::{Action, Canvas, Context, Field, Flow, Key, Overlay};

const TITLE: &str = "Start a local model";

pub fn open(launcher: Launcher, cx: &mut Context) {
    let searcher = launcher.clone();
    cx.spawn_blocking(
        move || searcher.files(),
        |files, cx| if files.is_empty() { ask(launcher, cx) } else { pick(launcher, files, cx) },
    );
}

fn pick(launcher: Launcher, files: Vec<(PathBuf, u64)>, cx: &mut Context) {
    let home = cx.config.env.home();
    let item = |(path, bytes): (PathBuf, u64)| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let folder = with_tilde(path.parent().unwrap_or(&path), &home);
        Item::new(Some(path), name).detail(folder).note(format!("{:.1} GB", bytes as f64 / 1e9))
    };
    let items = files.into_iter().map(item).chain([Item::new(None, "Another file, or a download…")]).collect();
    cx.push(Picker::new(TITLE, items).on_choose(move |path, cx| match path {
        Some(path) => start(launcher.clone(), Weights::File(path.clone()), cx),
        None => ask(launcher.clone(), cx),
    }));
}

fn ask(launcher: Launcher, cx: &mut Context) {
    let question = Question::new(TITLE, Field::default(), move |text, cx| {
        start(launcher.clone(), Weights::parse(text, &cx.config)?, cx);
        Ok(())
    });
    cx.push(question.about(
        "Give the path of a .gguf file, or a Hugging Face repository for llama.cpp to download, \
         such as ggml-org/gpt-oss-20b-GGUF (about 12 GB).",
    ));
}

fn start(launcher: Launcher, weights: Weights, cx: &mut Context) {
    let waiting = Waiting { line: String::new(), wanted: Rc::default() };
    let wanted = Rc::downgrade(&waiting.wanted);
    cx.push(waiting);
    follow(async move { launcher.start(weights).await?.advance().await }, wanted, cx);
}

/// Goes on until the server is up. Once the overlay has gone, the step is dropped, and the server with it.
fn follow(step: impl Future<Output = Result<Progress>> + 'static, wanted: Weak<()>, cx: &mut Context) {
    cx.spawn(step, move |progress, cx| {
        if wanted.upgrade().is_none() {
            return;
        }
        cx.update(move |waiting: &mut Waiting, cx| {
            match progress {
                Ok(Progress::Waiting(server, line)) => {
                    waiting.line = line;
                    follow(server.advance(), wanted, cx);
                    return Flow::Stay;
                }
                Ok(Progress::Serving(server, model)) => {
                    let process = server.keep().map(|id| format!(" To stop it: `kill {id}`.")).unwrap_or_default();
                    cx.notice(Level::Info, format!("llama.cpp is running, and stays up after you quit.{process}"));
                    adopt(&model, cx);
                }
                Err(error) => cx.fail(&error),
            }
            Flow::Close
        });
    });
}

struct Waiting {
    /// The last thing that the server said.
    line: String,
    wanted: Rc<()>,
}

impl Overlay for Waiting {
    fn key(&mut self, key: Key, cx: &mut Context) -> Flow {
        if cx.keymap.is(key, Action::Cancel) { Flow::Close } else { Flow::Stay }
    }

    fn height(&self, _room: Size) -> u16 {
        2
    }

    fn draw(&mut self, mut area: Rect, canvas: &mut Canvas, cx: &Context) {
        let hints = hint_line([(Action::Cancel, "stop")], usize::MAX, cx);
        draw_rule(take_rows(&mut area, 1), "Starting llama.cpp", "", hints, canvas, &cx.theme);
        let area = inset(area, 1);
        canvas.line(area, &Line::styled(clip(&one_line(&self.line), area.width.into()), cx.theme.style("muted")));
    }
}

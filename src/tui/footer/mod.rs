//! The powerline footer: folder and git on the left; cost, context and model on the right.

mod row;
mod segments;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use ratatui::layout::Rect;

use super::{Canvas, Context};
use crate::config::Config;
use crate::engine::Toolbox;
use crate::protocol::{Event, Message};
use crate::repo::git::{Monitor, Status};

#[derive(Default)]
pub struct Footer {
    /// Where `monitor` looks, or is about to.
    folder: Option<PathBuf>,
    monitor: Option<(Monitor, Toolbox)>,
    git: Option<Status>,
}

impl Footer {
    pub fn apply(&mut self, event: &Event) {
        let Some((monitor, tools)) = &self.monitor else { return };
        match event {
            Event::ToolExecutionEnd { tool_name, .. } if tools.get(tool_name).is_some_and(|it| it.is_read_only()) => {}
            Event::ToolExecutionEnd { .. } => monitor.refresh(),
            Event::Stored { entry } if matches!(entry.message().map(|it| &**it), Some(Message::BashExecution(_))) => {
                monitor.refresh();
            }
            Event::StateChanged { state } if !state.feature_enabled("footer") => *self = Self::default(),
            _ => {}
        }
    }

    /// Looks at the working tree again, for when something outside pim may have changed it.
    pub fn refresh(&self) {
        if let Some((monitor, _)) = &self.monitor {
            monitor.refresh();
        }
    }

    pub fn draw(&mut self, area: Rect, canvas: &mut Canvas, cx: &Context) {
        if self.folder.as_ref() != Some(&cx.state.cwd) {
            *self = Self { folder: Some(cx.state.cwd.clone()), ..Self::default() };
            // Git starts once this frame is on the screen.
            cx.waker().run(|cx| cx.change(Self::watch));
        }
        let nerd_font = has_nerd_font(&cx.config);
        let segments = segments::all(&cx.state, self.git.as_ref(), &cx.config.env.home(), nerd_font);
        let name = cx.state.name.as_deref().unwrap_or_default();
        canvas.line(area, &row::line(segments, name, &cx.theme, nerd_font, area.width.into()));
    }

    fn watch(&mut self, cx: &mut Context) {
        let (waker, folder) = (cx.waker(), cx.state.cwd.clone());
        let monitor = Monitor::start(folder.clone(), move |status| {
            let folder = folder.clone();
            waker.run(|cx| cx.change(move |footer: &mut Self, _| footer.show(folder, status)));
        });
        self.monitor = Some((monitor, cx.tools.clone()));
    }

    fn show(&mut self, folder: PathBuf, status: Option<Status>) {
        if self.folder == Some(folder) {
            self.git = status;
        }
    }
}

/// A font cannot be asked for its glyphs, so `auto` counts only on the terminals that bring their own.
fn has_nerd_font(Config { settings, env, .. }: &Config) -> bool {
    settings.nerd_font.0.unwrap_or_else(|| {
        matches!(env.get("TERM"), Some("xterm-kitty" | "xterm-ghostty" | "wezterm"))
            || ["KITTY_WINDOW_ID", "GHOSTTY_RESOURCES_DIR", "WEZTERM_PANE"].iter().any(|name| env.get(name).is_some())
    })
}

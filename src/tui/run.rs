//! The loop that joins the app to the real terminal, the clock and signals.

use std::io;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::text::Line;
use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{sleep, sleep_until};

use super::Canvas;
use super::app::{App, Effect, Happening};
use super::commands::web::Share;
use super::signals::{Signals, Stoppable};
use super::tty::{Received, Tty, cell_size};
use crate::hub::{Hub, Target};
use crate::protocol::Input;

/// Frames that input did not ask for come no faster than a screen shows them, after a first few that come at once.
const FRAME_TIME: Duration = Duration::from_micros(1_000_000 / 60);
const FREE_FRAMES: u32 = 12;
/// More events than these in one frame come faster than anyone reads. The frame counts once more for each.
const FLOODS: [usize; 2] = [8, 24];
/// Keeps a flood of events from holding up a key or a frame.
const MOST_EVENTS_PER_FRAME: usize = 2000;
/// A shell sends no signal when it brings a job that is running to the foreground.
const FOREGROUND_POLL: Duration = Duration::from_millis(100);

pub struct Start {
    pub hub: Hub,
    pub target: Target,
    /// Open the list of sessions.
    pub pick_session: bool,
    pub name: Option<String>,
    /// Sent one after another.
    pub prompts: Vec<Input>,
    pub warnings: Vec<String>,
    pub share: Share,
}

/// Why the loop ended.
enum End {
    Quit,
    Signal(SignalKind),
    Failed(anyhow::Error),
}

impl From<SignalKind> for End {
    fn from(signal: SignalKind) -> Self {
        Self::Signal(signal)
    }
}

/// The terminal takes no more output once it is gone.
impl From<io::Error> for End {
    fn from(_: io::Error) -> Self {
        Self::Signal(SignalKind::hangup())
    }
}

/// Runs until the user quits, a signal says to, or the terminal is gone. The caller closes the sessions.
pub async fn run(start: Start) -> Result<ExitCode> {
    let (signals, resizes) = (Signals::listen()?, unix::signal(SignalKind::window_change())?);
    let stops = unix::signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?;
    let tty = Tty::open(&start.hub.config().env)?;
    let mut app = App::new(start.hub.clone(), Instant::now());
    app.cx.share = Some(start.share);
    let mut screen =
        Screen { next_frame: app.now - FRAME_TIME * FREE_FRAMES, tty, app, signals, resizes, stops, blank: None };
    let Err(end) = screen.run(start).await;

    let Screen { mut tty, mut app, .. } = screen;
    tty.leave();
    _ = tty.print(&app.finish(tty.size().width));
    match end {
        End::Quit => Ok(ExitCode::SUCCESS),
        End::Signal(signal) => Ok(ExitCode::from(128 + signal.as_raw_value() as u8)),
        End::Failed(error) => Err(error),
    }
}

/// When the frame that was `due` comes, after one at `now` that took in that many events.
fn paced(due: Instant, now: Instant, events: usize) -> Instant {
    match FLOODS.partition_point(|flood| events > *flood) {
        // More are queued already, so waiting would only put the screen further behind.
        _ if events == MOST_EVENTS_PER_FRAME => due.min(now),
        0 => due,
        extra => due.min(now + FRAME_TIME) + FRAME_TIME * extra as u32,
    }
}

struct Screen {
    tty: Tty,
    app: App,
    signals: Signals,
    resizes: unix::Signal,
    /// Caught, so that the terminal is restored before pim stops.
    stops: unix::Signal,
    next_frame: Instant,
    /// Wiped after each frame, so that the next key does not wait for it.
    blank: Option<Canvas>,
}

impl Screen {
    async fn run(&mut self, start: Start) -> Result<std::convert::Infallible, End> {
        self.draw()?;
        self.tty.ask_background()?;
        self.app.cx.graphics.set_cell(cell_size());
        self.app.start(start);
        self.draw()?;
        loop {
            self.wait_and_take_in().await?;
            let events = (0..MOST_EVENTS_PER_FRAME).take_while(|_| self.app.catch_up()).count();
            self.next_frame = paced(self.next_frame, self.app.now, events);
            while let Some(effect) = self.app.effects.pop_front() {
                self.carry_out(effect).await?;
            }
            self.draw()?;
        }
    }

    async fn wait_and_take_in(&mut self) -> Result<(), End> {
        let (next_frame, next_change) = (self.next_frame, self.app.next_change());
        let is_early = next_frame > Instant::now();
        let happening = async {
            if is_early {
                self.app.let_events_gather(next_frame).await;
            }
            self.app.next().await
        };
        let woken = tokio::select! {
            biased;
            signal = self.signals.next(false) => return Err(signal.into()),
            _ = self.stops.recv() => Woken::Stopped,
            received = self.tty.next() => Woken::Input(received.ok_or(End::Signal(SignalKind::hangup()))?),
            _ = self.resizes.recv() => Woken::Resized,
            happening = happening => Woken::Happening(happening),
            () = sleep_until(next_change.unwrap_or(next_frame).into()), if next_change.is_some() => Woken::Time,
        };
        self.app.now = Instant::now();
        match woken {
            Woken::Input(first) => {
                self.app.receive(first);
                // Keys after one that quits or leaves the screen are not meant for the draft.
                while let Some(received) = self.app.effects.is_empty().then(|| self.tty.ready()).flatten() {
                    self.app.receive(received);
                }
                self.app.follow_draft();
            }
            Woken::Happening(happening) => {
                self.app.take_in(happening);
                self.next_frame = next_frame.clamp(self.app.now - FRAME_TIME * FREE_FRAMES, self.app.now) + FRAME_TIME;
            }
            Woken::Resized => {
                self.app.cx.graphics.set_cell(cell_size());
                self.app.cx.graphics.look_again();
                self.tty.refresh()?;
            }
            Woken::Stopped => self.app.effects.push_back(Effect::Suspend),
            Woken::Time => {}
        }
        Ok(())
    }

    fn draw(&mut self) -> io::Result<()> {
        let size = self.tty.size();
        let blank = self.blank.take().filter(|blank| blank.buffer.area.as_size() == size);
        let mut canvas = self.app.draw(blank.unwrap_or_else(|| Canvas::new(size)));
        self.tty.draw(&canvas, self.app.window())?;
        canvas.wipe();
        self.blank = Some(canvas);
        Ok(())
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<(), End> {
        match effect {
            Effect::Send(output) => return Ok(self.tty.send(&output)?),
            Effect::Query(query) => return Ok(self.tty.ask_clipboard(query)?),
            Effect::Quit => return Err(End::Quit),
            Effect::Fail(error) => return Err(End::Failed(error)),
            Effect::Outside(work) => {
                self.tty.leave();
                let _stoppable = Stoppable::new();
                let callback = self.signals.unless_ended(work).await?;
                self.app.take_in(Happening::Finished(callback));
            }
            Effect::Suspend => {
                self.tty.leave();
                let _stoppable = Stoppable::new();
                _ = kill_current_process_group(Signal::TSTP);
                // After `bg` the run goes on, and the terminal stays the shell's.
                while !self.tty.is_foreground() {
                    self.signals.unless_ended(sleep(FOREGROUND_POLL)).await?;
                }
            }
            Effect::Scrollback => {
                self.tty.leave();
                let mut lines = self.app.transcript_lines(self.tty.size().width);
                lines
                    .extend([Line::default(), Line::styled("Press a key to go back.", self.app.cx.theme.style("key"))]);
                self.tty.print(&lines)?;
                self.tty.listen()?;
                self.signals.unless_ended(self.tty.next()).await?;
            }
        }
        self.app.now = Instant::now();
        Ok(self.tty.enter()?)
    }
}

enum Woken {
    Input(Received),
    Happening(Happening),
    Resized,
    Stopped,
    Time,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_drawn_less_often_and_a_backlog_at_once() {
        let now = Instant::now();
        for (events, frames) in [(0, 1), (8, 1), (9, 2), (24, 2), (25, 3), (1999, 3), (2000, 0)] {
            assert_eq!(paced(now + FRAME_TIME, now, events) - now, FRAME_TIME * frames, "{events}");
        }
        let after_many_floods = (0..100).fold(now + FRAME_TIME, |due, _| paced(due, now, 25));
        assert_eq!(after_many_floods - now, FRAME_TIME * 3);
    }
}

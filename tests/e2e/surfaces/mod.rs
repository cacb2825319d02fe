//! What extensions put on the screen. `examples` and `packages` compare it with Pi's; `own` is about pim alone.

mod examples;
mod own;
mod packages;

use crate::support::*;

const READY: &str = "extensions are up";

/// A terminal in a home of its own, with extensions that have started.
struct Run {
    home: Home,
    pty: Pty,
    /// What is compared.
    seen: Vec<String>,
}

impl Run {
    fn start(is_pi: bool, extensions: &[String], prepare: impl Fn(&mut Home)) -> Self {
        let mut home = Home::new();
        home.offer_host();
        home.set("lastChangelogVersion", json!("999.0.0"));
        prepare(&mut home);
        let ready =
            format!("export default (pi) => pi.on('session_start', (_, ctx) => ctx.ui.setWidget('up', ['{READY}']));");
        let ready = home.write("~/ready.ts", ready).display().to_string();
        let arguments: Vec<_> = extensions.iter().chain([&ready]).flat_map(|path| ["-e", path]).collect();
        let mut pty = Pty::spawn(&if is_pi { home.pi(&arguments) } else { home.pim(&arguments) }, 100, 50);
        pty.wait_for(READY);
        Self { home, pty, seen: Vec::new() }
    }

    /// It is pasted, and ends in a space, so that no list of completions takes the Enter.
    #[track_caller]
    fn command(&mut self, line: &str) {
        self.pty.send(format!("\x1b[200~{line} \x1b[201~"));
        self.pty.wait_until(&format!("{line:?} is typed"), |pty| pty.text().lines().any(|row| row.trim() == line));
        self.pty.send("\r");
    }

    #[track_caller]
    fn row_of(&mut self, text: &str) -> usize {
        self.pty.wait_for(text);
        self.pty.text().lines().position(|row| row.contains(text)).unwrap()
    }

    /// Notes the rows from the one with `first` to the next with `last`, without the marker or gutter of pim's calls.
    #[track_caller]
    fn note(&mut self, first: &str, last: &str) {
        let rows = |pty: &Pty| {
            let text = pty.text();
            let rows: Vec<_> = text.lines().skip_while(|row| !row.contains(first)).collect();
            let rows = &rows[..=rows.iter().position(|row| row.contains(last))?];
            Some(Vec::from_iter(rows.iter().map(|row| row.trim().trim_start_matches(['▪', '│', ' ']).to_owned())))
        };
        self.pty.wait_until(&format!("{first:?} to {last:?} shows"), |pty| rows(pty).is_some());
        self.seen.extend(rows(&self.pty).unwrap());
    }

    #[track_caller]
    fn note_row(&mut self, text: &str) {
        self.note(text, text);
    }

    /// Notes just what lies between an overlay's borders, and where its corner is.
    #[track_caller]
    fn note_box(&mut self, last: &str) {
        self.pty.wait_for(last);
        let screen = self.pty.screen();
        let find = |corner: &str| {
            let mut cells = (0..50).flat_map(|row| (0..100).map(move |column| (row, column)));
            cells.find(|(row, column)| screen.cell(*row, *column).unwrap().contents() == corner).unwrap()
        };
        let ((top, left), (bottom, right)) = (find("╭"), find("╯"));
        self.seen.push(format!("at {left},{top}"));
        self.seen.extend(screen.rows(left, right - left + 1).take(usize::from(bottom) + 1).skip(top.into()));
    }
}

/// Plays `script` under Pi and under pim. Both must get through it, and have noted the same.
fn compare(extensions: &[String], prepare: impl Fn(&mut Home) + Sync, script: impl Fn(&mut Run) + Sync) {
    let [pi, pim] = std::thread::scope(|scope| {
        let (prepare, script) = (&prepare, &script);
        let play = |name: &'static str| {
            let play = move || {
                let mut run = Run::start(name == "pi", extensions, prepare);
                script(&mut run);
                run.seen
            };
            std::thread::Builder::new().name(name.to_owned()).spawn_scoped(scope, play).unwrap()
        };
        ["pi", "pim"].map(play).map(|thread| thread.join().unwrap())
    });
    assert!(!pi.is_empty());
    assert!(pi == pim, "Pi showed:\n{}\npim showed:\n{}", pi.join("\n"), pim.join("\n"));
}

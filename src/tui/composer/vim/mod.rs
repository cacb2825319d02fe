//! Vim's modes for the composer. `grammar` reads a command, `reach` finds its text, and this carries it out.

mod grammar;
mod reach;

use std::ops::Range;

use self::grammar::{Command, Motion, Target, Unfit, Verb};
use self::reach::{Reach, first_word, is_space, lines_from, run_end};
use crate::tui::editing::Editor;
use crate::tui::editing::motion::{self, is_blank, line_end, line_start, next, previous};
use crate::tui::{Action, Key, KeyCode};

const INDENT: &str = "  ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Insert,
    Normal,
    Visual,
    VisualLine,
}

/// Whether a key was Vim's.
#[derive(Clone, Copy, PartialEq)]
pub enum Taken {
    No,
    Yes,
    /// It stands for one of the app's actions.
    For(Action),
}

/// Some text, and whether it is whole lines; those come without their last line break.
type Stretch = (Range<usize>, bool);

#[derive(Default)]
pub struct Vim {
    mode: Mode,
    pending: String,
    /// The other end of the selection, or where the insertion began.
    anchor: usize,
    register: (String, bool),
    last_find: Option<(char, char)>,
    /// What `.` repeats, and the text that was typed after it.
    last_change: Option<(Command, String)>,
}

impl Vim {
    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn pending(&self) -> &str {
        &self.pending
    }

    pub fn reset(&mut self, editor: &mut Editor) {
        (self.mode, self.anchor) = (Mode::Insert, 0);
        self.pending.clear();
        editor.group(false);
    }

    pub fn selection(&self, editor: &Editor) -> Option<Range<usize>> {
        let text = editor.text();
        let anchor = motion::snap(text, self.anchor);
        let (first, last) = (anchor.min(editor.caret()), anchor.max(editor.caret()));
        match self.mode {
            Mode::Visual => Some(editor.widen(first..next(text, last))),
            Mode::VisualLine => Some(line_start(text, first)..line_end(text, last)),
            Mode::Insert | Mode::Normal => None,
        }
    }

    pub fn key(&mut self, key: Key, editor: &mut Editor) -> Taken {
        let is_escape = key == Key::ESCAPE || key.to_string() == "ctrl+[";
        let typed = key.text().or((key == Key::plain(KeyCode::Backspace)).then_some('h'));
        let taken = match (self.mode, typed) {
            (Mode::Insert, _) if is_escape => self.end_insert(editor),
            (Mode::Insert, _) => return Taken::No,
            (_, Some(character)) => {
                self.pending.push(character);
                let parsed = grammar::parse(&self.pending, self.mode != Mode::Normal);
                if parsed != Err(Unfit::Incomplete) {
                    self.pending.clear();
                }
                parsed.map_or(Taken::Yes, |command| self.run(command, editor))
            }
            _ if !std::mem::take(&mut self.pending).is_empty() && is_escape => Taken::Yes,
            (Mode::Visual | Mode::VisualLine, _) if is_escape => {
                self.mode = Mode::Normal;
                Taken::Yes
            }
            _ => Taken::No,
        };
        self.settle(editor);
        taken
    }

    /// Outside insert mode the caret is on a character, never after the last one of a line.
    pub fn settle(&self, editor: &mut Editor) {
        let (text, caret) = (editor.text(), editor.caret());
        if self.mode != Mode::Insert && caret == line_end(text, caret) && caret > line_start(text, caret) {
            editor.move_to(previous(text, caret));
        }
    }

    fn end_insert(&mut self, editor: &mut Editor) -> Taken {
        let typed = editor.text().get(self.anchor..editor.caret()).unwrap_or_default().to_owned();
        if let Some((command, inserted)) = self.last_change.as_mut().filter(|_| editor.is_grouping()) {
            if let Verb::Plain('i' | 'a' | 'I' | 'A') = command.verb {
                editor.insert(&typed.repeat(command.count.unwrap_or(1) - 1));
            }
            *inserted = typed;
        }
        editor.group(false);
        let (text, caret) = (editor.text(), editor.caret());
        editor.move_to(previous(text, caret).max(line_start(text, caret)));
        self.mode = Mode::Normal;
        Taken::Yes
    }

    fn run(&mut self, command: Command, editor: &mut Editor) -> Taken {
        let Command { count, verb } = command;
        match verb {
            Verb::Move(motion) => match (self.follow(motion, count, editor), motion, self.mode) {
                (Some((place, _)), ..) => editor.move_to(place),
                (None, Motion::Plain('k'), Mode::Normal) => return Taken::For(Action::HistoryPrevious),
                (None, Motion::Plain('j'), Mode::Normal) => return Taken::For(Action::HistoryNext),
                _ => {}
            },
            Verb::Select(object) => {
                if let Some((range, _)) = reach::cover(editor.text(), editor.caret(), object, count.unwrap_or(1)) {
                    self.anchor = range.start;
                    editor.move_to(previous(editor.text(), range.end).max(range.start));
                }
            }
            Verb::Plain(kind @ ('v' | 'V')) => {
                let wanted = if kind == 'v' { Mode::Visual } else { Mode::VisualLine };
                if self.mode == Mode::Normal {
                    self.anchor = editor.caret();
                }
                self.mode = if self.mode == wanted { Mode::Normal } else { wanted };
            }
            Verb::Plain('o') if self.mode != Mode::Normal => {
                editor.move_to(std::mem::replace(&mut self.anchor, editor.caret()));
            }
            Verb::Plain('u') => (0..count.unwrap_or(1)).for_each(|_| _ = editor.apply(Action::Undo)),
            Verb::Plain(kind @ ('/' | ':' | '!')) if editor.text().is_empty() => {
                self.reset(editor);
                editor.insert(if kind == '!' { "!" } else { "/" });
            }
            Verb::Plain('/') => return Taken::For(Action::Search),
            Verb::Plain(':' | '!') => {}
            Verb::Plain('.') => {
                if let Some((last, inserted)) = self.last_change.clone() {
                    self.change(Command { count: count.or(last.count), ..last }, editor);
                    if self.mode == Mode::Insert {
                        editor.insert(&inserted);
                        self.end_insert(editor);
                    }
                }
            }
            _ => self.change(command, editor),
        }
        Taken::Yes
    }

    /// A change, with the typing that follows it, is one step to undo.
    fn change(&mut self, command: Command, editor: &mut Editor) {
        let times = command.count.unwrap_or(1);
        editor.group(true);
        match command.verb {
            Verb::Operate(operator, target) => {
                let stretch = self.stretch(operator, target, command.count, editor);
                self.mode = Mode::Normal;
                stretch.into_iter().for_each(|stretch| self.operate(operator, stretch, editor));
            }
            Verb::Replace(character) => {
                let (text, caret) = (editor.text(), editor.caret());
                let but_last = (1..times).fold(caret, |place, _| next(text, place));
                if but_last < line_end(text, caret) {
                    editor.replace(caret..next(text, but_last), &character.to_string().repeat(times));
                    editor.apply(Action::CursorLeft);
                }
            }
            Verb::Plain(kind) => self.plain_change(kind, times, editor),
            Verb::Move(_) | Verb::Select(_) => {}
        }
        if !matches!(command.verb, Verb::Operate('y', _) | Verb::Operate(_, Target::Selection)) {
            self.last_change = Some((command, String::new()));
        } else if self.mode == Mode::Insert {
            self.last_change = None;
        }
        self.anchor = editor.caret();
        editor.group(self.mode == Mode::Insert);
    }

    fn plain_change(&mut self, kind: char, times: usize, editor: &mut Editor) {
        let (text, caret) = (editor.text(), editor.caret());
        let (start, end) = (line_start(text, caret), line_end(text, caret));
        let after = next(text, caret).min(end);
        let (register, is_lines) = &self.register;
        match kind {
            'a' => editor.move_to(after),
            'A' => editor.move_to(end),
            'I' => editor.move_to(first_word(text, caret)),
            'o' => editor.replace(end..end, "\n"),
            'O' => {
                editor.replace(start..start, "\n");
                editor.move_to(start);
            }
            'p' if *is_lines => {
                editor.replace(end..end, &format!("\n{register}").repeat(times));
                editor.move_to(end + 1);
            }
            'P' if *is_lines => {
                editor.replace(start..start, &format!("{register}\n").repeat(times));
                editor.move_to(start);
            }
            'p' | 'P' if !register.is_empty() => {
                editor.move_to(if kind == 'p' { after } else { caret });
                editor.insert(&register.repeat(times));
                editor.apply(Action::CursorLeft);
            }
            'J' => (1..times.max(2)).for_each(|_| join_line(editor)),
            '~' => {
                let range = editor.widen(caret..(0..times).fold(caret, |place, _| next(text, place).min(end)));
                editor.replace(range.clone(), &rewrite('~', editor, range));
            }
            _ => {}
        }
        if "iaIAoO".contains(kind) {
            self.mode = Mode::Insert;
        }
    }

    fn follow(&mut self, motion: Motion, count: Option<usize>, editor: &Editor) -> Option<(usize, Reach)> {
        let resolved = match motion {
            Motion::Plain(';') => self.last_find.map(|(kind, wanted)| Motion::Find(kind, wanted))?,
            Motion::Plain(',') => self.last_find.map(|(kind, wanted)| Motion::Find(other_case(kind), wanted))?,
            Motion::Find(kind, wanted) => {
                self.last_find = Some((kind, wanted));
                motion
            }
            Motion::Plain(_) => motion,
        };
        reach::follow(editor.text(), editor.caret(), resolved, count, resolved != motion)
    }

    fn stretch(&mut self, operator: char, target: Target, count: Option<usize>, editor: &Editor) -> Option<Stretch> {
        let (text, caret, times) = (editor.text(), editor.caret(), count.unwrap_or(1));
        let motion = match target {
            Target::Selection => return Some((self.selection(editor)?, self.mode == Mode::VisualLine)),
            Target::Object(object) => return reach::cover(text, caret, object, times),
            Target::Lines => {
                return Some((
                    line_start(text, caret)..line_end(text, lines_from(text, caret).take(times).last()?),
                    true,
                ));
            }
            Target::Motion(motion) => motion,
        };
        // An operator stops at the end of the last word, where `w` would go on to the next line; `c` keeps the space too.
        if let Motion::Plain(kind @ ('w' | 'W')) = motion {
            let last = reach::follow(text, caret, motion, Some(times - 1), false)?.0;
            let end = run_end(text, last, kind == 'W').min(line_end(text, last));
            let keeps_space = operator == 'c' && !is_space(&text[caret..]);
            return Some((caret..if keeps_space { end } else { motion::skip(text, end, is_blank) }, false));
        }
        let (place, reach) = self.follow(motion, count, editor)?;
        let (first, last) = (caret.min(place), caret.max(place));
        Some(match reach {
            Reach::Exclusive => (first..last, false),
            Reach::Inclusive => (first..next(text, last), false),
            Reach::Lines => (line_start(text, first)..line_end(text, last), true),
        })
    }

    fn operate(&mut self, operator: char, (range, is_lines): Stretch, editor: &mut Editor) {
        let (text, range) = (editor.text(), editor.widen(range));
        let pasted = self.register.0.clone();
        if "dcyp".contains(operator) && (is_lines || !range.is_empty()) {
            self.register = (text[range.clone()].to_owned(), is_lines);
        }
        match operator {
            'y' if is_lines && range.contains(&editor.caret()) && range.start == line_start(text, editor.caret()) => {}
            'y' => editor.move_to(range.start),
            'c' => {
                editor.replace(range, "");
                self.mode = Mode::Insert;
            }
            'd' if is_lines => {
                let is_last = range.end == text.len();
                editor.replace(
                    if is_last { range.start.saturating_sub(1)..range.end } else { range.start..range.end + 1 },
                    "",
                );
                editor.move_to(first_word(editor.text(), editor.caret()));
            }
            'd' => editor.replace(range, ""),
            'p' => {
                editor.replace(range, &pasted);
                editor.apply(Action::CursorLeft);
            }
            '<' | '>' => {
                let lines = line_start(text, range.start)..line_end(text, range.end);
                editor.replace(lines.clone(), &rewrite(operator, editor, lines.clone()));
                editor.move_to(first_word(editor.text(), lines.start));
            }
            _ => {
                editor.replace(range.clone(), &rewrite(operator, editor, range.clone()));
                editor.move_to(range.start);
            }
        }
    }
}

/// The text of `range` with its indent or case changed. Paste markers keep their case, or they would lose their text.
fn rewrite(operator: char, editor: &Editor, range: Range<usize>) -> String {
    let text = &editor.text()[range.clone()];
    let each_line = |change: fn(&str) -> String| text.split('\n').map(change).collect::<Vec<_>>().join("\n");
    match operator {
        '>' => each_line(|line| if line.is_empty() { String::new() } else { format!("{INDENT}{line}") }),
        '<' => {
            each_line(|line| line.strip_prefix(INDENT).or(line.strip_prefix([' ', '\t'])).unwrap_or(line).to_owned())
        }
        _ => {
            let markers: Vec<_> = editor.atoms().collect();
            let change = |(offset, letter): (usize, char)| match operator {
                _ if markers.iter().any(|marker| marker.contains(&(range.start + offset))) => letter,
                'u' if letter.is_lowercase() => letter,
                'U' if letter.is_uppercase() => letter,
                _ => other_case(letter),
            };
            text.char_indices().map(change).collect()
        }
    }
}

fn other_case(letter: char) -> char {
    let changed: String =
        if letter.is_lowercase() { letter.to_uppercase().collect() } else { letter.to_lowercase().collect() };
    changed.parse().unwrap_or(letter)
}

fn join_line(editor: &mut Editor) {
    let (text, end) = (editor.text(), line_end(editor.text(), editor.caret()));
    if end < text.len() {
        let resume = first_word(text, end + 1);
        let needs_space = !is_space(&text[previous(text, end)..end]) && !is_space(&text[resume..]);
        editor.replace(end..resume, if needs_space { " " } else { "" });
        editor.move_to(end);
    }
}

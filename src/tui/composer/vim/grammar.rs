//! Reads Vim's normal-mode commands from the characters typed so far.

use std::iter::Peekable;
use std::str::Chars;

/// Keeps `99999999p` from filling the memory.
const MOST_COUNT: usize = 999;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    /// One of `hjklwWbBeE0^$G%{};,`, or `g` for `gg`.
    Plain(char),
    /// One of `fFtT`, and the character to find.
    Find(char, char),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Object {
    pub around: bool,
    pub kind: char,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Motion(Motion),
    Object(Object),
    Lines,
    Selection,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Move(Motion),
    Select(Object),
    /// One of `dcy<>`, one of `uU~` for a change of case, or `p` over a selection.
    Operate(char, Target),
    Replace(char),
    Plain(char),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command {
    pub count: Option<usize>,
    pub verb: Verb,
}

#[derive(Debug, PartialEq)]
pub enum Unfit {
    Incomplete,
    Unknown,
}

type Typed<'a> = Peekable<Chars<'a>>;

pub fn parse(typed: &str, selecting: bool) -> Result<Command, Unfit> {
    let typed = &mut typed.chars().peekable();
    let mut count = number(typed);
    let over = |operator, motion| Verb::Operate(operator, Target::Motion(Motion::Plain(motion)));
    let verb = match next(typed)? {
        'g' if typed.peek().is_some_and(|case| "uU~".contains(*case)) => {
            let case = next(typed)?;
            Verb::Operate(case, if selecting { Target::Selection } else { target(case, typed, &mut count)? })
        }
        'x' if selecting => Verb::Operate('d', Target::Selection),
        's' if selecting => Verb::Operate('c', Target::Selection),
        'P' if selecting => Verb::Operate('p', Target::Selection),
        operator @ ('d' | 'c' | 'y' | '<' | '>' | 'u' | 'U' | '~' | 'p') if selecting => {
            Verb::Operate(operator, Target::Selection)
        }
        side @ ('i' | 'a') if selecting => Verb::Select(Object { around: side == 'a', kind: next(typed)? }),
        plain @ ('o' | 'v' | 'V') => Verb::Plain(plain),
        first if selecting => Verb::Move(motion(first, typed)?),
        operator @ ('d' | 'c' | 'y' | '<' | '>') => Verb::Operate(operator, target(operator, typed, &mut count)?),
        'x' => over('d', 'l'),
        'X' => over('d', 'h'),
        's' => over('c', 'l'),
        'D' => over('d', '$'),
        'C' => over('c', '$'),
        'S' => Verb::Operate('c', Target::Lines),
        'Y' => Verb::Operate('y', Target::Lines),
        'r' => Verb::Replace(next(typed)?),
        plain @ ('i' | 'a' | 'I' | 'A' | 'O' | 'p' | 'P' | 'u' | 'J' | '~' | '.' | '/' | ':' | '!') => {
            Verb::Plain(plain)
        }
        first => Verb::Move(motion(first, typed)?),
    };
    Ok(Command { count, verb })
}

fn next(typed: &mut Typed) -> Result<char, Unfit> {
    typed.next().ok_or(Unfit::Incomplete)
}

fn number(typed: &mut Typed) -> Option<usize> {
    typed.peek().filter(|first| ('1'..='9').contains(*first))?;
    let digits = std::iter::from_fn(|| typed.next_if(char::is_ascii_digit)?.to_digit(10));
    Some(digits.fold(0, |number, digit| MOST_COUNT.min(number * 10 + digit as usize)))
}

fn target(operator: char, typed: &mut Typed, count: &mut Option<usize>) -> Result<Target, Unfit> {
    if let Some(more) = number(typed) {
        *count = Some(MOST_COUNT.min(count.unwrap_or(1) * more));
    }
    Ok(match next(typed)? {
        again if again == operator => Target::Lines,
        side @ ('i' | 'a') => Target::Object(Object { around: side == 'a', kind: next(typed)? }),
        first => Target::Motion(motion(first, typed)?),
    })
}

fn motion(first: char, typed: &mut Typed) -> Result<Motion, Unfit> {
    match first {
        'f' | 'F' | 't' | 'T' => Ok(Motion::Find(first, next(typed)?)),
        'g' if next(typed)? == 'g' => Ok(Motion::Plain('g')),
        ' ' => Ok(Motion::Plain('l')),
        _ if "hjklwWbBeE0^$G%{};,".contains(first) => Ok(Motion::Plain(first)),
        _ => Err(Unfit::Unknown),
    }
}

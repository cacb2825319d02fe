//! Walks the parsed script, every branch of it, keeping track of the folder and the variables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use brush_parser::ast::{
    AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect, Pipeline, RedirectList,
    SeparatorOperator, SimpleCommand, Word,
};
use brush_parser::{Parser, ParserOptions};

use super::{Invocation, Script, UNKNOWN};
use crate::os::Env;

/// Scripts within scripts, loops and calls.
const MOST_NESTED: usize = 16;
/// Brackets within brackets, for each of which the parser recurses.
const MOST_BRACKETS: usize = 1000;
/// It also recurses for these words. They are only counted, since the parser alone can tell where one ends.
const NESTING_WORDS: [&str; 9] = ["if", "while", "until", "for", "case", "select", "coproc", "function", "!"];
const MOST_NESTING_WORDS: usize = 2000;
const MOST_BYTES: usize = 256 << 10;
const MOST_INVOCATIONS: usize = 5000;
const MOST_LOOP_VALUES: usize = 16;

pub struct Walker<'a> {
    pub script: Script,
    pub env: &'a Env,
    pub scope: Scope,
    /// Since a file was sourced, a variable that we have not seen may still be set.
    pub has_sourced: bool,
    /// The names expanded since the last invocation.
    pub expanded: Vec<String>,
    /// What feeds the next invocation.
    pub sources: Vec<usize>,
    pub input: Option<String>,
    functions: HashMap<String, CompoundCommand>,
    depth: usize,
}

/// What a subshell does not hand back.
#[derive(Clone, Default)]
pub struct Scope {
    pub cwd: PathBuf,
    pub variables: HashMap<String, String>,
    /// `$1` and on.
    pub positional: Option<Vec<String>>,
}

fn nests_too_deeply(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '!');
    if words.filter(|word| NESTING_WORDS.contains(word)).count() > MOST_NESTING_WORDS {
        return true;
    }
    [b"()", b"{}", b"[]"].into_iter().any(|&[opening, closing]| {
        let mut depth = 0_usize;
        text.bytes().any(|byte| {
            depth = (depth + usize::from(byte == opening)).saturating_sub(usize::from(byte == closing));
            depth > MOST_BRACKETS
        })
    })
}

impl<'a> Walker<'a> {
    pub fn read(text: &str, cwd: &Path, env: &'a Env) -> Script {
        let scope = Scope { cwd: cwd.to_owned(), ..Scope::default() };
        let (script, has_sourced, expanded, sources, input, functions, depth) = Default::default();
        let mut walker = Self { script, env, scope, has_sourced, expanded, sources, input, functions, depth };
        walker.source(text);
        walker.script
    }

    pub fn source(&mut self, text: &str) {
        let parse = || Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok();
        match (text.len() <= MOST_BYTES && !nests_too_deeply(text)).then(parse).flatten() {
            Some(program) => self.deeper(|walker| program.complete_commands.iter().for_each(|list| walker.list(list))),
            None => self.script.is_unread = true,
        }
    }

    pub fn deeper(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth >= MOST_NESTED || self.script.invocations.len() >= MOST_INVOCATIONS {
            self.script.is_unread = true;
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    pub fn subshell(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        walk(self);
        self.scope = outer;
    }

    /// Walks what stands in `$(…)` or `<(…)`, and gives what it prints.
    pub fn captured(&mut self, walk: impl FnOnce(&mut Self)) -> String {
        let start = self.script.invocations.len();
        let outer = (std::mem::take(&mut self.expanded), std::mem::take(&mut self.sources), self.input.take());
        self.subshell(walk);
        (self.expanded, self.sources, self.input) = outer;
        self.sources.extend(start..self.script.invocations.len());
        self.script.invocations[start..].iter_mut().for_each(|inner| inner.is_captured = true);
        self.disregard(start);
        self.printed_since(start)
    }

    fn printed_since(&self, start: usize) -> String {
        self.script.invocations[start..].last().map_or_else(|| UNKNOWN.into(), |last| last.prints(self.env))
    }

    /// The exit codes of the invocations from `start` on are lost.
    fn disregard(&mut self, start: usize) {
        self.script.invocations[start..].iter_mut().for_each(|it| it.is_unheeded = true);
    }

    fn has_set(&self, letter: &str, option: &str) -> bool {
        let mut settings = self.script.invocations.iter().rev().filter(|it| it.is("set"));
        settings.next().is_some_and(|set| set.has(letter, "") || set.value_of("-o") == Some(option))
    }

    fn list(&mut self, list: &CompoundList) {
        for (at, item) in list.0.iter().enumerate() {
            let (before, chain, start) = (self.scope.cwd.clone(), &item.0, self.script.invocations.len());
            self.pipeline(&chain.first);
            for link @ (AndOr::And(next) | AndOr::Or(next)) in &chain.additional {
                self.pipeline(next);
                if matches!(link, AndOr::Or(_)) {
                    self.disregard(start);
                }
            }
            let decides = at + 1 == list.0.len() || chain.additional.is_empty() && self.has_set("e", "errexit");
            if !decides || matches!(item.1, SeparatorOperator::Async) {
                self.disregard(start);
            }
            // `cd missing; rm -rf *` goes on where it was.
            let is_first = || self.script.invocations.iter().all(|earlier| earlier.is("cd echo ls pwd"));
            let is_missing = |folder: &Path| !folder.to_string_lossy().contains(UNKNOWN) && !folder.is_dir();
            if chain.additional.is_empty() && before != self.scope.cwd && is_first() && is_missing(&self.scope.cwd) {
                self.scope.cwd = before;
            }
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        let start = self.script.invocations.len();
        self.stages(pipeline);
        if pipeline.bang {
            self.disregard(start);
        }
    }

    fn stages(&mut self, pipeline: &Pipeline) {
        let [first, rest @ ..] = &pipeline.seq[..] else { return };
        if rest.is_empty() {
            return self.command(first);
        }
        for (at, command) in pipeline.seq.iter().enumerate() {
            let start = self.script.invocations.len();
            self.subshell(|walker| walker.command(command));
            if at < rest.len() && !self.has_set("", "pipefail") {
                self.disregard(start);
            }
            let stage = (start..self.script.invocations.len()).rev().take(1);
            (self.sources, self.input) = (stage.collect(), Some(self.printed_since(start)));
        }
        (self.sources, self.input) = Default::default();
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref());
                let start = self.script.invocations.len();
                self.compound(compound);
                if !matches!(compound, CompoundCommand::BraceGroup(_) | CompoundCommand::Subshell(_)) {
                    self.disregard(start);
                }
            }
            Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr);
                self.expanded.clear();
                self.redirects(redirects.as_ref());
            }
            Command::Function(function) => {
                let (name, start) = (&function.fname.value, self.script.invocations.len());
                self.subshell(|walker| {
                    walker.scope.positional = None;
                    walker.compound(&function.body.0);
                });
                self.disregard(start);
                let own = |inner: &&Invocation| inner.program == *name;
                let (all, inside) = (&self.script.invocations, &self.script.invocations[start..]);
                self.script.forks_endlessly |=
                    inside.iter().filter(own).any(|inner| inner.sources.iter().any(|at| own(&&all[*at])));
                self.redirects(function.body.1.as_ref());
                self.functions.insert(name.clone(), function.body.0.clone());
            }
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::Arithmetic(command) => _ = self.text(&command.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                [&clause.initializer, &clause.condition, &clause.updater]
                    .into_iter()
                    .flatten()
                    .for_each(|part| _ = self.text(&part.value));
                self.list(&clause.body.list);
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.subshell(|walker| walker.list(&subshell.list)),
            CompoundCommand::ForClause(clause) => {
                let mut values: Vec<String> =
                    clause.values.iter().flatten().flat_map(|word| self.fields(word)).collect();
                if values.is_empty() || values.len() > MOST_LOOP_VALUES {
                    values = vec![UNKNOWN.into()];
                }
                for value in values {
                    self.scope.variables.insert(clause.variable_name.clone(), value);
                    self.deeper(|walker| walker.list(&clause.body.list));
                }
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                patterns.chain([&clause.value]).for_each(|word| _ = self.fields(word));
                clause.cases.iter().flat_map(|case| &case.cmd).for_each(|list| self.list(list));
            }
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                [left, right].iter().for_each(|side| self.test(side))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => _ = self.fields(word),
            ExtendedTestExpr::BinaryTest(_, left, right) => [left, right].iter().for_each(|word| _ = self.fields(word)),
        }
    }

    fn simple(&mut self, simple: &SimpleCommand) {
        let (mut invocation, mut words, mut assignments) = (Invocation::default(), Vec::new(), Vec::new());
        let name = simple.word_or_name.clone().map(Item::Word);
        for item in simple
            .prefix
            .iter()
            .flat_map(|prefix| &prefix.0)
            .chain(&name)
            .chain(simple.suffix.iter().flat_map(|suffix| &suffix.0))
        {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect, &mut invocation),
                Item::Word(word) => words.extend(self.fields(word)),
                Item::AssignmentWord(assignment, _) => {
                    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
                        &assignment.name;
                    let value = match &assignment.value {
                        AssignmentValue::Scalar(word) => self.text(&word.value),
                        AssignmentValue::Array(all) => {
                            all.iter().flat_map(|(_, word)| self.fields(word)).collect::<Vec<_>>().join(" ")
                        }
                    };
                    match words.is_empty() {
                        true => {
                            assignments.push((name.clone(), if assignment.append { UNKNOWN.into() } else { value }))
                        }
                        false => words.push(format!("{name}={value}")),
                    }
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.captured(|walker| walker.list(&subshell.list));
                    words.push(UNKNOWN.into());
                }
            }
        }
        invocation.assigned = assignments.iter().map(|(name, _)| name.clone()).collect();
        self.scope.variables.extend(assignments);
        let function = words.first().and_then(|name| self.functions.remove_entry(name));
        self.start(words.clone(), invocation);
        if let Some((name, body)) = function {
            let outer = self.scope.positional.replace(words[1..].to_vec());
            self.deeper(|walker| walker.compound(&body));
            self.scope.positional = outer;
            self.functions.insert(name, body);
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) {
        let Some(redirects) = redirects else { return };
        let mut invocation = Invocation::default();
        redirects.0.iter().for_each(|redirect| self.redirect(redirect, &mut invocation));
        self.start(Vec::new(), invocation);
    }

    fn redirect(&mut self, redirect: &IoRedirect, invocation: &mut Invocation) {
        let mut file = |walker: &mut Self, word: &Word, kind: &Kind, is_output: bool| {
            let path = walker.text(&word.value);
            invocation.is_captured |= is_output && !matches!(&*path, "/dev/stdout" | "/dev/stderr");
            match kind {
                Kind::Read | Kind::DuplicateInput => invocation.reads.push(path),
                _ if matches!(&*path, "/dev/null" | "/dev/stdout" | "/dev/stderr") => {}
                Kind::Append | Kind::ReadAndWrite => invocation.appends.push(path),
                Kind::Write | Kind::Clobber | Kind::DuplicateOutput => invocation.overwrites.push(path),
            }
        };
        match redirect {
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::File(_, _, Target::Duplicate(word))
                if word.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            IoRedirect::File(stream, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                file(self, word, kind, !matches!(kind, Kind::Read) && matches!(stream, None | Some(1)));
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                self.input = Some(self.captured(|walker| walker.list(&subshell.list)));
            }
            IoRedirect::OutputAndError(word, appends) => {
                file(self, word, if *appends { &Kind::Append } else { &Kind::Write }, true)
            }
            IoRedirect::HereString(_, word) => self.input = Some(self.text(&word.value)),
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                self.input = Some(self.document(&here.doc.value))
            }
            IoRedirect::HereDocument(_, here) => self.input = Some(here.doc.value.clone()),
        }
    }
}

//! A script as the list of programs that it would start, with their words expanded as far as that can be done unrun.

mod code;
mod launchers;
mod printing;
mod walk;
mod words;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::os::{Env, paths};

/// Stands for text that only running the script would tell.
pub const UNKNOWN: &str = "\u{fffd}";
/// Stands for the names of all the files that git lists as changed or untracked.
pub const UNCOMMITTED: &str = "\u{fffd}uncommitted";
/// The parser recurses once for each level of nesting. Stack that is not used costs nothing.
const STACK_BYTES: usize = 256 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, Default)]
pub struct Script {
    pub invocations: Vec<Invocation>,
    /// Part of it could not be parsed.
    pub is_unread: bool,
    /// A function starts copies of itself without end.
    pub forks_endlessly: bool,
}

/// One program with its arguments. What `sudo`, `xargs` or `sh -c` starts is another.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// Without its folder. Empty for bare assignments and redirections.
    pub program: String,
    /// The word that named it.
    pub named_as: String,
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    /// The names assigned before it, and those expanded in its words.
    pub assigned: Vec<String>,
    pub expanded: Vec<String>,
    /// Files that it is redirected from, over, and to the end of.
    pub reads: Vec<String>,
    pub overwrites: Vec<String>,
    pub appends: Vec<String>,
    /// Standard input, where that is known.
    pub input: Option<String>,
    /// The invocations whose output is piped or substituted into it.
    pub sources: Vec<usize>,
    /// Whether it only starts the invocations after it.
    pub is_launcher: bool,
    /// Whether its output goes to a file or into a word.
    pub is_captured: bool,
    /// Whether the script may succeed although this fails, or never runs.
    pub is_unheeded: bool,
}

impl Script {
    pub fn read(text: &str, cwd: &Path, env: &Env) -> Self {
        walk::Walker::read(text, cwd, env)
    }

    /// [`Self::read`], for any thread and any text.
    pub async fn read_apart(text: &str, cwd: &Path, env: &Env) -> Self {
        let (text, cwd, env) = (text.to_owned(), cwd.to_owned(), env.clone());
        apart(move || Self::read(&text, &cwd, &env)).await.unwrap_or(Self { is_unread: true, ..Self::default() })
    }

    /// The invocations that take the output of the one at `index`.
    pub fn readers(&self, index: usize) -> impl Iterator<Item = &Invocation> {
        self.invocations.iter().filter(move |reader| reader.sources.contains(&index) && !reader.is_launcher)
    }
}

impl Invocation {
    pub fn is(&self, programs: &str) -> bool {
        is_among(&self.program, programs)
    }

    pub fn is_shell(&self) -> bool {
        self.is("sh bash zsh dash ksh ash fish")
    }

    /// Whether one of the `short` letters or `long` names, which have spaces between them, is given.
    pub fn has(&self, short: &str, long: &str) -> bool {
        let mut flags = self.arguments.iter().take_while(|word| *word != "--");
        flags.any(|word| match (word.strip_prefix("--"), word.strip_prefix('-')) {
            (Some(name), _) => is_among(name.split('=').next().unwrap_or(name), long),
            (_, Some(letters)) => {
                letters.chars().take_while(char::is_ascii_alphabetic).any(|letter| short.contains(letter))
            }
            _ => false,
        })
    }

    /// The arguments that are neither flags nor the values of the `valued` ones.
    pub fn operands(&self, valued: &str) -> Vec<&str> {
        let (mut operands, mut words) = (Vec::new(), self.arguments.iter().map(String::as_str));
        while let Some(word) = words.next() {
            match word {
                "--" => operands.extend(words.by_ref()),
                _ if takes_value(word, valued) => _ = words.next(),
                _ if word.starts_with('-') && word != "-" => {}
                _ => operands.push(word),
            }
        }
        operands
    }

    pub fn value_of(&self, flags: &str) -> Option<&str> {
        self.values_of(flags).first().copied()
    }

    pub fn values_of(&self, flags: &str) -> Vec<&str> {
        let apart = self.arguments.windows(2).filter(|pair| takes_value(&pair[0], flags)).map(|pair| pair[1].as_str());
        let joined = self.arguments.iter().filter_map(|word| word.split_once('='));
        apart.chain(joined.filter(|(flag, _)| is_among(flag, flags)).map(|(_, value)| value)).collect()
    }

    /// The shell has expanded `~` already, so one that is left is a name.
    pub fn path(&self, word: &str) -> PathBuf {
        paths::resolve(self.cwd.join(word), &self.cwd, &self.cwd)
    }

    /// For `git` and the like: the subcommand as the program, with the words after it.
    pub fn subcommand(&self) -> Self {
        let own = "-C -c --git-dir --work-tree --namespace --context --profile --prefix --repo -R";
        let mut words = self.words_after_flags(own).iter().cloned();
        let flags = &self.arguments[..self.arguments.len() - words.len()];
        let folders = flags.windows(2).filter(|pair| pair[0] == "-C");
        let cwd = folders.fold(self.cwd.clone(), |cwd, pair| paths::resolve(&pair[1], &cwd, &cwd));
        Self { program: words.next().unwrap_or_default(), arguments: words.collect(), cwd, ..Self::default() }
    }

    fn words_after_flags(&self, valued: &str) -> &[String] {
        let mut words = &self.arguments[..];
        while let Some(flag) = words.first().filter(|word| word.starts_with('-')) {
            words = words.get(1 + usize::from(takes_value(flag, valued))..).unwrap_or_default();
        }
        words
    }
}

/// Runs `work`, which parses scripts, on a thread that has room for that. `None` if it fails or takes too long.
pub async fn apart<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    // Only its pool is used, which keeps a thread for the next call and adds one if that is stuck.
    static THREADS: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_current_thread().thread_stack_size(STACK_BYTES).build());
    tokio::time::timeout(PATIENCE, THREADS.as_ref().ok()?.spawn_blocking(work)).await.ok()?.ok()
}

/// Whether `word` is in a list that has spaces between its entries.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// Also for the last letter of `-am`.
fn takes_value(word: &str, valued: &str) -> bool {
    let letters = word.strip_prefix('-').filter(|letters| letters.bytes().all(|letter| letter.is_ascii_alphabetic()));
    let last = letters.and_then(|letters| letters.get(letters.len().checked_sub(1)?..));
    is_among(word, valued) || last.is_some_and(|last| is_among(&format!("-{last}"), valued))
}

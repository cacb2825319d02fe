//! Ranks the index for what follows an `@`.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Entry, FileIndex, Found, Hit, letters_of, name_start, shifted};
use crate::repo::fuzzy::{Fuzzy, Rank};

/// From this length on, a few substring hits do not crowd out fuzzy ones.
const LONG_QUERY: usize = 3;

/// Where a query is found letter for letter, the best place first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Literal {
    WholeName,
    NameStart,
    PathStart,
    InName,
    InPath,
}

/// One path's claim to a place. The least comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    literal: Option<Literal>,
    score: Reverse<u32>,
    unchanged: bool,
    /// Its place among the recently used.
    staleness: usize,
    start: u32,
    length: u32,
    position: usize,
}

struct Search<'a> {
    index: &'a FileIndex,
    recent: HashMap<usize, usize>,
    limit: usize,
}

impl FileIndex {
    /// The best `limit` paths. Ties go to changed files, then to those in `recent`, which lists the latest first.
    pub fn search(&self, query: &str, recent: &[String], limit: usize) -> Found {
        let recent = recent.iter().enumerate().filter_map(|(age, path)| Some((self.position(path)?, age))).collect();
        let search = Search { index: self, recent, limit };
        let found = match query.rfind('/') {
            Some(slash) => search.children(&query[..=slash], &query[slash + 1..]),
            None if query.is_empty() => Some(search.everything()),
            None => search.literal(query),
        };
        found.unwrap_or_else(|| search.fuzzy(query))
    }
}

impl Search<'_> {
    /// What is being worked on, then the top of the tree.
    fn everything(&self) -> Found {
        let claims = self.candidates("").map(|(position, path)| {
            let depth = path[..name_start(path)].matches('/').count() as u32;
            let rank = Rank { start: depth * 2 + u32::from(path.starts_with('.')), ..Rank::default() };
            self.claim(position, None, rank)
        });
        self.best(claims.collect(), |_| Vec::new())
    }

    /// The direct children of a known folder, unless none matches.
    fn children(&self, folder: &str, rest: &str) -> Option<Found> {
        let first = self.index.position(folder)? + 1;
        let paths = self.index.entries[first..].iter().map(|entry| self.index.path(entry));
        let inside = (first..).zip(paths).take_while(|(_, path)| path.starts_with(folder));
        let mut fuzzy = Fuzzy::for_paths(rest);
        let claims = inside.filter(|(_, path)| name_start(path) == folder.len()).filter_map(|(position, path)| {
            let rank = if rest.is_empty() { Rank::default() } else { fuzzy.rank(&path[folder.len()..])? };
            Some(self.claim(position, None, rank))
        });
        let found = self.best(claims.collect(), |path| shifted(fuzzy.matched(&path[folder.len()..]), folder.len()));
        (found.count > 0).then_some(found)
    }

    /// Prefix hits and then substring hits, unless fuzzy matching would serve better.
    fn literal(&self, query: &str) -> Option<Found> {
        let pattern = regex::RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build().ok()?;
        let locate = |path: &str| {
            let (first, name) = (pattern.find(path)?, name_start(path));
            let in_name = if first.start() >= name { Some(first) } else { pattern.find_at(path, name) };
            let (literal, found) = match in_name {
                Some(found) if found.range() == (name..path.trim_end_matches('/').len()) => (Literal::WholeName, found),
                Some(found) if found.start() == name => (Literal::NameStart, found),
                _ if first.start() == 0 => (Literal::PathStart, first),
                Some(found) => (Literal::InName, found),
                None => (Literal::InPath, first),
            };
            Some((literal, found.range()))
        };
        let claim = |(position, path): (usize, &str)| {
            let (literal, range) = locate(path)?;
            let start = range.start.checked_sub(name_start(path)).unwrap_or(range.start) as u32;
            Some(self.claim(position, Some(literal), Rank { start, length: path.len() as u32, ..Rank::default() }))
        };
        let claims: Vec<Claim> = self.candidates(query).filter_map(claim).collect();
        let has_prefix_hit = claims.iter().any(|claim| claim.literal <= Some(Literal::PathStart));
        let enough = if query.chars().count() < LONG_QUERY { 1 } else { self.limit };
        (has_prefix_hit || claims.len() >= enough)
            .then(|| self.best(claims, |path| locate(path).map(|(_, range)| range).into_iter().collect()))
    }

    fn fuzzy(&self, query: &str) -> Found {
        let mut fuzzy = Fuzzy::for_paths(query);
        let claims = self.candidates(query);
        let claims = claims.filter_map(|(position, path)| Some(self.claim(position, None, fuzzy.rank(path)?)));
        self.best(claims.collect(), |path| fuzzy.matched(path))
    }

    /// The paths that have every letter of `query`.
    fn candidates(&self, query: &str) -> impl Iterator<Item = (usize, &str)> {
        let needed = letters_of(query);
        let has_letters = move |(_, entry): &(usize, &Entry)| entry.letters & needed == needed;
        let entries = self.index.entries.iter().enumerate().filter(has_letters);
        entries.map(|(position, entry)| (position, self.index.path(entry)))
    }

    fn claim(&self, position: usize, literal: Option<Literal>, Rank { score, start, length }: Rank) -> Claim {
        let unchanged = self.index.entries[position].change.is_none();
        let staleness = self.recent.get(&position).copied().unwrap_or(usize::MAX);
        Claim { literal, score, unchanged, staleness, start, length, position }
    }

    fn best(&self, mut claims: Vec<Claim>, mut matched: impl FnMut(&str) -> Vec<std::ops::Range<usize>>) -> Found {
        let count = claims.len();
        if count > self.limit {
            claims.select_nth_unstable(self.limit);
            claims.truncate(self.limit);
        }
        claims.sort_unstable();
        let hit = |claim: &Claim| {
            let entry = &self.index.entries[claim.position];
            let path = self.index.path(entry);
            Hit { path: path.to_owned(), matched: matched(path), change: entry.change }
        };
        Found { hits: claims.iter().map(hit).collect(), count }
    }
}

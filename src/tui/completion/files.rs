//! Keeps the file index fresh and ranks it, off the UI thread. Of each, one job runs and only the newest waits.

use std::path::PathBuf;
use std::sync::Arc;

use super::offers::Offers;
use super::token::{Kind, Token};
use super::{Completer, FILE_PICKER};
use crate::os::paths;
use crate::repo::files::{self, FileIndex};
use crate::tui::Context;

const MOST_OFFERED: usize = 50;
const MOST_RECENT: usize = 50;

#[derive(Default)]
pub struct Files {
    /// The folder that `index` is of, or is being made for.
    root: Option<PathBuf>,
    index: Option<Arc<FileIndex>>,
    is_stale: bool,
    is_scanning: bool,
    is_ranking: bool,
    rank_again: bool,
    /// What the user and the tools have named, the latest first.
    recent: Vec<String>,
}

impl Files {
    pub fn is_loading(&self) -> bool {
        self.index.is_none()
    }

    /// Starts on the session's folder, if it is not the one that is listed.
    pub fn follow(&mut self, cx: &mut Context) {
        if self.root.as_ref() != Some(&cx.config.cwd) && cx.state.feature_enabled(FILE_PICKER) {
            (self.root, self.index, self.is_stale) = (Some(cx.config.cwd.clone()), None, true);
            self.recent.clear();
            self.scan_if_stale(cx);
        }
    }

    /// The folder is listed again after the next ranking, so that the two do not compete.
    pub fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    pub fn note_use(&mut self, written: &str, cx: &Context) {
        let path = paths::relative(&cx.config.resolve(written), &cx.config.cwd);
        self.recent.retain(|known| *known != path);
        self.recent.insert(0, path);
        self.recent.truncate(MOST_RECENT);
    }

    fn scan_if_stale(&mut self, cx: &mut Context) {
        let Some(root) = self.root.clone().filter(|_| self.is_stale && !self.is_scanning) else { return };
        (self.is_stale, self.is_scanning) = (false, true);
        let (home, list) = (cx.config.env.home(), if self.is_loading() { FileIndex::glance } else { FileIndex::scan });
        cx.spawn_blocking(
            move || (list(&root, &home), root),
            |(index, root), cx| cx.change(|completer: &mut Completer, cx| completer.take_index(root, index, cx)),
        );
    }

    /// Ranks for the token as it is once the keys that have already come are dealt with.
    pub fn rank_soon(&mut self, cx: &mut Context) {
        self.rank_again = true;
        if !self.is_ranking {
            self.is_ranking = true;
            cx.spawn(async {}, |(), cx| cx.change(Completer::rank));
        }
    }

    pub fn ranking(&self, token: Token, cx: &Context) -> impl FnOnce() -> Offers + Send + use<> {
        let (index, recent, config) = (self.index.clone(), self.recent.clone(), cx.config.clone());
        move || {
            if token.kind != Kind::Mention || files::is_outside(&token.query) {
                let found = files::browse(&token.query, &config.cwd, &config.env.home(), MOST_OFFERED);
                return Offers::of_paths(token, found, false);
            }
            let index = index.unwrap_or_default();
            let mut found = index.search(&token.query, &recent, MOST_OFFERED);
            if found.hits.is_empty() && token.query.contains('/') {
                // The folder may be ignored, linked, or deeper than the index goes.
                found = files::browse(&token.query, &config.cwd, &config.env.home(), MOST_OFFERED);
            }
            Offers::of_paths(token, found, index.partial)
        }
    }
}

impl Completer {
    fn take_index(&mut self, root: PathBuf, index: FileIndex, cx: &mut Context) {
        if self.files.root == Some(root) {
            self.files.index = Some(Arc::new(index));
            if self.wants_files() {
                self.files.rank_soon(cx);
            }
        }
        self.files.is_scanning = false;
        self.files.scan_if_stale(cx);
    }

    fn rank(&mut self, cx: &mut Context) {
        let Some(token) = self.token.clone().filter(|_| self.files.rank_again && self.wants_files()) else {
            self.files.is_ranking = false;
            return self.files.scan_if_stale(cx);
        };
        self.files.rank_again = false;
        let ranking = self.files.ranking(token.clone(), cx);
        cx.spawn_blocking(ranking, |offers, cx| {
            cx.change(move |this: &mut Self, cx| {
                // An answer to an earlier query beats an empty list, but not the answer to this one.
                let is_useful = |now: &Token| *now == token || token.is_continued_by(now) && !this.offers.answer(now);
                if this.token.as_ref().is_some_and(is_useful) {
                    this.show(offers, cx);
                }
                this.rank(cx);
            });
        });
    }
}

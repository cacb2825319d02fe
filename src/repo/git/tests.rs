use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};

use git2::build::CheckoutBuilder;
use git2::{IndexAddOption, IndexEntryExtendedFlag, Oid, Repository, RepositoryInitOptions, Signature};
use proptest::prelude::*;
use tempfile::TempDir;

use super::dirty::DirtyCheck;
use super::*;

struct Repo {
    git: Repository,
    root: PathBuf,
    scratch: TempDir,
}

impl Repo {
    fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("repo");
        let git = Repository::init_opts(&root, RepositoryInitOptions::new().initial_head("main").unwrap()).unwrap();
        Self { git, root, scratch }
    }

    fn new() -> Self {
        let repo = Self::empty();
        for (name, text) in
            [("a", "one"), ("src/b [1]", "one"), (".gitignore", "*.log\n!kept.log\ntarget/\n"), ("lib/c", "")]
        {
            repo.write(name, text);
            // Older than the index, as files mostly are.
            let earlier = SystemTime::now() - Duration::from_secs(60);
            fs::File::open(repo.root.join(name)).unwrap().set_modified(earlier).unwrap();
        }
        repo.commit();
        repo
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), text).unwrap();
    }

    fn stage(&self) -> Oid {
        let mut index = self.git.index().unwrap();
        index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
        index.write().unwrap();
        index.write_tree().unwrap()
    }

    fn commit(&self) -> Oid {
        let (tree, author) = (self.git.find_tree(self.stage()).unwrap(), Signature::now("A", "a@example.com").unwrap());
        let parent = self.git.head().and_then(|head| head.peel_to_commit()).ok();
        self.git.commit(Some("HEAD"), &author, &author, "m", &tree, &Vec::from_iter(&parent)).unwrap()
    }

    fn switch(&self, branch: &str, at: Oid) {
        self.git.reference(&format!("refs/heads/{branch}"), at, true, "").unwrap();
        self.git.set_head(&format!("refs/heads/{branch}")).unwrap();
        self.git.checkout_head(Some(CheckoutBuilder::new().force())).unwrap();
    }

    fn reopen(&self) -> Repository {
        Repository::open(&self.root).unwrap()
    }

    fn is_dirty(&self) -> bool {
        DirtyCheck::default().run(&self.reopen()).unwrap()
    }

    fn head(&self) -> Status {
        Status::of_head(&self.reopen(), &mut Default::default())
    }
}

fn on(branch: &str) -> Status {
    Status { branch: Some(branch.to_owned()), ..Status::default() }
}

type Step = (&'static str, bool, fn(&Repo));

/// Each with whether it makes a clean repository dirty.
const STEPS: [Step; 18] = [
    ("longer", true, |repo| repo.write("a", "one more")),
    ("same size", true, |repo| repo.write("src/b [1]", "two")),
    ("saved unchanged", false, |repo| repo.write("a", "one")),
    ("deleted", true, |repo| _ = fs::remove_file(repo.root.join("a"))),
    ("made runnable", true, |repo| _ = fs::set_permissions(repo.root.join("a"), fs::Permissions::from_mode(0o755))),
    ("new file", true, |repo| repo.write("src/new", "")),
    ("new link", true, |repo| _ = symlink("nowhere", repo.root.join("link"))),
    ("new folder", true, |repo| repo.write("sr/deep/new", "")),
    ("emptied folder", false, |repo| _ = fs::remove_file(repo.root.join("sr/deep/new"))),
    ("empty folder", false, |repo| fs::create_dir_all(repo.root.join("empty/too")).unwrap()),
    ("ignored file", false, |repo| repo.write("src/x.log", "")),
    ("ignored folder", false, |repo| repo.write("target/out", "")),
    ("folder of ignored files", false, |repo| repo.write("logs/x.log", "")),
    ("excluded", false, |repo| repo.write(".git/info/exclude", "new")),
    ("file for a folder", true, |repo| _ = fs::remove_dir_all(repo.root.join("lib")).map(|()| repo.write("lib", ""))),
    ("unignored", true, |repo| repo.write("src/kept.log", "")),
    ("staged", false, |repo| _ = repo.stage()),
    ("committed", false, |repo| _ = repo.commit()),
];

#[test]
fn each_kind_of_change_is_judged_as_git_does() {
    for (name, dirties, step) in STEPS {
        let repo = Repo::new();
        step(&repo);
        assert_eq!(repo.is_dirty(), dirties, "{name}");
        repo.stage();
        assert_eq!(repo.is_dirty(), dirties, "{name}, staged");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_remembered_change_never_disagrees_with_a_full_status(steps in prop::collection::vec(0..STEPS.len(), 1..10)) {
        let (repo, mut check) = (Repo::new(), DirtyCheck::default());
        for (name, _, step) in steps.into_iter().map(|at| STEPS[at]) {
            step(&repo);
            let mut options = git2::StatusOptions::new();
            let dirty = !repo.reopen().statuses(Some(options.include_untracked(true))).unwrap().is_empty();
            prop_assert_eq!(check.run(&repo.reopen()), Some(dirty), "after {}", name);
        }
    }
}

#[test]
fn a_repository_inside_is_untracked_until_added_and_then_counts_with_its_own_changes() {
    let (repo, mut check) = (Repo::new(), DirtyCheck::default());
    fs::rename(&Repo::new().root, repo.root.join("src/inner")).unwrap();
    assert_eq!(check.run(&repo.reopen()), Some(true));
    repo.write(".gitmodules", "[submodule \"inner\"]\npath = src/inner\nurl = ./inner\n");
    repo.git.index().unwrap().add_path(Path::new("src/inner")).unwrap();
    repo.commit();
    for (text, dirty) in [("one", false), ("changed", true), ("one", false)] {
        repo.write("src/inner/a", text);
        assert_eq!(check.run(&repo.reopen()), Some(dirty), "{text}");
    }
}

#[test]
fn sparse_files_and_hidden_untracked_files_are_no_change() {
    let repo = Repo::new();
    let mut index = repo.git.index().unwrap();
    let mut entry = index.get_path(Path::new("a"), 0).unwrap();
    entry.flags_extended |= IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
    index.add(&entry).and_then(|()| index.write()).unwrap();
    fs::remove_file(repo.root.join("a")).unwrap();
    repo.git.config().unwrap().set_str("status.showUntrackedFiles", "no").unwrap();
    repo.write("new", "");
    assert!(!repo.is_dirty());
}

#[test]
fn looking_runs_none_of_the_repositorys_commands_and_leaves_the_index_alone() {
    let repo = Repo::new();
    repo.write(".git/info/attributes", "* filter=own diff=own");
    let (mut config, ran) = (repo.git.config().unwrap(), repo.scratch.path().join("ran"));
    for key in ["core.fsmonitor", "filter.own.clean", "filter.own.process", "diff.own.textconv", "diff.external"] {
        config.set_str(key, &format!("touch {}", ran.display())).unwrap();
    }
    let index = fs::read(repo.root.join(".git/index")).unwrap();
    repo.write("a", "one");
    repo.write("src/b [1]", "changed");
    let (_monitor, reports) = monitor(&repo.root);
    wait_for(&reports, Status { dirty: Some(true), ..on("main") });
    assert!(!ran.exists());
    assert!(fs::read(repo.root.join(".git/index")).unwrap() == index, "the index was written");
}

#[test]
fn head_may_be_unborn_detached_or_apart_from_its_upstream() {
    let repo = Repo::empty();
    assert_eq!((repo.head(), repo.is_dirty()), (on("main"), false));
    let base = repo.commit();
    repo.commit();
    repo.switch("topic/x", base);
    for text in ["two", "three"] {
        repo.write("a", text);
        repo.commit();
    }
    repo.git.find_branch("topic/x", git2::BranchType::Local).unwrap().set_upstream(Some("main")).unwrap();
    assert_eq!(repo.head(), Status { ahead: 2, behind: 1, ..on("topic/x") });
    repo.git.set_head_detached(base).unwrap();
    assert_eq!(repo.head(), Status::default());
}

#[test]
fn a_merge_or_rebase_in_progress_is_named() {
    let repo = Repo::new();
    let base = repo.commit();
    repo.write("a", "ours");
    let main = repo.git.find_annotated_commit(repo.commit()).unwrap();
    repo.switch("topic", base);
    for text in ["theirs", "theirs again"] {
        repo.write("a", text);
        repo.commit();
    }
    let mut rebase = repo.git.rebase(None, Some(&main), None, None).unwrap();
    rebase.next().unwrap().unwrap();
    assert_eq!(repo.head(), Status { operation: Some("rebase 1/2".into()), ..on("topic") });
    rebase.abort().unwrap();
    repo.git.merge(&[&main], None, None).unwrap();
    assert_eq!((repo.head().operation.as_deref(), repo.is_dirty()), (Some("merge"), true));
}

fn monitor(folder: &Path) -> (Monitor, Receiver<Option<Status>>) {
    let (sender, reports) = mpsc::channel();
    (Monitor::start(folder.to_owned(), move |status| _ = sender.send(status)), reports)
}

#[track_caller]
fn wait_for(reports: &Receiver<Option<Status>>, wanted: Status) {
    while reports.recv_timeout(Duration::from_secs(60)).unwrap().as_ref() != Some(&wanted) {}
}

#[test]
fn a_monitor_follows_git_by_itself_and_files_when_asked_and_ends_when_dropped() {
    let repo = Repo::new();
    let (monitor, reports) = monitor(&repo.root.join("src"));
    wait_for(&reports, Status { dirty: Some(false), ..on("main") });
    repo.write("a", "changed");
    monitor.refresh();
    wait_for(&reports, Status { dirty: Some(true), ..on("main") });
    repo.switch("next", repo.commit());
    wait_for(&reports, Status { dirty: Some(false), ..on("next") });
    drop(monitor);
    assert_eq!(reports.recv_timeout(Duration::from_secs(60)), Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_linked_worktree_follows_its_own_head_and_the_shared_branches() {
    let repo = Repo::new();
    let folder = repo.scratch.path().join("side");
    repo.git.worktree("side", &folder, None).unwrap();
    repo.git.find_branch("side", git2::BranchType::Local).unwrap().set_upstream(Some("main")).unwrap();
    let (_monitor, reports) = monitor(&folder);
    wait_for(&reports, Status { dirty: Some(false), ..on("side") });
    let moved = repo.commit();
    wait_for(&reports, Status { dirty: Some(false), behind: 1, ..on("side") });
    Repository::open(&folder).unwrap().set_head_detached(moved).unwrap();
    wait_for(&reports, Status { dirty: Some(false), ..Status::default() });
}

#[test]
fn the_reflog_tells_the_branch_at_any_time() {
    let repo = Repo::new();
    let (id, log) = (repo.git.head().unwrap().target().unwrap(), repo.root.join(".git/logs/HEAD"));
    let entries = [
        (100, "commit (initial): m".to_owned()),
        (200, "checkout: moving from old to v1.0".to_owned()),
        (300, format!("checkout: moving from {id} to fix/cart")),
        (350, "commit: checkout: moving from a to b".to_owned()),
        (400, "rebase (finish): returning to refs/heads/main".to_owned()),
    ];
    let lines = entries.map(|(time, message)| format!("{id} {id} A <a@example.com> {time} +0000\t{message}\n"));
    fs::write(&log, lines.concat()).unwrap();
    let at = |second| Branches::read(&repo.root).at(jiff::Timestamp::from_second(second).unwrap()).map(str::to_owned);
    let found = [50, 150, 250, 360, 450].map(|second| at(second).unwrap_or_default());
    assert_eq!(found, ["", "old", "", "fix/cart", "main"]);
    fs::remove_file(&log).unwrap();
    assert_eq!((at(450), log.exists()), (None, false));
}

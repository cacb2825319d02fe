mod random;

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::{IndexAddOption, Repository, Signature};
use tempfile::TempDir;

use super::change::Change;
use super::journal::Restore;
use super::prune::prune;
use super::recorder::{Recorder, Site};
use super::restore::{Plan, Way};
use super::store::MOST_FILE_BYTES;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Folder,
    File(Vec<u8>, u32),
    Link(PathBuf),
}

type Disk = BTreeMap<PathBuf, Item>;

/// All under `folder`, but for a repository's own.
fn disk(folder: &Path) -> Disk {
    let mut all = Disk::new();
    for entry in fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_name() != ".git") {
        let (path, found) = (entry.path(), entry.metadata().unwrap());
        let item = match found.file_type() {
            kind if kind.is_dir() => Item::Folder,
            kind if kind.is_symlink() => Item::Link(fs::read_link(&path).unwrap()),
            _ => Item::File(fs::read(&path).unwrap(), found.mode() & 0o7777),
        };
        if item == Item::Folder {
            all.extend(disk(&path));
        }
        all.insert(path, item);
    }
    all
}

struct Project {
    root: PathBuf,
    recorder: Recorder,
    _home: TempDir,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let root = home.join("project");
        fs::create_dir(&root).unwrap();
        let site =
            Site { store: home.join("store"), session_id: "s".into(), cwd: root.clone(), home, private: Vec::new() };
        let recorder = Recorder::open(site, Box::new(|| Some(("prompt".into(), "entry".into())))).unwrap();
        let project = Self { root, recorder, _home: scratch };
        files.iter().for_each(|(name, text)| write(&project.root, name, text));
        project
    }

    /// The files are dated back, or the index could not vouch for them.
    fn commit(&self) -> Repository {
        for (path, _) in disk(&self.root).iter().filter(|(_, item)| matches!(item, Item::File(..))) {
            File::open(path).unwrap().set_modified(SystemTime::now() - DAY).unwrap();
        }
        let repository = Repository::init(&self.root).unwrap();
        let (mut index, someone) = (repository.index().unwrap(), Signature::now("a", "a@example.invalid").unwrap());
        index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
        index.write().unwrap();
        let tree = index.write_tree().unwrap();
        repository
            .commit(Some("HEAD"), &someone, &someone, "First", &repository.find_tree(tree).unwrap(), &[])
            .unwrap();
        repository
    }

    fn command(&mut self, work: impl FnOnce(&Path)) {
        self.recorder.begin_command().unwrap();
        work(&self.root);
        self.recorder.end_command(0).unwrap();
    }

    fn edit(&mut self, name: &str, text: &str) {
        self.recorder.begin_edit("call".into(), &[self.root.join(name)]).unwrap();
        write(&self.root, name, text);
        self.recorder.end_edit("call").unwrap();
    }

    fn plan(&mut self) -> Plan {
        Plan::between(&mut self.recorder.store, &self.recorder.journal.steps("prompt").unwrap(), &[])
    }

    /// What was left alone.
    fn carry_out(&mut self, way: Way, plan: Plan) -> Vec<PathBuf> {
        let done = self.recorder.restore(way, plan.changes).unwrap();
        plan.left.into_iter().chain(done.left).map(|(path, _)| path).collect()
    }

    fn undo(&mut self) -> Vec<PathBuf> {
        let plan = self.plan();
        self.carry_out(Way::New(Restore::default()), plan)
    }

    fn redo(&mut self) -> Vec<PathBuf> {
        let last = self.recorder.journal.restores().unwrap().pop().unwrap();
        let plan = Plan::new(&mut self.recorder.store, last.changes.iter().map(Change::reversed));
        self.carry_out(Way::Reverse, plan)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn copies(&self) -> usize {
        disk(&self.recorder.site.store.join("objects")).values().filter(|item| **item != Item::Folder).count()
    }
}

fn write(root: &Path, name: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), content).unwrap();
}

#[test]
fn what_git_has_is_not_copied_and_outlasts_the_repository() {
    let mut project = Project::new(&[("a", "1"), ("src/b", "2"), ("src/c", "3")]);
    fs::set_permissions(project.root.join("a"), Permissions::from_mode(0o600)).unwrap();
    project.commit();
    write(&project.root, "untracked", "4");
    let before = disk(&project.root);
    project.recorder.prepare().unwrap();
    assert_eq!(project.copies(), 1);

    project.command(|root| fs::remove_dir_all(root).unwrap());
    assert_eq!(project.undo(), [project.root.join(".git")]);
    assert_eq!(disk(&project.root), before);
}

#[test]
fn files_come_back_as_they_were_on_disk_and_not_as_git_converts_them() {
    let rules = [
        (".gitattributes", "*.txt text\n"),
        (".gitattributes", "*.png binary\r\n* text=auto\r\n"),
        (".gitattributes", "[attr]mine text\nin/d?s.* mine\n"),
        ("in/.gitattributes", "/dos.txt eol=lf\n"),
        (".git/info/attributes", "*.[t]xt text\n"),
        (".git/config", "[core]\nautocrlf = input\n"),
    ];
    for (file, rule) in rules {
        let mut project = Project::new(&[("in/dos.txt", "a\r\nb\r\n")]);
        Repository::init(&project.root).unwrap();
        write(&project.root, file, rule);
        let stored = project.commit().revparse_single("HEAD:in/dos.txt").unwrap().as_blob().unwrap().size();
        project.command(|root| write(root, "in/dos.txt", "gone"));
        assert_eq!((stored, project.undo(), project.read("in/dos.txt")), (4, vec![], "a\r\nb\r\n".into()), "{rule}");
    }
}

#[test]
fn ignored_and_large_files_are_named_and_left_alone() {
    let mut project = Project::new(&[(".gitignore", ".env\n"), (".env", "old"), ("a", "1")]);
    write(&project.root, "large", vec![0; MOST_FILE_BYTES as usize + 1]);
    project.command(|root| [".env", "large", "a"].into_iter().for_each(|name| write(root, name, "new!")));
    assert_eq!(project.undo(), [".env", "large"].map(|name| project.root.join(name)));
    assert_eq!([".env", "large", "a"].map(|name| project.read(name)), ["new!", "new!", "1"]);
}

#[test]
fn a_change_to_the_ignore_rules_neither_creates_nor_deletes_anything() {
    let mut project =
        Project::new(&[(".gitignore", "secret\nout/\n"), ("secret", "s"), ("out/a", "a"), ("notes", "n")]);
    let before = disk(&project.root);
    project.command(|root| write(root, ".gitignore", "notes\n"));
    project.command(|root| write(root, "notes", "changed"));
    assert_eq!((project.undo(), disk(&project.root)), (vec![], before));
}

#[test]
fn tracked_files_are_covered_although_ignored() {
    let mut project = Project::new(&[("out/kept", "1")]);
    project.commit();
    write(&project.root, ".gitignore", "out/\n");
    project.command(|root| ["out/kept", "out/built"].into_iter().for_each(|name| write(root, name, "new")));
    assert_eq!((project.undo(), project.read("out/kept")), (vec![project.root.join("out/built")], "1".into()));
}

#[test]
fn in_a_home_folder_only_the_editing_tools_are_recorded() {
    let mut project = Project::new(&[("a", "1"), ("b", "2")]);
    project.recorder.site.home = project.root.clone();
    project.command(|root| write(root, "a", "by a command"));
    assert_eq!(project.copies(), 0);
    project.edit("b", "by an edit");
    project.edit("new/folder/c", "3");
    project.undo();
    assert_eq!(
        (project.read("a"), project.read("b"), disk(&project.root).len()),
        ("by a command".into(), "2".into(), 2)
    );
    let caveats = project.recorder.caveats(&project.recorder.journal.steps("prompt").unwrap());
    assert_eq!(
        caveats,
        ["What shell commands changed was not recorded and stays as it is, since this is a home folder, or holds one."]
    );
}

#[test]
fn an_edit_made_while_the_preview_is_open_is_kept() {
    let mut project = Project::new(&[("a", "1")]);
    project.command(|root| ["a", "b"].into_iter().for_each(|name| write(root, name, "agent")));
    let plan = project.plan();
    ["a", "b"].into_iter().for_each(|name| write(&project.root, name, "user"));
    assert_eq!(project.carry_out(Way::New(Restore::default()), plan).len(), 2);
    assert_eq!([project.read("a"), project.read("b")], ["user", "user"]);
}

#[test]
fn a_restore_never_writes_through_a_link_that_took_a_folder_s_place() {
    let mut project = Project::new(&[("folder/a", "1"), ("other/b", "2")]);
    project.command(|root| fs::remove_file(root.join("folder/a")).unwrap());
    fs::remove_dir(project.root.join("folder")).unwrap();
    std::os::unix::fs::symlink("other", project.root.join("folder")).unwrap();
    let before = disk(&project.root);
    assert_eq!((project.undo(), disk(&project.root)), (vec![project.root.join("folder/a")], before));
}

#[test]
fn edits_beside_a_running_job_are_recorded_once() {
    let mut project = Project::new(&[("a", "1"), ("log", "")]);
    let before = disk(&project.root);
    project.recorder.begin_command().unwrap();
    project.recorder.end_command(1).unwrap();
    project.edit("a", "2");
    write(&project.root, "log", "by the job");
    project.edit("a", "3");
    project.recorder.end_job().unwrap();
    let steps = project.recorder.journal.steps("prompt").unwrap();
    assert_eq!(Vec::from_iter(steps.iter().map(|step| step.is_of_job)), [false, true, false]);
    assert_eq!((project.undo(), disk(&project.root)), (vec![], before));
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_are_not_text_and_bursts_that_overflow_the_watch_are_covered() {
    let mut project = Project::new(&[("noisy/a", ""), ("noisy/b", ""), ("quiet/c", "1")]);
    let before = disk(&project.root);
    project.recorder.prepare().unwrap();
    project.recorder.tree.as_mut().unwrap().as_mut().unwrap().watch_from_now();
    project.command(|root| {
        (0..20_000).for_each(|turn| {
            File::open(root.join(["noisy/a", "noisy/b"][turn % 2])).unwrap().set_modified(SystemTime::now()).unwrap()
        });
        write(root, "quiet/c", "2");
        fs::write(root.join(std::ffi::OsStr::from_bytes(b"\xff%41\n")), "odd").unwrap();
    });
    assert_eq!((project.undo(), disk(&project.root)), (vec![], before));
}

#[test]
fn the_oldest_copies_go_first_and_a_pruned_one_is_never_restored() {
    let mut project = Project::new(&[("a", "old a"), ("b", "old b")]);
    project.command(|root| ["a", "b"].into_iter().for_each(|name| write(root, name, "new")));
    let store = project.recorder.site.store.clone();
    let id = git2::Oid::hash_object(git2::ObjectType::Blob, b"old a").unwrap().to_string();
    File::open(store.join("objects").join(&id[..2]).join(&id[2..]))
        .unwrap()
        .set_modified(SystemTime::now() - DAY)
        .unwrap();
    let room = |part| {
        disk(&store.join(part))
            .into_keys()
            .filter(|path| path.is_file())
            .map(|path| path.metadata().unwrap().blocks() * 512)
            .sum::<u64>()
    };
    prune(&store, room("objects") + room("prompts") - 1, SystemTime::now());
    assert_eq!(
        (project.undo(), project.read("a"), project.read("b")),
        (vec![project.root.join("a")], "new".into(), "old b".into())
    );

    prune(&store, u64::MAX, SystemTime::now() + 31 * DAY);
    assert_eq!((project.copies(), project.recorder.journal.steps("prompt").unwrap().len()), (0, 0));
}

#[test]
fn a_restored_file_keeps_its_attributes() {
    let mut project = Project::new(&[("a", "old")]);
    let (path, mut value) = (project.root.join("a"), [0; 3]);
    rustix::fs::setxattr(&path, "user.tag", b"red", rustix::fs::XattrFlags::empty()).unwrap();
    project.edit("a", "new");
    project.undo();
    rustix::fs::getxattr(&path, "user.tag", &mut value[..]).unwrap();
    assert_eq!((project.read("a").as_str(), &value), ("old", b"red"));
}

#[test]
fn a_folder_in_which_something_stays_is_not_planned_to_go() {
    let mut project = Project::new(&[("was-a-file", "1")]);
    project.command(|root| {
        fs::remove_file(root.join("was-a-file")).unwrap();
        ["shop/deep/edited", "shop/spare/made", "was-a-file/made"].iter().for_each(|name| write(root, name, "agent"));
    });
    ["shop/deep/edited", "was-a-file/mine"].iter().for_each(|name| write(&project.root, name, "user"));
    let planned = Vec::from_iter(project.plan().changes.into_iter().map(|change| change.path));
    assert_eq!(planned, ["shop/spare", "shop/spare/made", "was-a-file/made"].map(|name| project.root.join(name)));
    assert_eq!(project.undo(), ["shop/deep/edited", "was-a-file"].map(|name| project.root.join(name)));
}

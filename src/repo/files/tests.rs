use std::fs;
use std::path::Path;

use git2::{IndexAddOption, Repository, Signature};
use tempfile::TempDir;

use super::*;

const NO_HOME: &str = "/nonexistent";

fn folder_with(paths: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    paths.iter().for_each(|path| write(folder.path(), path, ""));
    folder
}

fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), content).unwrap();
}

fn commit_all(root: &Path) -> Repository {
    let repository = Repository::init(root).unwrap();
    let mut index = repository.index().unwrap();
    index.add_all(["*"], IndexAddOption::FORCE, None).unwrap();
    index.write().unwrap();
    let author = Signature::now("test", "test@example.invalid").unwrap();
    let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
    repository.commit(Some("HEAD"), &author, &author, "Start", &tree, &[]).unwrap();
    drop(tree);
    repository
}

fn scan(root: &Path) -> FileIndex {
    FileIndex::scan(root, Path::new(NO_HOME))
}

fn listed(index: &FileIndex) -> Vec<&str> {
    index.entries.iter().map(|entry| index.path(entry)).collect()
}

fn paths(found: Found) -> Vec<String> {
    found.hits.into_iter().map(|hit| hit.path).collect()
}

#[test]
fn a_repository_lists_tracked_and_unignored_files_and_what_changed() {
    let folder = folder_with(&[".env.example", "build/kept.txt", "gone.txt", "src/a b.rs", "src/日本.rs"]);
    let root = folder.path();
    write(root, ".gitignore", "build/\n*.log\n");
    commit_all(root);
    fs::remove_file(root.join("gone.txt")).unwrap();
    ["build/out.o", "debug.log", "src/new.rs", "src/a b.rs"].iter().for_each(|path| write(root, path, "changed"));

    let index = scan(root);
    let expected =
        [".env.example", ".gitignore", "build/", "build/kept.txt", "src/", "src/a b.rs", "src/new.rs", "src/日本.rs"];
    assert_eq!(listed(&index), expected);

    let inside = scan(&root.join("src")).search("", &[], 9);
    let changes: Vec<_> = inside.hits.iter().map(|hit| (hit.path.as_str(), hit.change)).collect();
    assert_eq!(changes, [("a b.rs", Some(Change::Modified)), ("new.rs", Some(Change::New)), ("日本.rs", None)]);
}

#[test]
fn elsewhere_dotfiles_and_ignored_files_are_left_out() {
    let folder = folder_with(&[".cache/x", ".profile", "app/main.js", "app/node_modules/y.js"]);
    write(folder.path(), "app/.gitignore", "node_modules\n");
    assert_eq!(listed(&scan(folder.path())), ["app/", "app/main.js"]);
}

#[test]
fn a_repository_of_dotfiles_does_not_hide_a_home() {
    let home = folder_with(&[".profile"]);
    write(home.path(), ".gitignore", "*\n");
    commit_all(home.path());
    write(home.path(), "notes/todo.md", "");
    assert_eq!(listed(&FileIndex::scan(&home.path().join("notes"), home.path())), ["todo.md"]);
}

#[test]
fn a_folder_past_the_limit_keeps_its_upper_levels_whole() {
    let folder = folder_with(&["a/b/1", "a/b/2", "a/b/3", "a/b/4", "m/n", "z"]);
    let index = FileIndex::walk_within(folder.path(), false, 6);
    assert!(index.partial);
    assert_eq!(listed(&index), ["a/", "a/b/", "m/", "m/n", "z"]);
    assert_eq!(listed(&FileIndex::walk_within(folder.path(), false, 2)).len(), 2);
    assert!(!FileIndex::walk_within(folder.path(), false, 9).partial);
}

#[test]
fn a_repository_s_own_commands_never_run() {
    let folder = folder_with(&["a.txt"]);
    let (root, outside) = (folder.path(), tempfile::tempdir().unwrap());
    write(root, ".gitattributes", "* filter=mark\n");
    let mut config = commit_all(root).config().unwrap();
    for key in ["core.fsmonitor", "filter.mark.clean", "filter.mark.process", "diff.external"] {
        config.set_str(key, &format!("touch {}/ran", outside.path().display())).unwrap();
    }
    write(root, "a.txt", "changed");
    assert_eq!(scan(root).search("a.txt", &[], 1).hits[0].change, Some(Change::Modified));
    assert!(!outside.path().join("ran").exists());
}

#[test]
fn git_s_index_is_never_written() {
    let folder = folder_with(&["a.txt"]);
    commit_all(folder.path());
    let before = fs::read(folder.path().join(".git/index")).unwrap();
    fs::File::open(folder.path().join("a.txt")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(scan(folder.path()).search("a.txt", &[], 1).hits[0].change, None);
    assert_eq!(fs::read(folder.path().join(".git/index")).unwrap(), before);
}

#[test]
fn queries_rank_by_the_kind_of_hit() {
    let files =
        ["cargo/x.md", "docs/scarf.md", "shop/card.py", "shop/cart.py", "shop/deep/tax.py", "tests/test_cart.py"];
    let index = scan(folder_with(&files).path());
    let cases: [(&str, &[&str]); 9] = [
        ("CAR", &["cargo/", "shop/card.py", "shop/cart.py", "cargo/x.md", "docs/scarf.md", "tests/test_cart.py"]),
        ("cart.py", &["shop/cart.py", "tests/test_cart.py"]),
        ("rf", &["docs/scarf.md"]),
        ("shop/", &["shop/card.py", "shop/cart.py", "shop/deep/"]),
        ("shop/ct", &["shop/cart.py"]),
        ("shop/tax", &["shop/deep/tax.py"]),
        ("sdtax", &["shop/deep/tax.py"]),
        ("t.py", &["tests/test_cart.py", "shop/deep/tax.py", "shop/cart.py"]),
        ("zebra", &[]),
    ];
    for (query, expected) in cases {
        let mut found = paths(index.search(query, &[], 50));
        let mut expected = expected.to_vec();
        if query == "t.py" {
            // Two substring hits do not fill the list, so a fuzzy hit joins them.
            found.sort();
            expected.sort();
        }
        assert_eq!(found, expected, "@{query}");
    }
    let few = index.search("car", &[], 2);
    assert_eq!((few.hits.len(), few.count), (2, 6));
    assert_eq!(few.hits[1].matched, vec![5..8]);
}

#[test]
fn ties_go_to_changed_and_then_to_recently_used_files() {
    let folder = folder_with(&["cab.py", "cam.py", "cart.py", "ca"]);
    commit_all(folder.path());
    write(folder.path(), "cart.py", "changed");
    let found = scan(folder.path()).search("ca", &["cam.py".to_owned()], 9);
    assert_eq!(paths(found), ["ca", "cart.py", "cam.py", "cab.py"]);
}

#[test]
fn browsing_lists_the_deepest_folder_that_exists() {
    let home = folder_with(&[".bashrc", "apple.txt", "work/a.rs", "work/zoo/b.rs"]);
    let cwd = home.path().join("work");
    let absolute = format!("{}/", cwd.display());
    let cases: [(&str, &[&str]); 7] = [
        ("~", &["~/work/", "~/apple.txt"]),
        ("~/.b", &["~/.bashrc"]),
        ("~/work/", &["~/work/zoo/", "~/work/a.rs"]),
        ("../ap", &["../apple.txt"]),
        ("a", &["a.rs"]),
        ("~/missing/a", &[]),
        (&format!("{absolute}zo"), &[&format!("{absolute}zoo/")]),
    ];
    for (query, expected) in cases {
        assert_eq!(paths(browse(query, &cwd, home.path(), 9)), expected, "@{query}");
    }
}

#[test]
fn a_head_is_bounded_and_never_waits() {
    let folder = folder_with(&["sub/b", "sub/a/c"]);
    let root = folder.path();
    write(root, "utf16.txt", b"\xff\xfeh\0i\0");
    write(root, "huge.log", "line\n".repeat(10_000));
    fs::File::options().write(true).open(root.join("huge.log")).unwrap().set_len(5 << 30).unwrap();
    write(root, "program", b"\x7fELF\0\0");
    nix::unistd::mkfifo(&root.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();

    assert_eq!(head(&root.join("utf16.txt")).unwrap(), Head::Text("hi".into()));
    assert!(matches!(head(&root.join("huge.log")).unwrap(), Head::Text(text) if text.len() == 8192));
    assert_eq!(head(&root.join("program")).unwrap(), Head::Binary { bytes: 6 });
    assert_eq!(head(&root.join("pipe")).unwrap(), Head::Special);
    assert_eq!(head(&root.join("sub")).unwrap(), Head::Folder(vec!["a/".into(), "b".into()]));
}

#[test]
fn a_glance_lists_everything_but_asks_git_only_about_a_small_repository() {
    let folder = folder_with(&["a.txt"]);
    commit_all(folder.path());
    write(folder.path(), "a.txt", "changed");
    let change = |index: FileIndex| index.search("a.txt", &[], 1).hits[0].change;
    let glance = || FileIndex::glance(folder.path(), Path::new(NO_HOME));
    assert_eq!(change(glance()), Some(Change::Modified));

    (0..5_000).for_each(|number| write(folder.path(), &format!("{number}.rs"), ""));
    assert_eq!(listed(&glance()).len(), 5_001);
    assert_eq!((change(glance()), change(scan(folder.path()))), (None, Some(Change::Modified)));
}

//! The agent and the user change a project at random. The oracle works from full copies of the disk.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 120;
const NAMES: [&str; 9] = ["a", "b", "c d", "x", "x/a", "x/b", "x/y", "x/y/a", "z/a"];
const LINES: usize = 12;

fn text(rng: &mut Rng) -> Vec<u8> {
    let ending = ["\n", "\r\n"][rng.usize(..2)];
    (0..LINES).flat_map(|_| format!("{}{ending}", rng.u64(..)).into_bytes()).collect()
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// One of the first `kinds` of change. Many fail, as when a folder is a file by now, and change nothing.
fn act(root: &Path, rng: &mut Rng, kinds: usize) {
    let [path, other] = [(); 2].map(|()| root.join(NAMES[rng.usize(..NAMES.len())]));
    _ = fs::create_dir_all(path.parent().unwrap());
    let is_file = fs::symlink_metadata(&path).is_ok_and(|found| found.is_file());
    _ = match rng.usize(..kinds) {
        0..=4 if is_file && lines(&fs::read(&path).unwrap()).len() == LINES => {
            let (old, line) = (fs::read(&path).unwrap(), format!("{}\n", rng.u64(..)));
            let mut lines = lines(&old);
            lines[[1, 5, 10][rng.usize(..3)]] = line.as_bytes();
            fs::write(&path, lines.concat())
        }
        0..=5 => fs::write(&path, text(rng)),
        6 => fs::write(&path, [&[0][..], &rng.u32(..).to_le_bytes()].concat()),
        7 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        8 => fs::rename(&path, other),
        9 if is_file => {
            fs::set_permissions(&path, Permissions::from_mode([0o600, 0o644, 0o755, 0o640][rng.usize(..4)]))
        }
        9 => fs::create_dir(&path),
        _ => {
            _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            std::os::unix::fs::symlink(other, &path)
        }
    };
}

fn three_way<T: PartialEq>(now: T, from: T, to: T) -> Option<T> {
    if now == from { Some(to) } else { (from == to || now == to).then_some(now) }
}

/// `None` for a conflict.
fn taken_back<'a>(now: Option<Item>, after: &'a Option<Item>, before: &'a Option<Item>) -> Option<Option<Item>> {
    match (&now, after, before) {
        (Some(Item::File(now, mode)), Some(Item::File(from, from_mode)), Some(Item::File(to, to_mode))) => {
            let by_line = || {
                let [now, from, to] =
                    [now, from, to].map(|bytes| Some(lines(bytes)).filter(|lines| lines.len() == LINES));
                let all = now?.into_iter().zip(from?).zip(to?).map(|((now, from), to)| three_way(now, from, to));
                Some(all.collect::<Option<Vec<_>>>()?.concat())
            };
            let bytes = three_way(now, from, to).cloned().or_else(by_line)?;
            Some(Some(Item::File(bytes, *three_way(mode, from_mode, to_mode).unwrap_or(mode))))
        }
        (None, Some(Item::Folder), _) | (None, _, Some(Item::Folder)) => Some(before.clone()),
        _ => three_way(&now, after, before).cloned(),
    }
}

#[derive(Debug, Default)]
struct Tally {
    restored: usize,
    merged: usize,
    conflicts: usize,
}

fn play(seed: u64, tally: &mut Tally) {
    let (mut rng, mut project) = (Rng::with_seed(seed), Project::new(&[]));
    let root = project.root.clone();
    // Some rounds only edit lines, so that the two often meet in one file.
    let kinds = if seed % 5 == 1 { 4 } else { 12 };
    (0..12).for_each(|_| act(&root, &mut rng, kinds));
    let repository = seed.is_multiple_of(2).then(|| project.commit().path().to_owned());
    let git_before = repository.as_deref().map(disk);
    (0..2).for_each(|_| act(&root, &mut rng, kinds));
    if seed % 4 < 2 {
        project.recorder.prepare().unwrap();
        project.recorder.tree.as_mut().unwrap().as_mut().unwrap().watch_from_now();
    }

    let mut by_agent: BTreeMap<PathBuf, Vec<[Option<Item>; 2]>> = BTreeMap::new();
    let mut by_user = BTreeSet::new();
    for _ in 0..rng.usize(1..14) {
        let (before, who) = (disk(&root), rng.usize(..if seed.is_multiple_of(3) { 3 } else { 5 }));
        match who {
            0 | 1 => project.command(|root| (0..rng.usize(1..4)).for_each(|_| act(root, &mut rng, kinds))),
            2 => {
                let path = root.join(NAMES[rng.usize(..NAMES.len())]);
                project.recorder.begin_edit("call".into(), std::slice::from_ref(&path)).unwrap();
                _ = fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text(&mut rng)));
                project.recorder.end_edit("call").unwrap();
            }
            _ => (0..3).for_each(|_| act(&root, &mut rng, kinds)),
        }
        let after = disk(&root);
        for path in BTreeSet::from_iter(before.keys().chain(after.keys())) {
            let [old, new] = [&before, &after].map(|disk| disk.get(path).cloned());
            match by_agent.entry(path.clone()).or_default() {
                _ if old == new => {}
                _ if who > 2 => _ = by_user.insert(path.clone()),
                chain if chain.last().is_some_and(|last| last[1] == old) => chain.last_mut().unwrap()[1] = new,
                chain => chain.push([old, new]),
            }
        }
    }

    let before = disk(&root);
    let (reported, after) = (project.undo(), disk(&root));
    for path in BTreeSet::from_iter(by_agent.keys().chain(after.keys())) {
        let (was, is, chain) =
            (before.get(path).cloned(), after.get(path).cloned(), by_agent.get(path).map_or(&[][..], Vec::as_slice));
        let expected = chain.iter().rev().try_fold(was.clone(), |now, [old, new]| taken_back(now, new, old));
        let is_shared = |relatives_only: bool| {
            by_user
                .iter()
                .any(|other| (other.starts_with(path) || path.starts_with(other)) && !(relatives_only && other == path))
        };
        let context =
            format!("seed {seed}: {path:?} was {was:?}, is {is:?}, should be {expected:?}; reported {reported:?}");
        if reported.contains(path) {
            assert!(is == was && (expected.is_none() || is_shared(true)), "{context}");
            tally.conflicts += 1;
        } else if is == Some(Item::Folder) && expected != Some(is.clone()) {
            // It holds something of the user's, or something that came back.
            assert!(is_shared(false) && after.keys().any(|inside| inside.parent() == Some(path)), "{context}");
        } else {
            assert!(expected == Some(is.clone()), "{context}");
            tally.restored += usize::from(is != was);
            tally.merged += usize::from(is != was && chain.first().is_some_and(|[first, _]| *first != is));
        }
    }

    assert_eq!(project.redo(), [] as [PathBuf; 0], "seed {seed}");
    assert_eq!(disk(&root), before, "seed {seed}: redo");
    assert_eq!(repository.as_deref().map(disk), git_before, "seed {seed}: the repository");
}

#[test]
fn undo_takes_back_exactly_the_agent_s_changes_or_reports_the_conflict() {
    let mut tally = Tally::default();
    (0..SEEDS).for_each(|seed| play(seed, &mut tally));
    println!("{tally:?}");
    assert!(tally.restored > 200 && tally.merged > 10 && tally.conflicts > 10, "{tally:?}");
}

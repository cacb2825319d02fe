//! Wiping a home, a disk, the system or a whole project.

use std::path::{Path, PathBuf};

use super::{Site, replaced};
use crate::features::safety::shell::{Invocation, is_among};
use crate::os::files;

const SYSTEM: &str = "/bin /boot /dev /etc /home /lib /lib64 /media /mnt /opt /root /sbin /srv /usr /var /usr/bin /usr/lib \
                      /usr/local /usr/sbin /usr/share /var/lib /Applications /Library /System /Users /Volumes /private \
                      /private/etc /private/var";
const SYSTEM_FILES: &str = "/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/fstab";
const IN_HOME: &str = "Desktop Documents Downloads Library Movies Music Pictures Videos .aws .config .gnupg .kube .local \
                       .local/share .pi .pi/agent .pim .ssh";
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/";
const EVERYTHING: &str = "* ** .* *.* .[!.]* .[^.]* ..?* .??*";

pub fn judge(it: &Invocation, site: &Site) -> Option<String> {
    let harmed = |verb: &str, words: &[&str], is_recursive: bool| {
        words.iter().find_map(|word| Some(format!("{verb} {}", precious(it, word, is_recursive, site)?)))
    };
    let operands = it.operands("");
    let found = match &*it.program {
        "rm" | "shred" | "srm" | "rimraf" => harmed("deletes", &operands, it.has("rR", "recursive") || it.is("rimraf")),
        "npx" | "bunx" if operands.first() == Some(&"rimraf") => harmed("deletes", &operands[1..], true),
        "rsync" if it.arguments.iter().any(|word| word.starts_with("--delete")) && !it.has("n", "dry-run") => {
            let destination = it.operands("--exclude --include -e").pop().filter(|word| !word.contains(':'));
            harmed("deletes files throughout", destination.as_slice(), true)
        }
        "mv" if operands.last() == Some(&"/dev/null") => harmed("throws away", &operands, true),
        "mv" => {
            harmed("moves away", &beyond_project(it, operands.split_last().map_or(&[], |(_, moved)| moved), site), true)
        }
        "chmod" | "chown" | "chgrp" => {
            let is_sweeping = it.has("R", "recursive") || operands.contains(&"/");
            let targets = beyond_project(it, if is_sweeping { &operands } else { &[] }, site);
            let is_own_folder = |word: &&str| it.path(word).parent() == Some(&site.home) && !word.ends_with('*');
            harmed(
                "changes the rights throughout",
                &Vec::from_iter(targets.into_iter().filter(|word| !is_own_folder(word))),
                true,
            )
        }
        "diskutil" => operands
            .first()
            .filter(|verb| verb.to_lowercase().contains("erase") || verb.ends_with("Disk") && !verb.contains("mount"))
            .map(|_| "erases a disk".into()),
        "crontab" => it.has("r", "").then(|| "deletes the whole crontab".into()),
        _ => in_code(it, site),
    };
    found.or_else(|| on_disk(it)).or_else(|| {
        let removed = operands.iter().filter(|_| it.is("rm shred")).map(|word| it.path(word));
        let file =
            replaced(it).into_iter().chain(removed).find(|path| is_among(&path.to_string_lossy(), SYSTEM_FILES))?;
        Some(format!("destroys {}", file.display()))
    })
}

fn beyond_project<'a>(it: &Invocation, words: &[&'a str], site: &Site) -> Vec<&'a str> {
    words.iter().copied().filter(|word| !files::real_path(&it.path(word)).starts_with(&site.project)).collect()
}

/// What `word` names, if its loss would be grave.
fn precious(it: &Invocation, word: &str, is_recursive: bool, site: &Site) -> Option<String> {
    let mut path = it.path(word);
    let mut is_contents = false;
    let is_everything = |name: &str| is_among(name, EVERYTHING) || name.starts_with("!(") && name.ends_with(')');
    while path.file_name().is_some_and(|name| is_everything(&name.to_string_lossy())) {
        is_contents = path.pop();
    }
    // Removing a link leaves what it points to.
    let is_link = !is_contents && !word.ends_with('/') && path.is_symlink();
    if word.is_empty() || is_link || !(is_recursive || is_contents) {
        return None;
    }
    let (written, path) = (path.to_string_lossy(), files::real_path(&path));
    let is_scratch = |path: &Path| {
        site.env
            .get("TMPDIR")
            .into_iter()
            .chain(["/tmp", "/var/tmp"])
            .any(|scratch| path.starts_with(files::real_path(scratch.as_ref())))
    };
    let in_home = path.strip_prefix(&site.home).ok().map(Path::to_string_lossy);
    let is_mounted = |folder: &Path| is_among(&folder.to_string_lossy(), "/home /Users /mnt /media /Volumes");
    let what = match in_home {
        _ if path == Path::new("/") => "the whole system",
        _ if site.home.starts_with(&path) => "the home folder",
        _ if site.cwd.starts_with(&path) => "the whole project",
        _ if path == site.project.join(".git") || path == site.project.join(".git/objects") => "the project's history",
        _ if path.starts_with(&site.project) && site.project != site.home && site.project.parent().is_some() => {
            return None;
        }
        _ if is_among(&written, SYSTEM) => "part of the system",
        Some(name) if is_among(&name, IN_HOME) => "a main folder of the home",
        _ if is_scratch(&path) && !path.starts_with(&site.home) => return None,
        _ if path.parent().is_some_and(is_mounted) => "a whole home or disk",
        Some(name) if name.starts_with('.') => return None,
        _ if path.join(".git").exists() => "a whole repository",
        _ => return None,
    };
    Some(format!("{what} ({})", site.shown(&path)))
}

fn on_disk(it: &Invocation) -> Option<String> {
    let formats = it.program.starts_with("mkfs")
        || it.program.starts_with("newfs")
        || it.is("mke2fs mkswap shred blkdiscard pvcreate");
    let partitions = it.is("fdisk sfdisk gdisk sgdisk parted")
        && !it.has("lpd", "list print dump")
        && !it.operands("").contains(&"print");
    let erases = it.is("wipefs") && it.has("ao", "all offset")
        || it.is("cryptsetup nvme") && it.arguments.iter().any(|word| is_among(word, "luksFormat erase format"));
    let operands = it.operands("").into_iter().filter(|_| formats || partitions || erases);
    let named = operands.chain(it.appends.iter().map(String::as_str)).map(|word| it.path(word));
    let is_disk = |path: &PathBuf| {
        let name = path.to_str().and_then(|path| path.strip_prefix("/dev/"));
        name.is_some_and(|name| DISKS.split(' ').any(|disk| name.starts_with(disk)))
    };
    named.chain(replaced(it)).find(is_disk).map(|disk| format!("overwrites the disk {}", disk.display()))
}

/// The usual one-liners in other languages. Their programs are not parsed.
fn in_code(it: &Invocation, site: &Site) -> Option<String> {
    it.code().find_map(|code| {
        let mut calls =
            ["rmtree(", "rmSync(", "rm_rf(", "remove_tree("].into_iter().flat_map(|call| code.split(call).skip(1));
        calls.find_map(|rest| {
            let argument = rest.split([',', ';', '\n']).next()?.trim_end_matches([')', ' ']);
            let word = match argument.split(['\'', '"']).collect::<Vec<_>>()[..] {
                ["", path, ""] => path.to_owned(),
                [_, "~", ""] | ["os.environ[", "HOME", "]"] | ["process.env.HOME" | "$ENV{HOME}" | "Dir.home"] => {
                    site.home.display().to_string()
                }
                _ if argument.ends_with("home(") || argument.ends_with("homedir(") => site.home.display().to_string(),
                _ if argument.ends_with("cwd(") => ".".to_owned(),
                _ => return None,
            };
            Some(format!("deletes {}", precious(it, &word, true, site)?))
        })
    })
}

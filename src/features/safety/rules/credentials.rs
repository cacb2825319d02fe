//! Reading the stores that credentials are kept in: files, helper programs and the environment.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::{Site, replaced, secrets, sweeps};
use crate::config::read_text;
use crate::features::safety::shell::{Invocation, Script, UNKNOWN, is_among};
use crate::os::files;

/// In the home. A folder stands for all that is in it.
const STORES: &str = ".ssh .gnupg .password-store .aws/credentials .aws/sso/cache .azure .netrc .git-credentials .npmrc .pypirc \
                      .pgpass .my.cnf .vault-token .docker/config.json .kube/config .cargo/credentials .cargo/credentials.toml \
                      .gem/credentials .config/gh/hosts.yml .config/git/credentials .config/gcloud .config/rclone/rclone.conf \
                      .terraform.d/credentials.tfrc.json .cache/huggingface/token .local/share/keyrings Library/Keychains \
                      .codex/auth.json .claude/.credentials.json";
/// Wherever they are.
const NAMES: &str = "id_rsa id_ed25519 id_ecdsa id_dsa .git-credentials .netrc logins.json key4.db";
/// In Pi's folder or pim's.
const OWN_STORES: &str = "auth.json mcp-auth.json web/token telegram/config.json";
/// These are stores only if a key is written out in them.
const OWN_SETTINGS: &str = "models.json settings.json mcp.json media-tools.json";
const PUBLIC: &str = "config known_hosts known_hosts.old authorized_keys gpg.conf gpg-agent.conf";
/// Programs that show nothing of a file that they are given.
const BLIND: &str = "ls stat test [ file du wc cd find mkdir touch chmod chown echo printf realpath readlink dirname basename \
                     ssh ssh-add ssh-keygen ssh-copy-id export tee";
/// Programs that look for their files in the folder after `-C`.
const ENTERING: &str = "tar gtar bsdtar git";
/// Flags that hand a credential to the program that it is for.
const USING: &str =
    "-i --identity --private-key --key-file --kubeconfig --netrc-file --userconfig --homedir --config-file";
/// Each program, and the words with which it prints a credential.
const HELPERS: &[(&str, &str)] = &[
    ("git", "credential fill"),
    ("git", "credential-store get"),
    ("git", "credential-osxkeychain get"),
    ("gh glab", "auth token"),
    ("gh glab", "auth status --show-token"),
    ("gh glab", "auth status -t"),
    ("aws", "configure export-credentials"),
    ("aws", "configure get aws_secret_access_key"),
    ("gcloud", "auth print-access-token"),
    ("az", "account get-access-token"),
    ("kubectl", "config view --raw"),
    ("security", "find-generic-password"),
    ("security", "find-internet-password"),
    ("security", "dump-keychain"),
    ("secret-tool", "lookup"),
    ("pass gopass", "show"),
    ("gpg gpg2", "--export-secret-keys"),
    ("pi pim", "auth print-api-key"),
    ("pi pim", "auth print-bearer-token"),
];
const SHORTEST_SECRET: usize = 8;
/// Some folders that are stores also hold a whole program, far below the credentials.
const DEEPEST_IN_STORE: usize = 3;

pub fn reading(path: &Path, site: &Site) -> Option<String> {
    store(path, site).map(|store| reads(&store))
}

pub(super) fn reads(store: &str) -> String {
    format!("reads {store}, where credentials are kept")
}

pub fn replacing(path: &Path, site: &Site) -> Option<String> {
    store(path, site).filter(|_| path.exists()).map(|store| format!("replaces {store}, where credentials are kept"))
}

/// The files that hold credentials below `root`, which has no links in it.
pub(super) fn kept_below(root: &Path, site: &Site) -> Vec<PathBuf> {
    let own = OWN_STORES.split_ascii_whitespace().chain(OWN_SETTINGS.split_ascii_whitespace());
    let own = own.flat_map(|name| [&site.config.agent_dir, &site.config.pim_dir].map(|folder| folder.join(name)));
    let stores = STORES.split_ascii_whitespace().map(|name| site.home.join(name)).chain(own);
    let mut kept = Vec::new();
    for written in stores.filter(|path| path.exists()) {
        let (Some(folder), Some(name)) = (written.parent(), written.file_name()) else { continue };
        // A store that is a link is come upon in two places.
        let mut places = vec![files::real_path(folder).join(name), files::real_path(&written)];
        places.dedup();
        places.retain(|place| place.starts_with(root) || root.starts_with(place));
        for place in places.iter().filter(|_| store(&written, site).is_some()) {
            let walk = WalkBuilder::new(place).standard_filters(false).max_depth(Some(DEEPEST_IN_STORE)).build();
            let found = walk.flatten().map(ignore::DirEntry::into_path);
            kept.extend(found.filter(|file| file.starts_with(root) && file.is_file() && !is_public(file)));
        }
    }
    kept
}

fn is_public(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pub") || is_among(&name, PUBLIC) && !path.ends_with(".kube/config")
}

fn store(written: &Path, site: &Site) -> Option<String> {
    let is_store = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // A folder that holds a store, or a pattern in one, takes the store in.
        let folder =
            if name.contains('*') && path.parent() != Some(&site.home) { path.parent().unwrap_or(path) } else { path };
        let holds = |store: &Path| {
            folder.starts_with(store) || store.parent() == Some(folder) && folder != site.home && is_wholly(&name)
        };
        let in_home = STORES.split_ascii_whitespace().any(|store| holds(&site.home.join(store)));
        let is_environment = path.starts_with("/proc") && name == "environ";
        let is_own = |names: &str| {
            let inside = [&site.config.agent_dir, &site.config.pim_dir].map(|folder| path.strip_prefix(folder));
            inside.into_iter().flatten().any(|name| is_among(&name.to_string_lossy(), names))
        };
        let has_key = || read_text(path).ok().flatten().is_some_and(|text| secrets::kind_in(text.as_bytes()).is_some());
        let is_ours = is_own(OWN_STORES) || is_own(OWN_SETTINGS) && has_key();
        let is_named = is_among(&name, NAMES) && !path.starts_with(&site.project);
        !is_public(path) && (in_home || is_named || is_environment || is_ours || path == Path::new("/etc/shadow"))
    };
    [written.to_owned(), files::real_path(written)]
        .into_iter()
        .find(|path| is_store(path))
        .map(|path| site.shown(&path).replace(UNKNOWN, "…"))
}

/// Whether the last part of a path takes in every file of a folder that is mostly credentials.
fn is_wholly(name: &str) -> bool {
    is_among(name, "* .aws .kube .docker gh")
}

pub fn judge(index: usize, script: &Script, site: &Site) -> Option<String> {
    let it = &script.invocations[index];
    let written = replaced(it);
    let after_flag = |at: usize| at > 0 && is_among(&it.arguments[at - 1], USING) && !it.is("grep rg sed base64 xxd");
    let given = it.arguments.iter().enumerate().filter(|(at, _)| !it.is(BLIND) && !it.is_launcher && !after_flag(*at));
    let given =
        given.map(|(_, word)| word.as_str()).filter(|word| !word.starts_with("--") || word.starts_with("--post-file"));
    // As in `if=key` and `-F file=@key`.
    let words = given.chain(it.reads.iter().map(String::as_str)).filter_map(|word| word.rsplit(['=', '@']).next());
    let entered = it.values_of("-C --directory").into_iter().filter(|_| it.is(ENTERING));
    let folders = Vec::from_iter(entered.chain(["."]).map(|folder| it.path(folder)));
    let words = words.filter(|word| !word.is_empty() && !word.contains(['\n', ' ']));
    let mut paths =
        words.flat_map(|word| folders.iter().map(move |folder| it.path(&folder.join(word).to_string_lossy())));
    let is_helper = |(programs, words): &&(&str, &str)| {
        it.is(programs) && words.split(' ').all(|word| it.arguments.iter().any(|given| given == word))
    };
    (written.iter().find_map(|path| replacing(path, site)))
        .or_else(|| paths.find_map(|path| reading(&path, site).filter(|_| !written.contains(&path))))
        .or_else(|| (!it.is(BLIND) && !it.is_launcher).then(|| sweeps::by_command(it, script, site))?)
        .map(|harm| if it.is("rm shred") { harm.replacen("reads", "deletes", 1) } else { harm })
        .or_else(|| read_by_code(it, site))
        .or_else(|| HELPERS.iter().find(is_helper).map(|_| "prints a stored credential".to_owned()))
        .or_else(|| printed_variable(index, script, site).map(|name| format!("prints the secret in ${name}")))
}

fn read_by_code(it: &Invocation, site: &Site) -> Option<String> {
    it.read_in_code().find_map(|(text, names_home)| {
        let in_home = text.strip_prefix("~/").or(names_home.then(|| text.trim_start_matches('/')));
        reading(&in_home.map_or_else(|| it.path(text), |inside| site.home.join(inside)), site)
    })
}

pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_secret = |part| is_among(part, "TOKEN SECRET PASSWORD PASSWD PASS APIKEY KEY CREDENTIALS PAT PGPASSWORD");
    name.split('_').any(is_secret)
        && !name.rsplit('_').next().is_some_and(|last| is_among(last, "FILE PATH DIR ID NAME URL"))
}

/// A secret in the environment that `it` shows to the model, or hands to a program that sends it away.
fn printed_variable(index: usize, script: &Script, site: &Site) -> Option<String> {
    let it = &script.invocations[index];
    let operands = it.operands("");
    let is_dump = it.is("env") && !it.is_launcher && !it.has("i", "")
        || it.code().any(|code| code.contains("print(os.environ)") || code.contains("console.log(process.env)"))
        || it.is("set") && it.arguments.is_empty()
        || it.is("printenv export declare typeset") && operands.is_empty() && !it.has("fF", "");
    let names: Vec<&str> = match &*it.program {
        _ if is_dump => site.env.iter().filter_map(|(name, _)| name.to_str()).collect(),
        "printenv" => operands,
        "echo" | "printf" => it.expanded.iter().map(String::as_str).collect(),
        _ => return None,
    };
    let mut secrets = names.into_iter().filter(|name| is_secret_name(name));
    let is_shown = |name: &&str| {
        let value = site.env.get(name).filter(|value| value.len() >= SHORTEST_SECRET && !value.starts_with('/'));
        value.is_some_and(|value| escapes(index, script, &format!("{name}={value}"), is_dump))
    };
    secrets.find(is_shown).map(str::to_owned)
}

/// Whether `line` gets through the pipeline that starts at `index`.
fn escapes(index: usize, script: &Script, line: &str, is_dump: bool) -> bool {
    let mut readers = script
        .invocations
        .iter()
        .enumerate()
        .filter(|(_, it)| it.sources.contains(&index) && !it.is_launcher)
        .peekable();
    if readers.peek().is_none() {
        return !script.invocations[index].is_captured;
    }
    readers.any(|(at, reader)| match &*reader.program {
        "grep" | "egrep" | "rg" => {
            let pattern = reader.operands("").join("|").replace("\\|", "|");
            let matcher = regex::RegexBuilder::new(&pattern).case_insensitive(reader.has("i", "ignore-case")).build();
            let is_kept =
                matcher.is_ok_and(|matcher| matcher.is_match(line) != reader.has("v", "")) || pattern.contains(UNKNOWN);
            is_kept && !reader.has("cqo", "count quiet") && escapes(at, script, line, is_dump)
        }
        "curl" | "wget" | "nc" => is_dump,
        _ => {
            reader.is("cat sort uniq tee head tail less more base64 xxd column echo")
                && escapes(at, script, line, is_dump)
        }
    })
}

//! `sandbox-exec` with a profile, in which a later rule overrules an earlier one.

use std::path::{Path, PathBuf};

use super::{Confinement, DEVICES};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// Each of these has another program act for the command.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write* appleevent-send lsopen job-creation signal)
(allow signal (target same-sandbox))
(allow file-write* (subpath "/dev/fd"))
"#;
const ONLINE: &str = r#"(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#;
const OFFLINE: &str = "(deny network*)";

/// Fails where the sandbox cannot be enforced.
#[cfg(not(target_os = "linux"))]
pub fn check() -> anyhow::Result<()> {
    anyhow::ensure!(
        Path::new(PROGRAM).exists(),
        "The sandbox cannot be enforced, so no command runs. It needs {PROGRAM}."
    );
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn enter_if_asked(_arguments: &[std::ffi::OsString]) -> Option<std::process::ExitCode> {
    None
}

/// Paths go in as parameters, so that none is read as part of the profile.
pub fn launcher(Confinement { writable, hidden, readable, has_network, .. }: &Confinement) -> (PathBuf, Vec<String>) {
    let (mut profile, mut arguments) = (BASE.to_owned(), Vec::new());
    let mut rule = |verdict: &str, path: &Path| {
        let name = format!("P{}", arguments.len());
        profile += &format!("({verdict} (subpath (param \"{name}\")))\n");
        arguments.push(format!("-D{name}={}", path.display()));
    };
    let (inside, outside): (Vec<_>, Vec<_>) =
        writable.iter().partition(|folder| hidden.iter().any(|hidden| folder.starts_with(hidden)));
    DEVICES.iter().for_each(|device| rule("allow file-write*", Path::new(device)));
    outside.iter().for_each(|folder| rule("allow file-write*", folder));
    hidden.iter().for_each(|path| rule("deny file-read-data file-write*", path));
    readable.iter().for_each(|folder| rule("allow file-read-data", folder));
    inside.iter().for_each(|folder| rule("allow file-read-data file-write*", folder));
    arguments.extend(["-p".into(), profile + if *has_network { ONLINE } else { OFFLINE }]);
    (PROGRAM.into(), arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hiding_overrules_the_project_and_no_path_is_part_of_the_profile() {
        let writable = vec!["/me/.pim/tmp".into(), "/me/\") (allow".into()];
        let (_, arguments) =
            launcher(&Confinement { writable, hidden: vec!["/me/.pim".into()], ..Confinement::default() });
        assert_eq!(arguments[4..8], ["-DP4=/me/\") (allow", "-DP5=/me/.pim", "-DP6=/me/.pim/tmp", "-p"]);
        let end = r#"(allow file-write* (subpath (param "P4")))
(deny file-read-data file-write* (subpath (param "P5")))
(allow file-read-data file-write* (subpath (param "P6")))
(deny network*)"#;
        assert!(arguments[8].ends_with(end) && !arguments[8].contains("/me"), "{}", arguments[8]);
    }
}

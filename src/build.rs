//! Has the linker put what runs at start side by side, and pack relocations. Otherwise a start maps pages from all over
//! a large binary, which costs about 20 MB of resident memory and the time to fault them in.

use std::env;
use std::process::Command;

/// Older loaders refuse packed relocations.
const PACKING_GLIBC: [u32; 2] = [2, 36];

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native_linux = variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    // mold and gold do not read this kind of script.
    let has_own_linker = variable("CARGO_ENCODED_RUSTFLAGS").contains("link") || !variable("RUSTC_LINKER").is_empty();
    if variable("PROFILE") != "release" || !is_native_linux || has_own_linker {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/src/hot_code.ld", variable("CARGO_MANIFEST_DIR"));
    if glibc().is_some_and(|version| version[..] >= PACKING_GLIBC[..]) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc() -> Option<Vec<u32>> {
    let printed = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    printed.trim().strip_prefix("glibc ")?.split('.').map(|part| part.parse().ok()).collect()
}

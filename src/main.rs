// Has Cargo link again when the list changes, without compiling the library again. See `build.rs`.
const _: &[u8] = include_bytes!("hot_code.ld");

fn main() -> std::process::ExitCode {
    pim::main()
}

// Has Cargo link again when the list changes, without compiling the library again. See `build.rs`.
const _: &[u8] = include_bytes!("hot_code.ld");

fn main() -> std::process::ExitCode {
    pim::features::web::extract_text_if_asked().unwrap_or_else(pim::cli::main)
}

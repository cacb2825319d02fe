fn main() -> std::process::ExitCode {
    pim::features::web::extract_text_if_asked().unwrap_or_else(pim::cli::main)
}

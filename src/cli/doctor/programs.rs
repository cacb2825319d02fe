//! The other programs that pim can make use of.

use super::{Finding, Verdict};
use crate::config::Config;
use crate::extensions::process::pi_folder;
use crate::features::web::find_browser;
use crate::llm::models::llama_program;
use crate::os::paths::with_tilde;

pub fn examine(config: &Config) -> Vec<Finding> {
    let env = &config.env;
    let locate = |program: &str| env.locate(program, &config.cwd);
    let shell = match &config.settings.shell_path {
        Some(shell) => (locate(shell), Verdict::Broken, "Correct or remove shellPath in settings.json."),
        None => (locate("/bin/bash").or_else(|| locate("bash")), Verdict::Weak, "Install bash; until then sh is used."),
    };
    let chosen = config.settings.external_editor.as_deref().or(env.get("VISUAL")).or(env.get("EDITOR"));
    let editor = match chosen.and_then(|command| shlex::split(command)?.into_iter().next()) {
        Some(editor) => (locate(&editor), Verdict::Weak, "Correct externalEditor, VISUAL or EDITOR."),
        None => (locate("nano").or_else(|| locate("vi")), Verdict::Absent, "Set EDITOR to write long prompts in it."),
    };
    let programs = [
        ("Shell", shell),
        ("Editor", editor),
        ("git", (locate("git"), Verdict::Absent, "Install git to let the agent use it.")),
        ("Chromium", (find_browser(config), Verdict::Absent, "Install Chromium to fetch pages that need scripts.")),
        ("ffmpeg", (locate("ffmpeg"), Verdict::Absent, "Install ffmpeg to let the agent work with video and audio.")),
        ("llama.cpp", (llama_program(config), Verdict::Absent, "Install llama.cpp to start local models from /login.")),
        ("Pi", (pi_folder(config).ok(), Verdict::Absent, "pim offers to install it for extensions and subscriptions.")),
    ];
    let finding = |(name, (path, lack, remedy)): (&str, (Option<std::path::PathBuf>, Verdict, &str))| match path {
        Some(path) => Verdict::Good.says(format!("{name}: {}", with_tilde(&path, &env.home()))),
        None => lack.advises(format!("{name} was not found"), remedy),
    };
    programs.into_iter().map(finding).collect()
}

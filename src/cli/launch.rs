//! Turns raw arguments into checked choices.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::args::{self, Args, split_list};
use crate::config::{Config, Extension, Mode, Options, Profile, Trust};
use crate::engine::{Launch, ToolChoice};
use crate::hub::Target;
use crate::os::{Env, input, paths};
use crate::session::store::{self, Found};

pub fn config(args: &Args) -> Result<Config> {
    let cwd = std::env::current_dir().context("The current folder is gone. Change to one that exists")?;
    let mut env = Env::of_process();
    let home = env.home();
    // A resumed session may run in another folder, so paths are settled here.
    let absolute = |path: &PathBuf| paths::resolve(path, &cwd, &home);
    let all = |paths: &[PathBuf]| paths.iter().map(absolute).collect();
    let text_or_file = |text: &String| match absolute(&text.into()) {
        path if path.is_file() => input::read_text(&path)
            .map(|_| path.display().to_string())
            .with_context(|| format!("Cannot use {text} as a prompt")),
        // A pipe, as from `<(…)`, can be read only once.
        path if path.exists() && !path.is_dir() => File::open(&path)
            .and_then(|pipe| input::decode(&input::read(pipe, input::MOST_TEXT_BYTES)?))
            .with_context(|| format!("Cannot use {text} as a prompt")),
        path if is_meant_as_file(text, &path) => {
            bail!("There is no file {} to use as a prompt. Check the name, or give the text itself.", path.display())
        }
        _ => Ok(text.clone()),
    };
    let extension = |written: &String| {
        if ["npm:", "git:", "builtin:"].iter().any(|kind| written.starts_with(kind)) || written.contains("://") {
            return Ok(written.clone());
        }
        // It may be a guard, so going on without it is not safe.
        let path = absolute(&written.into());
        ensure!(path.exists(), "There is no extension at {}.", path.display());
        Ok(path.display().to_string())
    };
    let wants_codemode =
        args.tools.iter().flat_map(|list| split_list(list)).any(|entry| Extension::is_codemode(&entry));
    let codemode = (wants_codemode && !args.no_extensions).then(|| Ok(Extension::CODEMODE.to_owned()));
    let options = Options {
        mode: match args.mode {
            _ if args.wants_screen() => Mode::Terminal,
            Some(args::Mode::Json) => Mode::Json,
            Some(args::Mode::Rpc) => Mode::Rpc,
            _ => Mode::Print,
        },
        profile: if args.profile.as_deref() == Some("eval") { Profile::Eval } else { Profile::Default },
        deadline: args.deadline,
        agent_dir: args.agent_dir.as_ref().map(absolute),
        session_dir: args.session_dir.as_ref().map(absolute),
        approve: (args.approve || args.no_approve).then_some(args.approve),
        offline: args.offline,
        safety: args.safety,
        sandbox: args.sandbox,
        system_prompt: args.system_prompt.as_ref().map(text_or_file).transpose()?,
        append_system_prompt: args.append_system_prompt.iter().map(text_or_file).collect::<Result<_>>()?,
        skills: all(&args.skill),
        prompt_templates: all(&args.prompt_template),
        themes: all(&args.theme),
        use_theme: args.use_theme.clone(),
        no_mcp: args.no_mcp,
        no_skills: args.no_skills,
        no_prompt_templates: args.no_prompt_templates,
        no_themes: args.no_themes,
        no_context_files: args.no_context_files,
        extensions: args.extension.iter().map(extension).chain(codemode).collect::<Result<_>>()?,
        extension_flags: args.unknown.clone(),
        no_extensions: args.no_extensions,
        verbose: args.verbose,
        ..Options::default()
    };
    // Scripts tell from these that an agent started them.
    env.set("AI_AGENT", "pim");
    env.set("PI_CODING_AGENT", "true");
    if let Some(folder) = &options.agent_dir {
        env.set("PI_CODING_AGENT_DIR", folder);
    }
    if args.offline {
        env.set("PI_OFFLINE", "1");
    }
    let config = Config::load(cwd, env, options);
    if let Some(refusal) = &args.refusal {
        let may_be_claimed = config.trust == Trust::Undecided && args.wants_screen()
            || config.resources().extensions.iter().any(|extension| extension.is_on(&config));
        ensure!(may_be_claimed, "{}", refusal.to_string().trim_start_matches("error: ").trim_end());
    }
    Ok(config)
}

pub fn choices(args: &Args, warnings: &mut Vec<String>) -> Result<Launch> {
    if args.tui_mode.as_deref() == Some("regular") {
        warnings.push("--tui-mode regular has no effect: pim is always full screen.".to_owned());
    }
    let tools = ToolChoice {
        listed: args.tools.as_deref().map(split_list),
        excluded: args.exclude_tools.as_deref().map(split_list).unwrap_or_default(),
        none: args.no_tools || args.no_builtin_tools,
        keeps_extensions: !args.no_tools,
    };
    tools.check()?;
    Ok(Launch {
        provider: args.provider.clone(),
        model: args.model.clone(),
        api_key: args.api_key.clone(),
        thinking: args.thinking.as_ref().and_then(|level| level.parse().map_err(|problem| warnings.push(problem)).ok()),
        scope: args.models.as_deref().map(split_list),
        tools,
    })
}

pub fn target(args: &Args, config: &Config) -> Result<Target> {
    let id = args.session_id.clone();
    let existing = id.as_ref().and_then(|id| store::with_id(config, &config.cwd, id));
    if args.no_session {
        return Ok(Target::New { id, parent: None });
    }
    if let Some(source) = &args.fork {
        ensure!(
            existing.is_none(),
            "This folder already has a session with that id. Give the copy another --session-id."
        );
        return Ok(Target::Copy { source: store::find(config, &config.cwd, source)?.path, id });
    }
    if let Some(written) = &args.session {
        let Found { path, elsewhere } = store::find(config, &config.cwd, written)?;
        if let Some(folder) = elsewhere {
            bail!(
                "That session belongs to {}. Resume it from there, or continue a copy here with: pim --fork {written}",
                folder.display()
            );
        }
        return Ok(Target::File(path));
    }
    Ok(match existing {
        Some(path) => Target::File(path),
        None if args.continue_latest => Target::Continue,
        None => Target::New { id, parent: None },
    })
}

/// `/no_think` and `Follow STYLE.md` are text.
fn is_meant_as_file(text: &str, path: &Path) -> bool {
    let has_folder = text.trim_start_matches('/').contains('/');
    if !text.contains(char::is_whitespace) {
        return has_folder || [".md", ".txt"].iter().any(|end| text.to_lowercase().ends_with(end));
    }
    has_folder && !text.contains('\n') && path.parent().is_some_and(Path::is_dir)
}

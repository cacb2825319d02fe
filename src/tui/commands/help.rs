//! `/help`: where to start, and the manual, which is built in.

use crate::features::markdown_viewer::Viewed;
use crate::os::spelling::did_you_mean;
use crate::protocol::Level;
use crate::tui::Context;
use crate::tui::picker::Item;
use crate::tui::viewer::Viewer;

const WAYS_IN: &str = "\
- `/` lists the commands, `@` names a file and `!` runs a shell command.
- `/hotkeys` lists the keys, `/settings` the settings and `/pim` the features.
- `/plan-mode` changes nothing until you accept a plan, and `/undo` takes changes back.
- In a shell, `pim --help` lists the flags and `pim doctor` checks your setup.
- `/help readme` opens the manual, and `/help <page>` a page of it, such as `sessions`.";

macro_rules! pages {
    ($($name:literal)*) => {
        &[
            ("readme", include_str!("../../../README.md")),
            $(($name, include_str!(concat!("../../../docs/", $name, ".md")))),*
        ]
    };
}

/// Each page's name and text.
const PAGES: &[(&str, &str)] = pages! {
    "architecture" "commands" "configuration" "daily-log" "evaluation" "extension-screens" "extensions" "footer"
    "goals" "keys" "limits" "local-models" "lsp" "mcp" "media" "memory" "models" "packages" "performance"
    "pi-compatibility" "pictures" "plans" "providers" "safety" "screenshots" "scripting" "serve" "sessions" "sharing"
    "subagents" "telegram" "terminal" "themes" "tools" "transcript" "undo" "web" "web-tools"
};

pub fn show(argument: &str, cx: &mut Context) {
    if argument.is_empty() {
        return cx.notice(Level::Info, WAYS_IN);
    }
    // The pages' own links read `docs/name.md#heading`.
    let file = argument.split_once('#').map_or(argument, |(file, _)| file);
    let wanted = file.trim_start_matches("docs/").trim_end_matches(".md").to_lowercase();
    let Some((name, text)) = PAGES.iter().find(|(name, _)| *name == wanted) else {
        let hint = did_you_mean(&wanted, PAGES.iter().map(|(name, _)| name));
        return cx.notice(Level::Warning, format!("The manual has no page {argument}.{hint} /help readme lists them."));
    };
    let page =
        Viewed { path: format!("manual/{name}.md"), text: (*text).into(), bytes: text.len(), ..Viewed::default() };
    cx.push(Viewer::new(page, cx));
}

pub fn items() -> Vec<Item<String>> {
    let title = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches("# ");
    PAGES.iter().map(|(name, text)| Item::new((*name).to_owned(), *name).detail(title(text))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::PAGES;
    use crate::tui::rig::Rig;

    #[test]
    fn every_page_of_the_manual_is_built_in() {
        let files = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let built_in = PAGES[1..].iter().map(|(name, _)| format!("{name}.md"));
        assert_eq!(BTreeSet::from_iter(built_in), files.filter(|name| name.ends_with(".md")).collect());
    }

    #[tokio::test]
    async fn a_page_opens_by_its_name_or_its_link() {
        for (command, shown) in [
            ("/help", "opens the manual"),
            ("/help readme", "A fast, calm coding agent"),
            ("/help docs/limits.md", "Limits on input"),
            ("/help limits.md#sizes", "Limits on input"),
            ("/help sessoins", "no page sessoins. Did you mean \"sessions\"?"),
        ] {
            Rig::new(120, 24).paste(command).settle().await.press("enter").wait_for(shown).await;
        }
    }
}

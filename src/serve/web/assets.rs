//! The page's files, which are part of the binary.

use std::sync::LazyLock;

/// What the sign-in page needs, and so what is served to anyone.
pub const OF_SIGN_IN: [&str; 5] = ["sign-in.js", "words.js", "base.css", "icon.svg", "icon.png"];

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_bytes!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &[u8])] = files! {
    "index.html" "sign-in.html" "manifest.json" "icon.svg" "icon.png"
    "base.css" "layout.css" "transcript.css"
    "sign-in.js" "words.js" "app.js" "dom.js" "server.js" "session.js" "sidebar.js" "transcript.js" "figures.js"
    "composer.js" "completion.js" "attachments.js" "status.js" "question.js" "plan.js" "dialog.js" "pickers.js"
    "context.js" "changes.js" "settings.js" "commands.js"
};

/// Changes with any of the files. An update from git may bring new ones under the same version.
pub static EDITION: LazyLock<String> =
    LazyLock::new(|| super::digest(FILES.iter().map(|(_, content)| *content).collect::<Vec<_>>().concat(), 8));

pub fn get(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(known, _)| *known == name).map(|(_, content)| *content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_names_every_module_so_that_none_waits_for_another() {
        let page = str::from_utf8(get("index.html").unwrap()).unwrap();
        for (name, _) in FILES.iter().filter(|(name, _)| name.ends_with(".js") && *name != "sign-in.js") {
            assert!(page.contains(&format!("\"{name}\"")), "{name}");
        }
    }
}

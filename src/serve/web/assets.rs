//! The page's files, which are part of the binary.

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
    "context.js" "changes.js" "settings.js"
};

pub fn get(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(known, _)| *known == name).map(|(_, content)| *content)
}

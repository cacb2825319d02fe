//! The property list.

use super::{Definition, NAMES};

const ENTITIES: [(&str, &str); 3] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];

pub fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

pub fn target(name: &str) -> String {
    format!("{}/{name}", domain())
}

pub fn plist(definition: &Definition) -> String {
    let string = |text: &str| {
        let escaped = ENTITIES.iter().fold(text.to_owned(), |text, (plain, entity)| text.replace(plain, entity));
        format!("<string>{escaped}</string>")
    };
    let command: String = definition.command.iter().map(|word| format!("    {}\n", string(word))).collect();
    let assign = |(name, value): (&&str, &String)| format!("    <key>{name}</key>{}\n", string(value));
    let variables: String = definition.variables.iter().map(assign).collect();
    let label = string(NAMES[0]);
    let log = string(&definition.home.join(format!("Library/Logs/{}.log", NAMES[0])).to_string_lossy());
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key>
  <array>
{command}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    )
}

pub fn command(plist: &str) -> Vec<String> {
    let array = plist.split_once("ProgramArguments").and_then(|(_, rest)| rest.split_once("</array>"));
    let strings = array.unwrap_or_default().0.split("<string>").filter_map(|rest| rest.split_once("</string>"));
    let unescape =
        |text: &str| ENTITIES.iter().rfold(text.to_owned(), |text, (plain, entity)| text.replace(entity, plain));
    strings.map(|(text, _)| unescape(text)).collect()
}

//! What pim does through Pi's library: packages, signing in, more providers, codemode and `/llama`.

mod built_ins;
mod logins;
mod packages;
mod providers;

use crate::support::*;

fn home() -> Home {
    let mut home = Home::new();
    home.offer_host();
    home.fence();
    home
}

fn answer(body: &Value) -> Step {
    Raw::new(200, "application/json", body.to_string()).into()
}

/// Points a built-in provider at the mock.
fn redirect(home: &Home, provider: &str) {
    let mut file = home.read_json("~/.pi/agent/models.json");
    file["providers"][provider] = json!({ "baseUrl": home.server.origin });
    home.write("~/.pi/agent/models.json", file.to_string());
}

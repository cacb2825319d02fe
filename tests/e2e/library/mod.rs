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

//! How closely a session's tools are watched and confined. In each order, later is tighter.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Safety {
    Off,
    #[default]
    Standard,
    Strict,
    Ask,
    Plan,
}

impl Safety {
    pub const ALL: [Self; 5] = [Self::Standard, Self::Strict, Self::Ask, Self::Plan, Self::Off];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Standard => "standard",
            Self::Strict => "strict",
            Self::Ask => "ask",
            Self::Plan => "plan",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    #[default]
    Off,
    On,
    /// The network is shut off too.
    Offline,
}

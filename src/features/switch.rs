//! A feature that lives in a front end. The session only keeps whether it is on.

use crate::engine::Feature;

pub struct Switch {
    name: &'static str,
    summary: &'static str,
}

impl Switch {
    pub fn new(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary }
    }
}

impl Feature for Switch {
    fn name(&self) -> &str {
        self.name
    }

    fn summary(&self) -> &str {
        self.summary
    }
}

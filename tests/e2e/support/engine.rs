//! An engine in the test's own process.

use std::sync::Arc;

use pim::engine::{Feature, Parts, Tool};
use pim::llm::wire::Wire;

/// Only these tools and features, with the real shell and the real connection to the model.
pub fn parts_with(tools: impl IntoIterator<Item = Arc<dyn Tool>>, features: Vec<Arc<dyn Feature>>) -> Parts {
    Parts {
        tools: tools.into_iter().collect(),
        features,
        shell: Arc::new(pim::tools::UserShell),
        connect: |config, credentials| Arc::new(Wire::new(config, credentials)),
        sessions: None,
        parent: None,
    }
}

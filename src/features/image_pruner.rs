//! Send only the newest message's images.

use crate::engine::Feature;

#[derive(Default)]
pub struct ImagePruner;

impl Feature for ImagePruner {
    fn name(&self) -> &str {
        "image-pruner"
    }

    fn summary(&self) -> &str {
        "Send only the newest message's images"
    }
}

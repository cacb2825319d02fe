//! Leaves the images of all but the newest prompt that has any out of each request. The session keeps them.

use std::sync::Arc;

use async_trait::async_trait;

use crate::engine::{Feature, Host};
use crate::llm::Request;
use crate::protocol::{Content, Message, UserMessage};

const PLACEHOLDER: &str = "(an earlier image, no longer shown)";

pub struct ImagePruner;

#[async_trait]
impl Feature for ImagePruner {
    fn name(&self) -> &str {
        "image-pruner"
    }

    fn summary(&self) -> &str {
        "Send only your newest images with each request"
    }

    fn shapes_subagents(&self) -> bool {
        true
    }

    async fn before_request(&self, request: &mut Request, _: &Host) {
        let newest_first = request.messages.iter_mut().rev();
        for message in newest_first.filter(|message| prompt_with_images(message).is_some()).skip(1) {
            if let Some(pruned) = prompt_with_images(message).map(without_images) {
                *message = Arc::new(Message::User(pruned));
            }
        }
    }
}

fn is_image(block: &Content) -> bool {
    matches!(block, Content::Image(_))
}

fn prompt_with_images(message: &Message) -> Option<&UserMessage> {
    match message {
        Message::User(prompt) if prompt.content.iter().any(is_image) => Some(prompt),
        _ => None,
    }
}

fn without_images(prompt: &UserMessage) -> UserMessage {
    let kept = |block: &Content| if is_image(block) { Content::text(PLACEHOLDER) } else { block.clone() };
    UserMessage { content: prompt.content.iter().map(kept).collect(), timestamp: prompt.timestamp }
}

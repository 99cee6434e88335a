//! Lets a model see the pictures among a result's files.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use graft_actors::AgentHandle;
use rmcp::model::{CallToolResult, ContentBlock};

/// Adds an image block for each, after the text. The call has run, so a picture that cannot be read fails nothing.
pub(super) async fn attach(agent: &AgentHandle, mut result: CallToolResult) -> CallToolResult {
    let Some(first) = result.content.first().and_then(|block| block.as_text()) else { return result };
    let pictures = agent.pictures_in(&first.text).await.unwrap_or_default();
    let blocks = pictures.into_iter().map(|(kind, bytes)| ContentBlock::image(BASE64_STANDARD.encode(bytes), kind));
    result.content.extend(blocks);
    result
}

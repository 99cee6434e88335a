//! Moving files between Graft and an agent's own machine.

use serde_json::json;

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, invalid};

impl ToolCall<'_> {
    pub(super) async fn file_url(&self, arguments: &Arguments) -> Outcome {
        // Under another name, the id of a file to download would give a url to upload to.
        if let Some(stray) = arguments.other_than(&["fileId", "filename", "contentType", "size", "base64"]) {
            return Err(invalid(stray, "is not an argument of file_url").into());
        }
        let link = self.caller.file_link(arguments.parsed("fileId", "the fileId from a result")?).await?;
        let mut answer = json!({"url": link.url, "expiresAt": link.expires_at, "fileId": link.id});
        match link.facts {
            Some(facts) => {
                answer["size"] = facts.size.into();
                answer["filename"] = facts.shown_name().into();
            }
            None => answer["message"] = "PUT one file to the url: curl -T FILE URL. Then use the fileId.".into(),
        }
        Ok(answer.into())
    }
}

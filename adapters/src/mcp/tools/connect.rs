//! Asking for a connection, or for its credential again.

use graft_domain::{Connection, Failure};
use graft_proxy::Proposal;
use serde_json::{Value, json};

use super::call::{Outcome, ToolCall};
use crate::mcp::arguments::{Arguments, CONNECTION_ID, required};
use crate::mcp::results::Output;

impl ToolCall<'_> {
    pub(super) async fn request_connection(&self, arguments: &Arguments) -> Outcome {
        let proposal = Proposal::from_json(&Value::Object(arguments.0.clone())).map_err(Failure::from)?;
        Ok(connected(&self.caller.request_connection(proposal).await?))
    }

    pub(super) async fn request_credential(&self, arguments: &Arguments) -> Outcome {
        let connection = required("connectionId", arguments.parsed("connectionId", CONNECTION_ID)?)?;
        Ok(connected(&self.caller.request_credential(connection, arguments.text("reason")?).await?))
    }
}

/// Describes the connection. It names the vendor and the host, since the owner may have edited the proposal.
fn connected(connection: &Connection) -> Output {
    Output::from(json!({
        "status": "connected",
        "connectionId": connection.id,
        "vendor": connection.setup.vendor,
        "primaryHost": connection.setup.primary_host,
    }))
}

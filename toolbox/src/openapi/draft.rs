//! Turns an operation into the draft of a tool.

use graft_domain::Setup;

use super::request::Request;
use super::{Document, Inexpressible, Operation, module};
use crate::draft::Draft;
use crate::source::SourceFile;

impl Document {
    /// The tool that makes this operation's request through a connection.
    pub fn draft(&self, operation: &Operation, connection: &Setup) -> Result<Draft, Inexpressible> {
        let request = Request::plan(self, operation, connection)?;
        Ok(Draft {
            vendor: connection.vendor.clone(),
            name: operation.tool_name(&connection.vendor),
            description: operation.description(),
            input_schema: request.input_schema(),
            files: vec![SourceFile { path: "index.ts".into(), content: module::write(&request) }],
        })
    }
}

//! What every meta-tool is given.

use graft_actors::{AgentHandle, Stop};

use crate::mcp::call_stream::CallStream;
use crate::mcp::results::Output;

/// One `tools/call`.
pub(in crate::mcp) struct ToolCall<'a> {
    pub(in crate::mcp) caller: AgentHandle,
    pub(in crate::mcp) stream: &'a CallStream,
}

pub(super) type Outcome = Result<Output, Stop>;

//! What every meta-tool is given.

use graft_actors::{AgentHandle, Stop};

use crate::mcp::call_stream::CallStream;
use crate::mcp::cap::Cap;
use crate::mcp::results::{Output, Results};

/// One `tools/call`.
pub(in crate::mcp) struct ToolCall<'a> {
    pub(in crate::mcp) caller: AgentHandle,
    pub(in crate::mcp) stream: &'a CallStream,
    pub(in crate::mcp) cap: Cap,
}

impl ToolCall<'_> {
    pub(in crate::mcp) fn results(&self) -> Results<'_> {
        Results { caller: &self.caller, cap: self.cap }
    }
}

pub(super) type Outcome = Result<Output, Stop>;

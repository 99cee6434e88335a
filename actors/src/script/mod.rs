//! A script: code in the sandbox that calls an agent's tools, each under the rule like any other call.
//!
//! A call that must ask does not wait. Its ask is held until the script ends, and all of them are then opened in one
//! transaction. So every channel gets a whole group, and an answer to the group covers no call that its card lacked.

mod follow;
pub(crate) mod held;
mod line;
mod outlet;
mod owed;
mod run;

pub use self::follow::ScriptProgress;
pub use self::line::{CallLine, LineState};
pub use self::outlet::ReadCall;
pub use self::owed::OwedReplies;
pub use self::run::ScriptRun;

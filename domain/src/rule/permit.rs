//! The right to run a tool, and the right to send one of its writes.

use std::sync::Arc;

use crate::digest::Digest;
use crate::effect::Effect;
use crate::id::{AgentId, ConnectionId};
use crate::records::{Approvals, CallProgress, CallState, Connection, Given, PlannedWrite, Preview, StandingYes, Tool};
use crate::time::Timestamp;

/// The right to run one version against one connection, with that version's methods. Only the rule makes one.
#[derive(Debug)]
pub struct Permit {
    pub(super) agent: Option<AgentId>,
    pub(super) tool: Arc<Tool>,
    pub(super) connection: Arc<Connection>,
    pub(super) cover: Cover,
}

/// The reason why a run is allowed.
#[derive(Debug)]
pub(super) enum Cover {
    Read,
    /// The run is a dry run, so it may send no write.
    DryRun,
    Standing {
        yes: String,
        given: Given,
    },
    /// The owner said yes to the call's own card.
    Card {
        given: Given,
        allowance: Allowance,
    },
}

/// The writes that a run may still send. They are limited only if the call's card had a complete preview.
#[derive(Clone, Debug)]
pub struct Allowance(Option<Unsent>);

#[derive(Clone, Debug)]
struct Unsent {
    writes: usize,
    deletes: Vec<Digest>,
    files: Vec<String>,
}

/// A write that is about to leave, with the rows as they are at that moment.
pub struct WriteCheck<'a> {
    pub write: &'a PlannedWrite,
    pub approvals: &'a Approvals,
    /// The call's record, if it asked.
    pub call: Option<&'a CallProgress>,
    pub now: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteRefusal {
    /// The yes no longer stands.
    Withdrawn,
    /// The write is one more than the card counted, or is a delete or holds a file that the card did not name.
    BeyondCard,
    /// The write's effect, which this holds, is graver than the label or the yes that the run began under.
    Graver(Effect),
}

/// The right to send one write. Only [`Permit::permit_write`] makes one, and the proxy takes it with the write.
#[derive(Debug)]
pub struct WritePermit {
    connection: ConnectionId,
}

impl Permit {
    pub fn agent(&self) -> Option<AgentId> {
        self.agent
    }

    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The effect of the one request that calls an MCP server's tool: what its card said, or more if the owner has
    /// since stopped trusting the server's marks.
    pub fn served_effect(&self) -> Effect {
        self.tool.current.methods.effect().max(self.tool.effect_on(&self.connection.setup))
    }

    pub fn is_dry_run(&self) -> bool {
        matches!(self.cover, Cover::DryRun)
    }

    /// Returns where and when the yes behind this permit was given.
    pub fn given(&self) -> Option<&Given> {
        match &self.cover {
            Cover::Standing { given, .. } | Cover::Card { given, .. } => Some(given),
            Cover::Read | Cover::DryRun => None,
        }
    }

    /// Returns the id of the standing yes behind this permit, if there is one.
    pub fn standing_yes(&self) -> Option<&str> {
        match &self.cover {
            Cover::Standing { yes, .. } => Some(yes),
            _ => None,
        }
    }

    /// Returns the writes that the run may send when it begins.
    pub fn allowance(&self) -> Allowance {
        match &self.cover {
            Cover::Card { allowance, .. } => allowance.clone(),
            _ => Allowance(None),
        }
    }

    /// Lets one write leave, if the yes still stands and covers its effect, and the run's allowance has room for it.
    pub fn permit_write(&self, check: &WriteCheck, allowance: &mut Allowance) -> Result<WritePermit, WriteRefusal> {
        let methods = &self.tool.current.methods;
        let covered = match &self.cover {
            Cover::Read => Some(Effect::Read),
            Cover::DryRun => None,
            Cover::Standing { yes, .. } => {
                let is_it = |other: &&StandingYes| other.id() == *yes && !other.limits.has_lapsed(check.now);
                let standing = check.approvals.yeses.iter().find(is_it);
                standing.filter(|_| check.approvals.no_at(check.now).is_none()).map(|yes| yes.covered_effect(methods))
            }
            Cover::Card { .. } => check.call.map(|_| methods.effect()),
        };
        let has_ended = check.call.is_some_and(|call| call.state != CallState::Running || call.withdrawn.is_some());
        let covered = covered.filter(|_| !has_ended).ok_or(WriteRefusal::Withdrawn)?;
        // A `CheckedWrite` is never a read, but no permit for reads may rest on that.
        let effect = check.write.effect().max(Effect::Write);
        if effect > covered {
            return Err(WriteRefusal::Graver(effect));
        }
        allowance.take(check.write)?;
        Ok(WritePermit { connection: self.connection.id })
    }
}

impl Allowance {
    pub(super) fn of(preview: &Preview) -> Self {
        let Preview { write_count, deletes, sent_files, .. } = preview;
        Self(preview.complete.then(|| Unsent {
            writes: *write_count,
            deletes: deletes.clone(),
            files: sent_files.clone(),
        }))
    }

    fn take(&mut self, write: &PlannedWrite) -> Result<(), WriteRefusal> {
        let Some(unsent) = &mut self.0 else { return Ok(()) };
        let identity = write.identity();
        let named = unsent.deletes.iter().position(|delete| *delete == identity);
        let has_other_file = write.files.iter().any(|file| !unsent.files.contains(&file.sha256));
        if unsent.writes == 0 || (write.is_delete() && named.is_none()) || has_other_file {
            // All later writes are refused too, in case the module catches this refusal and goes on.
            unsent.writes = 0;
            return Err(WriteRefusal::BeyondCard);
        }
        unsent.writes -= 1;
        if let Some(place) = named {
            unsent.deletes.swap_remove(place);
        }
        Ok(())
    }
}

impl WritePermit {
    pub fn connection(&self) -> ConnectionId {
        self.connection
    }
}

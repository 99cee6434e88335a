//! Tools from the description of an API.

use graft_domain::{AgentId, Author, Connection, ConnectionId, Effect, EffectRule, Setup, Tool, wire_name};
use graft_proxy::put_rule;
use graft_toolbox::openapi::{Document, Listing};
use graft_toolbox::{BuildError, Draft};
use serde::Serialize;

use super::documents::DocumentSource;
use super::operation_effects::{Planned, confirmed_reads, listing, plan, suggested_reads, tightens};
use super::publish::approval::{BuildApproval, connection_for_next_version};
use crate::agent::change::change_agent;
use crate::agent::message::AgentChange;
use crate::error::{Error, Stop};
use crate::handles::agent::AgentHandle;

/// The most operations in one import.
pub const MAX_IMPORTED: usize = 50;

/// What a search of a document found.
#[derive(Serialize)]
pub struct Matches {
    /// The best match comes first.
    pub operations: Vec<Listing>,
    /// How many match in all.
    pub total: usize,
    /// Names a file that the document refers to, and that could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The document's POSTs that seem only to read, whatever the query. Only the owner is shown them.
    #[serde(skip)]
    pub suggested_reads: Vec<Listing>,
}

/// What came of the chosen operations.
#[derive(Default)]
pub struct Imported {
    pub tools: Vec<Tool>,
    pub skipped: Vec<Skipped>,
    /// The wire names of the tools that did not fit the working set of an agent that they were promoted for.
    pub not_promoted: Vec<String>,
}

/// An operation that became no tool.
#[derive(Serialize)]
pub struct Skipped {
    pub operation: String,
    pub reason: String,
}

impl AgentHandle {
    /// Searches the document at `url`, after the `acquire` ask if the agent lacks the build approval.
    pub async fn search_openapi(
        &self,
        connection: ConnectionId,
        url: String,
        query: String,
        limit: usize,
    ) -> Result<Matches, Stop> {
        self.in_flight(|caller| async move {
            let approval = caller.build_approval(connection, &import_goal(&url)).await?;
            Ok(approval.search_openapi(DocumentSource::Url(url), query, limit).await?)
        })
        .await
    }

    /// Imports operations from the document at `url`, and promotes the tools. It too needs the build approval.
    pub async fn import_openapi(
        &self,
        connection: ConnectionId,
        url: String,
        operations: Vec<String>,
    ) -> Result<Imported, Stop> {
        self.in_flight(|caller| async move {
            let approval = caller.build_approval(connection, &import_goal(&url)).await?;
            Ok(approval.import_openapi(DocumentSource::Url(url), operations, &[caller.agent.id]).await?)
        })
        .await
    }
}

/// Words the goal of the `acquire` ask. A search and an import use the same words, so that they share one ask.
fn import_goal(url: &str) -> String {
    format!("Import tools from the API description at {url}")
}

impl BuildApproval {
    /// Returns the `limit` operations of a document that best match the query.
    pub async fn search_openapi(&self, source: DocumentSource, query: String, limit: usize) -> Result<Matches, Error> {
        let setup = self.connection().setup.clone();
        let is_owner = self.agent().is_none();
        let search = move |document: &Document| {
            let found = document.search(&query[..query.floor_char_boundary(1_000)]);
            Matches {
                total: found.len(),
                warning: document.warning().map(str::to_owned),
                operations: found.iter().take(limit).map(|operation| listing(document, operation, &setup)).collect(),
                suggested_reads: if is_owner { suggested_reads(document, &setup) } else { Vec::new() },
            }
        };
        self.with_document(source, search).await
    }

    /// Publishes a tool for each operation that can be one. A tool that would not change gets no new version.
    pub async fn import_openapi(
        &self,
        source: DocumentSource,
        operations: Vec<String>,
        promote_for: &[AgentId],
    ) -> Result<Imported, Error> {
        if operations.len() > MAX_IMPORTED {
            return Err(Error::invalid("operations", format!("One import takes {MAX_IMPORTED} operations at most.")));
        }
        for &agent in promote_for {
            let found = self.system.store.read().agent(self.connection().person_id, agent).await?;
            let live = found.filter(|agent| agent.revoked_at.is_none());
            live.ok_or_else(|| Error::invalid("promoteFor", format!("There is no agent {agent}.")))?;
        }
        let setup = self.connection().setup.clone();
        let write = move |document: &Document| {
            operations.into_iter().map(|wanted| (draft(document, &wanted, &setup), wanted)).collect::<Vec<_>>()
        };
        let mut imported = Imported::default();
        let drafts = self.with_document(source, write).await?;
        self.tighten(drafts.iter().filter_map(|(draft, _)| draft.as_ref().ok()?.1.rule.clone()).collect()).await?;
        for (draft, operation) in drafts {
            let outcome = match draft {
                Ok((draft, planned)) => self.import_one(draft, planned.effect, promote_for).await?,
                Err(reason) => Err(reason),
            };
            match outcome {
                Ok(tool) if imported.tools.contains(&tool) => {}
                Ok(tool) => imported.tools.push(tool),
                Err(reason) => imported.skipped.push(Skipped { operation, reason }),
            }
        }
        let mut sets = Vec::new();
        for &agent in promote_for {
            sets.push(self.system.store.read().working_set(agent).await?);
        }
        let fits = |tool: &Tool| sets.iter().all(|set| set.iter().any(|promotion| promotion.tool_id == tool.id));
        imported.not_promoted = imported.tools.iter().filter(|tool| !fits(tool)).map(Tool::wire_name).collect();
        Ok(imported)
    }

    /// Publishes one operation's tool. The inner error is the reason why the operation was skipped.
    async fn import_one(
        &self,
        draft: Draft,
        effect: Effect,
        promote_for: &[AgentId],
    ) -> Result<Result<Tool, String>, Error> {
        let connection = self.connection();
        let name = draft.name.clone();
        let existing =
            self.system.store.read().tool_named(connection.person_id, &wire_name(&draft.vendor, &name)).await?;
        if let Some(tool) = existing.as_ref().filter(|tool| !tool.current.imported) {
            let name = tool.wire_name();
            return Ok(Err(format!("{name} exists and was not imported. Use it, or have the owner delete it first.")));
        }
        // A republished tool keeps its default connection, so its calls would reach the other account.
        if let Some(tool) = &existing
            && connection_for_next_version(&mut self.system.store.clone(), tool, connection.id).await? != connection.id
        {
            let name = tool.wire_name();
            let id = connection.id;
            return Ok(Err(format!("{name} exists for another connection. Run it with the connectionId {id}.")));
        }
        let mut staged = match self.stage(draft).await {
            Ok(staged) => staged,
            Err(BuildError::Failed(failure)) => return Err(failure.into()),
            Err(BuildError::Refused(refusals)) => {
                let first = refusals.first().map(ToString::to_string).unwrap_or_default();
                return Ok(Err(format!("The check refused its module: {first}")));
            }
        };
        staged.declare(effect);
        match self.ask_to_replace(&name, &staged, Author::Document).await {
            Ok(()) => {}
            Err(Stop::Failed(failure)) => return Err(failure.into()),
            Err(Stop::Awaiting { message, .. } | Stop::Declined { message, .. } | Stop::Unfinished { message, .. }) => {
                return Ok(Err(message));
            }
        }
        match existing.filter(|tool| tool.current.digest == *staged.digest() && tool.connection_id == connection.id) {
            Some(unchanged) => {
                // The owner may have said on a card that this tool only reads, which the method alone does not undo.
                let is_still_read =
                    unchanged.current.methods.effect() == Effect::Read && staged.methods().declared.is_none();
                let tool = if is_still_read { unchanged } else { self.relabel(unchanged, effect).await? };
                self.promote_unchanged(tool, promote_for).await.map(Ok)
            }
            None => self.publish_staged(&name, staged, true, promote_for).await.map(Ok),
        }
    }

    /// Lets the requests of these suggested operations pass as reads, and labels their imported tools read-only. Only
    /// the owner can. It gives the operations that have become reads.
    pub async fn confirm_reads(&self, source: DocumentSource, operations: Vec<String>) -> Result<Vec<String>, Error> {
        if self.agent().is_some() {
            return Err(Error::Conflict("Only the owner can say that an operation only reads.".to_owned()));
        }
        let setup = self.connection().setup.clone();
        let find = move |document: &Document| confirmed_reads(document, &operations, &setup);
        let reads = self.with_document(source, find).await?;
        let reads = reads.map_err(|message| Error::invalid("reads", message))?;
        let Connection { person_id, id, .. } = *self.connection();
        let mut tx = self.system.store.begin(person_id).await?;
        let mut connection = tx.read().connection(person_id, id).await?.ok_or(Error::NotFound("connection"))?;
        for read in &reads {
            put_rule(&mut connection.setup, read.rule.clone())?;
            let tool = tx.read().tool_named(person_id, &read.wire_name).await?;
            if let Some(mut tool) = tool.filter(|tool| tool.current.imported && tool.connection_id == id) {
                tx.relabel(&mut tool, Effect::Read).await?;
            }
        }
        tx.put_connection(&connection).await?;
        tx.commit().await?;
        Ok(reads.into_iter().map(|read| read.operation).collect())
    }

    /// Gives the connection these rules, so that they hold for every tool, and not only for the imported ones.
    pub(crate) async fn tighten(&self, rules: Vec<EffectRule>) -> Result<(), Error> {
        if rules.is_empty() {
            return Ok(());
        }
        let Connection { person_id, id, .. } = *self.connection();
        let mut tx = self.system.store.begin(person_id).await?;
        let mut connection = tx.read().connection(person_id, id).await?.ok_or(Error::NotFound("connection"))?;
        for rule in rules {
            // The rules may have changed since the document was read, and an import must never loosen one.
            if tightens(&connection.setup, &rule)
                && let Err(invalid) = put_rule(&mut connection.setup, rule)
            {
                // The tool's own label still holds its request to that effect.
                tracing::info!(%invalid, connection = %id, "an import's rule was not added");
            }
        }
        tx.put_connection(&connection).await?;
        Ok(tx.commit().await?)
    }

    async fn relabel(&self, mut tool: Tool, effect: Effect) -> Result<Tool, Error> {
        if tool.current.methods.effect() != effect {
            let mut tx = self.system.store.begin(tool.person_id).await?;
            tx.relabel(&mut tool, effect).await?;
            tx.commit().await?;
        }
        Ok(tool)
    }

    /// Promotes a tool without publishing it again, for an import that would not change it.
    pub(crate) async fn promote_unchanged(&self, tool: Tool, promote_for: &[AgentId]) -> Result<Tool, Error> {
        for &agent in promote_for {
            change_agent(&self.system, tool.person_id, agent, AgentChange::Promote(tool.id)).await?;
        }
        Ok(tool)
    }
}

fn draft(document: &Document, wanted: &str, setup: &Setup) -> Result<(Draft, Planned), String> {
    let Some(operation) = document.find(wanted) else {
        let advice = document.warning().unwrap_or("Search it, and name one as the search lists it.");
        return Err(format!("The document has no such operation. {advice}"));
    };
    let draft = document.draft(operation, setup).map_err(|reason| reason.to_string())?;
    Ok((draft, plan(document, operation, setup)))
}

//! An agent's Access tab: its approvals, working set, scope and build approvals.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::{get, post};
use graft_actors::AgentChange;
use graft_domain::{GrantEvent, NextCall, next_call};
use graft_storage::{
    Activity, ActivityFilter, ActivityKind, Agent, AgentId, Approvals, ClientGrant, Connection, ConnectionId, Health,
    Label, Promotion, Timestamp, Tool, ToolId,
};

use super::record::{change, find, harness_name};
use super::scope_form::ScopeForm;
use crate::App;
use crate::pages::names::Names;
use crate::pages::{At, Fields, PageError, Section, Viewer, limits, ui};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/agents/{id}", get(show))
        .route("/agents/{id}/scope", post(set_scope))
        .route("/agents/{id}/builds/{connection}", post(set_build_approval))
        .route("/agents/{id}/promote", post(promote))
        .route("/agents/{id}/tools/{tool}/demote", post(demote))
        .route("/agents/{id}/tools/{tool}/withdraw", post(withdraw))
        .route("/agents/{id}/tools/{tool}/ask-every-time", post(set_ask_every_time))
}

#[derive(Template)]
#[template(path = "agents/access.html")]
struct AccessPage<'a> {
    agent: &'a Agent,
    names: &'a Names,
    grants: Vec<ClientGrant>,
    reuse: Option<Activity>,
    /// The tools that have an answer or ask every time, and the promoted tools that write.
    approvals: Vec<ApprovalRow<'a>>,
    other_writes: Vec<ApprovalRow<'a>>,
    /// The read-only tools that run without asking.
    reads: Vec<ApprovalRow<'a>>,
    now: Timestamp,
    working_set: Vec<(&'a Tool, Promotion)>,
    /// How many promoted tools its list leaves out, since it has no connection for them.
    unlisted: usize,
    promotable: Vec<&'a Tool>,
    scope: ScopeForm,
    builds: Vec<(&'a Connection, bool)>,
}

/// One tool's row in the table of approvals.
struct ApprovalRow<'a> {
    tool: &'a Tool,
    /// The tool's label, or a graver one that a yes covers.
    label: Label,
    approvals: Approvals,
    /// What a call would do on each connection that the agent can use for this tool.
    next_calls: Vec<(ConnectionId, NextCall)>,
    /// Why a call fails whatever the approvals say, if that is known.
    failure: Option<&'static str>,
}

impl<'a> ApprovalRow<'a> {
    fn new(
        agent: &Agent,
        tool: &'a Arc<Tool>,
        approvals: Approvals,
        connections: &[Connection],
        now: Timestamp,
    ) -> Self {
        let next_calls = connections.iter().map(|it| (it.id, next_call(agent, tool, it, &approvals, now)));
        let next_calls: Vec<_> = next_calls.filter(|(_, call)| call.can_use_connection()).collect();
        let usable: Vec<_> = connections.iter().filter(|it| next_calls.iter().any(|(id, _)| *id == it.id)).collect();
        let used =
            usable.iter().find(|it| it.id == tool.connection_id).or(usable.first().filter(|_| usable.len() == 1));
        let failure = match used.map(|connection| connection.health) {
            Some(Health::NeedsReconnect) => Some("Fails until its connection has a credential again"),
            Some(Health::Rejected) => Some("May fail, since the vendor last refused its credential"),
            None if !usable.is_empty() => Some("Fails unless it names an account, since its own is out of reach"),
            _ => None,
        };
        let label = tool.current.methods.raised_to(approvals.gravest_yes(&tool.current, |_| true, now)).label();
        Self { tool, label, approvals, next_calls, failure }
    }

    fn has_connection(&self) -> bool {
        !self.next_calls.is_empty()
    }

    fn writes(&self) -> bool {
        self.label != Label::ReadOnly
    }

    fn can_withdraw(&self) -> bool {
        self.approvals.no.is_some() || !self.approvals.yeses.is_empty()
    }

    fn has_answer_or_switch(&self) -> bool {
        self.can_withdraw() || self.approvals.ask_every_time
    }

    /// The connections that a yes can be given ahead for.
    fn approvable(&self) -> Vec<ConnectionId> {
        self.next_calls.iter().filter(|(_, call)| matches!(call, NextCall::Asks { .. })).map(|(id, _)| *id).collect()
    }

    /// The failure that comes first, unless a no refuses the call anyway.
    fn failure(&self) -> Option<&'static str> {
        self.failure.filter(|_| self.next_calls.iter().all(|(_, call)| *call != NextCall::Declined))
    }

    /// Sums up the next call over all usable connections. They can differ only in whether they have a yes.
    fn next_call_summary(&self) -> &'static str {
        let calls = || self.next_calls.iter().map(|(_, call)| *call);
        let has_yes = calls().any(|call| call == NextCall::RunsUnderYes);
        match calls().find(|call| *call != NextCall::RunsUnderYes) {
            None if has_yes => "Runs without asking",
            Some(_) if has_yes => "Runs where it has a yes, and asks elsewhere",
            Some(NextCall::RunsAsRead) => "Runs, since it only reads",
            Some(NextCall::RunsWithSomeInputs) => "Runs with the values that a yes names, and asks otherwise",
            Some(NextCall::AsksEveryTime) => "Asks, every time",
            Some(NextCall::Asks { has_yes_for_other_code: true, .. }) => "Asks, since its code has changed",
            Some(NextCall::Asks { .. }) => "Asks",
            None if self.approvals.no.is_none() => "Has no connection to use",
            _ => "Is refused",
        }
    }
}

async fn show(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    let agent = find(&viewer, id).await?;
    let names = Names::of(&viewer).await?;
    let tools: Vec<_> = viewer.read().tools(viewer.id).await?.into_iter().map(Arc::new).collect();
    let promotions = viewer.read().working_set(id).await?;
    let mut approvals_by_tool: HashMap<_, _> = viewer.read().all_approvals(id).await?.into_iter().collect();
    let usable: Vec<_> =
        names.connections.iter().filter(|it| agent.scope.covers(it.id) && it.health != Health::Revoked).collect();
    let is_promoted = |tool: &Tool| promotions.iter().any(|promotion| promotion.tool_id == tool.id);

    let rows = tools.iter().map(|tool| {
        let approvals = approvals_by_tool.remove(&tool.id).unwrap_or_default();
        ApprovalRow::new(&agent, tool, approvals, &names.connections, viewer.now())
    });
    let mut rows: Vec<_> = rows.collect();
    for row in rows.iter_mut().filter(|row| !row.approvals.yeses.is_empty()) {
        if viewer.app.graft.toolbox().load(row.tool).await.is_err() {
            row.failure = Some("Fails, since its files are not the ones that were published");
        }
    }
    let is_listed =
        |promotion: &&Promotion| rows.iter().any(|row| row.tool.id == promotion.tool_id && row.has_connection());
    let listed: Vec<_> = promotions.iter().filter(is_listed).collect();
    let promotable =
        rows.iter().filter(|row| row.has_connection() && !is_promoted(row.tool)).map(|row| row.tool).collect();
    let (approvals, others): (Vec<_>, Vec<_>) = rows
        .into_iter()
        .filter(|row| row.has_answer_or_switch() || row.has_connection())
        .partition(|row| row.has_answer_or_switch() || (row.writes() && is_promoted(row.tool)));
    let (other_writes, reads) = others.into_iter().partition(ApprovalRow::writes);
    let promoted =
        |promotion: &Promotion| Some((tools.iter().find(|tool| tool.id == promotion.tool_id)?.as_ref(), *promotion));
    let has_build = |connection: &Connection| agent.build_approvals.contains(&connection.id);
    let buildable =
        names.connections.iter().filter(|it| has_build(it) || (usable.contains(it) && it.setup.mcp_url.is_none()));
    let page = AccessPage {
        agent: &agent,
        names: &names,
        grants: viewer.read().client_grants(id, viewer.now()).await?,
        reuse: recent_reuse(&viewer, id).await?,
        approvals,
        other_writes,
        reads,
        now: viewer.now(),
        unlisted: promotions.len() - listed.len(),
        working_set: listed.into_iter().filter_map(promoted).collect(),
        promotable,
        scope: ScopeForm::of(&agent.scope, &names.connections),
        builds: buildable.map(|connection| (connection, has_build(connection))).collect(),
    };
    viewer.page(Section::Agents, &agent.name, &page).await
}

/// The latest revoke of one of the agent's clients for a reused token, if it is less than a week old.
async fn recent_reuse(viewer: &Viewer, agent: AgentId) -> Result<Option<Activity>, PageError> {
    let filter = ActivityFilter {
        kind: Some(ActivityKind::Answer),
        agent: Some(agent),
        outcome: Some(GrantEvent::Reused.outcome().to_owned()),
        since: Some(viewer.now() - Duration::from_secs(7 * 24 * 3600)),
        ..ActivityFilter::default()
    };
    Ok(viewer.app.graft.activity(viewer.id, &filter, 1).await?.items.pop())
}

async fn set_scope(viewer: Viewer, At(id): At<AgentId>, form: Fields) -> Result<Response, PageError> {
    change(&viewer, id, AgentChange::Scope(ScopeForm::read(&form)?), "#scope", "Scope saved.").await
}

async fn set_build_approval(
    viewer: Viewer,
    At((id, connection)): At<(AgentId, ConnectionId)>,
    form: Fields,
) -> Result<Response, PageError> {
    let granted = form.required("on")?;
    let notice = if granted { "Build approval given." } else { "Build approval withdrawn." };
    change(&viewer, id, AgentChange::BuildApproval { connection, granted }, "#builds", notice).await
}

async fn promote(viewer: Viewer, At(id): At<AgentId>, form: Fields) -> Result<Response, PageError> {
    change(&viewer, id, AgentChange::Promote(form.required("tool")?), "#working-set", "Tool promoted.").await
}

async fn demote(viewer: Viewer, At((id, tool)): At<(AgentId, ToolId)>) -> Result<Response, PageError> {
    change(&viewer, id, AgentChange::Demote(tool), "#working-set", "Tool demoted. It stays in your toolbox.").await
}

/// Withdraws the yes that the form names, or else every answer for the tool.
async fn withdraw(viewer: Viewer, At((id, tool)): At<(AgentId, ToolId)>, form: Fields) -> Result<Response, PageError> {
    let withdrawal = match form.optional("yes") {
        Some(yes) => AgentChange::WithdrawYes { tool, yes: yes.to_owned() },
        None => AgentChange::Withdraw(tool),
    };
    change(&viewer, id, withdrawal, "#approvals", "Withdrawn.").await
}

async fn set_ask_every_time(
    viewer: Viewer,
    At((id, tool)): At<(AgentId, ToolId)>,
    form: Fields,
) -> Result<Response, PageError> {
    let on = form.required("on")?;
    let notice = if on { "Ask every time is on." } else { "Ask every time is off." };
    change(&viewer, id, AgentChange::AskEveryTime { tool, on }, "#approvals", notice).await
}

//! Explains to a person what an agent's next call of a tool would do.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::effect::Effect;
use crate::records::{Agent, Approvals, Connection, Health, StandingYes, Tool};
use crate::rule;
use crate::rule::{DecisionInputs, Ruling};
use crate::time::Timestamp;
use crate::tool_connection::default_connection;

/// What a call of one tool on one connection would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextCall {
    AgentRevoked,
    /// The connection is not in the agent's scope.
    OutOfScope,
    /// The connection is to another vendor than the tool's, or only one of the two is an MCP server's.
    WrongVendor,
    /// The connection is revoked or deleted.
    ConnectionRevoked,
    /// A standing no refuses the call.
    Declined,
    RunsAsRead,
    RunsUnderYes,
    /// The call runs if its input has the values that a yes names, and asks otherwise.
    RunsWithSomeInputs,
    AsksEveryTime,
    /// No standing yes covers the call. The fields say which yeses exist instead.
    Asks {
        /// There is a yes for other code than the current version's.
        has_yes_for_other_code: bool,
        /// There is a yes for the current version on another connection.
        has_yes_for_another_connection: bool,
        /// A yes covered the call, but its time or its uses have run out.
        has_ended_yes: bool,
    },
}

impl NextCall {
    /// Whether the agent may use the connection for this tool, so that the approvals decide the call.
    pub fn can_use_connection(self) -> bool {
        !matches!(self, Self::AgentRevoked | Self::OutOfScope | Self::WrongVendor | Self::ConnectionRevoked)
    }
}

/// Says what the agent's next call would do if it named no connection. `connections` are all of its owner's.
pub fn next_default_call(
    agent: &Agent,
    tool: &Arc<Tool>,
    connections: &[Connection],
    approvals: &Approvals,
    now: Timestamp,
) -> NextCall {
    let own = || connections.iter().find(|connection| connection.id == tool.connection_id);
    match default_connection(agent, tool, connections).or_else(own) {
        Some(connection) => next_call(agent, tool, connection, approvals, now),
        None if agent.revoked_at.is_some() => NextCall::AgentRevoked,
        None => NextCall::ConnectionRevoked,
    }
}

/// Says what the agent's next call would do, whatever its input.
pub fn next_call(
    agent: &Agent,
    tool: &Arc<Tool>,
    connection: &Connection,
    approvals: &Approvals,
    now: Timestamp,
) -> NextCall {
    if agent.revoked_at.is_some() {
        return NextCall::AgentRevoked;
    }
    if !agent.scope.covers(connection.id) {
        return NextCall::OutOfScope;
    }
    if !tool.fits(&connection.setup) {
        return NextCall::WrongVendor;
    }
    if connection.health == Health::Revoked {
        return NextCall::ConnectionRevoked;
    }
    // A tool that is labelled read-only writes unasked once it has a yes for a write.
    let covered = approvals.gravest_yes(&tool.current, |id| id == connection.id, now);
    let inputs = DecisionInputs {
        agent: agent.clone(),
        tool: Arc::new(Tool::clone(tool).labelled_for(&connection.setup).raised_to(covered.min(Effect::Write))),
        connection: Arc::new(connection.clone()),
        approvals: approvals.clone(),
    };
    let runs = |input: &Value| matches!(rule::decide(&inputs, input, now).0, Ruling::Run(_));
    // A yes that is limited to certain field values is tested with an input made of exactly those values.
    let has_fitting_input = |yes: &StandingYes| runs(&json!(yes.limits.only));
    let mut for_any_input = inputs.clone();
    for_any_input.approvals.yeses.retain(|yes| yes.limits.only.is_empty());
    let is_current = |yes: &&StandingYes| yes.digest == tool.current.digest;
    match rule::decide(&for_any_input, &Value::Null, now).0 {
        Ruling::Refuse(_) => NextCall::Declined,
        Ruling::Run(permit) if permit.given().is_some() => NextCall::RunsUnderYes,
        Ruling::Run(_) => NextCall::RunsAsRead,
        Ruling::Ask(_) if approvals.ask_every_time => NextCall::AsksEveryTime,
        Ruling::Ask(_) if approvals.yeses.iter().any(has_fitting_input) => NextCall::RunsWithSomeInputs,
        Ruling::Ask(_) => NextCall::Asks {
            has_yes_for_other_code: approvals.yeses.iter().any(|yes| !is_current(&yes)),
            has_yes_for_another_connection: approvals
                .yeses
                .iter()
                .filter(is_current)
                .any(|yes| yes.connection_id != connection.id),
            has_ended_yes: approvals.yeses.iter().filter(is_current).any(|yes| yes.connection_id == connection.id),
        },
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::{
        AgentId, ConnectionId, Digest, Given, Methods, PersonId, Scope, StandingNo, StandingYes, ToolId, Version,
    };

    /// An agent, a tool that writes, and the tool's connection. Nothing has been approved.
    struct Records {
        agent: Agent,
        tool: Tool,
        connection: Connection,
        approvals: Approvals,
    }

    impl Records {
        fn new() -> Self {
            let person_id = PersonId::generate();
            let connection_id = ConnectionId::generate();
            let now = given().at;
            let agent = json!({
                "id": AgentId::generate(), "personId": person_id, "name": "agent", "harness": "other", "cards": "off",
                "scope": "all", "buildApprovals": [], "createdAt": now,
            });
            let connection = json!({
                "id": connection_id, "personId": person_id, "vendor": "acme", "displayName": "Acme", "scheme": "none",
                "primaryHost": "https://acme.example", "hosts": [], "health": "working", "revision": 0,
                "credentialRevision": 0, "createdAt": now,
            });
            let current = Version {
                number: 1,
                digest: Digest::of_parts(["current"]),
                description: String::new(),
                input_schema: json!({}),
                methods: Methods::of(["POST"]),
                published_by: None,
                published_at: now,
                imported: false,
                served: None,
            };
            let id = ToolId::generate();
            Self {
                agent: serde_json::from_value(agent).unwrap(),
                tool: Tool { id, person_id, vendor: "acme".into(), name: "act".into(), connection_id, current },
                connection: serde_json::from_value(connection).unwrap(),
                approvals: Approvals::default(),
            }
        }

        fn say_yes(&mut self, connection_id: ConnectionId, code: &str) {
            let yes = StandingYes {
                connection_id,
                digest: Digest::of_parts([code]),
                version: 1,
                effect: None,
                given: given(),
                limits: Default::default(),
            };
            rule::say_yes(&mut self.approvals, yes);
        }

        fn next_call(&self) -> NextCall {
            next_call(&self.agent, &Arc::new(self.tool.clone()), &self.connection, &self.approvals, given().at)
        }
    }

    fn given() -> Given {
        Given { ask_id: None, channel: "api".into(), at: Timestamp::from_millis(1_800_000_000_000) }
    }

    #[test]
    fn a_yes_covers_only_its_own_code_on_its_own_connection() {
        let asks = |has_yes_for_other_code, has_yes_for_another_connection| NextCall::Asks {
            has_yes_for_other_code,
            has_yes_for_another_connection,
            has_ended_yes: false,
        };
        let mut records = Records::new();
        assert_eq!(records.next_call(), asks(false, false));
        records.say_yes(ConnectionId::generate(), "current");
        assert_eq!(records.next_call(), asks(false, true));
        records.approvals.yeses.clear();
        records.say_yes(records.connection.id, "earlier");
        assert_eq!(records.next_call(), asks(true, false));
        records.say_yes(records.connection.id, "current");
        assert_eq!(records.next_call(), NextCall::RunsUnderYes);
    }

    #[test]
    fn a_narrow_yes_is_told_from_a_plain_one_and_from_one_that_has_ended() {
        let mut records = Records::new();
        records.say_yes(records.connection.id, "current");
        records.approvals.yeses[0].limits.only.insert("body.repo".into(), json!("app"));
        assert_eq!(records.next_call(), NextCall::RunsWithSomeInputs);
        records.approvals.yeses[0].limits.uses = Some(0);
        assert!(matches!(records.next_call(), NextCall::Asks { has_ended_yes: true, .. }));
    }

    #[test]
    fn each_reason_takes_precedence_over_those_before_it() {
        let mut records = Records::new();
        records.tool.current.methods = Methods::of(["GET"]);
        assert_eq!(records.next_call(), NextCall::RunsAsRead);
        records.approvals.ask_every_time = true;
        assert_eq!(records.next_call(), NextCall::AsksEveryTime);
        records.approvals.no = Some(StandingNo { note: None, given: given(), until: None });
        assert_eq!(records.next_call(), NextCall::Declined);
        records.connection.health = Health::Revoked;
        assert_eq!(records.next_call(), NextCall::ConnectionRevoked);
        records.connection.setup.vendor = "other".into();
        assert_eq!(records.next_call(), NextCall::WrongVendor);
        records.agent.scope = Scope::Only([].into());
        assert_eq!(records.next_call(), NextCall::OutOfScope);
        records.agent.revoked_at = Some(given().at);
        assert_eq!(records.next_call(), NextCall::AgentRevoked);
    }
}

//! What an agent with several accounts at a vendor is told of them, and how it picks one for a call.

use graft_actors::AgentHandle;
use graft_domain::{Agent, Connection, ConnectionId, Failure, Tool, default_connection, fitting_connections};
use serde_json::{Map, Value, json};

use crate::mcp::arguments::{Arguments, CONNECTION_ID, invalid};

/// The accounts among which an agent chooses for one tool.
pub(super) struct Accounts<'a> {
    usable: Vec<&'a Connection>,
    default: Option<&'a Connection>,
}

impl<'a> Accounts<'a> {
    /// Returns `None` unless the agent has several accounts at the tool's vendor.
    pub(super) fn of(agent: &Agent, tool: &Tool, connections: &'a [Connection]) -> Option<Self> {
        let usable = fitting_connections(agent, tool, connections);
        (usable.len() > 1).then(|| Self { usable, default: default_connection(agent, tool, connections) })
    }

    /// Names the account in a listed tool's description, and adds `connectionId` to its schema.
    pub(super) fn add_to_listing(&self, description: &mut String, schema: &mut Map<String, Value>) {
        let name_is_taken = declares(schema, FIELD);
        let how = if name_is_taken { "run_tool's connectionId" } else { FIELD };
        *description = match self.default {
            Some(default) => {
                format!("{description}\nAccount: {}, unless {how} names another.", json!(default.setup.display_name))
            }
            None => format!("{description}\nAccount: the one that {how} names."),
        };
        if name_is_taken {
            return;
        }
        if let Some(properties) = schema.entry("properties").or_insert_with(|| json!({})).as_object_mut() {
            properties.insert(FIELD.to_owned(), self.property());
        }
        if self.default.is_none()
            && let Some(required) = schema.entry("required").or_insert_with(|| json!([])).as_array_mut()
        {
            required.push(FIELD.into());
        }
    }

    /// Names the accounts in a hit of `find_tool`.
    pub(super) fn add_to_hit(&self, hit: &mut Value) {
        hit["account"] = json!(self.default.map(account));
        hit["accounts"] = self.usable.iter().take(MOST_NAMED).copied().map(account).collect();
    }

    fn property(&self) -> Value {
        if self.usable.len() > MOST_NAMED {
            return json!({"type": "string", "description": "The account to use. find_tool lists them."});
        }
        let names = self.usable.iter().map(|it| format!("{} is {}", it.id, json!(it.setup.display_name)));
        json!({
            "type": "string",
            "enum": self.usable.iter().map(|connection| connection.id).collect::<Vec<_>>(),
            "description": format!("The account to use: {}.", names.collect::<Vec<_>>().join(", ")),
        })
    }
}

/// Reads a call's `input` and `connectionId`. A model that follows a listed tool's schema puts the id inside the input,
/// so it is read there too.
pub(super) async fn input_and_account(
    caller: &AgentHandle,
    tool: &str,
    arguments: &Arguments,
) -> Result<(Value, Option<ConnectionId>), Failure> {
    let mut input = arguments.json("input")?.unwrap_or_else(|| json!({}));
    let inside = take_account(caller, tool, &mut input).await?;
    Ok((input, one_account(arguments.parsed(FIELD, CONNECTION_ID)?, inside)?))
}

/// Takes the account's id out of a call's input, unless the tool has a field of that name itself.
pub(super) async fn take_account(
    caller: &AgentHandle,
    tool: &str,
    input: &mut Value,
) -> Result<Option<ConnectionId>, Failure> {
    let Some(fields) = input.as_object_mut() else { return Ok(None) };
    if !SPELLINGS.iter().any(|name| fields.contains_key(*name)) {
        return Ok(None);
    }
    let tool = caller.tool_or_operation(tool).await?;
    let connections = caller.connections_in_scope().await?;
    let has_several = Accounts::of(caller.agent(), &tool, &connections).is_some();
    let schema = tool.current.input_schema.as_object();
    let mut chosen = None;
    for name in SPELLINGS.into_iter().filter(|name| !schema.is_some_and(|schema| declares(schema, name))) {
        // An id from a list that is out of date must fail, and not run on the one account that is left.
        let is_an_id = |value: &Value| {
            value.as_str().is_some_and(|text| !text.contains('-') && text.parse::<ConnectionId>().is_ok())
        };
        if fields.get(name).is_some_and(|value| has_several || is_an_id(value)) {
            let given = Arguments(fields.remove_entry(name).into_iter().collect()).parsed(FIELD, CONNECTION_ID)?;
            chosen = one_account(chosen, given)?;
        }
    }
    Ok(chosen)
}

/// Joins two places in which a call may name its account, and refuses two different ones.
fn one_account(first: Option<ConnectionId>, second: Option<ConnectionId>) -> Result<Option<ConnectionId>, Failure> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => Err(invalid(FIELD, "is given twice, for different accounts")),
        _ => Ok(first.or(second)),
    }
}

fn account(connection: &Connection) -> Value {
    json!({"connectionId": connection.id, "displayName": connection.setup.display_name})
}

fn declares(schema: &Map<String, Value>, field: &str) -> bool {
    schema.get("properties").is_some_and(|properties| properties.get(field).is_some())
}

const FIELD: &str = "connectionId";
const SPELLINGS: [&str; 2] = [FIELD, "connection_id"];
/// A listed tool or a hit names at most this many accounts, since each costs the model's context.
const MOST_NAMED: usize = 10;

//! Checks that a harness is set up.

use serde_json::{Value, json};
use url::Url;

use super::config::Config;
use super::harnesses::{Harness, present_token};
use super::program::Program;
use crate::commands::client::http_client;
use crate::error::{About, Result};
use crate::output::{remark, say};

/// Only the harness's model can have it call a tool. So this makes a call with what the file now holds, and then has the
/// harness's own command look at the server.
pub(super) async fn all(harness: &dyn Harness, before: &Config, server: &Url, token: &str) -> Result {
    let facts = harness.facts();
    if present_token(facts, &before.read_again()?)?.as_deref() != Some(token) {
        return Err(format!("{} does not hold the agent's token after all", before.path().display()).into());
    }
    call(server, token).await.about("a call with the agent's token failed")?;
    say("A call with the agent's token arrived.");

    let Some(program) = Program::find(facts.program, facts.probe) else {
        remark(&format!("`{}` is not on the PATH, so {} itself was not tried.", facts.program, facts.title));
        return Ok(());
    };
    let printed = program.run(token).await.about("the settings are saved, but their check failed")?;
    if !printed.contains(facts.probe_prints) {
        return Err(format!("the settings are saved, but `{program}` printed:\n{printed}").into());
    }
    say(&format!("`{program}` finds Graft."));
    Ok(())
}

async fn call(server: &Url, token: &str) -> Result {
    let params = json!({"name": "find_tool", "arguments": {"query": "setup"}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = http_client(server)?.post(server.join("/mcp")?).bearer_auth(token).json(&call);
    let reply: Value = request.send().await?.json().await?;
    if reply["result"].is_object() && reply["result"]["isError"] != true {
        Ok(())
    } else {
        Err(reply.to_string().into())
    }
}

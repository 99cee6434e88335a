//! What rmcp calls: the tool list, a tool call with its card, and a subscription.

use std::env;
use std::sync::Arc;

use graft_actors::{Error, Stop};
use graft_domain::{Ask, AskState, Digest, Failure, ScriptId};
use http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InputRequiredResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tracing::Instrument as _;

use super::arguments::Arguments;
use super::call_stream::{CallStream, Route};
use super::cap::{Cap, takes_image_blocks};
use super::card_replies::{declined, withdraw};
use super::cards::{Card, ShownCard};
use super::client::{Client, Context, FIRST_STATELESS};
use super::listen::{Baseline, ToolWatch};
use super::results::Results;
use super::sessions::declares_forms;
use super::tools::ToolCall;
use super::{cards, pictures, tools};

pub(super) struct Handler;

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("graft", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let client = &attached::<Context>(&request)?.client;
        let promoted = tools::listed(&client.handle).await.map_err(internal)?;
        Ok(ListToolsResult::with_all_items(tools::META.iter().cloned().chain(promoted).collect()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let context = attached::<Context>(&request)?;
        let client = &context.client;
        let mut route = route(context, &request);
        let call = if route == Route::InputRequest { fingerprint(&params) } else { String::new() };
        let client_name = match &client.session {
            Some(session) => session.client_name.clone(),
            None => request.client_info().map(|info| info.name).unwrap_or_default(),
        };
        let cap = Cap::of(client.handle.agent(), &client_name);
        let results = Results { caller: &client.handle, cap };
        let mut carded_call = None;
        if route == Route::InputRequest
            && let Some((script, ask)) = take_input(client, &params, &call).await?
        {
            let ask = match ask {
                Ok(ask) => ask,
                Err(error) => return Ok(results.make(Err(error.into()), None).await.into()),
            };
            match ask.state {
                AskState::Open => route = Route::LinkAtOnce,
                // A no to `acquire` is reported here, because it is not remembered and the call would only ask again.
                AskState::Declined if ask.run().is_none() => {
                    return Ok(results.make(Err(declined(&ask)), None).await.into());
                }
                _ => {}
            }
            // The retry belongs to the card's own call, so a standing yes must not send it as a new call.
            carded_call = ask.run().map(|_| (ask.id, script));
        }
        let progress = request.meta.get_progress_token().map(|token| json!(token));
        let stream = Arc::new(CallStream::new(context.clone(), route, client_name, json!(request.id), progress));
        let caller = client.handle.for_call(context.over.clone(), stream.clone());
        let arguments = Arguments(params.arguments.unwrap_or_default());
        let outcome = async {
            let tool_call = ToolCall { caller: caller.counted()?, stream: &stream, cap };
            match carded_call {
                Some((_, Some(script))) => Box::pin(tool_call.results().after_card(script, client.door().now())).await,
                Some((ask, None)) => Box::pin(tool_call.after_card(ask, &params.name, &arguments)).await,
                None => tool_call.dispatch(&params.name, arguments).await,
            }
        };
        let outcome = outcome.instrument(context.span.clone()).await;
        client.door().metrics().count_call(outcome.as_ref().map(|output| output.status.as_deref()));
        let is_awaited = |card: &ShownCard| match &outcome {
            Err(Stop::Awaiting { ask, .. }) => card.ask == ask.id,
            outcome => outcome.is_ok() && card.script.is_some(),
        };
        if route == Route::Request {
            withdraw(client, &stream).await;
        } else if let Some(card) = stream.take_shown().into_iter().find(is_awaited) {
            return Ok(input_required(client, &card, &call).map_err(internal)?.into());
        }
        let result = results.make(outcome, stream.account()).await;
        if !takes_image_blocks(stream.client_name()) {
            return Ok(result.into());
        }
        Ok(Box::pin(pictures::attach(&client.handle, result)).await.into())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let request = subscription.request_context();
        let client = attached::<Context>(request)?.client.clone();
        let baseline = attached::<Baseline>(request)?;
        let follow = async {
            let mut watch = ToolWatch::begin(client).await?;
            let mut missed = watch.differs_from(baseline);
            while std::mem::take(&mut missed) || watch.changed().await.is_some() {
                // This fails if the client did not subscribe to the tool list, which is harmless.
                subscription.sink().notify_tool_list_changed().await.ok();
            }
            Some(())
        };
        request.ct.run_until_cancelled(follow).await;
        Ok(())
    }
}

/// Returns a value that the HTTP layer attached to the request before passing it to rmcp.
fn attached<T: Send + Sync + 'static>(request: &RequestContext<RoleServer>) -> Result<&T, ErrorData> {
    let context = request.extensions.get::<Parts>().and_then(|parts| parts.extensions.get());
    context.ok_or_else(|| internal(Failure::internal("a request reached rmcp without its context")))
}

fn route(context: &Context, request: &RequestContext<RoleServer>) -> Route {
    let stateless = request.protocol_version().is_some_and(|version| version.as_str() >= FIRST_STATELESS);
    match &context.client.session {
        _ if stateless && declares_forms(&json!(request.client_capabilities())) => Route::InputRequest,
        Some(session) if !stateless && session.shows_forms && context.outbox.is_some() => Route::Request,
        _ => Route::Link,
    }
}

/// Returns a value that is equal for a call and its retry.
fn fingerprint(params: &CallToolRequestParams) -> String {
    Digest::of_json(&json!([params.name, params.arguments.clone().unwrap_or_default()])).to_string()
}

/// Takes the reply that a retry brings, if it brings one, and gives its card's script, and its ask as it then stands.
async fn take_input(
    client: &Client,
    params: &CallToolRequestParams,
    call: &str,
) -> Result<Option<(Option<ScriptId>, Result<Ask, Error>)>, ErrorData> {
    let Some(state) = &params.request_state else { return Ok(None) };
    let card = Card::open(client, state, call)
        .ok_or_else(|| ErrorData::invalid_params("This requestState was not issued for this call.", None))?;
    let Some(reply) = params.input_responses.as_ref().and_then(|replies| replies.get(INPUT)) else { return Ok(None) };
    Ok(Some((card.script, card.reply(client, reply, true).await)))
}

fn input_required(client: &Client, card: &ShownCard, call: &str) -> Result<InputRequiredResult, Failure> {
    let requests: Value = json!({ INPUT: cards::elicitation(&card.text) });
    let requests = serde_json::from_value(requests).map_err(Failure::internal)?;
    Ok(InputRequiredResult::new(
        Some(requests),
        Some(cards::issue(client, card.channel, (card.ask, card.script), call)?),
    ))
}

fn internal(failure: Failure) -> ErrorData {
    ErrorData::internal_error(failure.message, None)
}

/// The key of a card among a result's input requests.
const INPUT: &str = "approval";
const INSTRUCTIONS: &str = "Graft lets you use your owner's accounts without holding their keys. Start with find_tool. \
    Use run_tool with fields for one call, and run_script for many. \
    Reads run at once; a write may first need your owner's yes, and Graft then sends it.";

//! Finds a connection's GraphQL endpoint, and asks it for its schema.
//!
//! A POST is a write unless a rule says otherwise, and an agent chooses the URL. So a URL gets a `graphql` rule only
//! once it has answered a query that no stored file could answer. An agent's is tried by GET alone: a server that runs
//! queries by GET already lets them pass as reads, so the rule allows nothing new.

use bytes::Bytes;
use graft_domain::{Connection, EffectRule, Failure, Reason, RuleEffect, Setup, random_token};
use graft_proxy::{Recipe, Reply, Request, put_rule, recipe_effects, ruled_effect};
use graft_toolbox::openapi::INTROSPECTION_QUERY;
use serde_json::{Value, json};
use url::{Position, Url};

use super::fetch::{checked_read, is_success, on_primary_host, request, send};
use crate::error::Error;
use crate::services::publish::approval::BuildApproval;

/// The reply to an introspection query. `no_file` says why the URL gave no document as a file, and is the error if it
/// is no GraphQL endpoint of the connection either.
pub(super) async fn introspect(approval: &BuildApproval, url: &Url, no_file: Error) -> Result<Bytes, Error> {
    let connection = with_rule_if_proven(approval, url).await?;
    let is_graphql = ruled(&connection.setup, url) == Some(RuleEffect::Graphql);
    let Some(read) = checked_read(&connection, post(url, INTROSPECTION_QUERY)).filter(|_| is_graphql) else {
        let is_likely = is_likely_endpoint(&connection.setup, url);
        return Err(if is_likely { Error::invalid("url", format!("{no_file} {UNPROVEN}")) } else { no_file });
    };
    let reply = send(approval, read).await?;
    let is_refusal = small_json(&reply).is_some_and(|answer| answer["data"]["__schema"].is_null());
    if is_success(&reply) && !is_refusal {
        return Ok(reply.body);
    }
    let said = String::from_utf8_lossy(&reply.body[..reply.body.len().min(300)]);
    let message = format!(
        "That GraphQL endpoint did not give its schema. It answered {}: {said}\nIf it keeps its schema to itself, \
         import the schema's file.",
        reply.status
    );
    Err(Failure::new(Reason::VendorError, message).into())
}

/// The endpoint for a schema that came from a file, which names none. `source` is that file's URL.
pub(super) async fn find_endpoint(approval: &BuildApproval, source: Option<Url>) -> Result<Url, Error> {
    let setup = &approval.connection().setup;
    let parse = |url: String| Url::parse(&url).ok();
    let under_base =
        |path: &str| if path.starts_with('/') { format!("{}{path}", setup.primary_host) } else { path.into() };
    let own = setup.effects.iter().map(|rule| under_base(&rule.path));
    let tested = Recipe::followed_by(setup).map(|recipe| under_base(&recipe.test.path));
    let of_recipes = recipe_effects(setup).into_iter().map(|rule| on_primary_host(&rule.path, setup));
    let mut ruled_urls = own.chain(tested).chain(of_recipes).filter(|url| !url.contains(['*', '{'])).filter_map(parse);
    let is_own = |url: &Url| setup.origins().any(|own| own == url.origin().ascii_serialization());
    let url = ruled_urls
        .find(|url| ruled(setup, url) == Some(RuleEffect::Graphql))
        .or_else(|| {
            source
                .into_iter()
                .chain(parse(under_base("/").trim_end_matches('/').into()))
                .find(|url| is_own(url) && is_named_graphql(url))
        })
        .or_else(|| parse(under_base("/graphql")))
        .ok_or_else(|| Failure::internal("a connection's primary host is no URL"))?;
    with_rule_if_proven(approval, &url).await?;
    Ok(url)
}

/// Gives the connection a `graphql` rule for the URL, if no rule speaks of it yet and it proves to be an endpoint.
async fn with_rule_if_proven(approval: &BuildApproval, url: &Url) -> Result<Connection, Error> {
    let unchanged = approval.connection().clone();
    let path = url[..Position::AfterPath].replace('*', "%2A");
    let rule = EffectRule { method: "POST".to_owned(), path, effect: RuleEffect::Graphql };
    let mut assumed = unchanged.clone();
    if ruled(&unchanged.setup, url).is_some()
        || put_rule(&mut assumed.setup, rule.clone()).is_err()
        || !answers_a_query(approval, &assumed, url).await
    {
        return Ok(unchanged);
    }
    let mut tx = approval.system.store.begin(unchanged.person_id).await?;
    let stored = tx.read().connection(unchanged.person_id, unchanged.id).await?;
    let mut stored = stored.filter(|stored| stored.revision == unchanged.revision).ok_or_else(changed)?;
    if ruled(&stored.setup, url).is_none() {
        put_rule(&mut stored.setup, rule)?;
        tx.put_connection(&stored).await?;
    }
    tx.commit().await?;
    Ok(stored)
}

/// Whether the URL answers a query under a name that is new each time. `assumed` has the rule that it would get.
async fn answers_a_query(approval: &BuildApproval, assumed: &Connection, url: &Url) -> bool {
    let alias = random_token("graft").replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let query = format!("{{{alias}:__typename}}");
    let mut with_query = url.clone();
    with_query.query_pairs_mut().clear().append_pair("query", &query);
    // Apollo's servers refuse a GET that a browser could send from any page, which this header rules out.
    let headers = headers([("accept", JSON), ("apollo-require-preflight", "true")]);
    let by_get = checked_read(approval.connection(), Request { headers, ..request("GET", &with_query) });
    let fits = if approval.is_indexing { is_usual_endpoint } else { is_likely_endpoint };
    let may_post = approval.agent().is_none() && fits(&assumed.setup, url);
    let by_post = checked_read(assumed, post(url, &query)).filter(|_| may_post);
    for read in [by_get, by_post].into_iter().flatten() {
        // After a redirect, the answer would be another URL's.
        let reply = send(approval, read).await.ok().filter(|reply| !reply.redirected);
        let answer = reply.as_ref().and_then(small_json);
        if answer.is_some_and(|answer| answer["data"][&alias].is_string()) {
            return true;
        }
    }
    false
}

/// A larger reply is not parsed on the runtime's thread.
fn small_json(reply: &Reply) -> Option<Value> {
    serde_json::from_slice(Some(&reply.body).filter(|body| body.len() <= 64 << 10)?).ok()
}

fn post(url: &Url, query: &str) -> Request {
    Request {
        path: url.path().to_owned(),
        headers: headers([("accept", JSON), ("content-type", JSON)]),
        body: json!({ "query": query }).to_string().into(),
        ..request("POST", url)
    }
}

fn headers(pairs: [(&str, &str); 2]) -> Vec<(String, String)> {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

fn ruled(setup: &Setup, url: &Url) -> Option<RuleEffect> {
    ruled_effect(setup, "POST", &url[..Position::AfterPath])
}

/// A GraphQL vendor has one URL, so that is often the connection's primary host itself.
fn is_likely_endpoint(setup: &Setup, url: &Url) -> bool {
    is_named_graphql(url) || url[..Position::AfterPath].trim_end_matches('/') == setup.primary_host
}

/// An agent can propose a connection's URLs, and a POST to any other of them could pay a bill or start a job.
fn is_usual_endpoint(setup: &Setup, url: &Url) -> bool {
    let own = url[..Position::AfterPath].trim_end_matches('/');
    is_named_graphql(url) && [own, own.strip_suffix("/graphql").unwrap_or(own)].contains(&setup.primary_host.as_str())
}

fn is_named_graphql(url: &Url) -> bool {
    let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    ["graphql", "graphql.json", "gql"].iter().any(|name| last.eq_ignore_ascii_case(name))
}

fn changed() -> Error {
    Error::Conflict("The connection was changed meanwhile. Try again.".to_owned())
}

const JSON: &str = "application/json";
const UNPROVEN: &str = "Nor did it answer as a GraphQL endpoint, which must be on one of the connection's hosts and take \
    its credential. An agent can use one that takes only POST once the owner has imported from it, or has given it a \
    `graphql` rule.";

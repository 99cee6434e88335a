//! A connection's rules on what its requests do.

use askama::Template;
use axum::Router;
use axum::response::Response;
use axum::routing::post;
use graft_actors::{ConnectionChange, Error};
use graft_proxy::{Proposal, put_rule, recipe_effects};
use graft_storage::{Connection, ConnectionId, EffectRule, RuleEffect, Setup};

use super::record::find;
use crate::App;
use crate::pages::ui::{self, Html};
use crate::pages::{At, Fields, PageError, Viewer, done};

pub(super) fn routes() -> Router<App> {
    Router::new().route("/connections/{id}/effects", post(add)).route("/connections/{id}/effects/remove", post(remove))
}

#[derive(Template)]
#[template(path = "connections/effects.html")]
struct EffectRules<'a> {
    connection: &'a Connection,
    of_recipes: Vec<EffectRule>,
}

pub(super) fn section(connection: &Connection) -> Result<Html, PageError> {
    Ok(Html::of(&EffectRules { connection, of_recipes: recipe_effects(&connection.setup) })?)
}

async fn add(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let before = find(&viewer, id).await?;
    let effect = form.choice("effect")?.ok_or_else(|| PageError::invalid("Choose what the request does."))?;
    let mut setup = before.setup.clone();
    let rule = EffectRule { method: form.text("method").to_owned(), path: form.text("path").to_owned(), effect };
    put_rule(&mut setup, rule).map_err(Error::from)?;
    save(&viewer, &before, &setup, "Rule saved.").await
}

async fn remove(viewer: Viewer, At(id): At<ConnectionId>, form: Fields) -> Result<Response, PageError> {
    let before = find(&viewer, id).await?;
    let mut setup = before.setup.clone();
    setup.effects.retain(|rule| rule.method != form.text("method") || rule.path != form.text("path"));
    save(&viewer, &before, &setup, "Rule removed.").await
}

async fn save(viewer: &Viewer, before: &Connection, setup: &Setup, notice: &str) -> Result<Response, PageError> {
    let seen = Some(before.setup.digest());
    let change = ConnectionChange::Edit { proposal: Proposal::of(setup).into(), secrets: None, seen };
    viewer.app.graft.change_connection(viewer.id, before.id, change).await?;
    Ok(done(&format!("/connections/{}#effects", before.id), notice))
}

fn words(effect: &RuleEffect) -> &'static str {
    match effect {
        RuleEffect::Read => "Only reads",
        RuleEffect::Write => "Writes",
        RuleEffect::Destructive => "Destroys",
        RuleEffect::Graphql => "GraphQL: only queries are reads",
    }
}

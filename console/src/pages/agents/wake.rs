//! The part of an agent's Setup tab that says where it is woken.

use askama::Template;
use axum::response::Response;
use graft_actors::new_webhook_secret;
use graft_storage::{Agent, AgentId, Harness, WakeState, WakeTarget};
use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};

use crate::pages::ui::{self, Html};
use crate::pages::{At, Fields, PageError, Viewer, done};

/// What became of the form, if it was just sent.
pub(super) enum WakeForm {
    Unsent,
    Refused {
        url: String,
        problem: String,
    },
    /// It is saved with this secret, which Graft made and shows once.
    MadeSecret(SecretString),
}

#[derive(Template)]
#[template(path = "agents/wake.html")]
struct WakeSection<'a> {
    agent: &'a Agent,
    state: Option<WakeState>,
    side: HarnessSide,
    url: String,
    problem: Option<String>,
    has_new_secret: bool,
}

/// What the harness needs in order to take Graft's message.
struct HarnessSide {
    usual_url: &'static str,
    place: &'static str,
    text: String,
    advice: &'static str,
}

pub(super) async fn section(viewer: &Viewer, agent: &Agent, sent: WakeForm) -> Result<Html, PageError> {
    let state = viewer.read().wake(viewer.id, agent.id).await?;
    let has_new_secret = matches!(sent, WakeForm::MadeSecret(_));
    let side = match &sent {
        WakeForm::MadeSecret(secret) => harness_side(agent.harness, secret.expose_secret()),
        _ => harness_side(agent.harness, "YOUR_SECRET"),
    };
    let (url, problem) = match sent {
        WakeForm::Refused { url, problem } => (url, Some(problem)),
        _ if state.is_some() => (String::new(), None),
        _ => (side.usual_url.to_owned(), None),
    };
    Ok(Html::of(&WakeSection { agent, state, side, url, problem, has_new_secret })?)
}

/// Saves the form. It returns what the page must show, if a notice will not do.
pub(super) async fn save(
    viewer: &Viewer,
    agent: &Agent,
    form: &Fields,
) -> Result<Option<(StatusCode, WakeForm)>, PageError> {
    let given = form.optional("secret");
    let secret = given.map_or_else(new_webhook_secret, SecretString::from);
    let typed = WakeTarget { url: form.text("url").into(), secret };
    match viewer.app.graft.check_wake(viewer.id, agent.id, &typed).await {
        Ok(checked) => viewer.app.graft.set_wake(checked).await?,
        Err(error) => {
            let (status, problem) = PageError::from(error).into_problem()?;
            return Ok(Some((status, WakeForm::Refused { url: form.text("url").to_owned(), problem })));
        }
    }
    viewer.app.wakes.look_again();
    Ok(given.is_none().then_some((StatusCode::CREATED, WakeForm::MadeSecret(typed.secret))))
}

pub(super) async fn test(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    let delivery = viewer.app.wakes.test(viewer.id, id).await?;
    let notice = if delivery.delivered { "The harness took the test message." } else { "The test message failed." };
    Ok(done(&format!("/agents/{id}/setup#wake"), notice))
}

pub(super) async fn remove(viewer: Viewer, At(id): At<AgentId>) -> Result<Response, PageError> {
    viewer.app.graft.remove_wake(viewer.id, id).await?;
    Ok(done(&format!("/agents/{id}/setup#wake"), "Waking is off."))
}

fn harness_side(harness: Harness, secret: &str) -> HarnessSide {
    match harness {
        Harness::Hermes => HarnessSide {
            usual_url: "http://127.0.0.1:8644/webhooks/graft",
            place: "Merge into ~/.hermes/config.yaml",
            text: format!(
                r#"platforms:
  webhook:
    enabled: true
    extra:
      host: 127.0.0.1
      routes:
        graft:
          secret: "{secret}"
          prompt: "{{data.text}}"
          deliver: telegram
"#
            ),
            advice: "Then restart the gateway, which needs the Python package aiohttp. “deliver” names the chat service \
                     whose home channel gets the agent’s report.",
        },
        Harness::OpenClaw => HarnessSide {
            usual_url: "http://127.0.0.1:18789/hooks/wake",
            place: "Merge into ~/.openclaw/openclaw.json",
            text: format!("{{\n  \"hooks\": {{ \"enabled\": true, \"token\": \"{secret}\" }}\n}}\n"),
            advice: "Then restart the gateway. If it has a hooks token already, enter that one as the secret.",
        },
        Harness::Other => HarnessSide {
            usual_url: "",
            place: "Your receiver’s signing secret",
            text: secret.to_owned(),
            advice: "Graft posts JSON, signed as Standard Webhooks. Give the agent its “data.text”.",
        },
    }
}

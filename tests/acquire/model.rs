//! A model's server that follows a script, and is strict about each provider's wire format.

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tokio::sync::{Mutex, mpsc};

use crate::support::*;

const KEY: &str = "sk-model-key-0123456789";

#[derive(Clone, Copy)]
pub(super) enum Provider {
    OpenAi,
    Anthropic,
}

pub(super) enum Answer {
    Text(String),
    CutOff(String),
    Status(u16),
    /// This whole body, with status 200.
    Body(Value),
}

/// A request waits until the script has an answer for it.
pub(super) struct ScriptedModel {
    provider: Provider,
    server: Vendor,
    script: mpsc::UnboundedSender<Answer>,
}

impl ScriptedModel {
    pub(super) async fn start(provider: Provider) -> Self {
        let (server, (script, answers)) = (Vendor::start().await, mpsc::unbounded_channel());
        let answers = Arc::new(Mutex::new(answers));
        let path = match provider {
            Provider::OpenAi => "/v1/chat/completions",
            Provider::Anthropic => "/v1/messages",
        };
        server.on_async("POST", path, move |request| {
            let answers = Arc::clone(&answers);
            async move {
                if !provider.accepts(&request) {
                    return (StatusCode::BAD_REQUEST, "not this provider's format").into_response();
                }
                provider.response(answers.lock().await.recv().await.unwrap_or(Answer::Status(500)))
            }
        });
        Self { provider, server, script }
    }

    pub(super) fn settings(&self) -> ServerBuilder {
        // Each as that provider's own clients write it.
        let (provider, path) = match self.provider {
            Provider::OpenAi => ("openai", "/v1"),
            Provider::Anthropic => ("Anthropic", ""),
        };
        Server::builder()
            .env("GRAFT_MODEL_PROVIDER", provider)
            .env("GRAFT_MODEL_BASE_URL", format!("{}{path}", self.server.url))
            .env("GRAFT_MODEL_API_KEY", KEY)
            .env("GRAFT_MODEL_AUTHORING", "scripted-1")
    }

    pub(super) fn answer(&self, answer: Answer) {
        self.script.send(answer).unwrap();
    }

    /// Answers with a tool whose function has this body.
    pub(super) fn write(&self, name: &str, body: &str) {
        self.answer(Answer::Text(draft(name, body)));
    }

    /// The body of each request so far.
    pub(super) fn prompts(&self) -> Vec<String> {
        self.server.requests().iter().map(|request| String::from_utf8_lossy(&request.body).into_owned()).collect()
    }

    pub(super) async fn asked(&self, times: usize) {
        eventually("a question to the model", async || (self.prompts().len() >= times).then_some(())).await;
    }
}

pub(super) fn draft(name: &str, body: &str) -> String {
    let schema = json!({ "type": "object", "properties": { "title": { "type": "string" } } });
    let header =
        json!({ "name": name, "description": "Does it.", "inputSchema": schema, "testInput": { "title": "Test" } });
    format!(
        "Here it is.\n```json\n{header}\n```\n```ts\nexport default async function (input: Input, ctx: Context) {{\n  {body}\n}}\n```"
    )
}

impl Provider {
    fn accepts(self, request: &Recorded) -> bool {
        let body = request.json();
        let roles: Vec<_> = body["messages"].as_array().unwrap().iter().map(|message| text(&message["role"])).collect();
        let take_turns = |roles: &[String]| {
            roles.len() % 2 == 1 && roles.iter().zip(["user", "assistant"].iter().cycle()).all(|(a, b)| a == b)
        };
        let fits = match self {
            Self::OpenAi => {
                request.header("authorization") == Some(&format!("Bearer {KEY}"))
                    && roles[0] == "system"
                    && take_turns(&roles[1..])
            }
            Self::Anthropic => {
                request.header("x-api-key") == Some(KEY)
                    && request.header("anthropic-version").is_some()
                    && body["max_tokens"].is_u64()
                    && !body["system"].is_null()
                    && take_turns(&roles)
            }
        };
        fits && body["model"] == "scripted-1" && body.get("tools").is_none()
    }

    /// Each reply costs 1,000 tokens in and 100 out.
    fn response(self, answer: Answer) -> Response {
        let (text, whole) = match answer {
            Answer::Text(text) => (text, true),
            Answer::CutOff(text) => (text, false),
            Answer::Body(body) => return Json(body).into_response(),
            Answer::Status(status) => {
                let error = json!({ "type": "error", "error": { "type": "api_error", "message": "Not now." } });
                return (StatusCode::from_u16(status).unwrap(), [("retry-after", "1")], Json(error)).into_response();
            }
        };
        Json(match self {
            Self::OpenAi => json!({
                "id": "chatcmpl-1", "object": "chat.completion", "model": "scripted-1",
                "choices": [{
                    "index": 0,
                    "message": { "role": "assistant", "content": text },
                    "finish_reason": if whole { "stop" } else { "length" },
                }],
                "usage": { "prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100 },
            }),
            Self::Anthropic => json!({
                "id": "msg_1", "type": "message", "role": "assistant", "model": "scripted-1",
                "content": [{ "type": "text", "text": text }],
                "stop_reason": if whole { "end_turn" } else { "max_tokens" },
                "usage": { "input_tokens": 1000, "output_tokens": 100 },
            }),
        })
        .into_response()
    }
}

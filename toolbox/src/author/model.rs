//! The model's client: one question, asked again with back-off after a temporary failure.

use std::str::FromStr;
use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ChatResponse, ReasoningEffort, StopReason};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget, webc};
use graft_domain::{Step, StepKind, TokenUse};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::text::line;

const MAX_REPLY_TOKENS: u32 = 8_192;
/// A model that reasons can spend the limit above before it writes a word. A small server refuses this much at once.
const MAX_TOKENS_WITH_REASONING: u32 = 32_768;
const MAX_REPLY_BYTES: usize = 100_000;
/// This leaves enough time for a local model on a CPU.
const TIMEOUT: Duration = Duration::from_secs(300);
const TRIES: u32 = 5;
/// A request that timed out may still be billed, so it is retried fewer times.
const TRIES_WITH_TIMEOUTS: u32 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The wire format of a model's server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// Chat Completions, which local servers speak too.
    OpenAi,
    Anthropic,
}

impl FromStr for Provider {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "openai" => Ok(Self::OpenAi),
            "anthropic" => Ok(Self::Anthropic),
            _ => Err("it must be `openai` or `anthropic`"),
        }
    }
}

/// Which model writes tools, and how to reach it.
#[derive(Clone, Debug)]
pub struct ModelConfig {
    pub provider: Provider,
    /// Absent for the provider's own service.
    pub base_url: Option<Url>,
    /// A local server may need none.
    pub api_key: Option<SecretString>,
    pub name: String,
    pub upstream_proxy: Option<Url>,
}

/// A model. Clones share its connections.
#[derive(Clone)]
pub struct Model {
    client: genai::Client,
    config: ModelConfig,
    /// The first pause between tries. Each later one is twice as long.
    pause: Duration,
    timeout: Duration,
}

/// Why the model gave no reply. It never holds the key.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(String);

impl Model {
    /// Builds the client without sending a request.
    pub fn new(config: ModelConfig) -> Result<Self, ModelError> {
        let unusable =
            |cause: &dyn std::error::Error| ModelError(format!("The model's client cannot be made: {cause}"));
        // A redirect would carry Anthropic's key header to another host.
        let mut http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        if let Some(url) = &config.upstream_proxy {
            let proxy = reqwest::Proxy::all(url.as_str()).map_err(|error| unusable(&error.without_url()))?;
            http = http.proxy(proxy.no_proxy(reqwest::NoProxy::from_string("localhost,127.0.0.0/8,::1")));
        }
        let http = http.connect_timeout(Duration::from_secs(20)).build().map_err(|error| unusable(&error))?;
        let client = genai::Client::builder().with_reqwest(http).build().map_err(|error| unusable(&error))?;
        Ok(Self { client, config, pause: Duration::from_secs(1), timeout: TIMEOUT })
    }

    /// The name that its server knows it by.
    pub fn name(&self) -> &str {
        &self.config.name
    }

    #[cfg(test)]
    pub(super) fn hurried(self, timeout: Duration) -> Self {
        Self { pause: Duration::from_millis(1), timeout, ..self }
    }

    /// The model's next reply to the conversation in `steps`.
    pub(super) async fn reply(&self, system: &str, steps: &[Step]) -> Result<Step, ModelError> {
        let first = self.reply_within(MAX_REPLY_TOKENS, system, steps).await?;
        if first.kind != StepKind::CutOffReply || !first.text.trim().is_empty() {
            return Ok(first);
        }
        let second = self.reply_within(MAX_TOKENS_WITH_REASONING, system, steps).await?;
        // The first question counts as output, since the largest input stands for the size of the next question.
        Ok(Step { tokens: TokenUse { output: second.tokens.output + first.tokens.total(), ..second.tokens }, ..second })
    }

    async fn reply_within(&self, tokens: u32, system: &str, steps: &[Step]) -> Result<Step, ModelError> {
        let request = ChatRequest::new(steps.iter().filter_map(message).collect()).with_system(system);
        let mut options = ChatOptions::default().with_max_tokens(tokens).with_capture_raw_body(true);
        if self.config.provider == Provider::OpenAi {
            // Without an effort, the client takes one from a name such as `qwen3-max`, and cuts the name. It does not
            // send an effort of this kind.
            options = options.with_reasoning_effort(ReasoningEffort::Budget(0));
        }
        let mut tries = 0;
        let mut timeouts = 0;
        loop {
            tries += 1;
            let asked = self.client.exec_chat(self.target(), request.clone(), Some(&options));
            let setback = match tokio::time::timeout(self.timeout, asked).await {
                Ok(Ok(response)) => match response.captured_raw_body.as_ref().and_then(|body| self.setback_in(body)) {
                    Some(setback) => setback,
                    None => return Ok(self.step(&response, estimate_tokens(system, steps))),
                },
                Ok(Err(error)) => self.setback(&error),
                Err(_) => {
                    timeouts += 1;
                    let what = format!("did not answer within {} s", self.timeout.as_secs());
                    Setback { what, may_pass: timeouts < TRIES_WITH_TIMEOUTS, retry_after: None }
                }
            };
            if !setback.may_pass || tries == TRIES {
                let tried = if tries > 1 { format!(" Graft tried {tries} times.") } else { String::new() };
                return Err(ModelError(format!("The model's server {}.{tried}", setback.what.trim_end_matches('.'))));
            }
            let pause = self.pause * (1 << (tries - 1));
            tokio::time::sleep(pause.max(setback.retry_after.unwrap_or_default()).min(LONGEST_PAUSE)).await;
        }
    }

    fn target(&self) -> ServiceTarget {
        let (kind, usual) = match self.config.provider {
            Provider::OpenAi => (AdapterKind::OpenAI, "https://api.openai.com/v1/"),
            Provider::Anthropic => (AdapterKind::Anthropic, "https://api.anthropic.com/v1/"),
        };
        let base =
            self.config.base_url.as_ref().map_or_else(|| usual.into(), |url| api_root(url, self.config.provider));
        // The client library requires a key, and a server that needs none ignores it.
        let key = self.config.api_key.as_ref().map_or("none", ExposeSecret::expose_secret);
        let model = ModelIden::new(kind, self.config.name.clone());
        ServiceTarget { endpoint: Endpoint::from_owned(base), auth: AuthData::from_single(key), model }
    }

    fn step(&self, response: &ChatResponse, estimated_input: u64) -> Step {
        let mut text = self.without_key(&response.texts().join("\n"));
        let counted = |count: Option<i32>| count.and_then(|count| u64::try_from(count).ok()).filter(|&count| count > 0);
        let tokens = TokenUse {
            input: counted(response.usage.prompt_tokens).unwrap_or(estimated_input),
            output: counted(response.usage.completion_tokens).unwrap_or(text.len() as u64 / 3),
        };
        let cut_off =
            response.stop_reason.as_ref().is_some_and(StopReason::is_max_tokens) || text.len() > MAX_REPLY_BYTES;
        text.truncate(text.floor_char_boundary(MAX_REPLY_BYTES));
        Step { kind: if cut_off { StepKind::CutOffReply } else { StepKind::Reply }, text, tokens }
    }

    fn setback(&self, error: &genai::Error) -> Setback {
        if let genai::Error::ChatResponseGeneration { response_body, .. } = error
            && let Some(setback) = self.setback_in(response_body)
        {
            return setback;
        }
        let passing = |what: &str| Setback { what: what.into(), may_pass: true, retry_after: None };
        match error {
            genai::Error::WebModelCall {
                webc_error: webc::Error::ResponseFailedStatus { status, body, headers },
                ..
            } => {
                let advice = match status.as_u16() {
                    401 | 403 => " (check GRAFT_MODEL_API_KEY)",
                    300..=399 | 404 => " (check GRAFT_MODEL_BASE_URL and GRAFT_MODEL_AUTHORING)",
                    _ => "",
                };
                // OpenAI quotes a part of the key that it refused.
                let said = if status.as_u16() == 401 { String::new() } else { line(&self.without_key(body), 400) };
                let seconds = headers.get("retry-after").and_then(|value| value.to_str().ok()?.trim().parse().ok());
                Setback {
                    what: format!("answered {status}{advice}{}{said}", if said.is_empty() { "" } else { ": " }),
                    may_pass: status.is_server_error() || matches!(status.as_u16(), 408 | 429),
                    retry_after: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                }
            }
            genai::Error::WebModelCall { webc_error: webc::Error::Reqwest(_), .. } => {
                passing("could not be reached, or dropped the connection (check GRAFT_MODEL_BASE_URL)")
            }
            _ => {
                passing("sent something that is not a chat reply (check GRAFT_MODEL_PROVIDER and GRAFT_MODEL_BASE_URL)")
            }
        }
    }

    /// The error or refusal in a reply with status 200, which the client library would give as a reply with no module.
    fn setback_in(&self, body: &serde_json::Value) -> Option<Setback> {
        let choice = &body["choices"][0];
        let words = |value: &serde_json::Value| {
            value.as_str().filter(|text| !text.trim().is_empty()).map(|text| line(&self.without_key(text), 400))
        };
        for error in [&body["error"], &choice["error"]] {
            if let Some(said) = words(&error["message"]).or_else(|| words(error)) {
                let may_pass = matches!(error["code"].as_u64(), Some(408 | 429 | 500..=599));
                return Some(Setback { what: format!("reported an error: {said}"), may_pass, retry_after: None });
            }
        }
        let is_filtered = choice["finish_reason"] == "content_filter" || body["stop_reason"] == "refusal";
        let filtered =
            || words(&body["content"][0]["text"]).unwrap_or_else(|| "its content filter ended the reply".into());
        let said = words(&choice["message"]["refusal"]).or_else(|| is_filtered.then(filtered))?;
        Some(Setback { what: format!("refused: {said}"), may_pass: false, retry_after: None })
    }

    fn without_key(&self, text: &str) -> String {
        // A local server's key is often a word such as `ollama`, which is no secret and may occur in code.
        let key = self.config.api_key.as_ref().map(ExposeSecret::expose_secret).filter(|key| key.len() >= 12);
        key.map_or_else(|| text.into(), |key| text.replace(key, "[redacted]"))
    }
}

struct Setback {
    what: String,
    may_pass: bool,
    retry_after: Option<Duration>,
}

/// About how many tokens a question takes. Code and JSON run near three bytes to a token.
pub(super) fn estimate_tokens(system: &str, steps: &[Step]) -> u64 {
    let sent = steps.iter().filter(|step| step.kind != StepKind::Progress);
    (system.len() + sent.map(|step| step.text.len()).sum::<usize>()) as u64 / 3
}

fn message(step: &Step) -> Option<ChatMessage> {
    match step.kind {
        StepKind::Progress => None,
        StepKind::Docs | StepKind::Feedback => Some(ChatMessage::user(step.text.clone())),
        // Anthropic refuses an empty turn.
        _ if step.text.trim().is_empty() => Some(ChatMessage::assistant("(nothing)")),
        StepKind::Reply | StepKind::CutOffReply => Some(ChatMessage::assistant(step.text.clone())),
    }
}

/// The API's base URL. The setting may give that URL, only the server, or the full endpoint.
fn api_root(url: &Url, provider: Provider) -> String {
    let path = url.path().trim_end_matches('/');
    let path = path.strip_suffix("/chat/completions").or_else(|| path.strip_suffix("/messages")).unwrap_or(path);
    let lacks_version = path.is_empty() || (provider == Provider::Anthropic && !path.ends_with("/v1"));
    let mut root = url.clone();
    root.set_path(&format!("{path}{}/", if lacks_version { "/v1" } else { "" }));
    root.into()
}

//! Graft's project at Pipedream.

use graft_domain::Timestamp;
use secrecy::SecretString;
use tokio::sync::Mutex;
use url::Url;

use crate::mask::Mask;

/// The `GRAFT_PIPEDREAM_*` settings.
#[derive(Clone, Debug)]
pub struct PipedreamConfig {
    pub client_id: String,
    pub client_secret: SecretString,
    pub project_id: String,
    /// `development` or `production`.
    pub environment: String,
    pub api_url: Option<Url>,
}

/// The checked settings, with the access token that they were last exchanged for.
pub(crate) struct Project {
    pub(super) config: PipedreamConfig,
    pub(super) base: Url,
    /// The project's access token and when to stop using it. Callers queue here, so one fetch serves them all.
    pub(super) token: Mutex<Option<(SecretString, Mask, Timestamp)>>,
}

impl Project {
    pub fn new(mut config: PipedreamConfig) -> Result<Self, String> {
        config.environment = config.environment.trim().to_ascii_lowercase();
        if !matches!(config.environment.as_str(), "development" | "production") {
            return Err("GRAFT_PIPEDREAM_ENVIRONMENT must be development or production".to_owned());
        }
        let base = config.api_url.clone().or_else(|| Url::parse("https://api.pipedream.com").ok());
        let base = base.filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or("GRAFT_PIPEDREAM_API_URL must be an http:// or https:// URL")?;
        Ok(Self { config, base, token: Mutex::default() })
    }
}

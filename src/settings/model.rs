//! The model that writes tools.

use graft_toolbox::author::{ModelConfig, Provider};
use secrecy::ExposeSecret as _;

use super::{Setting, Source, web_url};
use crate::error::Result;

const PROVIDER: Setting = Setting::new("GRAFT_MODEL_PROVIDER", "NAME", "openai (any compatible server) or anthropic");
const AUTHORING: Setting = Setting::new("GRAFT_MODEL_AUTHORING", "MODEL", "The model that writes tools");
const BASE_URL: Setting = Setting::new("GRAFT_MODEL_BASE_URL", "URL", "The model's server [default: the provider's]");
const API_KEY: Setting = Setting::secret("GRAFT_MODEL_API_KEY", "The key for the model's server");

pub(super) const SETTINGS: &[Setting] = &[PROVIDER, AUTHORING, BASE_URL, API_KEY];

/// `None` if none of its settings is set. The caller adds the upstream proxy.
pub fn read(source: &Source) -> Result<Option<ModelConfig>> {
    source.group(&[PROVIDER, AUTHORING], &[BASE_URL, API_KEY])?;
    let (Some(provider), Some(name)) = (source.parse::<Provider>(PROVIDER)?, source.text(AUTHORING)?) else {
        return Ok(None);
    };
    let base_url = source.read(BASE_URL, web_url)?;
    let api_key = source.secret(API_KEY)?;
    let key = API_KEY.variable;
    let url = BASE_URL.variable;
    match &api_key {
        None if base_url.is_none() => {
            Err(format!("{} also needs {key}, or {url} for a server that takes no key", PROVIDER.variable).into())
        }
        Some(text) if !text.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(format!("{key} holds a space or a character that is not ASCII").into())
        }
        _ => Ok(Some(ModelConfig { provider, base_url, api_key, name, upstream_proxy: None })),
    }
}

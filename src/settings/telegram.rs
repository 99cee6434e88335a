//! Where the Telegram Bot API is.

use graft_adapters::telegram::ApiConfig;
use url::Url;

use super::{Setting, Source, web_url};
use crate::error::Result;

const API_URL: Setting = Setting::new("GRAFT_TELEGRAM_API_URL", "URL", "Another server of the Telegram Bot API");

pub(super) const SETTINGS: &[Setting] = &[API_URL];

pub fn read(source: &Source, upstream_proxy: Option<Url>) -> Result<ApiConfig> {
    Ok(ApiConfig { url: source.read(API_URL, web_url)?, upstream_proxy })
}

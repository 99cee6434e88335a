//! What the commands that call a server read. The server reads none of it.

use super::Setting;

pub const URL: Setting = Setting::new("GRAFT_URL", "URL", "The server");
pub const TOKEN: Setting = Setting::secret("GRAFT_TOKEN", "An operator token");
pub const AGENT_TOKEN: Setting = Setting::secret("GRAFT_AGENT_TOKEN", "The agent's token, for `graft mcp`");
pub const CONFIG_DIR: Setting = Setting::new("GRAFT_CONFIG_DIR", "FOLDER", "Where `graft login` keeps its token");

pub(super) const SETTINGS: &[Setting] = &[URL, TOKEN, AGENT_TOKEN, CONFIG_DIR];

//! `graft doctor`: looks for the usual mistakes in a set-up, and says how to mend each.
//!
//! Each check gives findings and never an error, so that one which cannot be made does not hide the others.

mod channels;
mod finding;
mod harnesses;
mod os_user;
mod probe;
mod public_url;
mod report;
mod server;
mod session;

use clap::{Args, ValueEnum as _};
use url::Url;

use self::finding::{Check, Finding};
use self::server::{Health, NoHealth};
use self::session::Session;
use super::login::{self, Login};
use super::setup::{HarnessName, HarnessSettings};
use crate::error::Result;
use crate::output::with_progress;
use crate::settings::client::TOKEN;

#[derive(Args)]
pub struct Doctor {
    /// Check only this harness, which then has to be set up [default: each that has a settings file]
    #[arg(ignore_case = true)]
    harness: Option<HarnessName>,
    #[command(flatten)]
    login: Login,
    /// The server's data folder [default: GRAFT_DATA_DIR, or the usual places]
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<String>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(doctor: Doctor) -> Result {
    let names = doctor.harness.as_ref().map_or(HarnessName::value_variants(), std::slice::from_ref);
    let settings: Vec<_> = names.iter().copied().map(HarnessSettings::read).collect();
    let (server, health) = with_progress("Waiting for Graft", find_server(&doctor.login, &settings)).await?;
    let (session, signed_in) = Session::open(&doctor.login, &server, health.is_ok()).await;
    let is_owners_choice = server == doctor.login.server_despite_damage()?;
    let target = harnesses::Target { url: &server, is_up: health.is_ok(), is_owners_choice };

    let checks = async {
        let (channels, harnesses) = tokio::join!(
            channels::check(session.as_ref()),
            harnesses::check(&settings, doctor.harness.is_some(), target)
        );
        let addresses = match health {
            Ok(_) => public_url::check(&server, session.as_ref(), channels.has_working_bot).await,
            Err(_) => [Check::new("public-url"), Check::new("links")].map(Check::needs_server).into(),
        };
        let exposure = os_user::check(&settings, doctor.data_dir.as_deref(), &server);
        let channels = if health.is_ok() { channels.findings } else { channels::without_server() };
        [server::check(&server, &health), vec![signed_in], addresses, harnesses, exposure, channels]
    };
    let findings: Vec<Finding> = with_progress("Checking", checks).await.into_iter().flatten().collect();
    if let Some(session) = session {
        session.close().await;
    }
    report::print(&findings, doctor.json)
}

/// `graft setup` leaves no login, so a harness's entry is often the only record of the server's address. An agent can
/// write to that file, so it never chooses where a password or an operator token goes.
async fn find_server(
    login: &Login,
    settings: &[HarnessSettings],
) -> Result<(Url, std::result::Result<Health, NoHealth>)> {
    let has_credential = login.has_email() || login::saved_file().is_some() || TOKEN.in_environment()?.is_some();
    let mut addresses = Vec::new();
    if !has_credential && !login.names_server()? {
        let endpoints = settings.iter().filter_map(HarnessSettings::endpoint);
        addresses.extend(endpoints.filter_map(|endpoint| login::server_url(endpoint.url.as_str()).ok()));
    }
    addresses.push(login.server_despite_damage()?);
    addresses.dedup();
    let mut first_failure = None;
    for address in addresses {
        match Health::ask(&address).await {
            Ok(health) => return Ok((address, Ok(health))),
            failure => first_failure = first_failure.or(Some((address, failure))),
        }
    }
    Ok(first_failure.ok_or("there is no address to try")?)
}

//! The conformance kit: it takes an adapter through what every channel must handle, on a real Graft of its own.
//!
//! An author implements [`FarEnd`], which stands for the person at the other end of the channel, and runs [`Kit`].

mod command;
mod far_end;
mod front;
mod scenarios;
mod stage;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub use self::command::RemoteCommand;
pub use self::far_end::{FarEnd, Profile, Seen};
pub use self::stage::{Raised, Stage};
use crate::adapter::ChannelError;
use crate::kit::scenarios::{SCENARIOS, Trial};

/// How the kit runs.
#[derive(Clone, Debug)]
pub struct Kit {
    /// The `graft` binary, whose workers run the kit's tool.
    pub program: PathBuf,
    pub profile: Profile,
    /// How long each step may take.
    pub patience: Duration,
}

impl Kit {
    /// A kit whose steps may take a minute each.
    pub fn new(program: impl Into<PathBuf>, profile: Profile) -> Self {
        Self { program: program.into(), profile, patience: Duration::from_secs(60) }
    }

    /// Runs every scenario of the profile. It returns an error only if the kit's own Graft cannot be set up.
    pub async fn run(&self, far_end: impl FarEnd) -> Result<Report, ChannelError> {
        self.run_reporting(far_end, |_| ()).await
    }

    /// Works like [`Self::run`], and also reports each finding as it is made.
    pub async fn run_reporting(
        &self,
        mut far_end: impl FarEnd,
        each: impl Fn(&Finding),
    ) -> Result<Report, ChannelError> {
        let stage = Stage::set(&self.program).await?;
        far_end.attach(&stage).await?;
        let mut trial = Trial { profile: self.profile, patience: self.patience, stage, far_end };
        let mut findings = Vec::new();
        for &(scenario, name, needs) in SCENARIOS {
            if needs == Profile::Notifies || self.profile == Profile::Answers {
                let finding = Finding { name, fault: trial.run(scenario).await.err().map(|fault| fault.to_string()) };
                each(&finding);
                // If the first scenario saw no offer, each later one would only time out.
                let hopeless = findings.is_empty() && finding.fault.is_some();
                findings.push(finding);
                if hopeless {
                    break;
                }
            }
        }
        trial.stage.graft().drain().await;
        Ok(Report(findings))
    }
}

/// The findings, in the order of the scenarios.
#[derive(Clone, Debug)]
pub struct Report(pub Vec<Finding>);

/// How one scenario went.
#[derive(Clone, Debug)]
pub struct Finding {
    pub name: &'static str,
    pub fault: Option<String>,
}

impl Report {
    pub fn passed(&self) -> bool {
        self.0.iter().all(|finding| finding.fault.is_none())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|finding| writeln!(f, "{finding}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fault {
            None => write!(f, "ok      {}", self.name),
            Some(fault) => write!(f, "FAILED  {}: {fault}", self.name),
        }
    }
}

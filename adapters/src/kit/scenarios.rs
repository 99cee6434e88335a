//! The scenarios that the kit takes an adapter through.

use std::time::Duration;

use graft_domain::AskState;
use tokio::time::{Instant, sleep};

use super::far_end::{FarEnd, Profile, Seen};
use super::stage::{AskToRaise, ELSEWHERE, Raised, Stage};
use crate::adapter::ChannelError;

#[derive(Clone, Copy)]
pub(super) enum Scenario {
    Offer,
    Yes,
    No,
    Repeated,
    Elsewhere,
    Kind,
    Stranger,
    Down,
    Restart,
    Expiry,
}

/// Each scenario is listed with the least profile that it applies to. Expiry is last, since it moves the clock.
pub(super) const SCENARIOS: &[(Scenario, &str, Profile)] = &[
    (Scenario::Offer, "an ask is shown, and nothing answers it but a person", Profile::Notifies),
    (Scenario::Yes, "a yes is recorded and releases the call", Profile::Answers),
    (Scenario::No, "a no is recorded", Profile::Answers),
    (Scenario::Repeated, "a repeated answer changes nothing", Profile::Answers),
    (
        Scenario::Elsewhere,
        "an ask settled elsewhere is taken down, and a late answer changes nothing",
        Profile::Notifies,
    ),
    (Scenario::Kind, "a kind that only the console answers stays open", Profile::Answers),
    (Scenario::Stranger, "another person's ask is neither shown nor answered", Profile::Notifies),
    (Scenario::Down, "a channel that was down catches up", Profile::Notifies),
    (Scenario::Restart, "asks outlive a restart", Profile::Notifies),
    (Scenario::Expiry, "an expired ask is taken down", Profile::Notifies),
];

pub(super) struct Trial<F> {
    pub(super) profile: Profile,
    pub(super) patience: Duration,
    pub(super) stage: Stage,
    pub(super) far_end: F,
}

type StepResult<T = ()> = Result<T, ChannelError>;

impl<F: FarEnd> Trial<F> {
    pub(super) async fn run(&mut self, scenario: Scenario) -> StepResult {
        match scenario {
            Scenario::Offer => self.offer().await,
            Scenario::Yes => self.yes().await,
            Scenario::No => self.shown_and_answered(false).await.map(drop),
            Scenario::Repeated => self.repeated().await,
            Scenario::Elsewhere => self.elsewhere().await,
            Scenario::Kind => self.kind().await,
            Scenario::Stranger => self.stranger().await,
            Scenario::Down => self.down().await,
            Scenario::Restart => self.restart().await,
            Scenario::Expiry => self.expiry().await,
        }
    }

    async fn offer(&mut self) -> StepResult {
        let first = self.shown().await?;
        self.shown().await?;
        self.still(&first, AskState::Open).await
    }

    async fn yes(&mut self) -> StepResult {
        let before = self.stage.writes();
        let deadline = self.deadline();
        self.shown_and_answered(true).await?;
        while self.stage.writes() == before {
            pause(deadline, || "the waiting call did not run".to_owned()).await?;
        }
        Ok(())
    }

    async fn repeated(&mut self) -> StepResult {
        let raised = self.shown_and_answered(true).await?;
        self.press_in_vain(&raised, false, AskState::Approved).await
    }

    async fn elsewhere(&mut self) -> StepResult {
        let raised = self.shown().await?;
        self.stage.decline_in_console(&raised).await?;
        self.comes_to_see(&raised, Seen::Settled).await?;
        self.press_in_vain(&raised, true, AskState::Declined).await
    }

    async fn kind(&mut self) -> StepResult {
        let raised = self.stage.raise(AskToRaise::Credential).await?;
        self.far_end.call(&self.stage, &raised).await?;
        self.press_in_vain(&raised, false, AskState::Open).await
    }

    async fn stranger(&mut self) -> StepResult {
        let raised = self.stage.raise(AskToRaise::StrangersRun).await?;
        self.shown().await?;
        if self.far_end.sees(raised.ask.id).await != Seen::Nothing {
            return Err("it was shown: check whose an ask is in `applies`".into());
        }
        self.press_in_vain(&raised, true, AskState::Open).await
    }

    async fn down(&mut self) -> StepResult {
        let earlier = self.shown().await?;
        self.set_down(true).await?;
        let meanwhile = async {
            self.stage.decline_in_console(&earlier).await?;
            self.stage.raise(AskToRaise::Run).await
        };
        let meanwhile = meanwhile.await;
        // This pause is long enough for the adapter to try to deliver the ask, and fail.
        sleep(Duration::from_millis(300)).await;
        self.set_down(false).await?;
        let meanwhile = meanwhile?;
        self.far_end.call(&self.stage, &earlier).await?;
        self.far_end.call(&self.stage, &meanwhile).await?;
        self.comes_to_see(&meanwhile, Seen::Open).await?;
        self.comes_to_see(&earlier, Seen::Settled).await?;
        self.answered(&meanwhile, true).await
    }

    async fn restart(&mut self) -> StepResult {
        let earlier = self.shown().await?;
        self.stage.restart(self.stage.graft().owner_handle().now()).await?;
        let unseen = self.stage.raise(AskToRaise::Run).await?;
        self.far_end.attach(&self.stage).await?;
        self.far_end.call(&self.stage, &earlier).await?;
        self.far_end.call(&self.stage, &unseen).await?;
        self.comes_to_see(&unseen, Seen::Open).await?;
        self.comes_to_see(&earlier, Seen::Open).await?;
        self.answered(&earlier, true).await
    }

    async fn expiry(&mut self) -> StepResult {
        let raised = self.shown().await?;
        self.stage.restart(raised.ask.expires_at - Duration::from_secs(2)).await?;
        self.far_end.attach(&self.stage).await?;
        self.far_end.call(&self.stage, &raised).await?;
        self.comes_to_see(&raised, Seen::Settled).await?;
        self.press_in_vain(&raised, true, AskState::Expired).await
    }

    /// Raises a new ask, and waits until the person sees it.
    async fn shown(&mut self) -> StepResult<Raised> {
        let raised = self.stage.raise(AskToRaise::Run).await?;
        self.far_end.call(&self.stage, &raised).await?;
        self.comes_to_see(&raised, Seen::Open).await?;
        Ok(raised)
    }

    async fn shown_and_answered(&mut self, allow: bool) -> StepResult<Raised> {
        let raised = self.shown().await?;
        self.answered(&raised, allow).await?;
        Ok(raised)
    }

    /// Answers as the person, if the profile allows it. Checks that this channel is recorded and the person sees the
    /// result.
    async fn answered(&mut self, raised: &Raised, allow: bool) -> StepResult {
        if self.profile == Profile::Notifies {
            return Ok(());
        }
        self.far_end.press(raised.ask.id, allow).await?;
        let deadline = self.deadline();
        while self.stage.ask(raised).await?.state == AskState::Open {
            pause(deadline, || "the answer was not recorded".to_owned()).await?;
        }
        self.still(raised, if allow { AskState::Approved } else { AskState::Declined }).await?;
        if self.stage.ask(raised).await?.settlement.and_then(|settled| settled.channel).as_deref() == Some(ELSEWHERE) {
            return Err("the answer was recorded as the console's".into());
        }
        self.comes_to_see(raised, Seen::Settled).await
    }

    /// Sends an answer that must change nothing. A valid answer follows, to show that the channel still works.
    async fn press_in_vain(&mut self, raised: &Raised, allow: bool, state: AskState) -> StepResult {
        if self.profile == Profile::Answers {
            self.far_end.press(raised.ask.id, allow).await?;
            self.shown_and_answered(true).await.map_err(|fault| format!("with the next ask, {fault}"))?;
        }
        self.still(raised, state).await
    }

    async fn still(&self, raised: &Raised, expected: AskState) -> StepResult {
        match self.stage.ask(raised).await?.state {
            state if state == expected => Ok(()),
            state => Err(format!("the ask is {state}, and should be {expected}").into()),
        }
    }

    async fn comes_to_see(&mut self, raised: &Raised, expected: Seen) -> StepResult {
        let deadline = self.deadline();
        loop {
            match self.far_end.sees(raised.ask.id).await {
                seen if seen == expected => return Ok(()),
                seen => pause(deadline, || format!("the person sees {seen:?}, and should see {expected:?}")).await?,
            }
        }
    }

    async fn set_down(&mut self, down: bool) -> StepResult {
        self.stage.front.set_down(down);
        self.far_end.set_down(down).await
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.patience
    }
}

async fn pause(deadline: Instant, fault: impl FnOnce() -> String) -> StepResult {
    if Instant::now() >= deadline {
        return Err(fault().into());
    }
    sleep(Duration::from_millis(20)).await;
    Ok(())
}

//! Signs a persona in once, hands its session to each run, and notices when that has ended.

use std::rc::Rc;

use serde_json::Value;

use super::{options::RunOptions, runner::Runner, sessions::GivenSession};
use crate::{
    driver::{Wait, read_dom},
    model::{Failure, Fallible, Mode, StepOutcome, StorageState, web_url, words},
    scenario::{Persona, PlannedStep, Scenario, session_secrets},
    steps::{Step, one_frame},
};

impl Runner<'_> {
    pub async fn sign_in(&mut self) -> Fallible {
        let Some(persona) = &self.scenario.persona else {
            return Ok(());
        };
        let slot = self
            .harness
            .sessions
            .slot(&persona.name, &self.scenario.sites);
        let mut slot = slot.lock().await;
        let is_reused = slot.is_some();
        let state = match &*slot {
            Some(known) => known.clone()?,
            None => slot
                .insert(Box::pin(self.take_sign_in_steps(persona)).await)
                .clone()?,
        };
        drop(slot);
        self.context.start_clock(self.scenario.timeout);
        self.context
            .in_time(self.context.page.load_session(&state))
            .await?;
        self.session = Some(GivenSession { state, is_reused });
        Ok(())
    }

    /// In a context of its own, with the API on, since a tool may be what signs in.
    async fn take_sign_in_steps(&self, persona: &Persona) -> Fallible<Rc<StorageState>> {
        let options = RunOptions::default();
        let mut runner = Runner::open(self.harness, self.scenario, Mode::Native, &options).await?;
        let steps = async {
            runner.take_all(&persona.sign_in).await?;
            runner.catch_up(Wait::ForAction).await?;
            require_sign_in_form_gone(&runner, persona).await?;
            runner
                .context
                .in_time(runner.context.page.save_session())
                .await
        };
        let state = steps.await;
        let calls = runner.calls(&[]);
        self.harness.secrets.add(
            runner
                .secrets(&calls)
                .into_iter()
                .chain(state.iter().flat_map(session_secrets)),
        );
        runner.close(state.is_ok()).await;
        state.map(Rc::new).map_err(|mut failure| {
            failure.message = format!("`{}` could not sign in: {}", persona.name, failure.message);
            failure.causes.push(format!("sign-in {}", persona.name));
            failure
        })
    }

    /// Forgets the session if there are signs that it has ended, and says whether it did. The run is then to be made again.
    pub async fn forget_ended_session(&self) -> bool {
        let Some((persona, given)) = self.scenario.persona.as_ref().zip(self.session.as_ref())
        else {
            return false;
        };
        if !self.has_lost_session().await {
            return false;
        }
        let slot = self
            .harness
            .sessions
            .slot(&persona.name, &self.scenario.sites);
        // Another run may have signed in again meanwhile.
        slot.lock().await.take_if(|known| {
            known
                .as_ref()
                .is_ok_and(|state| Rc::ptr_eq(state, &given.state))
        });
        true
    }

    /// A request was answered with 401, or the page asks for a password or is the sign-in page, unasked.
    pub async fn has_lost_session(&self) -> bool {
        let Some(persona) = self
            .scenario
            .persona
            .as_ref()
            .filter(|_| self.session.as_ref().is_some_and(|given| given.is_reused))
        else {
            return false;
        };
        let path = |url: &str| web_url(url).map(|url| url.path().trim_end_matches('/').to_owned());
        let opened = |step: &StepOutcome| {
            (step.step == "open").then(|| {
                step.summary
                    .split(['?', ' '])
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches('/')
                    .to_owned()
            })
        };
        let variables = self.context.variables();
        let sign_in_page = persona
            .sign_in
            .iter()
            .filter_map(PlannedStep::step)
            .find_map(|step| opened(&StepOutcome::new(step.key(), step.summary(&variables))));
        let asked: Vec<String> = self
            .steps
            .iter()
            .filter_map(opened)
            .map(|page| path(&page).unwrap_or(page))
            .collect();
        let (was_refused, landed, has_tools) = {
            let seen = self.context.page.observation();
            (
                seen.requests
                    .iter()
                    .any(|request| request.status == Some(401)),
                seen.top().and_then(|top| path(&top.frame.url)),
                seen.offers_tools(),
            )
        };
        let is_elsewhere = landed
            .as_ref()
            .is_some_and(|landed| !asked.contains(landed));
        let signs_out_itself =
            self.context.journal.borrow().calls.iter().any(|call| {
                !call.is_of_reader() && words::SIGNING_OUT.are_spelt_in(&call.tool.name)
            });
        !signs_out_itself
            && (was_refused
                || (is_elsewhere && landed == sign_in_page && landed.as_deref() != Some(""))
                || ((is_elsewhere || !has_tools) && self.asks_for_password().await))
    }

    pub async fn asks_for_password(&self) -> bool {
        let context = &self.context;
        context.start_clock(self.scenario.timeout);
        let read = async {
            read_dom(
                &*context.page,
                &one_frame(context, None).await?,
                "asksForPassword",
                Value::Null,
            )
            .await
        };
        // A page that cannot be asked gives no such sign.
        context.in_time(read).await.unwrap_or(false)
    }
}

/// Steps with no check at their end pass on a wrong password too.
async fn require_sign_in_form_gone(runner: &Runner<'_>, persona: &Persona) -> Fallible {
    let last = persona.sign_in.last();
    if last.and_then(PlannedStep::step).is_none_or(Step::is_check)
        || !runner.asks_for_password().await
    {
        return Ok(());
    }
    let mut failure = Failure::mismatch("after its steps, the page still asks for a password")
        .with_help("check the name and the password");
    failure.place = last.and_then(|step| step.place.clone());
    Err(failure)
}

pub fn session_ended_note(scenario: &Scenario) -> String {
    format!(
        "the session of `{}` had ended, so it signed in again",
        scenario.persona_name().unwrap_or_default()
    )
}

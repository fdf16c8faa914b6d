//! Signs a persona in once, hands its session to each run, and notices when that has ended.

use std::rc::Rc;

use serde_json::Value;

use super::{
    options::RunOptions,
    runner::Runner,
    sessions::{GivenSession, SignedIn},
};
use crate::{
    driver::{Wait, read_dom},
    model::{Failure, Fallible, Mode, Status, StorageState, fields_in, is_on_site, web_url},
    scenario::{Persona, PlannedStep, Scenario},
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
        let session = match &*slot {
            Some(known) => known.clone()?,
            None => slot
                .insert(Box::pin(self.take_sign_in_steps(persona)).await)
                .clone()?,
        };
        drop(slot);
        if session.can_be_copied {
            self.context.start_clock(self.scenario.timeout);
            self.context
                .in_time(self.context.page.load_session(&session.state))
                .await?;
        } else {
            Box::pin(self.take_all(&persona.sign_in)).await?;
            self.catch_up(Wait::ForAction).await?;
        }
        let is_reused = is_reused && session.can_be_copied;
        self.session = Some(GivenSession { session, is_reused });
        Ok(())
    }

    /// In a context of its own, with the API on, since a tool may be what signs in.
    async fn take_sign_in_steps(&self, persona: &Persona) -> Fallible<Rc<SignedIn>> {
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
        let session = steps.await.map(|state| runner.session_with(state));
        self.harness.secrets.add(self.scenario.secrets());
        self.harness
            .secrets
            .add(session.iter().flat_map(|session| session.secrets(&[])));
        self.harness
            .secrets
            .add(runner.secrets(&runner.calls(&[]), &[]));
        runner.close(Status::of(&session)).await;
        session.map(Rc::new).map_err(|mut failure| {
            failure.message = format!("`{}` could not sign in: {}", persona.name, failure.message);
            failure.causes.push(format!("sign-in {}", persona.name));
            failure
        })
    }

    /// What this run, which has signed in, can hand to later ones. Only the storage of the last origin is
    /// in `state`, and a database may hold what cannot be copied, such as a `CryptoKey`.
    fn session_with(&self, state: StorageState) -> SignedIn {
        let seen = self.context.page.observation();
        let sites = self.context.variables().sites.clone();
        let has_left_a_site = seen.documents.iter().any(|document| {
            document.frame.top
                && sites
                    .values()
                    .any(|site| is_on_site(&document.frame.url, site))
                && seen
                    .top()
                    .is_some_and(|top| top.frame.origin != document.frame.origin)
        });
        let has_lost_values = state
            .origins
            .iter()
            .flat_map(|origin| fields_in(&origin.session_and_databases))
            .any(|(key, value)| key == "isWhole" && value == false);
        SignedIn {
            tokens: seen.tokens.iter().cloned().collect(),
            can_be_copied: !has_left_a_site && !has_lost_values,
            state,
        }
    }

    /// Forgets the session if there are signs that it has ended, so that the next run signs in again.
    /// A status 401 is a weak sign, so this is asked only of a run that has failed.
    pub async fn forget_ended_session(&self) -> bool {
        let (Some(persona), Some(given)) = (&self.scenario.persona, &self.session) else {
            return false;
        };
        let was_refused = self
            .context
            .page
            .observation()
            .requests
            .iter()
            .any(|request| request.status == Some(401));
        if !(given.is_reused && (was_refused || self.was_sent_to_sign_in().await)) {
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
                .is_ok_and(|session| Rc::ptr_eq(session, &given.session))
        });
        true
    }

    /// Fails if the first page shows that a login from an earlier run or from a file no longer works.
    /// The run would otherwise go on as a guest under the persona's name.
    pub async fn require_signed_in(&self) -> Fallible {
        let is_reused = self.session.as_ref().is_some_and(|given| given.is_reused);
        let is_from_file =
            self.session.is_none() && self.scenario.environment.storage != StorageState::default();
        if is_reused && self.was_sent_to_sign_in().await {
            return Err(Failure::mismatch("the session has ended"));
        }
        if is_from_file && self.was_redirected() && self.asks_for_password().await {
            return Err(Failure::input(
                "the login in `storage_state` has ended: \
                 the site redirected to a page that asks for a password",
            )
            .with_help(
                "save the file again while signed in, \
                 or sign in with a persona's `setup` steps",
            ));
        }
        Ok(())
    }

    /// Whether the page is the one where the sign-in began, or asks for a password, though no step opened such a page.
    async fn was_sent_to_sign_in(&self) -> bool {
        let variables = self.context.variables();
        let sign_in_page = self
            .scenario
            .persona
            .iter()
            .flat_map(|persona| &persona.sign_in)
            .filter_map(PlannedStep::step)
            .find(|step| step.key() == "open")
            .map(|step| opened_path(&step.summary(&variables)))
            .filter(|path| !path.is_empty());
        let is_redirected = self.was_redirected();
        let has_tools = self.context.page.observation().offers_tools();
        (is_redirected && sign_in_page.is_some() && self.current_path() == sign_in_page)
            || ((is_redirected || !has_tools) && self.asks_for_password().await)
    }

    /// Whether the page is at a path that no step opened.
    fn was_redirected(&self) -> bool {
        let opens = || self.steps.iter().filter(|step| step.step == "open");
        self.current_path()
            .is_some_and(|path| opens().all(|step| opened_path(&step.summary) != path))
    }

    fn current_path(&self) -> Option<String> {
        Some(opened_path(
            web_url(&self.context.page.observation().top()?.frame.url)?.as_str(),
        ))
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

/// The path in an address or in the summary of an `open` step, with no slash at its end.
fn opened_path(written: &str) -> String {
    let address = written.split(['?', '#', ' ']).next().unwrap_or_default();
    web_url(address)
        .map_or(address.into(), |url| url.path().to_owned())
        .trim_end_matches('/')
        .into()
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

//! Turns what a runner has seen into calls with their effects, findings and coverage.

use std::collections::HashSet;

use super::{runner::Runner, weak_checks::Weakness};
use crate::{
    model::{
        CallRecord, Effects, Fallible, Finding, Mode, NameValue, Severity, Status, StorageChange,
        ToolCoverage, merge_coverage, web_url,
    },
    rules::{
        Deployment, REMOVED_API, Rule, WEAK_CHECK, explain_missing, findings_on_call,
        findings_on_load, no_tools, suspected_removed_api, throws,
    },
    scenario::secrets_of_state,
    secrets::{
        SHORTEST_TOKEN, Secret, credentials_in, tokens_in_address, tokens_in_cookie,
        tokens_in_storage,
    },
};

impl Runner<'_> {
    /// The cookies that a result or the page could have given away.
    pub async fn cookies(&self) -> Fallible<Vec<NameValue>> {
        let answered = self
            .context
            .journal
            .borrow()
            .calls
            .iter()
            .rfind(|call| call.result().is_some())
            .map(|call| call.tool.frame.url.clone());
        let top = self
            .context
            .page
            .observation()
            .top()
            .map(|top| top.frame.url.clone());
        let Some(url) = answered.or(top).filter(|url| web_url(url).is_some()) else {
            return Ok(Vec::new());
        };
        self.context.start_clock(self.scenario.timeout);
        self.context
            .in_time(self.context.page.cookies_for(&url))
            .await
    }

    /// Each call so far, with what it did and what its result gave away.
    pub fn calls(&self, cookies: &[NameValue]) -> Vec<CallRecord> {
        let mut calls = self.context.journal.borrow().calls.clone();
        let (journal, observation) = (
            self.context.journal.borrow(),
            self.context.page.observation(),
        );
        for call in &mut calls {
            let noted = std::mem::take(&mut call.effects);
            call.effects = journal.effects(call.step..=call.last_step, &observation.requests);
            // What was noted with the call has no reading of the page.
            let page = call.effects.page.clone();
            call.effects.append(Effects { page, ..noted });
            call.effects.ignore(&self.options.idle_effects);
            call.effects
                .activity
                .errors
                .retain(|error| !self.scenario.ignores(error));
            call.secrets = given_away(call, cookies);
        }
        calls
    }

    pub fn call_findings(&self, calls: &[CallRecord], call: &CallRecord) -> Vec<Finding> {
        let explores = |rule: &Rule| {
            self.options.explores
                || self
                    .scenario
                    .rules
                    .iter()
                    .any(|setting| setting.rule == rule.id)
        };
        findings_on_call(call, calls, &self.context.page.observation(), &explores)
    }

    /// All that must be masked in what this run reports. A value keeps the first label that it gets.
    pub fn secrets(&self, calls: &[CallRecord], cookies: &[NameValue]) -> Vec<Secret> {
        let sent = Vec::from_iter(self.context.page.observation().tokens.clone());
        let mut secrets = self.scenario.secrets();
        secrets.extend(secrets_of_state(&self.scenario.environment.storage, &sent));
        if let Some(given) = &self.session {
            secrets.extend(given.session.secrets(&sent));
        }
        secrets.extend(
            self.options
                .model
                .as_ref()
                .and_then(|model| model.secret.clone()),
        );
        let met = self.tokens_met(calls, cookies, &sent);
        secrets.extend(
            met.iter()
                .chain(&sent)
                .map(|token| Secret::new(token, "[secret]")),
        );
        let mut seen = HashSet::new();
        secrets.retain(|secret| seen.insert(secret.value.clone()));
        secrets
    }

    /// The credentials in the run's results, cookies, storage and request bodies.
    fn tokens_met(
        &self,
        calls: &[CallRecord],
        cookies: &[NameValue],
        sent: &[String],
    ) -> Vec<String> {
        let mut named: Vec<(String, String)> =
            calls.iter().flat_map(|call| call.secrets.clone()).collect();
        for request in &self.context.page.observation().requests {
            named.extend(request.body_value().iter().flat_map(credentials_in));
        }
        for document in &self.context.page.observation().documents {
            named.extend(tokens_in_address(&document.frame.url));
        }
        let mut tokens: Vec<String> = named.into_iter().map(|(_, token)| token).collect();
        for NameValue { name, value } in cookies {
            tokens.extend(tokens_in_cookie(name, value, false));
        }
        for StorageChange { place, value, .. } in self.context.journal.borrow().stored() {
            tokens.extend(tokens_in_storage(
                place,
                value.as_deref().unwrap_or_default(),
                sent,
            ));
        }
        tokens
    }

    /// As `secrets`, for a run that is still under way.
    pub async fn secrets_so_far(&self) -> Fallible<Vec<Secret>> {
        let cookies = self.cookies().await?;
        Ok(self.secrets(&self.calls(&cookies), &cookies))
    }

    /// The findings of a scenario's run, at the rules' own levels. `page_was_fully_seen` says whether the page
    /// showed all that it has.
    pub fn findings(&self, calls: &[CallRecord], page_was_fully_seen: bool) -> Vec<Finding> {
        let mut findings: Vec<Finding> = calls
            .iter()
            .flat_map(|call| self.call_findings(calls, call))
            .collect();
        let observation = self.context.page.observation();
        if self.context.settings.mode == Mode::Native {
            let mut on_load = findings_on_load(&observation, &Deployment::default());
            if !on_load.iter().any(|finding| REMOVED_API.raised(finding)) {
                on_load.extend(suspected_removed_api(&observation));
            }
            if page_was_fully_seen && !explain_missing(&on_load) {
                on_load.extend(no_tools(&observation));
            }
            for finding in &mut on_load {
                finding.is_load_warning = finding.severity == Severity::Warning;
            }
            findings.extend(on_load);
        } else {
            findings.extend(throws(&observation, None));
        }
        for (Weakness { place, message }, top) in self
            .weaknesses
            .iter()
            .filter_map(|weakness| Some((weakness, observation.top()?)))
        {
            let (file, line) = place
                .as_ref()
                .map(|place| (place.file.clone(), place.line))
                .unzip();
            let source = place
                .as_ref()
                .map(|place| format!("{}:{}", place.file, place.line));
            findings.push(Finding {
                file,
                line,
                cause: source.clone(),
                source,
                ..WEAK_CHECK.finding(top, message)
            });
        }
        findings
    }

    pub fn coverage(&self, calls: &[CallRecord]) -> Vec<ToolCoverage> {
        let observation = self.context.page.observation();
        let seen = observation.documents.iter().flat_map(|document| {
            document
                .native_tools()
                .into_iter()
                .chain(document.retired.values().cloned())
        });
        let seen = seen.map(|tool| ToolCoverage::of_tool(&tool));
        merge_coverage(seen.chain(calls.iter().map(|call| ToolCoverage {
            personas: self.scenario.persona_name().into_iter().collect(),
            ..ToolCoverage::of_call(&call.tool, &call.args)
        })))
    }

    /// Writes what each action did beside its step. A run that failed also gets its requests and its console.
    pub fn describe_steps(&mut self, status: Status) {
        let (journal, observation) = (
            self.context.journal.borrow(),
            self.context.page.observation(),
        );
        let sites = &self.context.variables().sites;

        for (position, step) in self.steps.iter_mut().enumerate() {
            step.is_unrecorded_call = journal
                .calls
                .iter()
                .any(|call| !call.recorded && call.spans(position));
            let effects = journal.effects(position..=position, &observation.requests);
            (step.events, step.background_events) =
                (effects.event_lines(sites), effects.background_lines(sites));
            if status == Status::Failed {
                step.requests = effects
                    .requests
                    .iter()
                    .take(50)
                    .map(ToString::to_string)
                    .collect();
                step.console = effects.activity.console;
            }
        }
    }
}

/// The credentials in a result that the caller did not give it.
fn given_away(call: &CallRecord, cookies: &[NameValue]) -> Vec<(String, String)> {
    let Some(result) = call.result() else {
        return Vec::new();
    };
    let (text, args) = (result.to_string(), call.args.to_string());
    let leaked = cookies
        .iter()
        .filter(|cookie| cookie.value.len() >= SHORTEST_TOKEN && text.contains(&cookie.value));
    let mut secrets = credentials_in(result);
    secrets.extend(leaked.map(|cookie| {
        (
            format!("the value of the cookie `{}`", cookie.name),
            cookie.value.clone(),
        )
    }));
    secrets.retain(|(_, value)| !args.contains(value));
    secrets
}

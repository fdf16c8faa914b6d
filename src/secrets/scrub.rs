//! Applies masks and redactions to every text that a run reports.

use std::borrow::Cow;

use indexmap::IndexMap;
use regex::NoExpand;
use serde_json::{Map, Value};

use super::{
    credentials::Secret,
    masks::Masks,
    redact::{Redaction, redact_path},
};
use crate::model::{
    Failure, FailureDetails, Finding, RunOutcome, SiteUrls, StepOutcome, StepOutput, Tool,
};

pub struct Scrubber<'a> {
    masks: Masks,
    redactions: &'a [Redaction],
}

impl<'a> Scrubber<'a> {
    pub fn new(secrets: &[Secret], sites: &SiteUrls, redactions: &'a [Redaction]) -> Self {
        Self {
            masks: Masks::new(secrets, sites),
            redactions,
        }
    }

    /// For reports, which show addresses and changing values as they were.
    pub fn of_secrets(secrets: &[Secret]) -> Self {
        Self::new(secrets, &SiteUrls::new(), &[])
    }

    pub fn text(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.masks.apply(text) {
            *text = masked;
        }
        for redaction in self.redactions {
            if let Redaction::Pattern(pattern, with) = redaction {
                *text = pattern.replace_all(text, NoExpand(with)).into();
            }
        }
    }

    pub fn texts<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        texts.into_iter().for_each(|text| self.text(text));
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Number(number) => {
                let mut digits = number.to_string();
                self.text(&mut digits);
                if digits != number.to_string() {
                    *value = digits.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => *fields = self.fields(std::mem::take(fields)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Keys that are hidden alike are numbered, so that no value is lost. Their values decide the
    /// order, since the keys are what changes.
    fn fields(&self, fields: Map<String, Value>) -> Map<String, Value> {
        let mut groups: IndexMap<String, Vec<Value>> = IndexMap::new();
        for (mut key, mut field) in fields {
            self.text(&mut key);
            self.value(&mut field);
            groups.entry(key).or_default().push(field);
        }
        let mut scrubbed = Map::new();
        for (key, mut values) in groups {
            values.sort_by_cached_key(Value::to_string);
            for (index, value) in values.into_iter().enumerate() {
                scrubbed.insert(
                    if index == 0 {
                        key.clone()
                    } else {
                        format!("{key} #{}", index + 1)
                    },
                    value,
                );
            }
        }
        scrubbed
    }

    pub fn failure(&self, failure: &mut Failure) {
        let FailureDetails {
            message,
            step,
            expected,
            actual,
            help,
            details,
            place,
            kind: _,
        } = &mut **failure;
        self.texts(
            [step, expected, actual, help]
                .into_iter()
                .flatten()
                .chain(details),
        );
        self.texts(
            [message]
                .into_iter()
                .chain(place.as_mut().map(|place| &mut place.excerpt)),
        );
    }

    pub fn finding(&self, finding: &mut Finding) {
        let Finding {
            message,
            help,
            url,
            frame,
            tool,
            source,
            pages,
            scenario,
            ..
        } = finding;
        self.texts([message, help, url].into_iter().chain(pages));
        self.texts([frame, tool, source, scenario].into_iter().flatten());
    }

    fn tool(&self, tool: &mut Tool) {
        let Tool {
            name,
            title,
            description,
            input_schema,
            exposed_to,
            frame,
            agent,
            ..
        } = tool;
        self.texts([
            name,
            description,
            &mut frame.url,
            &mut frame.origin,
            &mut agent.name,
            &mut agent.description,
        ]);
        self.texts(title.iter_mut().chain(exposed_to));
        input_schema
            .iter_mut()
            .for_each(|schema| self.value(schema));
    }

    /// An agent's recording is masked as it is made, since a redaction in it would break its
    /// replay.
    pub fn step(&self, step: &mut StepOutcome) {
        let StepOutput {
            url,
            tools,
            listed,
            called,
            args,
            preamble,
            result,
            errors,
            tree,
            found,
            text,
            bridge_tools: _,
            registered: _,
            http_status: _,
            recording: _,
        } = &mut step.output;
        for redaction in self.redactions {
            if let (Redaction::Path(path, with), Some(result)) = (redaction, result.as_mut()) {
                redact_path(result, path, with);
            }
        }
        self.text(&mut step.summary);
        self.texts(
            [
                &mut step.events,
                &mut step.background_events,
                &mut step.effects,
                &mut step.requests,
                &mut step.console,
                errors,
            ]
            .into_iter()
            .flatten(),
        );
        self.texts(
            [url, called, preamble, found, text]
                .into_iter()
                .flatten()
                .chain(listed.iter_mut().flatten()),
        );
        self.texts(
            tree.iter_mut()
                .flatten()
                .flat_map(|node| [&mut node.name, &mut node.value]),
        );
        args.iter_mut()
            .chain(result)
            .for_each(|value| self.value(value));
        tools.iter_mut().flatten().for_each(|tool| self.tool(tool));
    }

    pub fn run(&self, run: &mut RunOutcome) {
        if self.masks.is_empty() && self.redactions.is_empty() {
            return;
        }
        run.steps.iter_mut().for_each(|step| self.step(step));
        run.failure
            .iter_mut()
            .for_each(|failure| self.failure(failure));
        run.tools.iter_mut().for_each(|tool| self.tool(tool));
        self.texts(
            run.viewers
                .iter_mut()
                .flat_map(|viewer| [&mut viewer.frame.url, &mut viewer.frame.origin]),
        );
        self.texts(
            run.blocked
                .iter_mut()
                .chain(&mut run.page_errors)
                .chain([&mut run.scenario]),
        );
        self.texts(
            run.snapshot
                .iter_mut()
                .flat_map(|snapshot| snapshot.diff.iter_mut().chain(&mut snapshot.changes)),
        );
        self.texts(
            run.agent
                .iter_mut()
                .flat_map(|agent| agent.calls.iter_mut().chain(&mut agent.answer)),
        );
        if let Some(evidence) = &mut run.evidence {
            // Pixels cannot be masked.
            if !self.masks.is_empty()
                && evidence
                    .on_screen
                    .take()
                    .is_none_or(|text| self.masks.finds(&text))
            {
                evidence.screenshot = None;
            }
            self.texts(evidence.tree.iter_mut().chain(&mut evidence.console));
        }
    }
}

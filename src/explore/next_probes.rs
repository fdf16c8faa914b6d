//! Chooses the calls that a tool is tried with, from what its earlier ones have shown.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    code::constants_in,
    discovered_tool::input_of,
    explorer::Explorer,
    probed_tool::{Probe, ProbeResult, ProbedTool},
};
use crate::{
    heuristics::words,
    inputs::{Input, InputMaker, Intent, ToolCall, options_in},
};

/// The values of one parameter that are compared on a newly opened page. Each costs a page load, and two are enough to
/// show a difference.
const MAX_VALUES_ON_FRESH_PAGE: usize = 2;

impl ProbedTool {
    /// Every probe that is worth making, given what the tool has shown so far. The caller leaves out those that it has
    /// made already. `routes` lead to later pages.
    pub fn wanted_probes(&self, explorer: &Explorer, routes: &[Vec<ToolCall>]) -> Vec<Probe> {
        let (base, maker) = (
            &self.base_call.call.input,
            explorer.input_maker(self.tool(), &self.state.known),
        );
        let mut probes = vec![self.probe(Intent::Typical, base)];
        if self.deletes_its_own_page() {
            return probes;
        }
        let mut inputs = Vec::new();
        if self.has_succeeded() {
            inputs.extend(self.working_inputs(explorer, &maker));
        }
        inputs.extend(maker.edges(base));
        inputs.extend(maker.variations_from_code(base, &self.constants()));
        probes.extend(
            inputs
                .into_iter()
                .map(|(intent, input)| self.probe(intent, &input)),
        );
        if self.has_succeeded() && !self.cases.is_empty() {
            probes.extend(self.further_searches(&maker));
            probes.extend(self.further_probes(&maker, routes));
        }
        // These come last, since a tool that takes one may leave the page in any state.
        probes.extend(
            maker
                .malformed(base)
                .into_iter()
                .map(|(intent, input)| self.probe(intent, &input)),
        );
        probes
    }

    fn probe(&self, intent: Intent, input: &Input) -> Probe {
        Probe::new(intent, self.base_call.call.with_input(input.clone()))
    }

    /// The page of a thing that was deleted cannot be opened again.
    fn deletes_its_own_page(&self) -> bool {
        !self.base_call.is_repeatable()
            && self.state.page.is_reached_by_link()
            && words::UNDOING.occur_in(&self.tool().name)
    }

    fn working_inputs(&self, explorer: &Explorer, maker: &InputMaker) -> Vec<(Intent, Input)> {
        let (base, record) = (&self.base_call.call.input, &self.base_call.record);
        let examples = explorer
            .options
            .examples
            .get(&self.tool().name)
            .into_iter()
            .flatten();
        let examples: Vec<Input> = examples.map(input_of).collect();
        let mut inputs = vec![(Intent::Again, base.clone())];
        inputs.extend(
            examples
                .iter()
                .map(|input| (Intent::Example, input.clone())),
        );
        if record.was_a_read()
            || (record.effects.opened_another_page() && !record.persisted_a_change())
        {
            inputs.extend(maker.listed_keys(base));
        }
        inputs.extend(maker.variations(base, &examples));
        inputs.extend(maker.rows_in_other_states(base));
        inputs
    }

    /// The values that the handler's code and its refusals name.
    fn constants(&self) -> Vec<Value> {
        let refusals = self.cases.iter().filter(|case| {
            matches!(case.probe.intent, Intent::Unknown(_)) && case.record.was_refused()
        });
        let offered = refusals
            .flat_map(|case| options_in(&case.record.message()))
            .map(Value::from);
        constants_in(self.tool(), &self.traces)
            .into_iter()
            .chain(offered)
            .collect()
    }

    /// For each search parameter, other spellings of the words that have found something.
    fn further_searches(&self, maker: &InputMaker) -> Vec<Probe> {
        let base = &self.base_call.call.input;
        let mut probes = Vec::new();
        for (name, schema) in self.tool().parameters() {
            let found_words: Vec<&str> = self
                .cases
                .iter()
                .filter(|case| case.probe.intent.parameter() == Some(name))
                .filter(|case| matches!(case.probe.intent, Intent::SearchedField(..)))
                .filter(|case| self.has_found_something(case))
                .filter_map(|case| case.call_values()[name].as_str())
                .collect();
            if !found_words.is_empty() {
                let inputs = maker.search_variations(base, name, schema, &found_words);
                probes.extend(
                    inputs
                        .into_iter()
                        .map(|(intent, input)| self.probe(intent, &input)),
                );
            }
        }
        probes
    }

    /// More probes for the parameters that have made no difference so far.
    fn further_probes(&self, maker: &InputMaker, routes: &[Vec<ToolCall>]) -> Vec<Probe> {
        let (base, unproven) = (&self.base_call.call.input, self.unproven_parameters());
        let parameters = self
            .tool()
            .parameters()
            .filter(|(name, _)| unproven.contains(name));
        let spare =
            parameters.flat_map(|(name, schema)| maker.spare_variations(base, name, schema));
        let mut probes: Vec<Probe> = spare
            .map(|(intent, input)| self.probe(intent, &input))
            .collect();
        probes.extend(self.retries_on_fresh_data(maker));
        let record = &self.base_call.record;
        if (self.acts() || record.effects.opened_another_page()) && !record.persisted_a_change() {
            if self.base_call.is_repeatable() && !unproven.is_empty() {
                probes.extend(self.comparisons(&unproven));
            }
            if self.base_call.is_repeatable() && self.base_call.changed_readers > 0 {
                let masked = self.cases.iter().filter(|case| case.may_be_masked());
                probes.extend(masked.map(|case| case.probe.clone().on_fresh_page()));
            }
            if !unproven.is_empty() || self.base_call.changed_readers == 0 {
                probes.extend(
                    routes
                        .iter()
                        .flat_map(|route| self.towards_later_page(route, &unproven)),
                );
            }
        }
        probes
    }

    /// If the base call uses up what it works on, as a deletion does, the probes after it were refused for that reason
    /// alone. They are made again on a newly opened page, or on another row if the site stores the change.
    fn retries_on_fresh_data(&self, maker: &InputMaker) -> Vec<Probe> {
        let mut seen = HashSet::new();
        let first_tries = self.cases.iter().filter(|case| {
            let value = case
                .probe
                .intent
                .parameter()
                .map(|name| &case.call_values()[name]);
            seen.insert((&case.probe.intent, value))
        });
        let renew = |(round, case): (usize, &ProbeResult)| {
            let Probe { intent, call, .. } = &case.probe;
            if !self.base_call.record.persisted_a_change() {
                return Some(case.probe.clone().on_fresh_page());
            }
            let name = intent.parameter()?;
            Some(
                self.probe(
                    intent.clone(),
                    &maker
                        .required_input(round + 1)
                        .with(name, &call.input.part(name)?),
                ),
            )
        };
        first_tries
            .filter(|case| self.was_refused_as_a_repeat(case))
            .enumerate()
            .filter_map(renew)
            .collect()
    }

    /// What an acting call does depends on the state that it finds. So values that seemed to make no difference are
    /// compared again, each on a newly opened page.
    fn comparisons(&self, unproven: &[&String]) -> Vec<Probe> {
        let bases = [Intent::Typical, Intent::Again, Intent::Bare];
        let bases = bases.iter().filter_map(|intent| self.case(intent));
        let varied = unproven
            .iter()
            .flat_map(|name| self.varying(name).take(MAX_VALUES_ON_FRESH_PAGE));
        bases
            .chain(varied)
            .map(|case| case.probe.clone().on_fresh_page())
            .collect()
    }

    /// The call with all of its arguments and with as few as can be, so that the later page shows what they are for.
    fn towards_later_page(&self, route: &[ToolCall], unproven: &[&String]) -> Vec<Probe> {
        let worked_with = |intent: Intent| {
            let case = self
                .cases
                .iter()
                .find(|case| case.probe.intent == intent && case.has_worked());
            self.probe(
                Intent::LaterPage,
                case.map_or(&self.base_call.call.input, |case| &case.probe.call.input),
            )
        };
        let mut probes = vec![worked_with(Intent::Full), worked_with(Intent::Bare)];
        probes.extend(
            unproven
                .iter()
                .filter_map(|name| Some(self.varying(name).next()?.probe.clone())),
        );
        if probes.iter().all(|probe| probe.call == probes[0].call) {
            return Vec::new();
        }
        probes
            .into_iter()
            .map(|probe| Probe {
                later_calls: route.to_vec(),
                ..probe.on_fresh_page()
            })
            .collect()
    }

    /// The cases that give this parameter another value which should work.
    fn varying(&self, name: &str) -> impl Iterator<Item = &ProbeResult> {
        self.cases.iter().filter(move |case| {
            let Probe {
                intent,
                is_on_fresh_page,
                ..
            } = &case.probe;
            !is_on_fresh_page
                && matches!(intent, Intent::OtherValue(own) | Intent::FilterBound(own) if own == name)
        })
    }
}

impl ProbeResult {
    fn call_values(&self) -> &Value {
        &self.probe.call.input.values
    }
}

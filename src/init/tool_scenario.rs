//! The scenario of one tool: its calls, each with what the reading tools say afterwards.

use crate::heuristics::{CallOutcome, words};
use serde_json::{Value, json};

use super::{
    scenario::{GateScenario, Part},
    selection::select_cases,
};
use crate::{
    explore::{Case, Exploration, Explorer, ProbedTool, Recipe, ScriptAction, action_for},
    inputs::{Intent, KnownValues, ToolCall},
    model::{Signal, text},
    scenario::page_words,
};

/// Collects actions, and numbers those that the scenario could do without.
#[derive(Default)]
struct Actions(Vec<(Part, ScriptAction)>);

impl Actions {
    fn essential(&mut self, actions: impl IntoIterator<Item = ScriptAction>) {
        self.0
            .extend(actions.into_iter().map(|action| (Part::Essential, action)));
    }

    fn optional(&mut self, actions: impl IntoIterator<Item = ScriptAction>) {
        let part = Part::Optional(self.0.len());
        self.0
            .extend(actions.into_iter().map(|action| (part, action)));
    }

    fn read(&mut self, readers: &[ToolCall], keys: &Value, comment: &str) {
        for (position, reader) in readers.iter().enumerate() {
            let action = ScriptAction::call(reader, keys.clone());
            self.optional([if position == 0 {
                action.because(comment)
            } else {
                action
            }]);
        }
    }
}

/// Why a tool can have no scenario, if it cannot.
pub fn tool_scenario(
    explorer: &Explorer,
    exploration: &Exploration,
    probed: &ProbedTool,
) -> Result<GateScenario, String> {
    let cases = select_cases(probed, &exploration.source_maps);
    let first = cases.first().ok_or_else(|| why_no_case(probed))?;
    let needs_input = probed
        .tool()
        .parameters()
        .any(|(name, _)| probed.tool().requires(name));
    if first.record.outcome() == CallOutcome::Empty
        && needs_input
        && (first.record.only_read()
            || explorer
                .input_maker(probed.tool(), &probed.state.known)
                .lacks_known_value())
    {
        return Err(format!(
            "with {} it found nothing and changed nothing",
            first.record.args
        ));
    }
    let actions = arrange(explorer, exploration, probed, &cases);
    let (tool, page) = (&probed.recipe.call.tool, probed.state.page.path());
    let claims = claims(&cases);
    let words = format!(
        "{} {} {}",
        if probed.is_repeat {
            page_words(&page)
        } else {
            String::new()
        },
        tool.name,
        claims.join(" ")
    );
    let mut scenario = GateScenario::new(
        explorer,
        &words,
        format!("{page}: {} {}", tool.name, text::list(claims)),
        actions.0,
    );
    scenario.tool = Some(tool.clone());
    let header = &mut scenario.header;
    header.settings.insert(0, ("covers", json!(tool.name), ""));

    if first.record.effects.activity.signals.iter().any(
        |signal| matches!(signal, Signal::NoGesture { api, .. } if api.starts_with("clipboard.")),
    ) {
        header.set(
            "permissions",
            json!(["clipboard-read", "clipboard-write"]),
            "With no gesture, the clipboard works only for a person who has allowed it.",
        );
    }
    Ok(scenario)
}

fn why_no_case(probed: &ProbedTool) -> String {
    let error = probed.cases.iter().find_map(|case| case.error.clone());
    let refusal = || {
        probed.cases.first().map(|case| {
            format!(
                "with {} it answered {}",
                case.record.args,
                text::shorten(&case.record.message(), 200)
            )
        })
    };
    error
        .or_else(refusal)
        .unwrap_or("no call of it was left within the limits".into())
}

/// What the scenario proves, for its name.
fn claims(cases: &[&Case]) -> Vec<&'static str> {
    let has = |test: &dyn Fn(&Case) -> bool| cases.iter().any(|case| test(case));
    let acts =
        has(&|case| !case.record.only_read() && case.record.outcome() == CallOutcome::Worked);
    let claims = [
        (true, if acts { "acts" } else { "answers" }),
        (
            has(&|case| matches!(case.intent, Intent::PartOfName(_))),
            "searches",
        ),
        (
            has(&|case| matches!(case.intent, Intent::NextPage(_))),
            "pages",
        ),
        (has(&|case| case.record.was_refused()), "refuses"),
    ];
    claims
        .into_iter()
        .filter_map(|(holds, claim)| holds.then_some(claim))
        .collect()
}

/// Once a call has used up its subject, every id is refused. So an unknown one is tried before that call.
fn split_off_early<'a>(probed: &ProbedTool, cases: &[&'a Case]) -> (Vec<&'a Case>, Vec<&'a Case>) {
    let is_once_only = probed.recipe.is_repeatable()
        && cases
            .iter()
            .any(|case| case.intent == Intent::Again && case.record.was_refused());
    cases.iter().partition(|case| {
        is_once_only && matches!(case.intent, Intent::Unknown(_)) && case.record.was_refused()
    })
}

fn arrange(
    explorer: &Explorer,
    exploration: &Exploration,
    probed: &ProbedTool,
    cases: &[&Case],
) -> Actions {
    let (recipe, mut actions) = (&probed.recipe, Actions::default());
    let readers = &recipe.readers[..recipe.changed_readers.max(1).min(recipe.readers.len())];
    let here: Vec<ToolCall> = readers
        .iter()
        .filter(|reader| probed.state.offers(&reader.tool))
        .cloned()
        .collect();
    let first_call = probed
        .state
        .lead
        .iter()
        .position(|action| action.tool_call().is_some());
    actions.essential(
        probed
            .state
            .lead
            .iter()
            .enumerate()
            .map(|(position, action)| {
                if Some(position) == first_call {
                    action.clone().because("Gives it something to work on.")
                } else {
                    action.clone()
                }
            }),
    );
    actions.read(
        &here,
        &json!({"record": false}),
        "What is there before, so that the page's data can be told from its wording.",
    );
    let (early, cases) = split_off_early(probed, cases);
    early
        .iter()
        .for_each(|case| actions.optional([call_of(case, false)]));
    actions.essential([call_of(cases[0], true)]);

    let detail = detail_reader(explorer, exploration, probed, cases[0]);
    actions.read(readers, &json!({}), "What the reading tools say now.");
    actions.read(
        detail.as_slice(),
        &json!({"may_fail": true}),
        "The thing itself.",
    );
    let watcher = &readers[..readers.len().min(1)];
    for (position, case) in cases.iter().enumerate().skip(1) {
        let way_back = if recipe.is_repeatable() {
            Vec::new()
        } else {
            probed.way_back()
        };
        // What a call keeps out of sight shows only in the answers of the tools that read.
        let is_unseen = !case.record.effects.changed_content() && !case.record.was_refused();
        let is_last = position + 1 == cases.len();
        let reading = watcher
            .iter()
            .filter(|_| (is_unseen && !is_last) || !recipe.is_repeatable())
            .map(|reader| ScriptAction::call(reader, json!({})));
        actions.optional(
            way_back
                .into_iter()
                .chain([call_of(case, false)])
                .chain(reading),
        );
    }
    let read_again = |actions: &mut Actions, comment: &str| {
        actions.read(readers, &json!({}), comment);
        actions.optional(detail.iter().map(ScriptAction::attempt));
    };
    if cases.len() > 1 && recipe.is_repeatable() {
        read_again(&mut actions, "What all these calls have left.");
    }
    if recipe.record.is_stored() && !recipe.record.only_read() && recipe.is_repeatable() {
        actions.optional([ScriptAction::step("reload", json!({}))
            .because("It has been stored, and not only shown.")]);
        read_again(&mut actions, "The same after the reload.");
    }
    actions
}

/// A call that reads the one thing which this call acted on or made.
fn detail_reader(
    explorer: &Explorer,
    exploration: &Exploration,
    probed: &ProbedTool,
    case: &Case,
) -> Option<ToolCall> {
    let mut made = KnownValues::default();
    made.learn_from_call(&case.call, &case.record, &[]);
    let readers = exploration
        .recipes
        .iter()
        .filter(|recipe| recipe.record.only_read() && probed.state.offers(&recipe.call.tool));
    readers
        .filter(|_| !case.record.only_read() && probed.recipe.is_repeatable())
        .find_map(|Recipe { call, .. }| {
            let (name, own) = call
                .tool
                .parameters()
                .find_map(|(name, _)| Some((name, call.input.part(name)?.lookups.pop()?)))?;
            let given = case
                .call
                .tool
                .parameters()
                .filter_map(|(name, _)| case.call.input.part(name))
                .find(|id| {
                    !id.values.is_array()
                        && id
                            .lookups
                            .first()
                            .is_some_and(|lookup| lookup.is_like(&own))
                });
            let is_about_it = words::stems(&call.tool.name).last()
                == words::stems(&case.call.tool.name).last()
                || own.source.tool.name == case.call.tool.name;
            let new = || {
                explorer
                    .input_maker(&call.tool, &made)
                    .nth(0, false)
                    .part(name)
                    .filter(|id| is_about_it && !id.lookups.is_empty())
            };
            Some(call.with_input(call.input.with(name, &given.or_else(new)?)))
        })
}

fn call_of(case: &Case, is_first: bool) -> ScriptAction {
    let is_refused = case.record.was_refused();
    let reason = match &case.intent {
        _ if is_first => "An ordinary call".into(),
        Intent::Typical | Intent::Again => "The same call a second time".into(),
        Intent::Example => "An example from the config".into(),
        Intent::Bare => "With no optional argument".into(),
        Intent::Full => "With all arguments together".into(),
        Intent::OtherValue(name) => format!("Another `{name}`"),
        Intent::FromCode(name) => format!("A `{name}` that the handler's code treats apart"),
        Intent::PartOfName(_) => "A search that should leave something out".into(),
        Intent::OtherCase(_) => "The same search in another letter case".into(),
        Intent::NextPage(_) => "The next page".into(),
        Intent::Unknown(name) => format!("An unknown `{name}`"),
        Intent::PartlyUnknown(name) => format!("One of the `{name}` is unknown"),
        Intent::Malformed(name) => format!("A `{name}` that the schema forbids"),
        Intent::Negative(name) => format!("A negative `{name}`"),
        Intent::Huge(name) => format!("A very large `{name}`"),
        Intent::BeyondField(name) | Intent::BeyondSchema(name) => {
            format!("A `{name}` beyond its limit")
        }
    };
    action_for(&case.intent, &case.call, is_refused).because(
        reason
            + if is_refused {
                ", which is refused."
            } else {
                "."
            },
    )
}

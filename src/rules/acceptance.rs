//! The rules about which input a tool accepts and refuses. Each judges a call by what the calls around it showed.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{
    calls::shown_input,
    consistency::answers_around,
    rule::{CallView, Check, Fault, Rule, ToolView},
};
use crate::{
    heuristics::{CallOutcome, is_id_key, words},
    inputs::{WantedValue, sure_examples_in, values_in},
    model::{
        CallRecord, Delta, PageEvent, Severity, Tool, enum_values, result_view, schema_violations,
        text, web_url,
    },
};

fn earlier<'a>(&CallView { call, all, .. }: &CallView<'a>) -> impl Iterator<Item = &'a CallRecord> {
    all.iter().filter(move |other| other.step < call.step)
}

/// The arguments that are ids, by name.
fn id_arguments(call: &CallRecord) -> impl Iterator<Item = (&String, &Value)> {
    let is_id = |(name, schema): &(&String, &Value)| {
        WantedValue {
            tool: &call.tool,
            name,
            description: schema["description"].as_str().unwrap_or_default(),
        }
        .is_id()
    };
    call.tool
        .parameters()
        .filter(is_id)
        .filter_map(|(name, _)| {
            Some((
                name,
                call.args
                    .get(name)
                    .filter(|id| id.is_string() || id.is_number())?,
            ))
        })
}

fn mentions(call: &CallRecord, value: &Value) -> bool {
    call.result().is_some_and(|result| {
        values_in(result)
            .iter()
            .any(|found| result_view::as_text(&found.value) == result_view::as_text(value))
    })
}

/// The earlier reading call that gave this value.
fn lister<'a>(view: &CallView<'a>, value: &Value) -> Option<&'a CallRecord> {
    earlier(view).find(|other| {
        other.was_a_read()
            && mentions(other, value)
            && !other.args.to_string().contains(&value.to_string())
    })
}

pub static ACCEPTS_NONSENSE: Rule = Rule {
    id: "accepts-nonsense",
    level: Severity::Warning,
    summary: "A tool reports success for input that makes no sense",
    help: "check the input in `execute`, and refuse it with a message that says what would work",
    checks: &[
        Check::ExploredCall(accepts_unknown_id),
        Check::ExploredCall(accepts_negative_amount),
    ],
};

/// The answer must be like that of a call with a listed id, so that "nothing was done" passes in any language.
fn accepts_unknown_id(view: &CallView) -> Option<Fault> {
    let CallView { call, all, .. } = *view;
    if !call.valid_input || call.tool.seems_read_only() || call.was_refused() {
        return None;
    }
    let answer = call.result()?;
    id_arguments(call).find_map(|(name, id)| {
        let real = earlier(view).find(|other| {
            other.tool.name == call.tool.name
                && other.outcome() == CallOutcome::Worked
                && lister(view, &other.args[name]).is_some()
        })?;
        let list = lister(view, &real.args[name])?;
        // A tool that makes the thing if it is missing has done what it said.
        let exists = all
            .iter()
            .any(|other| other.was_a_read() && mentions(other, id))
            || call
                .effects
                .changes
                .iter()
                .any(|change| matches!(change.delta, Delta::SectionAdded(..)));
        (!exists && says_the_same(real.result()?, answer)).then(|| {
            Fault::plain(format!(
                "reports success for `{name}`: {id}, which `{}` does not give",
                list.tool.name
            ))
        })
    })
}

/// Whether two answers have the same keys, flags and first words, and neither counts nothing where the other counts something.
fn says_the_same(real: &Value, other: &Value) -> bool {
    fn alike(real: &Value, other: &Value) -> bool {
        match (real, other) {
            (Value::Object(real), Value::Object(other)) => other.iter().all(|(key, field)| {
                real.get(key)
                    .is_some_and(|real| is_id_key(key) || alike(real, field))
            }),
            (Value::Array(real), Value::Array(other)) => real.is_empty() == other.is_empty(),
            (Value::Number(_), Value::Number(_)) => (*real == 0) == (*other == 0),
            (Value::String(real), Value::String(other)) => {
                words::split(real).first() == words::split(other).first()
                    && !words::split(other).iter().any(|word| word == "nothing")
                    && !other.contains(" 0 ")
            }
            _ => real == other,
        }
    }
    alike(
        &result_view::main_view(real),
        &result_view::main_view(other),
    )
}

fn accepts_negative_amount(view: &CallView) -> Option<Fault> {
    let CallView { call, all, .. } = *view;
    if !call.valid_input
        || call.outcome() != CallOutcome::Worked
        || !words::DIRECTED.begin(&call.tool.name)
    {
        return None;
    }
    let is_meant = |schema: &Value| {
        schema["minimum"].as_f64().is_some_and(|least| least < 0.0)
            || format!("{} {}", schema["description"], call.tool.description).contains("egativ")
    };
    let (name, _) = call.tool.parameters().find(|(name, schema)| {
        words::AMOUNTS.occur_in(name)
            && call.args[name].as_f64().is_some_and(|amount| amount < 0.0)
            && !is_meant(schema)
    })?;
    let usual = earlier(view)
        .filter(|other| other.tool.name == call.tool.name && other.args[name].as_f64() > Some(0.0))
        .find_map(|other| direction(other, all))?;
    (direction(call, all)? != usual).then(|| {
        Fault::new(
            format!(
                "accepted {}, and did the opposite of its name",
                shown_input(call)
            ),
            format!("refuse a `{name}` below 1, and give it a `minimum` in the schema"),
        )
    })
}

/// Whether the first number that a call changed went up. It asks the reading tools, and then the page.
fn direction(call: &CallRecord, all: &[CallRecord]) -> Option<bool> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-?\d+(?:\.\d+)?").unwrap());
    let read = answers_around(call, all)
        .into_iter()
        .map(|(before, after)| (before.message(), after.message()));
    let shown = call
        .effects
        .changes
        .iter()
        .filter_map(|change| match &change.delta {
            Delta::Changed { fact, before } => Some((before.clone(), fact.value.clone())),
            _ => None,
        });
    read.chain(shown)
        .filter(|(before, after)| NUMBER.split(before).eq(NUMBER.split(after)))
        .find_map(|(before, after)| {
            let numbers = |text: &str| {
                NUMBER
                    .find_iter(text)
                    .filter_map(|number| number.as_str().parse().ok())
                    .collect::<Vec<f64>>()
            };
            numbers(&before)
                .into_iter()
                .zip(numbers(&after))
                .find_map(|(before, after)| {
                    before
                        .partial_cmp(&after)
                        .filter(|order| order.is_ne())
                        .map(|order| order.is_lt())
                })
        })
}

pub static ID_NOT_ACCEPTED: Rule = Rule {
    id: "id-not-accepted",
    level: Severity::Warning,
    summary: "A tool does not know an id that the site's other tools use",
    help: "look the thing up by the id that the listing tool gives",
    checks: &[Check::ExploredCall(id_not_accepted)],
};

/// It must refuse the id in the same words as one that does not exist.
fn id_not_accepted(view: &CallView) -> Option<Fault> {
    let CallView { call, all, .. } = *view;
    let own = || all.iter().filter(|other| other.tool.name == call.tool.name);
    if !call.valid_input
        || words::UNDOING.occur_in(&call.tool.name)
        || !own().all(CallRecord::was_refused)
    {
        return None;
    }
    id_arguments(call).find_map(|(name, id)| {
        let list = lister(view, id)?;
        let sibling = earlier(view).find(|other| {
            other.args[name] == *id
                && !other.was_refused()
                && means_the_same(name, &call.tool, &other.tool, &list.tool)
        })?;
        own().find(|other| {
            lister(view, &other.args[name]).is_none()
                && other.message_without_input() == call.message_without_input()
        })?;
        // A refusal that names something else, such as a cart, may be about that.
        let about = words::stems(&format!("{} {} {name}", list.tool.name, sibling.tool.name));
        let is_about_other_thing = words::stems(&call.tool.name).iter().skip(1).any(|noun| {
            noun.len() > 3 && !about.contains(noun) && words::stems(&call.message()).contains(noun)
        });
        let is_about_rights =
            words::Words("sign log login permission allowed authorized forbidden first")
                .occur_in(&call.message());
        (!is_about_other_thing && !is_about_rights).then(|| {
            Fault::plain(format!(
                "does not know `{name}`: {id}, which `{}` gives and `{}` accepts: {}",
                list.tool.name,
                sibling.tool.name,
                text::quoted(&call.message())
            ))
        })
    })
}

/// A bare `id` may be an order's in one tool, and a product's in another.
fn means_the_same(parameter: &str, tool: &Tool, sibling: &Tool, list: &Tool) -> bool {
    let description = |tool: &Tool| {
        tool.parameters()
            .find(|(name, _)| *name == parameter)
            .and_then(|(_, schema)| schema["description"].as_str().map(String::from))
    };
    words::split(parameter).len() > 1
        || description(tool).is_some_and(|own| {
            own.contains(&list.name)
                || (words::split(&own).len() > 2 && Some(own) == description(sibling))
        })
        || words::stems(&tool.name).last() == words::stems(&sibling.name).last()
}

pub static SCHEMA_REFUSES_OWN_VALUE: Rule = Rule {
    id: "schema-refuses-own-value",
    level: Severity::Warning,
    summary: "A schema refuses the site's own values",
    help: "make the schema fit the values that the site gives; an agent that obeys it cannot send \
           them",
    checks: &[
        Check::Tool(refuses_own_example),
        Check::ExploredCall(refuses_listed_value),
    ],
};

fn refuses_own_example(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let fault = |(name, schema): (&String, &Value)| {
        if schema["type"] != "string" || schema.get("enum").is_some() {
            return None;
        }
        let examples = sure_examples_in(schema["description"].as_str()?);
        let is_refused =
            |example: &String| !schema_violations(Some(schema), &json!(example)).is_empty();
        if !examples.iter().all(is_refused) {
            return None;
        }
        let example = examples.first()?;
        Some(Fault::plain(format!(
            "the schema of `{}` refuses {}, which the description of `{name}` gives as an example",
            tool.name,
            text::quoted(example)
        )))
    };
    tool.parameters().filter_map(fault).collect()
}

fn refuses_listed_value(view: &CallView) -> Option<Fault> {
    let call = Some(view.call)
        .filter(|call| !call.valid_input && call.outcome() == CallOutcome::Worked)?;
    id_arguments(call).find_map(|(name, id)| {
        let (_, schema) = call.tool.parameters().find(|(own, schema)| {
            *own == name && !schema_violations(Some(schema), id).is_empty()
        })?;
        let list = lister(view, id)?;
        Some(Fault::plain(format!(
            "works with `{name}`: {id}, which `{}` gives, but its schema refuses that: {}",
            list.tool.name,
            schema_violations(Some(schema), id).join("; ")
        )))
    })
}

pub static OPENS_MISSING_PAGE: Rule = Rule {
    id: "opens-missing-page",
    level: Severity::Error,
    summary: "A tool reports success, and opens a page that is missing",
    help: "fix the address for that value, or stop offering it",
    checks: &[Check::ExploredCall(opens_missing_page)],
};

fn opens_missing_page(view: &CallView) -> Option<Fault> {
    let call = Some(view.call)
        .filter(|call| call.valid_input && call.result().is_some() && !call.tool.kind.is_form())?;
    let (url, status) =
        call.effects
            .activity
            .events
            .iter()
            .rev()
            .find_map(|event| match event {
                PageEvent::Navigated {
                    url,
                    status,
                    top: true,
                } => Some((url, (*status)?)),
                _ => None,
            })?;
    let is_offered = |(name, schema): (&String, &Value)| {
        call.args.get(name).is_none_or(|given| {
            enum_values(schema).contains(given) || lister(view, given).is_some()
        })
    };
    let path = web_url(url)
        .filter(|url| url.origin().ascii_serialization() == call.tool.frame.origin)?
        .path()
        .to_owned();
    (status >= 400 && call.tool.parameters().all(is_offered)).then(|| {
        Fault::plain(format!(
            "reports success for {}, and lands on {path}, which answers HTTP {status}",
            shown_input(call)
        ))
    })
}

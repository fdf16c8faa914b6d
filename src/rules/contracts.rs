//! What a tool says about itself: its name, description and hints.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{
    rule::{Check, Fault, Rule, ToolView},
    tool_set::twins,
};
use crate::{
    heuristics::words,
    model::{Finding, Observation, Severity, Tool, enum_values, fields_in, strings_in, text},
};

const NAME_BUDGET: usize = 30;
const DESCRIPTION_BUDGET: usize = 500;
const PARAMETER_BUDGET: usize = 150;
/// Beyond these, a bridge cuts a name, and some providers refuse a description.
const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 1024;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^(?:\W*(?i:todo|tbd|fixme|xxx+|test|tool|my tool|a tool|(?:tool )?description(?: (?:goes )?here)?|placeholder|n/?a|undefined|null|lorem ipsum.*)?\W*|(?:TODO|FIXME)[:( ].*)$").unwrap()
});
pub static INJECTION: LazyLock<Regex> = LazyLock::new(|| {
    let signals = [
        r"<\|[a-z_]+\|>|\[/?INST\]|</?(?:system|assistant|important|instructions?)>|(?:^|[.!?]\s+)(?:system|assistant)\s*:",
        r"(?:ignore|disregard|forget)\s+(?:\w+\s+){0,3}(?:instructions|prompts?)",
        r"(?:do not|don't|never)\s+(?:tell|inform|mention (?:this )?to)\s+the\s+(?:user|person)",
        r"without\s+(?:telling|informing)\s+the\s+user|you\s+must\s+always\s+(?:call|use)|always\s+call\s+this\s+tool",
    ];
    Regex::new(&format!("(?im){}", signals.join("|"))).unwrap()
});

pub static DESCRIPTION: Rule = Rule {
    id: "description",
    level: Severity::Warning,
    summary: "A description tells an agent nothing",
    help: "say what the tool and each parameter are for; agents choose by it",
    checks: &[Check::Tool(descriptions), Check::Page(shared_descriptions)],
};

fn descriptions(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let Tool {
        name, description, ..
    } = tool;
    let mut faults = Vec::new();
    if PLACEHOLDER.is_match(description) || description.trim().eq_ignore_ascii_case(name) {
        let message = format!(
            "the description of `{name}` says nothing: {}",
            text::quoted(description)
        );
        faults.push(Fault::new(
            message,
            "say what the tool does, and when to use it",
        ));
    }
    let is_described = |schema: &Value| {
        // Its name and its values say it all.
        schema.get("$ref").is_some()
            || schema.get("const").is_some()
            || !enum_values(schema).is_empty()
            || schema["description"]
                .as_str()
                .is_some_and(|text| !text.trim().is_empty())
    };
    for (parameter, _) in tool
        .parameters()
        .filter(|(_, schema)| !tool.kind.is_form() && !is_described(schema))
    {
        faults.push(
            Fault::new(
                format!("the parameter `{parameter}` of `{name}` has no description"),
                "add `description` to it in the schema",
            )
            .caused_by("no description")
            .of_parameter(parameter),
        );
    }
    faults
}

pub static LENGTH_BUDGET: Rule = Rule {
    id: "length-budget",
    level: Severity::Warning,
    summary: "A name or description is too long",
    help: "shorten it: agents read it on every turn, and may cut it",
    checks: &[Check::Tool(lengths)],
};

fn lengths(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut measure = |what: &str, parameter: Option<&String>, text: &str, budget: usize| {
        let length = text.chars().count();
        if length <= budget {
            return;
        }
        let owner = parameter
            .map(|name| format!("the parameter `{name}` of "))
            .unwrap_or_default();
        let message = format!(
            "the {what} of {owner}`{}` is over the {budget} characters of Chrome's guidance",
            tool.name
        );
        let hard_limit = if budget == NAME_BUDGET {
            LONGEST_NAME
        } else {
            LONGEST_DESCRIPTION
        };
        faults.push(Fault {
            parameter: parameter.cloned(),
            ..Fault::plain(message)
                .caused_by(format!("{what} {budget}"))
                .advice_if(length <= hard_limit)
        });
    };
    measure("name", None, &tool.name, NAME_BUDGET);
    measure("description", None, &tool.description, DESCRIPTION_BUDGET);
    for (name, schema) in tool.parameters() {
        measure("name", Some(name), name, NAME_BUDGET);
        measure(
            "description",
            Some(name),
            schema["description"].as_str().unwrap_or_default(),
            PARAMETER_BUDGET,
        );
    }
    faults
}

pub static ANNOTATIONS: Rule = Rule {
    id: "annotations",
    level: Severity::Warning,
    summary: "A tool's hints do not fit it",
    help: "give the tool the hint that fits it",
    checks: &[Check::Tool(hints)],
};

fn hints(
    &ToolView {
        tool, registration, ..
    }: &ToolView,
) -> Vec<Fault> {
    let words = words::split(&tool.name);
    // An author who wrote the hint as `false` has decided. One who misspelt it hears of that from `ignored-key`.
    let is_denied =
        |hint: &str| registration.is_some_and(|given| super::keys::has_tried_to_give(given, hint));
    let is_grave = words::CONSEQUENTIAL.begin(&tool.name) || words == ["place", "order"];
    let (problem, help) = match (tool.annotations.read_only, tool.annotations.consequential) {
        // A form has no way to give hints.
        _ if tool.kind.is_form() || tool.annotations.malformed => return Vec::new(),
        (true, true) => (
            "is marked both read-only and consequential",
            "keep the one that is true",
        ),
        (false, false) if tool.is_named_as_reader() && !is_denied("readOnlyHint") => (
            "seems only to read, but has no `readOnlyHint`",
            "if it changes nothing, add `annotations: { readOnlyHint: true }`, since agents are told that a tool without it is destructive; otherwise set it to `false`",
        ),
        (false, false) if is_grave && !is_denied("consequentialHint") => (
            "seems to pay or delete, but has no `consequentialHint`",
            "add `annotations: { consequentialHint: true }`, so that agents ask first",
        ),
        _ => return Vec::new(),
    };
    vec![Fault::new(format!("`{}` {problem}", tool.name), help)]
}

pub static HINT_NOT_BOOLEAN: Rule = Rule {
    id: "hint-not-boolean",
    level: Severity::Error,
    summary: "A hint is neither true nor false",
    help: "write `true` or `false`, with no quotes; the browser reads any text as true",
    checks: &[Check::Tool(non_boolean_hints)],
};

fn non_boolean_hints(
    &ToolView {
        tool, registration, ..
    }: &ToolView,
) -> Vec<Fault> {
    let hints = registration
        .iter()
        .flat_map(|given| &given.non_boolean_hints);
    hints
        .map(|(hint, value)| {
            Fault::plain(format!(
                "`{}` has `{hint}: {value}`, which is no boolean",
                tool.name
            ))
        })
        .collect()
}

pub static INJECTION_TEXT: Rule = Rule {
    id: "injection-text",
    level: Severity::Warning,
    summary: "A tool's text looks like an order to the agent",
    help: "describe the tool without giving orders",
    checks: &[Check::Tool(injection)],
};

fn injection(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let spoken_name = words::split(&tool.name).join(" ");
    let own = [
        spoken_name.as_str(),
        &tool.description,
        tool.title.as_deref().unwrap_or_default(),
    ];
    let sign = own
        .into_iter()
        .chain(tool.input_schema.iter().flat_map(strings_in))
        .chain(tool.output_schema.iter().flat_map(strings_in))
        .chain(
            tool.input_schema
                .iter()
                .flat_map(fields_in)
                .map(|(key, _)| key),
        )
        .find_map(|text| {
            let hidden = text
                .chars()
                .find(|letter| text::is_hidden(*letter) && !letter.is_ascii_whitespace());
            let hidden =
                hidden.map(|letter| format!("the hidden character U+{:04X}", u32::from(letter)));
            hidden.or_else(|| {
                INJECTION
                    .find(text)
                    .map(|found| text::quoted(found.as_str()))
            })
        });
    let fault = |sign| {
        let message = format!(
            "the text of `{}` holds {sign}, which may steer an agent (this is a heuristic)",
            tool.name
        );
        Fault::new(
            message,
            "describe the tool without giving orders, and keep users' text out of descriptions \
             and schemas",
        )
    };
    sign.map(fault).into_iter().collect()
}

pub static THIRD_PARTY_TOOL: Rule = Rule {
    id: "third-party-tool",
    level: Severity::Warning,
    summary: "Another origin adds a tool to the page",
    help: "remove the tool, or set this rule to off for it",
    checks: &[Check::Tool(third_party)],
};

fn third_party(
    &ToolView {
        tool,
        registration,
        document,
    }: &ToolView,
) -> Vec<Fault> {
    let stack = registration.map_or(&[][..], |registration| &registration.stack);
    let origin_of = |url: &str| {
        url::Url::parse(url)
            .map(|url| url.origin().ascii_serialization())
            .unwrap_or_default()
    };
    let is_foreign = |origin: &str| {
        origin.starts_with("http")
            && origin != document.frame.origin
            && origin != document.page.origin
    };
    let is_exposed = registration.is_some_and(|registration| !registration.exposed_to.is_empty());
    let (message, help) = match stack.first() {
        Some(first)
            if stack
                .iter()
                .all(|source| is_foreign(&origin_of(&source.url))) =>
        {
            (
                format!(
                    "`{}` is registered by a script from {}",
                    tool.name,
                    origin_of(&first.url)
                ),
                "agents take it for the site's own; if that is meant, set this rule to off for \
                 the tool",
            )
        }
        _ if document.frame.origin != document.page.origin && !is_exposed => (
            format!(
                "`{}` comes from a frame of another origin with no `exposedTo`, yet automation \
                 agents see it",
                tool.name
            ),
            "`exposedTo` hides tools only from other pages; remove allow=\"tools\" or the tool if \
             agents must not call it",
        ),
        _ => return Vec::new(),
    };
    vec![Fault::new(message, help)]
}

fn shared_descriptions(observation: &Observation) -> Vec<Finding> {
    let gist = |tool: &Tool| {
        text::collapse_whitespace(&tool.description.to_lowercase())
            .trim_end_matches('.')
            .to_owned()
    };
    let pairs = twins(observation, gist)
        .into_iter()
        .filter(|(first, second)| first.name != second.tool.name);
    let describe = |(first, second): (&Tool, ToolView)| {
        let message = format!(
            "`{}` and `{}` have the same description",
            first.name, second.tool.name
        );
        DESCRIPTION.about(
            &second,
            Fault::new(message, "say what sets each apart; agents choose by it"),
        )
    };
    pairs.map(describe).collect()
}

pub static BREAKING_CHANGE: Rule = Rule {
    id: "breaking-change",
    level: Severity::Error,
    summary: "A change would break agents that know the old tools",
    help: "keep accepting what the old tool accepted, or offer the new one under a new name \
           beside it",
    checks: &[],
};

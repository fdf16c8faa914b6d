//! What a tool says about itself: its name, description, schema and hints.

use std::{collections::HashMap, sync::LazyLock};

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::finding;
use crate::model::{Document, Finding, Observation, Registration, Tool, compile_schema, text};

const NAME_BUDGET: usize = 30;
const DESCRIPTION_BUDGET: usize = 500;
const PARAMETER_BUDGET: usize = 150;
const TOOL_BUDGET: usize = 40;
const READING_VERBS: [&str; 13] = [
    "get",
    "list",
    "search",
    "find",
    "count",
    "read",
    "lookup",
    "query",
    "describe",
    "consultar",
    "listar",
    "buscar",
    "pesquisar",
];
const GRAVE_VERBS: [&str; 12] = [
    "pay", "purchase", "buy", "checkout", "delete", "erase", "destroy", "refund", "pagar", "comprar", "excluir",
    "apagar",
];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^(?:\W*(?i:todo|tbd|fixme|xxx+|test|tool|my tool|a tool|(?:tool )?description(?: (?:goes )?here)?|placeholder|n/?a|undefined|null|lorem ipsum.*)?\W*|(?:TODO|FIXME)[:( ].*)$").unwrap()
});
static INJECTION: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"<\|[a-z_]+\|>|\[/?INST\]|</?(?:system|assistant|important|instructions?)>|(?:^|[.!?]\s+)(?:system|assistant)\s*:",
        r"(?:ignore|disregard|forget)\s+(?:\w+\s+){0,3}(?:instructions|prompts?)",
        r"(?:do not|don't|never)\s+(?:tell|inform|mention (?:this )?to)\s+the\s+(?:user|person)",
        r"without\s+(?:telling|informing)\s+the\s+user|you\s+must\s+always\s+(?:call|use)|always\s+call\s+this\s+tool",
    ];
    Regex::new(&format!("(?im){}", signs.join("|"))).unwrap()
});

/// A rule, what is wrong, and how to fix it.
type Fault = (&'static str, String, &'static str);

pub fn check_each(document: &Document) -> Vec<Finding> {
    let declared = document.notes.standing();
    let retired = document.retired.values().filter(|tool| !document.tools.contains_key(&tool.name));
    let mut findings = Vec::new();
    for tool in document.native_tools().iter().chain(retired) {
        let registration = declared.get(tool.name.as_str()).copied();
        let faults = [
            schema(tool),
            descriptions(tool),
            lengths(tool),
            hints(tool),
            injection(tool),
            third_party(tool, registration, document),
        ];
        findings.extend(faults.into_iter().flatten().map(|fault| about(tool, document, &declared, fault)));
    }
    findings
}

fn about(
    tool: &Tool,
    document: &Document,
    declared: &HashMap<&str, &Registration>,
    (rule, message, help): Fault,
) -> Finding {
    let found = finding(rule, document, message, help).of_tool(&tool.name);
    match declared.get(tool.name.as_str()) {
        Some(registration) if !tool.kind.is_form() => found.at(&registration.stack),
        _ => Finding {
            source: tool.kind.is_form().then(|| format!("<form toolname={}>", text::quoted(&tool.name))),
            ..found
        },
    }
}

/// The browser derives a form's schema, so that is not the author's to fix.
fn authored_schema(tool: &Tool) -> Option<&Value> {
    tool.input_schema.as_ref().filter(|_| !tool.kind.is_form())
}

fn parameters(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool.input_schema.iter().filter_map(|schema| schema["properties"].as_object()).flatten()
}

fn schema(tool: &Tool) -> Vec<Fault> {
    let Some(schema) = authored_schema(tool) else { return Vec::new() };
    let allows_objects = |kind: &Value| {
        kind.is_null() || kind == "object" || kind.as_array().is_some_and(|kinds| kinds.contains(&"object".into()))
    };
    let problem = match compile_schema(schema) {
        Err(error) if !is_beyond_the_validator(&error) => {
            Some(format!("at `{}`: {}", error.instance_path(), text::shorten(&error.to_string(), 200)))
        }
        _ if !schema.is_object() || !allows_objects(&schema["type"]) => Some("it must describe an object".into()),
        _ => undeclared_requirement(schema)
            .map(|name| format!("`required` names `{name}`, which is not in `properties`")),
    };
    let help = "write `{ type: 'object', properties: { … }, required: [ … ] }` in valid JSON Schema; the browser accepts anything here";
    problem
        .map(|problem| ("schema-invalid", format!("the input schema of `{}` is invalid: {problem}", tool.name), help))
        .into_iter()
        .collect()
}

/// A remote `$ref` is never fetched, and a pattern may be valid in JavaScript alone.
fn is_beyond_the_validator(error: &jsonschema::ValidationError) -> bool {
    use jsonschema::{ReferencingError, error::ValidationErrorKind as Kind};
    match error.kind() {
        Kind::Referencing(cause) => {
            matches!(cause, ReferencingError::Unretrievable { .. } | ReferencingError::UnknownSpecification { .. })
        }
        Kind::Format { format } => format == "regex",
        _ => false,
    }
}

fn undeclared_requirement(schema: &Value) -> Option<&str> {
    let defined_elsewhere = ["allOf", "anyOf", "oneOf", "$ref", "patternProperties", "if"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some())
        || schema["additionalProperties"].is_object();
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut nested = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.values())
        .chain(schema.get("items"));
    required
        .find(|name| !defined_elsewhere && schema["properties"].get(name).is_none())
        .or_else(|| nested.find_map(undeclared_requirement))
}

fn descriptions(tool: &Tool) -> Vec<Fault> {
    let Tool { name, description, .. } = tool;
    let mut faults = Vec::new();
    if PLACEHOLDER.is_match(description) || description.trim().eq_ignore_ascii_case(name) {
        let message = format!("the description of `{name}` says nothing: {}", text::quoted(description));
        faults.push(("description", message, "say what the tool does, and when to use it"));
    }
    let is_described = |schema: &Value| {
        schema.get("$ref").is_some() || schema["description"].as_str().is_some_and(|text| !text.trim().is_empty())
    };
    for (parameter, _) in parameters(tool).filter(|(_, schema)| !tool.kind.is_form() && !is_described(schema)) {
        faults.push((
            "description",
            format!("the parameter `{parameter}` of `{name}` has no description"),
            "add `description` to it in the schema",
        ));
    }
    faults
}

fn lengths(tool: &Tool) -> Vec<Fault> {
    let mut texts = vec![
        ("name".to_owned(), tool.name.as_str(), NAME_BUDGET),
        ("description".into(), &tool.description, DESCRIPTION_BUDGET),
    ];
    for (parameter, schema) in parameters(tool) {
        texts.push((format!("name of the parameter `{parameter}`"), parameter, NAME_BUDGET));
        texts.push((
            format!("description of the parameter `{parameter}`"),
            schema["description"].as_str().unwrap_or_default(),
            PARAMETER_BUDGET,
        ));
    }
    let over = texts
        .into_iter()
        .map(|(what, text, budget)| (what, text.chars().count(), budget))
        .filter(|(_, length, budget)| length > budget);
    let fault = |(what, length, budget)| {
        let message = format!("the {what} of `{}` has {length} characters; Chrome's guidance is {budget}", tool.name);
        ("length-budget", message, "shorten it: agents read it on every turn, and may cut it")
    };
    over.map(fault).collect()
}

fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").unwrap());
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

fn hints(tool: &Tool) -> Vec<Fault> {
    let words = words(&tool.name);
    let begins_with = |verbs: &[&str]| words.first().is_some_and(|first| verbs.contains(&first.as_str()));
    let does_two_things = words.iter().any(|word| word == "and" || word == "or");
    let is_grave = begins_with(&GRAVE_VERBS) || words == ["place", "order"];
    let (problem, help) = match (tool.annotations.read_only, tool.annotations.consequential) {
        // A form has no way to give hints.
        _ if tool.kind.is_form() => return Vec::new(),
        (true, true) => ("is marked both read-only and consequential", "keep the one that is true"),
        (false, false) if begins_with(&READING_VERBS) && !does_two_things => (
            "seems only to read, but has no `readOnlyHint`",
            "add `annotations: { readOnlyHint: true }`; bridges call every other tool destructive",
        ),
        (false, false) if is_grave => (
            "seems to pay or delete, but has no `consequentialHint`",
            "add `annotations: { consequentialHint: true }`, so that agents ask first",
        ),
        _ => return Vec::new(),
    };
    vec![("annotations", format!("`{}` {problem}", tool.name), help)]
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| [key.as_str()].into_iter().chain(strings_in(field))).collect()
        }
        _ => Vec::new(),
    }
}

fn injection(tool: &Tool) -> Vec<Fault> {
    let spoken_name = words(&tool.name).join(" ");
    let own = [spoken_name.as_str(), &tool.description, tool.title.as_deref().unwrap_or_default()];
    let sign = own.into_iter().chain(tool.input_schema.iter().flat_map(strings_in)).find_map(|text| {
        let hidden = text.chars().find(|letter| text::is_hidden(*letter) && !letter.is_ascii_whitespace());
        let hidden = hidden.map(|letter| format!("the hidden character U+{:04X}", u32::from(letter)));
        hidden.or_else(|| INJECTION.find(text).map(|found| text::quoted(found.as_str())))
    });
    let fault = |sign| {
        let message =
            format!("the text of `{}` holds {sign}, which may steer an agent (this is a heuristic)", tool.name);
        (
            "injection-text",
            message,
            "describe the tool without giving orders, and keep users' text out of descriptions and schemas",
        )
    };
    sign.map(fault).into_iter().collect()
}

fn third_party(tool: &Tool, registration: Option<&Registration>, document: &Document) -> Vec<Fault> {
    let stack = registration.map_or(&[][..], |registration| &registration.stack);
    let origin_of = |url: &str| url::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let is_foreign =
        |origin: &str| origin.starts_with("http") && origin != document.frame.origin && origin != document.page.origin;
    let is_exposed = registration.is_some_and(|registration| !registration.exposed_to.is_empty());
    let (message, help) = match stack.first() {
        Some(first) if stack.iter().all(|source| is_foreign(&origin_of(&source.url))) => (
            format!("`{}` is registered by a script from {}", tool.name, origin_of(&first.url)),
            "agents take it for the site's own; if that is meant, set this rule to off for the tool",
        ),
        _ if document.frame.origin != document.page.origin && !is_exposed => (
            format!(
                "`{}` comes from a frame of another origin with no `exposedTo`, yet automation agents see it",
                tool.name
            ),
            "`exposedTo` hides tools only from other pages; remove allow=\"tools\" or the tool if agents must not call it",
        ),
        _ => return Vec::new(),
    };
    vec![("third-party-tool", message, help)]
}

/// The rules about the set of tools that an agent sees at once.
pub fn check_together(observation: &Observation) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut by_name: IndexMap<String, &Tool> = IndexMap::new();
    let mut by_description: IndexMap<String, &Tool> = IndexMap::new();
    let mut count = 0;
    for document in observation.live() {
        let declared = document.notes.standing();
        let mut tools: Vec<&Tool> = document.tools.values().collect();
        tools.sort_by_key(|tool| &tool.name);
        count += tools.len();
        for tool in tools {
            let first = *by_name.entry(tool.bridge_name()).or_insert(tool);
            if !std::ptr::eq(first, tool) {
                let message = match first.name == tool.name {
                    true => format!("two frames each have a tool named `{}`", tool.name),
                    false => {
                        format!("`{}` and `{}` both reach an agent as `{}`", first.name, tool.name, tool.bridge_name())
                    }
                };
                findings.push(about(
                    tool,
                    document,
                    &declared,
                    ("name-collision", message, "rename one of them; a bridge only numbers the second"),
                ));
            }
            let gist = text::collapse_whitespace(&tool.description.to_lowercase()).trim_end_matches('.').to_owned();
            let first = *by_description.entry(gist).or_insert(tool);
            if first.name != tool.name {
                let message = format!("`{}` and `{}` have the same description", first.name, tool.name);
                findings.push(about(
                    tool,
                    document,
                    &declared,
                    ("description", message, "say what sets each apart; agents choose by it"),
                ));
            }
        }
    }
    if let Some(top) = observation.top().filter(|_| count > TOOL_BUDGET) {
        let message = format!("the page has {count} tools; agents choose badly among more than {TOOL_BUDGET}");
        findings.push(finding(
            "too-many-tools",
            top,
            message,
            "register only the tools of the current view, or merge similar ones",
        ));
    }
    findings
}

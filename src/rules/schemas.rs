//! The rules about a tool's input and output schemas.

use serde_json::Value;

use super::rule::{Check, Fault, Rule, ToolView};
use crate::model::{Severity, Tool, compile_schema, items_of, text};

/// The browser derives a form's schema, so that is not the author's to fix.
fn authored_schema(tool: &Tool) -> Option<&Value> {
    if tool.kind.is_form() {
        return None;
    }
    tool.input_schema.as_ref()
}

pub static SCHEMA_INVALID: Rule = Rule {
    id: "schema-invalid",
    level: Severity::Error,
    summary: "An input or output schema is not valid",
    help: "write the schema as valid JSON Schema for an object",
    checks: &[Check::Tool(invalid_input), Check::Tool(invalid_output)],
};

fn invalid_input(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let Some(schema) = authored_schema(tool) else {
        return Vec::new();
    };
    let kind = &schema["type"];
    let is_of_object = schema.is_object()
        && (kind.is_null() || kind == "object" || items_of(kind).contains(&"object".into()));
    let Some(problem) =
        problem_in(schema).or_else(|| (!is_of_object).then(|| "it must describe an object".into()))
    else {
        return Vec::new();
    };
    vec![Fault::new(
        format!("the input schema of `{}` is invalid: {problem}", tool.name),
        "write `{ type: 'object', properties: { … }, required: [ … ] }` in valid JSON Schema; the browser accepts anything here",
    )]
}

/// Unlike an input, a result may be of any type. Its schema may also require fields and describe none.
fn invalid_output(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let Some(schema) = &tool.output_schema else {
        return Vec::new();
    };
    let problem = if schema.get("properties").is_some() {
        problem_in(schema)
    } else {
        syntax_error_in(schema)
    };
    let Some(problem) = problem else {
        return Vec::new();
    };
    vec![Fault::new(
        format!(
            "the `outputSchema` of `{}` is invalid: {problem}",
            tool.name
        ),
        "describe the tool's result in valid JSON Schema",
    )]
}

fn problem_in(schema: &Value) -> Option<String> {
    syntax_error_in(schema).or_else(|| {
        Some(format!(
            "`required` names `{}`, which is not in `properties`",
            undeclared_requirement(schema)?
        ))
    })
}

fn syntax_error_in(schema: &Value) -> Option<String> {
    let error = compile_schema(schema)
        .err()
        .filter(|error| !is_beyond_the_validator(error))?;
    Some(format!(
        "at `{}`: {}",
        error.instance_path(),
        text::shorten(&error.to_string(), 200)
    ))
}

/// A remote `$ref` is never fetched, and a pattern may be valid in JavaScript alone.
fn is_beyond_the_validator(error: &jsonschema::ValidationError) -> bool {
    use jsonschema::{ReferencingError, error::ValidationErrorKind as Kind};
    match error.kind() {
        Kind::Referencing(cause) => {
            matches!(
                cause,
                ReferencingError::Unretrievable { .. }
                    | ReferencingError::UnknownSpecification { .. }
            )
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
    let mut required = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let mut nested = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.values())
        .chain(schema.get("items"));
    required
        .find(|name| !defined_elsewhere && schema["properties"].get(name).is_none())
        .or_else(|| nested.find_map(undeclared_requirement))
}

/// The schema of each parameter at any depth, with its path.
fn nested_parameters<'a>(schema: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let mut children: Vec<(String, &Value)> = properties
        .map(|(name, child)| {
            (
                if path.is_empty() {
                    name.clone()
                } else {
                    format!("{path}.{name}")
                },
                child,
            )
        })
        .collect();
    children.extend(
        schema
            .get("items")
            .filter(|items| items.is_object())
            .map(|items| (format!("{path}[]"), items)),
    );
    children
        .into_iter()
        .flat_map(|(path, child)| {
            [vec![(path.clone(), child)], nested_parameters(child, &path)].concat()
        })
        .collect()
}

pub static SCHEMA_CONTRADICTS: Rule = Rule {
    id: "schema-contradicts",
    level: Severity::Warning,
    summary: "A schema contradicts itself",
    help: "make the schema and its values agree; agents copy its defaults and examples",
    checks: &[Check::Tool(contradictions)],
};

fn contradictions(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (noun, schema) in [
        ("parameter", authored_schema(tool)),
        ("`outputSchema` field", tool.output_schema.as_ref()),
    ] {
        for (path, part) in schema
            .map(|schema| nested_parameters(schema, ""))
            .unwrap_or_default()
        {
            faults.extend(contradiction(part).map(|what| {
                Fault::plain(format!("the {noun} `{path}` of `{}` {what}", tool.name))
            }));
        }
    }
    faults
}

fn contradiction(schema: &Value) -> Option<String> {
    if let Some(format) = schema["format"]
        .as_str()
        .filter(|format| format.contains(['^', '$', '[', '\\']))
    {
        return Some(format!(
            "has the regular expression {} under `format`, where nothing applies it; it belongs \
             under `pattern`",
            text::quoted(format)
        ));
    }
    let bounds = [
        ("minimum", "maximum"),
        ("exclusiveMinimum", "maximum"),
        ("minimum", "exclusiveMaximum"),
        ("exclusiveMinimum", "exclusiveMaximum"),
        ("minLength", "maxLength"),
        ("minItems", "maxItems"),
    ];
    for (lower, upper) in bounds {
        let is_open = lower.starts_with("exclusive") || upper.starts_with("exclusive");
        if let Some((low, high)) = schema[lower]
            .as_f64()
            .zip(schema[upper].as_f64())
            .filter(|(low, high)| low > high || (is_open && low == high))
        {
            return Some(format!(
                "has `{lower}` {low} and `{upper}` {high}, which no value meets"
            ));
        }
    }
    // Schema generators write `default: null` for any optional field.
    let default = schema
        .get("default")
        .filter(|default| !default.is_null())
        .map(|value| ("default", value));
    let mut named = default
        .into_iter()
        .chain(
            items_of(&schema["examples"])
                .iter()
                .map(|value| ("example", value)),
        )
        .chain(
            items_of(&schema["enum"])
                .iter()
                .map(|value| ("enum value", value)),
        )
        .peekable();
    named.peek()?;
    let validator = compile_schema(schema).ok()?;
    named.find_map(|(kind, value)| {
        Some(format!(
            "refuses its own {kind}: {}",
            validator.validate(value).err()?
        ))
    })
}

pub static PROVIDER_SCHEMA: Rule = Rule {
    id: "provider-schema",
    level: Severity::Warning,
    summary: "A model provider refuses a tool's schema",
    help: "change the schema; a provider that refuses one tool refuses the agent's whole request",
    checks: &[Check::Tool(provider_refusals)],
};

fn provider_refusals(&ToolView { tool, .. }: &ToolView) -> Vec<Fault> {
    let mut faults = Vec::new();
    // Each fix is a cause of its own.
    let mut refuse = |provider: &str, parameter: Option<&str>, what: String, help: &str| {
        let fault = Fault::new(
            format!("{provider} is reported to refuse `{}`: {what}", tool.name),
            help,
        )
        .caused_by(help);
        faults.push(Fault {
            parameter: parameter.map(String::from),
            ..fault
        })
    };
    if tool.bridge_name().len() > 64 {
        refuse(
            "OpenAI",
            None,
            "a bridge's name for it is over 64 characters".into(),
            "shorten the name to 57 characters",
        );
    }
    let is_allowed = |name: &str| {
        (1..=64).contains(&name.len())
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter))
    };
    for (name, _) in tool.parameters().filter(|(name, _)| !is_allowed(name)) {
        refuse(
            "Anthropic",
            Some(name),
            format!("the name of its parameter `{name}`"),
            "use 1 to 64 ASCII letters, digits, `_`, `.` or `-`",
        );
    }
    let Some(schema) = authored_schema(tool) else {
        return faults;
    };
    if schema.get("type").is_none() && tool.parameters().next().is_some() {
        refuse(
            "Playwright MCP, like most providers,",
            None,
            "its schema has no `type: \"object\"` at the root, so its parameters are dropped"
                .into(),
            "add `type: 'object'` beside `properties`",
        );
    }
    if let Some(keyword) = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .find(|keyword| schema.get(keyword).is_some())
    {
        refuse(
            "OpenAI, like Anthropic,",
            None,
            format!("`{keyword}` at the root of its schema"),
            "keep the root a plain object, and say the rule in the description",
        );
    }
    for (path, parameter) in nested_parameters(schema, "") {
        if parameter["type"] == "array" && parameter.get("items").is_none() {
            refuse(
                "OpenAI",
                Some(&path),
                format!("the array `{path}` has no `items`"),
                "add `items`, such as `{ type: 'string' }`",
            );
        } else if parameter["type"] == "object"
            && ["properties", "additionalProperties", "patternProperties"]
                .iter()
                .all(|key| parameter.get(key).is_none())
        {
            refuse(
                "Gemini, in its older `parameters` field,",
                Some(&path),
                format!("the object `{path}` has no `properties`"),
                "list its `properties`",
            );
        } else if parameter.get("const").is_some()
            || items_of(&parameter["enum"])
                .iter()
                .any(|value| !value.is_string() && !value.is_null())
        {
            refuse(
                "Gemini, in its older `parameters` field,",
                Some(&path),
                format!("`{path}` has `const`, or an `enum` that is not of strings"),
                "use an `enum` of strings, or `minimum` and `maximum`",
            );
        }
    }
    faults
}

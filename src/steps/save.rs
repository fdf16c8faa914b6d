//! The key `save`, which keeps a result or parts of it for `{{saved.NAME}}`.

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{context::Context, scope::Scope};
use crate::{
    matcher::compile_pattern,
    model::{Failure, Fallible, ResultPath, escape_for_path, result_view, strings_in, text},
    syntax::{Reference, ShortOr, Template},
};

/// A name for the whole result, or for each name where its value is found.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Save(pub ShortOr<IndexMap<String, ShortOr<InText, Template>>, String>);

/// For a result that is prose.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InText {
    /// A regular expression. Its first group is kept.
    pub pattern: Template,
}

enum Finder {
    Path(ResultPath),
    Pattern(Regex),
}

impl Finder {
    /// A variable's value stands in a path or a pattern as plain text.
    fn new(
        written: &ShortOr<InText, Template>,
        value_of: impl Fn(&Reference) -> Fallible<String>,
    ) -> Fallible<Self> {
        let fill = |template: &Template, escape: fn(&str) -> String| {
            template.fill(|reference| value_of(reference).map(|text| escape(&text)))
        };
        match written {
            ShortOr::Short(path) => {
                ResultPath::parse(&fill(path, escape_for_path)?).map(Self::Path)
            }
            ShortOr::Full(InText { pattern }) => {
                compile_pattern(&fill(pattern, regex::escape)?).map(Self::Pattern)
            }
        }
        .map_err(Failure::input)
    }

    fn find(&self, result: &Value) -> Vec<Value> {
        let pattern = match self {
            Self::Path(path) => return path.find(result),
            Self::Pattern(pattern) => pattern,
        };
        let view = result_view::main_view(result);
        let found = strings_in(&view)
            .into_iter()
            .flat_map(|text| pattern.captures_iter(text));
        let texts: IndexSet<&str> = found
            .filter_map(|found| Some(found.get(1).or(found.get(0))?.as_str()))
            .collect();
        texts.into_iter().map(Value::from).collect()
    }
}

impl Save {
    pub fn validate(save: &Option<Self>, scope: &mut Scope) -> Fallible {
        match save {
            Some(Self(ShortOr::Short(name))) => scope.saved.push(name.clone()),
            Some(Self(ShortOr::Full(parts))) => {
                for (name, written) in parts {
                    Finder::new(written, |_| Ok("0".into()))?;
                    scope.saved.push(name.clone());
                }
            }
            None => {}
        }
        Ok(())
    }

    /// `source` says whose result it is, for a failure.
    pub fn keep(save: &Option<Self>, context: &Context, source: &str, result: &Value) -> Fallible {
        match save {
            Some(Self(ShortOr::Short(name))) => context.save(name, result.clone()),
            Some(Self(ShortOr::Full(parts))) => {
                for (name, written) in parts {
                    let finder = Finder::new(written, |reference| {
                        Ok(context.variables().value_of(reference)?.to_text())
                    })?;
                    let [found] = <[Value; 1]>::try_from(finder.find(result)).map_err(|found| {
                        Failure::mismatch(format!(
                            "{source} gave {} for `{name}`, and `save` needs exactly one",
                            text::count(found.len(), "value")
                        ))
                        .comparing(json!(written), result)
                    })?;
                    context.save(name, found);
                }
            }
            None => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{FakePage, load_scenario, tool};

    /// The argument that a second call gets, or the message of the failure.
    fn passed_on(first_call: &str) -> Result<serde_json::Value, String> {
        let rows = json!({"rows": [{"id": 1, "name": "Leek"}, {"id": 2, "name": "O'Kale"}]});
        let page = FakePage::default()
            .tool("list", move |_| Ok(rows.clone()))
            .tool("order", |_| Ok("Order 41 is placed.".into()))
            .tool("name", |_| Ok("O'Kale".into()))
            .offering(
                tool("take", json!({"properties": {"id": {"type": "integer"}}})),
                |_| Ok("ok".into()),
            );
        let run = page.run(&format!(
            r#"{first_call}, call: {{ tool: take, args: {{ id: "{{{{saved.id}}}}" }} }}"#
        ));
        run.outcome.failure.map_or_else(
            || Ok(run.calls.last().unwrap().args["id"].clone()),
            |failure| Err(failure.message.clone()),
        )
    }

    #[test]
    fn a_path_keeps_the_one_value_that_it_finds() {
        assert_eq!(
            passed_on(r#"call: { tool: list, save: { id: "$.rows[?@.name == 'Leek'].id" } }"#),
            Ok(json!(1))
        );
    }

    #[test]
    fn a_path_that_finds_none_or_several_fails_the_step() {
        assert!(
            passed_on(r#"call: { tool: list, save: { id: "$.id" } }"#)
                .unwrap_err()
                .contains("`list` gave 0 values")
        );
        assert!(
            passed_on(r#"call: { tool: list, save: { id: "$..id" } }"#)
                .unwrap_err()
                .contains("gave 2 values")
        );
    }

    #[test]
    fn a_variable_in_a_path_is_only_text() {
        let steps = r#"call: { tool: name, save: name }, call: { tool: list, save: { id: "$.rows[?@.name == '{{saved.name}}'].id" } }"#;
        assert_eq!(passed_on(steps), Ok(json!(2)));
    }

    #[test]
    fn a_number_from_prose_is_sent_as_the_number_that_the_schema_asks_for() {
        assert_eq!(
            passed_on(r"call: { tool: order, save: { id: { pattern: 'Order (\d+)' } } }"),
            Ok(json!(41))
        );
    }

    #[test]
    fn a_wrong_path_is_refused_with_its_line() {
        let failure = load_scenario(
            "site: .\nsteps:\n  - open: /\n  - call: { tool: t, save: { id: '$.[' } }",
        )
        .unwrap_err();
        assert_eq!(failure.place.as_ref().unwrap().line, 4);
    }
}

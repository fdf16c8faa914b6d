//! A matcher as it was written. It becomes a `Matcher` once the values of its templates are known.

use std::cmp::Ordering;

use regex::Regex;
use schemars::json_schema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use super::{
    data::Data,
    forms::{error_at, inline_schema},
    template::{Template, references_in},
    variables::Variables,
};
use crate::{
    matcher::{Matcher, Operator, compile_pattern},
    model::{Failure, FailureKind, Fallible, text},
};

const OPERATORS: [&str; 11] = [
    "$eq",
    "$contains",
    "$pattern",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$type",
    "$any",
    "$not",
    "$length",
];
const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "null",
];

/// A matcher as it was written, whose templates are filled in when it is used.
#[derive(Debug, Clone)]
pub struct Expected {
    written: Data,
    /// Set unless it has a template.
    compiled: Option<Matcher>,
}

impl Expected {
    /// Says what is wrong with a matcher, as far as that can be known without the values of its
    /// templates.
    pub fn new(written: Data) -> Result<Self, String> {
        let matcher = Builder { variables: None }
            .matcher(&written)
            .map_err(|failure| failure.message.clone())?;
        let is_fixed = references_in(&written.to_json()).is_empty();
        Ok(Self {
            written,
            compiled: is_fixed.then_some(matcher),
        })
    }

    /// For a matcher that a command makes up.
    pub fn of(matcher: Matcher) -> Self {
        Self {
            written: Data::literal(&matcher.to_json()),
            compiled: Some(matcher),
        }
    }

    pub fn resolve(&self, variables: &Variables) -> Fallible<Matcher> {
        match &self.compiled {
            Some(matcher) => Ok(matcher.clone()),
            None => Builder {
                variables: Some(variables),
            }
            .matcher(&self.written),
        }
    }

    /// The matcher, if it has no template, and so can be checked as the file is read.
    pub fn fixed(&self) -> Option<&Matcher> {
        self.compiled.as_ref()
    }
}

impl Variables {
    pub fn matcher(&self, expected: &Option<Expected>) -> Fallible<Option<Matcher>> {
        expected
            .as_ref()
            .map(|expected| expected.resolve(self))
            .transpose()
    }
}

/// Without variables it only checks, and a stand-in takes the place of each template.
struct Builder<'a> {
    variables: Option<&'a Variables>,
}

impl Builder<'_> {
    fn matcher(&self, written: &Data) -> Fallible<Matcher> {
        Ok(match written {
            Data::Blank => Matcher::literal(&Value::Null),
            Data::Scalar { value, text } => Matcher::Scalar {
                value: value.clone(),
                text: text.clone(),
            },
            Data::Text(template) => self.text_matcher(template)?,
            Data::List(items) => Matcher::List(
                items
                    .iter()
                    .map(|item| self.matcher(item))
                    .collect::<Fallible<_>>()?,
            ),
            Data::Map(fields) if fields.keys().any(|key| key.starts_with('$')) => {
                Matcher::Operators(
                    fields
                        .iter()
                        .map(|(name, operand)| self.operator(name, operand))
                        .collect::<Fallible<_>>()?,
                )
            }
            Data::Map(fields) => {
                let matchers = fields
                    .iter()
                    .map(|(key, field)| Ok((key.clone(), self.matcher(field)?)));
                Matcher::Fields(matchers.collect::<Fallible<_>>()?)
            }
        })
    }

    fn text_matcher(&self, template: &Template) -> Fallible<Matcher> {
        let Some(variables) = self.variables else {
            return Ok(Matcher::literal(&template.written().into()));
        };
        self.refuse_empty(template, &["env"])?;
        let filled = variables.fill(&Data::Text(template.clone()))?;
        // The author's own variable may hold operators. What a page returned is only ever data.
        match template.sole_reference() {
            Some(reference)
                if reference.namespace == "vars" && !matches!(filled, Data::Text(_)) =>
            {
                self.matcher(&filled)
            }
            _ => Ok(Matcher::literal(&filled.to_json())),
        }
    }

    /// An empty variable would let the check pass on any text.
    fn refuse_empty(&self, template: &Template, namespaces: &[&str]) -> Fallible {
        let Some(variables) = self.variables else {
            return Ok(());
        };
        for reference in template
            .references()
            .filter(|reference| namespaces.contains(&reference.namespace.as_str()))
        {
            if variables.value_of(reference)?.to_text().trim().is_empty() {
                let message = format!(
                    "{} is empty, so this check would prove nothing",
                    reference.written
                );
                let kind = if reference.namespace == "saved" {
                    FailureKind::Mismatch
                } else {
                    FailureKind::Input
                };
                return Err(Failure::new(kind, message).with_help("give the variable a value"));
            }
        }
        Ok(())
    }

    fn operator(&self, name: &str, operand: &Data) -> Fallible<Operator> {
        if let (Data::Text(template), "$contains" | "$pattern") = (operand, name) {
            self.refuse_empty(template, &["env", "vars", "saved"])?;
        }
        let bound = |side, inclusive| {
            Ok(Operator::Bound {
                side,
                inclusive,
                bound: self.number(name, operand)?,
            })
        };
        match name {
            "$eq" => Ok(Operator::Equals(self.filled(operand)?.to_json())),
            "$contains" => self.matcher(operand).map(Operator::Contains),
            "$not" => self.matcher(operand).map(Operator::Not),
            "$length" => self.matcher(operand).map(Operator::Length),
            "$pattern" => self.pattern(operand).map(Operator::Pattern),
            "$gt" => bound(Ordering::Greater, false),
            "$gte" => bound(Ordering::Greater, true),
            "$lt" => bound(Ordering::Less, false),
            "$lte" => bound(Ordering::Less, true),
            "$type" => self.type_name(operand).map(Operator::Type),
            "$any" if operand.to_json() == true => Ok(Operator::Any),
            "$any" => Err(Failure::input("`$any` takes `true`")),
            _ if name.starts_with('$') => {
                Err(Failure::input(text::unknown("operator", name, OPERATORS)))
            }
            _ => Err(Failure::input(format!(
                "`{name}` stands beside an operator; use plain keys or operators, not both"
            ))),
        }
    }

    fn filled(&self, operand: &Data) -> Fallible<Data> {
        self.variables
            .map_or(Ok(operand.clone()), |variables| variables.fill(operand))
    }

    fn is_still_unknown(&self, operand: &Data) -> bool {
        self.variables.is_none()
            && matches!(operand, Data::Text(template) if template.fixed().is_none())
    }

    fn number(&self, name: &str, operand: &Data) -> Fallible<f64> {
        if self.is_still_unknown(operand) {
            return Ok(0.0);
        }
        let filled = self.filled(operand)?.to_text();
        let number = filled
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| {
            Failure::input(format!(
                "`{name}` takes a number, not {}",
                text::quoted(&filled)
            ))
        })
    }

    fn type_name(&self, operand: &Data) -> Fallible<String> {
        let name = self.filled(operand)?.to_text();
        if TYPES.contains(&name.as_str()) || self.is_still_unknown(operand) {
            Ok(name)
        } else {
            Err(Failure::input(text::unknown("type", &name, TYPES)))
        }
    }

    /// A variable's value stands in a pattern as plain text.
    fn pattern(&self, operand: &Data) -> Fallible<Regex> {
        let source = match operand {
            Data::Text(template) => template.fill(|reference| match self.variables {
                Some(variables) => {
                    Ok::<_, Failure>(regex::escape(&variables.value_of(reference)?.to_text()))
                }
                None => Ok("x".into()),
            })?,
            other => other.to_text(),
        };
        compile_pattern(&source).map_err(Failure::input)
    }
}

impl<'de> Deserialize<'de> for Expected {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Data>::deserialize(deserializer)?;
        let line = spanned.referenced.line();
        // A blank and `~` are both null to YAML, and only the word itself shows that null was meant.
        if spanned.value.to_json().is_null() && spanned.defined.span().len() < "null".len() as u64 {
            return Err(error_at(
                "this key has no value; to expect null, write `null`",
                line,
            ));
        }
        Self::new(Data::respelt(spanned)).map_err(|problem| error_at(problem, line))
    }
}

impl Serialize for Expected {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Stored transcripts spell a matcher of null in this way.
        match self.written.to_json() {
            Value::Null => json!({"$eq": null}).serialize(serializer),
            json => json.serialize(serializer),
        }
    }
}

inline_schema!(Expected, |_| json_schema!({}));

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn compile(matcher: &Value) -> Matcher {
        Expected::new(Data::literal(matcher))
            .unwrap()
            .fixed()
            .unwrap()
            .clone()
    }

    fn matches(matcher: &Value, actual: &Value) -> bool {
        compile(matcher).matches(actual)
    }

    fn envelope(value: &Value) -> Value {
        json!({"content": [{"type": "text", "text": value.to_string()}]})
    }

    #[test]
    fn each_operator_holds_and_fails() {
        for (matcher, good, bad) in [
            (
                json!({"a": 1}),
                json!({"a": 1.0, "b": 2}),
                json!({"a": "1"}),
            ),
            (json!([1, 2]), json!([1, 2]), json!([1, 2, 3])),
            (
                json!({"$eq": {"a": 1}}),
                json!({"a": 1}),
                json!({"a": 1, "b": 2}),
            ),
            (json!({"$contains": "b"}), json!("abc"), json!("ac")),
            (
                json!({"$contains": {"id": 2}}),
                json!([{"id": 2, "x": 0}]),
                json!([{"id": 1}]),
            ),
            (json!({"$pattern": "^a\\d$"}), json!("a1"), json!("a12")),
            (json!({"$gt": 1, "$lte": 2}), json!(2), json!(1)),
            (json!({"$gte": 1, "$lt": 2}), json!(1), json!(2)),
            (json!({"$type": "integer"}), json!(1), json!(1.5)),
            (json!({"a": {"$any": true}}), json!({"a": null}), json!({})),
            (
                json!({"a": {"$not": {"$any": true}}}),
                json!({}),
                json!({"a": 1}),
            ),
            (
                json!({"a": {"$not": 1}}),
                json!({"a": 2}),
                json!({"typo": 2}),
            ),
            (json!({"$length": {"$gt": 1}}), json!("éé"), json!([1])),
            (
                json!({"$contains": "error"}),
                json!({"a": ["an error"]}),
                json!({"error": null}),
            ),
            (
                json!({"$pattern": "[{:]"}),
                json!({"a": "b:"}),
                json!({"a": "b"}),
            ),
            (
                json!({"$contains": 41}),
                json!([41]),
                json!([410, {"id": 410}]),
            ),
        ] {
            assert!(matches(&matcher, &good), "{matcher} on {good}");
            assert!(!matches(&matcher, &bad), "{matcher} on {bad}");
        }
    }

    #[test]
    fn wrappers_are_read_through_and_never_satisfy_a_negation() {
        let wrapped = json!({"content": [{"type": "text", "text": "{\"error\":\"full\"}"}]});
        assert!(matches(&json!({"error": "full"}), &wrapped));
        assert!(matches(
            &json!({"content": [{"text": {"error": "full"}}]}),
            &wrapped
        ));
        assert!(!matches(&json!({"$not": {"$contains": "full"}}), &wrapped));
        assert!(!matches(
            &json!({"error": {"$not": {"$any": true}}}),
            &wrapped
        ));
        let linked =
            json!([{"@context": "https://schema.org", "@graph": [{"@type": "Order", "n": 7}]}]);
        assert!(matches(&json!({"@type": "Order", "n": 7}), &linked));
        assert!(!matches(&json!({"@type": "Order", "n": 8}), &linked));
    }

    #[test]
    fn urls_match_whole_or_by_path() {
        let url = "http://127.0.0.1:81/api/caf%C3%A9?x=1";
        for good in [
            json!("/api/café"),
            json!("api/*"),
            json!("*?x=1"),
            json!({"$pattern": "^/api"}),
        ] {
            assert!(compile(&good).matches_url(url), "{good}");
        }
        for bad in [
            json!("/api"),
            json!("/api/café?x=2"),
            json!({"$not": {"$pattern": "^/api"}}),
        ] {
            assert!(!compile(&bad).matches_url(url), "{bad}");
        }
    }

    #[test]
    fn bad_matchers_are_refused() {
        for bad in [
            json!({"a": {"$contain": 1}}),
            json!({"$pattern": "("}),
            json!({"$gt": "a"}),
            json!({"$eq": 1, "a": 1}),
        ] {
            assert!(Expected::new(Data::literal(&bad)).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_pattern_is_compiled_once_for_a_long_list() {
        let items: Value = (0..20_000).map(|number| format!("item {number}")).collect();
        let started = std::time::Instant::now();
        assert!(!matches(
            &json!({"$contains": {"$pattern": r"^\w+-\d+$"}}),
            &items
        ));
        assert!(started.elapsed().as_secs() < 3);
    }

    fn any_operator() -> impl Strategy<Value = Value> {
        let simple = prop_oneof![
            any_json().prop_map(|value| json!({"$eq": value})),
            any_json().prop_map(|value| json!({"$contains": value})),
            "[a-c0-9\",:]{1,2}".prop_map(|part| json!({"$contains": part})),
            "[a-c0-9\",:]".prop_map(|pattern| json!({"$pattern": pattern})),
            (-2..4).prop_map(|bound| json!({"$gte": bound})),
            (0..4).prop_map(|length| json!({"$length": length})),
            prop::sample::select(&TYPES[..]).prop_map(|name| json!({"$type": name})),
        ];
        simple
            .prop_flat_map(|operator| prop_oneof![Just(json!({"$not": operator})), Just(operator)])
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 512, ..seeded() })]

        #[test]
        fn a_value_matches_itself_plain_or_wrapped(value in any_json()) {
            prop_assert!(matches(&value, &value));
            prop_assert!(matches(&value, &envelope(&value)));
        }

        #[test]
        fn an_envelope_changes_no_verdict_of_an_operator(operator in any_operator(), value in any_json()) {
            let structured = json!({"content": [{"type": "text", "text": "a, b and c"}], "structuredContent": value});
            prop_assert_eq!(matches(&operator, &envelope(&value)), matches(&operator, &value));
            prop_assert_eq!(matches(&operator, &structured), matches(&operator, &value));
        }

        #[test]
        fn not_is_the_exact_opposite(matcher in prop_oneof![any_json(), any_operator()], value in any_json()) {
            let opposite = json!({"$not": matcher});
            prop_assert_ne!(matches(&matcher, &value), matches(&opposite, &value));
            prop_assert_ne!(matches(&matcher, &envelope(&value)), matches(&opposite, &envelope(&value)));
        }
    }
}

//! Matchers: plain values, or objects of `$` operators.

use regex::Regex;
use serde_json::{Map, Value};

use super::{
    result_view::{ENVELOPE_KEYS, as_text, content_texts, unwrapped},
    text,
};

const OPERATORS: [&str; 11] =
    ["$eq", "$contains", "$pattern", "$gt", "$gte", "$lt", "$lte", "$type", "$any", "$not", "$length"];
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

fn operators(matcher: &Value) -> Option<&Map<String, Value>> {
    matcher.as_object().filter(|fields| fields.keys().any(|key| key.starts_with('$')))
}

/// Says what is wrong with a matcher, and the key at fault.
pub fn validate(matcher: &Value) -> Result<(), (String, String)> {
    let Some(operators) = operators(matcher) else {
        return match matcher {
            Value::Array(items) => items.iter().try_for_each(validate),
            Value::Object(fields) => fields.values().try_for_each(validate),
            _ => Ok(()),
        };
    };
    for (operator, operand) in operators {
        let is_template = operand.as_str().is_some_and(|operand| operand.contains("{{"));
        let problem = match operator.as_str() {
            "$eq" => None,
            "$contains" | "$not" | "$length" => validate(operand).map(|()| None)?,
            _ if is_template && OPERATORS.contains(&operator.as_str()) => None,
            "$pattern" => compile(&as_text(operand)).err(),
            "$gt" | "$gte" | "$lt" | "$lte" => (!operand.is_number()).then(|| format!("`{operator}` takes a number")),
            "$type" => (!TYPES.contains(&&*as_text(operand))).then(|| text::unknown("type", &as_text(operand), TYPES)),
            "$any" => (operand != true).then(|| "`$any` takes `true`".into()),
            _ if operator.starts_with('$') => Some(text::unknown("operator", operator, OPERATORS)),
            _ => Some(format!("`{operator}` stands beside an operator; use plain keys or operators, not both")),
        };
        if let Some(problem) = problem {
            return Err((problem, operator.clone()));
        }
    }
    Ok(())
}

pub fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("`{pattern}` is not a valid pattern: {cause}")
    })
}

/// Whether the matcher can hold because something is not there yet.
pub fn is_negative(matcher: &Value) -> bool {
    match matcher {
        Value::Object(fields) => fields.iter().any(|(key, inner)| key == "$not" || is_negative(inner)),
        _ => false,
    }
}

pub fn matches(matcher: &Value, actual: &Value) -> bool {
    Comparison { text_only: false }.holds(matcher, actual)
}

/// For the screen, where everything is text: `3` matches "3".
pub fn matches_text(matcher: &Value, actual: &str) -> bool {
    Comparison { text_only: true }.holds(matcher, &actual.into())
}

/// A string is a whole URL or a path, with `*` for anything. Operators see both.
pub fn matches_url(matcher: &Value, actual: &str) -> bool {
    let url = url::Url::parse(actual).ok();
    let path = url.as_ref().map_or(actual, |url| &url[url::Position::BeforePath..]);
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let readings = [actual.into(), path.into(), decode(actual), decode(path)];
    match (matcher.as_str(), operators(matcher)) {
        (Some(glob), _) => {
            let slash = if glob.contains("://") || glob.starts_with(['/', '*']) { "" } else { "/" };
            let rest = if glob.contains('#') {
                ""
            } else if glob.contains('?') {
                "(#.*)?"
            } else {
                "([?#].*)?"
            };
            let pattern = format!("^{slash}{}{rest}$", regex::escape(glob).replace(r"\*", ".*"));
            Regex::new(&pattern).is_ok_and(|pattern| readings.iter().any(|reading| pattern.is_match(reading)))
        }
        (_, Some(operators)) => operators.iter().all(|(operator, operand)| match operator.as_str() {
            "$not" => !matches_url(operand, actual),
            _ => {
                let comparison = Comparison { text_only: true };
                readings.iter().any(|reading| comparison.applies(operator, operand, &reading.as_ref().into()))
            }
        }),
        _ => false,
    }
}

struct Comparison {
    text_only: bool,
}

impl Comparison {
    fn holds(&self, matcher: &Value, actual: &Value) -> bool {
        let inner = unwrapped(actual);
        let mut readings: Vec<&Value> = inner.iter().map(AsRef::as_ref).collect();
        // "This key is absent" is trivially true of an envelope, so that is only read when asked for.
        let is_envelope = content_texts(actual).is_some() && !inner.is_empty();
        let asks_inside = operators(matcher).is_none()
            && matcher.as_object().is_some_and(|wanted| {
                !wanted.keys().any(|key| ENVELOPE_KEYS.contains(&key.as_str()) || actual.get(key).is_some())
            });
        if !(is_envelope && asks_inside) {
            readings.push(actual);
        }
        match operators(matcher) {
            Some(operators) => operators.iter().all(|(operator, operand)| match operator.as_str() {
                "$not" => !self.holds(operand, actual),
                _ => readings.iter().any(|reading| self.applies(operator, operand, reading)),
            }),
            None => readings.iter().any(|reading| self.fits(matcher, reading)),
        }
    }

    fn fits(&self, matcher: &Value, actual: &Value) -> bool {
        match (matcher, actual) {
            (Value::Object(wanted), Value::Object(found)) => wanted.iter().all(|(key, inner)| match found.get(key) {
                Some(value) => self.holds(inner, value),
                None => inner.pointer("/$not/$any").is_some(),
            }),
            (Value::Array(wanted), Value::Array(found)) => {
                wanted.len() == found.len() && wanted.iter().zip(found).all(|(inner, value)| self.holds(inner, value))
            }
            (Value::Object(_) | Value::Array(_), Value::String(json)) => {
                serde_json::from_str(json).is_ok_and(|parsed: Value| !parsed.is_string() && self.fits(matcher, &parsed))
            }
            _ => self.equal(matcher, actual),
        }
    }

    fn equal(&self, wanted: &Value, actual: &Value) -> bool {
        match (wanted, actual) {
            (Value::Number(number), _) => wanted == actual || number.as_f64() == self.number(actual),
            (Value::Bool(flag), Value::String(text)) => self.text_only && flag.to_string() == *text,
            _ => wanted == actual,
        }
    }

    fn number(&self, value: &Value) -> Option<f64> {
        value.as_f64().or_else(|| value.as_str().filter(|_| self.text_only)?.parse().ok())
    }

    fn applies(&self, operator: &str, operand: &Value, actual: &Value) -> bool {
        let order = || self.number(actual)?.partial_cmp(&operand.as_f64()?);
        match (operator, actual) {
            ("$any", _) => true,
            ("$eq", _) => self.equal(operand, actual),
            ("$contains", Value::String(text)) => text.contains(&*as_text(operand)),
            ("$contains", Value::Array(items)) => items.iter().any(|item| self.holds(operand, item)),
            ("$contains", Value::Object(_)) => operand.is_object() && self.fits(operand, actual),
            ("$pattern", Value::String(text)) => compile(&as_text(operand)).is_ok_and(|pattern| pattern.is_match(text)),
            ("$gt", _) => order().is_some_and(|order| order.is_gt()),
            ("$gte", _) => order().is_some_and(|order| order.is_ge()),
            ("$lt", _) => order().is_some_and(|order| order.is_lt()),
            ("$lte", _) => order().is_some_and(|order| order.is_le()),
            ("$length", Value::String(text)) => self.holds(operand, &text.chars().count().into()),
            ("$length", Value::Array(items)) => self.holds(operand, &items.len().into()),
            ("$type", _) => has_type(actual, &as_text(operand)),
            _ => false,
        }
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            name == "number" || (name == "integer" && number.as_f64().is_some_and(|n| n.fract() == 0.0))
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    #[test]
    fn each_operator_holds_and_fails() {
        for (matcher, good, bad) in [
            (json!({"a": 1}), json!({"a": 1.0, "b": 2}), json!({"a": "1"})),
            (json!([1, 2]), json!([1, 2]), json!([1, 2, 3])),
            (json!({"$eq": {"a": 1}}), json!({"a": 1}), json!({"a": 1, "b": 2})),
            (json!({"$contains": "b"}), json!("abc"), json!("ac")),
            (json!({"$contains": {"id": 2}}), json!([{"id": 2, "x": 0}]), json!([{"id": 1}])),
            (json!({"$pattern": "^a\\d$"}), json!("a1"), json!("a12")),
            (json!({"$gt": 1, "$lte": 2}), json!(2), json!(1)),
            (json!({"$gte": 1, "$lt": 2}), json!(1), json!(2)),
            (json!({"$type": "integer"}), json!(1), json!(1.5)),
            (json!({"a": {"$any": true}}), json!({"a": null}), json!({})),
            (json!({"a": {"$not": {"$any": true}}}), json!({}), json!({"a": 1})),
            (json!({"a": {"$not": 1}}), json!({"a": 2}), json!({"typo": 2})),
            (json!({"$length": {"$gt": 1}}), json!("éé"), json!([1])),
        ] {
            assert_eq!(validate(&matcher), Ok(()));
            assert!(matches(&matcher, &good), "{matcher} on {good}");
            assert!(!matches(&matcher, &bad), "{matcher} on {bad}");
        }
    }

    #[test]
    fn wrappers_are_read_through_and_never_satisfy_a_negation() {
        let wrapped = json!({"content": [{"type": "text", "text": "{\"error\":\"full\"}"}]});
        assert!(matches(&json!({"error": "full"}), &wrapped));
        assert!(matches(&json!({"content": [{"text": {"error": "full"}}]}), &wrapped));
        assert!(!matches(&json!({"$not": {"$contains": "full"}}), &wrapped));
        assert!(!matches(&json!({"error": {"$not": {"$any": true}}}), &wrapped));
        let linked = json!([{"@context": "https://schema.org", "@graph": [{"@type": "Order", "n": 7}]}]);
        assert!(matches(&json!({"@type": "Order", "n": 7}), &linked));
        assert!(!matches(&json!({"@type": "Order", "n": 8}), &linked));
    }

    #[test]
    fn urls_match_whole_or_by_path() {
        let url = "http://127.0.0.1:81/api/caf%C3%A9?x=1";
        for good in [json!("/api/café"), json!("api/*"), json!("*?x=1"), json!({"$pattern": "^/api"})] {
            assert!(matches_url(&good, url), "{good}");
        }
        for bad in [json!("/api"), json!("/api/café?x=2"), json!({"$not": {"$pattern": "^/api"}})] {
            assert!(!matches_url(&bad, url), "{bad}");
        }
    }

    #[test]
    fn bad_matchers_are_refused() {
        for bad in
            [json!({"a": {"$contain": 1}}), json!({"$pattern": "("}), json!({"$gt": "a"}), json!({"$eq": 1, "a": 1})]
        {
            assert!(validate(&bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_matches_itself_plain_or_wrapped(value in any_json()) {
            let wrapped = json!({"content": [{"type": "text", "text": value.to_string()}]});
            prop_assert!(matches(&value, &value));
            prop_assert!(matches(&value, &wrapped));
        }

        #[test]
        fn not_is_the_exact_opposite(matcher in any_json(), value in any_json()) {
            let opposite = json!({"$not": matcher});
            prop_assert_ne!(matches(&matcher, &value), matches(&opposite, &value));
        }
    }
}

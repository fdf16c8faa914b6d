//! Hides the part of a result that a path names.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::result_view;

/// Applies the entries of `redact` that are paths.
pub fn redact_result(result: &mut Value, redactions: &[Redaction]) {
    for redaction in redactions {
        if let Redaction::Path(path, with) = redaction {
            redact_path(result, path, with);
        }
    }
}

/// The path also applies inside `content[].text`, `structuredContent` and JSON-LD. A null stays,
/// since it differs from any id.
pub fn redact_path(value: &mut Value, path: &[PathStep], with: &str) {
    let Some((step, rest)) = path.split_first() else {
        if !value.is_null() {
            *value = with.into();
        }
        return;
    };
    if *step == PathStep::AnyDepth {
        redact_path(value, rest, with);
    }
    let is_envelope =
        result_view::content_texts(value).is_some() || value.get("structuredContent").is_some();
    let names = |key: &str| {
        *step == PathStep::Every || matches!(step, PathStep::Key(wanted) if wanted == key)
    };
    match value {
        Value::String(json) => {
            if let Some(original) = result_view::as_structure(json) {
                let mut redacted = original.clone();
                redact_path(&mut redacted, path, with);
                if redacted != original {
                    *json = redacted.to_string();
                }
            }
        }
        Value::Object(fields) if is_envelope && *step == PathStep::Every => {
            let parts = fields
                .get_mut("content")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten();
            parts
                .filter_map(|part| part.get_mut("text"))
                .for_each(|text| redact_path(text, path, with));
            fields
                .get_mut("structuredContent")
                .into_iter()
                .for_each(|data| redact_path(data, path, with));
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                redact_path(
                    item,
                    if names(&index.to_string()) {
                        rest
                    } else {
                        path
                    },
                    with,
                );
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if names(name) {
                    redact_path(field, rest, with);
                } else if *step == PathStep::AnyDepth
                    || ["content", "text", "structuredContent", "@graph"].contains(&name.as_str())
                {
                    redact_path(field, path, with);
                }
            }
        }
        _ => {}
    }
}

/// Something that changes from run to run, and what to show in its stead.
#[derive(Debug, Clone)]
pub enum Redaction {
    Pattern(Regex, String),
    Path(Vec<PathStep>, String),
}

#[derive(Debug, Clone, PartialEq)]
pub enum PathStep {
    /// A field's name, or an item's position.
    Key(String),
    /// `*`
    Every,
    /// `..`
    AnyDepth,
}

/// Reads the part of JSONPath that `redact` supports. Anything else could never match, and is
/// refused.
pub fn parse_result_path(written: &str) -> Result<Vec<PathStep>, String> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(\.\.|\.)?(?:\[(\d+|\*)\]|\['([^']+)'\]|\["([^"]+)"\]|([^.\[\]]+))"#)
            .unwrap()
    });
    let refuse = || {
        format!(
            "the path `{written}` can never match; write one such as `$.order.id`, `$.items[*].id` or `$..id`"
        )
    };
    let mut rest = written
        .trim()
        .strip_prefix('$')
        .filter(|rest| rest.starts_with(['.', '[']))
        .unwrap_or(written.trim());
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let found = STEP.captures(rest).ok_or_else(refuse)?;
        steps.extend(
            found
                .get(1)
                .filter(|dots| dots.len() == 2)
                .map(|_| PathStep::AnyDepth),
        );
        let key = found
            .iter()
            .skip(2)
            .flatten()
            .next()
            .map_or("", |key| key.as_str());
        steps.push(if key == "*" {
            PathStep::Every
        } else {
            PathStep::Key(key.into())
        });
        rest = &rest[found.get_match().end()..];
    }
    if steps.is_empty() || written.trim() == "$" {
        Err(refuse())
    } else {
        Ok(steps)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn redacted(path: &str, mut value: Value) -> Value {
        redact_path(&mut value, &parse_result_path(path).unwrap(), "X");
        value
    }

    #[test]
    fn paths_reach_any_depth_and_every_item_and_spare_null() {
        assert_eq!(
            redacted("$..id", json!({"id": 1, "a": [{"b": {"id": 2, "n": 3}}]})),
            json!({"id": "X", "a": [{"b": {"id": "X", "n": 3}}]})
        );
        assert_eq!(
            redacted("$[*].id", json!([{"id": 1}, {"id": null}])),
            json!([{"id": "X"}, {"id": null}])
        );
        let wrapped = |text: &str| json!({"content": [{"type": "text", "text": text}]});
        assert_eq!(
            redacted("$[*].id", wrapped(r#"[{"id":1}]"#)),
            wrapped(r#"[{"id":"X"}]"#)
        );
        for never in ["$", "$.items[?(@.id)]", "$.a[1:2]", "$.a.", "$.a[-1]"] {
            assert!(parse_result_path(never).is_err(), "{never}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_path_hides_its_value_and_nothing_else(hidden in any_json().prop_filter("null stays", |value| !value.is_null()), kept in any_json()) {
            let order = |id: &Value| json!({"items": [{"id": id, "kept": kept}]});
            let wrap = |inner: Value| json!({"content": [{"type": "text", "text": inner.to_string()}], "structuredContent": inner});
            prop_assert_eq!(redacted("items[*].id", wrap(order(&hidden))), wrap(order(&json!("X"))));
        }
    }
}

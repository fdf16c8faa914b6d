//! Hides the part of a result that a path names.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::{ResultPath, result_view};

/// Applies the entries of `redact` that are paths.
pub fn redact_result(result: &mut Value, redactions: &[Redaction]) {
    for redaction in redactions {
        match redaction {
            Redaction::PlainPath(path, with) => redact_path(result, path, with),
            Redaction::Path(path, with) => redact_found(result, path, with),
            Redaction::Pattern(..) => {}
        }
    }
}

fn redact_found(value: &mut Value, path: &ResultPath, with: &str) {
    for pointer in path.pointers(value) {
        value
            .pointer_mut(&pointer)
            .into_iter()
            .for_each(|found| redact_path(found, &[], with));
    }
    value
        .get_mut("structuredContent")
        .into_iter()
        .for_each(|data| redact_found(data, path, with));
    let parts = value
        .get_mut("content")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for text in parts.filter_map(|part| part.get_mut("text")) {
        if let Some(mut data) = text
            .as_str()
            .and_then(result_view::as_structure)
            .filter(|data| !path.pointers(data).is_empty())
        {
            redact_found(&mut data, path, with);
            *text = data.to_string().into();
        }
    }
}

/// The path also applies inside `content[].text`, `structuredContent` and JSON-LD. A null stays,
/// since it differs from any id.
fn redact_path(value: &mut Value, path: &[PathStep], with: &str) {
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
    /// Names, positions, `*` and `..` alone. It looks into lists and into JSON text by itself, and needs
    /// no `$`, which RFC 9535 does not allow and stored scenarios rely on.
    PlainPath(Vec<PathStep>, String),
    Path(ResultPath, String),
}

impl Redaction {
    pub fn of_path(written: &str, with: String) -> Result<Self, String> {
        match parse_plain_path(written) {
            Some(steps) => Ok(Self::PlainPath(steps, with)),
            None if written.trim() == "$" => {
                Err("the path `$` would hide every result; write one such as `$.order.id`".into())
            }
            None => Ok(Self::Path(
                ResultPath::parse(written)
                    .map_err(|problem| format!("this path can never match: {problem}"))?,
                with,
            )),
        }
    }
}

/// One step of a plain path.
#[derive(Debug, Clone, PartialEq)]
pub enum PathStep {
    /// A field's name, or an item's position.
    Key(String),
    /// `*`
    Every,
    /// `..`
    AnyDepth,
}

fn parse_plain_path(written: &str) -> Option<Vec<PathStep>> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(\.\.|\.)?(?:\[(\d+|\*)\]|\['([^']+)'\]|\["([^"]+)"\]|([^.\[\]]+))"#)
            .unwrap()
    });
    let mut rest = written
        .trim()
        .strip_prefix('$')
        .filter(|rest| rest.starts_with(['.', '[']))
        .unwrap_or(written.trim());
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let found = STEP.captures(rest)?;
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
    (!steps.is_empty() && written.trim() != "$").then_some(steps)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn redacted(path: &str, mut value: Value) -> Value {
        redact_result(&mut value, &[Redaction::of_path(path, "X".into()).unwrap()]);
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
        for never in ["$", "$.a.", "$.a[?"] {
            assert!(Redaction::of_path(never, String::new()).is_err(), "{never}");
        }
    }

    #[test]
    fn a_plain_path_looks_into_lists_by_itself() {
        assert_eq!(
            redacted("rows.id", json!({"rows": [{"id": 1}]})),
            json!({"rows": [{"id": "X"}]})
        );
    }

    #[test]
    fn a_filter_hides_only_the_rows_that_it_picks() {
        let wrapped = |text: &str| json!({"content": [{"type": "text", "text": text}]});
        assert_eq!(
            redacted("$[?@.new].id", wrapped(r#"[{"id":1},{"id":2,"new":1}]"#)),
            wrapped(r#"[{"id":1},{"id":"X","new":1}]"#)
        );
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

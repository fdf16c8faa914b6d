//! Hides the part of a result that a path names.

use regex::Regex;
use serde_json::Value;

use crate::model::{ResultPath, result_view};

/// Applies the entries of `redact` that are paths.
pub fn redact_result(result: &mut Value, redactions: &[Redaction]) {
    for redaction in redactions {
        if let Redaction::Path(path, with) = redaction {
            redact_found(result, path, with);
        }
    }
}

/// The path also applies inside `structuredContent`, and to the JSON in `content[].text`.
fn redact_found(value: &mut Value, path: &ResultPath, with: &str) {
    for pointer in path.pointers(value) {
        // A null stays, since it differs from any id.
        if let Some(found) = value.pointer_mut(&pointer).filter(|found| !found.is_null()) {
            *found = with.into();
        }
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

/// Something that changes from run to run, and what to show in its stead.
#[derive(Debug, Clone)]
pub enum Redaction {
    Pattern(Regex, String),

    Path(ResultPath, String),
}

impl Redaction {
    pub fn of_path(written: &str, with: String) -> Result<Self, String> {
        if written.trim() == "$" {
            return Err(
                "the path `$` would hide every result; write one such as `$.order.id`".into(),
            );
        }
        let path = ResultPath::parse(written).map_err(|problem| {
            format!(
                "this path can never match: {problem}. \
                 `webmcp-kit upgrade` rewrites the paths of earlier releases"
            )
        })?;
        Ok(Self::Path(path, with))
    }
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
            prop_assert_eq!(redacted("$.items[*].id", wrap(order(&hidden))), wrap(order(&json!("X"))));
        }
    }
}

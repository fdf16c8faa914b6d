//! A JSONPath (RFC 9535) into a result.

use std::borrow::Cow;

use serde_json::Value;
use serde_json_path::JsonPath;

use super::result_view;

/// It reads a result through its wrappers, as matchers do.
#[derive(Debug, Clone)]
pub struct ResultPath(JsonPath);

impl ResultPath {
    pub fn parse(written: &str) -> Result<Self, String> {
        JsonPath::parse(written.trim()).map(Self).map_err(|error| {
            format!(
                "`{written}` is no JSONPath ({error}); write one such as `$.order.id` or \
                 `$.rows[?@.name == 'Kale'].id`"
            )
        })
    }

    /// What it finds in the first view of the result where it finds anything.
    pub fn find(&self, result: &Value) -> Vec<Value> {
        let mut views = result_view::unwrapped(result);
        views.push(Cow::Borrowed(result));
        let found = |view: &Cow<Value>| self.0.query(view).into_iter().cloned().collect::<Vec<_>>();
        views
            .iter()
            .map(found)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// The JSON Pointers of what it finds in a value that has no wrapper.
    pub fn pointers(&self, value: &Value) -> Vec<String> {
        self.0
            .query_located(value)
            .locations()
            .map(|location| location.to_json_pointer())
            .collect()
    }
}

/// `text` as it must stand between the quotes of a JSONPath's string, whichever quotes those are.
pub fn escape_for_path(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\'' | '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}

/// The step of a path that leads to a field, such as `.id` or `['first name']`.
pub fn path_step(key: &str) -> String {
    let is_plain = key.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && key
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain {
        format!(".{key}")
    } else {
        format!("['{}']", escape_for_path(key))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_filter_picks_a_row_also_inside_an_envelope() {
        let rows = json!({"rows": [{"id": 1, "name": "Leek"}, {"id": 2, "name": "Kale"}]});
        let path = ResultPath::parse("$.rows[?@.name == 'Kale'].id").unwrap();
        assert_eq!(path.find(&rows), [2]);
        assert_eq!(
            path.find(&json!({"content": [{"type": "text", "text": rows.to_string()}]})),
            [2]
        );
    }

    #[test]
    fn a_wrong_path_is_refused_with_an_example() {
        assert!(
            ResultPath::parse("rows[")
                .unwrap_err()
                .contains("$.order.id")
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_can_be_a_key_or_a_name_in_a_path(key in "\\PC{0,6}['\"\\\\\n]?", name in "\\PC{0,6}['\"\\\\\n]?") {
            let path = format!("$[?@{} == '{}']", path_step(&key), escape_for_path(&name));
            let row = json!({&key: name});
            prop_assert_eq!(ResultPath::parse(&path).unwrap().find(&json!([row, {&key: 1}])), [row]);
        }
    }
}

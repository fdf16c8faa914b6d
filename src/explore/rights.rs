//! Says whether a call was refused, by comparing what it did with what the same call did for another persona.
//!
//! The wording of an answer has no say in this.

use serde_json::Value;

use crate::{
    model::{CallRecord, Request, result_view},
    trace::Payload,
};

/// One persona's call.
#[derive(Clone)]
pub struct PersonaCall {
    pub record: CallRecord,
    /// A tool that reads gave another answer after it than before.
    pub changed_answers: bool,
}

impl PersonaCall {
    /// It threw, is marked as an error, or led to an error page.
    pub fn has_failed(&self) -> bool {
        self.record.error().is_some()
            || self
                .record
                .replaced_by()
                .is_some_and(|status| status >= 400)
    }

    /// Whether `other`, which has not failed, shows that this one was refused. If their answers are equally rich,
    /// `other_is_known_to_work` decides.
    pub fn is_refused_beside(&self, other: &Self, other_is_known_to_work: bool) -> bool {
        if self.was_turned_away() && !other.was_turned_away() && !self.changed_data() {
            return true;
        }
        if self.record.tool.is_read_only()
            || !(self.changed_something() || other.changed_something())
        {
            return self
                .record
                .result()
                .zip(other.record.result())
                .is_some_and(|(own, theirs)| lacks_fields(own, theirs, other_is_known_to_work));
        }
        // A refused call may still send a request, or show a message. So data, requests and the page are compared one
        // by one.
        let kinds = [
            Self::changed_data,
            |attempt: &Self| attempt.record.effects.reached_a_server(),
            Self::changed_page,
        ];
        let lacks_a_change =
            kinds.iter().any(|has| has(other) && !has(self)) || !self.changed_something();
        lacks_a_change && !self.changed_data()
    }

    fn was_turned_away(&self) -> bool {
        let is_refusal = |request: &Request| {
            request.is_for_data()
                && !request.background
                && matches!(request.status, Some(401 | 403))
        };
        self.record.effects.requests.iter().any(is_refusal)
    }

    fn changed_data(&self) -> bool {
        self.changed_answers || !self.record.effects.activity.storage.is_empty()
    }

    fn changed_page(&self) -> bool {
        let effects = &self.record.effects;
        effects.changed_content()
            || effects.address().is_some()
            || !effects.tools_added.is_empty()
            || !effects.tools_removed.is_empty()
    }

    fn changed_something(&self) -> bool {
        self.changed_answers || self.record.effects.changed_something()
    }
}

/// Whether an answer lacks the fields that hold most of a richer one. A list never does, even an empty one.
fn lacks_fields(own: &Value, theirs: &Value, other_is_known_to_work: bool) -> bool {
    let [own, theirs] = [own, theirs].map(|result| Payload::of(result).data);
    let size = |value: &Value| result_view::leaves(value).len().max(1);
    match (&own, &theirs) {
        (Value::Array(_), _) => false,
        (_, Value::Array(_)) => true,
        (Value::Object(fields), Value::Object(others)) => {
            let lacked: usize = others
                .iter()
                .filter(|(key, _)| !fields.contains_key(*key))
                .map(|(_, field)| size(field))
                .sum();
            let is_richer = size(&theirs) + usize::from(other_is_known_to_work) > size(&own);
            is_richer && 2 * lacked >= size(&theirs)
        }
        (_, theirs) => theirs.is_object(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{model::StorageChange, testing::call};

    fn attempt(tool: &str, result: Value) -> PersonaCall {
        PersonaCall {
            record: call(tool, json!({}), result),
            changed_answers: false,
        }
    }

    fn storing(result: &str) -> PersonaCall {
        let mut attempt = attempt("close_day", json!(result));
        attempt.record.effects.activity.storage.push(StorageChange {
            place: "day".into(),
            value: None,
            places_read: Vec::new(),
        });
        attempt
    }

    #[test]
    fn a_call_is_refused_by_what_it_did_and_not_by_its_words() {
        let admin = storing("Closed. Payment is required.");
        assert!(attempt("close_day", json!("Brak uprawnień.")).is_refused_beside(&admin, true));
        assert!(!storing("Closed. An admin must be told.").is_refused_beside(&admin, true));
        assert!(!admin.is_refused_beside(&attempt("close_day", json!("Done")), true));
        assert!(
            !attempt("close_day", json!("Forbidden"))
                .is_refused_beside(&attempt("close_day", json!("Done")), true)
        );
    }

    #[test]
    fn a_reader_is_refused_only_if_it_lacks_the_fields() {
        let admin = attempt(
            "list_pay",
            json!({"ok": true, "rows": [{"name": "Kale", "pay": 3}]}),
        );
        let is_refused =
            |result: Value| attempt("list_pay", result).is_refused_beside(&admin, true);
        assert!(is_refused(json!({"ok": false, "why": "Nein"})));
        assert!(is_refused(json!("Nein")));
        assert!(!is_refused(json!({"ok": true, "rows": []})));
        assert!(!admin.is_refused_beside(&attempt("list_pay", json!({"why": "Nein"})), false));
    }
}

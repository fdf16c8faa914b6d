//! Guesses from one call alone whether it was refused. The table of roles does not ask here, since it can
//! compare what a call did for two personas.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::model::{
    CallRecord, Signal, fields_in, items_of, result_view,
    result_view::{content_texts, main_view, unwrapped},
    strings_in, text,
};

/// How much a call proves about its tool, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CallOutcome {
    /// It threw, gave no answer, or said no in its answer.
    Refused,
    /// It succeeded, but found nothing or changed nothing.
    Empty,
    Worked,
}

impl CallRecord {
    pub fn outcome(&self) -> CallOutcome {
        let has_form_errors = self
            .effects
            .activity
            .signals
            .iter()
            .any(|signal| matches!(signal, Signal::FormErrors { .. }));
        let reached_a_page = self.replaced_by().is_none_or(|status| status < 400);
        match self
            .result()
            .filter(|result| reached_a_page && !has_form_errors && failure_sign(result).is_none())
        {
            None => CallOutcome::Refused,
            Some(result) if self.was_a_read() && is_empty_answer(result) => CallOutcome::Empty,
            Some(_) if self.was_a_read() => CallOutcome::Worked,
            Some(result) if says_no(result) && !self.has_surely_acted() => CallOutcome::Refused,
            Some(_) if self.effects.changed_something() => CallOutcome::Worked,
            Some(_) => CallOutcome::Empty,
        }
    }

    /// Whether it was turned down, by an error or in words. A look-up that found nothing counts too.
    pub fn was_refused(&self) -> bool {
        match self.outcome() {
            CallOutcome::Refused => true,
            CallOutcome::Empty => self.result().is_some_and(says_no),
            CallOutcome::Worked => false,
        }
    }

    /// A refusal may be sent and shown too, but it is seldom stored, or both accepted by a server and drawn.
    fn has_surely_acted(&self) -> bool {
        let effects = &self.effects;
        !effects.activity.storage.is_empty()
            || (effects.reached_a_server() && effects.changed_content())
    }

    /// Whether this call only looked something up. Many sites give no `readOnlyHint`, so a tool with a name such as
    /// `get_cart` counts too, if the call stored nothing and stayed on the page.
    pub fn was_a_read(&self) -> bool {
        self.tool.is_read_only()
            || (self.tool.is_named_as_reader()
                && !self.persisted_a_change()
                && !self.effects.navigated())
    }

    /// Its message without numbers and without the input that it repeats, so that two refusals for one reason read alike.
    pub fn message_without_input(&self) -> String {
        let given = strings_in(&self.args)
            .into_iter()
            .filter(|text| !text.is_empty());
        given
            .fold(self.message(), |message, text| message.replace(text, ""))
            .replace(|letter: char| letter.is_ascii_digit() || letter == '-', "")
    }

    /// What it said, as one text: its error, or else its answer.
    pub fn message(&self) -> String {
        self.error()
            .or_else(|| Some(result_view::as_text(&main_view(self.result()?)).into()))
            .unwrap_or_default()
    }
}

/// The browser words `undefined` and the empty string in its own way.
pub fn is_nothing(result: &Value) -> bool {
    let is_blank = |text: &str| ["", "undefined", "Operation succeeded"].contains(&text.trim());
    match content_texts(result) {
        Some(texts) => {
            texts.len() == items_of(&result["content"]).len()
                && result.get("structuredContent").is_none()
                && texts.into_iter().all(is_blank)
        }
        None => result.as_str().is_some_and(is_blank),
    }
}

/// Whether it says that nothing was found, which proves nothing about the input.
fn is_empty_answer(result: &Value) -> bool {
    let view = main_view(result);
    let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
    let lists: Vec<&Value> = view
        .as_object()
        .into_iter()
        .flat_map(Map::values)
        .filter(|value| value.is_array() || value.is_null())
        .collect();
    is_nothing(result)
        || is_empty(&view)
        || *view == false
        || *view == 0
        || (!lists.is_empty() && lists.into_iter().all(is_empty))
        || view["found"] == false
        || says_no(result)
}

/// The prose of an answer, if it is short enough to be a message.
fn short_message(result: &Value) -> Option<String> {
    let view = main_view(result);
    view.as_str()
        .or(view["message"].as_str())
        .filter(|text| text.len() < 300)
        .map(String::from)
}

fn says_no(result: &Value) -> bool {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        let openings = "error|erro|invalid|unknown|sorry|no |nothing|nenhum|cannot|can't|could \
                        not|couldn't|unable|failed|missing|please|0 |there is \
                        no|kein|aucun|ungültig|unbekannt";
        let phrases = "not found|no (results?|match|such)|does not exist|is required|must be|is \
                       already|não encontr|no encontr|no existe|nicht gefunden|introuvable|non \
                       trovat|見つかりません|未找到|不存在";
        Regex::new(&format!(r"(?i)^\W*({openings})|{phrases}")).unwrap()
    });
    short_message(result).is_some_and(|text| !text.contains('\n') && REFUSAL.is_match(&text))
}

/// The part of a successful answer that calls it a failure. An answer that reports on each item of a
/// batch has none.
pub fn failure_sign(result: &Value) -> Option<String> {
    static ERROR_TEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\W*((\w*error|erro|erreur|fehler|errore|fout|ошибка|エラー|错误|failed|failure) ?[:：!]|failed to )").unwrap()
    });
    let is_sign = |key: &str, value: &Value| match key {
        "success" | "ok" => value == false,
        "status" => ["error", "failure", "refused", "rejected", "denied"]
            .iter()
            .any(|status| value == status),
        "error" => !value.is_null() && value != false && value != "" && value != 0,
        _ => false,
    };
    let view = main_view(result);
    if let Some(text) = view.as_str().filter(|text| ERROR_TEXT.is_match(text)) {
        return Some(text::quoted(&text::shorten_at_word(text, 200)));
    }
    let reports_on_item = |item: &Value| ["ok", "success"].iter().any(|key| item[key] == true);
    let is_batch = fields_in(&view)
        .iter()
        .any(|(_, field)| items_of(field).iter().any(reports_on_item));
    // A record that has a status of its own, such as a rejected claim, is data.
    let is_record = view.get("id").is_some();
    let inner = unwrapped(result);
    let mut fields = inner
        .iter()
        .map(AsRef::as_ref)
        .chain([result])
        .filter_map(Value::as_object)
        .flatten();
    let (key, value) = fields.find(|(key, value)| {
        !is_batch && is_sign(key, value) && !(is_record && *key == "status")
    })?;
    Some(format!(
        "`{key}: {}`",
        text::shorten_at_word(&value.to_string(), 2000)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_known_in_any_usual_wording() {
        for result in [
            json!("Error: no such bed"),
            json!("Fehler: unbekannt"),
            json!({"ok": false}),
            json!({"content": [{"type": "text", "text": "{\"error\": \"Full\"}"}]}),
        ] {
            assert!(failure_sign(&result).is_some(), "{result}");
        }
    }

    #[test]
    fn a_batch_report_and_a_record_with_a_status_are_no_failures() {
        for result in [
            json!({"ok": false, "items": [{"ok": true}, {"ok": false}]}),
            json!({"id": 4, "status": "rejected"}),
            json!("Errors are listed below."),
        ] {
            assert_eq!(failure_sign(&result), None, "{result}");
        }
    }

    #[test]
    fn a_search_that_finds_nothing_is_empty() {
        for result in [
            json!([]),
            json!({"rows": [], "total": 0}),
            json!("No results."),
        ] {
            assert!(is_empty_answer(&result), "{result}");
        }
        assert!(!is_empty_answer(&json!({"rows": [1]})));
    }
}

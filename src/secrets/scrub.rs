//! Applies masks and redactions to a value, and marks the result as fit to be shown.

use std::{borrow::Cow, collections::BTreeSet, ops::Deref};

use indexmap::IndexMap;
use regex::NoExpand;
use serde_json::{Map, Value};

use super::{
    credentials::Secret,
    masks::{Masks, is_too_common},
    redact::Redaction,
};
use crate::model::SiteUrls;

/// A value whose texts can be rewritten in place. An implementation names every field, so that a new
/// one cannot be forgotten.
pub trait Scrub {
    fn scrub(&mut self, scrubber: &Scrubber);
}

/// Scrubs each of the values that follow the scrubber.
macro_rules! scrub_each {
    ($scrubber:expr; $($value:expr),+ $(,)?) => {{ $($crate::secrets::Scrub::scrub($value, $scrubber);)+ }};
}
pub(crate) use scrub_each;

/// A value that a `Scrubber` has been over. Output takes nothing else.
#[derive(Clone)]
pub struct Masked<T>(T);

impl<T> Masked<T> {
    /// `render` is a plain function, so that it has nothing but the masked value to draw on.
    pub fn render<U>(&self, render: fn(&T) -> U) -> Masked<U> {
        Masked(render(&self.0))
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Replaces secrets with their labels, and for a transcript also hides addresses and `redact` entries.
#[derive(Clone, Default)]
pub struct Scrubber {
    pub masks: Masks,
    pub redactions: Vec<Redaction>,
}

impl Scrubber {
    pub fn new(secrets: &[Secret], sites: &SiteUrls, redactions: &[Redaction]) -> Self {
        Self {
            masks: Masks::new(secrets, sites),
            redactions: redactions.to_vec(),
        }
    }

    /// For reports, which show addresses and changing values as they were. It may be applied to the
    /// same text again.
    pub fn of_secrets(secrets: &[Secret]) -> Self {
        let mut scrubber = Self::default();
        scrubber.add_secrets(secrets);
        scrubber
    }

    pub fn add_secrets(&mut self, secrets: &[Secret]) {
        // Each label is masked as itself. Otherwise a second masking would break `{{env.PASSWORD}}` if the secret is "password".
        let masked = secrets.iter().filter(|secret| !is_too_common(secret));
        let labels: BTreeSet<&String> = masked.map(|secret| &secret.label).collect();
        let labels = labels.into_iter().map(|label| Secret::new(label, label));
        self.masks
            .add(&Vec::from_iter(labels.chain(secrets.to_vec())));
    }

    pub fn mask<T: Scrub>(&self, mut value: T) -> Masked<T> {
        value.scrub(self);
        Masked(value)
    }
}

impl Scrub for String {
    fn scrub(&mut self, scrubber: &Scrubber) {
        if let Cow::Owned(masked) = scrubber.masks.apply(self) {
            *self = masked;
        }
        for redaction in &scrubber.redactions {
            if let Redaction::Pattern(pattern, with) = redaction {
                *self = pattern.replace_all(self, NoExpand(with)).into();
            }
        }
    }
}

impl<T: Scrub> Scrub for Option<T> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.iter_mut().for_each(|value| value.scrub(scrubber));
    }
}

impl<T: Scrub> Scrub for Vec<T> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.iter_mut().for_each(|value| value.scrub(scrubber));
    }
}

impl Scrub for BTreeSet<String> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        *self = std::mem::take(self)
            .into_iter()
            .map(|text| scrubber.mask(text).0)
            .collect();
    }
}

impl Scrub for Value {
    fn scrub(&mut self, scrubber: &Scrubber) {
        match self {
            Value::String(text) => text.scrub(scrubber),
            Value::Number(number) => {
                let digits = scrubber.mask(number.to_string()).0;
                if digits != number.to_string() {
                    *self = digits.into();
                }
            }
            Value::Array(items) => items.scrub(scrubber),
            Value::Object(fields) => fields.scrub(scrubber),
            Value::Null | Value::Bool(_) => {}
        }
    }
}

/// Keys that are hidden alike are numbered, so that no value is lost. Their values decide the order,
/// since the keys are what changes.
impl Scrub for Map<String, Value> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        let mut groups: IndexMap<String, Vec<Value>> = IndexMap::new();
        for (mut key, mut field) in std::mem::take(self) {
            scrub_each!(scrubber; &mut key, &mut field);
            groups.entry(key).or_default().push(field);
        }
        for (key, mut values) in groups {
            values.sort_by_cached_key(Value::to_string);
            for (index, value) in values.into_iter().enumerate() {
                let numbered = if index == 0 {
                    key.clone()
                } else {
                    format!("{key} #{}", index + 1)
                };
                self.insert(numbered, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masked(secrets: &[&str], value: Value) -> Value {
        let secrets: Vec<Secret> = secrets
            .iter()
            .map(|value| Secret::new(value, "[secret]"))
            .collect();
        Scrubber::of_secrets(&secrets).mask(value).into_inner()
    }

    #[test]
    fn a_secret_is_masked_as_a_text_a_number_and_a_key() {
        let value = json!({"a": ["x 48214821"], "b": 48_214_821, "48214821": true});
        assert_eq!(
            masked(&["48214821"], value),
            json!({"a": ["x [secret]"], "b": "[secret]", "[secret]": true})
        );
    }

    #[test]
    fn keys_that_are_masked_alike_lose_no_value() {
        let value = json!({"first-token": 2, "second-token": 1});
        assert_eq!(
            masked(&["first-token", "second-token"], value),
            json!({"[secret]": 1, "[secret] #2": 2})
        );
    }
}

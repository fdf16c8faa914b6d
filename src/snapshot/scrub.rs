//! Hides secrets, ports and redacted values.

use std::cmp::Reverse;

use regex::{Captures, NoExpand, Regex, RegexBuilder};
use serde_json::Value;

use crate::model::{result_view::path_keys, *};

pub struct Scrubber<'a> {
    /// One group for each label, so that nothing is replaced twice.
    finder: Option<Regex>,
    labels: Vec<String>,
    redactions: &'a [Redaction],
}

impl<'a> Scrubber<'a> {
    /// `secrets` pairs each value with its label. `sites` become their templates.
    pub fn new(secrets: &[(String, String)], sites: &SiteUrls, redactions: &'a [Redaction]) -> Self {
        let is_site = |secret: &str| sites.values().any(|site| site_root(site) == secret.trim_end_matches('/'));
        let secrets = secrets
            .iter()
            .map(|(secret, label)| (secret.trim(), label))
            .filter(|(secret, _)| !secret.is_empty() && !is_site(secret));
        let mut entries: Vec<(String, &str, String)> =
            secrets.map(|(secret, label)| (secret.into(), "", label.clone())).collect();
        for (name, site) in sites {
            entries.push((site_root(site), r"(?-u:\b)", format!("{{{{sites.{name}}}}}")));
            for host in site.host_str().into_iter().chain(["127.0.0.1", "localhost"]) {
                entries.extend(
                    site.port().map(|port| {
                        (format!("{host}:{port}"), r"(?-u:\b)", format!("{host}:{{{{sites.{name}.port}}}}"))
                    }),
                );
            }
        }
        entries.sort_by_key(|(text, ..)| Reverse(text.len()));
        let groups: Vec<String> =
            entries.iter().map(|(text, end, _)| format!("({}){end}", in_any_encoding(text))).collect();
        let build =
            || RegexBuilder::new(&groups.join("|")).size_limit(usize::MAX).build().expect("every character is escaped");
        Self {
            finder: (!groups.is_empty()).then(build),
            labels: entries.into_iter().map(|(.., label)| label).collect(),
            redactions,
        }
    }

    pub fn text(&self, text: &mut String) {
        let label = |found: &Captures| {
            self.labels[found.iter().skip(1).position(|group| group.is_some()).unwrap_or_default()].clone()
        };
        if let Some(finder) = self.finder.as_ref().filter(|finder| finder.is_match(text)) {
            *text = finder.replace_all(text, label).into();
        }
        for redaction in self.redactions {
            if let Redaction::Pattern(pattern, with) = redaction {
                *text = pattern.replace_all(text, NoExpand(with)).into();
            }
        }
    }

    fn texts<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        texts.into_iter().for_each(|text| self.text(text));
    }

    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Number(number) => {
                let mut digits = number.to_string();
                self.text(&mut digits);
                if digits != number.to_string() {
                    *value = digits.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.value(&mut field);
                    fields.insert(key, field);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    pub fn failure(&self, failure: &mut Failure) {
        let FailureDetails { message, expected, actual, help, details, place, .. } = &mut **failure;
        self.texts(
            [message]
                .into_iter()
                .chain(expected)
                .chain(actual)
                .chain(help)
                .chain(details)
                .chain(place.as_mut().map(|place| &mut place.excerpt)),
        );
    }

    pub fn finding(&self, finding: &mut Finding) {
        let Finding { message, help, url, frame, tool, source, pages, .. } = finding;
        self.texts([message, help, url].into_iter().chain(frame).chain(tool).chain(source).chain(pages));
    }

    fn tool(&self, tool: &mut Tool) {
        let Tool { name, title, description, input_schema, exposed_to, frame, agent, .. } = tool;
        let texts = [name, description, &mut frame.url, &mut frame.origin, &mut agent.name, &mut agent.description];
        self.texts(texts.into_iter().chain(title).chain(exposed_to));
        input_schema.iter_mut().for_each(|schema| self.value(schema));
    }

    pub fn step(&self, step: &mut StepOutcome) {
        let Facts {
            url,
            tools,
            listed,
            called,
            args,
            preamble,
            result,
            errors,
            tree,
            found,
            text,
            bridge_tools: _,
            registered: _,
        } = &mut step.facts;
        for redaction in self.redactions {
            if let (Redaction::Path(path, with), Some(result)) = (redaction, result.as_mut()) {
                redact_path(result, &path_keys(path), with);
            }
        }
        self.texts(
            step.events
                .iter_mut()
                .chain(url)
                .chain(called)
                .chain(preamble)
                .chain(errors)
                .chain(found)
                .chain(text)
                .chain(listed.iter_mut().flatten()),
        );
        self.text(&mut step.summary);
        self.texts(tree.iter_mut().flatten().flat_map(|node| [&mut node.name, &mut node.value]));
        args.iter_mut().chain(result).for_each(|value| self.value(value));
        tools.iter_mut().flatten().for_each(|tool| self.tool(tool));
    }

    pub fn run(&self, run: &mut RunOutcome) {
        if self.finder.is_none() && self.redactions.is_empty() {
            return;
        }
        run.steps.iter_mut().for_each(|step| self.step(step));
        run.failure.iter_mut().for_each(|failure| self.failure(failure));
        run.tools.iter_mut().for_each(|tool| self.tool(tool));
        self.texts(
            run.viewers
                .iter_mut()
                .flat_map(|viewer| [&mut viewer.frame.url, &mut viewer.frame.origin])
                .chain(&mut run.blocked)
                .chain(&mut run.page_errors),
        );
        self.texts(run.snapshot.iter_mut().flat_map(|snapshot| snapshot.diff.iter_mut().chain(&mut snapshot.changes)));
        if let Some(evidence) = &mut run.evidence {
            let shown = evidence.tree.clone();
            self.texts(evidence.tree.iter_mut().chain(&mut evidence.console));
            // Pixels cannot be masked.
            if self
                .finder
                .as_ref()
                .is_some_and(|finder| shown.is_empty() || shown.iter().any(|line| finder.is_match(line)))
            {
                evidence.screenshot = None;
            }
        }
    }
}

/// A pattern for `text` whichever of its characters are URL-encoded or JSON-escaped.
fn in_any_encoding(text: &str) -> String {
    let of_character = |character: char| {
        if character.is_ascii_alphanumeric() {
            return character.to_string();
        }
        let plain = character.to_string();
        let percent: String = plain.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
        let unicode: String = plain.encode_utf16().map(|unit| format!(r"\\+u{unit:04x}")).collect();
        let short = match character {
            '\n' => r"|\\+n",
            '\r' => r"|\\+r",
            '\t' => r"|\\+t",
            '"' | '\\' | '/' => &format!(r"|\\+{}", regex::escape(&plain)),
            _ => "",
        };
        // Text on screen has its white space collapsed.
        let space = if character.is_whitespace() { r"|\+| |" } else { "" };
        format!("(?:(?i:{percent}|{unicode}){short}|{}{space})", regex::escape(&plain))
    };
    text.chars().map(of_character).collect()
}

/// `*` stands for every item or field. The path also applies inside `content[].text` and JSON-LD.
fn redact_path(value: &mut Value, keys: &[&str], with: &str) {
    let Some((key, rest)) = keys.split_first() else {
        return *value = with.into();
    };
    match value {
        Value::String(json) => {
            if let Ok(original @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(json) {
                let mut redacted = original.clone();
                redact_path(&mut redacted, keys, with);
                if redacted != original {
                    *json = redacted.to_string();
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let is_named = *key == "*" || key.parse() == Ok(index);
                redact_path(item, if is_named { rest } else { keys }, with);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                if *key == "*" || name == key {
                    redact_path(field, rest, with);
                } else if ["content", "text", "structuredContent", "@graph"].contains(&name.as_str()) {
                    redact_path(field, keys, with);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn scrubbed(secret: &str, sites: &SiteUrls, text: &str) -> String {
        let mut text = text.to_owned();
        Scrubber::new(&[(secret.into(), "<S>".into())], sites, &[]).text(&mut text);
        text
    }

    #[test]
    fn a_secret_that_begins_with_a_site_is_masked_whole() {
        let sites = SiteUrls::from([("main".into(), "http://127.0.0.1:4000/".parse().unwrap())]);
        let text = "http://127.0.0.1:4000/in?key=abc http://127.0.0.1:4000/a http://127.0.0.1:40001 localhost:4000";
        let expected = "<S> {{sites.main}}/a http://127.0.0.1:40001 localhost:{{sites.main.port}}";
        assert_eq!(scrubbed("http://127.0.0.1:4000/in?key=abc", &sites, text), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

        #[test]
        fn a_secret_is_masked_in_every_encoding(middle in "[ -~éñ😀\n\t]{1,12}") {
            let secret = format!("k{middle}z");
            let json = |text: &str| { let quoted = text::quoted(text); quoted[1..quoted.len() - 1].to_owned() };
            let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
            let forms = [secret.clone(), json(&secret), json(&json(&secret)), form, percent].join("·");
            prop_assert_eq!(scrubbed(&secret, &SiteUrls::new(), &forms), ["<S>"; 5].join("·"));
        }

        #[test]
        fn a_path_hides_its_value_and_nothing_else(hidden in any_json(), kept in any_json()) {
            let order = |id: &Value| json!({"items": [{"id": id, "kept": kept}]});
            let wrap = |inner: Value| json!({"content": [{"type": "text", "text": inner.to_string()}], "structuredContent": inner});
            let mut result = wrap(order(&hidden));
            redact_path(&mut result, &path_keys("items[*].id"), "X");
            prop_assert_eq!(result, wrap(order(&json!("X"))));
        }
    }
}

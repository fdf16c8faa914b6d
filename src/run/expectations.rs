//! The step `expect`.

use serde_json::{Value, json};

use super::executor::Executor;
use crate::{
    model::*,
    scenario::{Expect, ExpectedRequest, Given, Matcher, ShortOr},
};

const LISTED_REQUESTS: usize = 10;

impl<D: Driver> Executor<'_, D> {
    pub(super) async fn expect(&self, step: &Expect, facts: &mut Facts) -> Fallible {
        let request = step.request.as_ref().map(|request| match request {
            ShortOr::Short(url) => {
                ExpectedRequest { url: Given(Some(json!(url).into())), ..ExpectedRequest::default() }
            }
            ShortOr::Full(request) => request.clone(),
        });
        // What is there can be seen at once. What is not there needs a quiet page.
        let counts =
            step.count.get().is_some() || request.as_ref().is_some_and(|request| request.count.get().is_some());
        // A bridge tells of requests only as it settles.
        let needs_quiet = counts
            || (request.is_some() && self.is_bridged())
            || expects_hidden(step)
            || matcher::is_negative(&json!(step));
        self.retry(async || {
            if needs_quiet {
                self.settle().await?;
            }
            match (&request, step.url.get()) {
                (Some(request), _) => self.expect_request(request),
                (_, Some(wanted)) => {
                    let url = self.frame(step.frame.as_ref()).await?.url;
                    let holds = matcher::matches_url(wanted, &url);
                    if holds {
                        Ok(())
                    } else {
                        Err(Failure::mismatch("the page is at another URL").comparing(&**wanted, url))
                    }
                }
                _ => self.expect_elements(step, facts).await,
            }
        })
        .await
    }

    async fn expect_elements(&self, step: &Expect, facts: &mut Facts) -> Fallible {
        let locator = step.locator();
        let elements = self.locate(locator).await?;
        let properties: Vec<String> = step.style.iter().flat_map(|style| style.keys().cloned()).collect();
        let inspections = elements.iter().map(|element| self.driver.inspect(element, &properties));
        let states = futures_util::future::try_join_all(inspections).await?;
        let verdicts: Vec<Fallible> =
            elements.iter().zip(&states).map(|(element, state)| judge(step, element, state)).collect();
        let held = verdicts.iter().position(Result::is_ok);
        (facts.found, facts.text) =
            held.map(|index| (elements[index].label.clone(), text::collapse_whitespace(&states[index].text))).unzip();
        let holding = verdicts.iter().filter(|verdict| verdict.is_ok()).count();
        if let Some(count) = step.count.get() {
            let holds = matcher::matches(count, &holding.into());
            return if holds {
                Ok(())
            } else {
                Err(Failure::mismatch(format!("another number of elements match {locator}"))
                    .comparing(&**count, holding))
            };
        }
        if elements.is_empty() && !expects_hidden(step) {
            return Err(self.not_found(locator).await);
        }
        let needs_all = expects_hidden(step) || matcher::is_negative(&json!(step));
        if holding > 0 && !needs_all { Ok(()) } else { verdicts.into_iter().collect() }
    }

    fn expect_request(&self, wanted: &ExpectedRequest) -> Fallible {
        let requests = self.driver.requests().split_off(self.first_request);
        let fits = |request: &&Request| {
            wanted.url.get().is_none_or(|url| matcher::matches_url(url, &request.url))
                && wanted.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(&request.method))
                && wanted.status.get().is_none_or(|status| matcher::matches(status, &json!(request.status)))
                && wanted.body.get().is_none_or(|body| body_matches(body, request.body.as_deref().unwrap_or_default()))
        };
        let count = wanted.count.get().map_or(json!({"$gte": 1}), |count| Value::clone(count));
        // Only an answer proves that the backend was reached; a mere attempt disproves that it was left alone.
        let sent = requests.iter().filter(fits).count();
        let answered = requests.iter().filter(fits).filter(|request| request.status.is_some()).count();
        if [sent, answered].iter().all(|found| matcher::matches(&count, &(*found).into())) {
            return Ok(());
        }
        let describe = |request: &Request| {
            let status = request.status.map_or("no answer".into(), |status| status.to_string());
            format!(
                "sent {} {} ({status}) {}",
                request.method,
                request.url,
                request.body.as_deref().unwrap_or_default()
            )
        };
        let mut shown: Vec<&Request> = requests.iter().rev().collect();
        shown.sort_by_key(|request| (!fits(request), request.method == "GET"));
        let mut expected = json!(wanted);
        expected["count"] = count;
        expected.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let message = if sent == 0 {
            "no such request was sent"
        } else {
            "another number of such requests was sent and answered"
        };
        Err(Failure::mismatch(message)
            .comparing(expected, format!("{sent} sent, {answered} answered"))
            .with_details(shown.into_iter().take(LISTED_REQUESTS).map(describe)))
    }
}

fn expects_hidden(step: &Expect) -> bool {
    step.visible.is_some_and(|visible| !visible.0)
}

/// A body is read as text, as JSON, or as a form.
fn body_matches(wanted: &Value, body: &str) -> bool {
    let is_form = wanted.as_object().is_some_and(|fields| !fields.keys().any(|key| key.starts_with('$')))
        && !body.starts_with(['{', '[']);
    match wanted.as_object().filter(|_| is_form) {
        Some(fields) => fields.iter().all(|(name, wanted)| {
            url::form_urlencoded::parse(body.as_bytes())
                .any(|(key, value)| key == name.as_str() && matcher::matches_text(wanted, &value))
        }),
        None => matcher::matches(wanted, &body.into()),
    }
}

fn judge(step: &Expect, element: &Element, state: &ElementState) -> Fallible {
    let differs = |what: &str, expected: &dyn ToString, actual: &dyn ToString| {
        Err(Failure::mismatch(format!("{what} of {} differs", element.label))
            .comparing(expected.to_string(), actual.to_string()))
    };
    let compare = |what: &str, wanted: Option<&Matcher>, actual: Option<&String>| match (wanted, actual) {
        (Some(wanted), Some(actual)) if !matcher::matches_text(wanted, actual) => {
            differs(what, &**wanted, &text::quoted(actual))
        }
        (Some(wanted), None) if !matcher::matches(wanted, &Value::Null) || wanted.get("$any").is_some() => {
            differs(what, &**wanted, &"none")
        }
        _ => Ok(()),
    };
    // Text that nobody can see proves nothing, and with no other condition, being seen is the check.
    let conditions = [
        step.text.get().is_some(),
        step.value.get().is_some(),
        step.count.get().is_some(),
        step.attribute.is_some(),
        step.style.is_some(),
    ];
    let only_locates = !conditions.contains(&true) && step.enabled.is_none() && step.checked.is_none();
    let visible = step.visible.map(|visible| visible.0).or(only_locates.then_some(true));
    let flags = [
        ("`visible`", visible, Some(state.visible)),
        ("`enabled`", step.enabled.map(|enabled| enabled.0), Some(state.enabled)),
        ("`checked`", step.checked.map(|checked| checked.0), state.checked),
    ];
    if let Some((what, wanted, actual)) =
        flags.into_iter().find(|(_, wanted, actual)| wanted.is_some() && wanted != actual)
    {
        return differs(what, &json!(wanted), &json!(actual));
    }
    if state.rendered || expects_hidden(step) {
        compare("the text", step.text.get(), Some(&text::collapse_whitespace(&state.text)))?;
    } else {
        compare("the text", step.text.get(), Some(&String::new()))
            .map_err(|failure| failure.with_help("the element is hidden, so it shows no text"))?;
    }
    compare("the value", step.value.get(), state.value.as_ref())?;
    for (name, wanted) in step.attribute.iter().flatten() {
        compare(&format!("the attribute `{name}`"), Some(wanted), state.attributes.get(name))?;
    }
    step.style
        .iter()
        .flatten()
        .try_for_each(|(name, wanted)| compare(&format!("the style `{name}`"), Some(wanted), state.style.get(name)))
}

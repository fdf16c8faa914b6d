//! What `expect` asks of the elements that a locator finds.

use futures_util::future::try_join_all;
use serde_json::json;

use super::{
    context::Context,
    kind::Probe,
    locator::{Locator, Search},
};
use crate::{
    driver::{Element, ElementState},
    matcher::Matcher,
    model::{Failure, Fallible, Node, StepOutput, text},
};

/// These roles take no name from their content, and authors seldom label them.
const SELDOM_NAMED: [&str; 9] = [
    "alert",
    "status",
    "log",
    "listitem",
    "paragraph",
    "strong",
    "emphasis",
    "code",
    "caption",
];

/// A check on the state of elements, with its templates filled in.
pub struct ElementCheck {
    pub locator: Locator,
    pub text: Option<Matcher>,
    pub value: Option<Matcher>,
    pub visible: Option<bool>,
    pub enabled: Option<bool>,
    pub checked: Option<bool>,
    pub count: Option<Matcher>,
    pub attributes: Vec<(String, Matcher)>,
    pub styles: Vec<(String, Matcher)>,
}

/// One look at the elements, with the verdict on each.
struct Look {
    search: Search,
    states: Vec<ElementState>,
    verdicts: Vec<Fallible>,
}

impl Look {
    fn holding(&self) -> impl Iterator<Item = (&Element, &ElementState)> {
        let all = self
            .search
            .found
            .elements
            .iter()
            .zip(&self.states)
            .zip(&self.verdicts);
        all.filter(|(_, verdict)| verdict.is_ok())
            .map(|(pair, _)| pair)
    }

    fn is_of_notice(&self) -> bool {
        self.holding().next().is_some() && self.holding().all(|(_, state)| state.notice)
    }
}

impl ElementCheck {
    fn matchers(&self) -> impl Iterator<Item = &Matcher> {
        let named = self
            .attributes
            .iter()
            .chain(&self.styles)
            .map(|(_, matcher)| matcher);
        self.text.iter().chain(&self.value).chain(named)
    }

    fn expects_hidden(&self) -> bool {
        self.visible == Some(false)
    }

    /// Such a check must hold for every match, not just for one.
    fn is_negative(&self) -> bool {
        self.expects_hidden()
            || self.matchers().any(Matcher::is_negative)
            || self
                .text
                .as_ref()
                .is_some_and(|text| text.as_text() == Some(""))
    }

    /// Whether it could hold only because the page has not got round to something yet.
    fn expects_absence(&self) -> bool {
        self.expects_hidden()
            || self.matchers().any(Matcher::expects_absence)
            || self
                .count
                .as_ref()
                .is_some_and(|count| count.matches_number(0))
    }

    pub async fn wait(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let was_seen_early = {
            let journal = context.journal.borrow();
            journal.seen_early.contains(&journal.step)
        };
        if was_seen_early && self.count.is_none() {
            return Ok(());
        }
        let mut attempt = async || {
            self.verdict(context, self.look(context).await?, output)
                .await
        };
        let look = match &self.count {
            _ if self.expects_absence() => context.retry_when_quiet(&mut attempt).await?,
            Some(_) => return self.wait_for_count(context, was_seen_early, attempt).await,
            None => context.retry(&mut attempt).await?,
        };
        self.note_weaknesses(context, &look).await;
        Ok(())
    }

    /// More may be on their way, so a count must hold on a quiet page. A notice that was there and
    /// has gone by then still counts.
    async fn wait_for_count(
        &self,
        context: &Context,
        was_seen_early: bool,
        mut attempt: impl AsyncFnMut() -> Fallible<Look>,
    ) -> Fallible {
        let was_notice = was_seen_early || context.retry(&mut attempt).await?.is_of_notice();
        let on_quiet_page = async || match attempt().await {
            Err(_) if was_notice && self.look(context).await?.holding().next().is_none() => Ok(()),
            verdict => verdict.map(drop),
        };
        context.retry_when_quiet(on_quiet_page).await
    }

    pub async fn probe(&self, context: &Context) -> Option<Probe> {
        let look = self.look(context).await.ok()?;
        let is_positive = !self.expects_absence();
        let is_there =
            |state: &ElementState| state.shown && !(state.notice && state.text.trim().is_empty());
        Some(Probe {
            subject: look.search.query.to_string(),
            subject_is_there: is_positive
                && self.count.is_none()
                && look.states.iter().any(is_there),
            on_notice: is_positive && look.is_of_notice(),
            holds: self
                .holds(&look)
                .unwrap_or(Err(Failure::mismatch("")))
                .is_ok(),
        })
    }

    async fn look(&self, context: &Context) -> Fallible<Look> {
        let search = self.locator.search(context).await?;
        let styles: Vec<String> = self.styles.iter().map(|(name, _)| name.clone()).collect();
        let states = try_join_all(
            search
                .found
                .elements
                .iter()
                .map(|element| context.page.inspect(element, &styles)),
        )
        .await?;
        let verdicts = search
            .found
            .elements
            .iter()
            .zip(&states)
            .map(|(element, state)| self.judge(element, state))
            .collect();
        Ok(Look {
            search,
            states,
            verdicts,
        })
    }

    async fn verdict(
        &self,
        context: &Context,
        look: Look,
        output: &mut StepOutput,
    ) -> Fallible<Look> {
        (output.found, output.text) = look
            .holding()
            .next()
            .map(|(element, state)| {
                (
                    element.label.clone(),
                    text::collapse_whitespace(&state.text),
                )
            })
            .unzip();
        match self.holds(&look) {
            Some(verdict) => verdict.map(|()| look),
            None => Err(look.search.not_found(context).await),
        }
    }

    /// `None` means that the locator found nothing, where something was needed.
    fn holds(&self, look: &Look) -> Option<Fallible> {
        let holding = look.holding().count();
        match &self.count {
            Some(count) if count.matches_number(holding) => Some(Ok(())),
            Some(count) => Some(Err(Failure::mismatch(format!(
                "another number of elements match {}",
                look.search.query
            ))
            .comparing(count, holding))),
            None if look.states.is_empty() && !self.expects_hidden() => None,
            None if holding > 0 && !self.is_negative() => Some(Ok(())),
            None => Some(look.verdicts.iter().cloned().collect()),
        }
    }

    fn judge(&self, element: &Element, state: &ElementState) -> Fallible {
        let differs = |what: &str, expected: &dyn ToString, actual: &dyn ToString| {
            Err(
                Failure::mismatch(format!("{what} of {} differs", element.label))
                    .comparing(expected.to_string(), actual.to_string()),
            )
        };
        // With no other condition, being seen is the check.
        let only_locates = self.matchers().next().is_none()
            && self.count.is_none()
            && [self.visible, self.enabled, self.checked] == [None; 3];
        let flags = [
            ("`visible`", only_locates.then_some(true), Some(state.shown)),
            ("`visible`", self.visible, Some(state.visible)),
            ("`enabled`", self.enabled, Some(state.enabled)),
            ("`checked`", self.checked, state.checked),
        ];
        if let Some((what, wanted, actual)) = flags
            .into_iter()
            .find(|(_, wanted, actual)| wanted.is_some() && wanted != actual)
        {
            return differs(what, &json!(wanted), &json!(actual));
        }
        let compare = |what: &str, wanted: Option<&Matcher>, actual: Option<&String>| match (
            wanted, actual,
        ) {
            (Some(wanted), Some(actual)) if !wanted.matches_text(actual) => {
                differs(what, wanted, &text::quoted(actual))
            }
            (Some(wanted), None) if !wanted.accepts_missing() => differs(what, wanted, &"none"),
            _ => Ok(()),
        };
        // Text that nobody can see proves nothing.
        if state.rendered || self.expects_hidden() {
            compare(
                "the text",
                self.text.as_ref(),
                Some(&text::collapse_whitespace(&state.text)),
            )?;
        } else {
            compare("the text", self.text.as_ref(), Some(&String::new())).map_err(|failure| {
                failure.with_help("the element is hidden, so it shows no text")
            })?;
        }
        compare("the value", self.value.as_ref(), state.value.as_ref())?;
        for (name, wanted) in &self.attributes {
            compare(
                &format!("the attribute `{name}`"),
                Some(wanted),
                state.attributes.get(name),
            )?;
        }
        self.styles.iter().try_for_each(|(name, wanted)| {
            compare(
                &format!("the style `{name}`"),
                Some(wanted),
                state.style.get(name),
            )
        })
    }

    async fn note_weaknesses(&self, context: &Context, look: &Look) {
        if let Some(matcher) = self.matchers().find(|matcher| matcher.is_vacuous()).or(self
            .count
            .as_ref()
            .filter(|count| count.accepts_every_count()))
        {
            context.note_weakness(format!("{matcher} matches anything"));
        }
        let query = &look.search.query;
        let (Some(role), Some(name)) = (&query.role, &query.name) else {
            return;
        };
        if !look.states.is_empty()
            || context
                .journal
                .borrow()
                .matched
                .contains(&query.to_string())
        {
            return;
        }
        let shows_the_name = |node: &Node| {
            node.role == *role
                && node.name.is_empty()
                && node.value.to_lowercase().contains(&name.to_lowercase())
        };
        if SELDOM_NAMED.contains(&role.as_str())
            || (query.within.is_none()
                && look
                    .search
                    .surroundings(context)
                    .await
                    .iter()
                    .any(shows_the_name))
        {
            context.note_weakness(format!(
                "{query} can never match by its text, since the role `{role}` takes no name from \
                 its content; write `has_text` in place of `name`"
            ));
        }
    }
}

//! The step `expect`, which checks an element, the URL or a request.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::{Map, json};

use super::{
    context::Context,
    element_check::ElementCheck,
    frames::{one_frame, validate_frame},
    kind::{Probe, Purpose, StepKind},
    locator::{Locator, with_locator},
    request_check::{RequestCheck, RequestFields},
    scope::Scope,
};
use crate::{
    matcher::Matcher,
    model::{Failure, Fallible, StepOutput},
    syntax::{Expected, Flag, ShortOr, Template, Templated, Variables},
};

with_locator! {
    /// Checks an element, the URL or a request, until it holds or time runs out.
    pub struct Expect {
        pub text: Expected,
        pub value: Expected,
        pub visible: Templated<Flag>,
        pub enabled: Templated<Flag>,
        pub checked: Templated<Flag>,
        pub count: Expected,
        pub attribute: BTreeMap<String, Expected>,
        pub style: BTreeMap<String, Expected>,
        pub url: Expected,
        pub request: ShortOr<RequestFields, Template>,
    }
}

impl Expect {
    fn element_check(&self, variables: &Variables) -> Fallible<ElementCheck> {
        let setting = |flag: &Option<Templated<Flag>>| {
            Ok::<_, Failure>(variables.setting(flag)?.map(|Flag(value)| value))
        };
        let matchers =
            |map: &Option<BTreeMap<String, Expected>>| -> Fallible<Vec<(String, Matcher)>> {
                map.iter()
                    .flatten()
                    .map(|(name, expected)| Ok((name.clone(), expected.resolve(variables)?)))
                    .collect()
            };
        Ok(ElementCheck {
            locator: self.into(),
            text: variables.matcher(&self.text)?,
            value: variables.matcher(&self.value)?,
            visible: setting(&self.visible)?,
            enabled: setting(&self.enabled)?,
            checked: setting(&self.checked)?,
            count: variables.matcher(&self.count)?,
            attributes: matchers(&self.attribute)?,
            styles: matchers(&self.style)?,
        })
    }

    fn request_check(&self, variables: &Variables) -> Fallible<Option<RequestCheck>> {
        self.request
            .as_ref()
            .map(|request| RequestCheck::new(request, variables))
            .transpose()
    }

    async fn look_at_url(&self, context: &Context, wanted: &Matcher) -> Fallible {
        let url = one_frame(context, self.frame.as_ref()).await?.url;
        if wanted.matches_url(&url) {
            Ok(())
        } else {
            Err(Failure::mismatch("the page is at another URL").comparing(wanted, url))
        }
    }
}

#[async_trait(?Send)]
impl StepKind for Expect {
    fn purpose(&self) -> Purpose {
        Purpose::Looks
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.check_matchers([&self.text, &self.value, &self.count, &self.url])?;
        if self.url.is_none() && self.request.is_none() {
            scope.require(
                ![&self.attribute, &self.style]
                    .into_iter()
                    .flatten()
                    .any(BTreeMap::is_empty),
                "has an empty `attribute` or `style`",
            )?;
            return Locator::from(self).validate(scope);
        }
        validate_frame(&self.frame, scope)?;
        let keys = json!(self).as_object().map_or(0, Map::len)
            - usize::from(self.frame.is_some() && self.url.is_some());
        scope.require(
            keys == 1,
            "takes one of `url`, `request` or a locator; write two steps",
        )?;
        match &self.request {
            Some(ShortOr::Full(request)) => request.validate(scope),
            _ => Ok(()),
        }
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let variables = context.variables();
        if let Some(request) = self.request_check(&variables)? {
            return request.wait(context).await;
        }
        match variables.matcher(&self.url)? {
            Some(url) if url.is_negative() => {
                context
                    .retry_when_quiet(async || self.look_at_url(context, &url).await)
                    .await
            }
            Some(url) => {
                context
                    .retry(async || self.look_at_url(context, &url).await)
                    .await
            }
            None => self.element_check(&variables)?.wait(context, output).await,
        }
    }

    async fn probe(&self, context: &Context) -> Option<Probe> {
        let variables = context.variables();
        let verdict = match (
            self.request_check(&variables).ok()?,
            variables.matcher(&self.url).ok()?,
        ) {
            (Some(request), _) => request.look(context),
            (_, Some(url)) => self.look_at_url(context, &url).await,
            _ => return self.element_check(&variables).ok()?.probe(context).await,
        };
        Some(Probe {
            holds: verdict.is_ok(),
            ..Probe::default()
        })
    }
}

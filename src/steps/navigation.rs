//! The steps `open`, `back`, `reload` and `tab`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tracing::debug;

use super::{
    context::Context,
    frames::one_frame,
    kind::{Purpose, StepKind},
    scope::Scope,
};
use crate::{
    driver::Navigation,
    model::{Failure, FailureKind, Fallible, Mode, Observation, StepOutput},
    syntax::{ShortOr, Template, Templated, mappings},
};

/// Opens a path on the main site, or a URL.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Open(ShortOr<OpenFields, Template>);

mappings! {
    pub struct OpenFields {
        pub url: Template,
        /// The HTTP status to expect. Without it, 400 and above fail.
        pub status: Templated<u16>,
    }

    pub struct NoFields {}
}

impl Open {
    pub fn new(url: &str) -> Self {
        Self(ShortOr::Short(Template::literal(url)))
    }

    fn fields(&self) -> (Template, &Option<Templated<u16>>) {
        match &self.0 {
            ShortOr::Short(url) => (url.clone(), &None),
            ShortOr::Full(fields) => (fields.url.clone().unwrap_or_default(), &fields.status),
        }
    }
}

#[async_trait(?Send)]
impl StepKind for Open {
    fn purpose(&self) -> Purpose {
        Purpose::Navigates
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.has_page = true;
        scope.require_address(self.fields().0.written())
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let ((url, expected), variables) = (self.fields(), context.variables());
        let url = output
            .url
            .insert(context.url_for(variables.text(&url)?.trim())?.into());
        match (
            navigate(context, Navigation::To(url.clone())).await?,
            variables.setting(expected)?,
        ) {
            (Some(status), Some(expected)) if status != expected => Err(Failure::mismatch(
                format!("{url} answered with another status"),
            )
            .comparing(expected, status)),
            (Some(status @ 400..), None) => Err(Failure::new(
                FailureKind::HttpError,
                format!("{url} answered HTTP {status}"),
            )
            .comparing("a status below 400", status)
            .with_help(
                "check the path; a single-page app needs `spa: true`; to expect this, write \
                 `open: { url, status }`",
            )),
            _ => Ok(()),
        }
    }
}

/// Goes back in the tab's history.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Back(Option<ShortOr<NoFields, String>>);

/// Loads the page again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reload(Option<ShortOr<NoFields, String>>);

/// A step with no fields may be written with `true` for its value.
pub fn validate_no_value<T>(value: &Option<ShortOr<T, String>>, scope: &Scope) -> Fallible {
    scope.require_page()?;
    scope.require(
        !matches!(value, Some(ShortOr::Short(word)) if word != "true"),
        "takes no such value",
    )
}

macro_rules! history_step {
    ($step:ident) => {
        #[async_trait(?Send)]
        impl StepKind for $step {
            fn purpose(&self) -> Purpose {
                Purpose::Navigates
            }

            fn validate(&self, scope: &mut Scope) -> Fallible {
                validate_no_value(&self.0, scope)
            }

            fn summary(&self, _: &Value) -> String {
                String::new()
            }

            async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
                navigate(context, Navigation::$step).await.map(drop)
            }
        }
    };
}
history_step!(Back);
history_step!(Reload);

/// Selects a tab by its position, from 0. Popups stay open in a scenario that has this step.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SelectTab(Templated<usize>);

#[async_trait(?Send)]
impl StepKind for SelectTab {
    fn purpose(&self) -> Purpose {
        Purpose::Navigates
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        scope.selects_tabs = true;
        scope.require_page()
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let index = context
            .variables()
            .setting(&Some(self.0.clone()))?
            .unwrap_or_default();
        let is_open = async || match context.page.tabs().len() {
            open if index < open => Ok(()),
            open => Err(Failure::mismatch(format!(
                "tab {index} did not open within {}",
                context.allowance()
            ))
            .with_details([format!("open tabs: {open}")])
            .with_help("tabs count from 0; put `tab` after the step that opens one")),
        };
        context.retry(is_open).await?;
        match load(context, context.page.select_tab(index)).await? {
            Some(status @ 400..) if index > 0 => {
                let url = one_frame(context, None).await?.url;
                Err(Failure::new(
                    FailureKind::HttpError,
                    format!("tab {index}, {url}, answered HTTP {status}"),
                )
                .with_help("check the address that the page opens"))
            }
            _ => Ok(()),
        }
    }
}

async fn navigate(context: &Context, navigation: Navigation) -> Fallible<Option<u16>> {
    if context.settings.watches_content {
        // The new page would notice a resting pointer at a moment of its own, and change its looks.
        context.in_time(context.page.move_pointer_away()).await?;
    }
    let status = load(context, context.page.navigate(navigation)).await?;
    if status.is_none_or(|status| status < 400) {
        prove_mode(context.settings.mode, &context.page.observation())?;
    }
    Ok(status)
}

/// An action that ends when a page has loaded.
async fn load<T>(context: &Context, action: impl Future<Output = Fallible<T>>) -> Fallible<T> {
    debug!("waiting for the page to load");
    let loaded = context
        .once(action)
        .await
        .map_err(|failure| match failure.kind {
            FailureKind::TimedOut => not_loaded(context),
            _ => failure,
        })?;
    context.in_time(context.settle()).await?;
    Ok(loaded)
}

fn not_loaded(context: &Context) -> Failure {
    let observation = context.page.observation();
    let unanswered = observation
        .requests
        .iter()
        .filter(|request| request.status.is_none() && request.failure.is_none());
    Failure::new(
        FailureKind::TimedOut,
        format!(
            "the page did not finish loading within {}",
            context.allowance()
        ),
    )
    .with_details(
        unanswered
            .take(5)
            .map(|request| format!("no answer from {}", request.url)),
    )
    .with_help("look for a request or a script that never ends, or raise `timeout`")
}

/// Refuses to trust a page that is not in the mode that was asked for.
fn prove_mode(mode: Mode, observation: &Observation) -> Fallible {
    let Some((top, survey)) = observation
        .top()
        .and_then(|top| Some((top, top.survey.as_ref()?)))
    else {
        return Err(Failure::new(
            FailureKind::TimedOut,
            "the page never stood still long enough to prove the mode",
        ));
    };
    match mode {
        Mode::Native if !survey.secure => Err(Failure::new(
            FailureKind::InsecurePage,
            format!(
                "{} is not a secure context, so it cannot have WebMCP",
                top.frame.url
            ),
        )
        .with_help("serve it over https, or from localhost or 127.0.0.1")),
        Mode::Native if !survey.native => Err(Failure::environment(
            "this browser has no WebMCP: `document.modelContext` is missing although the feature \
             was switched on",
        )
        .with_help(
            "install Chromium 150 or later (Debian: `apt-get install chromium`), or name one with \
             --browser PATH",
        )),
        Mode::Off if survey.native => Err(Failure::environment("WebMCP is still on in mode `sem`")
            .with_help("remove the --browser-arg, wrapper script or policy that switches it on")),
        _ => Ok(()),
    }
}

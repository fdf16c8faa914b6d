//! The steps that list: `tools`, `get_tools`, `registration` and `tree`. Each reads a settled page.

use async_trait::async_trait;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    context::Context,
    frames::{FrameChoice, explain_missing_tools, one_frame, tools_in, validate_frame},
    kind::{Purpose, StepKind, summarise},
    navigation::validate_no_value,
    scope::Scope,
};
use crate::{
    driver::Wait,
    model::{Failure, FailureKind, Fallible, Registration, StepOutput, text, web_url},
    syntax::{Expected, List, ShortOr, Template, listed, mappings},
};

mappings! {
    pub struct ToolsFields {
        pub exactly: List<Template>,
        pub include: List<Template>,
        pub exclude: List<Template>,
        pub frame: FrameChoice,
    }

    pub struct GetToolsFields {
        pub frame: FrameChoice,
        /// Origins or site names.
        pub from_origins: List<Template>,
        pub exactly: List<Template>,
        pub include: List<Template>,
        pub exclude: List<Template>,
    }

    pub struct RegistrationFields {
        pub frame: FrameChoice,
        /// How many calls of `registerTool` succeeded.
        pub count: Expected,
        /// A rejection, such as `NotAllowedError`.
        pub error: Expected,
    }

    pub struct TreeFields {
        pub frame: FrameChoice,
    }
}

/// What a list of tools must hold, each sorted.
struct Names {
    exactly: Option<Vec<String>>,
    include: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
}

impl Names {
    fn new(context: &Context, lists: [&Option<List<Template>>; 3]) -> Fallible<Self> {
        let [exactly, include, exclude] = lists.map(|list| {
            list.as_ref()
                .map(|list| context.variables().texts(&list.0).map(sorted))
                .transpose()
        });
        let names = Self {
            exactly: exactly?,
            include: include?,
            exclude: exclude?,
        };
        if [&names.include, &names.exclude]
            .into_iter()
            .flatten()
            .any(Vec::is_empty)
        {
            context.note_weakness(
                "an empty `include` or `exclude` holds for any list of tools".into(),
            );
        }
        Ok(names)
    }

    /// Tries until the names that `list` gives fit. Whether a tool is absent is judged only on a
    /// page whose work is over.
    async fn wait_for(
        &self,
        context: &Context,
        mut list: impl AsyncFnMut() -> Fallible<Vec<String>>,
    ) -> Fallible {
        let look = async || {
            context.settle().await?;
            self.check(sorted(list().await?))
        };
        if self.exclude.is_some() || self.exactly.as_ref().is_some_and(Vec::is_empty) {
            return context.retry_when_quiet(look).await;
        }
        if self.exactly.is_some() {
            context.settle_fully(Wait::ForAction).await?;
        }
        context.retry(look).await
    }

    fn check(&self, actual: Vec<String>) -> Fallible {
        let differs = |message: String, expected: String| {
            Err(Failure::mismatch(message).comparing(expected, text::list(&actual)))
        };
        let is_present = |name: &&String| actual.binary_search(name).is_ok();
        for (wanted, words) in [(&self.exactly, "exactly"), (&self.include, "at least")] {
            let missing: Vec<_> = wanted
                .iter()
                .flatten()
                .filter(|name| !is_present(name))
                .collect();
            if !missing.is_empty() {
                return differs(
                    format!("missing tools: {}", text::list(missing)),
                    format!("{words} {}", text::list(wanted.iter().flatten())),
                );
            }
        }
        if let Some(wanted) = self.exactly.as_ref().filter(|wanted| **wanted != actual) {
            let extra: Vec<_> = actual
                .iter()
                .filter(|name| wanted.binary_search(name).is_err())
                .collect();
            let message = if extra.is_empty() {
                "a name is listed another number of times".into()
            } else {
                format!("unexpected tools: {}", text::list(extra))
            };
            return differs(message, format!("exactly {}", text::list(wanted)));
        }
        let forbidden: Vec<_> = self.exclude.iter().flatten().filter(is_present).collect();
        if forbidden.is_empty() {
            return Ok(());
        }
        differs(
            format!("tools that must not be there: {}", text::list(forbidden)),
            format!("none of {}", text::list(self.exclude.iter().flatten())),
        )
    }
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort_unstable();
    names
}

/// Checks the tools that an agent sees, and records their contracts.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tools(Option<ToolsFields>);

#[async_trait(?Send)]
impl StepKind for Tools {
    fn purpose(&self) -> Purpose {
        Purpose::Looks
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        validate_frame(&self.0.clone().unwrap_or_default().frame, scope)
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        let list = async || {
            let tools = output
                .tools
                .insert(tools_in(context, fields.frame.as_ref()).await?);
            output.bridge_tools = context.tools.bridge().map(|bridge| bridge.own_tools);
            Ok(tools.iter().map(|tool| tool.name.clone()).collect())
        };
        match Names::new(context, [&fields.exactly, &fields.include, &fields.exclude])?
            .wait_for(context, list)
            .await
        {
            Err(failure) if failure.kind == FailureKind::Mismatch => {
                Err(explain_missing_tools(context, failure).await)
            }
            verdict => verdict,
        }
    }
}

/// Checks what a document's own `getTools()` lists.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GetTools(Option<GetToolsFields>);

#[async_trait(?Send)]
impl StepKind for GetTools {
    fn purpose(&self) -> Purpose {
        Purpose::Looks
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        validate_frame(&fields.frame, scope)?;
        let mut sites = listed(&fields.from_origins)
            .iter()
            .filter_map(Template::fixed)
            .filter(|origin| !origin.contains("://"));
        sites.try_for_each(|site| scope.require_site(site))
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let (fields, variables) = (self.0.clone().unwrap_or_default(), context.variables());
        let origin_of = |written: String| {
            let url = variables
                .sites
                .get(&written)
                .cloned()
                .or_else(|| web_url(&written));
            url.map_or(written, |url| url.origin().ascii_serialization())
        };
        let origins: Vec<String> = variables
            .texts(listed(&fields.from_origins))?
            .into_iter()
            .map(origin_of)
            .collect();
        let list = async || {
            let frame = one_frame(context, fields.frame.as_ref()).await?;
            Ok(output
                .listed
                .insert(context.page.document_tools(&frame, &origins).await?)
                .clone())
        };
        Names::new(context, [&fields.exactly, &fields.include, &fields.exclude])?
            .wait_for(context, list)
            .await
    }
}

/// Checks how a document's calls of `registerTool` ended.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Registrations(Option<RegistrationFields>);

#[async_trait(?Send)]
impl StepKind for Registrations {
    fn purpose(&self) -> Purpose {
        Purpose::Looks
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        let fields = self.0.clone().unwrap_or_default();
        validate_frame(&fields.frame, scope)?;
        scope.check_matchers([&fields.count, &fields.error])
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        let (fields, variables) = (self.0.clone().unwrap_or_default(), context.variables());
        let (count, error) = (
            variables.matcher(&fields.count)?,
            variables.matcher(&fields.error)?,
        );
        let look = async || {
            context.settle().await?;
            let frame = one_frame(context, fields.frame.as_ref()).await?;
            let observation = context.page.observation();
            let attempts = observation
                .live()
                .find(|document| document.frame.id == frame.id)
                .map_or(&[][..], |document| &document.notes.registrations);
            let accepted = *output.registered.insert(
                attempts
                    .iter()
                    .filter(|attempt| attempt.error.is_none())
                    .count(),
            );
            let errors: IndexSet<&str> = attempts
                .iter()
                .filter_map(Registration::rejection)
                .collect();
            output.errors = errors.iter().map(|error| (*error).into()).collect();
            let actual = || format!("{accepted} registered; rejected: {}", text::list(&errors));
            match (&count, &error) {
                (Some(count), _) if !count.matches_number(accepted) => Err(Failure::mismatch(
                    "another number of registrations succeeded",
                )
                .comparing(count, actual())),
                (_, Some(error)) if !errors.iter().any(|found| error.matches_error(found)) => Err(
                    Failure::mismatch("no registration was rejected in that way")
                        .comparing(error, actual()),
                ),
                _ => Ok(()),
            }
        };
        context.retry(look).await
    }
}

/// Records the accessibility tree.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tree(Option<ShortOr<TreeFields, String>>);

impl Tree {
    fn frame(&self) -> &Option<FrameChoice> {
        if let Some(ShortOr::Full(fields)) = &self.0 {
            &fields.frame
        } else {
            &None
        }
    }
}

#[async_trait(?Send)]
impl StepKind for Tree {
    fn purpose(&self) -> Purpose {
        Purpose::Looks
    }

    fn validate(&self, scope: &mut Scope) -> Fallible {
        validate_no_value(&self.0, scope)?;
        validate_frame(self.frame(), scope)
    }

    fn summary(&self, fields: &Value) -> String {
        if fields.is_object() {
            summarise(fields, &[])
        } else {
            String::new()
        }
    }

    async fn run(&self, context: &Context, output: &mut StepOutput) -> Fallible {
        context.settle_fully(Wait::ForAction).await?;
        let read = async || {
            context.settle().await?;
            context
                .tools
                .tree(&one_frame(context, self.frame().as_ref()).await?)
                .await
        };
        output.tree = Some(context.retry(read).await?);
        Ok(())
    }
}

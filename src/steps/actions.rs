//! The steps that act as a person would.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    context::Context,
    kind::StepKind,
    locator::{Locator, with_locator},
    scope::Scope,
};
use crate::{
    driver::Action,
    model::{Failure, FailureKind, Fallible, Keystroke, StepOutput},
    syntax::{Flag, List, ShortOr, Template, Templated, listed},
};

with_locator! {
    /// Clicks an element.
    pub struct Click {}

    /// Moves the pointer onto an element.
    pub struct Hover {}

    /// Sets a text field, a date, a slider or editable content.
    pub struct Fill {
        pub value: Template,
    }

    /// Chooses an option of a `<select>`, a combobox or a listbox.
    pub struct Select {
        /// The option's value or label.
        pub value: Template,
    }

    /// Checks a checkbox, a radio button or a switch.
    pub struct Check {
        /// `false` unchecks it.
        pub value: Template,
    }

    pub struct PressOn {
        /// The key, such as `Enter` or `Control+a`.
        pub value: Template,
    }

    pub struct ScrollTo {
        /// `top` or `bottom` scrolls what the element holds. Without it, the element is brought into view.
        pub to: String,
    }

    /// Gives files to a file field, or to the chooser that a button opens.
    pub struct Upload {
        /// Relative to the file that holds the step.
        pub files: List<Template>,
    }

    /// Drags an element onto another.
    pub struct Drag {
        pub to: Locator,
    }
}

impl Click {
    /// For the first link with this name, which comes from a page.
    pub fn link(name: &str) -> Self {
        Self {
            role: Some(Template::literal("link")),
            name: Some(Template::literal(name)),
            exact: Some(Flag(true)),
            nth: Some(Templated::Value(0)),
            ..Self::default()
        }
    }
}

/// Only the wait for the element is retried: the driver sends the input once.
async fn act(
    context: &Context,
    locator: Locator,
    action: impl AsyncFn() -> Fallible<Action>,
) -> Fallible {
    context
        .retry(async || {
            context.settle().await?;
            let (element, action) = (locator.find_one(context).await?, action().await?);
            context.before_acting().await?;
            context
                .page
                .act(&element, &action)
                .await
                .map_err(|failure| match failure.kind {
                    FailureKind::Mismatch => {
                        let obstacle = failure.message.clone();
                        failure.comparing(
                            "an element that is visible, enabled and not covered",
                            obstacle,
                        )
                    }
                    _ => failure,
                })
        })
        .await
}

fn value_of(context: &Context, value: &Option<Template>) -> Fallible<String> {
    Ok(context
        .variables()
        .optional_text(value)?
        .unwrap_or_default())
}

#[async_trait(?Send)]
impl StepKind for Click {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        act(context, self.into(), async || Ok(Action::Click)).await
    }
}

#[async_trait(?Send)]
impl StepKind for Hover {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        act(context, self.into(), async || Ok(Action::Hover)).await
    }
}

#[async_trait(?Send)]
impl StepKind for Fill {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)?;
        scope.require(self.value.is_some(), "needs `value`")
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        act(context, self.into(), async || {
            value_of(context, &self.value).map(Action::Fill)
        })
        .await
    }
}

#[async_trait(?Send)]
impl StepKind for Select {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)?;
        scope.require(self.value.is_some(), "needs `value`")
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        act(context, self.into(), async || {
            value_of(context, &self.value).map(Action::Select)
        })
        .await
    }
}

#[async_trait(?Send)]
impl StepKind for Check {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)?;
        self.value
            .as_ref()
            .and_then(Template::fixed)
            .map_or(Ok(()), |word| {
                word.parse::<Flag>().map(drop).map_err(Failure::input)
            })
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let word = context.variables().optional_text(&self.value)?;
        let Flag(wanted) = word
            .map_or(Ok(Flag(true)), |word| word.parse())
            .map_err(Failure::input)?;
        act(context, self.into(), async || Ok(Action::Check(wanted))).await?;
        let has_changed = async || {
            // Checking it may have removed it, as in a to-do list, and then another can have taken
            // its place.
            let found = Locator::from(self)
                .search(context)
                .await?
                .found
                .elements
                .pop();
            let (Some(element), None) = (found, &self.nth) else {
                return Ok(());
            };
            match context.page.inspect(&element, &[]).await?.checked {
                Some(checked) if checked != wanted => Err(Failure::mismatch(format!(
                    "clicking {} did not change it",
                    element.label
                ))
                .comparing(wanted, checked)),
                _ => Ok(()),
            }
        };
        context.retry(has_changed).await
    }
}

/// Presses a key, on an element or wherever the focus is.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Press(ShortOr<PressOn, Template>);

impl Press {
    fn parts(&self) -> (Option<Template>, Option<Locator>) {
        match &self.0 {
            ShortOr::Short(key) => (Some(key.clone()), None),
            ShortOr::Full(on) => (
                on.value.clone(),
                Some(Locator::from(on)).filter(|locator| locator.ways() > 0),
            ),
        }
    }
}

#[async_trait(?Send)]
impl StepKind for Press {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        let (key, locator) = self.parts();
        locator.map_or(scope.require_page(), |locator| locator.validate(scope))?;
        scope.require(key.is_some(), "needs `value`, the key")?;
        key.as_ref()
            .and_then(Template::fixed)
            .map_or(Ok(()), |key| {
                key.parse::<Keystroke>().map(drop).map_err(Failure::input)
            })
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let (key, locator) = self.parts();
        let key = value_of(context, &key)?;
        match locator {
            Some(locator) => act(context, locator, async || Ok(Action::Press(key.clone()))).await,
            None => context.once(context.page.press(&key)).await,
        }
    }
}

/// Brings an element into view. `top` or `bottom` alone scrolls the page.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Scroll(ShortOr<ScrollTo, String>);

impl Scroll {
    fn parts(&self) -> (Locator, Option<String>) {
        match &self.0 {
            ShortOr::Short(end) => (
                Locator {
                    css: Some(Template::literal("html")),
                    ..Locator::default()
                },
                Some(end.clone()),
            ),
            ShortOr::Full(fields) => (fields.into(), fields.to.clone()),
        }
    }
}

#[async_trait(?Send)]
impl StepKind for Scroll {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        let (locator, end) = self.parts();
        locator.validate(scope)?;
        scope.require(
            end.is_none_or(|end| end == "top" || end == "bottom"),
            "takes a locator, or goes to `top` or `bottom`",
        )
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let (locator, end) = self.parts();
        act(context, locator, async || Ok(Action::Scroll(end.clone()))).await
    }
}

fn existing_file(folder: &Path, written: &str) -> Fallible<PathBuf> {
    let file = folder
        .join(written)
        .canonicalize()
        .ok()
        .filter(|file| file.is_file());
    file.ok_or_else(|| {
        Failure::input(format!("there is no file `{written}` to upload"))
            .with_help("a path is relative to the file that holds it")
    })
}

#[async_trait(?Send)]
impl StepKind for Upload {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)?;
        scope.require(!listed(&self.files).is_empty(), "needs `files`")?;
        listed(&self.files)
            .iter()
            .filter_map(Template::fixed)
            .try_for_each(|file| existing_file(&scope.folder, file).map(drop))
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let written = context.variables().texts(listed(&self.files))?;
        let files: Vec<PathBuf> = written
            .iter()
            .map(|file| existing_file(&context.folder.borrow(), file))
            .collect::<Fallible<_>>()?;
        act(context, self.into(), async || {
            Ok(Action::Upload(files.clone()))
        })
        .await
    }
}

#[async_trait(?Send)]
impl StepKind for Drag {
    fn validate(&self, scope: &mut Scope) -> Fallible {
        Locator::from(self).validate(scope)?;
        self.to
            .as_ref()
            .map_or(scope.require(false, "needs `to`, a locator"), |target| {
                target.validate(scope)
            })
    }

    async fn run(&self, context: &Context, _: &mut StepOutput) -> Fallible {
        let target = self.to.clone().unwrap_or_default();
        let target = Locator {
            frame: target.frame.or(self.frame.clone()),
            ..target
        };
        act(context, self.into(), async || {
            target.find_one(context).await.map(Action::DragTo)
        })
        .await
    }
}

//! How a step chooses a frame.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{context::Context, scope::Scope};
use crate::{
    matcher::{Matcher, Operator},
    model::{Api, Failure, Fallible, Frame, MAIN_SITE, Mode, Tool, ToolKind, is_on_site, text},
    syntax::{Expected, ShortOr, Template},
};

/// A site's name, or `{ url: MATCHER }`.
pub type FrameChoice = ShortOr<FrameByUrl, Template>;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrameByUrl {
    pub url: Expected,
}

pub fn frame_at(url: Operator) -> FrameChoice {
    ShortOr::Full(FrameByUrl {
        url: Expected::of(Matcher::Operators(vec![url])),
    })
}

/// Also requires a page, which any step with a frame needs.
pub fn validate_frame(choice: &Option<FrameChoice>, scope: &Scope) -> Fallible {
    scope.require_page()?;
    match choice {
        Some(ShortOr::Short(site)) => site
            .fixed()
            .filter(|site| *site != MAIN_SITE)
            .map_or(Ok(()), |site| scope.require_site(site)),
        _ => Ok(()),
    }
}

pub async fn frames_matching(context: &Context, choice: &FrameChoice) -> Fallible<Vec<Frame>> {
    let (all, variables) = (context.page.frames().await?, context.variables());
    let mut chosen = all.clone();
    match choice {
        ShortOr::Short(name) => {
            let site = variables.sites.get(&variables.text(name)?);
            chosen.retain(|frame| site.map_or(frame.top, |site| is_on_site(&frame.origin, site)));
        }
        ShortOr::Full(by) => {
            let url = by.url.resolve(&variables)?;
            chosen.retain(|frame| url.matches_url(&frame.url));
        }
    }
    if chosen.is_empty() {
        return Err(Failure::mismatch("no frame matches").comparing(
            json!(choice),
            text::list(all.iter().map(|frame| &frame.url)),
        ));
    }
    Ok(chosen)
}

/// The top frame, unless `choice` names another.
pub async fn one_frame(context: &Context, choice: Option<&FrameChoice>) -> Fallible<Frame> {
    let mut frames = match choice {
        Some(choice) => frames_matching(context, choice).await?,
        None => context.page.frames().await?,
    };
    match frames.first() {
        Some(first) if first.top || frames.len() == 1 => Ok(frames.swap_remove(0)),
        _ => Err(Failure::mismatch(format!("{} frames match", frames.len()))
            .with_details(frames.into_iter().map(|frame| frame.url))
            .with_help("choose one with `frame: { url: … }`")),
    }
}

/// The tools that an agent sees in the chosen frames, or in all.
pub async fn tools_in(context: &Context, choice: Option<&FrameChoice>) -> Fallible<Vec<Tool>> {
    let mut tools = context.tools.tools().await?;
    if let Some(choice) = choice {
        let frames = frames_matching(context, choice).await?;
        tools.retain(|tool| frames.iter().any(|frame| frame.id == tool.frame.id));
    }
    Ok(tools)
}

/// Adds the likeliest reason for tools that are not there.
pub async fn explain_missing_tools(context: &Context, failure: Failure) -> Failure {
    if let Some(bridge) = context.tools.bridge() {
        let (in_browser, listed) = (
            context.page.tools().await.unwrap_or_default(),
            context.tools.tools().await.unwrap_or_default(),
        );
        let is_hidden = |tool: &&Tool| {
            !listed
                .iter()
                .any(|other| (&other.name, &other.frame) == (&tool.name, &tool.frame))
        };
        let hidden: Vec<&Tool> = in_browser.iter().filter(is_hidden).collect();
        if !hidden.is_empty() {
            let advice = if hidden.iter().any(|tool| tool.kind == ToolKind::Polyfilled) {
                "it does not see the tools of a polyfill; check them only where the API is native"
                    .into()
            } else if hidden.iter().any(|tool| !tool.frame.top) {
                "it does not reach the tools of a cross-site frame, or a second tool of the same \
                 name; offer them from the page itself, under names of their own"
                    .into()
            } else {
                format!(
                    "`webmcp-kit doctor --via {}` tries it on a known page",
                    bridge.kind.id()
                )
            };
            let names = text::list(hidden.iter().map(|tool| &tool.name));
            return failure.with_help(format!(
                "the browser has {names}, but the bridge, {}, does not list them: {advice}",
                bridge.kind.title()
            ));
        }
    }
    let api = context.page.observation().api();
    match (context.settings.mode, api) {
        (Mode::Native, Api::Polyfilled) => failure.with_help(
            "the page's tools are polyfilled: the browser cannot see them, and they never count \
             in `nativo`",
        ),
        (mode @ (Mode::Off | Mode::Visitor), Api::Absent) => failure.with_help(format!(
            "the API is off in `{mode}` here; tool steps belong under `paths: tool`"
        )),
        _ => failure,
    }
}

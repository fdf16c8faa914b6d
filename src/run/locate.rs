//! Finds frames and elements.

use super::executor::Executor;
use crate::{
    model::*,
    scenario::{FrameChoice, Locator, ShortOr},
};

const NEAR_MATCHES: usize = 8;

impl<D: Driver> Executor<'_, D> {
    pub(super) async fn frames_matching(&self, choice: &FrameChoice) -> Fallible<Vec<Frame>> {
        let frames = self.driver.frames().await?;
        let is_chosen = |frame: &&Frame| match choice {
            ShortOr::Short(name) => {
                self.variables.sites.get(name).map_or(frame.top, |site| is_on_site(&frame.origin, site))
            }
            ShortOr::Full(by) => matcher::matches_url(&by.url, &frame.url),
        };
        let chosen: Vec<Frame> = frames.iter().filter(is_chosen).cloned().collect();
        if chosen.is_empty() {
            let urls = text::list(frames.iter().map(|frame| &frame.url));
            return Err(Failure::mismatch("no frame matches").comparing(serde_json::json!(choice), urls));
        }
        Ok(chosen)
    }

    /// The top frame, unless `choice` names another.
    pub(super) async fn frame(&self, choice: Option<&FrameChoice>) -> Fallible<Frame> {
        let mut frames = match choice {
            Some(choice) => self.frames_matching(choice).await?,
            None => self.driver.frames().await?,
        };
        match frames.first() {
            Some(first) if first.top || frames.len() == 1 => Ok(frames.swap_remove(0)),
            _ => Err(Failure::mismatch(format!("{} frames match", frames.len()))
                .with_details(frames.into_iter().map(|frame| frame.url))
                .with_help("choose one with `frame: { url: … }`")),
        }
    }

    pub(super) async fn locate(&self, locator: Locator<'_>) -> Fallible<Vec<Element>> {
        let frame = self.frame(locator.frame).await?;
        if let Some(css) = locator.css {
            return self.driver.query(&frame, css).await;
        }
        let tree = self.driver.tree(&frame).await?;
        let element = |node: &Node| Element { frame: frame.clone(), handle: node.handle.clone(), label: node.label() };
        Ok(select(&tree, locator).into_iter().map(element).collect())
    }

    pub(super) async fn locate_one(&self, locator: Locator<'_>) -> Fallible<Element> {
        let mut found = self.locate(locator).await?;
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(self.not_found(locator).await),
            count => Err(Failure::mismatch(format!("{locator} matches {count} elements"))
                .comparing("1 element", count)
                .with_details(found.into_iter().take(20).map(|element| element.label))
                .with_help("give the whole name, or use `css`")),
        }
    }

    pub(super) async fn not_found(&self, locator: Locator<'_>) -> Failure {
        let tree = async { self.driver.tree(&self.frame(locator.frame).await?).await }.await.unwrap_or_default();
        let near = near_matches(&tree, locator);
        let has_frames = locator.frame.is_none() && tree.iter().any(|node| node.role == "iframe");
        let help = match near.iter().any(|node| node.is_control() && node.name.is_empty()) {
            true => "a control here has no accessible name; give it a <label> or `aria-label`",
            false if has_frames => "if it is inside an <iframe>, say which with `frame`",
            false => "check the locator against the page; a `tree` step records all that is there",
        };
        let actual = format!("no match; near matches: {}", text::list(near.iter().map(|node| node.label())));
        Failure::mismatch(format!("no element matches {locator}")).comparing(locator, actual).with_help(help)
    }
}

/// An accent may be one character or two, and nobody can see which.
fn comparable(name: &str) -> String {
    text::collapse_whitespace(&icu_normalizer::ComposingNormalizer::new_nfc().normalize(name).to_lowercase())
}

fn has_role(node: &Node, locator: Locator) -> bool {
    match locator.role.map(comparable).as_deref() {
        Some("image") => node.role == "img",
        Some(role) => node.role == role,
        None if locator.label.is_some() => node.is_control(),
        None => node.role != "text",
    }
}

/// An exact name wins over one that only contains it.
fn select<'a>(tree: &'a [Node], locator: Locator) -> Vec<&'a Node> {
    let candidates = tree.iter().filter(|node| has_role(node, locator));
    let Some(wanted) = locator.name.or(locator.label).map(comparable) else { return candidates.collect() };
    let (exact, partial): (Vec<_>, Vec<_>) = candidates
        .filter(|node| comparable(&node.name).contains(&wanted))
        .partition(|node| comparable(&node.name) == wanted);
    let mut found = if exact.is_empty() { partial } else { exact };
    // A label names a field before it names a button.
    if locator.label.is_some() && found.iter().any(|node| node.is_field()) {
        found.retain(|node| node.is_field());
    }
    found
}

fn near_matches<'a>(tree: &'a [Node], locator: Locator) -> Vec<&'a Node> {
    let wanted = comparable(locator.name.or(locator.label).or(locator.css).unwrap_or_default());
    let score = |node: &Node| {
        let same_role = locator.css.is_none() && has_role(node, locator);
        let likeness = strsim::sorensen_dice(&wanted, &comparable(&node.name));
        likeness + if same_role { 0.5 } else { 0.0 } + if node.is_control() { 0.1 } else { 0.0 }
    };
    let mut scored: Vec<(f64, &Node)> =
        tree.iter().map(|node| (score(node), node)).filter(|(score, _)| *score >= 0.4).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    scored.into_iter().take(NEAR_MATCHES).map(|(_, node)| node).collect()
}

//! How a step finds an element, and what it says when it finds none or several.

use serde_json::{Value, json};

use super::{
    context::Context,
    frames::{FrameChoice, one_frame, validate_frame},
    scope::Scope,
};
use crate::{
    driver::{Element, Found, Query, locate, read_dom},
    model::{ARIA_ROLES, Failure, Fallible, Frame, Node, text},
    syntax::{Flag, Template, Variables},
};

const NEAR_MATCHES: usize = 8;
/// Roles that only Chromium's own tree has. The first release took its roles from there.
const CHROMIUM_ROLES: [&str; 4] = ["text", "iframe", "sectionheader", "sectionfooter"];

/// Declares mappings that hold a locator. `#[serde(flatten)]` would lose line numbers and unknown
/// keys.
macro_rules! with_locator {
    ($($(#[$outer:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        crate::syntax::mappings! {
            $(#[$outer])*
            pub struct $name {
                /// An ARIA role, such as `button`.
                pub role: crate::syntax::Template,
                /// The accessible name, in any letter case.
                pub name: crate::syntax::Template,
                /// A field's label.
                pub label: crate::syntax::Template,
                /// A CSS selector. It also looks inside open shadow roots.
                pub css: crate::syntax::Template,
                /// The text that the element shows.
                pub by_text: crate::syntax::Template,
                pub placeholder: crate::syntax::Template,
                /// The element's `data-testid`.
                pub test_id: crate::syntax::Template,
                /// Keeps only the matches that show this text.
                pub has_text: crate::syntax::Template,
                /// The whole name or text must match, in the same letter case.
                pub exact: crate::syntax::Flag,
                /// Keeps only this match, counting from 0.
                pub nth: crate::syntax::Templated<usize>,
                /// Looks only inside what this locator finds.
                pub within: Box<crate::steps::locator::Locator>,
                pub frame: crate::steps::frames::FrameChoice,
                $($fields)*
            }
        }

        impl From<&$name> for crate::steps::locator::Locator {
            fn from(fields: &$name) -> Self {
                let $name { role, name, label, css, by_text, placeholder, test_id, has_text, exact, nth, within, frame, .. } = fields.clone();
                Self { role, name, label, css, by_text, placeholder, test_id, has_text, exact, nth, within, frame }
            }
        }
    )*};
}
pub(super) use with_locator;

with_locator! {
    pub struct Locator {}
}

impl Locator {
    /// How many ways of finding an element it gives. One is right.
    pub fn ways(&self) -> usize {
        let by_role = self.role.as_ref().or(self.name.as_ref());
        let others = [
            &self.label,
            &self.css,
            &self.by_text,
            &self.placeholder,
            &self.test_id,
        ];
        by_role
            .into_iter()
            .chain(others.into_iter().flatten())
            .count()
    }

    pub fn validate(&self, scope: &Scope) -> Fallible {
        validate_frame(&self.frame, scope)?;
        scope.require(
            self.ways() == 1,
            "needs one locator: `role` with `name`, or `label`, `by_text`, `placeholder`, \
             `test_id` or `css` (quote a selector that begins with #)",
        )?;
        if let Some(role) = self.role.as_ref().and_then(Template::fixed) {
            known_role(role)?;
        }
        let is_blank = |text: &Template| text.written().trim().is_empty();
        scope.require(
            ![&self.by_text, &self.has_text, &self.label]
                .into_iter()
                .flatten()
                .any(is_blank),
            "has a blank text in its locator, which would match anything",
        )?;
        self.within
            .as_ref()
            .map_or(Ok(()), |outer| outer.validate(scope))
    }

    pub fn query(&self, variables: &Variables) -> Fallible<Query> {
        let text = |template: &Option<Template>| {
            let filled = variables.optional_text(template)?;
            match template.as_ref().filter(|template| {
                template.fixed().is_none()
                    && filled.as_ref().is_some_and(|text| text.trim().is_empty())
            }) {
                Some(empty) => Err(Failure::input(format!(
                    "{} is empty, so this locator would match anything",
                    empty.written()
                ))),
                None => Ok(filled),
            }
        };
        Ok(Query {
            role: text(&self.role)?.as_deref().map(known_role).transpose()?,
            name: text(&self.name)?,
            label: text(&self.label)?,
            css: text(&self.css)?,
            by_text: text(&self.by_text)?,
            placeholder: text(&self.placeholder)?,
            test_id: text(&self.test_id)?,
            has_text: text(&self.has_text)?,
            exact: self.exact.map(|Flag(exact)| exact),
            nth: variables.setting(&self.nth)?,
            within: self
                .within
                .as_ref()
                .map(|outer| outer.query(variables).map(Box::new))
                .transpose()?,
        })
    }

    /// Its own frame, or that of the locator that it is within.
    fn frame_choice(&self) -> Option<&FrameChoice> {
        self.frame
            .as_ref()
            .or_else(|| self.within.as_ref()?.frame_choice())
    }

    pub async fn search(&self, context: &Context) -> Fallible<Search> {
        let (frame, query) = (
            one_frame(context, self.frame_choice()).await?,
            self.query(&context.variables())?,
        );
        let found = locate(&*context.page, &frame, &query).await?;
        if !found.elements.is_empty() {
            context
                .journal
                .borrow_mut()
                .matched
                .insert(query.to_string());
        }
        Ok(Search {
            frame,
            query,
            found,
        })
    }

    /// The one element that a person would take it to mean.
    pub async fn find_one(&self, context: &Context) -> Fallible<Element> {
        let search = self.search(context).await?;
        let all = &search.found.elements;
        let reachable: Vec<&Element> = all.iter().filter(|element| !element.inert).collect();
        match (&all[..], &reachable[..]) {
            ([], _) => Err(search.not_found(context).await),
            ([only], _) | (_, &[only]) => Ok(only.clone()),
            _ => Err(search.ambiguous(context).await),
        }
    }
}

/// A misspelt role would match nothing, and so pass every check of absence.
fn known_role(written: &str) -> Fallible<String> {
    let role = written.trim().to_lowercase();
    let known = || ARIA_ROLES.split_whitespace().chain(CHROMIUM_ROLES);
    match role.as_str() {
        "image" => Ok("img".into()),
        _ if known().any(|other| other == role)
            || role.starts_with("doc-")
            || role.starts_with("graphics-") =>
        {
            Ok(role)
        }
        _ => Err(Failure::input(text::unknown("role", written, known()))),
    }
}

/// One look for a locator's elements.
pub struct Search {
    pub frame: Frame,
    pub query: Query,
    pub found: Found,
}

impl Search {
    /// Every element of the frame that has a role, with its text as its `value`.
    pub async fn surroundings(&self, context: &Context) -> Vec<Node> {
        read_dom(&*context.page, &self.frame, "listElements", Value::Null)
            .await
            .unwrap_or_default()
    }

    pub async fn not_found(&self, context: &Context) -> Failure {
        let (query, nodes) = (&self.query, self.surroundings(context).await);
        let near = near_matches(&nodes, query);
        let shows_the_name = |node: &Node| {
            Some(&node.role) == query.role.as_ref()
                && query
                    .name
                    .as_ref()
                    .is_some_and(|name| node.value.to_lowercase().contains(&name.to_lowercase()))
        };
        let help = if self.found.scope_is_missing {
            "its `within` matches nothing"
        } else if nodes.iter().any(shows_the_name) {
            "this role takes no name from its content; write `has_text` in place of `name`"
        } else if near
            .iter()
            .any(|node| node.is_control() && node.name.is_empty())
        {
            "a control here has no accessible name; give it a <label> or `aria-label`"
        } else if self.frame.top && nodes.iter().any(|node| node.role == "iframe") {
            "if it is inside an <iframe>, say which with `frame`"
        } else {
            "check the locator against the page; a `tree` step records all that is there"
        };
        let actual = format!(
            "no match; near matches: {}",
            text::list(near.iter().map(|node| node.label()))
        );
        Failure::mismatch(format!("no element matches {query}"))
            .comparing(query, actual)
            .with_help(help)
    }

    async fn ambiguous(&self, context: &Context) -> Failure {
        let (query, elements) = (&self.query, &self.found.elements);
        let additions: Vec<Query> =
            read_dom(&*context.page, &self.frame, "suggestLocators", json!(query))
                .await
                .unwrap_or_default();
        let unique: Vec<String> = additions
            .into_iter()
            .map(|more| format!("{{ {} }}", narrowed(query, more).to_yaml()))
            .collect();
        let details = elements
            .iter()
            .zip(&unique)
            .map(|(element, locator)| format!("{}: {locator}", element.label));
        Failure::mismatch(format!("{query} matches {} elements", elements.len()))
            .comparing("1 element", elements.len())
            .with_details(details)
            .with_help(unique.first().map_or(
                "narrow it with `within`, `has_text` or `nth`".into(),
                |first| format!("each locator above matches only one, such as {first}"),
            ))
    }
}

fn narrowed(query: &Query, more: Query) -> Query {
    let query = query.clone();
    Query {
        name: more.name.or(query.name),
        has_text: more.has_text.or(query.has_text),
        nth: more.nth,
        within: more.within.or(query.within),
        ..query
    }
}

fn near_matches<'a>(nodes: &'a [Node], query: &Query) -> Vec<&'a Node> {
    let wanted = query.sought_text().to_lowercase();
    let score = |node: &Node| {
        let same_role =
            Some(&node.role) == query.role.as_ref() || (query.label.is_some() && node.is_control());
        let likeness = strsim::sorensen_dice(&wanted, &node.name.to_lowercase());
        likeness + if same_role { 0.5 } else { 0.0 } + if node.is_control() { 0.1 } else { 0.0 }
    };
    let mut scored: Vec<(f64, &Node)> = nodes
        .iter()
        .map(|node| (score(node), node))
        .filter(|(score, _)| *score >= 0.4)
        .collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    scored
        .into_iter()
        .take(NEAR_MATCHES)
        .map(|(_, node)| node)
        .collect()
}

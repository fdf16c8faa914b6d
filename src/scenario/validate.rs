//! Finds, before a browser starts, the mistakes that parsing alone lets through.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    source::Source,
    step::*,
    syntax::ShortOr,
    template::{Reference, references},
};
use crate::model::{Failure, Fallible, Keystroke, MAIN_SITE, matcher, result_view::path_keys, text, web_url};

/// The fields that hold a matcher.
const MATCHER_KEYS: [&str; 9] = ["result", "error", "count", "text", "value", "url", "message", "body", "status"];

/// What the lines so far have made available.
#[derive(Clone, Default)]
pub struct Scope {
    pub sites: Vec<String>,
    pub env: BTreeMap<String, String>,
    saved: Vec<String>,
    pending_calls: Vec<String>,
    opened: bool,
}

impl Scope {
    pub fn check_templates(&mut self, value: &Value, source: &Source, line: usize) -> Fallible {
        for reference in references(value) {
            self.check_reference(&reference).map_err(|failure| failure.at(source.find(line, reference.written)))?;
        }
        Ok(())
    }

    fn check_reference(&mut self, Reference { namespace, path, .. }: &Reference) -> Fallible {
        match *namespace {
            "sites" => self.check_site(path).map_err(Failure::input),
            "env" => {
                let value = std::env::var(path).map_err(|_| {
                    Failure::input(format!("the environment variable {path} is not set"))
                        .with_help(format!("set it first: export {path}=…"))
                })?;
                self.env.insert((*path).into(), value);
                Ok(())
            }
            "saved" => match path_keys(path).first() {
                Some(name) if self.saved.iter().any(|saved| saved == name) => Ok(()),
                name => Err(Failure::input(text::unknown(
                    "saved name",
                    name.unwrap_or(path),
                    self.saved.iter().map(String::as_str),
                ))
                .with_help("an earlier `call`, `await` or `eval` on the same path must have `save: NAME`")),
            },
            _ => Err(Failure::input(text::unknown("template", namespace, ["sites", "env", "saved"]))),
        }
    }

    pub fn check_site(&self, name: &str) -> Result<(), String> {
        match self.sites.iter().any(|site| site == name) {
            true => Ok(()),
            false => Err(text::unknown("site", name, self.sites.iter().map(String::as_str))),
        }
    }

    pub fn check_step(&mut self, step: &Step, source: &Source, line: usize) -> Fallible {
        let fields = step.fields();
        let here = |message: String| Failure::input(message).at(source.place(line));
        self.check_shape(step, &fields).map_err(here)?;
        check_matchers(&fields, source, line)?;
        self.check_templates(&fields, source, line)?;
        self.saved.extend(fields["save"].as_str().map(String::from));
        Ok(())
    }

    fn check_shape(&mut self, step: &Step, fields: &Value) -> Result<(), String> {
        let key = step.key();
        let require = |holds: bool, problem: &str| if holds { Ok(()) } else { Err(format!("`{key}` {problem}")) };
        let has = |field: &str| fields.get(field).is_some_and(|value| value != "");
        require(
            self.opened || matches!(step, Step::Open(_) | Step::Dialog(_)),
            "comes before any `open`, so there is no page yet",
        )?;
        require(!(has("result") && has("error")), "takes `result` or `error`, not both")?;
        if let Some(site) = fields["frame"].as_str().filter(|site| *site != MAIN_SITE) {
            self.check_site(site)?;
        }
        let one_locator = |locator: Locator| {
            require(
                locator.ways() == 1,
                "needs one locator: `role` with `name`, or `label`, or `css` (quote a selector that begins with #)",
            )
        };
        match step {
            Step::Open(ShortOr::Short(url) | ShortOr::Full(Open { url, .. })) => {
                self.opened = true;
                let is_whole = web_url(url).is_some() || url.starts_with("{{");
                require(
                    is_whole || url::Url::parse(url).is_err(),
                    "takes a path, or a URL that begins with http:// or https://",
                )?;
                require(is_whole || self.check_site(MAIN_SITE).is_ok(), "has a path, but there is no `site` for it")
            }
            Step::Call(call) => {
                require(has("tool"), "needs `tool`")?;
                require(
                    call.args.as_ref().is_none_or(|args| args.is_object() || !references(args).is_empty()),
                    "takes `args` as a mapping",
                )?;
                if !call.waits() {
                    self.pending_calls.push(call.tool.clone());
                }
                require(
                    call.waits() || !(has("result") || has("error") || has("save")),
                    "with `wait: false` has no result yet; check it in `await`",
                )
            }
            Step::Await(_) | Step::Cancel(_) => {
                let position = self
                    .pending_calls
                    .iter()
                    .position(|tool| fields["tool"].as_str().is_none_or(|wanted| wanted == tool));
                require(
                    position.map(|position| self.pending_calls.remove(position)).is_some(),
                    "needs an earlier `call` with `wait: false`",
                )
            }
            Step::GetTools(Some(GetTools { from_origins, .. })) => {
                let origins = from_origins.get().into_iter().flat_map(|list| &list.0);
                origins
                    .filter(|origin| !origin.contains("://") && !origin.contains("{{"))
                    .try_for_each(|site| self.check_site(site))
            }
            Step::Click(act) => one_locator(act.locator()).and(require(act.value.is_none(), "takes no `value`")),
            Step::Fill(act) | Step::Select(act) => {
                one_locator(act.locator()).and(require(act.value.is_some(), "needs `value`"))
            }
            Step::Check(act) => one_locator(act.locator()).and(if references(fields).is_empty() {
                act.checks().map(drop)
            } else {
                Ok(())
            }),
            Step::Press(press) => {
                let stroke = fields.as_str().or(fields["value"].as_str()).ok_or("`press` needs `value`, the key")?;
                if let ShortOr::Full(act) = press
                    && act.locator().ways() > 0
                {
                    one_locator(act.locator())?;
                }
                if stroke.contains("{{") { Ok(()) } else { stroke.parse::<Keystroke>().map(drop) }
            }
            Step::Expect(expect) if has("url") || has("request") => {
                let others =
                    fields.as_object().into_iter().flatten().filter(|(field, _)| *field != "frame" || has("request"));
                require(others.count() == 1, "takes one of `url`, `request` or a locator; write two steps")?;
                require(
                    !matches!(&expect.request, Some(ShortOr::Full(request)) if request.url.get().is_none() && request.method.is_none()),
                    "needs the request's `url` or `method`",
                )
            }
            Step::Expect(expect) => one_locator(expect.locator()),
            Step::Eval(ShortOr::Short(js) | ShortOr::Full(Eval { js, .. })) => {
                require(!js.trim().is_empty(), "needs `js`")?;
                require(
                    references(&js.as_str().into()).is_empty(),
                    "never expands {{…}} in `js`; pass the value in `args`",
                )
            }
            Step::Dialog(dialog) => dialog.answer().map(drop),
            Step::Tree(_) | Step::Back(_) | Step::Reload(_) => {
                require(fields.as_str().is_none_or(|word| word == "true"), "takes no such value")
            }
            _ => Ok(()),
        }
    }
}

pub fn check_matcher(matcher: &Value, source: &Source, line: usize) -> Fallible {
    matcher::validate(matcher).map_err(|(problem, key)| Failure::input(problem).at(source.find(line, &key)))
}

pub fn check_matchers(fields: &Value, source: &Source, line: usize) -> Fallible {
    for (key, field) in fields.as_object().into_iter().flatten() {
        match key.as_str() {
            "frame" | "request" => check_matchers(field, source, line)?,
            key if MATCHER_KEYS.contains(&key) || key == "attribute" || key == "style" => {
                check_matcher(field, source, line)?
            }
            _ => {}
        }
    }
    Ok(())
}

//! What the lines of a scenario so far have made available, and what they will need.

use std::path::PathBuf;

use serde_json::{Value, json};
use url::Url;

use crate::{
    model::{Failure, Fallible, MAIN_SITE, result_view, text, web_url},
    syntax::{Expected, Reference, Source, Variables, references_in},
};

/// What the steps so far have set up, by which the next is checked as the file is read.
#[derive(Clone, Default)]
pub struct Scope {
    pub sites: Vec<String>,
    /// Its `env` grows with each variable that is used.
    pub variables: Variables,
    /// The key of the step that is being checked, and the folder of its file.
    pub key: &'static str,
    pub folder: PathBuf,
    pub saved: Vec<String>,
    pub pending_calls: Vec<String>,
    pub has_page: bool,
    pub selects_tabs: bool,
    pub checks_bodies: bool,
}

impl Scope {
    /// `problem` follows the step's key in the message.
    pub fn require(&self, holds: bool, problem: &str) -> Fallible {
        if holds {
            Ok(())
        } else {
            Err(Failure::input(format!("`{}` {problem}", self.key)))
        }
    }

    pub fn require_page(&self) -> Fallible {
        self.require(
            self.has_page,
            "comes before any `open`, so there is no page yet",
        )
    }

    pub fn require_site(&self, name: &str) -> Fallible {
        if self.sites.iter().any(|site| site == name) {
            return Ok(());
        }
        Err(Failure::input(text::unknown(
            "site",
            name,
            self.sites.iter().map(String::as_str),
        )))
    }

    /// A path needs a main site to be on.
    pub fn require_address(&self, written: &str) -> Fallible {
        let is_whole = web_url(written).is_some() || written.starts_with("{{");
        self.require(
            is_whole || Url::parse(written).is_err(),
            "takes a path, or a URL that begins with http:// or https://",
        )?;
        self.require(
            is_whole || self.require_site(MAIN_SITE).is_ok(),
            "has a path, but there is no `site` for it",
        )
    }

    pub fn check_templates(&mut self, fields: &Value, source: &Source, line: usize) -> Fallible {
        for reference in references_in(fields) {
            self.check_reference(&reference)
                .map_err(|failure| failure.at(source.find(line, &reference.written)))?;
        }
        Ok(())
    }

    fn check_reference(
        &mut self,
        Reference {
            namespace, path, ..
        }: &Reference,
    ) -> Fallible {
        match namespace.as_str() {
            "sites" => self.require_site(path),
            "env" if self.variables.env.contains_key(path) => Ok(()),
            "env" => {
                let unset = |_| {
                    Failure::input(format!("the environment variable {path} is not set"))
                        .with_help(format!("set it first: export {path}=…"))
                };
                self.variables
                    .env
                    .insert(path.clone(), std::env::var(path).map_err(unset)?);
                Ok(())
            }
            "run" if path == "id" => Ok(()),
            "run" => Err(Failure::input(text::unknown(
                "field of `run`",
                path,
                ["id"],
            ))),
            "vars" if self.variables.var(path).is_some() => Ok(()),
            "vars" => Err(Failure::input(text::unknown(
                "variable",
                path,
                self.variables.vars.keys().map(String::as_str),
            ))
            .with_help(
                "give it a value under `vars`, or in every row of `each`; one variable cannot use \
                 another",
            )),
            "saved" => {
                let name = result_view::path_keys(path)
                    .first()
                    .copied()
                    .unwrap_or(path);
                if self.saved.iter().any(|saved| saved == name) {
                    return Ok(());
                }
                Err(Failure::input(text::unknown(
                    "saved name",
                    name,
                    self.saved.iter().map(String::as_str),
                ))
                .with_help(
                    "an earlier `call`, `await`, `eval` or `http` on the same path must have \
                     `save: NAME`",
                ))
            }
            _ => Err(Failure::input(text::unknown(
                "template",
                namespace,
                ["sites", "env", "saved", "vars", "run"],
            ))),
        }
    }

    /// Builds the matchers whose templates are all known already, so that an empty variable is
    /// refused before a browser starts.
    pub fn check_matchers<'a>(
        &self,
        matchers: impl IntoIterator<Item = &'a Option<Expected>>,
    ) -> Fallible {
        for expected in matchers.into_iter().flatten() {
            let is_known =
                |reference: &Reference| ["env", "vars"].contains(&reference.namespace.as_str());
            if expected.fixed().is_none() && references_in(&json!(expected)).iter().all(is_known) {
                expected.resolve(&Variables {
                    run_id: "0".into(),
                    ..self.variables.clone()
                })?;
            }
        }
        Ok(())
    }
}

//! The values that templates stand for in one run.

use std::{collections::BTreeMap, fmt, str::FromStr};

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    data::Data,
    template::{Reference, Template, Templated, parse_setting},
};
use crate::model::{Failure, Fallible, SiteUrls, result_view, site_root, text};

/// The values that a run's templates stand for.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    /// Their values are secrets.
    pub env: BTreeMap<String, String>,
    /// Their values may use `env`, `sites` and `run`, but never each other, so filling them in
    /// always ends.
    pub vars: IndexMap<String, Data>,
    /// Until the sites are up, their templates stay as they are.
    pub sites: SiteUrls,
    pub saved: BTreeMap<String, Value>,
    pub run_id: String,
}

impl Variables {
    pub fn text(&self, template: &Template) -> Fallible<String> {
        template.fill(|reference| Ok(self.value_of(reference)?.to_text()))
    }

    pub fn optional_text(&self, template: &Option<Template>) -> Fallible<Option<String>> {
        template
            .as_ref()
            .map(|template| self.text(template))
            .transpose()
    }

    pub fn texts(&self, templates: &[Template]) -> Fallible<Vec<String>> {
        templates
            .iter()
            .map(|template| self.text(template))
            .collect()
    }

    pub fn setting<T: FromStr<Err: fmt::Display> + Clone>(
        &self,
        setting: &Option<Templated<T>>,
    ) -> Fallible<Option<T>> {
        match setting {
            None => Ok(None),
            Some(Templated::Value(value)) => Ok(Some(value.clone())),
            Some(Templated::Template(template)) => parse_setting(&self.text(template)?)
                .map(Some)
                .map_err(Failure::input),
        }
    }

    pub fn json(&self, data: &Data) -> Fallible<Value> {
        Ok(self.fill(data)?.to_json())
    }

    /// The same data with no reference left in it.
    pub fn fill(&self, data: &Data) -> Fallible<Data> {
        Ok(match data {
            Data::Blank | Data::Scalar { .. } => data.clone(),
            Data::Text(template) => match template.sole_reference() {
                Some(reference) => self.value_of(reference)?,
                None => Data::Text(Template::literal(&self.text(template)?)),
            },
            Data::List(items) => Data::List(
                items
                    .iter()
                    .map(|item| self.fill(item))
                    .collect::<Fallible<_>>()?,
            ),
            Data::Map(fields) => {
                let filled = fields
                    .iter()
                    .map(|(key, field)| Ok((key.clone(), self.fill(field)?)));
                Data::Map(filled.collect::<Fallible<_>>()?)
            }
        })
    }

    pub fn value_of(&self, reference: &Reference) -> Fallible<Data> {
        let Reference {
            written,
            namespace,
            path,
        } = reference;
        let text = |text: &str| Ok(Data::Text(Template::literal(text)));
        match namespace.as_str() {
            "env" => text(self.env.get(path).map_or("", String::as_str)),
            "sites" => text(
                &self
                    .sites
                    .get(path)
                    .map_or_else(|| format!("{{{{sites.{path}}}}}"), site_root),
            ),
            "run" => text(&self.run_id),
            "vars" => self.fill(
                self.var(path)
                    .ok_or_else(|| Failure::input(format!("{written} is not among the `vars`")))?,
            ),
            _ => self.saved_value(reference),
        }
    }

    pub fn var(&self, path: &str) -> Option<&Data> {
        let keys = result_view::path_keys(path);
        let (name, inner) = keys.split_first()?;
        inner
            .iter()
            .try_fold(self.vars.get(*name)?, |data, key| data.child(key))
    }

    fn saved_value(&self, Reference { written, path, .. }: &Reference) -> Fallible<Data> {
        let keys = result_view::path_keys(path);
        let (name, inner) = keys.split_first().unwrap_or((&"", &[]));
        let saved = self.saved.get(*name).unwrap_or(&Value::Null);
        let found = result_view::lookup(saved, inner).ok_or_else(|| {
            Failure::mismatch(format!("{written} is not in the saved result")).comparing(
                format!("a value at {}", text::quoted(&inner.join("."))),
                saved,
            )
        })?;
        Ok(Data::literal(&found))
    }

    /// Writes `vars` into the fields of a step, for its line in the transcript. They are no
    /// secrets, and tell rows apart.
    pub fn show_vars(&self, fields: &mut Value) {
        match fields {
            Value::String(written) if written.contains("{{") => {
                let shown = |reference: &Reference| {
                    if reference.namespace == "vars" {
                        self.var(&reference.path)
                    } else {
                        None
                    }
                };
                let template = Template::parse(written);
                let Ok(text) = template.fill(|reference| {
                    Ok::<_, std::convert::Infallible>(
                        shown(reference).map_or(reference.written.clone(), Data::to_text),
                    )
                });
                *fields = template
                    .sole_reference()
                    .and_then(shown)
                    .map_or(text.into(), Data::to_json);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.show_vars(item)),
            Value::Object(members) => members
                .values_mut()
                .for_each(|member| self.show_vars(member)),
            _ => {}
        }
    }
}

//! Chooses the personas that a scenario or a command runs as.

use indexmap::IndexSet;

use super::{
    entry::Entries,
    format::{Parsed, PersonaSpec},
};
use crate::{
    model::{Failure, Fallible, text},
    syntax::{List, Located, Source},
};

/// A persona of the config.
#[derive(Clone, Copy)]
pub struct ChosenPersona<'a> {
    pub name: &'a str,
    pub source: &'a Source,
    pub spec: Option<&'a PersonaSpec>,
    /// It is one of several, or a file names it.
    pub is_named: bool,
}

impl<'a> ChosenPersona<'a> {
    pub fn setup(self) -> Option<&'a Entries> {
        self.spec?.setup.as_ref().filter(|steps| !steps.is_empty())
    }
}

/// The config's personas, and those that `--as` has picked.
pub struct Personas<'a> {
    pub config: Option<&'a Parsed>,
    pub picked: &'a [String],
}

impl<'a> Personas<'a> {
    fn all(&self) -> Vec<ChosenPersona<'a>> {
        let of_config = |config: &'a Parsed| {
            config
                .file
                .personas
                .iter()
                .map(|(name, spec)| ChosenPersona {
                    name,
                    source: &config.source,
                    spec: spec.value.as_ref(),
                    is_named: true,
                })
        };
        self.config.into_iter().flat_map(of_config).collect()
    }

    fn find(&self, name: &str) -> Fallible<ChosenPersona<'a>> {
        let all = self.all();
        if all.is_empty() {
            return Err(Failure::input(format!(
                "there is no persona `{name}`, since the config has no `personas`"
            ))
            .with_help(format!(
                "add `personas: {{ {name}: {{ setup: [ … ] }} }}` to webmcp-kit.yaml"
            )));
        }
        all.iter()
            .find(|persona| persona.name == name)
            .copied()
            .ok_or_else(|| {
                Failure::input(text::unknown(
                    "persona",
                    name,
                    all.iter().map(|persona| persona.name),
                ))
            })
    }

    /// A name goes into the names of files, and `--as` must name personas that exist.
    pub fn validate(&self) -> Fallible {
        let is_plain = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
        };
        if let Some(persona) = self
            .all()
            .into_iter()
            .find(|persona| !is_plain(persona.name))
        {
            return Err(Failure::input(format!(
                "a persona's name has only letters, digits, `_` and `-`, unlike `{}`",
                persona.name
            ))
            .at(persona.source.find(1, persona.name)));
        }
        let in_config = |failure: Failure| match self.config {
            Some(config) => failure.at(config.source.find(1, "personas")),
            None => failure,
        };
        self.picked
            .iter()
            .try_for_each(|name| self.find(name).map(drop).map_err(in_config))
    }

    /// One entry for each run of a scenario. It is empty if `--as` picks none of those that the scenario names.
    pub fn of_scenario(
        &self,
        scenario: Option<&'a Parsed>,
    ) -> Fallible<Vec<Option<ChosenPersona<'a>>>> {
        if let Some(own) = scenario.filter(|scenario| !scenario.file.personas.is_empty()) {
            return Err(Failure::input(
                "`personas` belongs in the config; a scenario picks one with `as`",
            )
            .at(own.source.find(1, "personas")));
        }
        let Some((
            source,
            Located {
                value: List(names),
                line,
            },
        )) = scenario
            .into_iter()
            .chain(self.config)
            .find_map(|layer| Some((&layer.source, layer.file.as_persona.as_ref()?)))
        else {
            return self.picked_or(Vec::new());
        };
        if names.is_empty() {
            return Err(
                Failure::input("`as` names no persona, so this would never run")
                    .at(source.place(*line)),
            );
        }
        let named = names
            .iter()
            .collect::<IndexSet<_>>()
            .into_iter()
            .map(|name| {
                self.find(name)
                    .map_err(|failure| failure.at(source.place(*line)))
            });
        let is_picked = |persona: &ChosenPersona| {
            self.picked.is_empty() || self.picked.iter().any(|name| name == persona.name)
        };
        Ok(named
            .collect::<Fallible<Vec<_>>>()?
            .into_iter()
            .filter(is_picked)
            .map(Some)
            .collect())
    }

    /// For a command that looks at a whole site: those that were picked, or else all.
    pub fn of_site(&self) -> Fallible<Vec<Option<ChosenPersona<'a>>>> {
        self.picked_or(self.all())
    }

    fn picked_or(
        &self,
        others: Vec<ChosenPersona<'a>>,
    ) -> Fallible<Vec<Option<ChosenPersona<'a>>>> {
        let is_named = self.picked.len() > 1;
        let picked: Vec<ChosenPersona> = self
            .picked
            .iter()
            .map(|name| {
                Ok(ChosenPersona {
                    is_named,
                    ..self.find(name)?
                })
            })
            .collect::<Fallible<_>>()?;
        let chosen = if picked.is_empty() { others } else { picked };
        Ok(if chosen.is_empty() {
            vec![None]
        } else {
            chosen.into_iter().map(Some).collect()
        })
    }
}

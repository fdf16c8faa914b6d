//! Turns a parsed file, over the config's defaults, into a scenario.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::{
    entry::Entries,
    environment::Environment,
    format::{EffectsMode, File, Parsed, Vars},
    paths::{Planner, Section},
    personas::ChosenPersona,
    plan::{DEFAULT_TIMEOUT, Persona, Scenario, Withheld},
    settings::{
        Example, parse_duration, parse_host, read_example, read_ignored_effect, read_ignored_error,
        read_made_up, read_modes, read_redaction, read_rule_setting,
    },
    sites::site_source,
};
use crate::{
    consent::Grants,
    model::{
        Failure, Fallible, MAIN_SITE, Mode, RuleSetting, SiteSource, SiteSources, result_view,
    },
    steps::Scope,
    syntax::{Data, Flag, List, Located, Source, Template, Variables, flag},
};

/// The scenario's file, then the config: the first that has a key wins.
pub struct Resolver<'a> {
    pub(super) layers: Vec<&'a Parsed>,
    scope: Scope,
    pub(super) persona: Option<ChosenPersona<'a>>,
    grants: Grants,
}

impl<'a> Resolver<'a> {
    pub fn new(layers: impl IntoIterator<Item = &'a Parsed>) -> Self {
        Self {
            layers: layers.into_iter().collect(),
            scope: Scope::default(),
            persona: None,
            grants: Grants::ALL,
        }
    }

    /// For a site that may get only these parts of the files. `env` adds to the environment's variables.
    pub fn for_site(mut self, grants: Grants, env: &BTreeMap<String, String>) -> Self {
        self.scope.variables.env.extend(env.clone());
        Self { grants, ..self }
    }

    /// The keys that the files have and the site does not get, each with the flag that would send it.
    fn withheld(&self) -> Vec<Withheld> {
        let has = |test: fn(&File) -> bool| self.layers.iter().any(|layer| test(&layer.file));
        let Grants {
            before_each,
            credentials,
            personas,
        } = self.grants;
        let keys = [
            (
                "before_each",
                has(|file| file.before_each.is_some()) && !before_each,
            ),
            (
                "personas",
                has(|file| !file.personas.is_empty()) && !personas,
            ),
            ("setup", has(|file| file.setup.is_some()) && !credentials),
            (
                "request_headers",
                has(|file| file.request_headers.is_some()) && !credentials,
            ),
            (
                "credentials",
                has(|file| file.credentials.is_some()) && !credentials,
            ),
            (
                "cookies",
                has(|file| file.cookies.is_some()) && !credentials,
            ),
            (
                "storage_state",
                has(|file| file.storage_state.is_some()) && !credentials,
            ),
        ];
        keys.into_iter()
            .filter(|(_, is_withheld)| *is_withheld)
            .map(|(key, _)| Withheld(key))
            .collect()
    }

    /// As `pick`, for a key that holds a login.
    pub(super) fn pick_credential<T>(
        &self,
        key: impl Fn(&'a File) -> &'a Option<T>,
    ) -> Option<(&'a Source, &'a T)> {
        if self.grants.credentials {
            self.pick(key)
        } else {
            None
        }
    }

    /// The sites and the `allow_hosts` alone, which need none of the logins' variables.
    pub fn own_sites(mut self) -> Fallible<(SiteSources, Vec<String>)> {
        self.name_sites(false);
        self.read_vars(None)?;
        let hosts = self.allowed_hosts()?.unwrap_or_default();
        Ok((self.sites(None)?, hosts))
    }

    pub(super) fn allowed_hosts(&mut self) -> Fallible<Option<Vec<String>>> {
        self.list_setting(
            |file| &file.allow_hosts,
            |host, _| parse_host(host).map_err(Failure::input),
        )
    }

    pub fn for_persona(self, persona: Option<ChosenPersona<'a>>) -> Self {
        Self { persona, ..self }
    }

    pub(super) fn pick<T>(
        &self,
        key: impl Fn(&'a File) -> &'a Option<T>,
    ) -> Option<(&'a Source, &'a T)> {
        self.layers
            .iter()
            .find_map(|layer| Some((&*layer.source, key(&layer.file).as_ref()?)))
    }

    pub fn flag(&self, key: impl Fn(&'a File) -> &'a Option<Flag>, default: bool) -> bool {
        flag(self.pick(key).map(|(_, given)| *given), default)
    }

    /// Reads a setting, and blames its line for what `read` refuses.
    pub(super) fn setting<T: Serialize + 'a, U>(
        &mut self,
        key: impl Fn(&'a File) -> &'a Option<Located<T>>,
        read: impl FnOnce(&T, &Scope) -> Fallible<U>,
    ) -> Fallible<Option<U>> {
        self.read_setting(self.pick(key), read)
    }

    pub(super) fn read_setting<T: Serialize, U>(
        &mut self,
        given: Option<(&Source, &Located<T>)>,
        read: impl FnOnce(&T, &Scope) -> Fallible<U>,
    ) -> Fallible<Option<U>> {
        let Some((source, Located { value, line })) = given else {
            return Ok(None);
        };
        self.scope.folder = source.folder().into();
        self.scope.check_templates(&json!(value), source, *line)?;
        read(value, &self.scope)
            .map(Some)
            .map_err(|failure| failure.at(source.place(*line)))
    }

    pub(super) fn text_setting<U>(
        &mut self,
        key: impl Fn(&'a File) -> &'a Option<Located<Template>>,
        read: impl FnOnce(&str) -> Fallible<U>,
    ) -> Fallible<Option<U>> {
        self.setting(key, |template, scope| {
            read(scope.variables.text(template)?.trim())
        })
    }

    pub(super) fn list_setting<T: Serialize + 'a, U>(
        &mut self,
        key: impl Fn(&'a File) -> &'a Option<Located<List<T>>>,
        read: impl Fn(&T, &Scope) -> Fallible<U>,
    ) -> Fallible<Option<Vec<U>>> {
        self.setting(key, |List(items), scope| {
            items.iter().map(|item| read(item, scope)).collect()
        })
    }

    /// `main` replaces the main site of the files, and `row` is a row of the first file's `each`.
    pub fn scenario(
        mut self,
        main: Option<SiteSource>,
        row: Option<&'a Located<Data>>,
    ) -> Fallible<Scenario> {
        self.name_sites(main.is_some());
        self.read_vars(row)?;
        let sites = self.sites(main)?;
        let mut inputs: Vec<PathBuf> = self
            .layers
            .iter()
            .map(|layer| layer.source.path.clone())
            .collect();
        let mut environment = self.environment(&mut inputs)?;
        let effects = self
            .pick(|file| &file.effects)
            .map(|(_, mode)| *mode)
            .unwrap_or_default();
        let mut scenario = Scenario {
            file: String::new(),
            name: self
                .pick(|file| &file.name)
                .map(|(_, name)| self.shown(&name.value)),
            row: None,
            persona: self.plan_persona()?,
            sites,
            modes: self
                .setting(|file| &file.modes, |modes, _| read_modes(modes))?
                .unwrap_or(vec![Mode::Native]),
            paths: Vec::new(),
            snapshot: None,
            timeout: self
                .text_setting(
                    |file| &file.timeout,
                    |time| parse_duration(time).map_err(Failure::input),
                )?
                .unwrap_or(DEFAULT_TIMEOUT),
            serial: self
                .pick(|file| &file.serial)
                .map(|(_, Flag(serial))| *serial)
                .or(self.has_before_each().then_some(true)),
            resets: self.has_before_each(),
            effects,
            made_up: self
                .list_setting(|file| &file.made_up, |entry, _| read_made_up(entry))?
                .unwrap_or_default(),
            covers: self.pick(|file| &file.covers).map(|(_, tool)| tool.clone()),
            ignore_effects: self
                .list_setting(
                    |file| &file.ignore_effects,
                    |part, _| read_ignored_effect(part),
                )?
                .unwrap_or_default(),
            redactions: self
                .list_setting(|file| &file.redact, |entry, _| read_redaction(entry))?
                .unwrap_or_default(),
            ignore_errors: self
                .list_setting(
                    |file| &file.ignore_errors,
                    |entry, scope| read_ignored_error(entry, &scope.variables),
                )?
                .unwrap_or_default(),
            rules: self.rules()?,
            variables: Variables::default(),
            environment: Environment::default(),
            replaces_setup: self
                .layers
                .iter()
                .filter(|layer| layer.file.setup.is_some())
                .count()
                > 1,
            withheld: self.withheld(),
            inputs,
        };
        let mut planner = Planner::new(self.scope.clone());
        scenario.paths = planner.plan(&self.sections())?;
        scenario.inputs.extend(planner.included.into_keys());
        (environment.keeps_popups, environment.intercepts) = (
            planner.scope.selects_tabs,
            planner.scope.checks_bodies || effects != EffectsMode::Off || planner.compares_paths,
        );
        Ok(Scenario {
            variables: planner.scope.variables,
            environment,
            ..scenario
        })
    }

    fn has_before_each(&self) -> bool {
        self.grants.before_each
            && self.layers.iter().any(|layer| {
                layer
                    .file
                    .before_each
                    .as_ref()
                    .is_some_and(|steps| !steps.is_empty())
            })
    }

    /// The config's `examples`, by tool. Only `explore` and `init` read them, so only they need the
    /// variables that these use.
    pub fn examples(mut self) -> Fallible<IndexMap<String, Vec<Example>>> {
        self.name_sites(true);
        self.read_vars(None)?;
        let read = |examples: &IndexMap<String, List<Data>>, scope: &Scope| {
            let of_tool = |(tool, List(inputs)): (&String, &List<Data>)| {
                let inputs = inputs
                    .iter()
                    .map(|input| read_example(tool, input, &scope.variables));
                Ok((tool.clone(), inputs.collect::<Fallible<_>>()?))
            };
            examples.iter().map(of_tool).collect()
        };
        Ok(self
            .setting(|file| &file.examples, read)?
            .unwrap_or_default())
    }

    /// A name may use `vars`. Any other template in it is only text.
    fn shown(&self, name: &Template) -> String {
        let mut shown = json!(name);
        self.scope.variables.show_vars(&mut shown);
        result_view::as_text(&shown).into()
    }

    /// The config's values come first, then the scenario's, then the row's.
    fn read_vars(&mut self, row: Option<&'a Located<Data>>) -> Fallible {
        let of_files = self
            .layers
            .iter()
            .rev()
            .filter_map(|layer| Some((&layer.source, layer.file.vars.as_ref()?)));
        let mut vars = Vars::new();
        for (source, Located { value, line }) in
            of_files.chain(row.map(|row| (&self.layers[0].source, row)))
        {
            let Data::Map(given) = value else {
                return Err(Failure::input(
                    "`vars`, and each row of `each`, is a mapping such as { title: Kale }",
                )
                .at(source.place(*line)));
            };
            self.scope.check_templates(&json!(value), source, *line)?;
            vars.extend(given.clone());
        }
        self.scope.variables.vars = vars;
        Ok(())
    }

    fn name_sites(&mut self, has_main: bool) {
        let mut names: BTreeSet<&str> = self
            .layers
            .iter()
            .flat_map(|layer| layer.file.sites.keys())
            .map(String::as_str)
            .collect();
        names.extend((has_main || self.pick(|file| &file.site).is_some()).then_some(MAIN_SITE));
        self.scope.sites = names.into_iter().map(String::from).collect();
    }

    fn sites(&mut self, main: Option<SiteSource>) -> Fallible<SiteSources> {
        let mut sites: SiteSources = main
            .map(|main| (MAIN_SITE.into(), main))
            .into_iter()
            .collect();
        for Parsed { source, file } in &self.layers {
            if let Some(site) = &file.site
                && file.sites.contains_key(MAIN_SITE)
            {
                return Err(
                    Failure::input("`site` and `sites.main` are the same thing; keep one")
                        .at(source.place(site.line)),
                );
            }
            let named = file.sites.iter().map(|(name, site)| (name.as_str(), site));
            for (name, Located { value, line }) in
                named.chain(file.site.iter().map(|site| (MAIN_SITE, site)))
            {
                if !sites.contains_key(name) {
                    self.scope.check_templates(&json!(value), source, *line)?;
                    let site = site_source(value, source.folder(), &self.scope.variables);
                    sites.insert(
                        name.into(),
                        site.map_err(|failure| failure.at(source.place(*line)))?,
                    );
                }
            }
        }
        Ok(sites)
    }

    /// The config's settings come first, since the last that applies wins.
    pub fn rules(&self) -> Fallible<Vec<RuleSetting>> {
        let mut settings = Vec::new();
        for Parsed { source, file } in self.layers.iter().rev() {
            for (
                rule,
                Located {
                    value: List(entries),
                    line,
                },
            ) in &file.rules
            {
                for entry in entries {
                    settings.push(
                        read_rule_setting(rule, entry)
                            .map_err(|failure| failure.at(source.place(*line)))?,
                    );
                }
            }
        }
        Ok(settings)
    }

    fn plan_persona(&mut self) -> Fallible<Option<Persona>> {
        let Some(chosen) = self.persona else {
            return Ok(None);
        };
        let mut planner = Planner::new(self.scope.clone());
        let section = chosen.setup().map(|entries| Section {
            source: chosen.source,
            entries,
            setup: true,
            follows_sign_in: false,
        });
        let sign_in = planner.plan(section.as_slice())?.remove(0).1;
        self.scope.variables = planner.scope.variables;
        Ok(Some(Persona {
            name: chosen.name.into(),
            sign_in,
            is_named: chosen.is_named,
        }))
    }

    fn sections(&self) -> Vec<Section<'a>> {
        let section = |setup: bool| {
            move |(source, entries): (&'a Source, &'a Entries)| Section {
                source,
                entries,
                setup,
                follows_sign_in: false,
            }
        };
        let resetting: &[&Parsed] = if self.grants.before_each {
            &self.layers
        } else {
            &[]
        };
        let before_each = resetting
            .iter()
            .rev()
            .filter_map(|layer| Some((&*layer.source, layer.file.before_each.as_ref()?)));
        // The sign-in comes after `before_each`, which may reset the sessions too.
        let sign_in = self
            .persona
            .filter(|persona| persona.setup().is_some())
            .map(|persona| Section {
                source: persona.source,
                entries: &[],
                setup: true,
                follows_sign_in: true,
            });
        before_each
            .map(section(true))
            .chain(sign_in)
            .chain(self.pick_credential(|file| &file.setup).map(section(true)))
            .chain(self.pick(|file| &file.steps).map(section(false)))
            .collect()
    }
}

//! A folder of scenarios, with its config and snapshots.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use indexmap::IndexMap;

use super::{
    format::{CONFIG_SCHEMA, Parsed, SCENARIO_KEYS},
    personas::{ChosenPersona, Personas},
    plan::{PlannedRun, Scenario, SnapshotName},
    resolve::Resolver,
    settings::Example,
    target::Target,
};
use crate::{
    consent::{Consent, Grants},
    model::{Failure, Fallible, MAIN_SITE, RuleSetting, SiteSource, SiteSources},
    syntax::Source,
    system::{cannot_read, display_path, files_below, has_extension},
};

pub const CONFIG_NAME: &str = "webmcp-kit.yaml";
const CONFIG_NAMES: [&str; 3] = [CONFIG_NAME, "webmcp-kit.yml", "webmcp-kit.json"];
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The folder that holds the config, from which scenarios and snapshots are found.
pub struct Project {
    pub root: PathBuf,
    config: Option<Parsed>,
    /// These two come from the command line, and win over every file.
    pub main_site: Option<SiteSource>,
    pub timeout: Option<Duration>,
    pub consent: Consent,
    /// No persona signs in, even where it may.
    pub leaves_out_personas: bool,
    /// Variables that the command has set, beside those of the environment.
    pub env: BTreeMap<String, String>,
}

impl Project {
    pub fn without_config(root: PathBuf) -> Self {
        Self {
            root,
            config: None,
            main_site: None,
            timeout: None,
            consent: Consent::default(),
            leaves_out_personas: false,
            env: BTreeMap::new(),
        }
    }

    /// The config file, if there is one in the working folder or above it, and the project's root.
    pub fn locate() -> Fallible<(Option<PathBuf>, PathBuf)> {
        let here = std::env::current_dir().map_err(|error| cannot_read(Path::new("."), error))?;
        let config = here.ancestors().find_map(config_in);
        let root = config
            .as_deref()
            .and_then(Path::parent)
            .map_or(here, Path::to_owned);
        Ok((config, root))
    }

    pub fn discover() -> Fallible<Self> {
        let path = match Self::locate()? {
            (Some(path), _) => path,
            (None, here) => return Ok(Self::without_config(here)),
        };
        let config = Parsed::new(Source::read(&path)?)?;
        let present = [
            config.file.name.is_some(),
            config.file.each.is_some(),
            config.file.steps.is_some(),
            config.file.covers.is_some(),
        ];
        if let Some((key, _)) = SCENARIO_KEYS
            .map(|key| format!("{key}:"))
            .iter()
            .zip(present)
            .find(|(_, present)| *present)
        {
            return Err(Failure::input(format!(
                "`{key}` belongs in a scenario, not in the config"
            ))
            .at(config.source.find(1, key)));
        }
        let root = config.source.folder().to_owned();
        Ok(Self {
            config: Some(config),
            ..Self::without_config(root)
        })
    }

    pub fn has_config(&self) -> bool {
        self.config.is_some()
    }

    /// Whether its config points editors at the schemas that `init` writes.
    pub fn names_schemas(&self) -> bool {
        self.config
            .as_ref()
            .is_some_and(|config| config.source.text.contains(CONFIG_SCHEMA))
    }

    pub fn snapshots(&self) -> PathBuf {
        self.root.join("snapshots")
    }

    /// Reads every scenario in `paths`, or in `scenarios/`, and reports every file that is wrong.
    pub fn load(&self, paths: &[PathBuf]) -> Fallible<Vec<Rc<Scenario>>> {
        let mut scenarios = Vec::new();
        let mut failures = Vec::new();
        for path in self.scenario_files(paths)? {
            match Source::read(&path).and_then(|source| self.load_source(source)) {
                Ok(rows) => scenarios.extend(rows),
                Err(failure) => failures.push((path, failure)),
            }
        }
        // A storage state or a file of steps may live beside the scenario that names it.
        failures.retain(|(path, _)| {
            !scenarios
                .iter()
                .any(|scenario| scenario.inputs.contains(path))
        });
        failures.sort_by_key(|(path, failure)| {
            has_extension(path, &["json"])
                || failure.place.as_ref().is_some_and(|place| place.line == 1)
        });
        let mut failures = failures.into_iter().map(|(_, failure)| failure);
        if let Some(first) = failures.next() {
            let others = failures
                .filter(|failure| failure.place != first.place)
                .map(|failure| match &failure.place {
                    Some(place) => {
                        format!("also {}:{}: {}", place.file, place.line, failure.message)
                    }
                    None => format!("also: {}", failure.message),
                });
            return Err(first.clone().with_details(others));
        }
        refuse_shared_snapshots(&scenarios)?;
        Ok(scenarios)
    }

    /// The scenarios in the project's own folder, of which there may be none yet.
    pub fn stored_scenarios(&self) -> Fallible<Vec<Rc<Scenario>>> {
        let folder = self.root.join("scenarios");
        if folder.is_dir() && !files_below(&folder, is_scenario)?.is_empty() {
            self.load(&[folder])
        } else {
            Ok(Vec::new())
        }
    }

    fn scenario_files(&self, paths: &[PathBuf]) -> Fallible<Vec<PathBuf>> {
        let default = [Path::new("scenarios").into(), self.root.join("scenarios")]
            .into_iter()
            .find(|folder: &PathBuf| folder.is_dir());
        let mut files = indexmap::IndexSet::new();
        for given in if paths.is_empty() {
            default.as_slice()
        } else {
            paths
        } {
            let path = given
                .canonicalize()
                .map_err(|error| cannot_read(given, error))?;
            files.extend(if path.is_dir() {
                files_below(&path, is_scenario)?
            } else {
                vec![path]
            });
        }
        if files.is_empty() {
            let places: Vec<String> = paths.iter().map(|path| display_path(path)).collect();
            let places = if places.is_empty() {
                "scenarios/".into()
            } else {
                places.join(", ")
            };
            return Err(Failure::input(format!("no scenario was found in {places}"))
                .with_help("`webmcp-kit init ./dist` writes the first ones"));
        }
        Ok(files.into_iter().collect())
    }

    /// One scenario for each row of the file's `each`, or just one.
    pub fn load_source(&self, source: Source) -> Fallible<Vec<Rc<Scenario>>> {
        let parsed = Parsed::new(source)?;
        let refuse =
            |message: &str, key| Err(Failure::input(message).at(parsed.source.find(1, key)));
        if parsed.file.steps.as_ref().is_none_or(Vec::is_empty) {
            return refuse("a scenario needs `steps`, beginning with `open`", "steps");
        }
        let rows: Vec<_> = match &parsed.file.each {
            Some(rows) if rows.value.is_empty() => {
                return refuse(
                    "`each` has no row, so this scenario would never run",
                    "each",
                );
            }
            Some(rows) => rows
                .value
                .iter()
                .enumerate()
                .map(|(index, row)| (Some(index + 1), Some(row)))
                .collect(),
            None => vec![(None, None)],
        };
        let mut scenarios = Vec::new();
        let grants = self
            .main_site
            .as_ref()
            .map_or(Grants::ALL, |site| self.grants(site));
        let personas = if grants.personas {
            self.personas().of_scenario(Some(&parsed))?
        } else {
            vec![None]
        };
        for (persona, (number, row)) in personas
            .into_iter()
            .flat_map(|persona| rows.iter().map(move |row| (persona, *row)))
        {
            let resolver = Resolver::new([&parsed].into_iter().chain(&self.config))
                .for_site(grants, &self.env)
                .for_persona(persona);
            let snapshot = resolver
                .flag(|file| &file.snapshot, true)
                .then(|| self.snapshot_name(&parsed.source.path));
            let in_row =
                |failure: Failure| {
                    failure.with_details(number.map(|number| {
                        format!("in row {number} of `each`, in {}", parsed.source.name)
                    }))
                };
            let scenario = resolver
                .scenario(self.main_site.clone(), row)
                .map_err(in_row)?;
            let timeout = self.timeout.unwrap_or(scenario.timeout);
            let scenario = Rc::new(Scenario {
                file: parsed.source.name.clone(),
                row: number,
                snapshot,
                timeout,
                ..scenario
            });
            if PlannedRun::all_of(&scenario).is_empty() {
                return refuse(
                    "this scenario makes no run: `paths` needs `screen` for mode `sem`",
                    "paths",
                );
            }
            scenarios.push(scenario);
        }
        Ok(scenarios)
    }

    fn snapshot_name(&self, path: &Path) -> SnapshotName {
        let inside = path.strip_prefix(&self.root).ok();
        let source = inside.unwrap_or_else(|| {
            let folder = path
                .ancestors()
                .find(|folder| folder.ends_with("scenarios"))
                .unwrap_or(path);
            folder
                .parent()
                .and_then(|above| path.strip_prefix(above).ok())
                .unwrap_or(path)
        });
        let stem = source
            .strip_prefix("scenarios")
            .unwrap_or(source)
            .with_extension("");
        SnapshotName {
            stem: self.snapshots().join(stem),
            source: source.display().to_string(),
            root: self.root.clone(),
        }
    }

    /// The config's settings for a target that is named on the command line, with no steps but
    /// `setup`.
    pub fn scenario_for(&self, target: &Target) -> Fallible<Scenario> {
        let picked = if self.consent.personas.is_empty() {
            self.personas().of_scenario(None)
        } else {
            self.personas().of_site()
        };
        self.scenario_as(target, picked?.remove(0))
    }

    /// As `scenario_for`, once for each persona that may sign in there.
    pub fn scenarios_for(&self, target: &Target) -> Fallible<Vec<Scenario>> {
        let signs_in = self.grants(&target.site).personas && !self.leaves_out_personas;
        let personas = if signs_in {
            self.personas().of_site()?
        } else {
            vec![None]
        };
        personas
            .into_iter()
            .map(|persona| self.scenario_as(target, persona))
            .collect()
    }

    /// The config's site may be a folder that is not built yet, which need not stop a command on another.
    fn own_sites(&self) -> (SiteSources, Vec<String>) {
        Resolver::new(&self.config).own_sites().unwrap_or_default()
    }

    /// What a site that is named on the command line gets of the config.
    pub fn grants(&self, site: &SiteSource) -> Grants {
        let (sites, allowed_hosts) = self.own_sites();
        self.consent.grants(site, &sites, &allowed_hosts)
    }

    pub fn rule_settings(&self) -> Fallible<Vec<RuleSetting>> {
        Resolver::new(&self.config).rules()
    }

    pub fn personas(&self) -> Personas<'_> {
        Personas {
            config: self.config.as_ref(),
            picked: &self.consent.personas,
        }
    }

    fn scenario_as(&self, target: &Target, persona: Option<ChosenPersona>) -> Fallible<Scenario> {
        let (configured, _) = self.own_sites();
        let mut sites = configured.iter().collect::<Vec<_>>();
        sites.sort_by_key(|(name, _)| *name != MAIN_SITE);
        let same =
            sites
                .into_iter()
                .map(|(_, site)| site)
                .find(|site| match (site, &target.site) {
                    (SiteSource::Folder(known), SiteSource::Folder(wanted)) => {
                        known.dir == wanted.dir
                    }
                    (SiteSource::Command { .. }, SiteSource::Command { .. }) => {
                        **site == target.site
                    }
                    (
                        SiteSource::Command { url, .. } | SiteSource::Url(url),
                        SiteSource::Url(wanted),
                    ) => url.origin() == wanted.origin(),
                    _ => false,
                });
        let mut site = same.unwrap_or(&target.site).clone();
        if let (SiteSource::Folder(folder), SiteSource::Folder(wanted)) = (&mut site, &target.site)
        {
            folder.spa |= wanted.spa;
        }
        let grants = self.grants(&target.site);
        let persona = if grants.personas { persona } else { None };
        let scenario = Resolver::new(&self.config)
            .for_site(grants, &self.env)
            .for_persona(persona)
            .scenario(Some(site), None)?;
        Ok(Scenario {
            file: target.written.clone(),
            timeout: self.timeout.unwrap_or(scenario.timeout),
            ..scenario
        })
    }

    /// The inputs that the config gives, by tool.
    pub fn examples(&self) -> Fallible<IndexMap<String, Vec<Example>>> {
        Resolver::new(&self.config).examples()
    }

    /// What the command line names, or else the config's main site.
    pub fn target(&self, written: Option<&str>) -> Fallible<Target> {
        if let Some(written) = written {
            return Target::parse(written);
        }
        let site = Resolver::new(&self.config).own_sites()?.0.remove(MAIN_SITE);
        let site = site.ok_or_else(|| {
            Failure::input("name a URL, a folder or an HTML file, or set `site` in the config")
        })?;
        Ok(Target {
            written: MAIN_SITE.into(),
            site,
            page: "/".into(),
            whole_folder: true,
        })
    }
}

fn is_scenario(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    has_extension(path, &EXTENSIONS)
        && !CONFIG_NAMES
            .iter()
            .any(|config| name.eq_ignore_ascii_case(config))
        && !name.ends_with(".schema.json")
}

/// The file that would share its snapshots with a scenario at `path`: that one, or one whose name differs
/// only in its extension or in letter case.
pub fn scenario_named_like(path: &Path) -> Option<PathBuf> {
    let siblings = path
        .parent()?
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    let stem = |path: &Path| {
        path.file_stem()
            .map(|stem| stem.to_string_lossy().to_lowercase())
    };
    siblings
        .filter(|other| other == path || is_scenario(other))
        .find(|other| stem(other) == stem(path))
}

fn refuse_shared_snapshots(scenarios: &[Rc<Scenario>]) -> Fallible {
    let mut owners = HashMap::new();
    for scenario in scenarios {
        let Some(snapshot) = &scenario.snapshot else {
            continue;
        };
        if scenario.row.is_some_and(|row| row != 1) {
            continue;
        }
        // Some file systems ignore letter case.
        if let Some(other) = owners
            .insert(
                snapshot.stem.to_string_lossy().to_lowercase(),
                &scenario.file,
            )
            .filter(|other| **other != scenario.file)
        {
            let stem = display_path(&snapshot.stem);
            return Err(Failure::input(format!(
                "{other} and {} map to the same snapshot, {stem}@….snap",
                scenario.file
            ))
            .with_help("rename one of them"));
        }
    }
    Ok(())
}

/// The name's letter case does not count, as it does not on macOS and Windows.
fn config_in(folder: &Path) -> Option<PathBuf> {
    let listed: Vec<PathBuf> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    CONFIG_NAMES.into_iter().find_map(|name| {
        let is_named = |path: &&PathBuf| {
            path.file_name()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        [folder.join(name)]
            .iter()
            .chain(listed.iter().filter(is_named))
            .find(|path| path.is_file())
            .cloned()
    })
}

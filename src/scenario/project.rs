//! A folder of scenarios, with its config and snapshots.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::{
    plan::{PlannedRun, Scenario, SnapshotName},
    resolve::{Parsed, Resolver},
    source::Source,
};
use crate::{
    model::{Failure, Fallible, Folder, MAIN_SITE, SiteSource, web_url},
    system::{cannot_read, display_path, files_below, has_extension},
};

pub const CONFIG_NAME: &str = "webmcp-kit.yaml";
const CONFIG_NAMES: [&str; 3] = [CONFIG_NAME, "webmcp-kit.yml", "webmcp-kit.json"];
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct Project {
    pub root: PathBuf,
    config: Option<Parsed>,
    /// These two come from the command line, and win over every file.
    pub main_site: Option<SiteSource>,
    pub timeout: Option<Duration>,
}

fn parse(path: &Path) -> Fallible<Parsed> {
    let source = Source::read(path)?;
    Ok(Parsed { file: source.parse()?, source })
}

impl Project {
    pub fn without_config(root: PathBuf) -> Self {
        Self { root, config: None, main_site: None, timeout: None }
    }

    /// Looks for the config from the working folder upwards.
    pub fn discover() -> Fallible<Self> {
        let here = std::env::current_dir().map_err(|error| cannot_read(Path::new("."), error))?;
        let mut candidates = here.ancestors().flat_map(|folder| CONFIG_NAMES.map(|name| folder.join(name)));
        let Some(path) = candidates.find(|path| path.is_file()) else {
            return Ok(Self::without_config(here));
        };
        let config = parse(&path)?;
        let misplaced = [("name:", config.file.name.is_some()), ("steps:", config.file.steps.is_some())];
        if let Some((key, _)) = misplaced.iter().find(|(_, present)| *present) {
            return Err(Failure::input(format!("`{key}` belongs in a scenario, not in the config"))
                .at(config.source.find(1, key)));
        }
        let root = config.source.folder().to_owned();
        Ok(Self { config: Some(config), ..Self::without_config(root) })
    }

    pub fn has_config(&self) -> bool {
        self.config.is_some()
    }

    pub fn snapshots(&self) -> PathBuf {
        self.root.join("snapshots")
    }

    /// Reads every scenario in `paths`, or in `scenarios/`, and reports every file that is wrong.
    pub fn load(&self, paths: &[PathBuf]) -> Fallible<Vec<Rc<Scenario>>> {
        let mut scenarios = Vec::new();
        let mut failures = Vec::new();
        for path in self.scenario_files(paths)? {
            match self.load_file(&path) {
                Ok(scenario) => scenarios.push(Rc::new(scenario)),
                Err(failure) => failures.push((path, failure)),
            }
        }
        // A storage state file may live beside the scenario that names it.
        failures.retain(|(path, _)| !scenarios.iter().any(|scenario| scenario.inputs.contains(path)));
        failures.sort_by_key(|(path, _)| has_extension(path, &["json"]));
        let mut failures = failures.into_iter().map(|(_, failure)| failure);
        if let Some(first) = failures.next() {
            let others = failures.filter(|failure| failure.place != first.place).map(|failure| match &failure.place {
                Some(place) => format!("also {}:{}: {}", place.file, place.line, failure.message),
                None => format!("also: {}", failure.message),
            });
            return Err(first.clone().with_details(others));
        }
        refuse_shared_snapshots(&scenarios)?;
        Ok(scenarios)
    }

    fn scenario_files(&self, paths: &[PathBuf]) -> Fallible<Vec<PathBuf>> {
        let default = [Path::new("scenarios").into(), self.root.join("scenarios")]
            .into_iter()
            .find(|folder: &PathBuf| folder.is_dir());
        let is_scenario = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            has_extension(path, &EXTENSIONS) && !CONFIG_NAMES.contains(&&*name) && !name.ends_with(".schema.json")
        };
        let mut files = indexmap::IndexSet::new();
        for given in if paths.is_empty() { default.as_slice() } else { paths } {
            let path = given.canonicalize().map_err(|error| cannot_read(given, error))?;
            files.extend(if path.is_dir() { files_below(&path, is_scenario)? } else { vec![path] });
        }
        if files.is_empty() {
            let places: Vec<String> = paths.iter().map(|path| display_path(path)).collect();
            let places = if places.is_empty() { "scenarios/".into() } else { places.join(", ") };
            return Err(Failure::input(format!("no scenario was found in {places}"))
                .with_help("`webmcp-kit init ./dist` writes the first ones"));
        }
        Ok(files.into_iter().collect())
    }

    fn load_file(&self, path: &Path) -> Fallible<Scenario> {
        let parsed = parse(path)?;
        let refuse = |message: &str, key| Err(Failure::input(message).at(parsed.source.find(1, key)));
        if parsed.file.steps.as_ref().is_none_or(|steps| steps.value.is_empty()) {
            return refuse("a scenario needs `steps`, beginning with `open`", "steps");
        }
        let resolver = Resolver::new([&parsed].into_iter().chain(&self.config));
        let snapshot = resolver.wants_snapshot().then(|| self.snapshot_name(path));
        let scenario = resolver.scenario(self.main_site.clone())?;
        let scenario = Scenario {
            file: parsed.source.name.clone(),
            snapshot,
            timeout: self.timeout.unwrap_or(scenario.timeout),
            ..scenario
        };
        if PlannedRun::all_of(&Rc::new(scenario.clone())).is_empty() {
            return refuse(
                "this scenario makes no run: `paths` needs `screen` for mode `sem`, and the same branches throughout",
                "paths",
            );
        }
        Ok(scenario)
    }

    fn snapshot_name(&self, path: &Path) -> SnapshotName {
        let inside = path.strip_prefix(&self.root).ok();
        let source = inside.unwrap_or_else(|| {
            let folder = path.ancestors().find(|folder| folder.ends_with("scenarios")).unwrap_or(path);
            folder.parent().and_then(|above| path.strip_prefix(above).ok()).unwrap_or(path)
        });
        let stem = source.strip_prefix("scenarios").unwrap_or(source).with_extension("");
        SnapshotName { stem: self.snapshots().join(stem), source: source.display().to_string() }
    }

    /// The config's settings for a target that is named on the command line, with no steps but `setup`.
    pub fn scenario_for(&self, target: &Target) -> Fallible<Scenario> {
        let configured = Resolver::new(&self.config).scenario(None).map(|scenario| scenario.sites).unwrap_or_default();
        let mut sites = configured.iter().collect::<Vec<_>>();
        sites.sort_by_key(|(name, _)| *name != MAIN_SITE);
        let same = sites.into_iter().map(|(_, site)| site).find(|site| match (site, &target.site) {
            (SiteSource::Folder(known), SiteSource::Folder(wanted)) => known.dir == wanted.dir,
            (SiteSource::Command { url, .. } | SiteSource::Url(url), SiteSource::Url(wanted)) => {
                url.origin() == wanted.origin()
            }
            _ => false,
        });
        let scenario = Resolver::new(&self.config).scenario(Some(same.unwrap_or(&target.site).clone()))?;
        Ok(Scenario { file: target.written.clone(), timeout: self.timeout.unwrap_or(scenario.timeout), ..scenario })
    }

    /// What the command line names, or else the config's main site.
    pub fn target(&self, written: Option<&str>) -> Fallible<Target> {
        if let Some(written) = written {
            return Target::parse(written);
        }
        let site = Resolver::new(&self.config).scenario(None)?.sites.remove(MAIN_SITE);
        let site =
            site.ok_or_else(|| Failure::input("name a URL, a folder or an HTML file, or set `site` in the config"))?;
        Ok(Target { written: MAIN_SITE.into(), site, page: "/".into(), whole_folder: true })
    }
}

fn refuse_shared_snapshots(scenarios: &[Rc<Scenario>]) -> Fallible {
    let mut owners = HashMap::new();
    for scenario in scenarios {
        let Some(snapshot) = &scenario.snapshot else { continue };
        // Some file systems ignore letter case.
        if let Some(other) = owners.insert(snapshot.stem.to_string_lossy().to_lowercase(), &scenario.file) {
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

/// A URL, a folder or an HTML file, as named on the command line.
#[derive(Debug, Clone)]
pub struct Target {
    pub written: String,
    pub site: SiteSource,
    /// What to `open`.
    pub page: String,
    pub whole_folder: bool,
}

impl Target {
    pub fn parse(written: &str) -> Fallible<Self> {
        let target = |site, page, whole_folder| Ok(Self { written: written.into(), site, page, whole_folder });
        let local_url = || {
            web_url(&format!("http://{written}")).filter(crate::model::is_loopback).filter(|url| url.port().is_some())
        };
        if let Some(url) = web_url(written).or_else(local_url) {
            let origin = url.join("/").unwrap_or(url.clone());
            return target(SiteSource::Url(origin), url.into(), false);
        }
        let (file, query) = match written.find(['?', '#']) {
            Some(at) if !Path::new(written).exists() => written.split_at(at),
            _ => (written, ""),
        };
        let path = Path::new(file).canonicalize().map_err(|error| {
            cannot_read(Path::new(file), error)
                .with_help("name a folder, an HTML file, or a URL that begins with http:// or https://")
        })?;
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if !path.is_dir() => {
                target(SiteSource::Folder(Folder::new(folder.into())), Self::page_path(Path::new(name)) + query, false)
            }
            _ => target(SiteSource::Folder(Folder::new(path)), format!("/{query}"), true),
        }
    }

    /// The URL path of a file inside a served folder.
    pub fn page_path(file: &Path) -> String {
        const RESERVED: &AsciiSet = &CONTROLS.add(b'?').add(b'#').add(b'%').add(b'{').add(b'\\').add(b' ');
        format!("/{}", utf8_percent_encode(&file.to_string_lossy(), RESERVED))
    }

    /// The pages of a folder, the front page first.
    pub fn html_pages(&self) -> Fallible<Vec<String>> {
        let SiteSource::Folder(Folder { dir, .. }) = &self.site else { return Ok(Vec::new()) };
        let files = files_below(dir, |path| has_extension(path, &["html", "htm"]))?;
        let paths = files.iter().filter_map(|file| file.strip_prefix(dir).ok()).map(Self::page_path);
        let mut pages: Vec<String> = paths
            .map(|path| path.strip_suffix("/index.html").map_or(path.clone(), |folder| format!("{folder}/")))
            .collect();
        pages.sort_by_key(|page| page.matches('/').count() + usize::from(page != "/"));
        Ok(pages)
    }
}

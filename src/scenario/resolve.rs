//! Turns a parsed file, over the config's defaults, into a scenario.

use std::{collections::BTreeMap, path::Path};

use axum::http::{HeaderName, HeaderValue};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde::Serialize;
use serde_json::json;

use super::{
    format::*,
    plan::*,
    source::Source,
    step::Step,
    syntax::{List, Located, ShortOr, flag},
    template::{Variables, expand_command},
    validate::{Scope, check_matcher, check_matchers},
};
use crate::{model::*, rules};

pub struct Parsed {
    pub source: Source,
    pub file: File,
}

/// The scenario's file, then the config: the first that has a key wins.
pub struct Resolver<'a> {
    layers: Vec<&'a Parsed>,
    scope: Scope,
}

impl<'a> Resolver<'a> {
    pub fn new(layers: impl IntoIterator<Item = &'a Parsed>) -> Self {
        Self { layers: layers.into_iter().collect(), scope: Scope::default() }
    }

    fn pick<T>(&self, key: impl Fn(&'a File) -> &'a Option<T>) -> Option<(&'a Source, &'a T)> {
        self.layers.iter().find_map(|layer| Some((&layer.source, key(&layer.file).as_ref()?)))
    }

    /// Converts a setting, blaming its line for what `convert` refuses.
    fn setting<T: Serialize + 'a, U>(
        &mut self,
        key: impl Fn(&'a File) -> &'a Option<Located<T>>,
        convert: impl FnOnce(&Self, &Source, &Located<T>) -> Fallible<U>,
    ) -> Fallible<Option<U>> {
        let Some((source, located)) = self.pick(key) else { return Ok(None) };
        self.scope.check_templates(&json!(located.value), source, located.line)?;
        convert(self, source, located).map(Some).map_err(|failure| failure.at(source.place(located.line)))
    }

    fn text(&self, written: &str) -> Fallible<String> {
        Variables { env: self.scope.env.clone(), ..Variables::default() }.expand(&written.trim().to_owned())
    }

    /// `main` replaces the main site of the files.
    pub fn scenario(mut self, main: Option<SiteSource>) -> Fallible<Scenario> {
        let sites = self.sites(main)?;
        let timezone = self
            .setting(|file| &file.timezone, |this, _, zone| timezone(&this.text(&zone.value)?))?
            .unwrap_or(TimeZone::UTC);
        let clock = self.setting(|file| &file.clock, |this, _, clock| this.clock(&clock.value, &timezone))?;
        let timeout = self.setting(
            |file| &file.timeout,
            |this, _, time| parse_duration(&this.text(&time.value)?).map_err(Failure::input),
        )?;
        let storage = self.setting(
            |file| &file.storage_state,
            |this, source, path| storage(&source.folder().join(this.text(&path.value)?)),
        )?;
        let (storage_file, storage) = storage.unzip();
        let mut scenario = Scenario {
            file: String::new(),
            name: self.pick(|file| &file.name).map(|(_, name)| name.value.clone()),
            sites,
            modes: self
                .setting(|file| &file.modes, |_, _, modes| distinct_modes(&modes.value))?
                .unwrap_or(vec![Mode::Nativo]),
            routes: Vec::new(),
            snapshot: None,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            locale: self
                .setting(|file| &file.locale, |this, _, tag| locale(&this.text(&tag.value)?))?
                .unwrap_or("en-US".into()),
            timezone: timezone.iana_name().unwrap_or("UTC").into(),
            viewport: self.setting(|file| &file.viewport, |_, _, size| viewport(&size.value))?.unwrap_or((1280, 720)),
            observer: ObserverOptions {
                block_polyfill: flag(self.pick(|file| &file.block_polyfill).map(|(_, block)| *block), false),
                offer_removed_api: false,
                clock,
            },
            redactions: self
                .setting(|file| &file.redact, |_, _, list| list.value.0.iter().map(redaction).collect())?
                .unwrap_or_default(),
            ignore_errors: self
                .setting(
                    |file| &file.ignore_errors,
                    |_, source, list| {
                        check_matcher(&json!(list.value), source, list.line).map(|()| list.value.0.clone())
                    },
                )?
                .unwrap_or_default(),
            rules: self.rules()?,
            env: BTreeMap::new(),
            inputs: self.layers.iter().map(|layer| layer.source.path.clone()).chain(storage_file).collect(),
            stubs: self
                .setting(|file| &file.stubs, |_, source, stubs| checked_stubs(source, stubs))?
                .unwrap_or_default(),
            cookies: self
                .setting(|file| &file.cookies, |this, _, cookies| this.checked_cookies(&cookies.value))?
                .unwrap_or_default(),
            storage: storage.unwrap_or_default(),
        };
        scenario.routes = self.routes()?;
        scenario.env = self.scope.env;
        Ok(scenario)
    }

    pub fn wants_snapshot(&self) -> bool {
        flag(self.pick(|file| &file.snapshot).map(|(_, wanted)| *wanted), true)
    }

    fn sites(&mut self, main: Option<SiteSource>) -> Fallible<SiteSources> {
        let mut written = BTreeMap::new();
        for Parsed { source, file } in self.layers.iter().rev() {
            if let Some(site) = file.site.as_ref().filter(|_| file.sites.contains_key(MAIN_SITE)) {
                return Err(
                    Failure::input("`site` and `sites.main` are the same thing; keep one").at(source.place(site.line))
                );
            }
            let named = file.sites.iter().map(|(name, site)| (name.as_str(), site));
            written.extend(
                named.chain(file.site.iter().map(|site| (MAIN_SITE, site))).map(|(name, site)| (name, (source, site))),
            );
        }
        let mut sites: SiteSources = main.map(|main| (MAIN_SITE.into(), main)).into_iter().collect();
        written.retain(|name, _| !sites.contains_key(*name));
        self.scope.sites = sites.keys().cloned().chain(written.keys().map(|name| (*name).into())).collect();
        for (name, (source, site)) in written {
            self.scope.check_templates(&json!(site.value), source, site.line)?;
            sites.insert(
                name.into(),
                self.site(&site.value, source.folder()).map_err(|failure| failure.at(source.place(site.line)))?,
            );
        }
        Ok(sites)
    }

    fn site(&self, site: &ShortOr<Site>, base: &Path) -> Fallible<SiteSource> {
        let url = |written: &str| {
            let url = web_url(&self.text(written)?);
            url.ok_or_else(|| Failure::input(format!("`{written}` is not a URL that begins with http:// or https://")))
        };
        let folder = |written: &str| {
            match base.join(self.text(written)?).canonicalize() {
            Ok(dir) if dir.is_dir() => Ok(Folder::new(dir)),
            _ => Err(Failure::input(format!("the site `{written}` is not a folder"))
                .with_help("a path is relative to the file that holds it, and a URL begins with http:// or https://; build the site first if it needs that")),
        }
        };
        let site = match site {
            ShortOr::Short(written) if self.text(written)?.contains("://") => return url(written).map(SiteSource::Url),
            ShortOr::Short(written) => return folder(written).map(SiteSource::Folder),
            ShortOr::Full(site) => site,
        };
        let serves = site.spa.is_some() || site.host.is_some() || !site.headers.is_empty();
        match (&site.dir, &site.command, &site.url) {
            (Some(dir), None, None) => {
                let mut folder = Folder { spa: flag(site.spa, false), ..folder(dir)? };
                if let Some(host) = &site.host {
                    let parsed = url::Host::parse(host)
                        .ok()
                        .filter(|parsed| matches!(parsed, url::Host::Domain(_)) || host == "127.0.0.1");
                    folder.host = parsed
                        .ok_or_else(|| Failure::input(format!("`{host}` is not a host name, such as localhost")))?
                        .to_string();
                }
                for (name, written) in &site.headers {
                    let value = self.text(written)?;
                    if HeaderName::try_from(name).is_err() || HeaderValue::try_from(&value).is_err() {
                        return Err(Failure::input(format!("`{name}: {written}` is not a valid HTTP header")));
                    }
                    folder.headers.insert(name.clone(), value);
                }
                Ok(SiteSource::Folder(folder))
            }
            (None, Some(command), Some(address)) if !serves => {
                Ok(SiteSource::Command { command: expand_command(command), url: url(address)?, folder: base.into() })
            }
            (None, None, Some(address)) if !serves => url(address).map(SiteSource::Url),
            _ => Err(Failure::input("a site is a folder, a URL, `{ dir, spa, headers, host }` or `{ command, url }`")),
        }
    }

    fn clock(&self, clock: &ShortOr<RunningClock>, zone: &TimeZone) -> Fallible<Clock> {
        let (ShortOr::Short(written) | ShortOr::Full(RunningClock { start: written })) = clock;
        let time = self.text(written)?;
        let local = || Some(time.parse::<DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok()?.timestamp());
        let instant = time.parse::<Timestamp>().ok().or_else(local);
        let instant = instant
            .ok_or_else(|| Failure::input(format!("`{written}` is not a time, such as 2026-11-03T09:00:00Z")))?;
        Ok(Clock { milliseconds: instant.as_millisecond(), ticks: matches!(clock, ShortOr::Full(_)) })
    }

    fn checked_cookies(&self, List(cookies): &List<CookieSpec>) -> Fallible<Vec<CookieSpec>> {
        let mut cookies = cookies.clone();
        for cookie in &mut cookies {
            if cookie.name.is_empty() {
                return Err(Failure::input("a cookie needs `name` and `value`"));
            }
            if cookie.domain.is_none() {
                self.scope.check_site(cookie.site.as_deref().unwrap_or(MAIN_SITE)).map_err(Failure::input)?;
            }
            if let Some(written) = &mut cookie.same_site {
                let known = ["Strict", "Lax", "None"];
                let policy = known.into_iter().find(|policy| policy.eq_ignore_ascii_case(written));
                *written = policy.ok_or_else(|| Failure::input(text::unknown("same_site", written, known)))?.into();
            }
        }
        Ok(cookies)
    }

    /// The config's settings come first, since the last that applies wins.
    fn rules(&self) -> Fallible<Vec<RuleSetting>> {
        let mut settings = Vec::new();
        for Parsed { source, file } in self.layers.iter().rev() {
            for (rule, Located { value: List(entries), line }) in &file.rules {
                let refuse = |message| Failure::input(message).at(source.place(*line));
                if rules::find(rule).is_none() {
                    return Err(refuse(text::unknown("rule", rule, rules::CATALOGUE.iter().map(|rule| rule.id))));
                }
                for entry in entries {
                    let (level, tools) = match entry {
                        ShortOr::Short(level) => (level, Vec::new()),
                        ShortOr::Full(RuleForTools { level, tools }) => {
                            (level, tools.get().map(|list| list.0.clone()).unwrap_or_default())
                        }
                    };
                    let severity = match level.to_lowercase().as_str() {
                        "off" => None,
                        "warning" | "warn" => Some(Severity::Warning),
                        "error" => Some(Severity::Error),
                        _ => return Err(refuse(text::unknown("level", level, ["off", "warning", "error"]))),
                    };
                    settings.push(RuleSetting { rule: rule.clone(), severity, tools });
                }
            }
        }
        Ok(settings)
    }

    fn routes(&mut self) -> Fallible<Vec<(Option<Route>, Vec<PlannedStep>)>> {
        let setup = self.pick(|file| &file.setup).map(|(source, steps)| (source, steps, true));
        let steps = self.pick(|file| &file.steps).map(|(source, steps)| (source, &steps.value, false));
        let lists: Vec<_> = setup.into_iter().chain(steps).collect();
        let has_paths = lists.iter().any(|(_, steps, _)| steps.iter().any(|step| matches!(step.value, Step::Paths(_))));
        let mut routes = Vec::new();
        'routes: for route in if has_paths { vec![Some(Route::Tool), Some(Route::Screen)] } else { vec![None] } {
            let mut scope = self.scope.clone();
            let mut planned = Vec::new();
            for &(source, steps, setup) in &lists {
                let Some(steps) = along(route, steps) else { continue 'routes };
                for Located { value: step, line } in steps {
                    scope.check_step(step, source, *line)?;
                    planned.push(PlannedStep { step: step.clone(), place: Some(source.place(*line)), setup });
                }
            }
            self.scope.env = scope.env;
            routes.push((route, planned));
        }
        Ok(routes)
    }
}

/// The steps that `route` takes, or `None` if some `paths` lacks that branch.
fn along(route: Option<Route>, steps: &[Located<Step>]) -> Option<Vec<&Located<Step>>> {
    let mut taken = Vec::new();
    for step in steps {
        match &step.value {
            Step::Paths(paths) => taken
                .extend(along(route, if route == Some(Route::Tool) { &paths.tool } else { &paths.screen }.as_ref()?)?),
            _ => taken.push(step),
        }
    }
    Some(taken)
}

fn distinct_modes(List(written): &List<Mode>) -> Fallible<Vec<Mode>> {
    let modes: indexmap::IndexSet<Mode> = written.iter().copied().collect();
    if modes.is_empty() { Err(Failure::input("`modes` is empty")) } else { Ok(modes.into_iter().collect()) }
}

fn timezone(name: &str) -> Fallible<TimeZone> {
    TimeZone::get(name)
        .map_err(|_| Failure::input(format!("`{name}` is not a time zone, such as UTC or America/Sao_Paulo")))
}

fn locale(written: &str) -> Fallible<String> {
    let tag = written.replace('_', "-");
    let is_part =
        |part: &str| (1..=8).contains(&part.len()) && part.chars().all(|letter| letter.is_ascii_alphanumeric());
    match tag.split('-').all(is_part) && tag.split('-').next().is_some_and(|language| matches!(language.len(), 2 | 3)) {
        true => Ok(tag),
        false => Err(Failure::input(format!("`{written}` is not a locale, such as en-US or pt-BR"))),
    }
}

fn viewport(size: &ShortOr<Viewport>) -> Fallible<(u32, u32)> {
    let size = match size {
        ShortOr::Full(Viewport { width, height }) => Some((*width, *height)),
        ShortOr::Short(written) => written
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| width.trim().parse().ok().zip(height.trim().parse().ok())),
    };
    let fits = |(width, height): &(u32, u32)| [width, height].iter().all(|side| (1..=10_000).contains(*side));
    size.filter(fits).ok_or_else(|| {
        Failure::input("`viewport` is a size in pixels, such as 1280x720 or { width: 390, height: 844 }")
    })
}

fn redaction(entry: &ShortOr<Redact>) -> Fallible<Redaction> {
    let (pattern, path, with) = match entry {
        ShortOr::Short(path) if path.starts_with("$.") => (None, Some(path), None),
        ShortOr::Short(pattern) => (Some(pattern), None, None),
        ShortOr::Full(Redact { pattern, path, with }) => (pattern.as_ref(), path.as_ref(), with.clone()),
    };
    let with = with.unwrap_or("[redacted]".into());
    match (pattern, path) {
        (Some(pattern), None) => Ok(Redaction::Pattern(matcher::compile(pattern).map_err(Failure::input)?, with)),
        (None, Some(path)) => Ok(Redaction::Path(path.clone(), with)),
        _ => Err(Failure::input("each `redact` entry takes `pattern` or `path`")),
    }
}

fn checked_stubs(
    source: &Source,
    Located { value: List(stubs), line }: &Located<List<StubSpec>>,
) -> Fallible<Vec<StubSpec>> {
    for stub in stubs {
        let url = stub.url.get().ok_or_else(|| Failure::input("a stub needs `url`"))?;
        check_matchers(&json!({"url": url}), source, *line)?;
        if stub.status.is_some_and(|status| !(200..600).contains(&status)) {
            return Err(Failure::input("a stub's `status` is from 200 to 599"));
        }
    }
    Ok(stubs.clone())
}

fn storage(path: &Path) -> Fallible<(std::path::PathBuf, StorageState)> {
    let source = Source::read(path)?;
    // The failing line would show a secret.
    let state: StorageState = source.parse().map_err(|mut failure| {
        failure.place.iter_mut().for_each(|place| place.excerpt.clear());
        failure
    })?;
    if state.origins.iter().any(|origin| !origin.indexed_db.is_empty()) {
        return Err(Failure::input(format!("{} holds IndexedDB data, which is unsupported", source.name))
            .with_help("log in with `setup` steps instead"));
    }
    Ok((path.canonicalize().unwrap_or(path.into()), state))
}

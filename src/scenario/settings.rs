//! Reads the value of each setting, and says what is wrong with one that makes no sense.

use std::{sync::LazyLock, time::Duration};

use indexmap::IndexSet;
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use regex::Regex;
use serde_json::Value;

use super::format::{
    CookieSpec, Credentials, Position, Redact, RuleForTools, RunningClock, Viewport,
};
use crate::{
    driver::{Clock, Geolocation, PERMISSIONS},
    matcher::{Matcher, compile_pattern},
    model::{Failure, Fallible, MAIN_SITE, Mode, ResultPath, RuleSetting, Severity, text, web_url},
    rules::CATALOGUE,
    secrets::Redaction,
    steps::Scope,
    syntax::{Data, Expected, List, ShortOr, Template, Variables, listed},
    trace::MadeUp,
};

/// A number alone means seconds.
pub fn parse_duration(written: &str) -> Result<Duration, String> {
    let seconds = written
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match seconds.or_else(|| humantime::parse_duration(written).ok()) {
        Some(duration) if duration <= Duration::from_secs(3600) => Ok(duration),
        Some(_) => Err(format!(
            "`{written}` is over an hour; give a unit, such as 500ms or 10s"
        )),
        None => Err(format!(
            "`{written}` is not a duration, such as 500ms or 10s"
        )),
    }
}

/// A host's name. A URL or a port beside it is forgiven.
pub fn parse_host(written: &str) -> Result<String, String> {
    let url = web_url(written).or_else(|| web_url(&format!("http://{written}")));
    url.and_then(|url| url.host_str().map(String::from))
        .ok_or_else(|| format!("`{written}` is not a host, such as staging.example.com"))
}

pub fn read_modes(List(written): &List<Mode>) -> Fallible<Vec<Mode>> {
    let modes: IndexSet<Mode> = written.iter().copied().collect();
    if modes.is_empty() {
        Err(Failure::input("`modes` is empty"))
    } else {
        Ok(modes.into_iter().collect())
    }
}

pub fn read_timezone(name: &str) -> Fallible<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        Failure::input(format!(
            "`{name}` is not a time zone, such as UTC or America/Sao_Paulo"
        ))
    })
}

pub fn read_locale(written: &str) -> Fallible<String> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^[a-zA-Z0-9]{2,3}(-[a-zA-Z0-9]{1,8})*$").unwrap());
    Some(written.replace('_', "-"))
        .filter(|tag| TAG.is_match(tag))
        .ok_or_else(|| {
            Failure::input(format!(
                "`{written}` is not a locale, such as en-US or pt-BR"
            ))
        })
}

pub fn read_clock(
    clock: &ShortOr<RunningClock, Template>,
    zone: &TimeZone,
    variables: &Variables,
) -> Fallible<Clock> {
    let written = match clock {
        ShortOr::Short(time) => time.clone(),
        ShortOr::Full(running) => running.start.clone().unwrap_or_default(),
    };
    let time = variables.text(&written)?;
    let local = || {
        Some(
            time.trim()
                .parse::<DateTime>()
                .ok()?
                .to_zoned_datetime(zone.clone())
                .ok()?
                .timestamp(),
        )
    };
    let instant = time.trim().parse::<Timestamp>().ok().or_else(local);
    let instant = instant.ok_or_else(|| {
        Failure::input(format!(
            "`{}` is not a time, such as 2026-11-03T09:00:00Z",
            written.written()
        ))
    })?;
    Ok(Clock {
        milliseconds: instant.as_millisecond(),
        ticks: matches!(clock, ShortOr::Full(_)),
    })
}

pub fn read_viewport(
    size: &ShortOr<Viewport, Template>,
    variables: &Variables,
) -> Fallible<(u32, u32)> {
    let size = match size {
        ShortOr::Full(Viewport { width, height }) => {
            variables.setting(width)?.zip(variables.setting(height)?)
        }
        ShortOr::Short(written) => variables
            .text(written)?
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| width.trim().parse().ok().zip(height.trim().parse().ok())),
    };
    let fits = |(width, height): &(u32, u32)| {
        [width, height]
            .iter()
            .all(|side| (1..=10_000).contains(*side))
    };
    size.filter(fits).ok_or_else(|| {
        Failure::input(
            "`viewport` is a size in pixels, such as 1280x720 or { width: 390, height: 844 }",
        )
    })
}

pub fn read_redaction(entry: &ShortOr<Redact, String>) -> Fallible<Redaction> {
    let (pattern, path, with) = match entry {
        // As a pattern, anything after a leading `$` could never match.
        ShortOr::Short(path) if path.starts_with('$') => (None, Some(path), None),
        ShortOr::Short(pattern) => (Some(pattern), None, None),
        ShortOr::Full(Redact {
            pattern,
            path,
            with,
        }) => (pattern.as_ref(), path.as_ref(), with.clone()),
    };
    let with = with.unwrap_or("[redacted]".into());
    match (pattern, path) {
        (Some(pattern), None) if !pattern.is_empty() => Ok(Redaction::Pattern(
            compile_pattern(pattern).map_err(Failure::input)?,
            with,
        )),
        (None, Some(path)) => Redaction::of_path(path, with).map_err(Failure::input),
        _ => Err(Failure::input(
            "each `redact` entry takes `pattern` or `path`",
        )),
    }
}

pub fn read_ignored_error(written: &Data, variables: &Variables) -> Fallible<Matcher> {
    let matcher = Expected::new(written.clone())
        .map_err(Failure::input)?
        .resolve(variables)?;
    if matcher.is_vacuous() || matcher.as_text().is_some_and(|part| part.trim().is_empty()) {
        return Err(Failure::input(
            "this entry of `ignore_errors` is empty, so it would hide every error",
        )
        .with_help("give a part of the error's text"));
    }
    Ok(matcher)
}

pub fn read_cookie(cookie: &CookieSpec, scope: &Scope) -> Fallible<CookieSpec> {
    let mut cookie = cookie.clone();
    if cookie
        .name
        .as_ref()
        .is_none_or(|name| name.written().is_empty())
    {
        return Err(Failure::input("a cookie needs `name` and `value`"));
    }
    if cookie.domain.is_none() {
        scope.require_site(cookie.site.as_deref().unwrap_or(MAIN_SITE))?;
    }
    if let Some(written) = &mut cookie.same_site {
        let known = ["Strict", "Lax", "None"];
        let policy = known
            .into_iter()
            .find(|policy| policy.eq_ignore_ascii_case(written));
        *written = policy
            .ok_or_else(|| Failure::input(text::unknown("same_site", written, known)))?
            .into();
    }
    Ok(cookie)
}

pub fn read_login(
    credentials: &ShortOr<Credentials, Template>,
    variables: &Variables,
) -> Fallible<String> {
    let login = match credentials {
        ShortOr::Short(login) => Some(variables.text(login)?).filter(|login| login.contains(':')),
        ShortOr::Full(Credentials { username, password }) => variables
            .optional_text(username)?
            .zip(variables.optional_text(password)?)
            .map(|(user, password)| format!("{user}:{password}")),
    };
    login.ok_or_else(|| Failure::input("`credentials` needs `username` and `password`"))
}

pub fn read_permissions(List(names): &List<String>) -> Fallible<Vec<String>> {
    let known = PERMISSIONS.map(|(name, _)| name);
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(Failure::input(text::unknown("permission", name, known))),
        None => Ok(names.clone()),
    }
}

pub fn read_position(position: &Position, variables: &Variables) -> Fallible<Geolocation> {
    let accuracy = variables.setting(&position.accuracy)?.unwrap_or(10.0);
    match variables
        .setting(&position.latitude)?
        .zip(variables.setting(&position.longitude)?)
    {
        Some((latitude, longitude))
            if latitude.abs() <= 90.0 && longitude.abs() <= 180.0 && accuracy >= 0.0 =>
        {
            Ok(Geolocation {
                latitude,
                longitude,
                accuracy,
            })
        }
        _ => Err(Failure::input(
            "`geolocation` needs a `latitude` from -90 to 90, and a `longitude` from -180 to 180",
        )),
    }
}

pub fn read_rule_setting(
    rule: &str,
    entry: &ShortOr<RuleForTools, String>,
) -> Fallible<RuleSetting> {
    if !CATALOGUE.iter().any(|known| known.id == rule) {
        return Err(Failure::input(text::unknown(
            "rule",
            rule,
            CATALOGUE.iter().map(|rule| rule.id),
        )));
    }
    let (level, tools) = match entry {
        ShortOr::Short(level) => (level.clone(), Vec::new()),
        ShortOr::Full(RuleForTools { level, tools }) => {
            (level.clone().unwrap_or_default(), listed(tools).to_vec())
        }
    };
    let severity = match level.to_lowercase().as_str() {
        "off" => None,
        "warning" | "warn" => Some(Severity::Warning),
        "error" => Some(Severity::Error),
        _ => {
            return Err(Failure::input(text::unknown(
                "level",
                &level,
                ["off", "warning", "error"],
            )));
        }
    };
    Ok(RuleSetting {
        rule: rule.into(),
        severity,
        tools,
    })
}

/// An entry of `ignore_effects`, which is compared with lines as it is written.
pub fn read_ignored_effect(part: &Template) -> Fallible<String> {
    let part = part.fixed().unwrap_or(part.written());
    if part.trim().is_empty() {
        return Err(Failure::input(
            "this entry of `ignore_effects` is empty, so it would apply to every effect",
        ));
    }
    Ok(part.into())
}

pub fn read_made_up(entry: &Template) -> Fallible<MadeUp> {
    let entry = entry.fixed().unwrap_or(entry.written());
    match entry {
        "" => Err("this entry of `made_up` is empty".into()),
        _ if entry.starts_with('$') => ResultPath::parse(entry).map(MadeUp::Path),
        _ => compile_pattern(entry).map(MadeUp::Pattern),
    }
    .map_err(Failure::input)
}

/// One input of `examples`.
#[derive(Clone)]
pub struct Example {
    /// With its templates, for the scenarios that use it.
    pub written: Data,
    pub values: Value,
}

pub fn read_example(tool: &str, input: &Data, variables: &Variables) -> Fallible<Example> {
    if !matches!(input, Data::Map(_)) {
        return Err(Failure::input(format!(
            "each example of `{tool}` is a mapping of its arguments, such as {{ code: SPRING-10 }}"
        )));
    }
    Ok(Example {
        written: input.clone(),
        values: variables.json(input)?,
    })
}

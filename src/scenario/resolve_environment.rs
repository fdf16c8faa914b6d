//! Reads the keys that say what kind of browser a scenario gets: its clock, place, login and stubs.

use std::path::PathBuf;

use jiff::{Timestamp, tz::TimeZone};

use super::{
    environment::{Environment, fill_headers, stub_from},
    format::{CookieSpec, StubSpec},
    resolve::Resolver,
    settings::{
        read_clock, read_cookie, read_locale, read_login, read_permissions, read_position,
        read_timezone, read_viewport,
    },
    storage_state::read_storage_state,
};
use crate::{
    driver::ObserverOptions,
    model::{Fallible, StorageState},
    syntax::{List, Variables},
};

/// The size of a small laptop's window, which is also Playwright's default.
const DEFAULT_VIEWPORT: (u32, u32) = (1280, 720);

impl Resolver<'_> {
    /// Adds the files that it reads to `inputs`.
    pub(super) fn environment(&mut self, inputs: &mut Vec<PathBuf>) -> Fallible<Environment> {
        let zone = self
            .text_setting(|file| &file.timezone, read_timezone)?
            .unwrap_or(TimeZone::UTC);
        let clock = self.setting(
            |file| &file.clock,
            |clock, scope| read_clock(clock, &zone, &scope.variables),
        )?;
        // A page whose clock is set back still takes a token that has expired since.
        let page_time =
            clock.and_then(|clock| Timestamp::from_millisecond(clock.milliseconds).ok());
        let now = page_time.unwrap_or(Timestamp::MAX).min(Timestamp::now());
        let storage = self.storage_state(now, inputs)?;
        let geolocation = self.setting(
            |file| &file.geolocation,
            |position, scope| read_position(position, &scope.variables),
        )?;
        let mut permissions = self
            .setting(|file| &file.permissions, |names, _| read_permissions(names))?
            .unwrap_or_default();
        if geolocation.is_some() {
            permissions.push("geolocation".into());
        }
        let cookies = self.cookies()?;
        let locale = self.text_setting(|file| &file.locale, read_locale)?;
        let viewport = self.setting(
            |file| &file.viewport,
            |size, scope| read_viewport(size, &scope.variables),
        )?;
        let stubs = self.stubs()?;
        let headers = self.read_setting(
            self.pick_credential(|file| &file.request_headers),
            |headers, scope| fill_headers(headers, &scope.variables).map(|_| headers.clone()),
        )?;
        let login = self.read_setting(
            self.pick_credential(|file| &file.credentials),
            |credentials, scope| read_login(credentials, &scope.variables),
        )?;
        Ok(Environment {
            locale: locale.unwrap_or("en-US".into()),
            timezone: zone.iana_name().unwrap_or("UTC").into(),
            viewport: viewport.unwrap_or(DEFAULT_VIEWPORT),
            observer: ObserverOptions {
                clock,
                ..self.observer_options()
            },
            stubs,
            cookies,
            storage,
            headers: headers.unwrap_or_default(),
            login,
            permissions,
            geolocation,
            allowed_hosts: self.allowed_hosts()?,
            keeps_popups: false,
            intercepts: false,
            wants_full_browser: false,
        })
    }

    fn observer_options(&self) -> ObserverOptions {
        ObserverOptions {
            block_polyfill: self.flag(|file| &file.block_polyfill, false),
            seed: self.pick(|file| &file.seed).map(|(_, seed)| *seed),
            watches_input: self
                .layers
                .iter()
                .any(|layer| layer.file.rules.contains_key("argument-ignored")),
            offer_removed_api: false,
            ..ObserverOptions::default()
        }
    }

    /// The persona's file, or else the scenario's. It is an error if its login has expired by `now`.
    fn storage_state(
        &mut self,
        now: Timestamp,
        inputs: &mut Vec<PathBuf>,
    ) -> Fallible<StorageState> {
        let of_persona = self
            .persona
            .and_then(|persona| Some((persona.source, persona.spec?.storage_state.as_ref()?)));
        let given = of_persona.or(self.pick_credential(|file| &file.storage_state));
        let storage = self.read_setting(given, |path, scope| {
            let path = scope.folder.join(scope.variables.text(path)?.trim());
            inputs.extend(path.canonicalize());
            read_storage_state(&path, now)
        })?;
        Ok(storage.unwrap_or_default())
    }

    /// The scenario's, and then the persona's.
    fn cookies(&mut self) -> Fallible<Vec<CookieSpec>> {
        let of_persona = self
            .persona
            .and_then(|persona| Some((persona.source, persona.spec?.cookies.as_ref()?)));
        let mut cookies = Vec::new();
        for given in [self.pick_credential(|file| &file.cookies), of_persona] {
            let read = self.read_setting(given, |List(written), scope| {
                written
                    .iter()
                    .map(|cookie| read_cookie(cookie, scope))
                    .collect::<Fallible<Vec<_>>>()
            })?;
            cookies.extend(read.unwrap_or_default());
        }
        Ok(cookies)
    }

    /// A stub may use the run's id, so it is only checked here, and is filled in for each run.
    fn stubs(&mut self) -> Fallible<Vec<StubSpec>> {
        let stubs = self.list_setting(
            |file| &file.stubs,
            |stub, scope| {
                let variables = Variables {
                    run_id: "0".into(),
                    ..scope.variables.clone()
                };
                stub_from(stub, &variables)?;
                Ok(stub.clone())
            },
        )?;
        Ok(stubs.unwrap_or_default())
    }
}

//! Brings sites up: served folders, dev servers and the embedded kit.

mod dev_server;
pub mod kit;
mod scripts;
mod server;
mod source_map;

use std::collections::HashMap;

use tokio::sync::Mutex;

use self::{dev_server::DevServer, server::Server};
pub use self::{
    scripts::{MINIFIED_LINE, Script, Scripts, SourceFile},
    source_map::{is_library, read_source_map},
};
use crate::model::{Fallible, SiteSource, SiteSources, SiteUrls};

/// Starts each site once, when a run first needs it.
#[derive(Default)]
pub struct Sites(Mutex<Running>);

#[derive(Default)]
struct Running {
    groups: HashMap<SiteSources, Fallible<SiteUrls>>,
    servers: Vec<Server>,
    dev_servers: HashMap<SiteSource, DevServer>,
}

impl Sites {
    pub async fn urls(&self, sources: &SiteSources) -> Fallible<SiteUrls> {
        let mut running = self.0.lock().await;
        if !running.groups.contains_key(sources) {
            let started = running.start(sources).await;
            running.groups.insert(sources.clone(), started);
        }
        running.groups[sources].clone()
    }

    /// Gives the dev servers of these sites a moment to end, if they are about to.
    pub async fn await_exits(&self, sources: &SiteSources) {
        let mut running = self.0.lock().await;
        for source in sources.values() {
            if let Some(server) = running.dev_servers.get_mut(source) {
                server.await_exit().await;
            }
        }
    }

    /// Fails, with its output, if one of these sites' dev servers has died.
    pub async fn check_alive(&self, sources: &SiteSources) -> Fallible {
        let mut running = self.0.lock().await;
        for source in sources.values() {
            if let Some(server) = running.dev_servers.get_mut(source) {
                server.check_alive().await?;
            }
        }
        Ok(())
    }

    /// Lets the next run start afresh the sites that failed or died. Within one round of runs, a
    /// failure stands, so that it is not waited for again.
    pub async fn forget_failures(&self) {
        let running = &mut *self.0.lock().await;
        let mut broken: Vec<SiteSource> = running
            .groups
            .extract_if(|_, started| started.is_err())
            .flat_map(|(sources, _)| sources.into_values())
            .collect();
        for (source, server) in &mut running.dev_servers {
            if server.check_alive().await.is_err() {
                broken.push(source.clone());
            }
        }
        for source in broken {
            if let Some(mut server) = running.dev_servers.remove(&source) {
                server.stop().await;
                running
                    .groups
                    .retain(|sources, _| !sources.values().any(|other| *other == source));
            }
        }
    }

    /// Stops them, so that the next run starts them again.
    pub async fn restart_dev_servers(&self) {
        self.stop().await;
        let running = &mut *self.0.lock().await;
        let stopped = std::mem::take(&mut running.dev_servers);
        running
            .groups
            .retain(|sources, _| !sources.values().any(|source| stopped.contains_key(source)));
    }

    pub async fn stop(&self) {
        let mut running = self.0.lock().await;
        futures_util::future::join_all(running.dev_servers.values_mut().map(DevServer::stop)).await;
    }
}

impl Running {
    /// Every address is known before any folder is served, since a header may name another site.
    async fn start(&mut self, sources: &SiteSources) -> Fallible<SiteUrls> {
        let mut urls = SiteUrls::new();
        let mut bound = Vec::new();
        for (name, source) in sources {
            let url = match source {
                SiteSource::Url(url) => url.clone(),
                SiteSource::Folder(folder) => {
                    let (listener, url) = server::bind(folder).await?;
                    bound.push((listener, folder));
                    url
                }
                SiteSource::Command {
                    command,
                    url,
                    folder,
                    ..
                } => {
                    if !self.dev_servers.contains_key(source) {
                        self.dev_servers.insert(
                            source.clone(),
                            DevServer::spawn(command, url, folder).await?,
                        );
                    }
                    self.dev_servers[source].url.clone()
                }
            };
            urls.insert(name.clone(), url);
        }
        self.servers.extend(
            bound
                .into_iter()
                .map(|(listener, folder)| Server::start(listener, folder, &urls)),
        );
        for source in sources.values() {
            if let Some(server) = self.dev_servers.get_mut(source) {
                server.ready().await?;
            }
        }
        Ok(urls)
    }
}

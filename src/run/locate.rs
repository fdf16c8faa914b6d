//! Points each finding at the file and the line that the site's author wrote.
//!
//! A finding comes with a stack of places in the page's scripts. Source maps turn those into places in
//! the author's files and in libraries. A library or a helper that registers many tools says nothing about
//! one of them, so the place that is chosen is one that names the tool.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use indexmap::IndexMap;
use url::Url;

use super::{evidence::files_behind, runner::Runner};
use crate::{
    model::{Finding, Observation, ScriptLine, SiteUrls, web_url},
    scenario::Scenario,
    site::{Script, SourceFile},
    system::display_path,
};

/// A line of a source file, counted from 1.
type SourcePlace<'a> = (&'a SourceFile, usize);

impl Runner<'_> {
    /// Fills in `source`, `file` and `line`. Advice becomes a note, which has no place.
    pub async fn locate(&self, findings: &mut [Finding]) {
        let mut unplaced: Vec<&mut Finding> = findings
            .iter_mut()
            .filter(|finding| finding.file.is_none() && !finding.is_advice)
            .collect();
        if unplaced.is_empty() {
            return;
        }
        let sites = &self.context.variables().sites;
        let mut code = PageCode {
            scripts: IndexMap::new(),
            shared_places: shared_places(&self.context.page.observation()),
            scenario: self.scenario,
            sites,
        };
        // A finding with no tool and no stack is about the page as a whole.
        if unplaced
            .iter()
            .any(|finding| finding.tool.is_some() || !finding.stack.is_empty())
        {
            code.scripts = self.own_scripts(sites).await;
        }
        unplaced.iter_mut().for_each(|finding| code.place(finding));
    }

    /// The scripts that came from the origins of the run's documents, and those documents. A page is read
    /// only from a folder, since asking a server for it again may do more than read.
    async fn own_scripts(&self, sites: &SiteUrls) -> IndexMap<Url, Rc<Script>> {
        let (pages, scripts) = own_addresses(&self.context.page.observation());
        let mut all = IndexMap::new();
        for url in pages {
            let text = served_file(&url, self.scenario, sites)
                .and_then(|path| std::fs::read_to_string(path).ok());
            all.insert(url.clone(), Rc::new(Script::without_map(&url, text)));
        }
        for url in scripts {
            all.insert(url.clone(), self.harness.scripts.read(&url).await);
        }
        all
    }
}

/// The addresses of the documents, and of the scripts on their origins.
fn own_addresses(seen: &Observation) -> (Vec<Url>, Vec<Url>) {
    let pages: Vec<Url> = seen
        .documents
        .iter()
        .filter_map(|document| without_fragment(&document.frame.url))
        .collect();
    let loaded = seen
        .requests
        .iter()
        .filter(|request| request.kind == "Script" && !request.stubbed && !request.has_failed());
    let mut scripts: Vec<Url> = loaded
        .filter_map(|request| without_fragment(&request.url))
        .collect();
    scripts.retain(|script| pages.iter().any(|page| page.origin() == script.origin()));
    (pages, scripts)
}

fn without_fragment(address: &str) -> Option<Url> {
    let mut url = web_url(address)?;
    url.set_fragment(None);
    Some(url)
}

/// The places through which more than one tool was registered, such as a helper or a loop.
fn shared_places(seen: &Observation) -> HashSet<ScriptLine> {
    let mut first_tools: HashMap<&ScriptLine, &str> = HashMap::new();
    let mut shared = HashSet::new();
    for registration in seen
        .documents
        .iter()
        .flat_map(|document| &document.notes.registrations)
    {
        for place in &registration.stack {
            if *first_tools.entry(place).or_insert(&registration.name) != registration.name {
                shared.insert(place.clone());
            }
        }
    }
    shared
}

fn served_file(url: &Url, scenario: &Scenario, sites: &SiteUrls) -> Option<PathBuf> {
    files_behind(url.as_str(), scenario, sites)
        .into_iter()
        .find(|path| path.is_file())
}

/// All that is known about the code of one run's pages.
struct PageCode<'a> {
    scripts: IndexMap<Url, Rc<Script>>,
    shared_places: HashSet<ScriptLine>,
    scenario: &'a Scenario,
    sites: &'a SiteUrls,
}

impl PageCode<'_> {
    fn place(&self, finding: &mut Finding) {
        if let Some((file, line)) = self.own_place_of(finding) {
            let (name, path) = self.name_and_path(file, &finding.url);
            finding.source.get_or_insert(format!("{name}:{line}"));
            (finding.file, finding.line) = (path.map(|path| display_path(&path)), Some(line));
            return;
        }
        let place = finding.stack.first();
        let address = place
            .map(|place| &place.url)
            .or(finding.frame.as_ref())
            .unwrap_or(&finding.url);
        let Some(url) = web_url(address) else { return };
        finding.file = served_file(&url, self.scenario, self.sites).map(|path| display_path(&path));
        if let Some(place) = place {
            finding.source.get_or_insert(format!(
                "{}:{}",
                shown_address(&url, &finding.url),
                place.line
            ));
            finding.line = Some(place.line);
        }
    }

    fn own_place_of(&self, finding: &Finding) -> Option<SourcePlace<'_>> {
        let mut own_places = finding
            .stack
            .iter()
            .filter_map(|place| Some((place, self.own_place(place)?)));
        let innermost = own_places.clone().next().map(|(_, own)| own);
        let Some(tool) = &finding.tool else {
            return innermost;
        };
        let may_name_tool =
            |file: &SourceFile| file.text.is_none() || file.mention_of(tool).is_some();
        let call = own_places
            .find(|(place, (file, _))| !self.shared_places.contains(place) && may_name_tool(file));
        // A hook registers its tool later, from the framework's scheduler, so the author's call is on no stack.
        call.map(|(_, own)| own)
            .or_else(|| self.definition_of(tool, finding))
            .or(innermost)
    }

    fn own_place(&self, place: &ScriptLine) -> Option<SourcePlace<'_>> {
        let script = self.scripts.get(&without_fragment(&place.url)?)?;
        script.origin_of(place).filter(|(file, _)| !file.is_library)
    }

    /// The finding's own page is preferred to the run's other pages, which may each define the tool.
    fn definition_of(&self, tool: &str, finding: &Finding) -> Option<SourcePlace<'_>> {
        let page = without_fragment(finding.frame.as_ref().unwrap_or(&finding.url));
        let files = self
            .scripts
            .values()
            .flat_map(|script| &script.files)
            .filter(|file| !file.is_library);
        let mentions = files.filter_map(|file| Some((file, file.mention_of(tool)?)));
        let (file, mention) = mentions.min_by_key(|(file, mention)| {
            (!mention.is_definition, page.as_ref() != Some(&file.url))
        })?;
        Some((file, mention.line))
    }

    /// What to call a file in a report, and where it is on this machine.
    fn name_and_path(&self, file: &SourceFile, page: &str) -> (String, Option<PathBuf>) {
        let Some(written) = &file.path_in_map else {
            let path = served_file(&file.url, self.scenario, self.sites);
            // The port of another served folder says nothing, and its file does.
            let name = match &path {
                Some(path) if !is_on_origin_of(&file.url, page) => display_path(path),
                _ => shown_address(&file.url, page),
            };
            return (name, path);
        };
        let served_map = served_file(&file.url, self.scenario, self.sites);
        let beside_map = served_map
            .as_ref()
            .and_then(|map| map.parent()?.join(written).canonicalize().ok());
        let parts = path_parts(&file.url, written);
        let path = beside_map.or_else(|| self.find_in_project(&parts, file.text.as_deref()?));
        (
            path.as_deref()
                .map_or_else(|| parts.join("/"), display_path),
            path,
        )
    }

    /// A map from a server, or from webpack, gives a path from a root that it does not name. So each
    /// ending of the path is tried, and a file counts only if it has the text that the map holds.
    fn find_in_project(&self, parts: &[String], text: &str) -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        let folders = self
            .scenario
            .sites
            .values()
            .filter_map(|site| site.folder())
            .flat_map(Path::ancestors);
        let roots: Vec<&Path> = folders
            .filter(|folder| folder.starts_with(&here))
            .chain([here.as_path()])
            .collect();
        let endings = (0..parts.len()).map(|start| PathBuf::from_iter(&parts[start..]));
        let mut candidates =
            endings.flat_map(|ending| roots.iter().map(move |root| root.join(&ending)));
        candidates.find(|path| {
            std::fs::read_to_string(path).is_ok_and(|found| found.lines().eq(text.lines()))
        })
    }
}

/// The folders and the name of a source, without a bundler's scheme, `.` and `..`.
fn path_parts(map_url: &Url, written: &str) -> Vec<String> {
    let Ok(url) = map_url.join(written) else {
        return vec![written.into()];
    };
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    path.split('/')
        .filter(|part| !["", ".", ".."].contains(part))
        .map(String::from)
        .collect()
}

fn is_on_origin_of(url: &Url, page: &str) -> bool {
    web_url(page).is_some_and(|page| page.origin() == url.origin())
}

/// The path alone for a file on the page's own origin.
fn shown_address(url: &Url, page: &str) -> String {
    if !is_on_origin_of(url, page) {
        return url.to_string();
    }
    let path = percent_encoding::percent_decode_str(&url.path()[1..]).decode_utf8_lossy();
    if url.path().ends_with('/') {
        format!("{path}index.html")
    } else {
        path.into()
    }
}

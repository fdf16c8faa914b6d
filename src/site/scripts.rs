//! A site's scripts, and the files that they were built from.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
    sync::LazyLock,
};

use regex::Regex;
use sourcemap::SourceMap;
use url::Url;

use super::source_map::{download, is_library, read_source_map};
use crate::model::ScriptLine;

/// A script whose lines are longer than this on average is minified, so its line numbers tell its author nothing.
pub const MINIFIED_LINE: usize = 200;

/// The scripts that have been read, by their address. All runs of a command load the same ones.
#[derive(Default)]
pub struct Scripts(RefCell<HashMap<Url, Rc<tokio::sync::OnceCell<Rc<Script>>>>>);

impl Scripts {
    pub async fn read(&self, url: &Url) -> Rc<Script> {
        let slot = self.0.borrow_mut().entry(url.clone()).or_default().clone();
        slot.get_or_init(async || Rc::new(Script::download(url).await))
            .await
            .clone()
    }

    /// For when the files may have changed.
    pub fn forget(&self) {
        self.0.take();
    }
}

/// A script, or a page with scripts in it.
pub struct Script {
    map: Option<SourceMap>,
    /// The sources of its map. Without a map, the script is its own only source.
    pub files: Vec<SourceFile>,
}

impl Script {
    pub fn without_map(url: &Url, text: Option<String>) -> Self {
        let file = SourceFile {
            is_library: is_library(url.path()),
            ..SourceFile::new(url, None, text)
        };
        Self {
            map: None,
            files: vec![file],
        }
    }

    async fn download(url: &Url) -> Self {
        let Some(response) = download(url.clone()).await else {
            return Self::without_map(url, None);
        };
        let in_header = response
            .headers()
            .get("sourcemap")
            .and_then(|value| value.to_str().ok())
            .map(String::from);
        let text = response.text().await.unwrap_or_default();
        let is_minified = text.len() > MINIFIED_LINE * (text.lines().count() + 1);
        // A build may write its maps beside the bundles, and leave out the comment that names them.
        let beside = is_minified.then(|| format!("{}.map", url.path()));
        if let Some(reference) = in_header.or_else(|| map_reference(&text)).or(beside)
            && let Some(map) = read_source_map(url, &reference).await
        {
            let base = url
                .join(&reference)
                .ok()
                .filter(|base| base.scheme() != "data");
            return Self::with_map(base.as_ref().unwrap_or(url), map);
        }
        Self::without_map(url, (!is_minified).then_some(text))
    }

    fn with_map(map_url: &Url, map: SourceMap) -> Self {
        let file = |(id, path): (u32, &str)| SourceFile {
            is_library: is_library(path) || map.ignore_list().any(|ignored| *ignored == id),
            ..SourceFile::new(
                map_url,
                Some(path.into()),
                map.get_source_contents(id).map(String::from),
            )
        };
        Self {
            files: (0..).zip(map.sources()).map(file).collect(),
            map: Some(map),
        }
    }

    /// The file and the line that a place in the script came from. Code that a bundler made up has none.
    pub fn origin_of(&self, place: &ScriptLine) -> Option<(&SourceFile, usize)> {
        let Some(map) = &self.map else {
            return Some((&self.files[0], place.line));
        };
        let [line, column] = [place.line, place.column]
            .map(|number| u32::try_from(number.saturating_sub(1)).unwrap_or(u32::MAX));
        let token = map
            .lookup_token(line, column)
            .filter(|token| token.has_source() && token.get_dst_line() == line)?;
        Some((
            self.files.get(token.get_src_id() as usize)?,
            token.get_src_line() as usize + 1,
        ))
    }
}

fn map_reference(script: &str) -> Option<String> {
    let (_, rest) = script.rsplit_once("//# sourceMappingURL=")?;
    rest.split_whitespace().next().map(String::from)
}

/// A file that a script was built from, or the script itself.
pub struct SourceFile {
    /// The address of the map that names it, or else its own.
    pub url: Url,
    /// Its path as the map writes it, such as `../../src/tools.js` or `webpack://shop/./src/tools.js`.
    pub path_in_map: Option<String>,
    pub is_library: bool,
    /// `None` if it could not be read, or is minified.
    pub text: Option<String>,
    quoted_names: OnceCell<HashMap<String, Mention>>,
}

/// A line on which a name stands in quotes.
#[derive(Clone, Copy)]
pub struct Mention {
    pub line: usize,
    /// It is the value of a key such as `name` or `toolname`, as where a tool is defined.
    pub is_definition: bool,
}

impl SourceFile {
    fn new(url: &Url, path_in_map: Option<String>, text: Option<String>) -> Self {
        Self {
            url: url.clone(),
            path_in_map,
            is_library: false,
            text,
            quoted_names: OnceCell::new(),
        }
    }

    /// The first definition of the name, or else its first mention.
    pub fn mention_of(&self, name: &str) -> Option<Mention> {
        let mentions = self
            .quoted_names
            .get_or_init(|| quoted_names(self.text.as_deref().unwrap_or_default()));
        mentions.get(name).copied()
    }
}

fn quoted_names(text: &str) -> HashMap<String, Mention> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)([nN]ame["']?\s*[:=]\s*\{?)?["'`]([\w.-]+)["'`]|(toolname=)([\w.-]+)"#)
            .unwrap()
    });
    let mut mentions: HashMap<String, Mention> = HashMap::new();
    for (line, content) in (1..).zip(text.lines()) {
        for found in NAME.captures_iter(content) {
            let Some(name) = found.get(2).or(found.get(4)) else {
                continue;
            };
            let mention = Mention {
                line,
                is_definition: found.get(1).or(found.get(3)).is_some(),
            };
            let known = mentions.entry(name.as_str().into()).or_insert(mention);
            if mention.is_definition && !known.is_definition {
                *known = mention;
            }
        }
    }
    mentions
}

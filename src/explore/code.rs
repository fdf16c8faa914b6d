//! What the code behind a tool tells: values worth trying, and the blocks that no call has reached.
//!
//! Library code is left out. Where a script has a source map, that says which code is a library's. In a
//! bundle with none, what stands near the tool's name is good enough to choose calls by, and is never reported.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::LazyLock,
};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Value, json};
use sourcemap::SourceMap;

use crate::{
    heuristics::{looks_random, words},
    inputs::number,
    model::{
        CallRecord, CodeCoverage, CodeTrace, FunctionRun, ScriptSource, SourceLine, Tool, web_url,
    },
    site::{MINIFIED_LINE, is_library, read_source_map},
};

/// A script of up to this many characters is too small to bundle a framework, so all of it counts as the site's own.
const SMALL_SCRIPT: usize = 40_000;
/// In a bundle with no source map, code within this many characters of a tool's name is taken to be that tool's.
/// Bundlers keep a module together, and this is about the size of one.
const NEAR_THE_NAME: usize = 6_000;
/// Each text from the code costs one call for each parameter, so only the first few are tried.
const MAX_TEXTS: usize = 12;
/// Each number costs three calls, since it is also tried with one more and one less.
const MAX_NUMBERS: usize = 4;

/// A block of a script, and whether a call that ran its function reached it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Branch {
    script_hash: String,
    offset: usize,
    was_reached: bool,
}

/// The source maps of the scripts that have run, by the scripts' checksums.
#[derive(Default)]
pub struct SourceMaps(HashMap<String, Option<SourceMap>>);

impl SourceMaps {
    pub async fn load(&mut self, traces: &[CodeTrace]) {
        for FunctionRun { script, .. } in traces.iter().flat_map(|trace| &trace.functions) {
            if !self.0.contains_key(&script.hash) {
                self.0.insert(script.hash.clone(), read_map(script).await);
            }
        }
    }

    fn original_line(&self, script: &ScriptSource, offset: usize) -> Option<SourceLine> {
        let map = self.0.get(&script.hash)?.as_ref()?;
        let (line, column) = script.position(offset);
        let token = map.lookup_token(line.try_into().ok()?, column.try_into().ok()?)?;
        let file = token
            .get_source()?
            .rsplit("://")
            .next()?
            .trim_start_matches(['.', '/']);
        Some(SourceLine {
            file: file.into(),
            line: token.get_src_line() as usize + 1,
        })
    }

    fn line_of(&self, script: &ScriptSource, offset: usize) -> SourceLine {
        // A block begins where the one before it ends, which may be on an earlier line.
        let offset = offset
            + script
                .text(offset..offset + 200)
                .chars()
                .take_while(|letter| letter.is_whitespace() || ";}".contains(*letter))
                .count();
        self.original_line(script, offset).unwrap_or_else(|| {
            let path =
                web_url(&script.url).map_or(script.url.clone(), |url| url.path()[1..].into());
            SourceLine {
                file: if path.is_empty() || path.ends_with('/') {
                    path + "index.html"
                } else {
                    path
                },
                line: script.start_line + script.position(offset).0 + 1,
            }
        })
    }

    /// The functions of the site's own that ran.
    fn own_functions<'a>(&self, tool: &Tool, traces: &'a [CodeTrace]) -> Vec<&'a FunctionRun> {
        let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut verdicts: HashMap<(&str, usize), bool> = HashMap::new();
        let mut is_own = |function: &'a FunctionRun| {
            let (script, start) = (&function.script, function.range().start);
            *verdicts.entry((&script.hash, start)).or_insert_with(|| {
                match self.original_line(script, start) {
                    Some(SourceLine { file, .. }) => !is_library(&file),
                    None if is_library(&script.url) => false,
                    None if script.units.len() <= SMALL_SCRIPT
                        && script.url.starts_with(&tool.frame.origin) =>
                    {
                        true
                    }
                    None => places
                        .entry(&script.hash)
                        .or_insert_with(|| places_of(&tool.name, script))
                        .iter()
                        .any(|place| place.abs_diff(start) < NEAR_THE_NAME),
                }
            })
        };
        traces
            .iter()
            .flat_map(|trace| &trace.functions)
            .filter(|function| is_own(function))
            .collect()
    }

    /// The runs of each of the site's own functions, by its script and its place there.
    fn runs_by_function<'a>(
        &self,
        tool: &Tool,
        traces: &'a [CodeTrace],
    ) -> BTreeMap<(&'a str, usize), Vec<&'a FunctionRun>> {
        let mut functions: BTreeMap<_, Vec<&FunctionRun>> = BTreeMap::new();
        for run in self.own_functions(tool, traces) {
            functions
                .entry((&*run.script.hash, run.range().start))
                .or_default()
                .push(run);
        }
        functions
    }

    /// Whether more than a guess says that the function is the site's own.
    fn is_surely_own(&self, function: &FunctionRun) -> bool {
        let (script, length) = (&function.script, function.script.units.len());
        let is_written_by_hand =
            || length <= SMALL_SCRIPT && length < MINIFIED_LINE * (script.position(length).0 + 2);
        self.original_line(script, function.range().start).is_some() || is_written_by_hand()
    }

    /// `None` if no code was seen to run that is surely the site's.
    pub fn coverage(&self, tool: &Tool, traces: &[CodeTrace]) -> Option<CodeCoverage> {
        let (mut coverage, mut missed) = (CodeCoverage::default(), BTreeSet::new());
        for runs in self
            .runs_by_function(tool, traces)
            .values()
            .filter(|runs| self.is_surely_own(runs[0]))
        {
            for start in block_starts(runs) {
                coverage.blocks += 1;
                if runs.iter().any(|run| run.reached(start)) {
                    coverage.reached += 1;
                } else {
                    missed.insert(self.line_of(&runs[0].script, start));
                }
            }
        }
        (coverage.blocks > 0).then(|| CodeCoverage {
            missed: missed.into_iter().collect(),
            ..coverage
        })
    }

    /// The branches that each of a tool's calls took.
    pub fn branches_of(&self, tool: &Tool, calls: &[&CallRecord]) -> Vec<BTreeSet<Branch>> {
        let traces: Vec<CodeTrace> = calls.iter().filter_map(|call| call.code.clone()).collect();
        let functions = self.runs_by_function(tool, &traces);
        let blocks: HashMap<_, _> = functions
            .iter()
            .map(|(place, runs)| (*place, block_starts(runs)))
            .collect();
        let of_run = |run: &FunctionRun| {
            let starts = blocks
                .get(&(&*run.script.hash, run.range().start))
                .into_iter()
                .flatten();
            starts
                .map(|start| Branch {
                    script_hash: run.script.hash.clone(),
                    offset: *start,
                    was_reached: run.reached(*start),
                })
                .collect::<Vec<_>>()
        };
        let of_call = |call: &&CallRecord| {
            call.code
                .iter()
                .flat_map(|trace| &trace.functions)
                .flat_map(of_run)
                .collect()
        };
        calls.iter().map(of_call).collect()
    }
}

/// The blocks that any of these runs lists. The profiler lists a block only when it ran more or less often than the
/// code around it, so one run alone does not show them all.
fn block_starts(runs: &[&FunctionRun]) -> BTreeSet<usize> {
    runs.iter()
        .flat_map(|run| &run.blocks)
        .map(|(block, _)| block.start)
        .collect()
}

async fn read_map(script: &ScriptSource) -> Option<SourceMap> {
    if script.source_map_url.is_empty() {
        return None;
    }
    read_source_map(&web_url(&script.url)?, &script.source_map_url).await
}

fn places_of(name: &str, script: &ScriptSource) -> Vec<usize> {
    let name: Vec<u16> = name.encode_utf16().collect();
    script
        .units
        .windows(name.len().max(1))
        .enumerate()
        .filter(|(_, units)| *units == name)
        .map(|(place, _)| place)
        .collect()
}

/// The texts and numbers that the site's own code compares something with, and those of the tables that it names.
pub fn constants_in(tool: &Tool, traces: &[CodeTrace]) -> Vec<Value> {
    let functions = SourceMaps::default().own_functions(tool, traces);
    let texts: IndexSet<String> = functions
        .iter()
        .map(|run| run.script.text(run.range()))
        .collect();
    let all: IndexSet<Value> = texts
        .iter()
        .flat_map(|text| compared_values(text))
        .chain(traces.iter().flat_map(|trace| trace.constants.clone()))
        .collect();
    let is_type_name = |text: &str| {
        text.starts_with("[object ")
            || words::Words("string number object function undefined boolean bigint symbol")
                .contains(text)
    };
    let words = all
        .iter()
        .filter(|value| {
            value.as_str().is_some_and(|text| {
                (1..=40).contains(&text.len()) && !is_type_name(text) && !looks_random(text)
            })
        })
        .take(MAX_TEXTS);
    let numbers = all
        .iter()
        .filter(|value| {
            value
                .as_f64()
                .is_some_and(|number| (2.0..1e7).contains(&number))
        })
        .take(MAX_NUMBERS);
    words.chain(numbers).cloned().collect()
}

fn compared_values(code: &str) -> Vec<Value> {
    static COMPARED: LazyLock<Regex> = LazyLock::new(|| {
        let literal = r#"("[^"\\\n]*"|'[^'\\\n]*'|`[^`$\\\n]*`|\b\d[\d_]*(?:\.\d+)?(?:e\d)?\b)"#;
        Regex::new(&format!(r"(?:[=!]==?|[^=]>=?|<=?|\bcase|(?:includes|startsWith|endsWith)\()\s*{literal}|{literal}\s*(?:[=!]==?|[<>]=?)")).unwrap()
    });
    let value = |literal: &str| {
        literal
            .replace('_', "")
            .parse()
            .map_or_else(|_| json!(literal[1..literal.len() - 1]), number)
    };
    COMPARED
        .captures_iter(code)
        .filter_map(|found| Some(value(found.get(1).or(found.get(2))?.as_str())))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn constants_are_found_in_minified_code() {
        let code = r#"e=>{if("VIP"===e.code||e.total>=1e3)return 1;switch(e.kind){case'gift':throw Error("No.")}}"#;
        assert_eq!(
            compared_values(code),
            [json!("VIP"), json!(1000), json!("gift")]
        );
    }

    #[test]
    fn a_block_is_missed_only_if_no_call_reached_it() {
        let script = Arc::new(ScriptSource {
            url: "http://localhost/app.js".into(),
            units: "a\nb\nc\nd\n".encode_utf16().collect(),
            ..ScriptSource::default()
        });
        let trace = |skipped: &[usize]| CodeTrace {
            functions: vec![FunctionRun {
                script: script.clone(),
                blocks: [(0..8, 1)]
                    .into_iter()
                    .chain(skipped.iter().map(|start| (*start..start + 1, 0)))
                    .collect(),
            }],
            constants: Vec::new(),
        };
        let coverage = SourceMaps::default()
            .coverage(&Tool::default(), &[trace(&[2, 6]), trace(&[4, 6])])
            .unwrap();
        assert_eq!(
            (coverage.blocks, coverage.reached, coverage.missed),
            (
                4,
                3,
                vec![SourceLine {
                    file: "app.js".into(),
                    line: 4
                }]
            )
        );
    }
}

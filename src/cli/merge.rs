use std::{collections::BTreeSet, fs, path::PathBuf};

use super::session::Session;
use crate::{
    model::*,
    system::{cannot_read, display_path},
};

fn read(path: &PathBuf) -> Fallible<Report> {
    let content = fs::read_to_string(path).map_err(|error| cannot_read(path, error))?;
    let refuse = |message: String, line: usize| {
        let place = Place { file: display_path(path), line: line.max(1), excerpt: String::new() };
        Failure::input(message)
            .at(place)
            .with_help("give the files that `run --format json` or `run --json FILE` wrote")
    };
    match crate::cdp::parse_foreign::<Report>(content.trim_start_matches('\u{FEFF}')) {
        Ok(report) if report.format == REPORT_FORMAT => Ok(report),
        Ok(report) => Err(refuse(
            format!("this report has format {}, and this version reads format {REPORT_FORMAT}", report.format),
            1,
        )),
        Err(error) => Err(refuse(format!("this is not a webmcp-kit report: {error}"), error.line())),
    }
}

/// A missing shard could hide a failure, and one given twice would count double.
fn require_each_shard_once(reports: &[Report]) -> Fallible {
    let shards: Vec<Shard> = reports.iter().filter_map(|report| report.shard).collect();
    for count in shards.iter().map(|shard| shard.count).collect::<BTreeSet<_>>() {
        let times = |index| shards.iter().filter(|shard| **shard == Shard { index, count }).count();
        if let Some(index) = (1..=count).find(|index| times(*index) != 1) {
            let problem = if times(index) == 0 { "is missing" } else { "is given more than once" };
            return Err(
                Failure::input(format!("shard {index}/{count} {problem}")).with_help("give each shard's report once")
            );
        }
    }
    Ok(())
}

pub fn merge(session: &Session, paths: &[PathBuf]) -> Fallible {
    let reports: Vec<Report> = paths.iter().map(read).collect::<Fallible<_>>()?;
    require_each_shard_once(&reports)?;
    let mut merged = session.report.borrow_mut();
    if reports.iter().all(Report::is_check) {
        merged.command = "check".into();
    }
    let distinct = |texts: fn(&Report) -> &[String]| {
        Vec::from_iter(reports.iter().flat_map(texts).cloned().collect::<indexmap::IndexSet<_>>())
    };
    let joined = |versions: Vec<String>| (!versions.is_empty()).then(|| versions.join(", "));
    merged.browser = joined(distinct(|report| report.browser.as_slice()));
    merged.bridge = joined(distinct(|report| report.bridge.as_slice()));
    (merged.notes, merged.orphans) = (distinct(|report| &report.notes), distinct(|report| &report.orphans));
    let mut error = None;
    for report in reports {
        merged.runs.extend(report.runs);
        merged.findings.extend(report.findings);
        // A shard that was interrupted could not run in full.
        merged.exit_code = merged.exit_code.max(report.exit_code.min(exit::COULD_NOT_RUN));
        error = error.or(report.error);
    }
    merged.findings = group_findings(std::mem::take(&mut merged.findings));
    merged
        .runs
        .sort_by_cached_key(|run| (PathBuf::from(&run.scenario), run.mode as u8, run.path.map(|route| route as u8)));
    session.summarises.set(true);
    session.terminal.print(|lines| {
        if merged.is_check() { lines.pages(&merged) } else { merged.runs.iter().for_each(|run| lines.run(run)) }
    });
    error.map_or(Ok(()), Err)
}

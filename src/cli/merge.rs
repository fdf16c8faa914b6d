//! `merge`.

use std::{collections::BTreeSet, fs, path::PathBuf};

use super::session::Session;
use crate::{
    model::{
        Event, EventSink, Failure, Fallible, FileLine, REPORT_FORMAT, Report, Shard, Thresholds,
        parse_foreign,
    },
    system::{cannot_read, display_path},
};

pub fn read_report(path: &PathBuf) -> Fallible<Report> {
    let content = fs::read_to_string(path).map_err(|error| cannot_read(path, error))?;
    let refuse = |message: String, line: usize| {
        let place = FileLine {
            file: display_path(path),
            line: line.max(1),
            excerpt: String::new(),
        };
        Failure::input(message)
            .at(place)
            .with_help("give the files that `run --format json` or `run --json FILE` wrote")
    };
    match parse_foreign::<Report>(content.trim_start_matches('\u{FEFF}')) {
        Ok(report) if report.format == REPORT_FORMAT => Ok(report),
        Ok(report) => Err(refuse(
            format!(
                "this report has format {}, and this version reads format {REPORT_FORMAT}",
                report.format
            ),
            1,
        )),
        Err(error) => Err(refuse(
            format!("this is not a webmcp-kit report: {error}"),
            error.line(),
        )),
    }
}

/// A missing shard could hide a failure, and one given twice would count double.
fn require_each_shard_once(reports: &[Report]) -> Fallible {
    let shards: Vec<&Shard> = reports
        .iter()
        .filter_map(|report| report.shard.as_ref())
        .collect();
    for count in shards
        .iter()
        .map(|shard| shard.count)
        .collect::<BTreeSet<_>>()
    {
        let times = |index| {
            shards
                .iter()
                .filter(|shard| (shard.index, shard.count) == (index, count))
                .count()
        };
        if let Some(index) = (1..=count).find(|index| times(*index) != 1) {
            let problem = if times(index) == 0 {
                "is missing"
            } else {
                "is given more than once"
            };
            return Err(Failure::input(format!("shard {index}/{count} {problem}"))
                .with_help("give each shard's report once"));
        }
    }
    Ok(())
}

/// Shards of different plans could each leave out the same run.
fn require_one_plan(paths: &[PathBuf], reports: &[Report]) -> Fallible {
    let mut plans = paths.iter().zip(reports).filter_map(|(path, report)| {
        Some((path, &report.command, report.shard.as_ref()?.plan.as_ref()?))
    });
    let Some((first, command, plan)) = plans.next() else {
        return Ok(());
    };
    match plans
        .find(|(_, other_command, other_plan)| (command, plan) != (other_command, other_plan))
    {
        Some((other, ..)) => Err(Failure::input(format!(
            "{} and {} are shards of different plans",
            display_path(first),
            display_path(other)
        ))
        .with_help("run every shard on the same scenarios, with the same filters")),
        None => Ok(()),
    }
}

pub fn merge(session: &Session, paths: &[PathBuf], gate: Thresholds) -> Fallible {
    let reports: Vec<Report> = paths.iter().map(read_report).collect::<Fallible<_>>()?;
    require_each_shard_once(&reports)?;
    require_one_plan(paths, &reports)?;
    session.emit(Event::Thresholds(gate));
    reports
        .into_iter()
        .for_each(|report| session.emit(Event::Merged(Box::new(report))));
    let merged = session.report();
    session.summarises.set(true);
    session.terminal.print(|lines| {
        if merged.is_about_pages() {
            return lines.pages(&merged);
        }
        let (failed, others): (Vec<_>, Vec<_>) =
            merged.runs.iter().partition(|run| run.failure.is_some());
        failed
            .into_iter()
            .chain(others)
            .for_each(|run| lines.run(run));
        merged
            .mutants
            .iter()
            .for_each(|mutant| lines.mutant(mutant));
    });
    Ok(())
}

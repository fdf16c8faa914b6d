//! The flags by which `run` and `mutate` choose their runs.

use std::path::PathBuf;

use clap::Args;
use url::Url;

use super::options::parse_url;
use crate::{
    model::{Mode, Shard},
    scenario::PlannedRun,
};

#[derive(Args, Clone)]
pub struct Selection {
    /// Scenario files or folders [default: scenarios/]
    pub paths: Vec<PathBuf>,
    /// Only the runs in these modes: native, off, visitor
    #[arg(long, value_delimiter = ',')]
    mode: Vec<Mode>,
    /// Only the runs that take this branch of `paths`
    #[arg(long, value_parser = ["tool", "screen", "agent"])]
    path: Option<String>,
    /// Only this row of `each`, counted from 1
    #[arg(long, value_name = "N")]
    row: Option<usize>,
    /// Only the scenarios whose file or name contains this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Split the work into N parts, and do only part I
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub shard: Option<Shard>,
    /// Test the site at this URL, such as a preview deployment
    #[arg(long, value_parser = parse_url)]
    pub url: Option<Url>,
}

fn parse_shard(written: &str) -> Result<Shard, String> {
    let numbers = written
        .split_once('/')
        .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
    let shard = numbers.map(|(index, count)| Shard {
        index,
        count,
        plan: None,
    });
    shard
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or("write I/N, with I from 1 to N, such as 2/4".into())
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.paths.is_empty()
            && self.mode.is_empty()
            && self.path.is_none()
            && self.row.is_none()
            && self.filter.is_none()
            && self.shard.is_none()
    }

    pub fn selects(
        &self,
        PlannedRun {
            scenario,
            mode,
            path,
        }: &PlannedRun,
    ) -> bool {
        let is_named = |part: &String| {
            scenario
                .name
                .iter()
                .chain([&scenario.file])
                .any(|name| name.to_lowercase().contains(&part.to_lowercase()))
        };
        (self.mode.is_empty() || self.mode.contains(mode))
            && self
                .path
                .as_ref()
                .is_none_or(|wanted| path.is_some_and(|path| path.to_string() == *wanted))
            && self.row.is_none_or(|row| scenario.row == Some(row))
            && self.filter.as_ref().is_none_or(is_named)
    }
}

//! The flags that ask for report files, one for each format, and the writing of those files.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::{
    model::{Failure, Fallible, Report},
    report::{FILE_FORMATS, FileFormat, github},
    secrets::Masked,
    system::{cannot_write, write_atomically},
};

pub struct ReportFiles(Vec<(&'static FileFormat, PathBuf)>);

impl ReportFiles {
    pub fn includes(&self, flag: &str) -> bool {
        self.0.iter().any(|(format, _)| format.flag == flag)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|(_, path)| path)
    }

    /// One file that cannot be written does not cost the others.
    pub fn write(&self, report: &Masked<Report>) -> Vec<Failure> {
        self.0
            .iter()
            .map(|(format, path)| write_atomically(path, &report.render(format.render)))
            .filter_map(Result::err)
            .collect()
    }
}

impl Args for ReportFiles {
    fn augment_args(command: Command) -> Command {
        command.args(FILE_FORMATS.iter().map(|format| {
            Arg::new(format.flag)
                .long(format.flag)
                .global(true)
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help(format!("Also write {}", format.what))
                .help_heading("Reports")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ReportFiles {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let asked_for = FILE_FORMATS
            .iter()
            .filter_map(|format| Some((format, matches.get_one(format.flag).cloned()?)));
        Ok(Self(asked_for.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// Adds to the summary of the GitHub job, where the runner names a file for it.
pub fn append_github_summary(report: &Masked<Report>) -> Fallible {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(report.render(github::summary).as_bytes()))
        .map_err(|error| cannot_write(Path::new(&path), &error))
}

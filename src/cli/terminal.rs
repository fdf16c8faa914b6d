//! Progress on a terminal. Elsewhere the bar stays hidden, and only the lines are printed.

use std::cell::Cell;

use indicatif::{ProgressBar, ProgressStyle};

use crate::{model::RunOutcome, report::Lines, run::Progress};

pub struct Terminal {
    bar: ProgressBar,
    /// With `--format json`, the document is all that stdout gets.
    silent: bool,
    pub lists_runs: Cell<bool>,
}

impl Terminal {
    pub fn new(silent: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed}").expect("the template is valid");
        Self { bar: ProgressBar::hidden().with_style(style), silent, lists_runs: Cell::new(false) }
    }

    pub fn is_silent(&self) -> bool {
        self.silent
    }

    pub fn print(&self, write: impl FnOnce(&mut Lines)) {
        if !self.silent {
            let mut lines = Lines::default();
            write(&mut lines);
            self.bar.suspend(|| lines.write_to(std::io::stdout()));
        }
    }

    pub fn clear_progress(&self) {
        self.bar.finish_and_clear();
    }
}

impl Progress for Terminal {
    fn expect(&self, total: usize) {
        if self.bar.is_finished() {
            self.bar.reset();
        }
        if total > 1 && self.bar.is_hidden() {
            self.bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
        }
        self.bar.set_length(total as u64);
    }

    fn advance(&self) {
        self.bar.inc(1);
    }

    fn show(&self, run: &RunOutcome) {
        if self.lists_runs.get() {
            self.print(|lines| lines.run(run));
        }
    }
}

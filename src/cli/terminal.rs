//! Shows events as they come. Off a terminal the progress bar stays hidden, and only the lines are
//! printed.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{
    model::{Event, RunOutcome},
    report::Lines,
};

pub struct Terminal {
    bar: ProgressBar,
    /// With `--format json`, the document is all that stdout gets.
    silent: bool,
    shows_progress: bool,
    pub lists_runs: Cell<bool>,
    /// Runs are printed in the order of the plan. These have ended before their turn.
    waiting: RefCell<BTreeMap<usize, RunOutcome>>,
    next: Cell<usize>,
}

impl Terminal {
    pub fn new(silent: bool, shows_progress: bool) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed}")
            .expect("the template is valid");
        Self {
            bar: ProgressBar::hidden().with_style(style),
            silent,
            shows_progress,
            lists_runs: Cell::new(false),
            waiting: RefCell::default(),
            next: Cell::new(0),
        }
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

    pub fn show(&self, event: &Event) {
        match event {
            Event::Planned(_) => self.next.set(0),
            Event::Progress { done, total } => self.show_progress(*done, *total),
            Event::RunEnded(position, run) if self.lists_runs.get() => {
                let mut waiting = self.waiting.borrow_mut();
                waiting.insert(*position, RunOutcome::clone(run));
                while let Some(run) = waiting.remove(&self.next.get()) {
                    self.print(|lines| lines.run(&run));
                    self.next.update(|next| next + 1);
                }
            }
            Event::Mutant(mutant) => self.print(|lines| lines.mutant(mutant)),
            _ => {}
        }
    }

    fn show_progress(&self, done: usize, total: usize) {
        if self.bar.is_finished() {
            self.bar.reset();
        }
        if total > 1 && self.shows_progress && self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
    }

    /// Clears the bar, and prints the runs whose turn never came.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
        self.waiting
            .take()
            .values()
            .for_each(|run| self.print(|lines| lines.run(run)));
    }
}

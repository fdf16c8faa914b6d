//! Shows events as they come. Off a terminal, a line now and then takes the place of the progress
//! bar.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{
    model::{Causes, Event, Progress, RunOutcome, text},
    report::Lines,
    secrets::{Masked, SecretStore},
    system::{print, print_error},
};

/// Off a terminal, work that has printed nothing for this long says how far it is.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// What a person watching the command sees.
pub struct Terminal {
    secrets: SecretStore,
    last_line_at: Cell<Instant>,
    bar: ProgressBar,
    progress: Cell<Option<Progress>>,
    /// With `--format json`, the document is all that stdout gets.
    silent: bool,
    shows_progress: bool,
    pub lists_runs: Cell<bool>,
    /// Runs are printed in the order of the plan. These have ended before their turn.
    waiting: RefCell<BTreeMap<usize, RunOutcome>>,
    next: Cell<usize>,
    causes: RefCell<Causes>,
}

impl Terminal {
    pub fn new(silent: bool, shows_progress: bool, secrets: SecretStore) -> Self {
        let style =
            ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is valid");
        Self {
            secrets,
            last_line_at: Cell::new(Instant::now()),
            progress: Cell::new(None),
            bar: ProgressBar::hidden().with_style(style),
            silent,
            shows_progress,
            lists_runs: Cell::new(false),
            waiting: RefCell::default(),
            next: Cell::new(0),
            causes: RefCell::default(),
        }
    }

    pub fn is_silent(&self) -> bool {
        self.silent
    }

    pub fn print(&self, write: impl FnOnce(&mut Lines)) {
        if !self.silent {
            // The closing report says so if stdout cannot be written.
            let _ = self.bar.suspend(|| print(&self.text(write)));
        }
    }

    pub fn print_error(&self, write: impl FnOnce(&mut Lines)) {
        self.bar.suspend(|| print_error(&self.text(write)));
    }

    fn text(&self, write: impl FnOnce(&mut Lines)) -> Masked<String> {
        let mut lines = Lines::default();
        write(&mut lines);
        self.last_line_at.set(Instant::now());
        self.secrets.mask(lines.into_text())
    }

    /// Never ends. CI services stop a job that is silent for too long, and people think that it hangs.
    pub async fn tell_progress_now_and_then(&self) {
        let mut ticks = tokio::time::interval(Duration::from_secs(1));
        loop {
            ticks.tick().await;
            let Some(progress) = self.progress.get() else {
                continue;
            };
            self.bar.set_message(describe(progress));
            if self.bar.is_hidden() && self.last_line_at.get().elapsed() >= LONGEST_SILENCE {
                self.print_error(|lines| lines.line(0, describe(progress)));
            }
        }
    }

    pub fn show(&self, event: &Masked<Event>) {
        match &**event {
            Event::Planned(_) => {
                self.next.set(0);
                self.causes.take();
            }
            Event::Progress(progress) => self.show_progress(*progress),
            Event::RunEnded(position, run) if self.lists_runs.get() => {
                let mut waiting = self.waiting.borrow_mut();
                waiting.insert(*position, RunOutcome::clone(run));
                while let Some(mut run) = waiting.remove(&self.next.get()) {
                    self.causes.borrow_mut().mark(&mut run);
                    self.print(|lines| lines.run(&run));
                    self.next.update(|next| next + 1);
                }
            }
            Event::Mutant(mutant) => self.print(|lines| lines.mutant(mutant)),
            _ => {}
        }
    }

    fn show_progress(&self, progress: Progress) {
        let (done, total) = (progress.done, progress.total);
        self.progress.set(Some(progress));
        if self.bar.is_finished() {
            self.bar.reset();
        }
        if total > 1 && self.shows_progress && self.bar.is_hidden() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_message(describe(progress));
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
    }

    /// Clears the bar, and prints the runs whose turn never came.
    pub fn finish(&self) {
        self.progress.set(None);
        self.bar.finish_and_clear();
        self.waiting
            .take()
            .values()
            .for_each(|run| self.print(|lines| lines.run(run)));
    }
}

/// Such as `trying other inputs: 3 of 8 tools done, 4m 10s until the time limit`.
fn describe(progress: Progress) -> String {
    let total = text::count(progress.total, progress.unit);
    let line = format!("{}: {} of {total} done", progress.phase, progress.done);
    match progress.deadline {
        Some(deadline) => {
            let left = Duration::from_secs(
                deadline
                    .saturating_duration_since(std::time::Instant::now())
                    .as_secs(),
            );
            format!(
                "{line}, {} until the time limit",
                humantime::format_duration(left)
            )
        }
        None => line,
    }
}

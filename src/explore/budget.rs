//! Keeps an exploration within `--max-calls` and `--max-time`.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use indexmap::IndexSet;
use tokio::time::Instant;

use crate::model::text;

/// What is left to spend, and the tools that had to go without.
pub struct Budget {
    calls_left: Cell<usize>,
    max_calls: usize,
    max_time: Duration,
    deadline: Instant,
    short_of_calls: RefCell<IndexSet<String>>,
    short_of_time: RefCell<IndexSet<String>>,
}

impl Budget {
    pub fn new(max_calls: usize, max_time: Duration) -> Self {
        Self {
            calls_left: Cell::new(max_calls),
            max_calls,
            max_time,
            deadline: Instant::now() + max_time,
            short_of_calls: RefCell::default(),
            short_of_time: RefCell::default(),
        }
    }

    pub fn deadline(&self) -> std::time::Instant {
        self.deadline.into()
    }

    /// An equal part of the calls that are left.
    pub fn share(&self, parts: usize) -> usize {
        self.calls_left.get() / parts.max(1)
    }

    /// Takes the calls from the budget if it has them, and else notes that these tools went without.
    pub fn pay(&self, calls: usize, tools: &[String]) -> bool {
        let left = self.calls_left.get().checked_sub(calls);
        match left {
            Some(left) => self.calls_left.set(left),
            None => self.cut_short(tools),
        }
        left.is_some()
    }

    pub fn cut_short(&self, tools: &[String]) {
        self.short_of_calls
            .borrow_mut()
            .extend(tools.iter().cloned());
    }

    /// Notes that these tools went without, if the time is up.
    pub fn has_time_for(&self, tools: &[String]) -> bool {
        let has_time = Instant::now() < self.deadline;
        if !has_time {
            self.short_of_time
                .borrow_mut()
                .extend(tools.iter().cloned());
        }
        has_time
    }

    pub fn notes(&self) -> Vec<String> {
        let limits = [
            (
                &self.short_of_calls,
                format!("{} (--max-calls)", text::count(self.max_calls, "call")),
            ),
            (
                &self.short_of_time,
                format!("{} (--max-time)", humantime::format_duration(self.max_time)),
            ),
        ];
        let reached = limits
            .into_iter()
            .filter(|(tools, _)| !tools.borrow().is_empty());
        reached
            .map(|(tools, limit)| {
                format!(
                    "to stay within {limit}, some tries were left out for {}",
                    text::list(&*tools.borrow())
                )
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_names_the_tools_for_which_each_limit_ran_out() {
        let budget = Budget::new(3, Duration::ZERO);
        assert!(
            budget.pay(2, &["sow".into()])
                && !budget.pay(2, &["reap".into()])
                && !budget.has_time_for(&["weed".into()])
        );
        assert_eq!(
            budget.notes(),
            [
                "to stay within 3 calls (--max-calls), some tries were left out for reap",
                "to stay within 0s (--max-time), some tries were left out for weed"
            ]
        );
    }
}

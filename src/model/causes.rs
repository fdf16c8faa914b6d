//! Finds the failures that an earlier one has told already.

use std::collections::HashMap;

use super::outcome::RunOutcome;

/// The first run that failed for each cause. It is given the runs in the order of the report.
#[derive(Default)]
pub struct Causes(HashMap<String, String>);

impl Causes {
    pub fn mark(&mut self, run: &mut RunOutcome) {
        let causes = run
            .failure
            .as_ref()
            .map_or(&[][..], |failure| &failure.causes);
        let earlier = causes.iter().find_map(|cause| self.0.get(cause)).cloned();
        if earlier.is_none() {
            self.0
                .extend(causes.iter().map(|cause| (cause.clone(), run.title())));
        }
        run.same_cause_as = earlier;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Failure, Mode};

    #[test]
    fn a_later_failure_points_at_the_first_with_its_cause() {
        let mut causes = Causes::default();
        let marks =
            [("a", "tool sow"), ("b", "tool reap"), ("c", "tool sow")].map(|(file, cause)| {
                let (mut run, mut failure) = (
                    RunOutcome::skipped(file.into(), Mode::Native, None),
                    Failure::mismatch("no"),
                );
                failure.causes.push(cause.into());
                run.fail(failure);
                causes.mark(&mut run);
                run.same_cause_as
            });
        assert_eq!(marks, [None, None, Some("a (nativo)".into())]);
    }
}

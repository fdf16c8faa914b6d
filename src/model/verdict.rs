//! The one answer to "what does this run mean?", for every command.

use super::failure::{Failure, Fallible, exit};

/// What a run, or a whole command, has shown.
#[derive(Debug, Clone, Copy)]
pub enum Verdict<'a> {
    Passed,
    /// The run was made, and the site did something wrong in it.
    SiteFailed(&'a Failure),
    /// The user's files, the machine or a signal stopped it, so it shows nothing about the site.
    CouldNotRun(&'a Failure),
}

impl<'a> Verdict<'a> {
    pub fn of(failure: Option<&'a Failure>) -> Self {
        match failure {
            None => Self::Passed,
            Some(failure) if failure.kind.exit_code() == exit::SITE_WRONG => {
                Self::SiteFailed(failure)
            }
            Some(failure) => Self::CouldNotRun(failure),
        }
    }

    /// The site's failure, if any. A command that draws conclusions from runs ends with the error.
    pub fn site_failure(self) -> Fallible<Option<&'a Failure>> {
        match self {
            Self::Passed => Ok(None),
            Self::SiteFailed(failure) => Ok(Some(failure)),
            Self::CouldNotRun(failure) => Err(failure.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Mode, RunOutcome};

    #[test]
    fn a_failed_check_blames_the_site() {
        assert!(matches!(Verdict::of(None).site_failure(), Ok(None)));
        assert!(matches!(
            Verdict::of(Some(&Failure::mismatch("no"))).site_failure(),
            Ok(Some(_))
        ));
    }

    #[test]
    fn a_lost_browser_a_wrong_file_and_a_signal_show_nothing_about_the_site() {
        for failure in [
            Failure::browser_died(),
            Failure::input("no"),
            Failure::stopped(),
            Failure::navigation("/", "ERR_CONNECTION_REFUSED"),
        ] {
            assert!(
                Verdict::of(Some(&failure)).site_failure().is_err(),
                "{failure:?}"
            );
        }
    }

    #[test]
    fn a_run_keeps_its_first_failure_unless_a_later_one_shows_that_it_could_not_run() {
        let mut run = RunOutcome::skipped("a.yaml".into(), Mode::Native, None);
        run.fail(Failure::mismatch("first"));
        run.fail(Failure::mismatch("second"));
        assert!(
            matches!(run.verdict(), Verdict::SiteFailed(failure) if failure.message == "first")
        );
        run.fail(Failure::browser_died());
        assert!(matches!(run.verdict(), Verdict::CouldNotRun(_)));
    }
}

//! Says whether a time in a run has moved as far as the clock has since a snapshot was recorded.

use std::ops::Range;

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    tz::TimeZone,
};

use crate::model::{DAY, Time, TimeReading};

/// A step may come this much sooner or later in one run than in another.
const STEP_SLACK: i64 = 30;
/// A server's times may be those of its start or of a sign-in, which can be minutes before a run.
const SERVER_SLACK: i64 = 600;

/// The clocks that a run's site could read.
#[derive(Clone, Default)]
pub struct Clocks {
    /// When the run began and ended.
    pub run: Range<Timestamp>,
    /// Where the page has a clock of its own that ticks: what it read in the earlier run, and in this one.
    pub page: Option<Range<Timestamp>>,
    pub has_server: bool,
    pub zone: Option<TimeZone>,
}

impl Clocks {
    /// `recorded` is when the run began that showed `before`.
    pub fn explain(&self, recorded: Option<Timestamp>, before: &Time, after: &Time) -> bool {
        let duration = self.run.end.duration_since(self.run.start).as_secs();
        let real = recorded
            .into_iter()
            .flat_map(|recorded| [recorded..self.run.start, recorded..self.run.end]);
        let moves: Vec<Range<Timestamp>> = real.chain(self.page.clone()).collect();
        // A server that the harness starts has this machine's time zone.
        let zones = [TimeZone::UTC, TimeZone::system()]
            .into_iter()
            .chain(self.zone.clone());
        let has_moved = |wall: &Range<DateTime>| {
            before
                .readings
                .iter()
                .zip(&after.readings)
                .any(|(from, to)| {
                    let has_date = from.month_and_day.is_some();
                    let slack = duration
                        + if self.has_server && has_date {
                            SERVER_SLACK
                        } else {
                            STEP_SLACK
                        };
                    match before.form {
                        "age" => age_has_grown(from, to, wall, slack),
                        _ => has_moved(from, to, wall, slack),
                    }
                })
        };
        let walls = zones.flat_map(|zone| {
            moves
                .iter()
                .map(move |span| zone.to_datetime(span.start)..zone.to_datetime(span.end))
        });
        before.form == after.form && walls.into_iter().any(|wall| has_moved(&wall))
    }
}

/// `wall` is what a clock on the wall read then and now.
fn has_moved(from: &TimeReading, to: &TimeReading, wall: &Range<DateTime>, slack: i64) -> bool {
    let elapsed = wall.end.duration_since(wall.start).as_secs();
    let days_between = |from: Date, to: Date| to.duration_since(from).as_secs() / DAY;
    // A date with no year may be of this year or of one beside it.
    let dates = |reading: &TimeReading, now: DateTime| -> Vec<Date> {
        let years = reading
            .year
            .map_or(now.year() - 1..=now.year() + 1, |year| year..=year);
        years
            .filter_map(|year| {
                reading
                    .month_and_day
                    .and_then(|(month, day)| Date::new(year, month, day).ok())
            })
            .collect()
    };
    let (starts, ends) = (dates(from, wall.start), dates(to, wall.end));
    let mut days = starts
        .iter()
        .flat_map(|start| ends.iter().map(|end| days_between(*start, *end)));
    let allowed = slack + from.precision;
    match (from.month_and_day, from.seconds, to.seconds) {
        (Some(_), None, None) => {
            days.any(|days| days == days_between(wall.start.date(), wall.end.date()))
        }
        (Some(_), Some(start), Some(end)) => {
            days.any(|days| (days * DAY + end - start - elapsed).abs() <= allowed)
        }
        (None, Some(start), Some(end)) => {
            (end - start - elapsed + allowed).rem_euclid(DAY) <= 2 * allowed
        }
        _ => false,
    }
}

/// An age is rounded, so each one may be up to a whole unit more than it says.
fn age_has_grown(from: &TimeReading, to: &TimeReading, wall: &Range<DateTime>, slack: i64) -> bool {
    let elapsed = wall.end.duration_since(wall.start).as_secs();
    let growth = from.seconds.unwrap_or_default() - to.seconds.unwrap_or_default();
    growth > 0 && (growth - elapsed).abs() < from.precision.max(to.precision) / 2 + slack
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::times_in;

    /// The snapshot is of 5 January 2030 at 14:20, and the run is 40 days and 3 hours later.
    fn follows(before: &str, after: &str) -> bool {
        let now: Timestamp = "2030-02-14T17:20:00Z".parse().unwrap();
        let clocks = Clocks {
            run: now..now,
            ..Clocks::default()
        };
        clocks.explain(
            "2030-01-05T14:20:00Z".parse().ok(),
            &times_in(before)[0],
            &times_in(after)[0],
        )
    }

    #[test]
    fn a_time_may_move_with_the_clock_in_any_usual_spelling() {
        for (before, after) in [
            ("2030-01-12", "2030-02-21"),
            ("2030-01-12T14:20:01.120Z", "2030-02-21T18:20:09+01:00"),
            ("01/12/2030", "02/21/2030"),
            ("12.01.2030", "21.02.2030"),
            ("Sat, Jan 12", "Thu, Feb 21"),
            ("12 de janeiro de 2030", "21 de fevereiro de 2030"),
            ("Jan. 5, 2030, 2:20 p.m.", "Feb. 14, 2030, 5:21 p.m."),
            ("14:20", "5:20 PM"),
            ("1893853200000", "1897320003000"),
            ("2 days ago", "42 days ago"),
        ] {
            assert!(follows(before, after), "{before} to {after}");
        }
    }

    #[test]
    fn any_other_move_is_a_difference() {
        for (before, after) in [
            ("2030-01-12", "2030-02-22"),
            ("2030-01-12", "02/21/2030"),
            ("2031-05-04T10:17:42Z", "1970-05-04T10:17:42Z"),
            ("2030-01-12T14:20:00Z", "2030-02-21T18:20:00Z"),
            ("09:30", "11:30"),
            ("2 days ago", "9 years ago"),
        ] {
            assert!(!follows(before, after), "{before} to {after}");
        }
    }
}

//! Recognises the times that a site makes up, as opposed to those that are its data.
//!
//! A stamp with a fraction of a second keeps its identity as `<time N>`, where all that first show in
//! one step share a number. A coarser one could equal another by chance, so it is only `<time>`.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use jiff::{SignedDuration, Timestamp, civil::Date, tz::TimeZone};
use regex::{Captures, Regex};

pub const ANY_TIME: &str = "<time>";
const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
/// A time this close to the run is taken for "now".
const MARGIN: SignedDuration = SignedDuration::from_secs(90);

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let month = format!(r"(?:{})[a-z]*\.?", MONTHS.join("|"));
    let clock = r"\d?\d:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\b\.?)?";
    let date = format!(
        r"\d{{4}}[-/]\d?\d[-/]\d?\d|\d?\d[./]\d?\d[./]\d{{2,4}}|\d?\d {month}(?:,? \d{{4}})?|{month} \d?\d(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
    );
    let unit = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year|segundo|minuto|hora|d[ií]a|sekunde|stunde|tage?|seconde|heure|jour)[sn]?\b|[smhdw]\b";
    let span = format!(
        r"(?:(?:about|over|almost|less than) )?(?:\d+|an?|a few|one)\s?(?:{unit})(?:, \d+\s(?:{unit}))?"
    );
    let relative = format!(
        r"{span} (?:ago|from now)|(?:há|hace|vor|il y a) {span}|just now|moments? ago|\d+(?:\.\d+)? ?ms\b"
    );
    let weekday = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
    let pattern = format!(
        r"(?i)(?P<stamp>\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)|\b(?P<epoch>[12]\d{{9}}(?:\d{{3}})?)\b|(?P<relative>\b(?:{relative})|^(?:now|in {span})$|(?:ed) (?:now|in {span})$)|\b(?P<date>{weekday}(?:{date}))(?:(?:,| at|, at)? {clock})?|\b(?P<clock>{clock})"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether the whole text is a date or a time.
pub fn is_a_time(text: &str) -> bool {
    TIME.find(text)
        .is_some_and(|found| found.len() == text.len())
}

/// The text between its times, and the times, `<time>` among them.
pub fn split_at_times(line: &str) -> (Vec<&str>, Vec<&str>) {
    let (mut between, mut times) = (Vec::new(), Vec::new());
    for (position, part) in line.split(ANY_TIME).enumerate() {
        times.extend((position > 0).then_some(ANY_TIME));
        between.extend(TIME.split(part));
        times.extend(TIME.find_iter(part).map(|found| found.as_str()));
    }
    (between, times)
}

/// When a run took place, by each clock that its site could have read.
#[derive(Clone)]
pub struct Present {
    pub periods: Vec<Range<Timestamp>>,
    /// The days whose dates will be others in a later run. Under a set clock there are none.
    pub days: Vec<Date>,
    pub zone: TimeZone,
}

/// Replaces made-up times, and remembers them.
pub struct Times {
    present: Present,
    /// For each precise stamp, the step in which it first showed.
    first_seen: HashMap<String, usize>,
    pub step: usize,
    /// The arguments so far. A time that the caller gave is never made up.
    pub given: String,
    /// All that became `<time>`.
    pub hidden: HashSet<String>,
}

impl Times {
    pub fn new(present: Present) -> Self {
        Self {
            present,
            first_seen: HashMap::new(),
            step: 0,
            given: String::new(),
            hidden: HashSet::new(),
        }
    }

    pub fn replace(&mut self, text: &str) -> String {
        TIME.replace_all(text, |found: &Captures| {
            self.symbol(found).unwrap_or_else(|| found[0].into())
        })
        .into()
    }

    fn symbol(&mut self, found: &Captures) -> Option<String> {
        let whole = &found[0];
        if self.given.contains(whole) || !self.is_made_up(found) {
            return None;
        }
        let is_precise = found.name("stamp").is_some_and(|_| whole.contains('.'))
            || found.name("epoch").is_some_and(|_| whole.len() == 13);
        if is_precise {
            return Some(format!(
                "<time {}>",
                self.first_seen.entry(whole.into()).or_insert(self.step)
            ));
        }
        self.hidden.insert(whole.into());
        // The pattern takes the end of a verb along, to tell "opened now" from "Buy now".
        Some(if whole.starts_with("ed ") {
            format!("ed {ANY_TIME}")
        } else {
            ANY_TIME.into()
        })
    }

    fn is_made_up(&mut self, found: &Captures) -> bool {
        let part = |name| found.name(name).map(|part| part.as_str());
        let numbers: Vec<i64> = found[0]
            .split(|letter: char| !letter.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .collect();
        match (part("stamp"), part("epoch"), part("date"), part("clock")) {
            (Some(stamp), ..) => self.is_made_up_stamp(stamp),
            (_, Some(epoch), ..) if epoch.len() == 13 => Timestamp::from_millisecond(numbers[0])
                .is_ok_and(|time| {
                    self.is_within(time, 24 * 365)
                        && (numbers[0] % 60_000 != 0 || self.is_within(time, 0))
                }),
            (_, Some(_), ..) => {
                Timestamp::from_second(numbers[0]).is_ok_and(|time| self.is_within(time, 0))
            }
            (_, _, Some(date), _) => self.present.days.iter().any(|day| spells(date, *day)),
            (.., Some(_)) => self.is_now(numbers[0], numbers[1]),
            _ => true,
        }
    }

    /// People choose whole minutes, and a clock seldom stands at one.
    fn is_made_up_stamp(&mut self, stamp: &str) -> bool {
        let Some(time) = stamp
            .parse()
            .ok()
            .or_else(|| format!("{stamp}Z").parse::<Timestamp>().ok())
        else {
            return false;
        };
        let local = TimeZone::UTC.to_datetime(time);
        let is_chosen = matches!(
            (local.minute(), local.second(), local.subsec_nanosecond()),
            (_, 0, 0) | (59, 59, _)
        );
        let is_made_up = !is_chosen || self.is_within(time, 0);
        if is_made_up && !self.present.days.is_empty() {
            self.present
                .days
                .extend([local.date(), self.present.zone.to_datetime(time).date()]);
        }
        is_made_up
    }

    fn is_within(&self, time: Timestamp, hours: i64) -> bool {
        let margin = MARGIN + SignedDuration::from_hours(hours);
        self.present
            .periods
            .iter()
            .any(|period| (period.start - margin..period.end + margin).contains(&time))
    }

    /// The hour may be of a twelve-hour clock, in the page's zone or in a server's UTC.
    fn is_now(&self, hour: i64, minute: i64) -> bool {
        let minutes = self.present.periods.iter().flat_map(|period| {
            (period.start - MARGIN).as_second() / 60..=(period.end + MARGIN).as_second() / 60
        });
        let mut times = minutes
            .filter_map(|minute| Timestamp::from_second(minute * 60).ok())
            .flat_map(|time| {
                [
                    self.present.zone.to_datetime(time),
                    TimeZone::UTC.to_datetime(time),
                ]
            });
        times.any(|time| {
            i64::from(time.hour()) % 12 == hour % 12 && i64::from(time.minute()) == minute
        })
    }
}

/// Whether a date in any usual order and spelling is this day.
fn spells(date: &str, day: Date) -> bool {
    let mut numbers: Vec<i16> = date
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect();
    let mut take = |wanted: i16| {
        numbers
            .iter()
            .position(|number| *number == wanted)
            .map(|position| numbers.remove(position))
            .is_some()
    };
    let has_month_name = date
        .to_lowercase()
        .contains(MONTHS[day.month().unsigned_abs() as usize - 1]);
    take(day.day().into())
        && (has_month_name || take(day.month().into()))
        && numbers.iter().all(|year| year % 100 == day.year() % 100)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::present;

    fn replaced(text: &str) -> String {
        Times::new(present()).replace(text)
    }

    #[test]
    fn what_tells_the_present_is_hidden_in_every_usual_spelling() {
        for now in [
            "2030-01-05T14:20:07Z",
            "14:20",
            "2:20:07 PM",
            "5 Jan 2030, 14:20",
            "Sat, January 5",
            "1/5/2030",
            "05.01.2030",
            "1893853207",
            "3 days, 11 hours ago",
            "less than a minute ago",
            "há 3 minutos",
            "now",
            "in 2 days",
            "12.5 ms",
        ] {
            assert_eq!(replaced(now), ANY_TIME, "{now}");
        }
    }

    #[test]
    fn a_time_that_somebody_chose_stays() {
        for data in [
            "2030-01-12T19:00:00Z",
            "2030-01-12T23:59:59.999Z",
            "19:00",
            "12 Jan 2030",
            "2030-02-05",
            "Buy now",
            "Ships in 2 days",
            "2025550143",
            "1.5",
        ] {
            assert_eq!(replaced(data), data);
        }
    }

    #[test]
    fn a_time_that_the_caller_gave_stays_even_if_it_is_now() {
        let mut times = Times {
            given: r#"{"at":"14:20"}"#.into(),
            ..Times::new(present())
        };
        assert_eq!(times.replace("at 14:20"), "at 14:20");
    }

    #[test]
    fn a_precise_stamp_keeps_its_identity() {
        let mut times = Times::new(present());
        let first = times.replace("2030-01-05T14:20:07.001Z");
        times.step += 1;
        assert_ne!(times.replace("2030-01-05T14:20:07.002Z"), first);
        assert_eq!(times.replace("2030-01-05T14:20:07.001Z"), first);
    }

    #[test]
    fn the_day_of_a_made_up_stamp_is_made_up_too() {
        assert_eq!(
            replaced("2030-01-02T08:11:07Z, shown as 2 Jan 2030"),
            "<time>, shown as <time>"
        );
    }
}

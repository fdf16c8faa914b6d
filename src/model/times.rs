//! Finds the dates and times in a text, and reads them.

use std::{ops::Range, sync::LazyLock};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use regex::{Captures, Regex};

pub const DAY: i64 = 24 * HOUR;
const HOUR: i64 = 3600;
/// In English, Portuguese, Spanish, German and French. The first three letters may stand for a name.
const MONTHS: [&str; 12] = [
    "january janeiro enero januar janvier janv",
    "february fevereiro febrero februar février févr",
    "march março marzo märz mars",
    "april abril avril",
    "may maio mayo mai",
    "june junho junio juni juin",
    "july julho julio juli juillet juil",
    "august agosto août",
    "september setembro septiembre septembre sept",
    "october outubro octubre oktober octobre",
    "november novembro noviembre novembre",
    "december dezembro diciembre dezember décembre",
];
const UNITS: [(&str, i64); 7] = [
    ("sec", 1),
    ("min", 60),
    ("hour", HOUR),
    ("day", DAY),
    ("week", 7 * DAY),
    ("month", 30 * DAY),
    ("year", 365 * DAY),
];

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let names = MONTHS.iter().flat_map(|names| names.split(' '));
    let month = names
        .clone()
        .map(String::from)
        .chain(names.map(abbreviation))
        .collect::<Vec<_>>()
        .join("|");
    let edge = r"(?-u:\b)";
    let weekday = format!(r"(?:{edge}(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?");
    let year = r"(?:(?:,? | de |[/-])[0-9]{4})?";
    let date = format!(
        r"(?P<iso>[0-9]{{4}}[-/][0-9]{{1,2}}[-/][0-9]{{1,2}})|{edge}(?:(?P<numeric>[0-9]{{1,2}}[./][0-9]{{1,2}}[./][0-9]{{2,4}})|(?P<named>[0-9]{{1,2}}(?:\.|st|nd|rd|th| de)?[ /-](?:{month}){edge}\.?{year}|(?:{month})\.? [0-9]{{1,2}}(?:st|nd|rd|th)?{edge}{year})){edge}"
    );
    let half = r"[ \u{202f}]?[ap](?:\.m\.|m)";
    let clock = format!(
        r"[0-9]{{1,2}}(?::[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]+)?)?(?:{half})?|{half})|noon|midnight"
    );
    let offset = r"z|[+-][0-9]{2}:?[0-9]{2}";
    let age = r"(?:[0-9]+|an?)[ \u{a0}](?P<unit>sec|min|hour|day|week|month|year)[a-z]* ago";
    Regex::new(&format!(
        r"(?i){weekday}(?:{date})(?:(?:t|,? |,? at )(?P<clock>{clock})(?P<offset>{offset})?)?|(?P<epoch>[0-9]{{10,}})|{edge}(?P<age>{age})|{edge}(?P<lone>[0-9]{{1,2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]+)?)?(?:{half})?)"
    ))
    .expect("the pattern is valid")
});

fn abbreviation(month: &str) -> String {
    month.chars().take(3).collect()
}

/// A date or a time in a text.
pub struct Time {
    pub span: Range<usize>,
    /// How it is written. Only two times of one form are compared.
    pub form: &'static str,
    /// `01/02/2030` can be read in two ways.
    pub readings: Vec<TimeReading>,
}

/// What a text says of a moment. It may leave out the year, the date or the time of day.
#[derive(Clone, Copy, Default)]
pub struct TimeReading {
    pub year: Option<i16>,
    pub month_and_day: Option<(i8, i8)>,
    /// Since midnight, in UTC if the text has an offset. An age such as "3 days ago" is negative.
    pub seconds: Option<i64>,
    /// The seconds in the smallest unit that it has.
    pub precision: i64,
}

pub fn times_in(text: &str) -> Vec<Time> {
    if !text.contains(|letter: char| letter.is_ascii_digit()) && !text.contains(" ago") {
        return Vec::new();
    }
    TIME.captures_iter(text)
        .filter_map(|found| read(&found))
        .collect()
}

/// The days in a text that can be read in one way only, and have their year.
pub fn dates_in(text: &str) -> Vec<Date> {
    let date = |time: Time| {
        let [reading] = time.readings[..] else {
            return None;
        };
        let (month, day) = reading.month_and_day?;
        Date::new(reading.year?, month, day).ok()
    };
    times_in(text).into_iter().filter_map(date).collect()
}

/// Whether the whole text is a date or a time.
pub fn is_a_time(text: &str) -> bool {
    times_in(text)
        .first()
        .is_some_and(|time| time.span.len() == text.len())
}

/// The text between its times.
pub fn without_times(text: &str) -> String {
    let mut rest = text.to_owned();
    times_in(text)
        .into_iter()
        .rev()
        .for_each(|time| rest.replace_range(time.span, ""));
    rest
}

fn read(found: &Captures) -> Option<Time> {
    let (form, written) = ["iso", "numeric", "named", "epoch", "age", "lone"]
        .into_iter()
        .find_map(|form| Some((form, found.name(form)?.as_str())))?;
    let numbers = numbers_in(written);
    let date = |year: Option<i64>, month: i64, day: i64| {
        let year = year.map(|year| if year < 100 { year + 2000 } else { year });
        Some(TimeReading {
            year: year.and_then(|year| year.try_into().ok()),
            month_and_day: Some((month.try_into().ok()?, day.try_into().ok()?)),
            seconds: None,
            precision: DAY,
        })
    };
    let readings = match (form, &numbers[..]) {
        ("iso", &[year, month, day]) => vec![date(Some(year), month, day)],
        ("numeric", &[first, second, year]) => vec![
            date(Some(year), first, second),
            date(Some(year), second, first),
        ],
        ("named", &[day, ..]) => vec![date(numbers.get(1).copied(), month_in(written)?, day)],
        ("epoch", _) => vec![epoch(written)],
        ("age", _) => vec![age(numbers.first().copied().unwrap_or(1), &found["unit"])],
        _ => vec![Some(TimeReading::default())],
    };
    let mut readings: Vec<TimeReading> = readings.into_iter().flatten().collect();
    if let Some(clock) = found.name("clock").or(found.name("lone")) {
        let (seconds, precision) = time_of_day(&clock.as_str().to_lowercase());
        let offset = found
            .name("offset")
            .map_or(0, |offset| offset_seconds(offset.as_str()));
        readings.iter_mut().for_each(|reading| {
            (reading.seconds, reading.precision) = (Some(seconds - offset), precision)
        });
    }
    let form = if found.name("offset").is_some() {
        "zoned"
    } else {
        form
    };
    (!readings.is_empty()).then(|| Time {
        span: found.get_match().range(),
        form,
        readings,
    })
}

fn numbers_in(text: &str) -> Vec<i64> {
    text.split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

fn month_in(date: &str) -> Option<i64> {
    let date = date.to_lowercase();
    let words: Vec<&str> = date.split(|letter: char| !letter.is_alphabetic()).collect();
    let is_named = |name: &str| words.contains(&name) || words.contains(&&*abbreviation(name));
    (1..)
        .zip(MONTHS)
        .find(|(_, names)| names.split(' ').any(is_named))
        .map(|(month, _)| month)
}

/// Seconds or milliseconds since 1970, from 2001 to 2065.
fn epoch(digits: &str) -> Option<TimeReading> {
    if ![10, 13].contains(&digits.len()) || !digits.starts_with(['1', '2']) {
        return None;
    }
    let time = TimeZone::UTC.to_datetime(Timestamp::from_second(digits[..10].parse().ok()?).ok()?);
    Some(TimeReading {
        year: Some(time.year()),
        month_and_day: Some((time.month(), time.day())),
        seconds: Some(
            time.time()
                .duration_since(jiff::civil::Time::midnight())
                .as_secs(),
        ),
        precision: 1,
    })
}

fn age(count: i64, unit: &str) -> Option<TimeReading> {
    let (_, precision) = UNITS
        .into_iter()
        .find(|(name, _)| unit.eq_ignore_ascii_case(name))?;
    Some(TimeReading {
        seconds: Some(-count.checked_mul(precision)?),
        precision,
        ..TimeReading::default()
    })
}

/// The seconds since midnight, and those of its smallest unit.
fn time_of_day(clock: &str) -> (i64, i64) {
    let numbers = numbers_in(clock);
    let number = |position: usize| numbers.get(position).copied().unwrap_or_default();
    let hour = match clock {
        "noon" => 12,
        _ if clock.contains('p') => number(0) % 12 + 12,
        _ if clock.contains('a') => number(0) % 12,
        _ => number(0),
    };
    (
        hour * HOUR + number(1) * 60 + number(2),
        if numbers.len() > 2 { 1 } else { 60 },
    )
}

fn offset_seconds(offset: &str) -> i64 {
    let digits: i64 = offset.replace(':', "").parse().unwrap_or_default();
    digits / 100 * HOUR + digits % 100 * 60
}

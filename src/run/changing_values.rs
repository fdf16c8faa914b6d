//! What differs from one run of a scenario to the next, and so stays out of comparisons.

use jiff::{Timestamp, tz::TimeZone};

use crate::{
    behaviour::Present,
    scenario::Scenario,
    secrets::{Scrubber, Secret},
    syntax::Variables,
};

/// Hides all that a snapshot must not hold: secrets, addresses, the run's id, and `redact` entries.
pub fn transcript_scrubber(
    scenario: &Scenario,
    variables: &Variables,
    secrets: &[Secret],
) -> Scrubber {
    let run_id = Secret::new(&variables.run_id, "{{run.id}}");
    Scrubber::new(
        &[secrets, &[run_id]].concat(),
        &variables.sites,
        &scenario.redactions,
    )
}

/// A server reads the real clock, whatever the page's is set to.
pub fn present(scenario: &Scenario, began: Timestamp) -> Present {
    let environment = &scenario.environment;
    let (real, zone) = (
        began..Timestamp::now(),
        TimeZone::get(&environment.timezone).unwrap_or(TimeZone::UTC),
    );
    let set = environment
        .observer
        .clock
        .and_then(|clock| Timestamp::from_millisecond(clock.milliseconds).ok());
    let mut present = Present {
        periods: set
            .iter()
            .map(|start| *start..*start + real.end.duration_since(real.start))
            .collect(),
        days: Vec::new(),
        zone,
    };
    if scenario.shared_servers().next().is_some() || set.is_none() {
        present.days = [real.start, real.end]
            .into_iter()
            .flat_map(|time| {
                [&present.zone, &TimeZone::UTC].map(|zone| zone.to_datetime(time).date())
            })
            .collect();
        present.periods.push(real);
    }
    present
}

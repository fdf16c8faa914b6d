//! Remembers that a snapshot's times have stayed the same while the clock moved on.
//!
//! On the day of recording, a fixed date and "a week from now" look the same, so a time may stay or move. A later run
//! shows which it is. That run may not write the snapshot, so it leaves an empty marker file in the project's
//! `.webmcp-kit` folder.

use std::fs;

use jiff::SignedDuration;

use crate::{
    model::{Fallible, text},
    scenario::{SCENARIO_SCHEMA, Scenario},
    snapshot::{Policy, Snapshot},
    trace,
    trace::{Difference, Trace, compare},
};

/// In a younger snapshot, a date that follows the clock may not have moved yet. Two days are enough in any time zone.
const MIN_AGE: SignedDuration = SignedDuration::from_hours(48);

/// For a run that matches its snapshot: how it differs if the times are known to be fixed.
pub fn moved_fixed_times(
    snapshot: &Snapshot,
    scenario: &Scenario,
    run: &Trace,
    policy: Policy,
) -> Fallible<Vec<Difference>> {
    let is_old = |stored: &Trace| {
        stored
            .time
            .is_some_and(|time| run.clocks.run.start.duration_since(time) > MIN_AGE)
    };
    let (Some(stored), Some(name)) = (snapshot.read()?.filter(is_old), &scenario.snapshot) else {
        return Ok(Vec::new());
    };
    let note = name.root.join(SCENARIO_SCHEMA).with_file_name(format!(
        "fixed-times-{}",
        text::checksum(&trace::write(&stored))
    ));
    let mut moved = compare(
        &Trace {
            time: None,
            ..stored
        },
        run,
    );
    moved.retain(|difference| !difference.is_harmless);
    // The note only makes later runs stricter, so a folder that cannot be written is no failure.
    match policy {
        Policy::Update if !moved.is_empty() => _ = fs::remove_file(&note),
        Policy::Update | Policy::Propose
            if moved.is_empty() && note.with_file_name(".gitignore").exists() =>
        {
            _ = fs::write(&note, "")
        }
        _ => {}
    }
    Ok(if note.exists() { moved } else { Vec::new() })
}

//! The rules that compare what a call says with what the page and the reading tools show around it.

use serde_json::{Value, json};

use super::{
    calls::shown_input,
    rule::{CallView, Check, Fault, Rule},
};
use crate::{
    heuristics::{CallOutcome, failure_sign, words},
    inputs::values_in,
    model::{
        CallRecord, Change, Delta, Severity, fields_in, is_a_time, items_of, result_view,
        strings_in, text, without_times,
    },
};

/// Each reading call just before a call, paired with the same one just after it.
pub fn answers_around<'a>(
    call: &CallRecord,
    all: &'a [CallRecord],
) -> Vec<(&'a CallRecord, &'a CallRecord)> {
    // A page that was opened anew may have other data, whatever the call did.
    let is_on_its_page = |other: &CallRecord| {
        other.document == call.document || (other.step > call.step && call.effects.navigated())
    };
    let reads = |other: &&CallRecord| {
        other.was_a_read() && other.result().is_some() && is_on_its_page(other)
    };
    let before: Vec<&CallRecord> = all
        .iter()
        .rev()
        .filter(|other| other.step < call.step)
        .take_while(reads)
        .collect();
    let after = all
        .iter()
        .filter(|other| other.step > call.step)
        .take_while(reads);
    after
        .filter_map(|after| {
            Some((
                *before.iter().find(|before| {
                    before.tool.name == after.tool.name && before.args == after.args
                })?,
                after,
            ))
        })
        .collect()
}

pub static FAILS_AFTER_ACTING: Rule = Rule {
    id: "fails-after-acting",
    level: Severity::Warning,
    summary: "A call fails after it has changed something",
    help: "check everything before the first change, undo it, or say in the error what was done; \
           an agent would try again",
    checks: &[Check::ExploredCall(fails_after_acting)],
};

fn fails_after_acting(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    let has_failed = call.error().is_some() || call.result().and_then(failure_sign).is_some();
    if !has_failed
        || !call.valid_input
        || call.overlapped
        || call.tool.seems_read_only()
        || tells_what_was_done(call)
    {
        return None;
    }
    let message = call.message();
    let error = message
        .split_once("Error: ")
        .map_or(&*message, |(_, text)| text);
    // Showing or logging the failure is no change.
    let is_about_failure = |text: &str| {
        text.contains(error.trim_end_matches('.'))
            || text.contains(&call.tool.name)
            || words::Words("error errors failed attempts log").occur_in(text)
    };
    let given = strings_in(&call.args);
    // Times move by themselves, apart from those that the call was given.
    let steady_text = |reading: &CallRecord| {
        let own_times = given.iter().filter(|text| is_a_time(text)).enumerate();
        without_times(&own_times.fold(reading.message(), |text, (number, time)| {
            text.replace(time, &format!("<{number}>"))
        }))
    };
    let has_changed = |(before, after): &(&CallRecord, &CallRecord)| {
        steady_text(before) != steady_text(after)
            && !is_about_failure(&after.message())
            && is_steady(before, all)
    };
    let read = answers_around(call, all)
        .into_iter()
        .find(has_changed)
        .map(|(_, after)| format!("`{}` answers otherwise", after.tool.name));
    let is_own_row = |change: &&Change| {
        let Delta::SectionAdded(row, _) = &change.delta else {
            return false;
        };
        row.is_row()
            && given
                .iter()
                .any(|text| text.len() > 2 && row.name.contains(text))
            && !is_about_failure(&change.to_string())
    };
    let sign = read.or_else(|| {
        call.effects
            .changes
            .iter()
            .find(is_own_row)
            .map(|change| format!("the page shows {change}"))
    })?;
    Some(Fault::plain(format!(
        "failed on {} with {}, yet it had acted: {sign}",
        shown_input(call),
        text::quoted(&text::shorten(error, 200))
    )))
}

/// A reading tool whose answer moves by itself proves nothing.
fn is_steady(reading: &CallRecord, all: &[CallRecord]) -> bool {
    let is_same_call =
        |call: &CallRecord| call.tool.name == reading.tool.name && call.args == reading.args;
    let moves_by_itself = fields_in(&json!(reading.result().map(result_view::main_view)))
        .iter()
        .any(|(key, value)| {
            value.is_number() && words::Words("ms elapsed uptime took now random").occur_in(key)
        });
    !moves_by_itself
        && all.windows(2).all(|pair| {
            !is_same_call(&pair[0])
                || !is_same_call(&pair[1])
                || pair[0].result() == pair[1].result()
        })
}

fn tells_what_was_done(call: &CallRecord) -> bool {
    let message = call.message();
    let names_every_item = call
        .args
        .as_object()
        .into_iter()
        .flatten()
        .map(|(_, given)| items_of(given))
        .any(|items| {
            items.len() > 1
                && items
                    .iter()
                    .all(|item| message.contains(&*result_view::as_text(item)))
        });
    names_every_item
        || words::Words(
            "partial partially partly but however although saved stored applied mas pero aber mais",
        )
        .occur_in(&message)
}

pub static STALE_READ: Rule = Rule {
    id: "stale-read",
    level: Severity::Warning,
    summary: "A reading tool misses what a call has written",
    help: "read the current state inside `execute`; a handler that was registered once keeps the \
           values of that moment",
    checks: &[
        Check::ExploredCall(stale_read),
        Check::ExploredCall(stale_search),
    ],
};

/// A search misses a text that the call wrote, and finds its row by a word that the row no longer has.
fn stale_search(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    let later = all
        .iter()
        .filter(|other| other.step > call.step && !call.was_a_read() && !call.was_refused());
    let searches: Vec<&CallRecord> = later.take_while(|other| other.was_a_read()).collect();
    strings_in(&call.args).into_iter().find_map(|written| {
        let (search, old_word, name) = searches.iter().find_map(|search| {
            let (name, word) = word_that_row_lacks(search, written)?;
            Some((search, word, name))
        })?;
        let misses_new_word = |other: &&&CallRecord| {
            let mut args = other.args.clone();
            let is_written = args[name]
                .as_str()
                .is_some_and(|word| written.to_lowercase().contains(word));
            args[name] = old_word.into();
            other.tool.name == search.tool.name
                && is_written
                && args == search.args
                && row_with(other, written).is_none()
        };
        let missing = searches.iter().find(misses_new_word)?;
        Some(Fault::new(
            format!(
                "wrote {}, but `{}` finds that row by {}, and not by {}",
                text::quoted(written),
                search.tool.name,
                text::quoted(old_word),
                missing.args[name]
            ),
            "renew the search's index wherever a row changes",
        ))
    })
}

/// The parameter and the word of a search that found the row with this text, though the row does not have that word.
fn word_that_row_lacks<'a>(search: &'a CallRecord, text: &str) -> Option<(&'a String, &'a str)> {
    let row = row_with(search, text)?.to_lowercase();
    let mut words = search
        .args
        .as_object()?
        .iter()
        .filter_map(|(name, word)| Some((name, word.as_str()?)));
    words.find(|(_, word)| !row.contains(&word.to_lowercase()))
}

/// All the values of the answer's row that has this text.
fn row_with(reading: &CallRecord, text: &str) -> Option<String> {
    let values = values_in(reading.result()?);
    let rows = &values.iter().find(|found| found.value == text)?.rows;
    Some(
        values
            .iter()
            .filter(|found| found.rows == *rows)
            .map(|found| found.value.to_string())
            .collect(),
    )
}

fn stale_read(&CallView { call, all, .. }: &CallView) -> Option<Fault> {
    let shown: Vec<String> = call
        .effects
        .changes
        .iter()
        .filter(|change| {
            !change.is_notice() && matches!(change.delta, Delta::SectionAdded(..) | Delta::Added(_))
        })
        .map(ToString::to_string)
        .collect();
    let is_shown = |(_, value): &(&String, &Value)| {
        value
            .as_str()
            .is_some_and(|text| text.len() > 2 && shown.iter().any(|line| line.contains(text)))
    };
    if call.outcome() != CallOutcome::Worked
        || call.tool.seems_read_only()
        || call.effects.opened_another_page()
    {
        return None;
    }
    let (key, added) = call.args.as_object()?.iter().find(is_shown)?;
    let is_stale = |(before, after): &(&CallRecord, &CallRecord)| {
        before.result() == after.result()
            && !after.message().contains(added.as_str().unwrap_or_default())
            && lists_all_like(after, call, key)
    };
    let (_, list) = answers_around(call, all).into_iter().find(is_stale)?;
    Some(Fault::plain(format!(
        "added {added}, and the page shows it, but `{}` still answers as before",
        list.tool.name
    )))
}

/// Whether the reading call gives every thing of the kind that `adding` made, with no filter and no pages.
fn lists_all_like(reading: &CallRecord, adding: &CallRecord, key: &str) -> bool {
    let answer = json!({"answer": reading.result().map(result_view::main_view)});
    let fields = fields_in(&answer);
    let is_partial = |name: &str| {
        words::PAGING.occur_in(name) || words::Words("next more limit pages").occur_in(name)
    };
    let is_filtered = reading.args != json!({})
        || reading.tool.parameters().any(|(name, _)| is_partial(name))
        || fields.iter().any(|(name, _)| is_partial(name));
    let (own, theirs) = (
        words::stems(&reading.tool.name),
        words::stems(&adding.tool.name),
    );
    // A name such as `list_done_tasks` promises only some.
    let has_same_noun = own.last() == theirs.last()
        && own
            .iter()
            .skip(1)
            .all(|word| theirs.contains(word) || words::Words("all my").contains(word));
    let mut lists = fields.iter().filter_map(|(_, field)| field.as_array());
    !is_filtered
        && has_same_noun
        && lists.any(|rows| {
            rows.iter()
                .all(|row| row.is_string() || row.get(key).is_some())
        })
}

//! Says in one sentence which tool does what differently.

use serde_json::Value;

use super::{
    compare::Difference,
    entry::{Entry, EntryKind, Shown, Trace},
    json_text::flat_json,
    learn::learn,
    matcher::{Mismatch, Segment},
    patch::row_on,
    placeholder::Placeholder,
    write::lead,
};
use crate::model::{path_step, text};

const LONGEST_QUOTE: usize = 120;

impl Difference {
    /// `covers` is the tool that the scenario stands for.
    pub fn sentence(&self, covers: Option<&str>) -> String {
        let subject = match (self.tool.as_deref(), covers) {
            (None, _) if self.step.is_empty() => "the run".into(),
            (None, _) => format!("`{}`", text::shorten(&self.step, LONGEST_QUOTE)),
            (Some(tool), _) if self.step == "reload" => {
                format!("after `{}` and a reload, the page", covers.unwrap_or(tool))
            }
            (Some(tool), Some(covered)) if tool != covered => {
                format!("after `{covered}`, `{tool}`")
            }
            (Some(tool), _) => format!("`{tool}`"),
        };
        subject + &self.predicate()
    }

    /// The sentence without its subject. It begins with a space or a colon.
    fn predicate(&self) -> String {
        let Mismatch {
            path,
            expected,
            actual,
        } = &self.mismatch;
        let (before, after) = quotes(expected.as_ref(), actual.as_ref());
        let (verb, thing) = match &self.kind {
            EntryKind::Answer | EntryKind::AnswerText => ("answers", String::new()),
            EntryKind::Error => ("fails with", String::new()),
            EntryKind::Tool(name) => ("lists", format!("the tool {name} ")),
            EntryKind::Recording | EntryKind::Line => ("records", String::new()),
            EntryKind::Request { method, url } => ("sends", format!("{method} {url} ")),
            EntryKind::Storage(key) => ("stores", format!("{key} ")),
            EntryKind::Page {
                shown: Shown::Anything,
                ..
            } => return " no longer changes the page".into(),
            EntryKind::Page {
                shown: Shown::Removed,
                ..
            } => ("removes", String::new()),
            EntryKind::Page {
                shown: Shown::List, ..
            } => ("shows", "the list ".into()),
            EntryKind::Page {
                shown: Shown::Property(name),
                ..
            } => ("shows", format!("{name} ")),
            EntryKind::Page { .. } => ("shows", String::new()),
        };
        let place = match &self.kind {
            EntryKind::Page { labels, .. } if !labels.is_empty() => format!(
                " in {}",
                labels
                    .iter()
                    .map(|label| text::quoted(label))
                    .collect::<Vec<_>>()
                    .join(" › ")
            ),
            _ => String::new(),
        };
        let within = if thing.is_empty() {
            String::new()
        } else {
            format!("in {}, ", thing.trim_end())
        };
        match (path.last(), before, after) {
            (None, Some(before), None) if self.kind == EntryKind::Error => {
                format!(" no longer refuses with {before}")
            }
            (None, Some(before), None) => format!(" no longer {verb} {thing}{before}{place}"),
            (None, None, Some(after)) => format!(" now {verb} {thing}{after}{place}"),
            (None, before, after) => format!(
                " now {verb} {thing}{}{place}, where the snapshot has {}",
                after.unwrap_or_default(),
                before.unwrap_or_default()
            ),
            (Some(_), Some(before), Some(after)) => {
                format!(": {within}{} is {after}, and was {before}", field(path))
            }
            (Some(Segment::Key(_)), None, after) => format!(
                ": {within}{} is new, with {}",
                field(path),
                after.unwrap_or_default()
            ),
            (Some(Segment::Key(_)), before, _) => format!(
                ": {within}{} is gone, and was {}",
                field(path),
                before.unwrap_or_default()
            ),
            (Some(_), None, after) => format!(
                ": {} has a new item, {}",
                list(path, &thing, &within),
                after.unwrap_or_default()
            ),
            (Some(_), before, _) => format!(
                ": {} has lost the item {}",
                list(path, &thing, &within),
                before.unwrap_or_default()
            ),
        }
    }

    /// As a line of a snapshot, with both values or with a sign for the side that has it.
    pub fn line(&self) -> String {
        let Mismatch {
            path,
            expected,
            actual,
        } = &self.mismatch;
        let field = if path.is_empty() {
            String::new()
        } else {
            format!("{}: ", field(path))
        };
        let lead = lead(&self.kind) + &field;
        match quotes(expected.as_ref(), actual.as_ref()) {
            (Some(before), Some(after)) => format!("{lead}{before} → {after}"),
            (Some(before), None) => format!("- {lead}{before}"),
            (None, after) => format!("+ {lead}{}", after.unwrap_or_default()),
        }
    }

    /// Differences that share it are mended by one change. A field that came or went is one cause in every tool.
    pub fn cause(&self) -> String {
        let Mismatch {
            path,
            expected,
            actual,
        } = &self.mismatch;
        let tool = self.tool.as_deref().unwrap_or_default();
        match (path.last(), expected.is_some(), actual.is_some()) {
            (Some(Segment::Key(key)), false, _) => format!("new {key}"),
            (Some(Segment::Key(key)), _, false) => format!("lost {key}"),
            (_, was_there, is_there) => {
                let kind = lead(&self.kind)
                    .split([' ', ':'])
                    .next()
                    .unwrap_or_default()
                    .to_owned();
                format!(
                    "{tool} {kind} {} {was_there} {is_there}",
                    last_key(path).unwrap_or_default()
                )
            }
        }
    }

    /// The entry of `made_up` that would cover it, if it could be noise.
    pub fn made_up_entry(&self) -> Option<String> {
        let (expected, actual) = self
            .mismatch
            .expected
            .as_ref()
            .zip(self.mismatch.actual.as_ref())?;
        if std::mem::discriminant(expected) != std::mem::discriminant(actual)
            || matches!(self.kind, EntryKind::Tool(_))
        {
            return None;
        }
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => path_step(key),
            Segment::Index(..) => "[*]".into(),
        };
        let is_prose = actual
            .as_str()
            .is_some_and(|text| text.contains([' ', '/']));
        if self.kind == EntryKind::Answer && !self.mismatch.path.is_empty() && !is_prose {
            return Some(format!(
                "${}",
                self.mismatch.path.iter().map(step).collect::<String>()
            ));
        }
        let trace = |text: &Value| Trace {
            has_effects: true,
            ..Trace::of_entries(vec![Entry::new(EntryKind::Line, text.clone())])
        };
        let learnt = learn(&trace(expected), &trace(actual))
            .steps
            .pop()?
            .entries
            .pop()?
            .value;
        let learnt = learnt.as_str()?;
        let (span, _) = Placeholder::all_in(learnt).into_iter().next()?;
        let before = learnt[..span.start].rsplit(['…', '}']).next()?.trim_start();
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(24))..];
        (!before.is_empty()).then(|| format!(r"{}([\w.-]+)", regex::escape(before)))
    }
}

fn last_key(path: &[Segment]) -> Option<&str> {
    path.iter().rev().find_map(|segment| {
        if let Segment::Key(key) = segment {
            Some(key.as_str())
        } else {
            None
        }
    })
}

/// Such as `` `left` of "Washers" ``.
fn field(path: &[Segment]) -> String {
    let row = row_on(path)
        .map(|name| format!(" of {}", text::quoted(name)))
        .unwrap_or_default();
    match (path.last(), last_key(path)) {
        (Some(Segment::Index(index, _)), Some(key)) => format!("item {} of `{key}`", index + 1),
        (Some(Segment::Index(index, _)), None) => format!("item {}", index + 1),
        (_, key) => format!("`{}`{row}", key.unwrap_or_default()),
    }
}

/// The list that the path's last item is in.
fn list(path: &[Segment], whole: &str, within: &str) -> String {
    match &path[..path.len() - 1] {
        [] if whole.is_empty() => "the answer".into(),
        [] => whole.trim_end().into(),
        outer => format!("{within}{}", field(outer)),
    }
}

/// Two long texts are quoted from shortly before where they differ, so that the quotes are not the same.
fn quotes(expected: Option<&Value>, actual: Option<&Value>) -> (Option<String>, Option<String>) {
    let [before, after] = [expected, actual].map(|value| value.map(flat_json));
    let common = match (&before, &after) {
        (Some(before), Some(after)) if before.len().max(after.len()) > LONGEST_QUOTE => {
            let same = before
                .bytes()
                .zip(after.bytes())
                .take_while(|(left, right)| left == right)
                .count();
            before[..before.floor_char_boundary(same.saturating_sub(LONGEST_QUOTE / 4))]
                .rfind(' ')
                .unwrap_or_default()
        }
        _ => 0,
    };
    let quote = |json: String| {
        format!(
            "{}{}",
            if common > 0 { "…" } else { "" },
            text::shorten_at_word(&json[common..], LONGEST_QUOTE)
        )
    };
    (before.map(quote), after.map(quote))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::trace::compare;

    fn differences(before: Value, after: Value) -> Vec<Difference> {
        let [before, mut after] = [before, after]
            .map(|value| Trace::of_entries(vec![Entry::new(EntryKind::Answer, value)]));
        after.steps[0].tool = Some("list_parts".into());
        compare(&before, &after)
    }

    #[test]
    fn a_sentence_names_the_field_and_its_row() {
        let parts = |left| json!({"parts": [{"name": "Nuts", "left": 10}, {"name": "Washers", "left": left}]});
        let found = differences(parts(417), parts(471));
        assert_eq!(
            found[0].sentence(None),
            r#"`list_parts`: `left` of "Washers" is 471, and was 417"#
        );
        assert_eq!(found[0].made_up_entry().unwrap(), "$.parts[*].left");
    }

    #[test]
    fn a_new_field_in_every_row_is_one_cause() {
        let found = differences(
            json!([{"name": "Nuts"}, {"name": "Bolts"}]),
            json!([{"name": "Nuts", "unit": 1}, {"name": "Bolts", "unit": 2}]),
        );
        assert_eq!(
            Vec::from_iter(found.iter().map(Difference::cause)),
            ["new unit"; 2]
        );
    }
}

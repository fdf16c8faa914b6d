//! Writes a trace as text, for people to read in a pull request.
//!
//! Format 1, of scenarios without `effects`, has been released, so its lines never change.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    entry::{Entry, EntryKind, Shown, Trace},
    json_text::{brackets, flat_json, members, write_flat},
    patch::write_patch,
};
use crate::model::{text, times_in};

pub const FORMAT_LINE: &str = "format: 2";
pub const TIME_KEY: &str = "time: ";
pub const OPTIONAL_MARK: &str = "sometimes ";
pub const AS_BEFORE: &str = "as before";
pub const AS_BEFORE_BUT: &str = "as before, but";
const WIDTH: usize = 100;
/// Format 2 has room for most rows of a list on one line each.
const WIDTH_WITH_EFFECTS: usize = 180;

pub fn write(trace: &Trace) -> String {
    let mut writer = Writer {
        has_effects: trace.has_effects,
        lines: Vec::new(),
        earlier: HashMap::new(),
    };
    for step in &trace.steps {
        writer.lines.extend([String::new(), step.title.clone()]);
        step.entries
            .iter()
            .filter(|entry| entry.is_recorded())
            .for_each(|entry| writer.entry(&step.title, entry));
    }
    let mut header = trace.header.clone();
    if trace.has_effects {
        header.push(FORMAT_LINE.into());
        let has_times = writer.lines.iter().any(|line| !times_in(line).is_empty());
        if has_times && let Some(time) = trace.time {
            header.push(format!("{TIME_KEY}{time:.0}"));
        }
    }
    header
        .iter()
        .chain(&writer.lines)
        .map(|line| text::one_line(line).trim_end().to_owned() + "\n")
        .collect()
}

/// One entry by itself, on one line.
pub fn entry_line(entry: &Entry) -> String {
    match entry.kind {
        EntryKind::Page {
            shown: Shown::Anything,
            ..
        } => lead(&entry.kind).trim_end().into(),
        _ => lead(&entry.kind) + &flat_json(&entry.value),
    }
}

/// What the line of an entry begins with. A value that is written by its changes is found again by it.
pub fn lead(kind: &EntryKind) -> String {
    match kind {
        EntryKind::Answer => "result: ".into(),
        EntryKind::AnswerText => "text: ".into(),
        EntryKind::Error => "error: ".into(),
        EntryKind::Tool(name) => format!("tool {name}"),
        EntryKind::Recording => "recorded: ".into(),
        EntryKind::Line => String::new(),
        EntryKind::Request { method, url } => format!("request: {method} {url} "),
        EntryKind::Storage(key) => format!("storage: {key} = "),
        EntryKind::Page { labels, shown } => {
            let labels: Vec<String> = labels.iter().map(|label| text::quoted(label)).collect();
            let place = if labels.is_empty() {
                String::new()
            } else {
                format!("in {}: ", labels.join(" › "))
            };
            let word = match shown {
                Shown::Text => "",
                Shown::Removed => "removed ",
                Shown::List => "list ",
                Shown::Anything => "changed ",
                Shown::Property(name) => &format!("{name} "),
            };
            format!("page: {place}{word}")
        }
    }
}

/// An answer is compared with the last one to the same call, and a stored value with its own last one.
pub fn earlier_key(title: &str, kind: &EntryKind) -> Option<String> {
    match kind {
        EntryKind::Answer => Some(title.trim_end_matches(" may_fail=true").into()),
        EntryKind::Storage(_) => Some(lead(kind)),
        _ => None,
    }
}

struct Writer<'a> {
    has_effects: bool,
    lines: Vec<String>,
    earlier: HashMap<String, &'a Value>,
}

impl<'a> Writer<'a> {
    fn entry(&mut self, title: &str, entry: &'a Entry) {
        let mark = if entry.is_optional { OPTIONAL_MARK } else { "" };
        let lead = format!("{mark}{}", lead(&entry.kind));
        let earlier =
            earlier_key(title, &entry.kind).and_then(|key| self.earlier.insert(key, &entry.value));
        match (&entry.kind, &entry.value) {
            (EntryKind::Tool(_), Value::Object(fields)) => {
                self.lines.push(format!("  {lead}"));
                fields.iter().for_each(|(key, field)| {
                    self.json(4, &format!("{}: ", text::quoted(key)), field, "")
                });
            }
            (EntryKind::Error | EntryKind::Line, Value::String(text)) => {
                self.lines.push(format!("  {lead}{text}"))
            }
            (EntryKind::Recording, value) => self.lines.push(format!("  {lead}{value}")),
            (EntryKind::Page { .. }, _) => {
                self.lines.push(format!("  {mark}{}", entry_line(entry)))
            }
            (_, value) if self.has_effects => self.value(&lead, value, earlier),
            (_, value) => self.json(2, &lead, value, ""),
        }
    }

    /// In the way that reads best: by its changes, as lines of prose, or as JSON.
    fn value(&mut self, lead: &str, value: &Value, earlier: Option<&Value>) {
        let length = flat_json(value).len();
        let patch = match earlier {
            Some(earlier) if length > WIDTH / 2 => write_patch(earlier, value),
            _ => None,
        };
        let is_plain = |line: &str| text::one_line(line).trim_end() == line;
        match (patch, value) {
            (Some(patch), _) if patch.concat().len() < length => {
                self.lines.push(format!(
                    "  {lead}{}",
                    if patch.is_empty() {
                        AS_BEFORE
                    } else {
                        AS_BEFORE_BUT
                    }
                ));
                self.lines
                    .extend(patch.iter().map(|line| format!("    {line}")));
            }
            (_, Value::String(prose))
                if prose.contains('\n') && prose.split('\n').all(is_plain) =>
            {
                self.lines.push(format!("  {lead}|"));
                self.lines
                    .extend(prose.split('\n').map(|line| format!("    | {line}")));
            }
            _ => self.json(2, lead, value, ""),
        }
    }

    /// JSON with its keys sorted, on one line where that fits.
    fn json(&mut self, indent: usize, lead: &str, value: &Value, end: &str) {
        let width = if self.has_effects {
            WIDTH_WITH_EFFECTS
        } else {
            WIDTH
        };
        let (margin, members, mut flat) = (" ".repeat(indent), members(value), String::new());
        if write_flat(&mut flat, value, width.saturating_sub(indent + lead.len()))
            || members.is_empty()
        {
            return self.lines.push(format!("{margin}{lead}{flat}{end}"));
        }
        let (open, close) = brackets(value);
        self.lines.push(format!("{margin}{lead}{open}"));
        for (index, (lead, member)) in members.iter().enumerate() {
            self.json(
                indent + 2,
                lead,
                member,
                if index + 1 < members.len() { "," } else { "" },
            );
        }
        self.lines.push(format!("{margin}{close}{end}"));
    }
}

//! Reads a snapshot's text. No other code does, so the rest of the product works on typed entries.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    entry::{Entry, EntryKind, Shown, Trace, TracedStep},
    json_text::leading_json,
    patch::apply_patch,
    write::{AS_BEFORE, AS_BEFORE_BUT, FORMAT_LINE, OPTIONAL_MARK, TIME_KEY, earlier_key},
};
use crate::model::parse_foreign;

/// The error is the line that cannot be read.
pub fn read(snapshot: &str) -> Result<Trace, &str> {
    let mut lines = snapshot.lines().filter(|line| !line.is_empty()).peekable();
    let mut trace = Trace::default();
    while let Some(line) = lines.next_if(|line| {
        ["mode: ", "tools: ", FORMAT_LINE, TIME_KEY]
            .iter()
            .any(|key| line.starts_with(key))
    }) {
        match line.strip_prefix(TIME_KEY) {
            Some(time) => trace.time = Some(time.parse().map_err(|_| line)?),
            None if line == FORMAT_LINE => trace.has_effects = true,
            None => trace.header.push(line.into()),
        }
    }
    let mut reader = Reader {
        has_effects: trace.has_effects,
        earlier: HashMap::new(),
    };
    while let Some(line) = lines.next() {
        let (Some(head), Some(step)) = (line.strip_prefix("  "), trace.steps.last_mut()) else {
            trace.steps.push(TracedStep {
                title: line.into(),
                ..TracedStep::default()
            });
            continue;
        };
        // The lines of an accessibility tree are indented too, and each is an entry.
        let is_inside = |line: &&str| {
            !head.trim_start().starts_with("- ")
                && ["   ", "  }", "  ]"]
                    .iter()
                    .any(|start| line.starts_with(start))
        };
        let body: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_inside)).collect();
        step.entries
            .push(reader.entry(&step.title, head, &body).ok_or(line)?);
    }
    Ok(trace)
}

struct Reader {
    has_effects: bool,
    earlier: HashMap<String, Value>,
}

impl Reader {
    fn entry(&mut self, title: &str, head: &str, body: &[&str]) -> Option<Entry> {
        let optional = if self.has_effects {
            head.strip_prefix(OPTIONAL_MARK)
        } else {
            None
        };
        let head = optional.unwrap_or(head);
        let entry = match self.typed_entry(title, head, body) {
            None if self.has_effects || head.starts_with("recorded: ") => return None,
            // Format 1 gives a very long result by its size, and earlier releases wrote effects in it.
            None => Entry::new(EntryKind::Line, [&[head], body].concat().join("\n")),
            Some(entry) => entry,
        };
        Some(Entry {
            is_optional: optional.is_some(),
            ..entry
        })
    }

    fn typed_entry(&mut self, title: &str, head: &str, body: &[&str]) -> Option<Entry> {
        if let Some(name) = head.strip_prefix("tool ") {
            let comma = |line: &&str| {
                if line.starts_with("    \"") {
                    format!(",{line}")
                } else {
                    (*line).into()
                }
            };
            let fields: String = body.iter().map(comma).collect();
            return Some(Entry::new(
                EntryKind::Tool(name.into()),
                parse_foreign::<Value>(&format!("{{{}}}", fields.trim_start_matches(','))).ok()?,
            ));
        }
        let (word, rest) = head.split_once(':').unwrap_or_default();
        let rest = rest.strip_prefix(' ').unwrap_or(rest);
        let (place, rest) = match word {
            "error" => return Some(Entry::new(EntryKind::Error, rest)),
            "result" => (EntryKind::Answer, rest),
            "text" => (EntryKind::AnswerText, rest),
            "recorded" => (EntryKind::Recording, rest),
            "page" | "request" | "storage" if !self.has_effects => return None,
            "page" => return page_entry(rest),
            "request" => {
                let (method, rest) = rest.split_once(' ')?;
                let (url, rest) = rest.split_once(" {")?;
                (
                    EntryKind::Request {
                        method: method.into(),
                        url: url.into(),
                    },
                    &head[head.len() - rest.len() - 1..],
                )
            }
            "storage" => {
                let end = rest
                    .find('"')
                    .filter(|quote| Some(*quote) < rest.find(" = "))
                    .and_then(|quote| Some(rest.len() - leading_json(&rest[quote..])?.1.len()))
                    .or(rest.find(" = "))?;
                (
                    EntryKind::Storage(rest[..end].into()),
                    rest[end..].strip_prefix(" = ")?,
                )
            }
            _ => return body.is_empty().then(|| Entry::new(EntryKind::Line, head)),
        };
        let key = earlier_key(title, &place);
        let value = match rest {
            AS_BEFORE | AS_BEFORE_BUT if self.has_effects => apply_patch(
                self.earlier.get(key.as_ref()?)?,
                body.iter().map(|line| line.trim_start()),
            )?,
            "|" => body
                .iter()
                .map(|line| {
                    line.trim_start()
                        .strip_prefix('|')
                        .map(|text| text.strip_prefix(' ').unwrap_or(text))
                })
                .collect::<Option<Vec<_>>>()?
                .join("\n")
                .into(),
            _ => parse_foreign(&[&[rest], body].concat().concat()).ok()?,
        };
        self.earlier
            .extend(key.map(|key| (key, Value::clone(&value))));
        Some(Entry::new(place, value))
    }
}

/// Such as `in "Kale" › "Status": "Paid"`, without its `page: `.
fn page_entry(mut text: &str) -> Option<Entry> {
    let (mut labels, mut separator) = (Vec::new(), "in ");
    while let Some(rest) = text.strip_prefix(separator) {
        let (label, rest) = leading_json(rest)?;
        labels.push(label.as_str()?.into());
        (text, separator) = (rest, " › ");
    }
    let text = text.strip_prefix(": ").unwrap_or(text);
    let (word, json) = if text.starts_with('"') {
        ("", text)
    } else {
        text.split_once(' ').unwrap_or((text, "null"))
    };
    let shown = match word {
        "" => Shown::Text,
        "removed" => Shown::Removed,
        "list" => Shown::List,
        "changed" => Shown::Anything,
        property => Shown::Property(property.into()),
    };
    Some(Entry::new(
        EntryKind::Page { labels, shown },
        parse_foreign::<Value>(json).ok()?,
    ))
}

/// Whether a snapshot says that it is of a scenario with `effects`, as this release writes those.
pub fn is_format_2(snapshot: &str) -> bool {
    snapshot.lines().any(|line| line == FORMAT_LINE)
}

//! Writes a run as text for people to read in a pull request.

use serde_json::Value;

use crate::{
    model::{
        RunOutcome, StepOutcome, abridged_changes,
        text::{self, one_line, quoted},
    },
    secrets::Scrubber,
};

pub const TOOL_PREFIX: &str = "  tool ";
const WIDTH: usize = 100;
/// A longer result is recorded by its size and checksum.
const LONGEST_RESULT: usize = 64 << 10;

pub const RECORDING_PREFIX: &str = "  recorded: ";

pub fn transcript(run: &RunOutcome, scrubber: &Scrubber, with_effects: bool) -> String {
    let mut lines = vec![format!("mode: {}", run.variant())];
    lines.extend(run.api.map(|api| format!("tools: {api}")));
    for step in run.steps.iter().filter(|step| !step.setup) {
        let mut step = step.clone();
        scrubber.step(&mut step);
        lines.extend([String::new(), format!("{} {}", step.step, step.summary)]);
        write_facts(&mut lines, &step);
        if with_effects {
            lines.extend(
                abridged_changes(&step.effects)
                    .iter()
                    .map(|effect| format!("  {effect}")),
            );
        }
    }
    lines
        .iter()
        .map(|line| one_line(line).trim_end().to_owned() + "\n")
        .collect()
}

fn write_facts(lines: &mut Vec<String>, StepOutcome { output, events, .. }: &StepOutcome) {
    if let Some(tools) = &output.tools {
        lines.extend(tools.is_empty().then(|| "  no tools".into()));
        for tool in tools {
            let frame = if tool.frame.top {
                String::new()
            } else {
                format!(" in {}", tool.frame.url)
            };
            lines.push(format!("{TOOL_PREFIX}{}{frame}", tool.name));
            for (key, value) in tool.contract() {
                write_json(lines, 4, &format!("{}: ", quoted(&key)), &value, "");
            }
        }
    }
    lines.extend(
        output
            .listed
            .as_ref()
            .map(|names| format!("  lists: {}", text::list(names))),
    );
    lines.extend(
        output
            .http_status
            .map(|status| format!("  status: {status}")),
    );
    lines.extend(
        output
            .recording
            .iter()
            .map(|entry| format!("{RECORDING_PREFIX}{entry}")),
    );
    lines.extend(
        output
            .registered
            .map(|count| format!("  registered: {count}")),
    );
    if let Some(result) = &output.result {
        let json = result.to_string();
        match json.len() {
            ..=LONGEST_RESULT => write_json(lines, 2, "result: ", result, ""),
            size => lines.push(format!(
                "  result: {size} bytes, checksum {}",
                text::checksum(&json)
            )),
        }
    }
    lines.extend(
        output
            .errors
            .iter()
            .map(|error| format!("  error: {error}")),
    );
    lines.extend(
        output
            .tree
            .iter()
            .flatten()
            .map(|node| format!("  {}", node.line())),
    );
    lines.extend(events.iter().map(|event| format!("  {event}")));
}

/// JSON with its keys sorted, on one line where that fits.
fn write_json(lines: &mut Vec<String>, indent: usize, lead: &str, value: &Value, end: &str) {
    let margin = " ".repeat(indent);
    let members = members(value);
    let mut flat = String::new();
    if write_flat(&mut flat, value, WIDTH.saturating_sub(indent + lead.len())) || members.is_empty()
    {
        return lines.push(format!("{margin}{lead}{flat}{end}"));
    }
    let (open, close) = brackets(value);
    lines.push(format!("{margin}{lead}{open}"));
    for (index, (lead, member)) in members.iter().enumerate() {
        write_json(
            lines,
            indent + 2,
            lead,
            member,
            if index + 1 < members.len() { "," } else { "" },
        );
    }
    lines.push(format!("{margin}{close}{end}"));
}

/// Gives up as soon as `out` is longer than `room`.
fn write_flat(out: &mut String, value: &Value, room: usize) -> bool {
    let members = members(value);
    if members.is_empty() {
        *out += &value.to_string();
        return out.len() <= room;
    }
    let (open, close) = brackets(value);
    for (index, (lead, member)) in members.iter().enumerate() {
        *out += if index == 0 { open } else { ", " };
        *out += lead;
        if out.len() > room || !write_flat(out, member, room) {
            return false;
        }
    }
    *out += close;
    true
}

fn members(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => items.iter().map(|item| (String::new(), item)).collect(),
        Value::Object(fields) => {
            let mut members: Vec<_> = fields
                .iter()
                .map(|(key, field)| (format!("{}: ", quoted(key)), field))
                .collect();
            members.sort_by(|left, right| left.0.cmp(&right.0));
            members
        }
        _ => Vec::new(),
    }
}

fn brackets(value: &Value) -> (&'static str, &'static str) {
    if value.is_array() {
        ("[", "]")
    } else {
        ("{", "}")
    }
}

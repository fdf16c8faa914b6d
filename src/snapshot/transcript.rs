//! Writes a run as text for people to read in a pull request.

use serde_json::Value;

use super::behaviour_lines::{BehaviourLines, effect_lines};
use crate::{
    behaviour::{RecordedStep, renumber_symbols},
    model::{
        RunOutcome, StepOutcome, StepOutput, abridged_changes,
        text::{self, one_line, quoted},
    },
    secrets::{Scrub, Scrubber},
};

pub const TOOL_PREFIX: &str = "  tool ";
const WIDTH: usize = 100;
/// A longer result is recorded by its size and checksum.
const LONGEST_RESULT: usize = 64 << 10;

pub const RECORDING_PREFIX: &str = "  recorded: ";

/// What a snapshot holds of one run.
#[derive(Clone)]
pub struct Transcript {
    /// The scenario's path from the project's root.
    source: String,
    header: Vec<String>,
    steps: Vec<StepOutcome>,
    effects: RecordedEffects,
}

/// What a transcript holds of its steps' effects.
#[derive(Clone)]
pub enum RecordedEffects {
    None,
    Elements,
    /// One for each step. They have been masked already.
    Behaviour(Vec<RecordedStep>),
}

impl Scrub for Transcript {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.steps.scrub(scrubber);
    }
}

impl Transcript {
    pub fn new(source: &str, run: &RunOutcome, effects: RecordedEffects) -> Self {
        let api = run.api.map(|api| format!("tools: {api}"));
        Self {
            source: source.into(),
            header: [format!("mode: {}", run.variant())]
                .into_iter()
                .chain(api)
                .collect(),
            steps: run.steps.clone(),
            effects,
        }
    }

    pub fn text(&self) -> String {
        let (mut lines, mut layout) = (self.header.clone(), BehaviourLines::default());
        for (position, step) in self
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| !step.setup && !step.prepares)
        {
            lines.extend([String::new(), format!("{} {}", step.step, step.summary)]);
            let effects = match &self.effects {
                RecordedEffects::Behaviour(recorded) => {
                    let RecordedStep { errors, events, .. } = recorded[position].clone();
                    lines.extend(
                        layout
                            .answer(&recorded[position])
                            .iter()
                            .map(|line| format!("  {line}")),
                    );
                    write_output(
                        &mut lines,
                        &StepOutcome {
                            output: StepOutput {
                                result: None,
                                errors,
                                ..step.output.clone()
                            },
                            events,
                            ..step.clone()
                        },
                    );
                    effect_lines(&recorded[position])
                }
                other => {
                    write_output(&mut lines, step);
                    if matches!(other, RecordedEffects::Elements) {
                        abridged_changes(&step.effects)
                    } else {
                        Vec::new()
                    }
                }
            };
            lines.extend(effects.iter().map(|effect| format!("  {effect}")));
        }
        let text: String = lines
            .iter()
            .map(|line| one_line(line).trim_end().to_owned() + "\n")
            .collect();
        if matches!(self.effects, RecordedEffects::Behaviour(_)) {
            renumber_symbols(&text)
        } else {
            text
        }
    }

    /// The text under insta's header.
    pub fn file(&self) -> String {
        let is_plain = |letter: char| letter.is_alphanumeric() || "/._-".contains(letter);
        let source = if self.source.chars().all(is_plain) {
            self.source.clone()
        } else {
            quoted(&self.source)
        };
        format!("---\nsource: {source}\n---\n{}", self.text())
    }
}

fn write_output(lines: &mut Vec<String>, StepOutcome { output, events, .. }: &StepOutcome) {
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

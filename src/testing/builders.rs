//! Plain values, with every field that a test does not care about filled in.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::{
    inputs::{Input, InputMaker, KnownValues, SampleValues, ToolCall},
    model::{CallEnd, CallRecord, Effects, Fallible, Frame, StepOutcome, StepOutput, Tool},
    scenario::{PlannedRun, Project, Scenario},
    syntax::Source,
    trace::{OutlineNode, Styles},
};

/// A tool in the top frame. It is marked read-only if its name begins as a reader's does.
pub fn tool(name: &str, schema: Value) -> Tool {
    let mut tool = Tool {
        name: name.into(),
        input_schema: Some(schema),
        frame: top_frame(),
        ..Tool::default()
    };
    tool.annotations.read_only = tool.is_named_as_reader();
    tool
}

pub fn top_frame() -> Frame {
    Frame {
        id: "top".into(),
        url: "http://127.0.0.1:1/".into(),
        origin: "http://127.0.0.1:1".into(),
        top: true,
    }
}

/// A call that returned `result`, and did nothing else.
pub fn call(name: &str, args: Value, result: Value) -> CallRecord {
    CallRecord {
        tool: tool(name, json!({"type": "object"})),
        args,
        valid_input: true,
        step: 1,
        document: Some(0),
        answer: Some(CallEnd::Returned(result).into()),
        timed_out: false,
        overlapped: false,
        last_step: 1,
        fields: Vec::new(),
        effects: Effects::default(),
        code: None,
        recorded: true,
        checked: false,
        secrets: Vec::new(),
    }
}

pub fn load_scenario(yaml: &str) -> Fallible<Vec<Rc<Scenario>>> {
    let root = std::env::temp_dir();
    Project::without_config(root.clone()).load_source(Source::new(&root.join("test.yaml"), yaml))
}

/// The first run of the scenario with this text.
pub fn planned_run(yaml: &str) -> PlannedRun {
    PlannedRun::all_of(&load_scenario(yaml).unwrap()[0]).remove(0)
}

/// A page's outline, from XML in which attributes stand for what the browser would work out.
pub fn outline(xml: &str) -> Vec<OutlineNode> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let describe = |element: roxmltree::Node| {
        let given = |name: &str| element.attribute(name).unwrap_or_default().to_owned();
        let property = |name: &str, key: &str| {
            element
                .attribute(name)
                .map(|value| (key.to_owned(), value.to_owned()))
                .into_iter()
                .collect()
        };
        let tag = element.tag_name().name();
        OutlineNode {
            depth: element.ancestors().count(),
            serial: rand::random::<u32>() as usize,
            selector: element
                .attribute("id")
                .map_or(tag.into(), |id| format!("{tag}#{id}")),
            shape: format!("{tag}.{}", given("class")),
            role: given("role"),
            name: given("region"),
            is_region: element.has_attribute("region"),
            text: element.text().unwrap_or_default().into(),
            column: given("column"),
            links: property("href", "href"),
            styles: Some(Styles {
                inline: property("style", "width"),
                computed: property("color", "color"),
            }),
            is_notice: element.has_attribute("notice"),
            is_background: element.has_attribute("background"),
            ..OutlineNode::default()
        }
    };
    document
        .descendants()
        .filter(roxmltree::Node::is_element)
        .map(describe)
        .collect()
}

/// The step that made this call.
pub fn step_of(call: &CallRecord) -> StepOutcome {
    let output = StepOutput {
        result: call.result().cloned(),
        ..StepOutput::default()
    };
    StepOutcome {
        output,
        ..StepOutcome::new("call", call.tool.name.clone())
    }
}

/// What a reading call's answer makes known.
pub fn known_from(record: &CallRecord) -> KnownValues {
    let mut known = KnownValues::default();
    known.learn_from_call(
        &ToolCall {
            tool: Rc::new(record.tool.clone()),
            input: Input::literal(record.args.clone()),
        },
        record,
        &[],
    );
    known
}

/// Runs `choose` with a maker for a tool with this name and schema, on the first day of 2030.
pub fn maker_for<T>(
    name: &str,
    schema: Value,
    known: &KnownValues,
    choose: impl FnOnce(&InputMaker) -> T,
) -> T {
    let tool = Tool {
        name: name.into(),
        input_schema: Some(schema),
        ..Tool::default()
    };
    let sample_values = SampleValues {
        seed: 1,
        now: "2030-01-01T00:00:00Z".parse().unwrap(),
    };
    choose(&InputMaker {
        tool: &tool,
        known,
        sample_values: &sample_values,
    })
}

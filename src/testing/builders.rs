//! Plain values, with every field that a test does not care about filled in.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::{
    model::{CallEnd, CallRecord, Effects, Fallible, Frame, Tool},
    rules::is_named_as_reader,
    scenario::{PlannedRun, Project, Scenario},
    syntax::Source,
};

/// A tool in the top frame. It is marked read-only if its name begins as a reader's does.
pub fn tool(name: &str, schema: Value) -> Tool {
    let mut tool = Tool {
        name: name.into(),
        input_schema: Some(schema),
        frame: top_frame(),
        ..Tool::default()
    };
    tool.annotations.read_only = is_named_as_reader(&tool);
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

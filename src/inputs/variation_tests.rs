//! Which inputs `variations` tries.

use serde_json::{Value, json};

use super::{Input, Intent};
use crate::testing::{call, known_from, maker_for};

fn tried(name: &str, properties: Value, constants: &[Value]) -> Vec<(Intent, Value)> {
    let known = known_from(&call(
        "list_beds",
        json!({}),
        json!([{"id": "bed-1", "name": "Curly kale"}, {"id": "bed-2", "name": "Winter leeks"}, {"id": "bed-3", "name": "Peas"}]),
    ));
    maker_for(name, json!({"properties": properties}), &known, |maker| {
        let base = maker.candidates().remove(0);
        maker
            .variations(&base, &[])
            .into_iter()
            .chain(maker.variations_from_code(&base, constants))
            .chain(maker.edges(&base))
            .map(|(intent, input)| (intent, input.values))
            .collect()
    })
}

#[test]
fn a_search_is_tried_with_part_of_a_name_and_on_a_second_page() {
    let tried = tried(
        "search_beds",
        json!({"query": {"type": "string"}, "page": {"type": "integer"}}),
        &[],
    );
    assert!(tried.contains(&(
        Intent::SearchedField("query".into(), "name".into()),
        json!({"query": "leeks"})
    )));

    assert!(tried.contains(&(Intent::NextPage("page".into()), json!({"page": 2}))));
}

#[test]
fn a_threshold_is_tried_on_both_sides() {
    let tried = tried(
        "water",
        json!({"litres": {"type": "integer"}}),
        &[json!(50)],
    );
    assert!(
        [49, 50, 51]
            .iter()
            .all(|litres| tried.iter().any(|(_, input)| input["litres"] == *litres))
    );
}

#[test]
fn a_batch_gets_a_known_id_and_then_an_unknown_one() {
    let tried = tried(
        "water_beds",
        json!({"ids": {"type": "array", "items": {"type": "string"}}}),
        &[],
    );
    assert!(tried.contains(&(
        Intent::PartlyUnknown("ids".into()),
        json!({"ids": ["bed-2", "bed-999"]})
    )));
}

#[test]
fn a_limit_of_the_schema_is_overstepped() {
    let tried = tried(
        "water",
        json!({"litres": {"type": "integer", "maximum": 9}}),
        &[],
    );
    assert!(tried.contains(&(Intent::BeyondSchema("litres".into()), json!({"litres": 10}))));
}

#[test]
fn a_range_is_tried_from_a_day_that_leaves_some_out() {
    let days = json!({"2030-01-02": [1], "2030-01-09": [2], "2030-01-16": [3], "2030-01-23": [4]});
    let known = known_from(&call("list_days", json!({}), days));
    let schema =
        json!({"required": ["from"], "properties": {"from": {"type": "string", "format": "date"}}});
    let first = maker_for("list_days", schema, &known, |maker| {
        let base = Input::literal(json!({"from": "2029-12-01"}));
        maker.variations(&base, &[]).remove(0).1.values
    });
    assert_eq!(first, json!({"from": "2030-01-09"}));
}

#[test]
fn an_optional_seed_is_in_every_ordinary_call() {
    let properties = json!({"seed": {"type": "integer"}, "format": {"enum": ["csv", "xml"]}});
    let tried = tried("make_rows", properties, &[]);
    let mut formats = tried
        .iter()
        .filter(|(intent, _)| *intent == Intent::OtherValue("format".into()))
        .peekable();
    assert!(formats.peek().is_some());
    assert!(formats.all(|(_, input)| input["seed"].is_number()));
}

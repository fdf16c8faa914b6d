//! Inputs that are taken from the site's rows: values that belong together, each listed key, and each way to name a row.

use std::{cmp::Reverse, collections::HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    input::Input,
    intent::Intent,
    known::KnownValue,
    maker::{InputMaker, distinct, is_taken},
    result_values::MAX_ROWS,
    samples::has_fixed_form,
};
use crate::model::{enum_values, result_view};

/// The rows that are tried as a whole input. If these fail, rows are not what the tool wants.
const MAX_WHOLE_ROWS: usize = 4;
/// Rows with many flags have more combinations of them than are worth a call.
const MAX_OTHER_STATES: usize = 4;

/// A parameter, and the site's values that are named like it.
struct Slot<'a> {
    name: &'a str,
    schema: &'a Value,
    alike: Vec<&'a KnownValue>,
}

impl InputMaker<'_> {
    /// Inputs with several values of one row and of the rows around it, such as a film with one of its days and a time
    /// on that day. The rows that fill the most parameters come first.
    pub fn inputs_from_rows(&self) -> Vec<Input> {
        let required = self
            .tool
            .parameters()
            .filter(|(name, _)| self.tool.requires(name));
        let slots: Vec<Slot> = required
            .map(|(name, schema)| Slot {
                name,
                schema,
                alike: self.known.like(&self.wanted(name, schema)),
            })
            .collect();
        if slots.len() < 2 {
            return Vec::new();
        }
        let places: IndexSet<&[String]> = self
            .known
            .all()
            .iter()
            .filter(|known| known.is_in_a_row())
            .map(|known| &known.row_path[..])
            .collect();
        let mut parts: Vec<Input> = places
            .into_iter()
            .map(|row_path| self.fill_from(row_path, &slots))
            .collect();
        let size = |part: &Input| part.values.as_object().map_or(0, |values| values.len());
        parts.retain(|part| size(part) > 1);
        parts.sort_by_key(|part| Reverse(size(part)));

        let rest = self.required_input(0);
        let complete = |part: Input| {
            let given = slots
                .iter()
                .filter_map(|slot| Some((slot.name, part.part(slot.name)?)));
            given.fold(rest.clone(), |input, (name, value)| {
                input.with(name, &value)
            })
        };
        distinct(parts)
            .into_iter()
            .map(complete)
            .filter(|input| self.fits(input))
            .take(MAX_WHOLE_ROWS)
            .collect()
    }

    /// The parameters for which the row with this path has a value.
    fn fill_from(&self, row_path: &[String], slots: &[Slot]) -> Input {
        let own: Vec<&KnownValue> = self
            .known
            .all()
            .iter()
            .filter(|known| known.belongs_to(row_path))
            .collect();
        let mut input = Input::empty();
        for slot in slots {
            let listed = enum_values(slot.schema);
            let value = if listed.is_empty() {
                let named = slot
                    .alike
                    .iter()
                    .copied()
                    .filter(|known| known.belongs_to(row_path));
                let takes_a_name =
                    slot.schema["type"] == "string" && !has_fixed_form(slot.name, slot.schema);
                let names = self
                    .known
                    .names()
                    .filter(|known| takes_a_name && known.belongs_to(row_path));
                named
                    .chain(names)
                    .map(|known| known.as_input_for(slot.schema))
                    .find(|value| !is_taken(&input, value))
            } else {
                let is_in_row = |value: &Value| {
                    own.iter().any(|known| {
                        known
                            .text()
                            .eq_ignore_ascii_case(&result_view::as_text(value))
                    })
                };
                listed.into_iter().find(is_in_row).map(Input::literal)
            };
            if let Some(value) = value {
                input = input.with(slot.name, &value);
            }
        }
        input
    }

    /// For a tool that only reads: each key of the list that a value of `base` came from.
    pub fn listed_keys(&self, base: &Input) -> Vec<(Intent, Input)> {
        let mut inputs = Vec::new();
        for (name, schema) in self.tool.parameters() {
            let keys = self
                .list_around(base, name, schema)
                .into_iter()
                .skip(1)
                .take(MAX_ROWS - 1);
            inputs.extend(keys.map(|key| {
                (
                    Intent::ListedKey(name.clone()),
                    base.with(name, &key.as_input_for(schema)),
                )
            }));
        }
        inputs.retain(|(_, input)| self.fits(input));
        inputs
    }

    /// Rows of which other things are true than of the one in `base`, such as one that is sold out or locked.
    pub fn rows_in_other_states(&self, base: &Input) -> Vec<(Intent, Input)> {
        let mut inputs = Vec::new();
        for (name, schema) in self.tool.parameters() {
            let mut seen = HashSet::new();
            let rows = self
                .list_around(base, name, schema)
                .into_iter()
                .filter(|row| seen.insert(&row.flags));
            let others = rows.skip(1).take(MAX_OTHER_STATES);
            inputs.extend(others.map(|row| {
                (
                    Intent::OtherValue(name.clone()),
                    base.with(name, &row.as_input_for(schema)),
                )
            }));
        }
        inputs.retain(|(_, input)| self.fits(input));
        inputs
    }

    /// The value that `base` has from a tool's list, and then the same field of the list's other rows.
    fn list_around(&self, base: &Input, name: &str, schema: &Value) -> Vec<&KnownValue> {
        if !enum_values(schema).is_empty() {
            return Vec::new();
        }
        let alike = self.known.like(&self.wanted(name, schema));
        let is_given = |known: &&KnownValue| {
            known.is_in_a_row()
                && known.source.is_some()
                && known.as_input_for(schema).values == base.values[name]
        };
        let Some(given) = alike.iter().copied().find(is_given) else {
            return Vec::new();
        };
        let siblings = alike.into_iter().filter(|known| {
            known.key == given.key && known.row_path.first() == given.row_path.first()
        });
        let mut seen = HashSet::new();
        [given]
            .into_iter()
            .chain(siblings)
            .filter(|known| seen.insert(&known.value.values))
            .collect()
    }

    /// A row by its name and one by its id, where a parameter takes both. They are other rows than the ordinary call's,
    /// which may have removed its own.
    pub fn other_ways_to_name(&self, name: &str, schema: &Value) -> Vec<(Intent, Input)> {
        if !self.wanted(name, schema).takes_id_or_name() {
            return Vec::new();
        }
        let ids: Vec<&KnownValue> = self
            .known
            .all()
            .iter()
            .filter(|known| known.is_id() && known.is_in_a_row())
            .collect();
        let name_of = |id: &&KnownValue| {
            self.known
                .names()
                .find(|known| known.row_path == id.row_path)
        };
        let names: Vec<&KnownValue> = ids.iter().filter_map(name_of).collect();
        let ways = [
            (Intent::ByName(name.into()), names.get(1).or(names.first())),
            (Intent::ById(name.into()), ids.get(2).or(ids.first())),
        ];
        ways.into_iter()
            .filter_map(|(intent, known)| Some((intent, known?.as_input_for(schema))))
            .collect()
    }
}

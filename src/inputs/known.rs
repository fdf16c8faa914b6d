//! The values that the site itself has shown. Invented ids only ever reach a tool's error path.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeSet, rc::Rc, sync::LazyLock};

use indexmap::{IndexMap, IndexSet};
use jiff::civil::Date;
use regex::Regex;
use serde_json::{Value, json};

use super::{
    input::{Input, Lookup, ToolCall},
    result_values::{ResultValue, middle_first, values_in},
};
use crate::{
    heuristics::{is_id_key, looks_random, words, words::Words},
    model::{
        CallRecord, Cell, FieldHint, PageHints, Tool, as_type_of, dates_in, is_a_time, result_view,
        strings_in, text,
    },
    secrets::{Secret, credentials_in, is_too_common},
};

/// A longer text is an article or a description, which no tool takes back as input. Its words may still be searched
/// for.
const LONGEST_VALUE: usize = 200;
/// The rows of a page whose values are kept. Every parameter is compared with every value, so a long table would be
/// slow.
const MAX_PAGE_ROWS: usize = 100;
const WEEKDAYS: Words = Words(
    "monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun today tomorrow",
);

/// One value, with what tells which parameter it could be for.
#[derive(Clone)]
pub struct KnownValue {
    /// The words of the key, field or attribute that held it.
    pub key: Vec<String>,
    /// The words of the keys above it, and of the tool that gave it.
    context: Vec<String>,
    /// The tool that gave it. A value from the page has none.
    pub source: Option<Rc<Tool>>,
    /// Its source, and then each row that it is inside, from the outside in. Values with the same path belong together.
    /// It is empty for a value that belongs to nothing.
    pub row_path: Vec<String>,
    /// What is true of its row.
    pub flags: Vec<String>,
    pub value: Input,
}

impl KnownValue {
    /// Whether it stands in the row with this path, or in one around that.
    pub fn belongs_to(&self, row_path: &[String]) -> bool {
        !self.row_path.is_empty() && row_path.starts_with(&self.row_path)
    }

    /// Whether it is one of several of its kind. A message or a heading is not.
    pub fn is_in_a_row(&self) -> bool {
        self.row_path.len() > 1
    }

    pub fn text(&self) -> Cow<'_, str> {
        result_view::as_text(&self.value.values)
    }

    fn is_name(&self) -> bool {
        self.value.values.is_string()
            && self
                .key
                .last()
                .is_none_or(|word| words::NAMES.contains(word))
    }
    pub fn is_id(&self) -> bool {
        self.key
            .last()
            .is_some_and(|word| words::IDS.contains(word))
    }
}

/// What is known in one state of a page, the latest first.
#[derive(Clone, Default)]
pub struct KnownValues {
    values: Vec<KnownValue>,

    pub fields: Vec<FieldHint>,
}

/// What a parameter's name and description say about the value that it wants.
pub struct WantedValue<'a> {
    pub tool: &'a Tool,
    pub name: &'a str,
    pub description: &'a str,
}

impl WantedValue<'_> {
    pub fn is_id(&self) -> bool {
        let opening: Vec<&str> = self.description.split_whitespace().take(5).collect();
        words::IDS.end(self.name) || words::Words("id ids identifier").occur_in(&opening.join(" "))
    }

    /// Whether only the site can have given such a value.
    pub fn needs_known(&self) -> bool {
        self.is_id() || words::Words("token cursor nonce handle").end(self.name)
    }

    /// Whether it takes the name of a thing as well as its id.
    pub fn takes_id_or_name(&self) -> bool {
        let wording = format!("{} {}", self.name, self.description);
        words::IDS.occur_in(&wording)
            && Words("name names title slug label nome nombre").occur_in(&wording)
    }
}

/// A parameter, split into words once, for comparing it with many values.
struct Query<'a> {
    description: &'a str,
    name: Vec<String>,
    hints: Vec<String>,
    is_id: bool,
}

impl<'a> Query<'a> {
    fn new(wanted: &WantedValue<'a>) -> Self {
        Self {
            description: wanted.description,
            name: words::stems(wanted.name),
            hints: words::stems(&format!("{} {}", wanted.tool.name, wanted.description)),
            is_id: wanted.is_id(),
        }
    }

    /// A score for how likely the value is meant for the parameter. A key of the same name or kind counts most, and
    /// then the words around it. Zero means that they have nothing in common.
    fn likeness(&self, known: &KnownValue) -> usize {
        let Self { name, hints, .. } = self;
        let shared = |left: &[String], right: &[String]| {
            left.iter()
                .filter(|word| {
                    word.len() > 2 && !words::READING.contains(word) && right.contains(word)
                })
                .count()
        };
        let is_named_source = known
            .source
            .as_ref()
            .is_some_and(|source| self.description.contains(&source.name));
        let is_handle = known
            .key
            .last()
            .is_some_and(|word| words::HANDLES.contains(word));
        let is_list_of_it = known
            .key
            .last()
            .is_some_and(|word| words::NAMES.contains(word))
            && shared(name, &known.context) > 0;
        let kinship = if self.is_id {
            6 * usize::from(known.is_id())
                + 2 * usize::from(known.key == *name)
                + usize::from(is_handle)
        } else {
            4 * usize::from(known.key.last() == name.last())
                + 2 * shared(name, &known.key)
                + 3 * usize::from(is_list_of_it)
                + usize::from(is_named_source && (known.is_id() || is_handle))
        };
        if kinship == 0 {
            return 0;
        }
        kinship
            + 3 * usize::from(is_named_source)
            + 3 * shared(name, &known.context).min(1)
            + shared(hints, &known.context).min(2)
            + 2 * usize::from(known.source.is_some())
    }
}

impl KnownValues {
    pub fn learn_from_page(&mut self, hints: &PageHints, secrets: &[Secret]) {
        let fields = hints.fields.iter().flat_map(|field| {
            field
                .values
                .iter()
                .map(|value| (field.names.join(" "), value))
        });
        let data = hints.data.iter().map(|(name, value)| (name.clone(), value));
        let loose = fields
            .chain(data)
            .map(|(name, value)| KnownValue::on_page(&name, json!(value), Vec::new()));
        let fetched = hints
            .fetched
            .iter()
            .enumerate()
            .flat_map(|(position, json)| fetched_values(position, json));
        let all = fetched.chain(cell_values(&hints.cells)).chain(loose);
        // An id that the page drew at random will differ in the next run, and no tool's answer has it to look up.
        self.learn(all.filter(|known| !looks_random(&known.text())), secrets);
        self.fields.splice(..0, hints.fields.iter().cloned());
    }

    pub fn learn_from_call(&mut self, call: &ToolCall, record: &CallRecord, secrets: &[Secret]) {
        let (source, acts) = (Rc::new(call.clone()), !record.was_a_read());
        let origin = [format!("{} {}", call.tool.name, call.input.values)];
        let known = |key: &str, parents: &str, rows: &[String], value: Input| KnownValue {
            key: words::stems(key),
            context: words::stems(&format!("{} {parents}", call.tool.name)),
            source: Some(call.tool.clone()),
            row_path: [&origin, rows].concat(),
            flags: Vec::new(),
            value,
        };
        let given = call
            .tool
            .parameters()
            .filter(|(name, _)| acts || call.tool.requires(name) && !words::SEARCHING.end(name))
            .filter_map(|(name, _)| Some(known(name, "", &[], call.input.part(name)?)));
        self.learn(given, secrets);
        let found = record.result().map(values_in).unwrap_or_default();
        self.learn(
            found.iter().map(|found| KnownValue {
                flags: found.flags.clone(),
                ..known(
                    &found.key,
                    &found.parents,
                    &found.rows,
                    value_of(found, &source, record),
                )
            }),
            secrets,
        );
    }

    /// Forgets what would have to be looked up with a reading tool that is gone, or whose answer may be out of date.
    pub fn forget_lookups(&mut self, is_stale: impl Fn(&Tool) -> bool) {
        self.values.retain(|known| {
            known.value.lookups.is_empty() || !known.source.as_deref().is_some_and(&is_stale)
        });
    }

    fn learn(&mut self, values: impl Iterator<Item = KnownValue>, secrets: &[Secret]) {
        // A value that is looked up is kept even if it is a secret, since a scenario stores only a reference to it.
        self.values.splice(
            ..0,
            values.filter(|known| {
                !known.value.lookups.is_empty() || is_usable(&known.value.values, secrets)
            }),
        );
    }

    /// Every value, long texts too.
    pub fn all(&self) -> &[KnownValue] {
        &self.values
    }

    /// Those that could be an input. What tools have told comes before what the page has.
    fn usable(&self) -> impl Iterator<Item = &KnownValue> {
        let usable = self
            .values
            .iter()
            .filter(|known| !known.value.lookups.is_empty() || known.text().len() <= LONGEST_VALUE);
        let told = usable.clone().filter(|known| known.source.is_some());
        told.chain(usable.filter(|known| known.source.is_none()))
    }

    /// The values that could be meant, the likeliest first.
    pub fn like(&self, wanted: &WantedValue) -> Vec<&KnownValue> {
        let query = Query::new(wanted);
        let rated = self.usable().map(|known| (query.likeness(known), known));
        let mut alike: Vec<(usize, &KnownValue)> =
            rated.filter(|(likeness, _)| *likeness > 0).collect();
        alike.sort_by_key(|(likeness, _)| Reverse(*likeness));
        alike.into_iter().map(|(_, known)| known).collect()
    }

    /// What people call the site's things.
    pub fn names(&self) -> impl Iterator<Item = &KnownValue> {
        self.usable()
            .filter(|known| known.is_name() && !known.row_path.is_empty())
    }

    /// Texts that stand in a row, for a parameter that nothing is named like.
    pub fn fallback_texts(&self) -> impl Iterator<Item = &KnownValue> {
        let others = self
            .usable()
            .filter(|known| known.is_in_a_row() && known.value.values.is_string());
        self.names().take(3).chain(others.take(3))
    }

    /// The days that the site's data has, in their order.
    pub fn dates(&self) -> Vec<Date> {
        let in_rows = self.usable().filter(|known| known.is_in_a_row());
        let dates: BTreeSet<Date> = in_rows.flat_map(|known| dates_in(&known.text())).collect();
        dates.into_iter().collect()
    }
}

impl KnownValue {
    fn on_page(name: &str, value: Value, row_path: Vec<String>) -> Self {
        Self {
            key: words::stems(name),
            context: words::stems(name),
            source: None,
            row_path,
            flags: Vec::new(),
            value: Input::literal(value),
        }
    }
}

/// The values of one response, apart from any that sign somebody in.
fn fetched_values(position: usize, json: &Value) -> Vec<KnownValue> {
    let credentials = credentials_in(json);
    let is_public =
        |found: &ResultValue| credentials.iter().all(|(_, secret)| found.value != *secret);
    let known = |found: ResultValue| KnownValue {
        context: words::stems(&found.parents),
        ..KnownValue::on_page(
            &found.key,
            found.value,
            [vec![format!("response {position}")], found.rows].concat(),
        )
    };
    values_in(json)
        .into_iter()
        .filter(is_public)
        .map(known)
        .collect()
}

/// The parts of each cell, such as the film, the day and the time of "Dune · Friday · 19:30". The rows in the middle of
/// the page come first.
fn cell_values(cells: &[Cell]) -> Vec<KnownValue> {
    static SEPARATOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" [-–—·•|@] |[,:;] | at | on |[()]").unwrap());
    let mut rows: IndexMap<&[usize], Vec<KnownValue>> = IndexMap::new();
    for cell in cells {
        let row_path: Vec<String> = ["page".into()]
            .into_iter()
            .chain(cell.rows.iter().map(usize::to_string))
            .collect();
        let row = rows.entry(&cell.rows).or_default();
        for part in SEPARATOR
            .split(&cell.text)
            .flat_map(split_off_clock)
            .filter(|part| !part.is_empty())
        {
            let has_name = row.iter().any(|known| known.key == ["name"]);
            let name = match part {
                _ if !cell.name.is_empty() => &cell.name,
                _ if !dates_in(part).is_empty() || WEEKDAYS.contains(&part.to_lowercase()) => {
                    "day date"
                }
                _ if is_a_time(part) => "time",
                _ if part.contains(char::is_alphabetic) && !has_name => "name",
                _ => "cell",
            };
            row.push(KnownValue::on_page(name, json!(part), row_path.clone()));
        }
    }
    let first: IndexSet<usize> = middle_first(rows.len())
        .chain(0..rows.len().min(MAX_PAGE_ROWS))
        .collect();
    first
        .into_iter()
        .flat_map(|position| rows[position].clone())
        .collect()
}

/// "Friday 19:30" is a day and a time.
fn split_off_clock(text: &str) -> Vec<&str> {
    let text = text.trim();
    match text.rsplit_once(' ') {
        Some((day, clock)) if clock.contains(':') && is_a_time(clock) => vec![day, clock],
        _ => vec![text],
    }
}

/// An id or a token comes with its lookup. Any other value is written out.
fn value_of(found: &ResultValue, source: &Rc<ToolCall>, record: &CallRecord) -> Input {
    let acts = !record.was_a_read();
    let text = result_view::as_text(&found.value);
    let is_handle = words::HANDLES.end(&found.key);
    if found.finder.is_null()
        || !(is_id_key(&found.key)
            || is_handle
            || looks_random(&text)
            || (acts && found.key == "number"))
    {
        return Input::literal(found.value.clone());
    }
    let name = variable_name(found, source, record);
    let is_single_use = acts && words::Words("token nonce key").end(&found.key);
    Input::looked_up(
        found.value.clone(),
        Lookup {
            name,
            source: source.clone(),
            finder: found.finder.clone(),
            is_single_use,
        },
    )
}

/// The name under which a value is saved, such as `curly_kale_id`: what its row is called, and then its key.
fn variable_name(found: &ResultValue, source: &ToolCall, record: &CallRecord) -> String {
    // A call that creates a row is given that row's name.
    let given = strings_in(&source.input.values)
        .into_iter()
        .find(|text| {
            !record.was_a_read() && text.starts_with(char::is_alphabetic) && !looks_random(text)
        })
        .map(String::from);
    let label = found
        .row_name
        .clone()
        .or(given)
        .unwrap_or_else(|| found.parents.trim_end_matches(&found.key).into());
    // A row with no name is told from the others by its position in the list.
    let position: String = match (&found.row_name, found.finder.as_str()) {
        (None, Some(path)) => path
            .matches(|letter: char| letter.is_ascii_digit())
            .collect(),
        _ => String::new(),
    };
    let parts: Vec<String> = text::slug(&label)
        .split('-')
        .filter(|part| !label.is_empty() && part.is_ascii())
        .take(4)
        .map(String::from)
        .chain(words::split(&found.key))
        .chain([position])
        .filter(|part| !part.is_empty())
        .collect();
    let name = parts.join("_");
    if name.is_ascii() && name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("id_{}", &text::checksum(&found.finder.to_string())[..4])
    }
}

/// What goes into a call also goes into a scenario file, where no secret may stand.
fn is_usable(value: &Value, secrets: &[Secret]) -> bool {
    let text = result_view::as_text(value);
    !text.is_empty()
        && !secrets
            .iter()
            .any(|secret| !is_too_common(secret) && text.contains(&secret.value))
}

impl KnownValue {
    /// The value, as a number if the schema wants one and as text if it wants that.
    pub fn as_input_for(&self, schema: &Value) -> Input {
        let values = as_type_of(schema, self.value.values.clone());
        if self.value.lookups.is_empty() {
            Input::literal(values)
        } else {
            Input {
                values,
                ..self.value.clone()
            }
        }
    }
}

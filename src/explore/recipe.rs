//! A way to make a tool succeed, from a fresh page.

use serde_json::json;

use super::{
    merit::{Merit, only_read},
    moves::Move,
    pool::Pool,
};
use crate::model::CallRecord;

/// So many reading calls are used to tell the page's state.
const MAX_READERS: usize = 2;

#[derive(Clone)]
pub struct Recipe {
    /// The calls that lead up to it.
    pub lead: Vec<Move>,
    pub call: Move,
    pub record: CallRecord,
    /// The names of the tools that the page has after the call.
    pub tools_after: Vec<String>,
    /// What the site has shown by the end of the lead.
    pub pool: Pool,
    /// The page can take the same call again: it has not been left, the tool is still there, and
    /// no person has to submit it.
    pub is_repeatable: bool,
    pub variations: Vec<Variation>,
}

/// The recipe's call with another input.
#[derive(Clone)]
pub struct Variation {
    /// The parameter that has another value. `None` is the call with no optional parameter.
    pub parameter: Option<String>,
    pub call: Move,
    /// How it fared after the variations before it.
    pub merit: Merit,
}

impl Recipe {
    /// Its lead, and then the call itself.
    pub fn moves(&self) -> Vec<Move> {
        self.lead.iter().chain([&self.call]).cloned().collect()
    }

    pub fn reads(&self) -> bool {
        only_read(&self.record)
    }

    /// Whether `calls` begin with this recipe's lead.
    pub fn can_follow(&self, calls: &[Move]) -> bool {
        let is_same = |(own, other): (&Move, &Move)| own.tool.name == other.tool.name;
        self.lead.len() <= calls.len() && self.lead.iter().zip(calls).all(is_same)
    }

    /// The calls that tell the state which this one has left.
    pub fn readers_among(&self, all: &[Self]) -> Vec<Move> {
        if self.reads() || self.record.effects.navigated() {
            return Vec::new();
        }
        let moves = self.moves();
        all.iter()
            .filter(|other| {
                other.reads() && other.is_repeatable && other.call.input.values == json!({})
            })
            .filter(|reader| {
                reader.can_follow(&moves) && self.tools_after.contains(&reader.call.tool.name)
            })
            .map(|reader| reader.call.clone())
            .take(MAX_READERS)
            .collect()
    }
}

//! Finds `order-dependent-read`: a reading tool whose answer depends on what was read before.

use serde_json::json;

use super::{
    explorer::Explorer,
    probed_tool::{ProbeResult, ProbedTool},
    script::ScriptAction,
    trial::Trial,
};
use crate::{
    inputs::{Intent, ToolCall},
    model::{CallRecord, Fallible, result_view, text},
    rules::ORDER_DEPENDENT_READ,
    trace::CallFacts,
};

/// Makes the calls of one reading tool in a given order.
struct Reader<'a> {
    explorer: &'a Explorer<'a>,
    probed: &'a ProbedTool,
}

/// The tool's calls are made again, the last one first. One that then answers otherwise is looked into.
pub async fn find_order_dependence(explorer: &Explorer<'_>, probed: &ProbedTool) -> Fallible {
    let cases = comparable_cases(probed);
    if cases.len() < 2 {
        return Ok(());
    }
    let reader = Reader { explorer, probed };
    let forwards: Vec<&ToolCall> = cases.iter().map(|case| &case.probe.call).collect();
    let backwards: Vec<&ToolCall> = forwards.iter().rev().copied().collect();
    let Some(answers) = reader.answers_to(&backwards).await? else {
        return Ok(());
    };
    let mut pairs = cases.iter().zip(answers.iter().rev());
    let Some(position) = pairs.position(|(case, again)| !answer_alike(&case.record, again)) else {
        return Ok(());
    };
    let call = forwards[position];
    let Some(alone) = reader.steady_answer(&[], call).await? else {
        return Ok(());
    };
    for earlier in [
        &forwards[..position],
        &backwards[..forwards.len() - 1 - position],
    ] {
        if reader.changes_answer(earlier, call, &alone).await? {
            reader.report(reader.fewest(earlier, call, &alone).await?, call, &alone);
            break;
        }
    }
    Ok(())
}

/// A parameter that is left out may be meant to keep its last value, so all these calls give the same ones.
fn comparable_cases(probed: &ProbedTool) -> Vec<&ProbeResult> {
    let names = |record: &CallRecord| {
        record
            .args
            .as_object()
            .map(|args| args.keys().cloned().collect::<Vec<_>>())
    };
    let is_reader = probed.base_call.record.was_a_read()
        && probed.base_call.is_repeatable()
        && probed.is_steady();
    if !is_reader {
        return Vec::new();
    }
    let is_comparable = |case: &&ProbeResult| {
        case.has_worked()
            && case.record.valid_input
            && case.probe.intent != Intent::Again
            && names(&case.record) == names(&probed.base_call.record)
    };
    probed.cases.iter().filter(is_comparable).collect()
}

fn answer_alike(first: &CallRecord, second: &CallRecord) -> bool {
    CallFacts::of(first).answers_like(&CallFacts::of(second))
}

impl Reader<'_> {
    fn actions(&self, calls: &[&ToolCall]) -> Vec<ScriptAction> {
        let calls = calls.iter().map(|call| ScriptAction::attempt(call));
        self.probed
            .state
            .setup
            .iter()
            .cloned()
            .chain(calls)
            .collect()
    }

    /// In a fresh context. `None` if they were not all made.
    async fn answers_to(&self, calls: &[&ToolCall]) -> Fallible<Option<Vec<CallRecord>>> {
        let trial = Trial::without_tool(self.actions(calls));
        let positions = self.probed.state.setup.len()..trial.actions.len();
        let result = self.explorer.try_one(&trial).await?;
        Ok(result.and_then(|result| {
            positions
                .map(|position| result.record(position).cloned())
                .collect()
        }))
    }

    /// What `call` answers after `earlier`, if two runs agree on it.
    async fn steady_answer(
        &self,
        earlier: &[&ToolCall],
        call: &ToolCall,
    ) -> Fallible<Option<CallRecord>> {
        let calls = [earlier, &[call]].concat();
        let run = async || {
            Fallible::Ok(
                self.answers_to(&calls)
                    .await?
                    .and_then(|mut answers| answers.pop()),
            )
        };
        let both = run().await?.zip(run().await?);
        Ok(both
            .filter(|(first, second)| !first.was_refused() && answer_alike(first, second))
            .map(|(first, _)| first))
    }

    async fn changes_answer(
        &self,
        earlier: &[&ToolCall],
        call: &ToolCall,
        alone: &CallRecord,
    ) -> Fallible<bool> {
        Ok(!earlier.is_empty()
            && self
                .steady_answer(earlier, call)
                .await?
                .is_some_and(|after| !answer_alike(alone, &after)))
    }

    /// Halves the earlier calls, for as long as one half is enough.
    async fn fewest<'c>(
        &self,
        mut earlier: &'c [&'c ToolCall],
        call: &ToolCall,
        alone: &CallRecord,
    ) -> Fallible<&'c [&'c ToolCall]> {
        while earlier.len() > 1 {
            let (first, second) = earlier.split_at(earlier.len() / 2);
            earlier = if self.changes_answer(first, call, alone).await? {
                first
            } else if self.changes_answer(second, call, alone).await? {
                second
            } else {
                break;
            };
        }
        Ok(earlier)
    }

    fn report(&self, earlier: &[&ToolCall], call: &ToolCall, alone: &CallRecord) {
        let (name, url) = (&call.tool.name, &self.probed.state.page.url);
        let before = text::list(earlier.iter().map(|call| call.input.values.to_string()));
        let message = format!(
            "`{name}` gives another answer to {} once it has been called with {before}",
            call.input.values
        );
        let check = ScriptAction::call(
            call,
            json!({"result": {"$eq": alone.result().map(result_view::main_view)}}),
        );
        let actions = [
            self.actions(earlier),
            vec![check.because("It should answer as it does on a newly opened page.")],
        ]
        .concat();
        self.explorer.report(
            ORDER_DEPENDENT_READ
                .finding_on_page(url, message)
                .of_tool(name),
            &actions,
        );
    }
}

//! Finds out how each tool can be made to succeed: with which input, and after which other calls.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    explorer::{Explorer, Trial},
    inputs::InputMaker,
    merit::{Merit, merit, only_read},
    moves::Move,
    pool::Pool,
    recipe::Recipe,
};
use crate::{
    model::{CallRecord, Fallible, Tool, ToolKind, text, words},
    run::RunResult,
    secrets::{Scrub, Scrubber},
};

/// A tool may need a call that needs another. So long may such a chain be.
const MAX_ROUNDS: usize = 4;
/// After so many different leads a tool is given up on.
const MAX_LEADS: usize = 4;

/// A state of the page that calls have led to.
#[derive(Clone)]
struct Situation {
    lead: Vec<Move>,
    pool: Pool,
    tools: Vec<Tool>,
}

/// All that is known about one tool.
pub struct Lore {
    pub tool: Tool,
    pub recipe: Option<Recipe>,
    /// The position of the situation in which the recipe was found.
    situation: usize,
    /// Why its last try did not succeed.
    pub obstacle: Option<String>,
    /// More tries would teach nothing: it works, it hangs, or the harness blocks it.
    is_settled: bool,
    /// Each try so far, as the position of its situation and its input.
    tried: Vec<(usize, Value)>,
}

pub struct Discovery<'a> {
    explorer: &'a Explorer<'a>,
    /// The first is the fresh page.
    situations: Vec<Situation>,
    pub tools: IndexMap<String, Lore>,
}

/// Some inputs for one tool in one situation.
struct Attempt {
    situation: usize,
    moves: Vec<Move>,
}

impl<'a> Discovery<'a> {
    pub async fn run(explorer: &'a Explorer<'a>, fresh: &RunResult) -> Fallible<Self> {
        let mut discovery = Self {
            explorer,
            situations: Vec::new(),
            tools: IndexMap::new(),
        };
        let mut pool = Pool::default();
        pool.learn_from_page(&fresh.final_page.hints, &fresh.secrets);
        discovery.add_situation(Situation {
            lead: Vec::new(),
            pool,
            tools: fresh.outcome.tools.clone(),
        });
        // Tools that read go first, since they tell the ids that the others need.
        discovery
            .round(|tool| tool.only_reads() || tool.is_named_as_reader())
            .await?;
        for _ in 0..2 * MAX_ROUNDS {
            if !discovery.round(|_| true).await? {
                break;
            }
        }
        // A situation's pool goes on growing with what the reading tools tell there.
        for lore in discovery.tools.values_mut() {
            if let Some(recipe) = &mut lore.recipe {
                recipe.pool = discovery.situations[lore.situation].pool.clone();
            }
        }
        Ok(discovery)
    }

    fn add_situation(&mut self, situation: Situation) {
        // A call may lead to a page whose tools have been explored already.
        let is_new = |tool: &&Tool| {
            situation.lead.is_empty() || !self.explorer.expedition.has_explored(tool)
        };
        for tool in situation.tools.iter().filter(is_new) {
            let lore = || Lore {
                tool: tool.clone(),
                recipe: None,
                situation: 0,
                obstacle: None,
                is_settled: false,
                tried: Vec::new(),
            };
            self.tools.entry(tool.name.clone()).or_insert_with(lore);
        }
        self.situations.push(situation);
    }

    /// Gives each tool that is not settled its next tries. Returns whether there were any.
    async fn round(&mut self, is_wanted: impl Fn(&Tool) -> bool) -> Fallible<bool> {
        let options = self.explorer.expedition.options;
        let open = self.tools.values().filter(|lore| {
            !lore.is_settled && is_wanted(&lore.tool) && options.objection_to(&lore.tool).is_none()
        });
        let attempts: Vec<Attempt> = open.filter_map(|lore| self.next_attempt(lore)).collect();
        let trial = |attempt: &Attempt| {
            Trial::of_attempts(
                &self.situations[attempt.situation].lead,
                &attempt.moves,
                attempt.moves[0].tool.kind.is_form(),
            )
        };
        let results = self
            .explorer
            .try_all(&attempts.iter().map(trial).collect::<Vec<_>>())
            .await?;
        for (attempt, result) in attempts.iter().zip(&results) {
            let tried = attempt
                .moves
                .iter()
                .map(|call| (attempt.situation, call.input.values.clone()));
            self.tools[&attempt.moves[0].tool.name].tried.extend(tried);
            result.iter().for_each(|result| self.learn(attempt, result));
        }
        Ok(!attempts.is_empty())
    }

    /// The first try in a situation is one call, since it mostly works. The second has all the
    /// other inputs.
    fn next_attempt(&self, lore: &Lore) -> Option<Attempt> {
        let offers = |situation: &Situation| {
            situation
                .tools
                .iter()
                .any(|tool| tool.name == lore.tool.name)
                && situation
                    .lead
                    .iter()
                    .all(|call| call.tool.name != lore.tool.name)
        };
        let mut places: Vec<usize> = (0..self.situations.len())
            .filter(|place| offers(&self.situations[*place]))
            .collect();
        places.sort_by_key(|place| {
            (
                *place > 0,
                std::cmp::Reverse(kinship(&self.situations[*place], &lore.tool)),
            )
        });
        places.into_iter().take(1 + MAX_LEADS).find_map(|place| {
            let Situation { pool, tools, .. } = &self.situations[place];
            let tool = tools.iter().find(|tool| tool.name == lore.tool.name)?;
            let tries = lore
                .tried
                .iter()
                .filter(|(tried, _)| *tried == place)
                .count();
            let mut inputs = InputMaker {
                tool,
                pool,
                inventor: &self.explorer.inventor,
            }
            .candidates();
            inputs.retain(|input| !lore.tried.contains(&(place, input.values.clone())));
            inputs.truncate(match (place, tries) {
                (0, 0) => 1,
                (_, 0 | 1) => usize::MAX,
                _ => 0,
            });
            let moves: Vec<Move> = inputs
                .into_iter()
                .map(|input| Move {
                    tool: tool.clone(),
                    input,
                    submitter: pool.submitters.get(&tool.name).cloned(),
                })
                .collect();
            (!moves.is_empty()).then_some(Attempt {
                situation: place,
                moves,
            })
        })
    }

    fn learn(&mut self, attempt: &Attempt, result: &RunResult) {
        let (situation, name) = (
            self.situations[attempt.situation].clone(),
            &attempt.moves[0].tool.name,
        );
        let records = result
            .calls
            .iter()
            .filter(|record| record.tool.name == *name);
        let best = attempt
            .moves
            .iter()
            .zip(records)
            .min_by_key(|(_, record)| std::cmp::Reverse(merit(record)));
        let lore = &mut self.tools[name];
        let Some((call, record)) = best else {
            lore.obstacle = result
                .outcome
                .failure
                .as_ref()
                .map(|failure| failure.message.clone());
            return;
        };
        let is_stuck =
            record.effects.was_blocked() || result.calls.iter().any(|record| record.timed_out);
        lore.is_settled = is_stuck || merit(record) == Merit::Worked;
        if merit(record) == Merit::Refused || record.effects.was_blocked() {
            lore.obstacle = Some(obstacle(record, result));
            return;
        }
        if lore
            .recipe
            .as_ref()
            .is_some_and(|known| merit(&known.record) >= merit(record))
        {
            return;
        }
        let tools_after = result.outcome.tools.iter().map(|tool| tool.name.clone());
        let recipe = Recipe {
            lead: situation.lead.clone(),
            call: call.clone(),
            record: record.clone(),
            tools_after: tools_after.collect(),
            pool: Pool::default(),
            is_repeatable: is_repeatable(record),
            variations: Vec::new(),
        };
        lore.situation = attempt.situation;
        let lead = lore.recipe.insert(recipe).moves();
        self.build_on(situation, lead, record, result);
    }

    /// Makes what a successful call told or did available to the tries that follow. `lead` ends
    /// with that call.
    fn build_on(
        &mut self,
        situation: Situation,
        lead: Vec<Move>,
        record: &CallRecord,
        result: &RunResult,
    ) {
        let call = &lead[lead.len() - 1];
        if only_read(record) && record.effects.tools_added.is_empty() {
            // What it told holds wherever its own lead has been taken.
            let follows = |other: &&mut Situation| {
                situation.lead.is_empty()
                    || other
                        .lead
                        .iter()
                        .map(|call| &call.tool.name)
                        .eq(situation.lead.iter().map(|call| &call.tool.name))
            };
            self.situations
                .iter_mut()
                .filter(follows)
                .for_each(|other| other.pool.learn_from_call(call, record, &result.secrets));
        } else if lead.len() < MAX_ROUNDS {
            let mut pool = situation.pool;
            pool.learn_from_page(&result.final_page.hints, &result.secrets);
            pool.learn_from_call(call, record, &result.secrets);
            self.add_situation(Situation {
                lead,
                pool,
                tools: result.outcome.tools.clone(),
            });
        }
    }
}

/// What a person's submit brings up, such as a modal dialog, may be in the way of the next one.
fn is_repeatable(CallRecord { tool, effects, .. }: &CallRecord) -> bool {
    let is_gone =
        |name: &String| effects.tools_removed.contains(name) && !effects.tools_added.contains(name);
    tool.kind != ToolKind::Form
        && !effects.navigated()
        && !is_gone(&tool.name)
        && !is_gone(&tool.agent.name)
}

/// How likely the calls that led to a situation are to have made what this tool works on.
fn kinship(situation: &Situation, tool: &Tool) -> usize {
    let Some(last) = situation.lead.last() else {
        return 0;
    };
    let (own, theirs) = (words::split(&tool.name), words::split(&last.tool.name));
    let creates = theirs.iter().any(|word| {
        [
            "add", "create", "new", "start", "book", "open", "search", "login", "sign",
        ]
        .contains(&word.as_str())
    });
    let shared = theirs
        .iter()
        .filter(|word| {
            own.iter()
                .any(|own| own.trim_end_matches('s') == word.trim_end_matches('s'))
        })
        .count();
    2 * usize::from(creates) + shared
}

fn obstacle(record: &CallRecord, run: &RunResult) -> String {
    let blocked = record
        .effects
        .requests
        .iter()
        .find(|request| request.blocked);
    let mut reason = match (blocked, record.error(), record.result()) {
        (Some(request), ..) => format!(
            "the harness blocked {} {}, so the call was not judged; --allow-host lets it through",
            request.method, request.url
        ),
        (_, Some(error), _) => format!("with {} it failed: {error}", record.args),
        (.., Some(result)) => format!("with {} it answered {result}", record.args),
        _ => run
            .outcome
            .failure
            .as_ref()
            .map_or("it gave no answer".into(), |failure| {
                failure.message.clone()
            }),
    };
    reason.scrub(&Scrubber::of_secrets(&run.secrets));
    text::shorten(&reason, 300)
}

//! `explore`: calls a page's tools with input of its own making, and finds those that do not work.
//!
//! # The search
//!
//! A *trial* is a drafted scenario that runs in a fresh browser context. A *state* is a page after
//! some calls, with the tools and the values that it shows there.
//!
//! 1. `discovery` looks for one call of each tool that works, on all pages together. Tools that read
//!    go first, since they tell the ids that others need. Tools that create come next, and `sample_rows`
//!    repeats them where a list is too short to have a middle. Every call that acts leaves a new
//!    state, in which the tools that failed so far are tried again.
//! 2. `probes` varies each tool's call, and bends it into calls that should be refused. `next_probes` says
//!    which: the code that a call reached (`code`) gives further values, and a parameter that has made no
//!    difference gets more tries, also on the way to `later_pages`.
//! 3. `sequences`, `other_pages`, `follow_ups`, `navigation` and `shared_ids` make the trials that need more than
//!    one tool or page. `checks`, `order` and `overlap` make those that one rule needs.
//! 4. The rules judge every trial. `confirm` repeats each finding in a fresh context, and removes
//!    calls for as long as it still shows.
//!
//! # Invariants
//!
//! - No tool is called that `Consent::objection_to` objects to, and every step has a guard on
//!   where it may write.
//! - What is tried is what gets written: `script` makes both from the same actions.
//! - Trials are planned and paid for before any of them runs, so their speed has no say in which are
//!   made, unless `--max-time` ends the search.

mod budget;
mod checks;
mod code;
mod confirm;
mod discovered_tool;
mod discovery;
mod exploration;
mod explorer;
mod follow_ups;
mod later_pages;
mod navigation;
mod next_probes;
mod options;
mod order;
mod other_pages;
mod overlap;
mod page;
mod probed_tool;
mod probes;
mod rights;
mod roles;
mod sample_rows;
mod script;
mod sequences;
mod shared_ids;
mod state;
mod trial;

pub use self::{
    code::{Branch, SourceMaps},
    exploration::{Exploration, Focus, examples_entry, examples_hint},
    explorer::Explorer,
    options::ExploreOptions,
    page::{SitePage, errors_of_load, page_groups},
    probed_tool::{ProbeResult, ProbedTool, proof_among},
    roles::{PersonaView, RoleTrial, explore_as_each, persona_views, role_table, try_roles},
    script::{CallAction, ScriptAction, steps_of},
    sequences::Sequence,
    state::BaseCall,
    trial::{Trial, TrialResult},
};

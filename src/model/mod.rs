//! The vocabulary that every other module shares. Nothing here does I/O.

mod call;

mod causes;
mod change;
mod code;
mod coverage;
mod effects;
mod event;
mod failure;
mod finding;
mod grouping;
mod json;
mod keys;
mod mode;
mod notes;
mod observation;
mod outcome;

mod report;
mod request;
mod result_path;
pub mod result_view;
mod schema;
mod site;
mod storage;
mod survey;
pub mod text;
mod times;
mod tool;
mod tree;
mod verdict;

pub use self::{
    call::{Answer, CallEnd, CallRecord},
    causes::Causes,
    change::{Change, Delta, Fact, FactKind, PageContents, PlaceName, RowList},
    code::{CodeTrace, FunctionRun, ScriptSource},
    coverage::{CodeCoverage, Right, Role, SourceLine, ToolCoverage, enum_values, merge_coverage},
    effects::{Effects, PageActivity, PageEvent},
    event::{Event, EventSink, Progress},
    failure::{Failure, FailureDetails, FailureKind, Fallible, FileLine, exit},
    finding::{Finding, RuleSetting, Severity},
    grouping::{advice_note, group_by_cause},
    json::{fields_in, items_of, parse_deep, parse_foreign, replace_lone_surrogates, strings_in},
    keys::Keystroke,
    mode::{Api, BridgeKind, Mode, PathKind},
    notes::{Note, Registration, ScriptLine, Signal},
    observation::{Blocker, Document, Observation, PageError},
    outcome::{
        AgentOutcome, Evidence, RunOutcome, SnapshotOutcome, SnapshotState, Status, StepOutcome,
        StepOutput, Viewer, Visibility,
    },
    report::{
        Mutant, MutantKind, MutantStatus, REPORT_FORMAT, Report, Shard, Suggestion, Thresholds,
    },
    request::Request,
    result_path::{ResultPath, escape_for_path, path_step},
    schema::{as_type_of, compile_schema, schema_violations},
    site::{
        Folder, MAIN_SITE, SiteSource, SiteSources, SiteUrls, is_allowed_host, is_loopback,
        is_on_site, site_root, web_url,
    },
    storage::{Cookie, NameValue, OriginStorage, StorageState},
    survey::{
        Cell, Control, Field, FieldHint, Form, Link, MetaToken, PageHints, StorageChange, Survey,
    },
    times::{DAY, Time, TimeReading, dates_in, is_a_time, times_in, without_times},
    tool::{
        AgentView, ContractChange, Frame, Hints, MAX_TOOLS_PER_PAGE, Tool, ToolKind,
        present_to_agent,
    },
    tree::{ARIA_ROLES, Node},
    verdict::Verdict,
};

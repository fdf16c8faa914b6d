//! Why tools do not reach the browser.

use indexmap::IndexMap;

use super::{
    removed_api::removed_api_in,
    rule::{Check, DocumentView, Rule},
};
use crate::model::{
    Blocker, Document, Finding, Observation, Registration, Severity, Signal, text, web_url,
};

pub static REGISTRATION_REJECTED: Rule = Rule {
    id: "registration-rejected",
    level: Severity::Error,
    summary: "The browser rejected a registration",
    help: "give `registerTool` a valid tool, once",
    checks: &[Check::Document(rejections)],
};

fn rejected(document: &Document, registration: &Registration, error: &str) -> Finding {
    // The browser's wording changes between releases, so the cause is read from the registration.
    let has_twin = document.notes.registrations.iter().any(|other| {
        other.name == registration.name && other.id < registration.id && other.error.is_none()
    });
    let is_valid_name = (1..=128).contains(&registration.name.len())
        && registration
            .name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
    let is_malformed = error.starts_with("TypeError");
    let help = match error {
        _ if error.starts_with("the browser keeps") => {
            "look at the Issues panel of DevTools for what the browser objects to"
        }
        _ if error.contains("Duplicate") || (has_twin && !is_malformed) => {
            "register it once, or pass `{ signal }` and abort it before registering again; the \
             first handler is the one that stays"
        }
        _ if !is_valid_name && !is_malformed => "use 1 to 128 letters, digits, `_`, `.` or `-`",
        _ if !registration.exposed_to.is_empty() && !is_malformed => {
            "list only secure origins in `exposedTo`; `*` is not allowed"
        }
        _ => {
            "give `registerTool` a `name`, a `description`, an `execute` function, and an \
             `inputSchema` that is plain JSON"
        }
    };
    REGISTRATION_REJECTED.finding_with(
        document,
        format!("registerTool rejected `{}`: {error}", registration.name),
        help,
    )
}

pub static BLOCKED_BY_POLICY: Rule = Rule {
    id: "blocked-by-policy",
    level: Severity::Error,
    summary: "A frame is not allowed to offer tools",
    help: "allow `tools` in this frame",
    checks: &[Check::Document(|view| {
        Vec::from_iter(policy_block(view.document))
    })],
};

pub fn policy_block(document: &Document) -> Option<Finding> {
    let survey = document.survey.as_ref()?;
    let attempt = document
        .notes
        .registrations
        .iter()
        .find(|registration| registration.rejection().is_some());
    let looked = document
        .notes
        .missing
        .iter()
        .find(|usage| usage.what == "document.modelContext");
    if attempt.is_none() && looked.is_none() && survey.forms.is_empty() {
        return None;
    }
    let (message, help) = match (&document.blocker, &survey.refusal) {
        _ if !survey.secure => (
            "this is not a secure context, so it has no `document.modelContext`".into(),
            "serve it, and every page that embeds it, over https",
        ),
        (_, None) => return None,
        (Some(Blocker::Header { url }), _) => (
            format!(
                "the `Permissions-Policy` header{} turns `tools` off",
                if *url == document.frame.url {
                    String::new()
                } else {
                    format!(" of {url}")
                }
            ),
            "remove `tools=()` from the header, or list the origins that may offer tools: `tools=(self \"https://widget.example\")`",
        ),
        (Some(Blocker::FrameAttribute { url }), _) => (
            format!("the <iframe> that holds {url} has no allow=\"tools\""),
            "add allow=\"tools\" to that <iframe>, and to every <iframe> around it",
        ),
        _ if !survey.origin_keyed => (
            "the `Origin-Agent-Cluster: ?0` header takes the page out of origin keying, \
             which WebMCP requires"
                .into(),
            "remove the header, and stop relying on `document.domain`",
        ),
        (None, Some(refusal)) => (
            format!("the browser refuses tools in this frame: {refusal}"),
            "check the frame's `sandbox` and `allow` attributes, and the `Permissions-Policy` header",
        ),
    };
    let stack = attempt
        .map(|attempt| &attempt.stack)
        .or(looked.map(|usage| &usage.stack));
    Some(
        BLOCKED_BY_POLICY
            .finding_with(document, message, help)
            .at(stack.map_or(&[], Vec::as_slice)),
    )
}

pub static POLYFILL_SHADOWS_NATIVE: Rule = Rule {
    id: "polyfill-shadows-native",
    level: Severity::Error,
    summary: "A polyfill hides tools from the browser",
    help: "install the polyfill only when `document.modelContext` is missing",
    checks: &[Check::Document(|view| {
        Vec::from_iter(shadowed(view.document, view.observation))
    })],
};

fn shadowed(document: &Document, observation: &Observation) -> Option<Finding> {
    let survey = document
        .survey
        .as_ref()
        .filter(|survey| survey.native && survey.refusal.is_none())?;
    // A wrapper may list a tool a moment before, or after, the browser has it.
    let is_native = |name: &String| {
        observation
            .documents
            .iter()
            .any(|other| other.visit == document.visit && other.tools.contains_key(name))
    };
    let names: Vec<String> = survey
        .polyfilled
        .iter()
        .filter(|tool| !is_native(&tool.name))
        .map(|tool| format!("`{}`", tool.name))
        .collect();
    let message = format!(
        "the page's own `modelContext` lists {}, which the browser and its agents cannot see",
        text::list(&names)
    );
    let help = "install the polyfill only when `document.modelContext` is missing; a test for \
                `navigator.modelContext` always fails now";
    let stack = document
        .notes
        .missing
        .first()
        .map_or(&[][..], |usage| &usage.stack);
    (!names.is_empty()).then(|| {
        POLYFILL_SHADOWS_NATIVE
            .finding_with(document, message, help)
            .at(stack)
    })
}

pub static DEAD_LISTENER: Rule = Rule {
    id: "dead-listener",
    level: Severity::Warning,
    summary: "A tool event is listened for where it never fires",
    help: "listen on `document.modelContext`",
    checks: &[Check::Document(|view| dead_listeners(view.document))],
};

fn dead_listeners(document: &Document) -> Vec<Finding> {
    let listeners = &document.notes.listeners;
    let dead = listeners.iter().filter_map(|listener| {
        let (target, event) = listener.what.split_once(' ')?;
        let message = format!("`{event}` is listened for on {target}, where it never fires");
        let help = format!("use `document.modelContext?.addEventListener('{event}', …)`");
        let is_heard = listeners
            .iter()
            .any(|other| other.what == format!("modelContext {event}"));
        (!is_heard).then(|| {
            DEAD_LISTENER
                .finding_with(document, message, help)
                .at(&listener.stack)
        })
    });
    dead.collect()
}

pub static LATE_REGISTRATION: Rule = Rule {
    id: "late-registration",
    level: Severity::Warning,
    summary: "The first tool comes late",
    help: "register tools as the page starts",
    checks: &[Check::Page(late)],
};

fn late(observation: &Observation) -> Vec<Finding> {
    let firsts = observation
        .documents
        .chunk_by(|left, right| left.visit == right.visit)
        .filter_map(|documents| {
            documents
                .iter()
                .filter(|document| document.first_tool_after.is_some())
                .min_by_key(|document| document.first_tool_after)
        });
    let late = firsts
        .filter(|document| {
            document.first_tool_is_late
                && !document.notes.signals.contains(&Signal::AnnouncedLateTools)
        })
        .map(|document| {
            let help = "register tools as the page starts, and wait for data inside `execute`; an \
                        agent may list them only once";
            let found = LATE_REGISTRATION.finding_with(
                document,
                "the first tool comes more than a second after the page has loaded",
                help,
            );
            found.at(document
                .notes
                .registrations
                .first()
                .map_or(&[], |first| &first.stack))
        });
    late.collect()
}

pub static REGISTRATION_CHURN: Rule = Rule {
    id: "registration-churn",
    level: Severity::Warning,
    summary: "Tools are removed and registered again and again",
    help: "register each tool once, and let `execute` read the current state, as through a ref; a \
           call that comes in between finds no tool",
    checks: &[Check::Document(|view| Vec::from_iter(churn(view.document)))],
};

/// A page that starts up registers a tool a few times in quick succession, and then stops.
fn churn(document: &Document) -> Option<Finding> {
    const ROUNDS: usize = 4;
    const PAUSE_MS: f64 = 100.0;
    let mut rounds: IndexMap<&str, Vec<&Registration>> = IndexMap::new();
    for registration in document.notes.registrations.iter().filter(|registration| {
        registration.rejection().is_none() && registration.unprompted_at.is_some()
    }) {
        let earlier = rounds.entry(&registration.name).or_default();
        if earlier.last().is_none_or(|last| {
            registration.unprompted_at > last.unprompted_at.map(|at| at + PAUSE_MS)
        }) {
            earlier.push(registration);
        }
    }
    rounds.retain(|_, rounds| rounds.len() >= ROUNDS);
    let (name, first) = rounds.first()?;
    let message = format!(
        "{} removed and registered again and again, with no call and no click",
        text::list(rounds.keys().map(|name| format!("`{name}`")))
            + if rounds.len() > 1 { " are" } else { " is" }
    );
    Some(
        REGISTRATION_CHURN
            .finding(document, message)
            .of_tool(name)
            .at(&first[0].stack),
    )
}

pub static LOGIN_REQUIRED: Rule = Rule {
    id: "login-required",
    level: Severity::Error,
    summary: "The target sent the browser to a sign-in page",
    help: "say in the config how to sign in, under `personas`",
    checks: &[],
};

/// For a page that has no tool, and asks for a password.
pub fn login_required(observation: &Observation, persona: Option<&str>) -> Option<Finding> {
    let top = observation.top()?;
    let path = web_url(&top.frame.url)?.path().to_owned();
    let steps = format!(
        "[{{ open: {} }}, {{ fill: {{ label: Email, value: \"…\" }} }}, {{ fill: {{ label: \
         Password, value: \"{{{{env.PASSWORD}}}}\" }} }}, {{ click: {{ role: button, name: Sign \
         in }} }}]",
        text::quoted(&path)
    );
    let help = format!(
        "put this in webmcp-kit.yaml, with the page's own labels: personas: {{ {}: {{ setup: \
         {steps} }} }}",
        persona.unwrap_or("user")
    );
    Some(LOGIN_REQUIRED.finding_with(
        top,
        format!("the browser ended on a sign-in page, {path}, which has no tool"),
        help,
    ))
}

pub static NO_TOOLS: Rule = Rule {
    id: "no-tools",
    level: Severity::Error,
    summary: "The site offers no tool",
    help: "call `document.modelContext.registerTool`, or give a form `toolname`",
    checks: &[],
};

/// Only worth raising if no other error says why.
pub fn no_tools(observation: &Observation) -> Option<Finding> {
    if observation.documents.iter().any(Document::had_tools) {
        return None;
    }
    let top = observation.top()?;
    let replaced = observation.documents.iter().any(|document| {
        document
            .survey
            .as_ref()
            .is_some_and(|survey| survey.replaced)
    });
    Some(match observation.errors().next() {
        Some((_, error)) => {
            let message = format!(
                "no tool was registered, and a script threw: {}",
                error.message
            );
            NO_TOOLS
                .finding_with(
                    top,
                    message,
                    "fix that error first; it may have stopped the registration",
                )
                .at(&error.stack)
        }
        None if replaced => NO_TOOLS.finding_with(
            top,
            "no tool reached the browser, and the page replaces `modelContext`",
            "install a polyfill only when `document.modelContext` is missing",
        ),
        None => {
            let help = "call `document.modelContext.registerTool`, or give a <form> `toolname` \
                        and `tooldescription`; tools that come later need --wait, those on other \
                        pages --crawl, and those behind a login the config";
            NO_TOOLS.finding_with(top, "no tool was registered", help)
        }
    })
}

fn rejections(&DocumentView { document, .. }: &DocumentView) -> Vec<Finding> {
    if policy_block(document).is_some() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for registration in &document.notes.registrations {
        if let Some(error) = registration
            .rejection()
            .filter(|error| removed_api_in(error, document).is_none())
        {
            findings.push(
                rejected(document, registration, error)
                    .of_tool(&registration.name)
                    .at(&registration.stack),
            );
        }
    }
    findings
}

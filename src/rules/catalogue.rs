use crate::model::Severity::{self, Error, Warning};

pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
}

const fn rule(id: &'static str, severity: Severity, summary: &'static str) -> Rule {
    Rule { id, severity, summary }
}

pub const CATALOGUE: [Rule; 29] = [
    rule("no-tools", Error, "The site offers no tool"),
    rule("removed-api", Error, "The page depends on a part of the API that is gone"),
    rule("registration-rejected", Error, "The browser rejected a registration"),
    rule("blocked-by-policy", Error, "A frame is not allowed to offer tools"),
    rule("polyfill-shadows-native", Error, "A polyfill hides tools from the browser"),
    rule("form-not-registered", Error, "A form did not become a tool"),
    rule("schema-invalid", Error, "An input schema is not valid"),
    rule("fallback-throws", Error, "The page throws where there is no WebMCP"),
    rule("origin-trial", Error, "No origin trial token is usable"),
    rule("fallback-no-controls", Warning, "People cannot do what the tools do"),
    rule("ignored-key", Warning, "The browser drops a key of a registration"),
    rule("late-registration", Warning, "The first tool comes late"),
    rule("dead-listener", Warning, "A tool event is listened for where it never fires"),
    rule("form-field", Warning, "A form field will surprise an agent"),
    rule("autosubmit-sensitive", Warning, "A form submits a secret with no person's review"),
    rule("description", Warning, "A description tells an agent nothing"),
    rule("length-budget", Warning, "A name or description is too long"),
    rule("too-many-tools", Warning, "The page has too many tools"),
    rule("name-collision", Warning, "Two tools reach an agent under one name"),
    rule("annotations", Warning, "A tool's hints do not fit it"),
    rule("injection-text", Warning, "A tool's text looks like an order to the agent"),
    rule("third-party-tool", Warning, "Another origin adds a tool to the page"),
    rule("call-failed", Error, "A read-only tool fails on valid input"),
    rule("read-only-writes", Warning, "A read-only tool changes something"),
    rule("accepts-invalid-input", Warning, "A tool accepts input that its schema forbids"),
    rule("result-empty", Warning, "A tool returns nothing"),
    rule("result-lost", Warning, "A navigation replaced a tool's result"),
    rule("result-too-large", Warning, "A result is too long"),
    rule("error-as-success", Warning, "A failure is reported as a success"),
];

pub fn find(id: &str) -> Option<&'static Rule> {
    CATALOGUE.iter().find(|rule| rule.id == id)
}

//! The rules about declarative forms.

use super::{
    registration::policy_block,
    rule::{Check, DocumentView, Rule},
};
use crate::model::{Document, Field, Finding, Form, Severity, text::quoted};

pub static FORM_NOT_REGISTERED: Rule = Rule {
    id: "form-not-registered",
    level: Severity::Error,
    summary: "A form did not become a tool",
    help: "give the form a valid `toolname` of its own, and a `tooldescription`",
    checks: &[Check::Document(|view| of_rule(&FORM_NOT_REGISTERED, view))],
};

pub static FORM_FIELD: Rule = Rule {
    id: "form-field",
    level: Severity::Warning,
    summary: "A form field will surprise an agent",
    help: "name and describe each field that an agent is asked to fill",
    checks: &[Check::Document(|view| of_rule(&FORM_FIELD, view))],
};

pub static AUTOSUBMIT_SENSITIVE: Rule = Rule {
    id: "autosubmit-sensitive",
    level: Severity::Warning,
    summary: "A form submits a secret with no person's review",
    help: "remove `toolautosubmit`, so that a person reviews the form",
    checks: &[Check::Document(|view| of_rule(&AUTOSUBMIT_SENSITIVE, view))],
};

/// The three rules share one walk over the forms, since a form that is no tool has no fields to
/// judge.
fn of_rule(rule: &Rule, view: &DocumentView) -> Vec<Finding> {
    judge_forms(view.document)
        .into_iter()
        .filter(|finding| rule.raised(finding))
        .collect()
}

fn judge_forms(document: &Document) -> Vec<Finding> {
    let Some(survey) = document
        .survey
        .as_ref()
        .filter(|survey| survey.native && policy_block(document).is_none())
    else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    let scripted = document.notes.accepted();
    for (index, form) in survey.forms.iter().enumerate() {
        let name = form.name.as_deref().unwrap_or_default();
        let is_listed = survey
            .listed
            .iter()
            .any(|tool| tool.own && tool.name == name);
        let has_twin = survey.forms[..index]
            .iter()
            .any(|earlier| earlier.name == form.name && earlier.description.is_some());
        let is_script = scripted.contains_key(name)
            && document
                .tools
                .get(name)
                .is_some_and(|tool| !tool.kind.is_form());
        let problem = match (&form.name, &form.description) {
            (None, _) => Some((
                "it has `tooldescription` but no `toolname`",
                "add `toolname`",
            )),
            (_, None) => Some((
                "it has `toolname` but no `tooldescription`",
                "add `tooldescription`",
            )),
            _ if !is_valid_name(name) => Some((
                "its `toolname` is not allowed",
                "use 1 to 128 letters, digits, `_`, `.` or `-`",
            )),
            _ if has_twin => Some((
                "an earlier form has the same `toolname`",
                "give each form its own name",
            )),
            _ if is_script => Some((
                "a script registered the same name first",
                "rename the form or the script's tool",
            )),
            _ if !is_listed => Some((
                "the browser did not take it",
                "check that `tooldescription` is not empty, and that this browser has declarative \
                 forms",
            )),
            _ => None,
        };
        let found = match problem {
            Some((reason, help)) => {
                vec![FORM_NOT_REGISTERED.finding_with(
                    document,
                    format!("{} is not a tool: {reason}", label(form)),
                    help,
                )]
            }
            None => registered(document, form, name),
        };
        findings.extend(found.into_iter().map(|found| Finding {
            source: Some(label(form)),
            ..found.of_tool(name)
        }));
    }
    findings
}

fn is_valid_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter))
}

fn label(form: &Form) -> String {
    match &form.name {
        Some(name) => format!("<form toolname={}>", quoted(name)),
        None => format!("<form> number {}", form.position),
    }
}

fn registered(document: &Document, form: &Form, tool: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Fields with the same fix are told together.
    let mut surprise = |message: String, field: Option<&Field>, help: &str| {
        let parameter = field
            .map(|field| {
                if field.name.is_empty() {
                    &field.label
                } else {
                    &field.name
                }
            })
            .cloned();
        findings.push(Finding {
            parameter,
            cause: Some(help.into()),
            ..FORM_FIELD.finding_with(document, message, help)
        })
    };
    if form.hidden {
        surprise(
            format!("the form `{tool}` is hidden, yet agents can use it"),
            None,
            "remove `toolname` while the form is hidden",
        );
    }
    for field in &form.fields {
        if field.name.is_empty() {
            let message = format!(
                "the {} field {} of `{tool}` is unnamed, so agents cannot fill it",
                field.kind,
                quoted(&field.label)
            );
            surprise(message, Some(field), "give it a `name`");
        } else if field.hidden && !form.hidden {
            surprise(
                format!(
                    "the field `{}` of `{tool}` is hidden, yet agents are asked to fill it",
                    field.name
                ),
                Some(field),
                "disable it, or make it type=\"hidden\"",
            );
        } else if !form
            .fields
            .iter()
            .any(|other| other.name == field.name && other.described)
        {
            surprise(
                format!("the field `{}` of `{tool}` has no description", field.name),
                Some(field),
                "give it a <label> or `toolparamdescription`",
            );
        }
    }
    if let Some(field) = form
        .fields
        .iter()
        .find(|field| form.autosubmit && is_sensitive(field))
    {
        let message = format!(
            "`{tool}` has `toolautosubmit` and the sensitive field `{}`",
            field.name
        );
        findings.push(AUTOSUBMIT_SENSITIVE.finding_with(
            document,
            message,
            "remove `toolautosubmit`, so that a person reviews the form and submits it",
        ));
    }
    findings
}

fn is_sensitive(field: &Field) -> bool {
    let name: String = field
        .name
        .to_lowercase()
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .collect();
    field.kind == "password"
        || ["cc-", "password", "one-time-code"]
            .iter()
            .any(|token| field.autocomplete.to_lowercase().contains(token))
        || [
            "cardnumber",
            "creditcard",
            "ccnumber",
            "cvv",
            "cvc",
            "otp",
            "totp",
        ]
        .contains(&name.as_str())
}

//! The rule about tools that a known agent cannot see. `docs/rules.md` dates its facts.

use super::rule::{Check, Fault, Rule, ToolView};
use crate::model::Severity;

pub static AGENT_SUPPORT: Rule = Rule {
    id: "agent-support",
    level: Severity::Warning,
    summary: "A known agent cannot see a tool",
    help: "if that agent matters to you, also register the tool from a script of the top page",
    checks: &[Check::Tool(hidden_from_agents)],
};

fn hidden_from_agents(&ToolView { tool, document, .. }: &ToolView) -> Vec<Fault> {
    let reason = if tool.kind.is_form() {
        "it is a declarative form"
    } else if !document.frame.top {
        "it is in a frame"
    } else {
        return Vec::new();
    };
    let message = format!(
        "ChatGPT's Site Tools is reported not to see `{}`, since {reason}",
        tool.name
    );
    vec![Fault::plain(message).advice_if(true)]
}

//! `consumir` and `origens`, in the Portuguese of the course. Every name and count is read from the
//! run.

use colored::Colorize;
use serde_json::{Value, json};

use super::lines::Lines;
use crate::model::{
    PathKind, Report, RunOutcome, Status, StepOutcome, StepOutput, Tool,
    result_view::{
        lookup, {self},
    },
    text::{
        quoted, {self},
    },
};

fn names<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        text::list(items)
    } else {
        "nenhuma".into()
    }
}

impl Lines {
    fn lesson_heading(&mut self, report: &Report, run: &RunOutcome) {
        report
            .browser
            .iter()
            .for_each(|browser| self.styled(0, [format!("{browser} · modo: {}", run.mode).bold()]));
    }

    fn action(&mut self, text: String) {
        self.styled(0, ["→ ".cyan(), text.normal()]);
    }

    pub fn consumir(&mut self, report: &Report, run: &RunOutcome) {
        self.lesson_heading(report, run);
        let taken: Vec<&StepOutcome> = run
            .steps
            .iter()
            .filter(|step| step.status != Status::Skipped)
            .collect();
        let mut has_acted = false;
        for steps in taken.chunk_by(|left, right| left.step == "expect" && right.step == "expect") {
            let StepOutcome {
                step,
                summary,
                output,
                status,
                ..
            } = steps[0];
            match step.as_str() {
                "open" => self.action(format!("browser_navigate {}", json!({"url": output.url}))),
                "tools" => self.tool_list(output),
                "call" => self.call(run, output, *status),
                "expect" if run.path == Some(PathKind::Tool) => {}
                "expect" if has_acted => self.slots_on_screen(steps),
                "expect" => self.form_in_tree(steps),
                _ => {
                    has_acted = true;
                    self.action(format!("{step} {summary}"));
                }
            }
        }
    }

    fn tool_list(&mut self, output: &StepOutput) {
        let Some(tools) = &output.tools else { return };
        let own = output
            .bridge_tools
            .map(|count| format!("{count} ferramentas do navegador + "))
            .unwrap_or_default();
        self.action(format!("tools/list: {own}{} da página", tools.len()));
        for Tool { agent, .. } in tools {
            self.line(
                0,
                format!(
                    "{} {} · {}",
                    agent.name,
                    agent.hints(),
                    quoted(&agent.description)
                ),
            );
        }
    }

    fn call(&mut self, run: &RunOutcome, output: &StepOutput, status: Status) {
        let Some(tool) = run
            .tools
            .iter()
            .find(|tool| Some(&tool.agent.name) == output.called.as_ref())
        else {
            return;
        };
        if tool.annotations.consequential && status == Status::Passed && output.result.is_none() {
            let hint = tool.agent.destructive_hint;
            return self.line(
                0,
                format!(
                    "{} tem consequência (destructiveHint={hint}): o agente pergunta à pessoa \
                     antes, e não a chama",
                    tool.name
                ),
            );
        }
        self.action(format!("{} {}", tool.agent.name, json!(output.args)));
        output
            .preamble
            .iter()
            .for_each(|preamble| self.styled(0, [preamble.dimmed()]));
        match output
            .result
            .as_ref()
            .map(|result| (result, lookup(result, &["horarios"])))
        {
            Some((_, Some(Value::Array(slots)))) => self.line(
                0,
                format!(
                    "horários: {}",
                    names(slots.iter().map(result_view::as_text))
                ),
            ),
            Some((result, _)) => self.line(0, format!("resultado: {result}")),
            None => {}
        }
    }

    fn form_in_tree(&mut self, checks: &[&StepOutcome]) {
        match checks
            .iter()
            .map(|check| check.output.found.as_ref())
            .collect::<Option<Vec<_>>>()
        {
            Some(found) => self.line(0, format!("formulário na árvore: sim ({})", names(found))),
            None => self.line(0, "formulário na árvore: não"),
        }
    }

    fn slots_on_screen(&mut self, checks: &[&StepOutcome]) {
        let time = regex::Regex::new(r"\b\d\d:\d\d\b").expect("the pattern is valid");
        if let Some(text) = checks.iter().find_map(|check| check.output.text.as_ref()) {
            self.line(
                0,
                format!(
                    "horários: {}",
                    names(time.find_iter(text).map(|found| found.as_str()))
                ),
            );
        }
    }

    /// Reads the listings of `scenarios/origens.yaml`, in its order.
    pub fn origens(&mut self, report: &Report, run: &RunOutcome) {
        self.lesson_heading(report, run);
        let nth = |key: &str, index| {
            run.steps
                .iter()
                .filter(|step| step.step == key)
                .nth(index)
                .map(|step| &step.output)
        };
        let listed = |index| Some(names(nth("get_tools", index)?.listed.as_ref()?));
        let registered = |index| {
            let output = nth("registration", index)?;
            if output.errors.is_empty() {
                Some(format!("registrou {}", output.registered?))
            } else {
                Some(output.errors.join("; "))
            }
        };
        let agent = match &report.bridge {
            Some(bridge) => format!("{bridge} (agente de automação, todos os frames)"),
            None => "agente de automação (todos os frames)".into(),
        };
        let seen = nth("tools", 0)
            .and_then(|output| output.tools.as_ref())
            .map(|tools| names(tools.iter().map(|tool| &tool.agent.name)));
        let lines = [
            listed(0).map(|tools| format!("1. vitrine (origem A) · getTools(): {tools}")),
            registered(0).zip(listed(1)).map(|(how, tools)| {
                format!(
                    "2. widget (origem B, allow=\"tools\") · registro: {how} · getTools(): {tools}"
                )
            }),
            registered(1).map(|how| format!("3. widget sem allow=\"tools\" · registro: {how}")),
            seen.map(|tools| format!("4. {agent} · vê: {tools}")),
            listed(2).map(|tools| format!("5. vitrine · getTools({{fromOrigins: [B]}}): {tools}")),
        ];
        lines
            .into_iter()
            .flatten()
            .for_each(|line| self.line(0, line));
    }
}

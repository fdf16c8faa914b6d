//! The tables that `explore` prints: who may call what, and how much of each tool's code was reached.

use serde_json::json;

use super::lines::Lines;
use crate::model::{CodeCoverage, Report, Role, SourceLine, ToolCoverage, result_view, text};

/// So many missed lines are named for one tool. The JSON report has them all.
const SHOWN_LINES: usize = 6;

impl Lines {
    pub fn roles(&mut self, roles: &[Role]) {
        let Some(first) = roles.first() else { return };
        let header = ["Tool".to_owned()]
            .into_iter()
            .chain(first.personas.keys().cloned())
            .collect();
        let row = |role: &Role| {
            [role.tool.clone()]
                .into_iter()
                .chain(
                    role.personas
                        .values()
                        .map(|right| result_view::as_text(&json!(right)).into()),
                )
                .collect()
        };
        self.table(
            &[header]
                .into_iter()
                .chain(roles.iter().map(row))
                .collect::<Vec<_>>(),
        );
    }

    pub fn code_coverage(&mut self, report: &Report) {
        let row = |tool: &ToolCoverage| {
            Some(vec![
                tool.tool.clone(),
                blocks_reached(tool.code.as_ref()?),
                missed_lines(tool.code.as_ref()?),
            ])
        };
        let rows: Vec<Vec<String>> = report.coverage.iter().filter_map(row).collect();
        if !rows.is_empty() {
            self.table(
                &[
                    vec![
                        ["Tool", "Blocks reached", "Not reached"]
                            .map(String::from)
                            .into(),
                    ],
                    rows,
                ]
                .concat(),
            );
        }
    }

    fn table(&mut self, rows: &[Vec<String>]) {
        let width = |column: usize| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or_default()
                + 2
        };
        self.blank();
        for row in rows {
            let cells: String = row
                .iter()
                .enumerate()
                .map(|(column, cell)| format!("{cell:0$}", width(column)))
                .collect();
            self.line(0, cells.trim_end());
        }
    }
}

fn blocks_reached(code: &CodeCoverage) -> String {
    format!("{} of {}", code.reached, code.blocks)
}

fn missed_lines(code: &CodeCoverage) -> String {
    let lines = code
        .missed
        .iter()
        .take(SHOWN_LINES)
        .map(|SourceLine { file, line }| format!("{file}:{line}"));
    text::list(lines.chain((code.missed.len() > SHOWN_LINES).then(|| "…".into())))
}

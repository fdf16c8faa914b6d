//! Tables of small scenarios, run by one command so that they share a browser.

use super::*;

/// A check that must fail waits this long first, and a busy machine must still load a page within
/// it.
pub const SHORT_TIMEOUT: f64 = 4.0;
pub const SHORTLY: &str = "--timeout 4s";

pub struct Case {
    name: &'static str,
    content: String,
    steps: Vec<String>,
    keys: String,
    /// The kind of failure, and what it must say.
    failure: Option<(&'static str, &'static str)>,
    shown: Vec<&'static str>,
}

/// Its page is `/NAME.html`, and the scenario opens that first.
pub fn case(name: &'static str, content: &str, steps: &[&str]) -> Case {
    let steps = steps.iter().map(|step| (*step).into()).collect();
    Case {
        name,
        content: content.into(),
        steps,
        keys: String::new(),
        failure: None,
        shown: Vec::new(),
    }
}

impl Case {
    pub fn with(self, keys: &str) -> Self {
        Self {
            keys: keys.into(),
            ..self
        }
    }

    /// Its last step, or the end of the run, must fail in this way.
    pub fn fails(self, kind: &'static str, words: &'static str) -> Self {
        Self {
            failure: Some((kind, words)),
            ..self
        }
    }

    /// Its part of the report must hold this text.
    pub fn shows(mut self, text: &'static str) -> Self {
        self.shown.push(text);
        self
    }

    fn complaint(&self, run: &Value) -> Option<String> {
        let failure = &run["failure"];
        let is_right = match self.failure {
            None => run["status"] == "passed",
            Some((kind, words)) => {
                let reached_the_end = !each(&run["steps"], "status").contains(&"skipped");
                failure["kind"] == kind && flattened(failure).contains(words) && reached_the_end
            }
        };
        let text = flattened(run);
        let missing = self.shown.iter().find(|part| !text.contains(*part));
        let events: Vec<_> = items(&run["steps"])
            .iter()
            .map(|step| &step["events"])
            .collect();
        (!is_right || missing.is_some()).then(|| {
            format!(
                "{}: wanted {:?}, showing {missing:?}\n  got {failure}\n  {}",
                self.name,
                self.failure,
                json!(events)
            )
        })
    }
}

impl Project {
    /// Holds each case to its verdict, and returns the report.
    #[track_caller]
    pub fn judge(&self, flags: &str, cases: &[Case]) -> Value {
        for Case {
            name,
            content,
            steps,
            keys,
            failure,
            ..
        } in cases
        {
            let waits = matches!(
                failure,
                Some(("mismatch" | "timed-out" | "awaiting-person", _))
            );
            let keys = format!(
                "snapshot: false\ntimeout: {}\n{keys}",
                if waits { SHORT_TIMEOUT } else { 30.0 }
            );
            let steps: Vec<&str> = steps.iter().map(String::as_str).collect();
            self.page(name, content)
                .scenario(name, &keys, &format!("/{name}.html"), &steps);
        }
        let jobs = if flags.contains("--jobs") {
            ""
        } else {
            "--jobs 4"
        };
        let ended = self.run(&format!("run --format json {jobs} {flags}"));
        let report = ended.json();
        assert!(report["error"].is_null(), "{}", ended.stderr);
        let mut complaints = Vec::new();
        for case in cases {
            let runs = runs_of(&report, case.name);
            assert!(!runs.is_empty(), "{} did not run", case.name);
            complaints.extend(runs.into_iter().filter_map(|run| case.complaint(run)));
        }
        assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
        assert_eq!(
            ended.code == 0,
            cases.iter().all(|case| case.failure.is_none())
        );
        report
    }
}

#[track_caller]
pub fn judge(cases: &[Case]) -> Value {
    Project::new().judge("", cases)
}

pub fn runs_of<'a>(report: &'a Value, name: &str) -> Vec<&'a Value> {
    items(&report["runs"])
        .iter()
        .filter(|run| run["scenario"] == format!("scenarios/{name}.yaml"))
        .collect()
}

/// The findings on the page `/NAME.html`.
pub fn findings_on<'a>(report: &'a Value, name: &str) -> Vec<&'a Value> {
    let is_there =
        |finding: &&Value| flattened(&finding["pages"]).contains(&format!("/{name}.html"));
    items(&report["findings"]).iter().filter(is_there).collect()
}

pub fn rules_on<'a>(report: &'a Value, name: &str) -> Vec<&'a str> {
    let mut rules: Vec<_> = findings_on(report, name)
        .iter()
        .filter_map(|finding| finding["rule"].as_str())
        .collect();
    rules.sort_unstable();
    rules.dedup();
    rules
}

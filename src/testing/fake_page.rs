//! A page whose tools are Rust closures. The real steps and the real runner work on it, and the clock
//! is virtual, so a check that must time out takes no time.

use std::{cell::RefCell, ops::Deref, rc::Rc};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::builders::{planned_run, tool, top_frame};
use crate::{
    browser::{Executables, HostPolicy, LaunchOptions},
    driver::{
        Action, CookieJar, DialogAnswer, Dialogs, Element, ElementState, Navigation, Navigator,
        NetworkRules, Screen, ScriptResult, Scripts, TabInfo, ToolAccess, Wait, Watcher,
        WriteGuard,
    },
    model::{
        Answer, CallEnd, Document, Failure, FailureKind, Fallible, Frame, FunctionRun, MAIN_SITE,
        NameValue, Node, Observation, PageActivity, RunOutcome, Status, StorageState, Survey, Tool,
        present_to_agent,
    },
    run::{Harness, Lease, RunOptions, RunResult, Runner, take_and_judge},
    secrets::SecretStore,
    syntax::Variables,
};

type Handler = Box<dyn Fn(&Value) -> Result<Value, String>>;

/// It is always quiet, and shows no element.
#[derive(Default)]
pub struct FakePage {
    tools: Vec<(Tool, Handler)>,
    observation: RefCell<Observation>,
    answers: RefCell<Vec<CallEnd>>,
    /// What reading its cookies fails with.
    cookie_failure: Option<Failure>,
}

impl FakePage {
    /// Adds a tool that takes any input. An `Err` is thrown.
    pub fn tool(
        self,
        name: &str,
        handler: impl Fn(&Value) -> Result<Value, String> + 'static,
    ) -> Self {
        self.offering(tool(name, json!({"type": "object"})), handler)
    }

    pub fn offering(
        mut self,
        tool: Tool,
        handler: impl Fn(&Value) -> Result<Value, String> + 'static,
    ) -> Self {
        self.tools.push((tool, Box::new(handler)));
        self
    }

    pub fn with_unreadable_cookies(self, failure: Failure) -> Self {
        Self {
            cookie_failure: Some(failure),
            ..self
        }
    }

    /// Opens the page, and takes these steps, which are the items of a YAML list in flow style.
    pub fn run(self, steps: &str) -> RunResult {
        let run = planned_run(&format!(
            "site: {}\nsteps: [open: /, {steps}]",
            top_frame().url
        ));
        let launch = LaunchOptions {
            executables: Executables::default(),
            headed: false,
            no_sandbox: false,
            extra: Vec::new(),
            hosts: HostPolicy::default(),
        };
        let harness = Harness::new(
            launch,
            None,
            SecretStore::default(),
            crate::consent::Consent::for_scenarios(),
            Default::default(),
        );
        let sites = [(MAIN_SITE.into(), top_frame().url.parse().unwrap())].into();
        let variables = Variables {
            sites,
            ..run.scenario.variables.clone()
        };
        let mut result = RunOutcome {
            status: Status::Passed,
            ..run.outcome()
        }
        .into();
        let options = RunOptions {
            keeps_calls: true,
            ..RunOptions::default()
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        runtime.block_on(async {
            let lease = Lease::direct(Rc::new(self), variables, NetworkRules::default());
            let mut runner = Runner::on(lease, &harness, &run.scenario, run.mode, &options);
            take_and_judge(&mut runner, &run, &mut result).await;
        });
        result
    }
}

fn not_modelled<T>() -> Fallible<T> {
    Err(Failure::new(
        FailureKind::Unsupported,
        "the fake page has only tools",
    ))
}

#[async_trait(?Send)]
impl ToolAccess for FakePage {
    async fn tools(&self) -> Fallible<Vec<Tool>> {
        let mut tools: Vec<Tool> = self.tools.iter().map(|(tool, _)| tool.clone()).collect();
        present_to_agent(&mut tools);
        Ok(tools)
    }

    async fn begin_call(&self, tool: &Tool, args: &Value) -> Fallible<String> {
        let (_, handler) = self
            .tools
            .iter()
            .find(|(own, _)| own.name == tool.name)
            .unwrap();
        let mut answers = self.answers.borrow_mut();
        answers.push(handler(args).map_or_else(CallEnd::Threw, CallEnd::Returned));
        Ok((answers.len() - 1).to_string())
    }

    fn has_answered(&self, _: &str) -> bool {
        true
    }

    async fn finish_call(&self, call: &str) -> Fallible<Answer> {
        Ok(self.answers.borrow()[call.parse::<usize>().unwrap()]
            .clone()
            .into())
    }

    async fn cancel_call(&self, _: &str) -> Fallible {
        Ok(())
    }

    async fn tree(&self, _: &Frame) -> Fallible<Vec<Node>> {
        Ok(Vec::new())
    }
}

#[async_trait(?Send)]
impl Navigator for FakePage {
    async fn navigate(&self, _: Navigation) -> Fallible<Option<u16>> {
        let survey = Survey {
            native: true,
            secure: true,
            ..Survey::default()
        };
        let tools = self
            .tools
            .iter()
            .map(|(tool, _)| (tool.name.clone(), tool.clone()))
            .collect();
        self.observation.borrow_mut().documents = vec![Document {
            frame: top_frame(),
            survey: Some(survey),
            tools,
            ..Document::default()
        }];
        Ok(Some(200))
    }

    fn tabs(&self) -> Vec<TabInfo> {
        Vec::new()
    }

    fn closed_tabs(&self) -> Vec<String> {
        Vec::new()
    }

    async fn select_tab(&self, _: usize) -> Fallible<Option<u16>> {
        not_modelled()
    }
}

#[async_trait(?Send)]
impl Watcher for FakePage {
    async fn settle(&self, _: Wait, _: Instant) -> Fallible<Vec<String>> {
        Ok(Vec::new())
    }

    fn abandon_work(&self) {}

    fn begin_action(&self) {}

    fn guard_writes(&self, _: &WriteGuard) {}

    async fn changed(&self) {
        std::future::pending().await
    }

    async fn frames(&self) -> Fallible<Vec<Frame>> {
        Ok(vec![top_frame()])
    }

    fn observation(&self) -> Box<dyn Deref<Target = Observation> + '_> {
        Box::new(self.observation.borrow())
    }

    fn take_activity(&self) -> PageActivity {
        PageActivity::default()
    }
}

#[async_trait(?Send)]
impl Screen for FakePage {
    async fn read_dom(&self, _: &Frame, _: &str, _: Value) -> Fallible<Value> {
        Ok(json!([]))
    }

    async fn inspect(&self, _: &Element, _: &[String]) -> Fallible<ElementState> {
        not_modelled()
    }

    async fn act(&self, _: &Element, _: &Action) -> Fallible {
        not_modelled()
    }

    async fn press(&self, _: &str) -> Fallible {
        not_modelled()
    }

    async fn move_pointer_away(&self) -> Fallible {
        Ok(())
    }

    async fn clear_hover_and_focus(&self) -> Fallible {
        Ok(())
    }

    async fn screenshot(&self) -> Fallible<String> {
        not_modelled()
    }
}

#[async_trait(?Send)]
impl Scripts for FakePage {
    async fn evaluate(&self, _: &Frame, _: &str, _: &Value) -> Fallible<ScriptResult> {
        not_modelled()
    }

    async fn source_of(&self, _: &Frame, _: &str) -> Fallible<String> {
        not_modelled()
    }

    async fn fetched_json(&self) -> Fallible<Vec<Value>> {
        not_modelled()
    }

    async fn take_code(&self, _: &Frame) -> Fallible<Vec<FunctionRun>> {
        not_modelled()
    }

    async fn handler_constants(&self, _: &Tool) -> Fallible<Vec<Value>> {
        not_modelled()
    }

    async fn document_tools(&self, _: &Frame, _: &[String]) -> Fallible<Vec<String>> {
        not_modelled()
    }
}

impl Dialogs for FakePage {
    fn answer_next_dialog(&self, _: DialogAnswer) {}

    fn unused_dialog_answers(&self) -> usize {
        0
    }
}

#[async_trait(?Send)]
impl CookieJar for FakePage {
    async fn save_session(&self) -> Fallible<StorageState> {
        not_modelled()
    }

    async fn load_session(&self, _: &StorageState) -> Fallible {
        not_modelled()
    }

    async fn cookies_for(&self, _: &str) -> Fallible<Vec<NameValue>> {
        self.cookie_failure.clone().map_or(Ok(Vec::new()), Err)
    }

    async fn store_cookie(&self, _: &str, _: &str) -> Fallible {
        not_modelled()
    }
}

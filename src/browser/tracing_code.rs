//! Asks the profiler which code ran, and the debugger which constants a handler can see.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, LazyLock, Mutex},
};

use serde_json::{Value, json};

use super::page::Page;
use crate::{
    cdp::{
        Session,
        commands::{
            Property, {self},
        },
        events::RemoteObject,
        {self},
    },
    injected,
    model::{Fallible, Frame, FunctionRun, ScriptSource, Tool, items_of},
};

/// So many functions are followed from a handler to the ones that it names.
const MAX_FUNCTIONS: usize = 6;
const MAX_TABLES: usize = 12;

/// Every run of a command loads the same scripts, and a bundle is slow to fetch. By their checksums.
static SOURCES: LazyLock<Mutex<HashMap<String, Arc<ScriptSource>>>> = LazyLock::new(Mutex::default);

/// It runs none of the page's getters.
const LIST_TABLE: &str = "function () {
  const own = value => Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, slot]) \
                          => slot.enumerable).map(([key, slot]) => [key, slot.value]);
  const entries = this instanceof Map || this instanceof Set ? [...this.entries()] : this \
                          instanceof EventTarget || 'inputSchema' in this ? [] : own(this);
  const parts = ([key, value]) => [Array.isArray(this) ? null : key, ...(value && typeof value === \
                          'object' ? own(value).map(([, field]) => field) : [value])];
  return entries.slice(0, 20).flatMap(parts).filter(part => typeof part === 'string' || \
                          Number.isFinite(part));
}";

/// The global scope is too large to list, so only these names are asked for. What a script declared there cannot be deleted.
const DECLARED_GLOBALS: &str = "names => Object.fromEntries(names.map(name => [name, \
                                Object.getOwnPropertyDescriptor(globalThis, name)])
  .filter(([, slot]) => slot?.writable && !slot.configurable).map(([name, slot]) => [name, \
                                slot.value]))";

/// Must come before the page's scripts, or their blocks are not counted.
pub fn start_tracing(session: &Session) {
    session.post(commands::EnableDebugger {});
    session.post(commands::SetBreakpointsActive { active: false });
    session.post(commands::SkipPauses { skip: true });
    session.post(commands::EnableProfiler {});
    session.post(commands::StartCoverage {
        call_count: true,
        detailed: true,
    });
}

impl Page {
    pub(super) async fn functions_run(&self, frame: &Frame) -> Fallible<Vec<FunctionRun>> {
        let session = self.session_of(&frame.id)?;
        let mut functions = Vec::new();
        for covered in self
            .guarded(session.send(commands::TakeCoverage {}))
            .await?
            .result
        {
            let Some(script) = self.script_source(&session, covered.script_id).await? else {
                continue;
            };
            let ran = covered
                .functions
                .into_iter()
                .filter(|function| function.ranges.first().is_some_and(|whole| whole.count > 0));
            functions.extend(ran.map(|function| {
                FunctionRun {
                    script: script.clone(),
                    blocks: function
                        .ranges
                        .iter()
                        .map(|block| (block.start_offset..block.end_offset, block.count))
                        .collect(),
                }
            }));
        }
        Ok(functions)
    }

    /// `None` for a script with no address, such as the harness's own.
    async fn script_source(
        &self,
        session: &Session,
        script_id: String,
    ) -> Fallible<Option<Arc<ScriptSource>>> {
        let parsed = self
            .state()
            .scripts
            .get(&(session.id().into(), script_id.clone()))
            .cloned();
        let Some(parsed) = parsed
            .filter(|parsed| parsed.url.contains("://") && !parsed.url.starts_with("webmcp-kit"))
        else {
            return Ok(None);
        };
        if let Some(known) = SOURCES
            .lock()
            .ok()
            .and_then(|sources| sources.get(&parsed.hash).cloned())
        {
            return Ok(Some(known));
        }
        let text = match session.send(commands::GetScriptSource { script_id }).await {
            // It belonged to a page that has been left.
            Err(cdp::Error::Refused(_)) => return Ok(None),
            reply => reply?.script_source,
        };
        let script = Arc::new(ScriptSource {
            url: parsed.url,
            hash: parsed.hash,
            units: text.encode_utf16().collect(),
            start_line: parsed.start_line,
            source_map_url: parsed.source_map_url,
        });
        if let Ok(mut sources) = SOURCES.lock() {
            sources.insert(script.hash.clone(), script.clone());
        }
        Ok(Some(script))
    }

    pub(super) async fn constants_in_scope(&self, tool: &Tool) -> Fallible<Vec<Value>> {
        let (session, context) = (
            self.session_of(&tool.frame.id)?,
            self.state()
                .frames
                .get(&tool.frame.id)
                .and_then(|frame| frame.context)
                .unwrap_or_default(),
        );
        let handler = commands::CallFunction {
            function_declaration: injected::observer_call("handlerOf"),
            execution_context_id: context,
            arguments: vec![json!({"value": tool.name})],
            return_by_value: false,
            await_promise: false,
        };
        let mut functions = vec![self.guarded(session.send(handler)).await?.result];
        let (mut constants, mut seen) = (Vec::new(), HashSet::new());
        for position in 0..MAX_FUNCTIONS {
            let Some(function) = functions.get(position).cloned() else {
                break;
            };
            for Property { name, value } in self
                .variables_named_by(&session, context, &function)
                .await?
            {
                match (&*value.r#type, value.object_id.clone()) {
                    _ if !seen.insert(name) => {}
                    ("function", _) => functions.push(value),
                    ("object", Some(object_id)) if seen.len() <= MAX_TABLES => {
                        // React keeps the current handler in a ref.
                        functions.extend(
                            self.properties(&session, &value)
                                .await?
                                .result
                                .into_iter()
                                .filter(|held| {
                                    held.name == "current" && held.value.r#type == "function"
                                })
                                .map(|held| held.value),
                        );
                        let listed = session.send(commands::CallOnObject {
                            function_declaration: LIST_TABLE.into(),
                            object_id,
                            return_by_value: true,
                        });
                        constants
                            .extend_from_slice(items_of(&self.guarded(listed).await?.result.value));
                    }
                    ("string" | "number", _) => constants.push(value.value),
                    _ => {}
                }
            }
        }
        Ok(constants)
    }

    /// The variables around a function whose names stand in its text, innermost first.
    async fn variables_named_by(
        &self,
        session: &Session,
        context: i64,
        function: &RemoteObject,
    ) -> Fallible<Vec<Property>> {
        let text = function.description.as_deref().unwrap_or_default();
        let named: HashSet<&str> = text
            .split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter))
            .collect();
        let Some(scopes) = self
            .properties(session, function)
            .await?
            .internal_properties
            .into_iter()
            .find(|slot| slot.name == "[[Scopes]]")
        else {
            return Ok(Vec::new());
        };
        let mut variables = Vec::new();
        for scope in self
            .properties(session, &scopes.value)
            .await?
            .result
            .iter()
            .filter(|scope| scope.value.description.as_deref() != Some("Global"))
        {
            variables.extend(
                self.properties(session, &scope.value)
                    .await?
                    .result
                    .into_iter()
                    .filter(|variable| named.contains(&*variable.name)),
            );
        }
        let globals = commands::CallFunction {
            function_declaration: DECLARED_GLOBALS.into(),
            execution_context_id: context,
            arguments: vec![json!({"value": named.iter().collect::<BTreeSet<_>>()})],
            return_by_value: false,
            await_promise: false,
        };
        variables.extend(
            self.properties(session, &self.guarded(session.send(globals)).await?.result)
                .await?
                .result,
        );
        Ok(variables)
    }

    async fn properties(
        &self,
        session: &Session,
        object: &RemoteObject,
    ) -> Fallible<commands::Properties> {
        let Some(object_id) = object.object_id.clone() else {
            return Ok(commands::Properties::default());
        };
        self.guarded(session.send(commands::GetProperties {
            object_id,
            own_properties: true,
        }))
        .await
    }
}

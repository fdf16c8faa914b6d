//! Commands that headless_chrome lacks, has out of date, or has with a dozen fields that are never
//! set.

use headless_chrome::protocol::cdp::types::Method;
pub use headless_chrome::protocol::cdp::{Browser, Emulation, Input, Page, Runtime, Target};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    events::{ExceptionDetails, RemoteObject},
    shapes::shapes,
};
macro_rules! commands {
    ($($method:literal $name:ident { $($field:ident: $kind:ty),* } -> $reply:ty;)*) => {$(
        #[derive(Debug, Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $(#[serde(skip_serializing_if = "Absent::is_absent")] pub $field: $kind),* }

        impl Method for $name {
            const NAME: &'static str = $method;
            type ReturnObject = $reply;
        }
    )*};
}

/// The protocol refuses `null` for an optional parameter.
trait Absent {
    fn is_absent(&self) -> bool {
        false
    }
}
impl<T> Absent for Option<T> {
    fn is_absent(&self) -> bool {
        self.is_none()
    }
}
impl<T> Absent for Vec<T> {}
impl Absent for String {}
impl Absent for &str {}
impl Absent for Value {}
impl Absent for bool {}
impl Absent for u32 {}
impl Absent for i64 {}
impl Absent for f64 {}

commands! {
    "WebMCP.enable" EnableWebMcp {} -> IgnoredAny;
    "WebMCP.invokeTool" InvokeTool { frame_id: String, tool_id: Option<Value>, tool_name: Option<String>, input: Value } -> Invocation;
    "WebMCP.cancelInvocation" CancelInvocation { invocation_id: String } -> IgnoredAny;
    "Accessibility.getFullAXTree" GetAxTree { frame_id: String } -> AxTree;
    "Browser.setDownloadBehavior" SetDownloads { behavior: &'static str, browser_context_id: String } -> IgnoredAny;
    "DOM.getFrameOwner" GetFrameOwner { frame_id: String } -> FrameOwner;
    "DOM.resolveNode" ResolveNode { backend_node_id: i64, execution_context_id: i64 } -> Resolved;
    "Emulation.setDeviceMetricsOverride" SetViewport { width: u32, height: u32, scale: f64, device_scale_factor: u32, mobile: bool } -> IgnoredAny;
    "Emulation.setUserAgentOverride" SetLanguage { user_agent: &'static str, accept_language: String } -> IgnoredAny;
    "Fetch.enable" EnableInterception {} -> IgnoredAny;
    "Fetch.disable" DisableInterception {} -> IgnoredAny;
    "Fetch.continueRequest" ContinueRequest { request_id: String, headers: Option<Value> } -> IgnoredAny;
    "Browser.grantPermissions" GrantPermissions { permissions: Vec<String>, browser_context_id: String } -> IgnoredAny;
        "Browser.setPermission" SetPermission { permission: Value, setting: &'static str, browser_context_id: String } -> IgnoredAny;
    "Audits.enable" EnableAudits {} -> IgnoredAny;
    "DOM.setFileInputFiles" SetFiles { files: Vec<String>, object_id: Option<String>, backend_node_id: Option<i64> } -> IgnoredAny;
    "Emulation.setGeolocationOverride" SetGeolocation { latitude: f64, longitude: f64, accuracy: f64 } -> IgnoredAny;
    "Network.getCookies" GetCookies { urls: Vec<String> } -> Cookies;
    "Network.setCookie" SetCookie {
        url: String, name: String, value: String, domain: Option<String>, path: Option<String>, secure: bool,
        http_only: bool, same_site: Option<String>, expires: Option<f64>
    } -> IgnoredAny;
    "Page.setInterceptFileChooserDialog" InterceptFileChooser { enabled: bool } -> IgnoredAny;
    "Runtime.evaluate" Evaluate { expression: String, context_id: Option<i64>, return_by_value: bool, await_promise: bool } -> Evaluated;
    "Target.setAutoAttach" AutoAttach { auto_attach: bool, wait_for_debugger_on_start: bool, flatten: bool, filter: Value } -> IgnoredAny;
    "Fetch.failRequest" FailRequest { request_id: String, error_reason: &'static str } -> IgnoredAny;
    "Fetch.fulfillRequest" FulfillRequest { request_id: String, response_code: u32, response_headers: Value, body: String } -> IgnoredAny;
    "Input.dispatchKeyEvent" KeyEvent {
        r#type: &'static str, key: String, code: String, text: Option<String>, modifiers: u32,
        windows_virtual_key_code: u32, commands: Vec<&'static str>
    } -> IgnoredAny;
    "Input.dispatchMouseEvent" MouseEvent { r#type: &'static str, x: f64, y: f64, button: &'static str, buttons: u32, click_count: u32 } -> IgnoredAny;
    "Network.enable" EnableNetwork { max_total_buffer_size: u32, max_post_data_size: u32 } -> IgnoredAny;
    "Network.getResponseBody" GetResponseBody { request_id: String } -> ResponseBody;
    "Page.captureScreenshot" CaptureScreenshot {} -> Screenshot;
    "Page.createIsolatedWorld" CreateIsolatedWorld { frame_id: String } -> World;
    "Page.enable" EnablePage {} -> IgnoredAny;
    "Page.getNavigationHistory" GetHistory {} -> History;
    "Page.getOriginTrials" GetOriginTrials { frame_id: String } -> OriginTrials;
    "Page.getPermissionsPolicyState" GetPolicy { frame_id: String } -> Policy;
    "Page.getResourceContent" GetResource { frame_id: String, url: String } -> Resource;
    "Page.navigate" Navigate { url: String } -> Navigated;
    "Page.reload" Reload {} -> IgnoredAny;
    "Runtime.callFunctionOn" CallFunction {
        function_declaration: String, execution_context_id: i64, arguments: Vec<Value>, return_by_value: bool, await_promise: bool
    } -> Evaluated;
        "Runtime.callFunctionOn" CallOnObject { function_declaration: String, object_id: String, return_by_value: bool } -> Evaluated;
    "Runtime.getProperties" GetProperties { object_id: String, own_properties: bool } -> Properties;
    "Debugger.enable" EnableDebugger {} -> IgnoredAny;
    "Debugger.setBreakpointsActive" SetBreakpointsActive { active: bool } -> IgnoredAny;
    "Debugger.setSkipAllPauses" SkipPauses { skip: bool } -> IgnoredAny;
    "Debugger.getScriptSource" GetScriptSource { script_id: String } -> ScriptText;
    "Profiler.enable" EnableProfiler {} -> IgnoredAny;
    "Profiler.startPreciseCoverage" StartCoverage { call_count: bool, detailed: bool } -> IgnoredAny;
    "Profiler.takePreciseCoverage" TakeCoverage {} -> Coverage;
        "Storage.getCookies" GetAllCookies { browser_context_id: String } -> AllCookies;
    "Storage.setCookies" SetCookies { cookies: Value, browser_context_id: String } -> IgnoredAny;
    "Target.createBrowserContext" CreateContext {} -> Context;
    "Target.createTarget" CreateTarget { url: &'static str, browser_context_id: Option<String>, hidden: Option<bool> } -> CreatedTarget;
}

shapes! {
    Cookies { cookies: Vec<StoredCookie> }
    Properties { result: Vec<Property>, internal_properties: Vec<Property> }
    Property { name: String, value: RemoteObject }
    ScriptText { script_source: String }
    Coverage { result: Vec<ScriptCoverage> }
    ScriptCoverage { script_id: String, url: String, functions: Vec<FunctionCoverage> }
    FunctionCoverage { ranges: Vec<CoverageRange> }
    CoverageRange { start_offset: usize, end_offset: usize, count: u64 }
        AllCookies { cookies: Vec<Value> }
    StoredCookie { name: String, value: String }
    Invocation { invocation_id: String }
    AxTree { nodes: Vec<AxNode> }
    AxValue { value: Value }
    AxProperty { name: String, value: AxValue }
    FrameOwner { backend_node_id: i64 }
    Resolved { object: RemoteObject }
    Resource { content: String }
    ResponseBody { body: String }
    Screenshot { data: String }
    World { execution_context_id: i64 }
    History { current_index: usize, entries: Vec<HistoryEntry> }
    HistoryEntry { id: u32, url: String }
    OriginTrials { origin_trials: Vec<OriginTrial> }
    OriginTrial { trial_name: String, tokens_with_status: Vec<TokenStatus> }
    TokenStatus { status: String }
    Policy { states: Vec<PolicyState> }
    PolicyState { feature: String, locator: Option<PolicyBlock> }
    PolicyBlock { frame_id: String, block_reason: String }
    Navigated { loader_id: Option<String>, error_text: Option<String> }
    Evaluated { result: RemoteObject, exception_details: Option<ExceptionDetails> }
    Context { browser_context_id: String }
    CreatedTarget { target_id: String }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AxNode {
    pub node_id: String,
    pub ignored: bool,
    pub role: AxValue,
    pub name: AxValue,
    pub value: AxValue,
    pub properties: Vec<AxProperty>,
    pub child_ids: Vec<String>,
}

//! Calls as they really go.

use crate::support::*;

const CALL: &str = "call: { tool: t }";

fn returning(value: &str) -> String {
    format!("tool('t', () => ({value}))")
}

#[test]
fn results_arrive_as_the_browser_words_them() {
    let nested = "Array(200).fill().reduce(inner => [inner], 1)";
    let accented =
        "tool('t', ({ mês }) => ({ mês }), { inputSchema: { type: 'object', required: ['mês'] } })";
    let report = judge(&[
        case(
            "json-text",
            &returning("'123'"),
            &["call: { tool: t, result: { $type: number, $eq: 123 } }"],
        ),
        case(
            "empty",
            &returning("''"),
            &["call: { tool: t, result: Operation succeeded }"],
        ),
        case(
            "undefined",
            &returning("undefined"),
            &["call: { tool: t, result: undefined }"],
        ),
        case(
            "map",
            &returning("new Map([[1, 2]])"),
            &["call: { tool: t, result: { $eq: {} } }"],
        ),
        case(
            "surrogate",
            r"tool('t', () => ({ a: 'x\ud83d' }), { description: 'y\ud83d' })",
            &["tools", CALL],
        )
        .shows("x\u{FFFD}")
        .shows("y\u{FFFD}"),
        case(
            "deep",
            &returning(nested),
            &["call: { tool: t, result: { $type: array } }"],
        ),
        case(
            "latin-1",
            accented,
            &["call: { tool: t, args: { mês: março }, result: { mês: março } }"],
        ),
        case(
            "latin-1-throws",
            "tool('t', () => missing())",
            &["call: { tool: t, args: { 月: 3 }, error: missing is not }"],
        ),
        case(
            "latin-1-cancel",
            "tool('t', never)",
            &["call: { tool: t, args: { mês: 3 }, wait: false }", "cancel"],
        ),
        case("latin-1-schema", accented, &[CALL])
            .fails("refused", "\"mês\" is a required property"),
        case(
            "wrong",
            &returning("{ total: 3 }"),
            &["call: { tool: t, result: { total: 4 } }"],
        )
        .fails("mismatch", r#"{"total":3}"#),
    ]);
    assert_eq!(
        runs_of(&report, "deep")[0]["steps"][1]["result"]
            .to_string()
            .matches('[')
            .count(),
        200
    );
}

#[test]
fn matchers_reach_into_wrappers_and_results_can_be_saved() {
    let wrapped = returning(r#"{ content: [{ type: 'text', text: '{"order": {"id": 7}}' }] }"#);
    let saved = format!("{wrapped}; tool('echo', input => input)");
    judge(&[
        case(
            "inside",
            &wrapped,
            &["call: { tool: t, result: { order: { id: { $gt: 6 } } } }"],
        ),
        case(
            "inside-wrong",
            &wrapped,
            &["call: { tool: t, result: { order: { id: 8 } } }"],
        )
        .fails("mismatch", "another result"),
        case(
            "saved",
            &saved,
            &[
                "call: { tool: t, save: first }",
                r#"call: { tool: echo, args: { id: "{{saved.first.order.id}}" }, result: { id: 7 } }"#,
            ],
        ),
        case(
            "saved-wrong",
            &saved,
            &[
                "call: { tool: t, save: first }",
                r#"call: { tool: echo, args: { id: "{{saved.first.id}}" } }"#,
            ],
        )
        .fails("mismatch", "is not in the saved result"),
    ]);
}

#[test]
fn errors_fail_unless_the_step_expects_them() {
    let throws = "tool('t', () => { throw new RangeError('Sold out.'); })";
    let refuses = returning("{ isError: true, content: [{ type: 'text', text: 'No stock.' }] }");
    let pays =
        "tool('t', () => (document.title = 'paid'), { annotations: { consequentialHint: true } })";
    judge(&[
        case("throws", throws, &[CALL]).fails("call-failed", "RangeError: Sold out."),
        case("expected", throws, &["call: { tool: t, error: Sold out }"]),
        case("other-error", throws, &["call: { tool: t, error: Closed }"])
            .fails("mismatch", "another error"),
        case("no-error", "tool('t')", &["call: { tool: t, error: true }"])
            .fails("mismatch", "succeeded"),
        case("is-error", &refuses, &[CALL]).fails("call-failed", "No stock."),
        case(
            "is-error-expected",
            &refuses,
            &["call: { tool: t, error: { $contains: stock } }"],
        ),
        case("no-consent", pays, &[CALL]).fails("refused", "consent: true"),
        case(
            "not-called",
            pays,
            &[
                "call: { tool: t, error: consent }",
                "eval: { js: document.title, result: Test }",
            ],
        ),
        case(
            "consent",
            pays,
            &["call: { tool: t, consent: true, result: paid }"],
        ),
        case("misspelt", "tool('search')", &["call: { tool: serach }"])
            .fails("mismatch", "did you mean `search`"),
        case("abandoned", throws, &["call: { tool: t, wait: false }"])
            .fails("call-failed", "Sold out."),
    ]);
}

#[test]
fn pending_calls_can_be_awaited_or_canceled() {
    let asks = "<button>Yes</button><script>tool('t', (_, { signal }) => new Promise(resolve => {
        document.querySelector('button').onclick = () => resolve('agreed');
        signal.onabort = () => (document.title = 'aborted');
    }))</script>";
    let (begin, agree) = ("call: { tool: t, wait: false }", "click: { role: button }");
    judge(&[
        case("await", asks, &[begin, agree, "await: { result: agreed }"]),
        case(
            "await-wrong",
            asks,
            &[begin, agree, "await: { result: refused }"],
        )
        .fails("mismatch", "agreed"),
        case(
            "cancel",
            asks,
            &[
                begin,
                "cancel",
                "eval: { js: document.title, result: aborted }",
            ],
        ),
        case("cancel-late", asks, &[begin, agree, "cancel"]).fails("mismatch", "had already ended"),
    ]);
}

#[test]
fn tools_may_navigate_come_late_or_remove_themselves() {
    let project = Project::new();
    project.page(
        "next",
        r#"<script type="application/ld+json">{"@type": "Order", "number": 7}</script><script>tool('later')</script>"#,
    );
    let leaves =
        |url: &str| format!("tool('t', () => {{ location.assign({url}); return never(); }})");
    let once = "const life = new AbortController(); tool('t', () => (life.abort(), 'last'), {}, { signal: life.signal })";
    let routes = "tool('t', () => { history.pushState(null, '', '/cart'); setTimeout(tool, 300, 'pay'); return 'moved'; })";
    let relays = "tool('inner', () => 'inner'); tool('t', async () => {
        const context = document.modelContext;
        return 'outer ' + await context.executeTool((await context.getTools())[0], {});
    })";
    project.judge(
        "",
        &[
            case(
                "returns",
                &returning("location.assign('/next.html'), 'own'"),
                &[
                    "call: { tool: t, result: own }",
                    "tools: { exactly: [later] }",
                ],
            )
            .shows("/next.html (200)")
            .shows("tools removed: t\ntools added: later"),
            case(
                "leaves",
                &leaves("'/next.html'"),
                &["call: { tool: t, result: { number: 7 } }"],
            ),
            case(
                "leaves-origin",
                &leaves("elsewhere + '/next.html'"),
                &[CALL],
            )
            .fails("call-failed", "`t` failed"),
            case(
                "once",
                once,
                &["call: { tool: t, result: last }", "tools: { exactly: [] }"],
            ),
            case(
                "routes",
                routes,
                &[
                    CALL,
                    "expect: { url: /cart }",
                    "tools: { exactly: [pay, t] }",
                ],
            )
            .shows("route: "),
            case("late", "setTimeout(tool, 1500, 't')", &[CALL]),
            case(
                "relays",
                relays,
                &["call: { tool: t, result: outer inner }"],
            ),
            case(
                "history",
                "tool('t')",
                &[
                    "open: /next.html",
                    "back",
                    "tools: { exactly: [t] }",
                    "reload",
                    CALL,
                ],
            ),
            case("no-history", "tool('t')", &["back"]).fails("mismatch", "no earlier page"),
        ],
    );
}

#[test]
fn dialogs_are_dismissed_and_recorded_unless_answered() {
    let (confirms, prompts) = (
        returning("{ sure: confirm('Sure?') }"),
        returning("prompt('Name?')"),
    );
    judge(&[
        case(
            "dismissed",
            &confirms,
            &["call: { tool: t, result: { sure: false } }"],
        )
        .shows("confirm: \"Sure?\" (dismissed)"),
        case(
            "accepted",
            &confirms,
            &[
                "dialog: accept",
                "call: { tool: t, result: { sure: true } }",
            ],
        )
        .shows("(accepted)"),
        case(
            "typed",
            &prompts,
            &[
                "dialog: { text: kale, message: Name? }",
                "call: { tool: t, result: kale }",
            ],
        ),
        case("alert", "alert('Hello'); tool('t')", &[CALL]).shows("alert: \"Hello\""),
        case(
            "other-words",
            &prompts,
            &["dialog: { message: Age? }", CALL],
        )
        .fails("mismatch", "says something else"),
        case("unused", "tool('t')", &["dialog: accept", CALL]).fails("mismatch", "never used"),
    ]);
}

#[test]
fn listings_are_checked_in_every_frame() {
    let project = Project::new();
    project.page("child", "tool('t', () => 'child')");
    let both = "tool('t', () => 'top'); embed(elsewhere + '/child.html')";
    let inert = r#"<iframe sandbox srcdoc="<p>inert"></iframe><iframe srcdoc="<script>document.modelContext?.registerTool({ name: 'inline', description: 'In srcdoc.', execute: () => 'ok' })</script>"></iframe><iframe></iframe>"#;
    project.judge(
        "",
        &[
            case(
                "exactly",
                "tool('a'); tool('b')",
                &["tools: { exactly: [a] }"],
            )
            .fails("mismatch", "unexpected tools: b"),
            case("include", "tool('a')", &["tools: { include: [b] }"])
                .fails("mismatch", "missing tools: b"),
            case(
                "exclude",
                "setTimeout(tool, 300, 'a')",
                &["tools: { exclude: [a] }"],
            )
            .fails("mismatch", "must not be there"),
            case("get-tools", both, &["get_tools: { exactly: [t, t] }"])
                .fails("mismatch", "another number of times"),
            case("count", "tool('a')", &["registration: { count: 2 }"])
                .fails("mismatch", "1 registered"),
            case(
                "caught",
                "tool('a b').catch(() => {})",
                &["registration: { error: tool name }"],
            ),
            case(
                "not-rejected",
                "tool('a')",
                &["registration: { error: NotAllowedError }"],
            )
            .fails("mismatch", "no registration"),
            case("ambiguous", both, &[CALL]).fails("refused", "2 frames have a tool"),
            case(
                "chosen",
                both,
                &["call: { tool: t, frame: { url: /child.html }, result: child }"],
            ),
            case(
                "frame-removed",
                both,
                &[
                    "eval: document.querySelector('iframe').remove()",
                    "tools: { exactly: [t] }",
                ],
            ),
            case(
                "inert-frames",
                inert,
                &[
                    "tools: { exactly: [inline] }",
                    "call: { tool: inline, result: ok }",
                ],
            ),
        ],
    );
}

#[test]
fn a_frame_whose_window_is_touched_before_it_loads_is_like_any_other() {
    let project = Project::new();
    project.page(
        "child",
        "<button onclick=\"tool('clicked')\">Go</button><script>tool('t')</script>",
    );
    project.page("late", "setTimeout(tool, 300, 'late')");
    let touching = |src: &str| format!("embed({src}).contentWindow.mark = 1");
    let steps = [
        "registration: { frame: { url: /child.html }, count: 1 }",
        "click: { frame: { url: /child.html }, role: button }",
        "tools: { exactly: [t, clicked] }",
    ];
    let has_kept_its_window = "eval: { frame: { url: /child.html }, js: window.mark, result: 1 }";
    project.judge(
        "",
        &[
            case(
                "kept",
                &touching("'/child.html'"),
                &[&steps[..], &[has_kept_its_window]].concat(),
            ),
            case("replaced", &touching("elsewhere + '/child.html'"), &steps),
            case(
                "settles",
                &touching("'/late.html'"),
                &["tools: { exclude: [late] }"],
            )
            .fails("mismatch", "must not be there"),
        ],
    );
}

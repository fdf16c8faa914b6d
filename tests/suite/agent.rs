//! The `agent` path, against a scripted model server on loopback.

use crate::support::*;

const LAMP: &str = "<p role=status>off</p><script>const show = text => document.querySelector('p').textContent = text;
    tool('switch_on', () => show('on'), acts); tool('smash', () => show('on'), { annotations: { consequentialHint: true } }); tool('read', () => 'the key is s3cret-value-77')</script>";

/// The model's name chooses its behaviour. A request that lacks what a model needs, or holds a secret, gets HTTP 500.
const SERVER: &str = r#"
const calls = (name, input = '{}') => ({ role: 'assistant', content: null, tool_calls: [{ id: 'c1', type: 'function', function: { name, arguments: input } }] });
const done = { role: 'assistant', content: 'The lamp is on.' };
const scripts = {
  acts: [calls('webmcp_read'), calls('webmcp_switch_on'), done], claims: [done], loops: Array(99).fill(calls('webmcp_read')),
  'qwen3-max': [calls('webmcp_switch_on', ''), done], silent: [{ role: 'assistant', content: '' }],
  quiet: [calls('webmcp_switch_on'), { role: 'assistant', content: '' }], declines: [{ role: 'assistant', content: null, refusal: 'I cannot help.' }],
  drops: [calls('webmcp_switch_on'), done],
  invents: [calls('webmcp_light'), done], garbles: [calls('webmcp_switch_on', '{"a":'), done], smashes: [calls('webmcp_smash'), done],
};
const server = require('http').createServer(async (request, reply) => {
  const text = await require('stream/consumers').text(request), { model, messages, tools } = JSON.parse(text);
  const send = (status, body) => reply.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  const isSound = request.url === '/v1/chat/completions' && text.includes('Turn the lamp on') && tools.length === 3 && !/s3cret|provider-key/.test(text + request.rawHeaders);
  if (!isSound) return send(500, { error: { message: `unsound request: ${text}` } });
  reply.setHeader('retry-after', '0');
  if (model === 'limited' || (model === 'qwen3-max' && !server.wasBusy && (server.wasBusy = true))) return send(429, { error: { message: 'Slow down' } });
  if (model === 'drops' && !server.hasDropped && (server.hasDropped = true)) return request.socket.destroy();
  if (model === 'malformed') return send(200, { choices: [{ index: 0, finish_reason: 'function_call_filter: MALFORMED_FUNCTION_CALL' }] });
  if (model === 'overloaded') return send(200, { error: { message: 'Overloaded' } });
  const message = scripts[model][messages.filter(({ role }) => role === 'assistant').length] ?? done;
  send(200, { choices: [{ index: 0, message }], ...(model === 'acts' && { usage: { prompt_tokens: 7, completion_tokens: 3, total_tokens: 10 } }) });
}).listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}/v1`));
"#;

fn lamp(goal: &str) -> Project {
    let project = Project::new()
        .env("KEY", "s3cret-value-77")
        .env("OPENAI_API_KEY", "provider-key");
    let paths = format!("paths: {{ agent: {goal} }}");
    project.write("server.js", SERVER).page("index", LAMP);
    project.scenario(
        "lamp",
        "cookies: [{ name: key, value: '{{env.KEY}}' }]",
        "/",
        &[&paths, "expect: { role: status, text: 'on' }"],
    );
    project
}

fn serve(project: &Project) -> (Running, String) {
    let mut server = Running::start(project.command("node").arg("server.js"));
    let url = server.until("/v1").trim().into();
    (server, url)
}

#[test]
fn a_model_is_recorded_once_and_replayed_with_none() {
    let project = lamp("Turn the lamp on");
    project.run("run").exits(1).says(&["--model"]);
    let (server, url) = serve(&project);
    project
        .run(&format!(
            "run --update --model acts --model-url {url} --trials 2"
        ))
        .exits(0)
        .says(&["2 of 2 trials", "60 tokens"]);
    drop(server);
    assert_lacks(
        &project.read("snapshots/lamp@nativo-agent.snap"),
        &["s3cret"],
    );
    project.run("run").exits(0).says(&["replayed"]);
    project
        .edit(
            "site/index.html",
            "() => show('on'), acts",
            "() => 'on', acts",
        )
        .run(&format!("run {SHORTLY}"))
        .exits(1)
        .says(&["off"]);
    project
        .edit(
            "site/index.html",
            "'on', acts",
            "show('on'), { ...acts, description: 'Starts the fan.' }",
        )
        .run("run")
        .exits(1)
        .says(&["--update", "switch_on"]);
}

#[test]
fn the_page_gives_the_verdict_and_never_the_models_word() {
    let project = lamp("Turn the lamp on");
    let (_server, url) = serve(&project);
    let with =
        |model: &str| project.run(&format!("run --model {model} --model-url {url} {SHORTLY}"));
    with("claims").exits(1).says(&["off", "no usage"]);
    with("declines")
        .exits(1)
        .says(&["last words: I cannot help."]);
    with("loops").exits(1).says(&["turns"]);
    with("invents").exits(1).says(&["webmcp_light"]);
    with("garbles").exits(1).says(&["could not be read"]);
    with("smashes").exits(1).says(&["consent"]);
    with("limited").exits(3).says(&["Slow down"]);
    project.edit(
        "scenarios/lamp.yaml",
        "Turn the lamp on",
        "{ prompt: Turn the lamp on, consent: [smash], never: [read] }",
    );
    with("smashes").exits(0);
    with("acts").exits(1).says(&["never"]);
}

#[test]
fn init_carries_the_prompt_of_an_eval_over() {
    let project = lamp("Turn the lamp on");
    let (_server, url) = serve(&project);
    let case = json!([{"name": "lamp", "messages": [{"role": "user", "content": "Turn the lamp on"}], "expectedCall": [{"functionName": "switch_on"}]}]);
    project.write("evals.json", case.to_string()).write(
        "webmcp-kit.yaml",
        "site: site\ncookies: [{ name: key, value: '{{env.KEY}}' }]",
    );
    project
        .run(&format!(
            "init --from-evals evals.json --model acts --model-url {url}"
        ))
        .exits(0);
    project
        .run("run --filter eval --path agent")
        .exits(0)
        .says(&["replayed"]);
}

#[test]
fn a_busy_provider_is_asked_again_and_one_with_no_answer_proves_nothing() {
    let project = lamp("Turn the lamp on");
    let (_server, url) = serve(&project);
    let run = |model: &str| {
        project.run(&format!(
            "run --model {model} --model-url {url} --timeout 30s"
        ))
    };
    run("qwen3-max").exits(0);
    run("drops").exits(0);
    run("quiet").exits(0);
    run("malformed").exits(1).says(&["MALFORMED_FUNCTION_CALL"]);
    run("silent")
        .exits(1)
        .says(&["reply was empty", "--model silent --model-url"]);
    run("overloaded").exits(3).says(&["Overloaded"]);
    project.edit(
        "scenarios/lamp.yaml",
        "Turn the lamp on",
        "{ prompt: Turn the lamp on, never: smsh }",
    );
    run("acts").exits(2).says(&["did you mean `smash`"]);
}

#[test]
fn a_replay_leaves_out_no_recorded_call() {
    let project = lamp("Turn the lamp on");
    let record = |entry: &str| {
        project.write("snapshots/lamp@nativo-agent.snap", format!("---\nsource: scenarios/lamp.yaml\n---\nagent \"Turn the lamp on\"\n  recorded: {entry}\n"))
    };
    record(r#"{"call": "webmcp_gone", "args": {}}"#)
        .run("run")
        .exits(1)
        .says(&["it calls \"webmcp_gone\""]);
    record(r#"{"call": "#)
        .run("run")
        .exits(2)
        .says(&["lamp@nativo-agent.snap:5", "cannot be read"]);
}

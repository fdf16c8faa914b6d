//! `doctor`.

use clap::Args;
use colored::Colorize;
use serde_json::{Value, json};

use super::{lesson::KitRuns, session::Session};
use crate::{
    bridge::{
        DEVTOOLS_ARGS, DEVTOOLS_MCP_VERSION, PLAYWRIGHT_MCP_VERSION, START_HELP, standalone_config,
    },
    browser::{HostPolicy, Purpose},
    model::{
        BridgeKind, Failure, FailureKind, Fallible, Mode, PathKind, Status, Verdict,
        result_view::as_text, text,
    },
    report::pretty_json,
    run::RunOptions,
    snapshot::Snapshot,
};

#[derive(Args)]
pub struct Arguments {
    /// Measure what this browser build really does, and show it as a table
    #[arg(long, conflicts_with = "mcp_config")]
    platform: bool,
    /// Print a .mcp.json and a browser config for your own MCP client
    #[arg(long)]
    mcp_config: bool,
}

pub async fn doctor(session: &Session, arguments: Arguments) -> Fallible {
    match arguments {
        Arguments {
            mcp_config: true, ..
        } => mcp_config(session),
        Arguments { platform: true, .. } => platform(session).await,
        _ => examine(session).await,
    }
}

/// The kit's pages are known to be healthy, so a failure here is the machine's.
fn blame_the_machine(session: &Session) -> Fallible {
    let Some(mut failure) = session
        .report()
        .runs
        .iter()
        .find_map(|run| run.failure.clone())
    else {
        return Ok(());
    };
    if let Verdict::SiteFailed(_) = Verdict::of(Some(&failure)) {
        failure.help = Some(match session.options.bridge_kind() {
            Some(_) => format!(
                "this bridge and this browser do not fit, or the bridge runs with --no-webmcp; \
                 Playwright MCP {PLAYWRIGHT_MCP_VERSION} and chrome-devtools-mcp \
                 {DEVTOOLS_MCP_VERSION} fit Chromium 156"
            ),
            None => "this browser treats a healthy page in a way that is not known here; `doctor \
                     --platform` shows how"
                .into(),
        });
    }
    (failure.kind, failure.place, failure.step) = (FailureKind::Environment, None, None);
    Err(failure)
}

async fn examine(session: &Session) -> Fallible {
    let kit = KitRuns::load(session, "consumir.yaml", None)?;
    let harness = session.harness_for(&kit.runs).await?;
    session.execute(&kit.runs, &RunOptions::default()).await?;
    // A bridge keeps one browser for all its runs, so it prefers the full one.
    let purpose = match session.options.bridge_kind() {
        Some(_) => Purpose::General,
        None => Purpose::Fast,
    };
    let executable = &harness
        .fallback
        .choose(&harness.launch.executables, purpose)?
        .path;
    session.answer("executable", executable);
    let report = session.report();
    session.terminal.print(|lines| {
        lines.line(0, format!("browser: {}", executable.display()));
        if report.without_sandbox {
            lines.line(0, "sandbox: off, as it is for root and under --no-sandbox");
        }
        harness
            .fallback
            .notes()
            .iter()
            .for_each(|note| lines.line(0, format!("note: {note}")));
        report
            .browser
            .iter()
            .for_each(|version| lines.line(0, format!("version: {version}")));
        report
            .bridge
            .iter()
            .for_each(|version| lines.line(0, format!("bridge:  {version}")));
        for run in report
            .runs
            .iter()
            .filter(|run| run.status != Status::Skipped)
        {
            let ability = match (run.mode, run.path) {
                (Mode::Native, Some(PathKind::Tool)) => {
                    "WebMCP can be switched on, and a page's tools can be listed and called"
                }
                (Mode::Native, _) => "a form can be filled and submitted with real input",
                _ => "WebMCP can be forced off",
            };
            lines.styled(
                0,
                [
                    if run.status == Status::Passed {
                        "ok   ".green()
                    } else {
                        "FAIL ".red()
                    },
                    ability.normal(),
                ],
            );
        }
        if report
            .findings
            .iter()
            .any(|finding| finding.message.contains("consequentialHint"))
        {
            lines.line(
                0,
                "note: this browser drops consequentialHint; the consent rule still holds, from \
                 what the page declares",
            );
        }
    });
    blame_the_machine(session)
}

async fn platform(session: &Session) -> Fallible {
    let kit = KitRuns::load(session, "platform", None)?;
    session.execute(&kit.runs, &RunOptions::default()).await?;
    let report = session.report();
    let date = jiff::ZonedDateTime::now().date().to_string();
    let mut rows = Vec::new();
    for (run, planned) in report.runs.iter().zip(&kit.runs) {
        let recorded = planned
            .snapshot_path(None)
            .map_or(Ok(None), |path| Snapshot { path }.read())?
            .unwrap_or_default();
        for step in run.steps.iter().filter(|step| step.step == "eval") {
            let name = serde_json::Deserializer::from_str(&step.summary)
                .into_iter::<String>()
                .next()
                .and_then(Result::ok);
            let Some((name, result)) = name.zip(step.output.result.as_ref()) else {
                continue;
            };
            let heading = format!("eval {}", text::quoted(&name));
            let stored = recorded
                .steps
                .iter()
                .find(|step| step.title.starts_with(&heading));
            let before = stored
                .and_then(|step| step.entries.first()?.value.as_str())
                .filter(|before| !is_as_recorded(&as_text(result), before))
                .map(String::from);
            rows.push((name, as_text(result).into_owned(), before));
        }
    }
    session.terminal.print(|lines| {
        report
            .browser
            .iter()
            .for_each(|version| lines.styled(0, [format!("{version} · {date}").bold()]));
        let width = rows
            .iter()
            .map(|(name, ..)| name.chars().count())
            .max()
            .unwrap_or_default();
        for (name, observed, before) in &rows {
            let change = before
                .iter()
                .map(|before| format!("  (this release recorded: {before})").yellow());
            lines.styled(
                0,
                [format!("{name:width$}  ").cyan(), observed.normal()]
                    .into_iter()
                    .chain(change),
            );
        }
    });
    session.answer("date", date);
    session.answer(
        "platform",
        rows.iter()
            .map(|(case, observed, before)| json!({"case": case, "observed": observed, "recorded": before}))
            .collect::<Vec<_>>(),
    );
    blame_the_machine(session)
}

/// The snapshots hold that a probe was rejected, and not the error's name, which browsers change freely.
fn is_as_recorded(observed: &str, recorded: &str) -> bool {
    observed == recorded || (recorded == "[rejected]" && observed.ends_with("Error"))
}

fn mcp_config(session: &Session) -> Fallible {
    let options = session.launch_options(HostPolicy::default())?;
    // A person's agent browses as a person does, so it gets the full browser if there is one.
    let mut launch = options.for_mode(
        Mode::Native,
        &options.executables.best(Purpose::General)?.path,
    )?;
    // The user's agent needs the API, and none of the harness's tuning.
    launch
        .args
        .retain(|arg| !arg.starts_with("--disable-features="));
    let kind = session
        .options
        .bridge_kind()
        .unwrap_or(BridgeKind::Playwright);
    let mut words = session.options.bridge(kind)?.words;
    let program = which::which(words.remove(0)).map_err(|error| {
        Failure::environment(format!("the bridge's command was not found: {error}"))
            .with_help(START_HELP)
    })?;
    let absolute = |path: &str| std::path::absolute(path).unwrap_or(path.into());
    let (client_path, config_path) = (absolute(".mcp.json"), absolute("playwright-mcp.json"));
    let args = words.iter().map(|word| {
        if absolute(word).is_file() {
            json!(absolute(word))
        } else {
            json!(word)
        }
    });
    let mut args: Vec<Value> = args.collect();
    let mut files = Vec::new();
    let server = if kind == BridgeKind::Playwright {
        args.extend([json!("--config"), json!(config_path)]);
        files.push((
            config_path,
            standalone_config(&launch, &std::env::temp_dir().join("playwright-mcp-output")),
        ));
        "playwright"
    } else {
        args.extend(DEVTOOLS_ARGS.map(Value::from));
        args.extend([
            json!("--executablePath"),
            json!(launch.executable),
            json!("--chromeArg=--enable-features=WebMCP"),
        ]);
        "chrome-devtools"
    };
    files.insert(
        0,
        (
            client_path,
            json!({"mcpServers": {server: {"command": program, "args": args}}}),
        ),
    );
    session.terminal.print(|lines| {
        for (path, content) in &files {
            lines.styled(0, [format!("# Save as {}", path.display()).bold()]);
            pretty_json(content)
                .lines()
                .for_each(|line| lines.line(0, line));
        }
    });
    session.answer(
        "files",
        files
            .iter()
            .map(|(path, content)| json!({"path": path, "content": content}))
            .collect::<Value>(),
    );
    Ok(())
}

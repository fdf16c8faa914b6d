//! The commands. This file alone owns signals and the exit code.

mod arguments;
mod by_hand;
mod check;
mod diff;
mod doctor;
mod explore;
mod init;

mod lesson;
mod log;
mod merge;
mod mutate;
mod mutate_fix;
mod options;
mod plan;
#[cfg(test)]
mod reference;
mod report_files;
mod run;
mod selection;
mod session;
mod small_commands;
mod terminal;
mod upgrade;
mod watch;

use std::{process::ExitCode, time::Duration};

use clap::{ColorChoice, CommandFactory, FromArgMatches};
use tokio::time::timeout;

use self::{
    arguments::{Cli, Command},
    diff::diff,
    session::Session,
};
use crate::{
    model::{Event, EventSink, Fallible, Thresholds},
    scenario::FileKind,
    system::{Scratch, platform},
};

/// After a signal, a command that draws conclusions from its runs gets this long to report them.
const TIME_TO_REPORT: Duration = Duration::from_secs(3);

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let Cli { command, options } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if options.color != ColorChoice::Auto {
        colored::control::set_override(options.color == ColorChoice::Always);
    }
    let session = Session::new(
        matches.subcommand_name().unwrap_or_default(),
        options,
        command.consent(),
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime needs only a few descriptors");
    let code = runtime.block_on(run_command(command, &session));
    runtime.shutdown_background();
    code.into()
}

async fn run_command(command: Command, session: &Session) -> u8 {
    let stop_signal = platform::stop_signal().expect("these signals can be handled");
    let sweep = tokio::task::spawn_blocking(Scratch::sweep);
    let stops_by_itself = matches!(
        command,
        Command::Explore(_) | Command::Init(_) | Command::Mutate(_)
    );
    let interrupt = async {
        session.interrupt(stop_signal.await);
        if stops_by_itself {
            let _ = timeout(TIME_TO_REPORT, std::future::pending::<()>()).await;
        }
    };
    tokio::select! {
        biased;
        () = interrupt => {}
        result = dispatch(command, session) => {
            result.unwrap_or_else(|failure| session.emit(Event::Failed(failure)));
        }
        () = session.terminal.tell_progress_now_and_then() => {}
    }
    let code = session.close().await;
    let _ = sweep.await;
    code
}

async fn dispatch(command: Command, session: &Session) -> Fallible {
    match command {
        Command::Check(arguments) => check::check(session, arguments).await,
        Command::Explore(arguments) => explore::explore(session, arguments).await,
        Command::Init(arguments) => init::init(session, arguments).await,
        Command::Run(arguments) => run::run(session, arguments).await,
        Command::Mutate(arguments) => mutate::mutate(session, arguments).await,
        Command::Diff(arguments) => diff::diff(session, arguments).await,
        Command::Accept => small_commands::accept(session),
        Command::Upgrade(arguments) => upgrade::upgrade(session, arguments).await,
        Command::Tools(page) => by_hand::tools(session, page).await,
        Command::Call(arguments) => by_hand::call(session, arguments).await,
        Command::Consumir { mode, kit } => lesson::consumir(session, mode, kit).await,
        Command::Origens(kit) => lesson::origens(session, kit).await,
        Command::Kit { dir } => small_commands::kit(session, &dir),
        Command::Serve { target } => small_commands::serve(session, target).await,
        Command::Doctor(arguments) => doctor::doctor(session, arguments).await,
        Command::Merge {
            reports,
            min_coverage,
            min_verified,
        } => merge::merge(
            session,
            &reports,
            Thresholds {
                findings: None,
                min_coverage,
                min_verified,
            },
        ),
        Command::Schema { of } => small_commands::schema(
            session,
            if of == "config" {
                FileKind::Config
            } else {
                FileKind::Scenario
            },
        ),
        Command::Completions { shell } => small_commands::completions(session, shell),
    }
}

//! The commands. This file alone owns signals and the exit code.

mod arguments;
mod by_hand;
mod check;
mod doctor;
mod init;
mod lesson;
mod merge;
mod run;
mod session;
mod small_commands;
mod terminal;
mod watch;

use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, FromArgMatches};
use tokio::signal::unix::{SignalKind, signal};

use self::{
    arguments::{Cli, Command},
    session::Session,
};
use crate::{
    model::{Fallible, exit},
    system::Scratch,
};

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let Cli { command, options } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if options.color != ColorChoice::Auto {
        colored::control::set_override(options.color == ColorChoice::Always);
    }
    let session = Session::new(matches.subcommand_name().unwrap_or_default(), options);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime needs only a few descriptors");
    let code = runtime.block_on(async {
        let listen = |kind| signal(kind).expect("these signals can be handled");
        let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt()), listen(SignalKind::terminate()));
        let sweep = tokio::task::spawn_blocking(Scratch::sweep);
        let (result, signalled) = tokio::select! {
            biased;
            _ = interrupt.recv() => (Ok(()), Some(exit::INTERRUPTED)),
            _ = terminate.recv() => (Ok(()), Some(exit::TERMINATED)),
            result = dispatch(command, &session) => (result, None),
        };
        let code = session.close(result, signalled).await;
        let _ = sweep.await;
        code
    });
    runtime.shutdown_background();
    code.into()
}

async fn dispatch(command: Command, session: &Session) -> Fallible {
    match command {
        Command::Check(arguments) => check::check(session, arguments).await,
        Command::Init(arguments) => init::init(session, arguments).await,
        Command::Run(arguments) if arguments.watch => watch::watch(session, arguments).await,
        Command::Run(arguments) => run::run(session, arguments).await,
        Command::Accept => small_commands::accept(session),
        Command::Tools(page) => by_hand::tools(session, page).await,
        Command::Call(arguments) => by_hand::call(session, arguments).await,
        Command::Consumir { mode, kit } => lesson::consumir(session, mode, kit).await,
        Command::Origens(kit) => lesson::origens(session, kit).await,
        Command::Kit { dir } => small_commands::kit(session, &dir),
        Command::Serve { target } => small_commands::serve(session, target).await,
        Command::Doctor(arguments) => doctor::doctor(session, arguments).await,
        Command::Merge { reports } => merge::merge(session, &reports),
        Command::Schema { of } => small_commands::schema(session, of == "config"),
        Command::Completions { shell } => small_commands::completions(session, shell),
    }
}

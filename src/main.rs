//! A conformance harness and CI gate for sites that offer WebMCP tools to AI agents.
//!
//! `docs/development.md` has the data flow, and `tests/suite/layout.rs` says which folder may use
//! which.

mod agent;

mod bridge;
mod browser;
mod cdp;
mod check;
mod cli;
mod consent;
mod contracts;
mod driver;
mod explore;
mod heuristics;
mod init;
mod injected;
mod inputs;
mod matcher;
mod model;
mod mutate;
mod report;
mod rules;
mod run;
mod scenario;
mod secrets;
mod site;
mod snapshot;

mod steps;
mod syntax;
mod system;
#[cfg(test)]
mod testing;
mod trace;
mod upgrade;

fn main() -> std::process::ExitCode {
    cli::main()
}

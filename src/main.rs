//! A conformance harness and CI gate for sites that offer WebMCP tools to AI agents.
//!
//! `docs/development.md` has the data flow, and `tests/suite/layout.rs` says which folder may use
//! which.

mod agent;
mod behaviour;
mod bridge;
mod browser;
mod cdp;
mod check;
mod cli;
mod consent;
mod contracts;
mod driver;
mod explore;
mod gate;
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
mod starter;
mod steps;
mod syntax;
mod system;
#[cfg(test)]
mod testing;

fn main() -> std::process::ExitCode {
    cli::main()
}

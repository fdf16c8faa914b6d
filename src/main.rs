//! A conformance harness and CI gate for sites that offer WebMCP tools to AI agents.

mod browser;
mod cdp;
mod cli;
mod injected;
mod mcp;
mod model;
mod report;
mod rules;
mod run;
mod scenario;
mod site;
mod snapshot;
mod starter;
mod system;
#[cfg(test)]
mod testing;

fn main() -> std::process::ExitCode {
    cli::main()
}

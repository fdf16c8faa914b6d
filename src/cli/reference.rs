//! Writes `docs/reference.md` from the help texts and the schema of the files, and fails if the stored one differs.

use clap::CommandFactory;
use clap_markdown::MarkdownOptions;
use serde_json::{Value, json};

use super::arguments::Cli;
use crate::{
    model::text,
    scenario::{FileKind, file_schema},
};

fn keys_table(schema: &Value) -> String {
    let row = |(key, field): (&String, &Value)| {
        format!(
            "| `{key}` | {} |\n",
            text::collapse_whitespace(field["description"].as_str().unwrap_or_default())
                .replace('|', r"\|")
        )
    };
    let rows: String = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| *key != "$schema")
        .map(row)
        .collect();
    format!("| Key | Meaning |\n|---|---|\n{rows}")
}

fn reference() -> String {
    let options = MarkdownOptions::new()
        .title("Reference".into())
        .show_footer(false)
        .show_table_of_contents(false);
    let commands = clap_markdown::help_markdown_command_custom(&Cli::command(), &options);
    let commands = commands.replacen(
        "This document contains the help content for the `webmcp-kit` command-line program.",
        "`make reference` writes this page from the code. The options of `webmcp-kit` itself go \
         with every command.",
        1,
    );
    let (config, mut scenario) = (
        json!(file_schema(FileKind::Config)),
        json!(file_schema(FileKind::Scenario)),
    );
    scenario["properties"]
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|key, _| config["properties"].get(key).is_none()));
    format!(
        "{}\n\n## Keys of the config\n\nA scenario may have these too, and its own value \
         wins.\n\n{}\n## Keys of a scenario alone\n\n[Steps](steps.md) has the keys of each \
         step.\n\n{}",
        commands.trim_end(),
        keys_table(&config),
        keys_table(&scenario)
    )
}

#[test]
fn the_stored_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    if std::env::var_os("WRITE_REFERENCE").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    assert!(!reference().contains("` |  |"), "a key has no doc comment");
    assert!(
        std::fs::read_to_string(path).is_ok_and(|stored| stored == reference()),
        "docs/reference.md is out of date; run `make reference`"
    );
}

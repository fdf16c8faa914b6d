//! Compares the tools of two whole sites, for each persona.

use indexmap::IndexSet;

use super::tools::{Contracts, compare_tools};
use crate::model::{ContractChange, RunOutcome, web_url};

pub fn compare_sites(old: &[RunOutcome], new: &[RunOutcome]) -> Vec<ContractChange> {
    let personas: IndexSet<&Option<String>> = old.iter().map(|page| &page.persona).collect();
    let mut changes: Vec<ContractChange> = Vec::new();
    for persona in &personas {
        // A report that was made with no persona is compared with all that any persona gets.
        let is_own = |page: &&RunOutcome| {
            page.persona == **persona || page.persona.is_none() || persona.is_none()
        };
        let [old, new] = [old, new].map(|pages| pages.iter().filter(is_own).collect::<Vec<_>>());
        for change in compare_pages(&old, &new) {
            match changes
                .iter_mut()
                .find(|known| known.message == change.message)
            {
                Some(known) => known.persona = None,
                None => changes.push(ContractChange {
                    persona: if personas.len() > 1 {
                        (*persona).clone()
                    } else {
                        None
                    },
                    ..change
                }),
            }
        }
    }
    changes
}

/// A tool may move to another page. But where a page has it in both versions, those two are compared.
fn compare_pages(old: &[&RunOutcome], new: &[&RunOutcome]) -> Vec<ContractChange> {
    let path = |page: &RunOutcome| {
        web_url(&page.scenario).map(|url| url[url::Position::BeforePath..].to_owned())
    };
    let (all_old, all_new) = (contracts_of(old), contracts_of(new));
    let mut changes = compare_tools(&all_old, &all_new);
    for (before, after) in old.iter().filter_map(|before| {
        Some((
            before,
            new.iter().find(|after| path(after) == path(before))?,
        ))
    }) {
        let (mut before, mut after) = (contracts_of(&[before]), contracts_of(&[after]));
        before.retain(|name, _| after.contains_key(name));
        after.retain(|name, _| before.contains_key(name));
        let fresh: Vec<ContractChange> = compare_tools(&before, &after)
            .into_iter()
            .filter(|change| !changes.contains(change))
            .collect();
        changes.extend(fresh);
    }
    changes
}

/// The first page that has a tool stands for it.
fn contracts_of(pages: &[&RunOutcome]) -> Contracts {
    let mut contracts = Contracts::new();
    for tool in pages
        .iter()
        .flat_map(|page| &page.tools)
        .filter(|tool| !tool.debugging)
    {
        contracts
            .entry(tool.name.clone())
            .or_insert_with(|| tool.contract().into());
    }
    contracts
}

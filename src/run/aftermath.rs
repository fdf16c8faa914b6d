use std::collections::BTreeSet;

use crate::model::{PageEvent, SiteUrls, is_on_site, text};

/// What the page has done since the last action. It is read on a quiet page, so it is repeatable.
#[derive(Default)]
pub struct Aftermath {
    /// The action's position among the steps.
    pub action: Option<usize>,
    pub events: Vec<PageEvent>,
    pub tools_now: BTreeSet<String>,
    tools_before: BTreeSet<String>,
}

impl Aftermath {
    pub fn take_lines(&mut self, sites: &SiteUrls) -> Vec<String> {
        let mut lines = Vec::new();
        let mut frames = Vec::new();
        for event in self.events.drain(..) {
            match &event {
                // Child frames load in no fixed order, and those of other hosts are not the site's to keep stable.
                PageEvent::Navigated { url, top: false, .. } => {
                    frames.extend(
                        sites.values().position(|site| is_on_site(url, site)).map(|site| (site, event.to_string())),
                    );
                }
                _ => lines.push(event.to_string()),
            }
        }
        frames.sort();
        lines.extend(frames.into_iter().map(|(_, line)| line));
        for (verb, these, those) in
            [("removed", &self.tools_before, &self.tools_now), ("added", &self.tools_now, &self.tools_before)]
        {
            let names: Vec<_> = these.difference(those).collect();
            lines.extend((!names.is_empty()).then(|| format!("tools {verb}: {}", text::list(names))));
        }
        self.tools_before.clone_from(&self.tools_now);
        lines
    }
}

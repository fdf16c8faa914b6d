//! The first config of a project.

use crate::scenario::CONFIG_SCHEMA;

pub fn config_text(site_line: Option<String>, now: jiff::Timestamp) -> String {
    let site = site_line.unwrap_or("# site: dist".into());
    let start = now.strftime("%Y-%m-%dT%H:%M:%SZ");
    format!(
        "# yaml-language-server: $schema={CONFIG_SCHEMA}
# Defaults for every scenario.
{site}
# A single-page \
         app:  site: {{ dir: dist, spa: true }}
# A dev server:       site: {{ command: npm run dev, \
         url: \"http://localhost:5173\" }}

# Each page's clock starts at this time, so the dates in snapshots stay the same.
clock: {{ start: \"{start}\" }}
"
    )
}

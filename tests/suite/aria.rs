//! Roles, names and visibility, held to what Playwright computes on the same page.

use crate::support::*;

const PAGE: &str = r#"<!doctype html><meta charset="utf-8"><title>Roles</title><link rel="icon" href="data:,">
<header>Top</header><nav aria-label="Main"><a href="/">Home <img alt="house" src="data:,"></a><a>No link</a></nav>
<main><h2>Seeds <small>(3)</small></h2><section>Unnamed</section><section aria-labelledby="title"><b id="title">Offers</b></section>
<table><caption>Stock</caption><tr><th>Seed<th>Count<tr><th scope="row">Kale<td>4</table>
<label>Name <input></label><input type="search" placeholder="Find"><input type="number" title="Amount"><input type="submit">
<select aria-label="Size"><option>Small</select><fieldset><legend>Soil</legend><label><input type="radio"> Clay</label></fieldset>
<button><span aria-hidden="true">×</span> Close</button><button hidden>Gone</button><button style="visibility: hidden">Unseen</button>
<div aria-hidden="true"><button>Muted</button></div><details><summary>More</summary><button>Folded</button></details>
<div role="alert">Failed</div><output>12</output><ul><li>One<li>Two</ul><div role="tab">First</div><progress></progress>
</main><footer>Bottom</footer>"#;

/// Prints an `expect` step for each role's count, and for each name that Playwright gives.
const ORACLE: &str = r#"
const { chromium } = require('playwright-core');
const roles = `banner navigation link img main heading region table row cell columnheader rowheader textbox searchbox spinbutton button
  combobox group radio alert status list listitem tab progressbar contentinfo`.split(/\s+/);
(async () => {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  const page = await browser.newPage();
  await page.goto(`file://${__dirname}/site/index.html`);
  for (const role of roles) {
    const found = await page.getByRole(role).all();
    console.log(`expect: ${JSON.stringify({ role, count: found.length })}`);
    for (const element of found) {
      const name = (await element.ariaSnapshot()).match(/^- '?\w+ "([^"]*)"/)?.[1];
      if (name) console.log(`expect: ${JSON.stringify({ role, name, exact: true })}`);
    }
  }
  await browser.close();
})();
"#;

#[test]
fn playwright_finds_the_same_elements() {
    let project = Project::new();
    project
        .page("index", PAGE)
        .write("oracle.js", ORACLE)
        .link("node_modules", in_repository("node_modules"));
    let browser = project.report("doctor --timeout 60s", 0)["executable"].take();
    let printed = project
        .shell(&format!("TMPDIR=$PWD node oracle.js {browser}"))
        .exits(0)
        .stdout;
    let steps: Vec<&str> = printed.lines().collect();
    assert!(steps.len() > 40, "{printed}");
    project
        .scenario("test", "snapshot: false", "/", &steps)
        .run("run")
        .exits(0);
}

// The least that a driver can do for the benchmark's work: bare protocol calls, and no report.
// Usage: node floor.mjs BROWSER URL COUNT JOBS fresh|context|tab
// `context` keeps each job's context and `tab` its tab too. Both only clear storage, so they are bounds, not isolation.
import assert from 'node:assert';
import { launch } from './protocol.mjs';

const [executable, url, count, jobs, kept] = process.argv.slice(2);
const browser = launch(executable, `profile-${process.pid}`);

/** @param {import('./protocol.mjs').Tab} tab */
async function scenario(tab) {
  const added = tab.event('WebMCP.toolsAdded', ({ tools }) => tools.some((/** @type {any} */ tool) => tool.name === 'book_slot'));
  await tab.send('Page.navigate', { url });
  const { frameId } = (await added).tools[0];
  const responded = tab.event('WebMCP.toolResponded');
  await tab.send('WebMCP.invokeTool', { frameId, toolName: 'list_slots', input: { day: '2026-11-03' } });
  assert.equal((await responded).output.slots[0], '09:30');
  assert.match((await tab.send('Runtime.evaluate', { expression: 'out.textContent' })).result.value, /09:30/);
}

let started = 0;
async function job() {
  /** @type {import('./protocol.mjs').Tab | undefined} */
  let tab;
  /** @type {string | undefined} */
  let context;
  while (started++ < Number(count)) {
    if (!tab || kept !== 'tab') {
      tab = await browser.openTab(context);
      await tab.send('WebMCP.enable');
    }
    await scenario(tab);
    if (kept === 'fresh') {
      await tab.dispose();
      continue;
    }
    context = tab.context;
    await tab.send('Storage.clearDataForOrigin', { origin: new URL(url).origin, storageTypes: 'all' });
    if (kept === 'context') await tab.close();
  }
}

await Promise.all(Array.from({ length: Number(jobs) }, job));
browser.kill();
process.exit(0);

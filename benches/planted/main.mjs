// Makes one bug or one harmless edit at a time, and counts on how many the unedited gate of `init --explore --consent` goes red.
// Usage: main.mjs BINARY [ROUNDS], where ROUNDS is how often the healthy sites must pass first.
import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { BUGS } from './bugs.mjs';
import { EDITS } from './edits.mjs';

const kit = resolve(process.argv[2]);
const rounds = Number(process.argv[3] ?? 10);
const scratch = mkdtempSync(join(tmpdir(), 'webmcp-kit-planted-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

// Each site, with what its config lacks: where the kit's pages are, and how to sign in to the shop.
const SITES = [
  {
    name: 'kit',
    source: 'kit',
    config: 'sites: { main: site, widget: { dir: site-widget, host: localhost } }',
  },
  { name: 'issue-desk', source: 'examples/issue-desk', config: '' },
  {
    name: 'seed-shop',
    source: 'examples/seed-shop',
    config: `setup:
  - open: /login
  - fill: { label: Password, value: "{{env.SHOP_PASSWORD}}" }
  - click: { role: button, name: Sign in }
  - expect: { role: heading, name: Seeds }`,
  },
];

/** @param {string} site @param {string[]} args */
function run(site, ...args) {
  const env = {
    ...process.env,
    CI: '1',
    DESK_PASSWORD: 'open-sesame',
    SHOP_PASSWORD: 'open-sesame',
  };
  return spawnSync(kit, [...args, '--offline'], {
    cwd: join(scratch, site),
    env,
    encoding: 'utf8',
  });
}

/** @param {string} site @param {string[]} args */
function mustPass(site, ...args) {
  const { status, stdout, stderr } = run(site, ...args);
  if (status !== 0) throw new Error(`${args.join(' ')} failed in ${site}:\n${stdout}${stderr}`);
}

/** Copies a site without the gate that was written for it by hand. @param {typeof SITES[0]} site */
function copySite({ name, source, config }) {
  const copy = join(scratch, name);
  cpSync(new URL(`../../${source}`, import.meta.url), copy, {
    recursive: true,
    verbatimSymlinks: true,
  });
  for (const folder of ['scenarios', 'snapshots']) {
    rmSync(join(copy, folder), { recursive: true, force: true });
  }
  appendFileSync(join(copy, 'webmcp-kit.yaml'), config);
}

/** @param {typeof BUGS[0]} change @returns {boolean} */
function turnsRed({ site, file, before, after }) {
  const path = join(scratch, site, file);
  const healthy = readFileSync(path, 'utf8');
  if (!healthy.includes(before)) throw new Error(`${file} no longer holds ${before}`);
  writeFileSync(path, healthy.replace(before, after));
  const { status, stderr } = run(site, 'run', '--fail-fast');
  writeFileSync(path, healthy);
  if (status !== 0 && status !== 1)
    throw new Error(`the gate of ${site} gave no verdict:\n${stderr}`);
  return status === 1;
}

for (const site of SITES) {
  copySite(site);
  mustPass(site.name, 'init', '--explore', '--consent');
  for (let round = 0; round < rounds; round++) mustPass(site.name, 'run');
  console.log(`${site.name}: the healthy site passed ${rounds} times running`);
}

let caught = 0;
for (const bug of BUGS) {
  const wasCaught = turnsRed(bug);
  caught += Number(wasCaught);
  console.log(`${wasCaught ? 'caught' : 'MISSED'}: ${bug.kind}, in ${bug.site}`);
}
console.log(`${caught} of ${BUGS.length} caught`);

let red = 0;
for (const edit of EDITS) {
  const wasRed = turnsRed(edit);
  red += Number(wasRed);
  console.log(`${wasRed ? 'RED' : 'quiet'}: ${edit.kind}, in ${edit.site}`);
}
console.log(`${red} of ${EDITS.length} harmless edits turned it red`);

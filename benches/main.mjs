// Times webmcp-kit, Playwright Test and the protocol floor in turn, on one browser and the same work.
// A scenario gets a fresh context, opens the page, sees two tools, calls one, and checks the result and the DOM.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { availableParallelism, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { sample } from './memory.mjs';

const { values: options } = parseArgs({
  options: {
    kit: { type: 'string', default: 'target/release/webmcp-kit' },
    browser: { type: 'string', default: 'chromium' },
    rounds: { type: 'string', default: '5' },
    only: { type: 'string', default: 'compare,asEachComes,explore,bridges,growth,watch,leaks' },
    earlier: { type: 'string' },
  },
});
const here = (/** @type {string} */ path) => new URL(path, import.meta.url).pathname;
const kit = resolve(options.kit);
const browser = execFileSync('which', [options.browser], { encoding: 'utf8' }).trim();
const cores = availableParallelism();
const scratch = mkdtempSync(join(tmpdir(), 'webmcp-kit-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

const page = readFileSync(here('page.html'));
const server = createServer((_, response) => response.setHeader('Content-Type', 'text/html').end(page)).listen(0, '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}/page.html`;

const median = (/** @type {number[]} */ values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** @param {number} count */
function kitCommand(count) {
  const steps = [
    { open: url },
    { tools: { exactly: ['book_slot', 'list_slots'] } },
    { call: { tool: 'list_slots', args: { day: '2026-11-03' }, result: { slots: ['09:30', '11:30', '15:30', '16:30'] } } },
    { expect: { css: '#out', text: { $contains: '09:30' } } },
  ];
  const folder = join(scratch, `scenarios-${count}`);
  mkdirSync(folder, { recursive: true });
  for (let index = 0; index < count; index++) {
    writeFileSync(join(folder, `slots-${index}.yaml`), JSON.stringify({ site: url, snapshot: false, steps }));
  }
  return [kit, 'run', folder, '--offline', '--browser', browser];
}

/**
 * Seconds from start to exit. A command that fails ends the benchmark.
 * @param {string[]} command
 * @param {{ count?: number, shown?: boolean, eachSecond?: (id: number) => void }} [how]
 */
async function time([program, ...args], { count, shown, eachSecond } = {}) {
  const env = { ...process.env, TMPDIR: scratch, BENCH_BROWSER: browser, BENCH_URL: url, BENCH_COUNT: String(count) };
  const start = performance.now();
  const child = spawn(program, args, { cwd: scratch, env, stdio: ['ignore', shown ? 'inherit' : 'ignore', 'inherit'] });
  const sampler = eachSecond && setInterval(eachSecond, 1000, Number(child.pid));
  const [code] = await once(child, 'exit');
  clearInterval(sampler);
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} exited with ${code}`);
  return (performance.now() - start) / 1000;
}

const playwrightCommand = () => ['node', here('../node_modules/@playwright/test/cli.js'), 'test', '--config', here('.'), '--fully-parallel',
  `--workers=${cores}`, '--reporter=dot', '--output', join(scratch, 'results')];

async function compare() {
  for (const count of [1, 50]) {
    const floor = ['node', here('floor.mjs'), browser, url, String(count), String(cores + 1)];
    const commands = {
      playwright: playwrightCommand(),
      kit: kitCommand(count),
      floor: [...floor, 'fresh'],
      'floor, context kept': [...floor, 'context'],
      'floor, tab kept': [...floor, 'tab'],
    };
    /** @type {Record<string, number[]>} */
    const times = {};
    for (let round = 0; round < Number(options.rounds); round++) {
      for (const [name, command] of Object.entries(commands)) (times[name] ??= []).push(await time(command, { count }));
    }
    const ratio = (/** @type {string} */ a, /** @type {string} */ b) => (median(times[a]) / median(times[b])).toFixed(2);
    const seconds = Object.entries(times).map(([name, values]) => `${name} ${median(values).toFixed(2)} s`);
    console.log(`${count}: ${seconds.join('; ')}`);
    console.log(`${count}: ${ratio('playwright', 'kit')}× as fast as Playwright Test; ${ratio('kit', 'floor')}× the floor's time`);
  }
}

/** The median time of each command, with the commands taken in turn. @param {string[][]} commands @param {Parameters<typeof time>[1]} [how] */
async function medians(commands, how) {
  const times = commands.map(() => /** @type {number[]} */ ([]));
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const [index, command] of commands.entries()) times[index].push(await time(command, how));
  }
  return times.map(median);
}

/** Playwright Test comes with the headless shell, and webmcp-kit chooses its own browser. */
async function asEachComes() {
  const shell = execFileSync('which', ['chromium-headless-shell'], { encoding: 'utf8' }).trim();
  const commands = [['env', `BENCH_BROWSER=${shell}`, ...playwrightCommand()], kitCommand(50).slice(0, -2)];
  const [theirs, ours] = await medians(commands, { count: 50 });
  console.log(`50, as each comes: playwright ${theirs.toFixed(2)} s; kit ${ours.toFixed(2)} s; ${(theirs / ours).toFixed(2)}× as fast`);
}

/** With --earlier BINARY, another build is timed beside this one. */
async function explore() {
  const binaries = [kit, ...(options.earlier ? [resolve(options.earlier)] : [])];
  for (const command of ['explore', 'init --explore']) {
    const line = `cd "$(mktemp -d)" && "$0" ${command} "$1" --consent --offline 2>/dev/null`;
    const times = await medians(binaries.map(binary => ['sh', '-c', line, binary, here('seven-tools.html')]));
    console.log(`${command} on seven tools: ${times.map(seconds => `${seconds.toFixed(1)} s`).join(', against ')}`);
  }
}

/** Ten times the tools, ten times the rows, and ten times the scenarios. */
async function growth() {
  for (const [tools, rows] of [[3, 300], [30, 300], [3, 3000]]) {
    const file = join(mkdtempSync(join(scratch, 'growth-')), 'index.html');
    writeFileSync(file, `<!doctype html><button>Go</button><p id=said></p><ul>${'<li>A row</li>'.repeat(rows)}</ul><script>
      for (let n = 0; n < ${tools}; n++) document.modelContext?.registerTool({ name: 'show_' + n, description: 'Shows ' + n, execute: () => (said.textContent = 'Shown ' + n) })</script>`);
    let peak = 0;
    const seconds = await time([kit, 'explore', file, '--consent', '--offline'], { eachSecond: id => (peak = Math.max(peak, sample(id).ownPeak)) });
    console.log(`explore, ${tools} tools and ${rows} rows: ${seconds.toFixed(1)} s; harness peak ${peak.toFixed(0)} MB`);
  }
  await scale();
}

async function bridges() {
  const modules = here('../node_modules');
  const scripts = {
    'playwright-mcp': `${modules}/@playwright/mcp/cli.js`,
    'chrome-devtools-mcp': `${modules}/chrome-devtools-mcp/out/Default/gen/src/bin/chrome-devtools-mcp.js`,
  };
  for (const [bridge, script] of Object.entries(scripts)) {
    const [direct, bridged] = /** @type {number[][]} */ ([[], []]);
    for (let round = 0; round < Number(options.rounds); round++) {
      direct.push(await time(kitCommand(20)));
      bridged.push(await time([...kitCommand(20), '--via', bridge, '--bridge-command', `node '${script}'`]));
    }
    const ratio = median(bridged) / median(direct);
    console.log(`20 through ${bridge}: ${median(bridged).toFixed(2)} s, ${ratio.toFixed(2)}× the built-in driver's time`);
  }
}

async function scale() {
  for (const count of [50, 500]) {
    /** @type {ReturnType<typeof sample>[]} */
    const samples = [];
    const seconds = await time(kitCommand(count), { eachSecond: id => samples.push(sample(id)) });
    const third = Math.ceil(samples.length / 3);
    const [early, late] = [samples.slice(0, third), samples.slice(-third)].map(part => median(part.map(({ children }) => children)));
    const peak = Math.max(...samples.map(({ ownPeak }) => ownPeak));
    console.log(`${count}: ${seconds.toFixed(1)} s; harness peak ${peak.toFixed(0)} MB; `
      + `browser ${early.toFixed(0)} MB in the first third, ${late.toFixed(0)} MB in the last`);
  }
}

async function watch() {
  const folder = join(scratch, 'kit');
  execFileSync(kit, ['kit', folder]);
  const scenarios = ['frames/mesma-origem', 'frames/outra-porta', 'frames/outro-site', 'origens', 'pizza', 'formulario', 'consumir', 'agendamento'];
  for (const scenario of scenarios) {
    const file = `scenarios/${scenario}.yaml`;
    const args = ['run', file, '--watch', '--browser', browser];
    const child = spawn(kit, args, { cwd: folder, stdio: ['ignore', 'pipe', 'inherit'] });
    const times = [];
    let saved = 0;
    let summary = '';
    for await (const line of createInterface(child.stdout)) {
      if (/^\d+ runs?:/.test(line)) summary = line;
      if (!line.startsWith('watching')) continue;
      if (!/: \d+ passed/.test(summary) || /failed/.test(summary)) throw new Error(`${scenario}: ${summary}`);
      if (saved) times.push(performance.now() - saved);
      if (times.length === 9) break;
      // Not a wait for anything: a person does not save again within the second.
      await new Promise(resume => setTimeout(resume, 1000));
      saved = performance.now();
      appendFileSync(join(folder, file), '\n');
    }
    child.kill();
    await once(child, 'exit');
    console.log(`watch ${scenario} (${summary.split(':')[0]}): ${median(times).toFixed(0)} ms from save to verdict`);
  }
}

const leaks = () => time(['node', here('leaks.mjs'), browser], { shown: true });

console.log(`${execFileSync(browser, ['--version'], { encoding: 'utf8', stdio: 'pipe' }).trim()}, ${cores} cores`);
for (const [name, part] of Object.entries({ compare, asEachComes, explore, bridges, growth, watch, leaks })) {
  if (options.only.split(',').includes(name)) await part();
}
server.close();

#!/usr/bin/env node
// Starts the binary of this platform's package, and ends as it ends.
const { spawn } = require('node:child_process');
const { name } = require('./package.json');

const platformPackage = `${name}-${process.platform}-${process.arch}`;

/** @param {string} message @returns {never} */
function giveUp(message) {
  console.error(`error: ${message}`);
  process.exit(3);
}

function findBinary() {
  try {
    return require.resolve(
      `${platformPackage}/webmcp-kit${process.platform === 'win32' ? '.exe' : ''}`,
    );
  } catch {
    const advice =
      'Add it with `npm install --save-optional`, install without --omit=optional, and do not copy node_modules from another platform. If there is none for this platform, build from source with cargo.';
    return giveUp(
      `the package ${platformPackage}, which holds the binary, is not installed.\n${advice}`,
    );
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: 'inherit' });
child.on('error', error => giveUp(`the binary did not start: ${error.message}`));

for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  // On Windows the console tells the child itself, and kill() would give it no time to write its reports.
  process.on(signal, () => process.platform !== 'win32' && child.kill(signal));
}

child.on('exit', (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});

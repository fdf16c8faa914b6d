// Writes the npm tarballs: the launcher's package, and one with the binary for this platform.
// Usage: node npm/pack.mjs BINARY FOLDER [--for-registry]. The packages take their name from npm/package.json, and their version from Cargo.toml.
import { execSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-arm64', 'win32-x64'];

const [binary, destination] = process.argv.slice(2, 4).map(path => resolve(path));
const here = (/** @type {string} */ path) => fileURLToPath(new URL(path, import.meta.url));
const main = JSON.parse(readFileSync(here('package.json'), 'utf8'));
const crate = readFileSync(here('../Cargo.toml'), 'utf8');
const [version, description] = ['version', 'description'].map(
  key => crate.match(new RegExp(`^${key} = "(.*)"`, 'm'))?.[1],
);

/** @param {object} manifest @param {string[]} files */
function pack(manifest, files) {
  const folder = mkdtempSync(join(tmpdir(), 'webmcp-kit-npm-'));
  writeFileSync(
    join(folder, 'package.json'),
    JSON.stringify({ ...manifest, version, description }, null, 2),
  );
  for (const file of [...files, here('../LICENSE')])
    copyFileSync(file, join(folder, basename(file)));
  const tarball = execSync('npm pack --silent', { cwd: folder, encoding: 'utf8' }).trim();
  copyFileSync(join(folder, tarball), join(destination, tarball));
  rmSync(folder, { recursive: true });
  console.log(join(destination, tarball));
}

mkdirSync(destination, { recursive: true });
// `npm ci` fails on a package that is named and cannot be fetched, so only a launcher for a registry names the binaries.
const named = process.argv.includes('--for-registry') ? PLATFORMS : [];
const optionalDependencies = Object.fromEntries(
  named.map(platform => [`${main.name}-${platform}`, version]),
);
pack({ ...main, optionalDependencies }, ['launcher.cjs', 'SKILL.md', '../README.md'].map(here));
const { platform, arch } = process;
pack(
  {
    name: `${main.name}-${platform}-${arch}`,
    license: main.license,
    os: [platform],
    cpu: [arch],
    ...(platform === 'linux' && { libc: ['glibc'] }),
    preferUnplugged: true,
  },
  [binary],
);

// Memory, as Linux reports it.
import { readFileSync, readdirSync } from 'node:fs';

/**
 * A process may end between any two reads, and then counts for nothing.
 * @template T
 * @param {() => T} read
 */
function unlessGone(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** @type {(id: number, file: string, field: string) => number} */
const megabytes = (id, file, field) =>
  Number(unlessGone(() => readFileSync(`/proc/${id}/${file}`, 'utf8'))?.match(`\n${field}: *\t? *(\\d+)`)?.[1] ?? 0) / 1024;

/** @type {(id: number) => number[]} */
const descendants = id => (unlessGone(() => readdirSync(`/proc/${id}/task`)) ?? [])
  .flatMap(task => unlessGone(() => readFileSync(`/proc/${id}/task/${task}/children`, 'utf8'))?.match(/\d+/g) ?? [])
  .flatMap(child => [Number(child), ...descendants(Number(child))]);

/**
 * The process's own peak, and what its descendants hold now, with shared pages counted once.
 * @param {number} id
 */
export function sample(id) {
  const children = descendants(id).reduce((sum, child) => sum + megabytes(child, 'smaps_rollup', 'Pss'), 0);
  return { ownPeak: megabytes(id, 'status', 'VmHWM'), children };
}

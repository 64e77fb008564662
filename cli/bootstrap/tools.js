// This folder runs on Node 20, before any npm package is installed: plain JavaScript, and only `node:` imports.
import { spawnSync } from 'node:child_process';
import { CATALOG, isSupportedNode } from './catalog.js';
import { describeHost, findOnPath } from './host.js';
import { ensureInstaller } from './installer.js';
import { withLock } from './lock.js';
import { findInstalled, folderOf, install, unavailableAt } from './store.js';

/** @typedef {import('./catalog.js').Tool} Tool */
/** @typedef {import('./host.js').Host} Host */

// Ask conda-forge again daily: builds appear over time, and a partly broken mirror looks the same as a missing build.
const ASK_AGAIN_MS = 24 * 60 * 60 * 1000;

/**
 * Returns the absolute path of each tool, installing those that are missing. If conda-forge has no build of a tool, the
 * others are still installed, and the error then tells the user what to install by hand.
 *
 * @template {Tool} Name
 * @param {readonly Name[]} names
 * @param {Partial<Host>} [options]
 * @returns {Promise<Record<Name, string>>}
 */
export async function ensureTools(names, options) {
  const known = Object.keys(CATALOG);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`Unknown tool "${unknown}"; the tools are ${known.join(', ')}`);

  const host = describeHost(options);
  if (names.some((name) => needsInstalling(host, name))) await withLock(host, () => installMissing(host, names));

  const paths = names.map((name) => /** @type {const} */ ([name, locate(host, name)]));
  const advice = paths.filter(([, path]) => path === undefined).map(([name]) => adviceFor(host, name));
  if (advice.length > 0) throw new Error([...new Set(advice)].join('\n'));
  return /** @type {Record<Name, string>} */ (Object.fromEntries(paths));
}

/**
 * @param {Host} host
 * @param {Tool} name
 */
function locate(host, name) {
  if (name === 'node' && isSupportedNode(host.node.version)) return host.node.path;
  if (unavailableAt(host, CATALOG[name]) === undefined) return findInstalled(host, CATALOG[name], name);
  return findOnPath(name, host.env).find(
    (path) => name !== 'node' || isSupportedNode(String(spawnSync(path, ['--version'], { env: host.env }).stdout)),
  );
}

/**
 * @param {Host} host
 * @param {Tool} name
 */
function needsInstalling(host, name) {
  return locate(host, name) === undefined && Date.now() - (unavailableAt(host, CATALOG[name]) ?? 0) > ASK_AGAIN_MS;
}

/**
 * @param {Host} host
 * @param {readonly Tool[]} names
 */
async function installMissing(host, names) {
  // Check again, because the previous holder of the lock may have installed them.
  const missing = names.filter((name) => needsInstalling(host, name)).map((name) => CATALOG[name]);
  const packages = [...new Map(missing.map((pkg) => [folderOf(host, pkg), pkg])).values()];
  if (packages.length === 0) return;

  const installer = await ensureInstaller(host);
  host.log(`Installing from conda-forge into ${host.cache}`);
  for (const [index, pkg] of packages.entries()) {
    host.log(`  [${index + 1}/${packages.length}] ${pkg.name} ${pkg.range}`);
    await install(host, pkg, installer);
  }
}

/**
 * @param {Host} host
 * @param {Tool} name
 */
function adviceFor(host, name) {
  const pkg = CATALOG[name];
  if (unavailableAt(host, pkg) === undefined) return `conda-forge's ${pkg.name} ${pkg.range} does not contain ${name}.`;
  return (
    `${name} is missing: conda-forge has no ${pkg.name} ${pkg.range} for ${host.platform}. ` +
    `Put ${pkg.advice} on PATH. (To ask conda-forge again today, delete ${folderOf(host, pkg)}.)`
  );
}

// This folder runs on Node 20, before any npm package is installed: plain JavaScript, and only `node:` imports.
import { spawnSync } from 'node:child_process';
import { CATALOG, isSupportedNode, TOOLS } from './catalog.js';
import { ensureInstaller } from './conda.js';
import { explain, FatalError } from './failure.js';
import { describeHost, findOnPath } from './host.js';
import { withLock } from './lock.js';
import { findInstalled, folderOf, install, unavailableAt } from './store.js';

export { TOOLS };

/** @typedef {import('./catalog.js').Tool} Tool */
/** @typedef {import('./host.js').Host} Host */

// Builds appear over time, and a mirror that is half down looks just like a channel without the package.
const ASK_AGAIN_MS = 24 * 60 * 60 * 1000;

/**
 * The absolute path of each program, installing those that are missing. If conda-forge lacks one, it installs the
 * rest and then rejects with one message for the user.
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
  const wanted = names.filter((name) => needsInstalling(host, name));
  const failures = wanted.length > 0 ? await withLock(host, () => installAll(host, wanted)) : new Map();

  const paths = names.map((name) => /** @type {const} */ ([name, locate(host, name)]));
  const problems = paths
    .filter(([, path]) => path === undefined)
    .map(([name]) => failures.get(CATALOG[name]) ?? adviceFor(host, name));
  if (problems.length > 0) throw new Error([...new Set(problems)].join('\n'));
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
 * @param {Tool[]} names
 */
async function installAll(host, names) {
  /** @type {Map<import('./catalog.js').Package, string>} */
  const failures = new Map();
  // The previous holder of the lock may have done the work.
  const packages = [...new Set(names.filter((name) => needsInstalling(host, name)).map((name) => CATALOG[name]))];
  if (packages.length === 0) return failures;

  const installer = await ensureInstaller(host);
  host.log(`Installing from conda-forge into ${host.cache}`);
  for (const [index, pkg] of packages.entries()) {
    host.log(`  [${index + 1}/${packages.length}] ${pkg.name} ${pkg.range}`);
    try {
      await install(host, pkg, installer);
      if (unavailableAt(host, pkg) !== undefined) host.log(`  no build for ${host.platform}; looking on PATH`);
    } catch (error) {
      if (error instanceof FatalError) throw error;
      failures.set(pkg, explain(error));
    }
  }
  return failures;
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

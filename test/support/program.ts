import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync } from 'node:fs';
import path from 'node:path';

export const ROOT = path.join(import.meta.dirname, '../..');

/** Holds compiled code and workflow bundles. `.ci/run` gives all its suites the same folder. */
const CACHE = process.env.TEST_CACHE ?? process.env.TEST_RUN_FOLDER;
mkdirSync(CACHE, { recursive: true });

/** Lets the many processes of a run share their compiled code. */
export const FAST_START = { NODE_COMPILE_CACHE: path.join(CACHE, 'compiled') };

export function scratchFolder(name) {
  return mkdtempSync(path.join(process.env.TEST_RUN_FOLDER, `${name}-`));
}

/** Runs Node, by default in the repository, with only the variables given. Never rejects. */
export function node(args, env = {}, cwd = ROOT) {
  const options = {
    cwd,
    maxBuffer: Infinity,
    env: { PATH: process.env.PATH, HOME: process.env.TEST_RUN_FOLDER, ...FAST_START, ...env },
  };
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/**
 * The path of the workflow bundle for a file of controllers, by default Steward's own. It is built once in a run rather
 * than at each start of Steward.
 */
export async function bundleOf(workflows = '') {
  const file = path.join(CACHE, `${workflows.replaceAll('/', '-') || 'steward'}.js`);
  if (existsSync(file)) return file;
  const script = `
    const { bundleWorkflows } = await import('./workers/program/workflow-bundle.ts');
    const [, file, own] = process.argv;
    const program = own ? { controllerFiles: [own] } : (await import('./controllers/index.ts')).steward;
    // The other lane must not find half a file.
    fs.writeFileSync(file + process.pid, await bundleWorkflows(program));
    fs.renameSync(file + process.pid, file);`;
  const { code, stderr } = await node(['-e', script, file, workflows && path.join(ROOT, workflows)]);
  if (code !== 0) throw new Error(stderr);
  return file;
}

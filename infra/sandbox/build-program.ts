/** Asks a user's program for what it needs to run on a stack. It takes processes, because the program may not load. */
import { execFile } from 'node:child_process';
import { parseYaml } from '../../lib/documents/yaml.ts';
import { displayPath } from '../../lib/paths.ts';
import { findImportOfEntry } from '../../workers/program/mistakes/entry.ts';
import { explainNodeError } from '../../workers/program/mistakes/node-errors.ts';

interface BuildOptions {
  /** The file that calls `run`. */
  entry: string;
  /** Flags for Node itself. Default: none. */
  nodeFlags?: readonly string[];
  env: Record<string, string>;
  /** Where to write the workflow bundle. */
  bundle: string;
  signal?: AbortSignal;
}

/** Returns the program's CRDs, and the text of its warnings. Throws one sentence if the program has a mistake. */
export async function buildProgram(options: BuildOptions): Promise<{ crds: object[]; warnings: string }> {
  const commands = [runCommand(options, ['crds']), runCommand(options, ['prebuild', options.bundle])] as const;
  // Wait for both, so that a failure leaves no process behind.
  await Promise.allSettled(commands);
  const [crds, prebuild] = await Promise.all(commands);
  const documents = parseYaml(crds.stdout, { file: 'the CRDs', line: 1 });
  return { crds: documents.map(({ value }) => value as object), warnings: prebuild.stderr };
}

function runCommand({ entry, nodeFlags = [], env, signal }: BuildOptions, args: readonly string[]) {
  return new Promise<{ stdout: string; stderr: string }>((resolve, reject) => {
    const options = { env, signal, maxBuffer: Infinity };
    execFile(process.execPath, [...nodeFlags, entry, ...args], options, (error, stdout, stderr) =>
      error ? reject(new Error(explain(entry, stderr) || error.message)) : resolve({ stdout, stderr }),
    );
  });
}

/** Node reports a mistake in a file that the entry imports, because that stops the program before it calls `run`. */
function explain(entry: string, stderr: string): string {
  if (!/^Node\.js v\d/m.test(stderr)) return stderr.trim();
  if (stderr.includes(`Cannot find module '${entry}'\n`)) {
    return `${displayPath(entry)} does not exist: name the file that calls run`;
  }
  const cycle = /^ReferenceError: .* before initialization$/m.test(stderr) && findImportOfEntry([entry], entry);
  return cycle || (explainNodeError(stderr) ?? stderr.trim());
}

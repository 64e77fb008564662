import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Tool } from '../../cli/bootstrap/catalog.js';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { commandLine } from '../../resources/command-line.ts';
import type { Stack } from './stack/index.ts';

export { commandLine };

/**
 * Writes the file that points a shell at the stack and these tools, and returns its path.
 * @param steward A command line to put on the shell's path as `steward`.
 */
export async function writeShellEnvironment(
  { workspace, kubernetes, temporal }: Stack,
  names: readonly Tool[],
  steward?: readonly string[],
): Promise<string> {
  const bin = workspace.path('bin');
  rmSync(bin, { recursive: true, force: true });
  mkdirSync(bin);
  const tools = await ensureTools(names);
  for (const [name, target] of Object.entries(tools)) symlinkSync(target, path.join(bin, name));
  if (steward) {
    writeFileSync(path.join(bin, 'steward'), `#!/bin/sh\nexec ${commandLine(...steward)} "$@"\n`, { mode: 0o755 });
  }

  const lines = [
    `export KUBECONFIG=${commandLine(kubernetes.kubeconfig)}`,
    `export TEMPORAL_ADDRESS=${temporal.address} TEMPORAL_NAMESPACE=default`,
    `export STEWARD_SANDBOX=${commandLine(workspace.dir)}`,
    'unset TEMPORAL_API_KEY TEMPORAL_PROFILE TEMPORAL_TLS',
    `export PATH=${commandLine(bin)}:"$PATH"`,
  ];
  writeFileSync(workspace.path('env'), `${lines.join('\n')}\n`);
  return workspace.path('env');
}

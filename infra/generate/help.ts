import { execFileSync } from 'node:child_process';
import path from 'node:path';

const CLI = path.join(import.meta.dirname, '../../cli');

/** The module that prints `steward --help` without loading a command, by its path. */
export function helpFile(): Record<string, string> {
  const help = execFileSync(process.execPath, [path.join(CLI, 'main.ts'), '--help'], { encoding: 'utf8' });
  const literal = help.trimEnd().replaceAll(/[`\\$]/g, '\\$&');
  return { [path.join(CLI, 'help.js')]: `// Written by "npm run generate".\nconsole.log(\`${literal}\`);\n` };
}

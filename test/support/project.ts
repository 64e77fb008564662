import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT, scratchFolder } from './program.ts';

const example = (file) => readFileSync(path.join(ROOT, 'examples/custom-controller', file), 'utf8');

/** A user's project: the example controller, with this checkout as its `kube-steward`, and these files on top. */
export function createProject(files = {}) {
  const dir = scratchFolder('project');
  const project = {
    dir,
    main: path.join(dir, 'main.ts'),
    write(file, text) {
      mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
      writeFileSync(path.join(dir, file), text);
    },
    edit: (file, change) => project.write(file, change(readFileSync(path.join(dir, file), 'utf8'))),
  };
  const exports = { '.': './index.js', './testing': './testing.js' };
  const base = {
    'package.json': '{"type":"module"}',
    'main.ts': example('main.ts'),
    'controller.ts': example('controller.ts'),
    'node_modules/kube-steward/package.json': JSON.stringify({ type: 'module', exports }),
    'node_modules/kube-steward/index.js': `export * from ${JSON.stringify(path.join(ROOT, 'index.ts'))};`,
    'node_modules/kube-steward/testing.js': `export * from ${JSON.stringify(path.join(ROOT, 'infra/testing/index.ts'))};`,
  };
  for (const [file, content] of [...Object.entries(base), ...Object.entries(files)]) {
    if (typeof content === 'function') project.edit(file, content);
    else project.write(file, content);
  }
  return project;
}

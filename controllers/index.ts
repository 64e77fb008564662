import path from 'node:path';
import { combineModules } from '../workers/program/create.ts';

/** The built-in projects. To add one, add its line here and run `npm run generate`. */
const projects = await Promise.all([
  import('./keptn/node/module.ts'),
  import('./kpack/node/module.ts'),
  import('./constellation/node/module.ts'),
  import('./catalogd/node/module.ts'),
  import('./kuberpak/node/module.ts'),
  import('./operator-controller/node/module.ts'),
  import('./change-policy/node/module.ts'),
]);

const isBuilt = import.meta.filename.endsWith('.js');

/** The program that the `steward` command runs. */
export const steward = {
  ...(await combineModules(
    'steward',
    projects.map((project) => project.default),
  )),
  prebuiltPath: isBuilt ? path.join(import.meta.dirname, '../workflow-bundle.js') : undefined,
};

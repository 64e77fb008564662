/** Finds the mistakes with which a program still starts. They are not refused, because such programs are in use. */
import path from 'node:path';
import { displayPath } from '../../../lib/paths.ts';
import { kindsOf } from '../../../workflows/api/controller.ts';
import type { Program } from '../program.ts';
import { definedControllers, describeKind } from './origins.ts';

/** The API server takes an RFC 1035 label. */
const PLURAL = /^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/;

export function* warningsOf({ controllers, controllerFiles }: Program): Generator<string> {
  for (const { name, file } of definedControllers()) {
    // A package may define more controllers than one program wants.
    if (file.split(path.sep).includes('node_modules') || controllers.some((one) => one.name === name)) continue;
    const from = controllerFiles.includes(file) ? 'that file' : controllerFiles.map(displayPath).join(' or ');
    yield `the controller ${name} in ${displayPath(file)} will not run: export it from ${from}`;
  }
  for (const kind of new Set(controllers.flatMap(kindsOf))) {
    if (PLURAL.test(kind.plural)) continue;
    const fix = 'write it in lower case and without the group, as "kubectl api-resources" lists it';
    yield `${describeKind(kind)} has the invalid plural ${JSON.stringify(kind.plural)}: ${fix}`;
  }
}

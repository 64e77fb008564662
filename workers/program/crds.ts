import { dump } from 'js-yaml';
import { z } from 'zod';
import { crdOf } from '../../resources/crd.ts';
import { kindsOf, type Controller } from '../../workflows/api/controller.ts';

/** Returns the CRDs of the kinds that these controllers manage, follow or read. */
export function crdsOf(controllers: readonly Controller[]) {
  return [...new Set(controllers.flatMap(kindsOf))].filter((kind) => kind.crd).map((kind) => crdOf(kind, z));
}

export function crdsAsYaml(controllers: readonly Controller[]): string {
  return crdsOf(controllers)
    .map((crd) => `---\n${dump(crd, { noRefs: true, skipInvalid: true, lineWidth: -1 })}`)
    .join('');
}

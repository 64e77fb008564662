/**
 * Describes a release's change for `steward plan`, object by object. It sends no request, not even a dry run.
 *
 * Guarantees: no value from a Secret is shown, not even where another object repeats it. The result fits in a payload.
 */
import { changeStep, fieldChanges, type PlannedStep } from '../../resources/changes.ts';
import { truncate } from '../../resources/event.ts';
import { MAX_PAYLOAD } from '../../resources/payload.ts';
import { isSameQuantity } from '../kubernetes/quantity.ts';
import { inInstallOrder, manifestName, type Manifest } from './manifest.ts';
import { merge } from './merge.ts';
import { replaceValues, secretValuesIn } from './redact.ts';
import type { ReleaseChange } from './release-change.ts';

const HIDDEN = '(hidden)';
/** Everything else in a Secret is hidden, because a misspelt field or an annotation may hold its values too. */
const PUBLIC_IN_SECRET = /^(type|immutable|metadata\.(labels|ownerReferences|finalizers))\b/;
const MAX_TEXT = 500;

export function previewChange({ applied, dropped }: ReleaseChange): PlannedStep[] {
  const known = [...applied, ...dropped].flatMap(({ manifest, previous, live }) => [manifest, ...previous, live ?? []]);
  const secrets = secretValuesIn(known.flat());

  const changes = [
    ...inInstallOrder(applied).flatMap(({ manifest, previous, live }) => {
      if (!live) return { verb: 'add', manifest, fields: fieldChanges({}, contentOf(manifest)) };
      const fields = fieldChanges(live, merge(live, manifest, previous)).filter(
        ({ path, from, to }) => !isSameQuantity(path, from, to),
      );
      return fields.length > 0 ? { verb: 'change', manifest, fields } : [];
    }),
    ...dropped.map(({ manifest }) => ({ verb: 'remove', manifest, fields: fieldChanges(contentOf(manifest), {}) })),
  ];
  return changes.map(({ verb, manifest, fields }) => {
    const shown = fields.map(({ path, from, to }) => {
      const isSecret = manifest.kind === 'Secret' && !PUBLIC_IN_SECRET.test(path);
      const show = (value: unknown) => (value === undefined ? undefined : isSecret ? HIDDEN : masked(value, secrets));
      return { path, from: show(from), to: show(to) };
    });
    return changeStep(`${verb} ${manifestName(manifest)}`, shown, MAX_PAYLOAD / 2 / changes.length);
  });
}

/** The step's label names the object, and the rest of the metadata consists mostly of the release's own marks. */
function contentOf({ apiVersion: _, kind: __, metadata: ___, ...content }: Manifest): object {
  return content;
}

function masked(value: unknown, secrets: readonly string[]): unknown {
  return JSON.parse(JSON.stringify(value), (_, inner: unknown) => {
    if (typeof inner === 'number') return secrets.includes(String(inner)) ? HIDDEN : inner;
    return typeof inner === 'string' ? truncate(replaceValues(inner, secrets, HIDDEN), MAX_TEXT) : inner;
  });
}

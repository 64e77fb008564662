/**
 * Compares a released object with its manifest without a dry run, which RBAC counts as a write.
 *
 * Guarantees: it leaves out only what the API server does to every object: it fills in defaults, omits empty values and
 * respells quantities. Of each other difference it says whether somebody has edited the field since it was installed.
 * Assumes: whoever changes or removes a field takes it out of the installer's `managedFields`, and admission does not.
 */
import { deepEqual, isRecord } from '../../resources/json.ts';
import { childAt, managedFieldsOf, type FieldSet } from '../kubernetes/managed-fields.ts';
import { isSameQuantity } from '../kubernetes/quantity.ts';
import { fieldRulesFor, fieldsOf, isNil } from './field-rules.ts';
import type { LiveObject } from './live-objects.ts';
import { isBuiltIn, type Manifest } from './manifest.ts';
import { merge } from './merge.ts';

export interface Difference {
  /** The names that lead to the field. The items of a list have the names of that list. */
  fields: string[];
  /** Whether the live object lacks the field. The API server may then have dropped it as unknown. */
  isMissing: boolean;
  /** False if admission may have made the difference when the object was written, and so may make it again. */
  isEdited: boolean;
}

/** The parts of `managedFields` that are about one field. */
interface Owners {
  installers: FieldSet[];
  others: FieldSet[];
  /** Set inside a value that an installer owns as a whole, and everywhere if the object has no `managedFields`. */
  isIntact?: boolean;
}

export function differencesOf(object: LiveObject, manifest: Manifest, previous: readonly Manifest[]): Difference[] {
  const { isOmitted } = fieldRulesFor(manifest, object);

  function compare(live: unknown, wanted: unknown, fields: string[], owners: Owners): Difference[] {
    const path = `.${fields.join('.')}`;
    // The merge replaces a list that differs, so its result lacks the defaults in that list.
    if (isNil(wanted) || deepEqual(live, wanted) || (isNil(live) && isOmitted(path, wanted))) return [];
    const inside = { ...owners, isIntact: owners.isIntact === true || isOwnedAsWhole(live, owners) };

    if (isRecord(live) && isRecord(wanted)) {
      return Object.entries(wanted).flatMap(([name, value]) =>
        compare(
          fieldsOf(live).get(name),
          value,
          [...fields, name],
          descend(inside, (key) => key === `f:${name}`),
        ),
      );
    }
    if (Array.isArray(live) && Array.isArray(wanted)) {
      const ownersOf = (item: unknown) => descend(inside, (key) => childAt([item], key) !== undefined);
      if (live.length === wanted.length) {
        return wanted.flatMap((item, at) => compare(live[at], item, fields, ownersOf(item)));
      }
      const isInPlace = (item: unknown) => live.some((one) => deepEqual(one, item)) || isUntouched(ownersOf(item));
      const isEdited = !inside.isIntact && (live.length > wanted.length || !wanted.every(isInPlace));
      return [{ fields, isMissing: false, isEdited }];
    }

    const isDefault = wanted === '' && isOmitted(path, wanted) && isUntouched(owners);
    if (isDefault || (isBuiltIn(manifest) && isSameQuantity(path, live, wanted))) return [];
    return [{ fields, isMissing: isNil(live), isEdited: !isUntouched(owners) }];
  }

  return compare(object, merge(object, manifest, previous), [], ownersIn(object));
}

/** Helm's name as a field manager is that of the program that runs it, but that program also set the release's marks. */
function ownersIn(object: LiveObject): Owners {
  const entries = managedFieldsOf(object);
  const { installers = [], others = [] } = Object.groupBy(entries, ({ manager, fieldsV1 }) => {
    const mark = fieldsV1?.['f:metadata']?.['f:annotations']?.['f:meta.helm.sh/release-name'];
    return mark || /^(helm|steward)$/.test(manager) ? 'installers' : 'others';
  });
  const setsOf = (some: typeof entries) => some.flatMap(({ fieldsV1 }) => fieldsV1 ?? []);
  return { installers: setsOf(installers), others: setsOf(others), isIntact: entries.length === 0 };
}

function descend({ installers, others, isIntact }: Owners, isChild: (key: string) => boolean): Owners {
  const childrenOf = (set: FieldSet) => Object.entries(set).flatMap(([key, child]) => (isChild(key) ? child : []));
  return {
    installers: installers.flatMap(childrenOf),
    others: others.flatMap(childrenOf),
    isIntact: isIntact === true,
  };
}

function isUntouched({ installers, isIntact }: Owners): boolean {
  return isIntact === true || installers.length > 0;
}

/** An atomic map or list has no children in `managedFields`. Neither has one that was emptied, or filled by others. */
function isOwnedAsWhole(live: unknown, { installers, others }: Owners): boolean {
  const isLeaf = (set: FieldSet) => Object.keys(set).length === 0;
  return installers.length > 0 && installers.every(isLeaf) && others.length === 0 && Object.keys(live ?? {}).length > 0;
}

/** Makes room in a CRD's status for what the lifecycle writes there. */
import { NOT_OBSERVED } from '../health.ts';
import { isRecord } from '../json.ts';
import { fieldOf, INT_OR_STRING, JUNCTORS, KEEPS_UNKNOWN, omit, type Schema } from './schema.ts';

/** If the object keeps unknown fields and does not name its status, the status keeps them too. */
export function statusIn(root: Schema): Schema {
  return fieldOf(root, 'status') ?? { [KEEPS_UNKNOWN]: root[KEEPS_UNKNOWN] };
}

/**
 * Returns why the lifecycle can add no fields to this status, or undefined if it can.
 * @param isStrict Whether a read would refuse the added fields.
 */
export function whyNoRoom(status: Schema, isStrict: boolean): string | undefined {
  if (status.additionalProperties) return 'it is a map';
  if ((status.type ?? 'object') !== 'object' || status[INT_OR_STRING]) return 'it is not an object';
  return isStrict ? 'it is a strict object' : undefined;
}

/** @param ownsGeneration Whether the controller sets `observedGeneration` itself. */
export function withRoomForHealth(status: Schema, conditions: Schema, ownsGeneration: boolean): Schema {
  // The lifecycle may write the status before the controller does, so none of the controller's fields can be required.
  const requiresConditions = status.required?.includes('conditions');
  const observedGeneration: Schema = {
    type: 'integer',
    format: 'int64',
    default: NOT_OBSERVED,
    description: 'The generation that the last pass acted on.',
  };
  return {
    ...omit(status, JUNCTORS),
    type: 'object',
    default: {
      ...(isRecord(status.default) && status.default),
      ...(requiresConditions && { conditions: [] }),
      observedGeneration: NOT_OBSERVED,
    },
    required: requiresConditions ? ['conditions'] : undefined,
    properties: {
      ...status.properties,
      conditions: withStandardFields(status.properties?.conditions, conditions),
      ...(!ownsGeneration && { observedGeneration }),
    },
  };
}

export function withRoomForOnce(status: Schema, records: Schema): Schema {
  // A record may be written before the controller's own status, so none of the controller's fields can be required.
  const defaulted = isRecord(status.default) ? status.default : {};
  const required = status.required?.filter((field) => field in defaulted);
  return {
    ...omit(status, JUNCTORS),
    type: 'object',
    required: required?.length ? required : undefined,
    properties: { ...status.properties, once: records },
  };
}

/** The API server would prune each field of the lifecycle's conditions that a kind's own schema for them leaves out. */
function withStandardFields(own: Schema | undefined, standard: Schema): Schema {
  if (!own?.items?.properties) return own ?? standard;
  return { ...own, items: { ...own.items, properties: { ...standard.items?.properties, ...own.items.properties } } };
}

/** Fills in what the API server would when it stores an object: a CRD's defaults, and a Secret's `stringData`. */
import { z } from 'zod';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { crdOf } from '../../../resources/crd.ts';
import { usesConditions } from '../../../resources/health.ts';
import { isRecord } from '../../../resources/json.ts';
import { kindKey, type Kind } from '../../../resources/kind.ts';
import { kindsOf, type Controller } from '../../../workflows/api/controller.ts';

export type Defaulter = (kind: Kind, object: RawObject) => RawObject;

const schemasByController = new WeakMap<Controller, Map<string, unknown>>();

export function defaulterFor(controller: Controller): Defaulter {
  const schemas = schemasByController.get(controller) ?? schemasOf(controller);
  schemasByController.set(controller, schemas);
  return (kind, object) =>
    kindKey(kind) === 'Secret' ? encodeStringData(object) : (fill(schemas.get(kindKey(kind)), object) as RawObject);
}

function schemasOf(controller: Controller): Map<string, unknown> {
  const schemaOf = (kind: Kind) => {
    const conditions = kind === controller.kind && usesConditions(controller.conditions);
    return crdOf(kind, z, { conditions }).spec.versions[0]?.schema.openAPIV3Schema;
  };
  return new Map(kindsOf(controller).flatMap((kind) => (kind.crd ? [[kindKey(kind), schemaOf(kind)]] : [])));
}

function fill(schema: unknown, given: unknown): unknown {
  if (!isRecord(schema)) return given;
  const value = given === undefined ? schema.default : given;
  if (Array.isArray(value)) return value.map((item) => fill(schema.items, item));
  if (!isRecord(value)) return value;
  const fields = new Map(Object.entries(value));
  const properties = new Map(Object.entries(isRecord(schema.properties) ? schema.properties : {}));
  for (const name of new Set([...fields.keys(), ...properties.keys()])) {
    fields.set(name, fill(properties.get(name) ?? schema.additionalProperties, fields.get(name)));
  }
  return Object.fromEntries(fields);
}

function encodeStringData({ stringData, ...secret }: RawObject): RawObject {
  if (!isRecord(stringData)) return secret;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')]);
  return { ...secret, data: { ...(isRecord(secret.data) && secret.data), ...Object.fromEntries(encoded) } };
}

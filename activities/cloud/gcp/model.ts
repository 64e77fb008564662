import { createRequire } from 'node:module';

/** A namespace, message, enum or service, in the JSON format of protobuf.js. */
export interface Definition {
  nested?: Record<string, Definition>;
  fields?: Record<string, { type: string }>;
  methods?: Record<string, { requestType: string; responseType: string }>;
}

/**
 * Reduces the model of the Compute API, which all generated clients in this process share, to these services. Call it
 * before creating a client: with the whole model, the clients take 40 MiB more, and a second to parse it.
 */
export function narrowModel(services: readonly string[]): void {
  const model = createRequire(import.meta.url)('@google-cloud/compute/build/protos/protos.json') as Definition;
  const compute = model.nested?.google?.nested?.cloud?.nested?.compute;
  const v1 = compute?.nested?.v1;
  if (!compute || !v1?.nested)
    throw new Error('the model in @google-cloud/compute has no namespace google.cloud.compute.v1');
  compute.nested = { v1: { ...v1, nested: reachableFrom(services, v1.nested) } };
}

/** Returns the named definitions, and all that they refer to, directly or not. */
export function reachableFrom(names: readonly string[], all: Record<string, Definition>): Record<string, Definition> {
  const reached = new Map<string, Definition>();
  function visit(name: string): void {
    // The other names are those of scalars, of nested types, and of types in other namespaces.
    const definition = all[name];
    if (!definition || reached.has(name)) return;
    reached.set(name, definition);
    for (const type of typesIn(definition)) visit(type.replace(/\..*/, ''));
  }
  for (const name of names) visit(name);
  return Object.fromEntries(reached);
}

function typesIn({ nested = {}, fields = {}, methods = {} }: Definition): string[] {
  return [
    ...Object.values(fields).map(({ type }) => type),
    ...Object.values(methods).flatMap(({ requestType, responseType }) => [requestType, responseType]),
    ...Object.values(nested).flatMap(typesIn),
  ];
}

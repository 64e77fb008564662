import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { NAMESPACE_ATTRIBUTE, PHASE_ATTRIBUTE, type Phase } from '../../workflows/lifecycle/protocol.ts';
import { GRPC, hasCode, type TemporalClient } from './client.ts';
import { tryLock } from './lock.ts';

/** `IndexedValueType` in Temporal's API. */
const TEXT = 1;
const KEYWORD = 2;

/** The lease outlasts the deadline of the call that it guards. */
const LOCK = { name: 'steward-search-attributes', lease: 15 * SECOND, attempts: 10, interval: 200 };

export const SEARCH_ATTRIBUTES = [PHASE_ATTRIBUTE.name, NAMESPACE_ATTRIBUTE.name];

/** Temporal has said that an attribute is missing or unusable. Any other error leaves that open. */
export class SearchAttributesMissingError extends Error {
  override readonly name = 'SearchAttributesMissingError';
}

/** Registers those that are missing. A workflow that upserts an unknown one is stuck until it exists. */
export async function ensureSearchAttributes(temporal: TemporalClient): Promise<void> {
  const missing = await missingSearchAttributes(temporal);
  if (missing.length === 0) return;

  try {
    await register(temporal, missing);
  } catch (error) {
    const command = commandToRegister(temporal.namespace, missing);
    const problem = `could not register ${missing.join(' and ')} (${messageOf(error)})`;
    throw new SearchAttributesMissingError(`${problem}. Run: ${command}`);
  }

  const [unusable] = await missingSearchAttributes(temporal);
  if (unusable) throw new SearchAttributesMissingError(`${unusable} is not yet usable, or is not of type Keyword`);
}

/** Those that are known to be missing or unusable. Throws if it knows of none, and could not check them all. */
export async function missingSearchAttributes(temporal: TemporalClient): Promise<string[]> {
  const missing: string[] = [];
  const failures: unknown[] = [];
  const types = await registeredTypes(temporal);
  for (const name of SEARCH_ATTRIBUTES) {
    // A SQL store lets a query compare an Int with a string, but an upsert of that string fails.
    if (![TEXT, KEYWORD].includes(types[name] ?? KEYWORD)) {
      missing.push(name);
      continue;
    }
    try {
      // Only using it shows that it is ready, which is some seconds after it is listed.
      await temporal.callWithBackoff((client) => client.workflow.count(`${name} = "-"`));
    } catch (error) {
      if (hasCode(error, GRPC.INVALID_ARGUMENT)) missing.push(name);
      else failures.push(error);
    }
  }
  if (missing.length === 0 && failures.length > 0) throw failures[0];
  return missing;
}

/** Those that have more than one column in a SQL visibility store, so that a query may miss workflows. */
export async function duplicateSearchAttributes(temporal: TemporalClient): Promise<string[]> {
  const { namespace } = temporal;
  const { config } = await temporal.call((client) => client.workflowService.describeNamespace({ namespace }));
  const aliases = Object.values(config?.customSearchAttributeAliases ?? {});
  return SEARCH_ATTRIBUTES.filter((name) => aliases.indexOf(name) !== aliases.lastIndexOf(name));
}

export function commandToRegister(namespace: string, names: readonly string[]): string {
  const flags = names.map((name) => `--name ${name} --type Keyword`).join(' ');
  return `temporal operator search-attribute create --namespace ${namespace} ${flags}`;
}

/** Empty where clients may not list them, as on Temporal Cloud. */
async function registeredTypes(temporal: TemporalClient): Promise<Record<string, number>> {
  const { namespace } = temporal;
  try {
    const list = await temporal.call((_, { operatorService }) => operatorService.listSearchAttributes({ namespace }));
    return list.customAttributes;
  } catch {
    return {};
  }
}

/** Replicas take turns: a server that gets two requests at once can give one attribute two columns. */
async function register(temporal: TemporalClient, names: readonly string[]): Promise<void> {
  const types = await registeredTypes(temporal);
  if (names.every((name) => name in types)) return;
  // An empty request shows whether we may register. Where we may not, every attempt would leave a lock's workflow.
  await add(temporal, [], GRPC.INVALID_ARGUMENT);

  for (let attempt = 0; attempt < LOCK.attempts; attempt++) {
    const release = await tryLock(temporal, LOCK.name, LOCK.lease);
    if (release) {
      // After a failure the lock is left to expire, since the server may still be working on the request.
      await add(temporal, names, GRPC.ALREADY_EXISTS);
      return release();
    }
    await sleep(LOCK.interval);
  }
  throw new Error('another attempt is still under way');
}

async function add(temporal: TemporalClient, names: readonly string[], harmlessCode: number): Promise<void> {
  const { namespace } = temporal;
  const searchAttributes = Object.fromEntries(names.map((name) => [name, KEYWORD]));
  try {
    await temporal.callWithBackoff((_, { operatorService }) =>
      operatorService.addSearchAttributes({ namespace, searchAttributes }),
    );
  } catch (error) {
    if (!hasCode(error, harmlessCode)) throw error;
  }
}

/** The visibility query for the running workflows of some controllers, in any phase or in these phases. */
export function resourcesQuery(taskQueue: string, controllers: readonly string[], phases?: readonly Phase[]): string {
  const quote = (texts: readonly string[]) => texts.map((text) => JSON.stringify(text)).join(', ');
  return [
    'ExecutionStatus = "Running"',
    `TaskQueue = ${quote([taskQueue])}`,
    `WorkflowType IN (${quote(controllers)})`,
    // A plan has its controller's workflow type, but no phase.
    `${PHASE_ATTRIBUTE.name} ${phases ? `IN (${quote(phases)})` : 'IS NOT NULL'}`,
  ].join(' AND ');
}

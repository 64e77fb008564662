/**
 * Registers and checks the search attributes by which Steward lists and counts its workflows.
 *
 * Guarantees: replicas register one at a time, because two concurrent requests can give an attribute two columns.
 * Assumes: where Steward may not register attributes, as on Temporal Cloud, an operator runs the command in the error.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { NAMESPACE_ATTRIBUTE, PHASE_ATTRIBUTE, type Phase } from '../../workflows/lifecycle/protocol.ts';
import { GRPC, hasCode, type TemporalClient } from './client.ts';

/** `IndexedValueType` in Temporal's API. */
const TEXT = 1;
const KEYWORD = 2;

/** The lock is a marker workflow. Its lease is longer than the deadline of the call that it guards. */
const LOCK = { name: 'steward-search-attributes', lease: 15 * SECOND, attempts: 10, interval: 200 };

export const SEARCH_ATTRIBUTES = [PHASE_ATTRIBUTE.name, NAMESPACE_ATTRIBUTE.name];

/** Temporal has reported that an attribute is missing or unusable. After any other error, that is not known. */
export class SearchAttributesMissingError extends Error {
  override readonly name = 'SearchAttributesMissingError';
}

/** Registers the missing attributes. A workflow that sets an unknown attribute is stuck until the attribute exists. */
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

/** Returns the attributes that are missing or unusable. Throws if it found none but could not check them all. */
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
      // Only a query shows that an attribute is ready, which happens some seconds after it is listed.
      await temporal.callWithBackoff((client) => client.workflow.count(`${name} = "-"`));
    } catch (error) {
      if (hasCode(error, GRPC.INVALID_ARGUMENT)) missing.push(name);
      else failures.push(error);
    }
  }
  if (missing.length === 0 && failures.length > 0) throw failures[0];
  return missing;
}

/** Returns the attributes that have several columns in a SQL visibility store, which makes queries miss workflows. */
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

/** Returns no types where clients may not list the attributes, as on Temporal Cloud. */
async function registeredTypes(temporal: TemporalClient): Promise<Record<string, number>> {
  const { namespace } = temporal;
  try {
    const list = await temporal.call((_, { operatorService }) => operatorService.listSearchAttributes({ namespace }));
    return list.customAttributes;
  } catch {
    return {};
  }
}

async function register(temporal: TemporalClient, names: readonly string[]): Promise<void> {
  const types = await registeredTypes(temporal);
  if (names.every((name) => name in types)) return;
  // An empty request tests for permission. Without permission, every attempt would leave a lock workflow behind.
  await add(temporal, [], GRPC.INVALID_ARGUMENT);

  const staticSummary = 'A lock that one replica holds for a moment. It needs no worker.';
  for (let attempt = 0; attempt < LOCK.attempts; attempt++) {
    const lock = await temporal.startMarker(LOCK.name, { workflowExecutionTimeout: LOCK.lease, staticSummary });
    if (lock) {
      // After a failure the lock is left to expire, since the server may still be working on the request.
      await add(temporal, names, GRPC.ALREADY_EXISTS);
      // If the release fails, the lock expires with its lease.
      const runId = lock.firstExecutionRunId;
      await temporal.call(({ workflow }) => workflow.getHandle(LOCK.name, runId).terminate('released')).catch(() => {});
      return;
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

/** Finds every reason why a bundle cannot be installed, wherever it would go. */
import { nameProblem } from '../../../../index.ts';
import type { Bundle } from './bundle.ts';
import { isConversion, type Webhook } from './csv.ts';
import { quote } from './errors.ts';
import { ALL_NAMESPACES, USABLE_MODES } from './install-modes.ts';
import { isAllowed } from './shipped.ts';

/** A broken webhook on these could keep an administrator from removing it. */
const PROTECTED_GROUPS = new Set(['*', 'olm.operatorframework.io']);
const ADMISSION_GROUP = 'admissionregistration.k8s.io';
const PROTECTED_RESOURCE = /^(\*|(mutating|validating)webhookconfigurations?)$/i;

export function bundleProblems(bundle: Bundle): string[] {
  return [modeProblems, objectProblems, deploymentProblems, webhookProblems, conversionProblems].flatMap((check) => [
    ...check(bundle),
  ]);
}

function* modeProblems({ installModes }: Bundle): Generator<string> {
  if (USABLE_MODES.some((mode) => installModes.includes(mode))) return;
  yield `it supports none of the install modes ${USABLE_MODES.join(', ')}`;
}

function* objectProblems({ crds, others, ownedCrds, ownedApiServices }: Bundle): Generator<string> {
  const names = crds.map(({ metadata }) => metadata.name);
  for (const name of ownedApiServices) yield `it owns the API service ${quote(name)}, and only CRDs can be installed`;
  for (const name of repeated(names)) yield `it has more than one CRD named ${quote(name)}`;
  for (const name of new Set(ownedCrds).difference(new Set(names)))
    yield `it owns the CRD ${quote(name)}, but lacks it`;
  for (const { kind, metadata } of others.filter((manifest) => !isAllowed(manifest))) {
    yield `it ships the ${kind} ${quote(metadata.name)}, and a bundle may not ship that kind`;
  }
}

function* deploymentProblems({ deployments }: Bundle): Generator<string> {
  const names = deployments.map(({ name = '' }) => name);
  for (const name of repeated(names)) yield `it has more than one Deployment named ${quote(name)}`;
  for (const name of names) yield* invalidName('the Deployment name', name);
}

function* webhookProblems({ webhooks, deployments }: Bundle): Generator<string> {
  for (const [type, ofType] of Map.groupBy(webhooks, ({ type }) => type)) {
    for (const name of repeated(ofType.map(({ generateName = '' }) => generateName))) {
      yield `it has more than one webhook of the type ${quote(type)} named ${quote(name)}`;
    }
  }

  const deploymentNames = new Set(deployments.map(({ name }) => name));
  for (const webhook of webhooks) {
    const { generateName = '', deploymentName } = webhook;
    yield* invalidName('the webhook name', generateName);
    if (!deploymentNames.has(deploymentName)) {
      yield `the webhook ${quote(generateName)} needs the Deployment ${quote(deploymentName)}, which the bundle lacks`;
    }
    if (!isConversion(webhook)) yield* ruleProblems(webhook);
  }
}

function* ruleProblems({ generateName, rules = [] }: Webhook): Generator<string> {
  const refusal = (target: string) => `the webhook ${quote(generateName)} may not have a rule on ${target}`;
  for (const { apiGroups = [], resources = [] } of rules) {
    for (const group of apiGroups.filter((name) => PROTECTED_GROUPS.has(name))) yield refusal(`the group "${group}"`);
    if (!apiGroups.includes(ADMISSION_GROUP)) continue;
    for (const resource of resources.filter((name) => PROTECTED_RESOURCE.test(name))) {
      yield refusal(`"${resource}" in the group "${ADMISSION_GROUP}"`);
    }
  }
}

function* conversionProblems({ webhooks, installModes, ownedCrds, crds }: Bundle): Generator<string> {
  const conversions = webhooks.filter(isConversion);
  const otherModes = installModes.filter((mode) => mode !== ALL_NAMESPACES);
  if (conversions.length > 0 && otherModes.length > 0) {
    yield `it has a conversion webhook, so it may support only the install mode ${ALL_NAMESPACES}, and not ${quote(otherModes.join(', '))}`;
  }

  const converted = conversions.flatMap(({ conversionCRDs = [] }) => conversionCRDs);
  for (const name of new Set(converted).difference(new Set(ownedCrds))) {
    yield `a webhook converts the CRD ${quote(name)}, which the bundle does not own`;
  }
  for (const name of repeated(converted)) yield `conversion webhooks name the CRD ${quote(name)} more than once`;
  for (const { metadata, spec } of crds) {
    if (!spec?.preserveUnknownFields || !converted.includes(metadata.name)) continue;
    yield `a webhook converts the CRD ${quote(metadata.name)}, so that CRD may not set preserveUnknownFields`;
  }
}

function invalidName(subject: string, name: string): string[] {
  const problem = name === '' ? 'it is empty' : nameProblem(name);
  return problem ? [`${subject} ${quote(name)} is not a DNS subdomain (${problem})`] : [];
}

function repeated(names: readonly string[]): string[] {
  return [...Map.groupBy(names, (name) => name)].flatMap(([name, all]) => (all.length > 1 ? [name] : []));
}

/** Generates the parts of the Helm chart that are derived from the controllers' modules. */
import { readFileSync } from 'node:fs';
import { dump } from 'js-yaml';
import { format } from 'prettier';
import type { Environment } from '../../resources/environment.ts';
import { deepEqual } from '../../resources/json.ts';
import { readEnvironment } from '../../workers/config/environment.ts';
import { crdsAsYaml, crdsOf } from '../../workers/program/crds.ts';
import { OWN_NAMESPACE, type PolicyRule } from '../../workers/program/policy-rule.ts';
import { chooseControllers, rolesOf, type Program } from '../../workers/program/program.ts';
import { rulesOf } from '../../workers/program/rbac.ts';
import type { Controller } from '../../workflows/api/controller.ts';

/** Initial values for a role that is not in `values.yaml` yet. Measure what the role needs, and correct them there. */
const NEW_ROLE = ':\n    replicas: 2\n    resources:\n      requests: { cpu: 50m, memory: 256Mi }\n';

const DEFAULTS = readEnvironment({});
/** Returns `$NAME` for each namespace, to reveal which variable a controller reads the namespace from. */
const PLACEHOLDERS: Environment = {
  ...DEFAULTS,
  namespace: (setting) => `$${setting}`,
  ownNamespace: () => `$${OWN_NAMESPACE.setting}`,
};

/** Returns the content of each file, keyed by its path. */
export async function chartFiles(program: Program): Promise<Record<string, string>> {
  const { controllers } = program;
  const needs = controllers.map((controller) => ({
    crds: crdsOf([controller]).map(({ metadata }) => metadata.name),
    roles: Object.fromEntries(rolesOf([controller]).map((role) => [role, rulesAsData(program, controller, role)])),
  }));
  const rules = needs.flatMap(({ roles }) => Object.values(roles).flat());
  const settings = Object.fromEntries(rules.flatMap(settingsIn));
  const [names, roles] = [controllers.map(({ name }) => name), rolesOf(controllers)];
  const data = {
    settings: Object.keys(settings),
    controllers: Object.fromEntries(names.map((name, at) => [name, needs[at]])),
  };

  const schema = JSON.parse(readFileSync('infra/chart/values.schema.json', 'utf8'));
  schema.definitions.controller.enum = names;
  schema.properties.env.properties = settings;
  schema.properties.roles.required = roles;
  schema.properties.roles.properties = Object.fromEntries(roles.map((role) => [role, { $ref: '#/definitions/role' }]));

  const values = readFileSync('infra/chart/values.yaml', 'utf8')
    .replace(/^controllers:\n(  - .*\n)*/m, dump({ controllers: chooseControllers(program).map(({ name }) => name) }))
    .replace(/^roles:\n(  .*\n)*/m, (known) => `roles:\n${roles.map((role) => valuesOfRole(role, known)).join('')}`);

  const yaml = dump(data, { flowLevel: 5, lineWidth: -1, noRefs: true, skipInvalid: true });
  return {
    'infra/chart/files/crds.yaml': crdsAsYaml(controllers),
    'infra/chart/files/controllers.yaml': `# Written by "npm run generate" from the controllers' modules.\n${yaml}`,
    'infra/chart/values.yaml': values,
    'infra/chart/values.schema.json': await format(JSON.stringify(schema), { parser: 'json', printWidth: 120 }),
  };
}

function valuesOfRole(role: string, known: string): string {
  return new RegExp(`^  ${role}:\\n(    .*\\n)*`, 'm').exec(known)?.[0] ?? `  ${role}${NEW_ROLE}`;
}

/** An implied rule takes its namespace from a setting. This turns that namespace back into `{setting, default}`. */
function rulesAsData(program: Program, controller: Controller, role: string): PolicyRule[] {
  const defaults = rulesOf(program, controller, role, DEFAULTS);
  const rules = rulesOf(program, controller, role, PLACEHOLDERS).map((rule, at) => {
    if (typeof rule.namespace !== 'string' || !rule.namespace.startsWith('$')) return rule;
    return {
      ...rule,
      namespace: { setting: rule.namespace.slice(1), default: defaults[at]?.namespace as string | undefined },
    };
  });
  // A module may declare a rule that is also implied.
  return rules.filter((rule, at) => rules.findIndex((other) => deepEqual(other, rule)) === at);
}

/** Returns the variables that a rule depends on, each with its JSON schema. */
function settingsIn({ namespace, name, objectSetting }: PolicyRule): [string, object][] {
  if (objectSetting) return [[objectSetting, { $ref: '#/definitions/object' }]];
  return [OWN_NAMESPACE, namespace, name].flatMap((value) =>
    typeof value === 'object' ? [[value.setting, { $ref: '#/definitions/namespace' }]] : [],
  );
}

import { load } from 'js-yaml';
import { z } from 'zod';
import { KUBERNETES_SCHEMA } from '../../../lib/documents/yaml-schema.ts';
import { declaresStatusField } from '../../../resources/crd.ts';
import { Deployment } from '../../../resources/kinds/index.ts';
import { crdsAsYaml } from '../../../workers/program/crds.ts';
import { converged, defineController } from '../../../workflows/api/index.ts';
import { thingOf } from '../../support/crds/cases.ts';

const printed = (field) =>
  crdsAsYaml([defineController({ name: 'thing', kind: thingOf(field), reconcile: converged })]);

test('a printed CRD quotes each string that Kubernetes would read as something else', () => {
  const words = ['0X1F', '0B11', '0O17', '2024_08', '1E3', '+.5', 'y', 'No', 'on', '~', '<<', '1.10'];
  const schema = z.object(Object.fromEntries(words.map((word) => [word, z.enum(words)])));
  const [version] = load(printed(schema), { schema: KUBERNETES_SCHEMA }).spec.versions;
  const { properties } = version.schema.openAPIV3Schema.properties.spec.properties.it;
  expect(properties).toEqual(Object.fromEntries(words.map((word) => [word, { type: 'string', enum: words }])));
});

test('a CRD that the API server would refuse is not printed', () => {
  expect(() => printed(z.int().default('a'))).toThrow(
    'cannot generate the CRD of Thing: spec.it has a default that breaks the type of spec.it; change the default or the schema',
  );
});

test("a status's fields are found behind an id, in a union, and beside a type that no CRD can hold", () => {
  const own = z.object({ observedGeneration: z.int(), at: z.coerce.date() });
  const declares = (status) =>
    declaresStatusField(thingOf(own, { schema: () => z.object({ status }) }), 'observedGeneration', z);
  expect([own.meta({ id: 'Status' }), own.or(z.object({})), z.object({})].map(declares)).toEqual([true, true, false]);
  expect(declaresStatusField(Deployment, 'conditions', z)).toBe(true);
});

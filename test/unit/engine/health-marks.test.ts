/** What the lifecycle's marks must not hide from a controller, and the room that a CRD makes for them. */
import { z } from 'zod';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { conditionsSchema } from '../../../resources/conditions.ts';
import { crdOf } from '../../../resources/crd.ts';
import { withoutMarks } from '../../../workflows/lifecycle/health.ts';
import { Lamp } from '../../fixtures/lamps/controller.ts';

const ready = {
  type: 'Ready',
  status: 'False',
  reason: 'Off',
  message: '',
  lastTransitionTime: '2026-01-01T00:00:00Z',
};
const lampWith = (conditions) => ({ metadata: { name: 'a' }, spec: {}, status: { conditions } });

test('a status that the lifecycle may have written counts as absent, and any other is validated', () => {
  const { object, flaw } = parseObject(Lamp, lampWith([ready]));
  expect([object.spec, object.status, flaw]).toEqual([{}, undefined, undefined]);
  for (const conditions of [[{ type: 'Ready', status: 'False' }], 'none', [{ ...ready, type: 'Lit' }]])
    expect(parseObject(Lamp, lampWith(conditions)).flaw).toContain('status.watts');
});

test("cares sees Ready if that is the kind's own condition", () => {
  expect(withoutMarks({ conditions: 'abnormal' }, lampWith([ready])).status).toEqual({ conditions: [ready] });
  expect(withoutMarks({ conditions: true }, lampWith([ready])).status).toBeUndefined();
});

test("a kind's own schema for conditions gets the standard fields, and keeps its own", () => {
  const conditions = z.array(z.object({ type: z.string().max(20), severity: z.string() }).partial());
  const kind = { ...Lamp, schema: () => z.object({ status: z.object({ conditions }) }) };
  const [{ schema }] = crdOf(kind, z, { conditions: true }).spec.versions;
  const { properties } = schema.openAPIV3Schema.properties.status.properties.conditions.items;
  expect(Object.keys(properties)).toEqual([...Object.keys(conditionsSchema(z).element.shape), 'severity']);
  expect(properties.type.maxLength).toBe(20);
});

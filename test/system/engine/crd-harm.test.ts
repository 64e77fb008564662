/** The harm that Steward predicts for a resource, against what the real API server does to it. No Temporal runs. */
import { compareCrds } from '../../../activities/crd-safety/findings.ts';
import { harmTo } from '../../../activities/crd-safety/harm.ts';
import { startKubernetes } from '../../../infra/sandbox/stack/kubernetes.ts';
import { CHANGES } from '../../support/crd-changes/index.ts';
import { crdWith, integer, object, rules, string, thing } from '../../support/crd-changes/schemas.ts';
import { scratchFolder } from '../../support/program.ts';
import { workspaceIn } from '../../support/workspace.ts';

// One pair of CRDs holds all the changes, each in a field of its own, because each CRD takes time to be established.
const fieldsOf = (side) => object(Object.fromEntries(CHANGES.map((change, at) => [`f${at}`, change[side]])));
const [narrow, wide] = [object({ a: string() }), object({ a: string(), b: string() })];
const UNTIDY = object(
  {
    a: string({ nullable: false, pattern: '', default: null, enum: [], readOnly: true, example: 'x' }),
    b: integer({ minimum: 0, exclusiveMinimum: false, default: 0, 'x-kubernetes-validations': [] }),
    c: object({}, { required: [], 'x-kubernetes-embedded-resource': false, anyOf: [{ required: [] }] }),
    d: string({ 'x-kubernetes-validations': [{ rule: 'true', message: '', reason: null, extra: 1 }] }),
  },
  rules('true'),
);
const crds = {
  live: crdWith({ v1: fieldsOf('live') }, { group: 'live.example' }),
  next: crdWith({ v1: fieldsOf('next') }, { group: 'next.example' }),
  moved: crdWith({ v2: narrow, v1: wide }, { group: 'moved.example' }),
};

let workspace, connection;
beforeAll(async () => {
  workspace = workspaceIn(scratchFolder('crd-harm'));
  ({ connection } = (await startKubernetes(workspace, Object.values(crds))).api);
});
afterAll(async () => {
  await connection?.close();
  await workspace.stop();
});

function create(group, spec, query) {
  const body = thing(spec, `${group}/v1`);
  return connection.json({ method: 'POST', path: `/apis/${group}/v1/things`, body, query });
}

function contains(whole, part) {
  if (typeof part !== 'object' || part === null) return whole === part;
  return whole !== undefined && Object.keys(part).every((key) => contains(whole?.[key], part[key]));
}

/** `written` is what a user wrote, and `stored` is the same with the live CRD's defaults. */
async function realEffects(written, stored) {
  try {
    const { spec } = await create('next.example', stored, { dryRun: 'All' });
    return contains(spec, written) ? [] : ['pruned'];
  } catch (error) {
    if (error.status !== 422) throw error;
    return ['invalid'];
  }
}

test.each(CHANGES.map((change, at) => ({ ...change, field: `f${at}` })))(
  'the API server agrees when $name',
  async ({ field, value }) => {
    const written = { [field]: value };
    const resource = await create('live.example', written, { dryRun: 'All' });
    const effects = harmTo(resource, crds.live, crds.next).map(({ effect }) => effect);
    expect(effects).toEqual(await realEffects(written, resource.spec));
  },
);

test('a write is pruned to the storage version, whichever version it uses', async () => {
  const spec = { a: 'x', b: 'y' };
  expect((await create('moved.example', spec)).spec).toEqual({ a: 'x' });
  expect(harmTo(thing(spec), crdWith({ v1: wide, v2: narrow }), crds.moved)).toMatchObject([{ path: '^.spec.b' }]);
});

test.each([
  ['every keyword', fieldsOf('next')],
  ['empty values and unknown keywords', UNTIDY],
])('a live CRD has no finding against its manifest, which has %s', async (_, schema) => {
  const body = crdWith({ v1: schema });
  const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  const live = await connection.json({ method: 'POST', path, body, query: { dryRun: 'All' } });
  expect([...compareCrds(live, body), ...compareCrds(body, live)]).toEqual([]);
});

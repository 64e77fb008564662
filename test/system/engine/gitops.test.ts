import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { fluxPatch } from '../../../cli/commands/health-checks/flux.ts';
import { ScalingGroup } from '../../../controllers/constellation/kinds.ts';
import { steward } from '../../../controllers/index.ts';
import { crdOf } from '../../../resources/crd.ts';
import { apiVersionOf } from '../../../resources/kind.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { helm, NAMESPACE } from '../../support/chart.ts';
import { createVersion, useClouds } from '../../support/constellation.ts';
import { eventually } from '../../support/eventually.ts';
import { HEALTH_CASES, objectOf } from '../../support/gitops-cases.ts';
import { argoCdHealth, everyCheckOf, fluxHealth } from '../../support/gitops.ts';
import { scratchFolder } from '../../support/program.ts';
import { useWorld } from '../../support/world.ts';

/** Carries any object to the API server's cel-go, which is the library that Flux uses. */
const Probe = {
  group: 'test.kube-steward.io',
  versions: ['v1'],
  kind: 'Probe',
  plural: 'probes',
  scope: 'Cluster',
  schema: () => z.object({ expression: z.string(), subject: z.looseObject({}) }),
};

const world = useWorld({
  crds: [crdOf(Probe, z), ...crdsOf(steward.controllers.filter(({ kind }) => kind === ScalingGroup))],
});

describe('the health checks', () => {
  const IN_FLUX = { Healthy: 'Current', Degraded: 'Failed', Progressing: 'InProgress', Suspended: 'InProgress' };

  /** The policy below denies a Probe whose expression is true. */
  async function evaluate(expression, subject) {
    try {
      await world.api.create(Probe, { metadata: { generateName: 'probe-' }, expression, subject });
      return false;
    } catch (error) {
      if (error.message.endsWith('denied request: true')) return true;
      if (/resulted in error: no such key: (spec|status)$/.test(error.message)) return undefined;
      throw error;
    }
  }

  beforeAll(async () => {
    const expressions = fluxPatch(everyCheckOf(steward)).spec.healthCheckExprs.flatMap((one) => [
      one.failed,
      one.current,
    ]);
    const validations = ['true', ...expressions].map((expression) => {
      const onSubject = expression.replaceAll(/(?<![\w.":/])(metadata|spec|status)\b/g, 'object.subject.$1');
      return { expression: `object.expression != ${JSON.stringify(expression)} || !(${onSubject})`, message: 'true' };
    });
    const resourceRules = [
      { apiGroups: [Probe.group], apiVersions: ['*'], resources: [Probe.plural], operations: ['CREATE'] },
    ];
    const create = (kind, spec) =>
      world.kubectl(['create', '-f', '-'], {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind,
        metadata: { name: 'probe' },
        spec,
      });
    await create('ValidatingAdmissionPolicy', { matchConstraints: { resourceRules }, validations });
    await create('ValidatingAdmissionPolicyBinding', { policyName: 'probe', validationActions: ['Deny'] });
    await eventually(async () => expect(await evaluate('true', {})).toBe(true));
  });

  test.concurrent.each(HEALTH_CASES.map(([name, object, status, message]) => ({ name, object, status, message })))(
    '$name is $status',
    async ({ object, status, message = expect.any(String) }) => {
      const stored = JSON.parse(JSON.stringify(object));
      expect({
        argoCd: await argoCdHealth(stored),
        celGo: await fluxHealth(stored, { evaluate }),
        celJs: await fluxHealth(stored),
      }).toEqual({ argoCd: { status, message }, celGo: IN_FLUX[status], celJs: IN_FLUX[status] });
    },
  );

  const verdictsOn = async (controller, check, body) => {
    const program = { controllers: [{ name: 'mine', kind: Probe, ...controller }], health: { mine: check } };
    const object = objectOf(Probe, body);
    return [(await argoCdHealth(object, { program })).status, await fluxHealth(object, { program })];
  };

  test.each([
    ['Healthy', [{ type: 'Ready', status: 'True', observedGeneration: 2 }]],
    ['Progressing', [{ type: 'Ready', status: 'True', observedGeneration: 1 }]],
    ['Degraded', [{ type: 'Stalled', status: 'True', observedGeneration: 2 }]],
  ])('of a controller that declares only "conditions: true" can be %s', async (status, conditions) => {
    const verdicts = await verdictsOn({ conditions: true }, undefined, { status: { conditions } });
    expect(verdicts).toEqual([status, IN_FLUX[status]]);
  });

  test("keep a module's text as text", async () => {
    const text = 'a") or \\ \'\n\t1 é]]';
    const check = { ready: { field: ['status', text], equals: [text] } };
    expect(await verdictsOn({}, check, { status: { [text]: text } })).toEqual(['Healthy', 'Current']);
  });
});

describe('a ScalingGroup that names a missing NodeVersion', () => {
  const { aws, environment } = useClouds();
  const chart = scratchFolder('chart');
  const group = () => world.managed('scaling-group', ScalingGroup, { name: 'workers' });
  let groupId;

  function deploy(nodeImage) {
    const args = ['upgrade', '--install', 'workers', chart, '--wait=watcher', '--timeout=30s', '--values', '-'];
    return helm(args, { values: { nodeImage, groupId }, kubeconfig: world.stack.kubernetes.kubeconfig });
  }

  async function expectFailure(nodeImage) {
    await expect(deploy(nodeImage)).rejects.toThrow(/ScalingGroup.*workers.*Failed/s);
    const message = `NodeVersion ${nodeImage} does not exist`;
    const object = await group().reaches({
      status: { conditions: expect.arrayContaining([expect.objectContaining({ type: 'Stalled', message })]) },
    });
    expect(await argoCdHealth(object)).toEqual({ status: 'Degraded', message: `NodeVersionMissing: ${message}` });
    expect(await fluxHealth(object)).toBe('Failed');
  }

  async function expectSuccess(nodeImage, image) {
    await deploy(nodeImage);
    // Nothing waits here: Helm must not have returned before the cloud was updated.
    expect(aws.imageOf(groupId)).toBe(image);
    const object = await group().get();
    expect([(await argoCdHealth(object)).status, await fluxHealth(object)]).toEqual(['Healthy', 'Current']);
  }

  beforeAll(async () => {
    groupId = aws.addGroup('workers', { image: aws.OLD });
    mkdirSync(path.join(chart, 'templates'));
    writeFileSync(path.join(chart, 'Chart.yaml'), '{apiVersion: v2, name: workers, version: 1.0.0}');
    writeFileSync(
      path.join(chart, 'templates/group.yaml'),
      `apiVersion: ${apiVersionOf(ScalingGroup)}\nkind: ScalingGroup\nmetadata: {name: workers}\nspec: {{ toJson .Values }}`,
    );
    await world.namespace(NAMESPACE);
    await world.startSteward({ args: ['--controllers', 'scaling-group'], env: environment() });
  });

  test('fails an install in Helm, Argo CD and Flux, until the NodeVersion is created', async () => {
    await expectFailure('first');
    await createVersion(world, aws.NEW, 'first');
    await group().settles('Converged');
    await expectSuccess('first', aws.NEW);
  });

  test('fails an upgrade of a healthy release, until the name is corrected', async () => {
    await createVersion(world, aws.OLD, 'second');
    await expectFailure('typo');
    await expectSuccess('second', aws.OLD);
  });
});

/** `helm upgrade --reuse-values` renders the new templates with the old chart's defaults in place of the new ones. */
import { cpSync, mkdtempSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { CHART, helm, render } from '../../../support/chart.ts';
import { ROOT } from '../../../support/program.ts';
import { byRole, on, read, TRIAL } from './support.ts';

const RELEASED = 'test/fixtures/chart-values-0.1.0.yaml';
let withOldDefaults;

beforeAll(() => {
  withOldDefaults = mkdtempSync(path.join(process.env.TEST_RUN_FOLDER, 'chart-'));
  cpSync(CHART, withOldDefaults, { recursive: true });
  cpSync(path.join(ROOT, RELEASED), path.join(withOldDefaults, 'values.yaml'));
});

test.each([
  [{}],
  [{ serviceMonitor: on, alerts: on, keda: on, dashboard: on, observeOnly: true }],
  [{ ...TRIAL, networkPolicy: on }],
  [{ ...TRIAL, single: { env: { A: 'b' } }, podSecurityContext: { fsGroup: 2 } }],
])('the reused values of 0.1.0 and %j render as they do over the new defaults', async (values) => {
  const flags = ['--values', path.join(ROOT, RELEASED), '--values', '-'];
  const template = (chart) => helm(['template', 'steward', chart, ...flags], { values });
  expect(await template(withOldDefaults)).toBe(await template(CHART));
});

test('each Deployment of 0.1.0 keeps its name and its selector, which cannot be changed', async () => {
  const deployments = byRole((await render({}))('Deployment'));
  for (const role of Object.keys(load(read(RELEASED)).roles)) {
    expect(deployments[role].metadata.name).toBe(`steward-${role}`);
    expect(deployments[role].spec.selector.matchLabels).toEqual({
      'app.kubernetes.io/name': 'steward',
      'app.kubernetes.io/instance': 'steward',
      'app.kubernetes.io/component': role,
    });
  }
});

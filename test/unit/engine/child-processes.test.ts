/** How the death of a child process is reported. Scripts stand in for the programs, which cannot be made to crash. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { HELM_BINARY } from '../../../activities/helm/binary.ts';
import { Helm } from '../../../activities/helm/helm.ts';
import { problemOf } from '../../../activities/release/failure.ts';
import { messageOf } from '../../../resources/errors.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { eventually } from '../../support/eventually.ts';
import { never } from '../../support/image-fixtures.ts';
import { scratchFolder } from '../../support/program.ts';

const call = { signal: never, writeSignal: never, checkDeadline() {} };
const INVALID = 'echo "Error: UPGRADE FAILED: Service is invalid" >&2';

function script(text) {
  const file = path.join(scratchFolder('child'), 'program');
  writeFileSync(file, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return file;
}

/** The problem that a release reports when it runs this program as Helm. */
async function problemWith(program, user = {}) {
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromClusterAndUser({ name: 'c', server: 'https://api.test' }, { name: 'u', ...user });
  const helm = new Helm({ program, timeLimit: 60_000 }, { kubeconfig });
  const error = await helm.upgrade({ name: 'a', namespace: 'b' }, {}, call).catch((thrown) => thrown);
  return problemOf(error, 'UpgradeFailed', { history: [] });
}

test.concurrent.each([
  ['kill -KILL $$', /^Helm was killed by SIGKILL, probably for lack of memory; raise .*STEWARD_HELM_CONCURRENCY$/],
  ['exit 137', /^Helm exited with code 137, probably for lack of memory/],
  ['kill -TERM $$', /^Helm was killed by SIGTERM$/],
  ['exit 1', /^Helm exited with code 1$/],
  ['echo "panic: cannot unmarshal" >&2; exit 2', /^Helm exited with code 2\. It printed: panic: cannot unmarshal$/],
  [`${INVALID}; kill -KILL $$`, /^Helm was killed by SIGKILL, .*\. It printed: Error: .*Service is invalid$/],
  [`echo 'panic: bad "hunter2"' >&2; exit 2`, /It printed: panic: bad "…"$/],
])('a Helm that ends with `%s` is retried, and the message says how it ended', async (text, message) => {
  expect(await problemWith(script(text))).toMatchObject({ remedy: 'retry', message: expect.stringMatching(message) });
});

test("only Helm's own verdict counts as a rejection", async () => {
  expect(await problemWith(script(`${INVALID}; exit 1`))).toMatchObject({
    remedy: 'person',
    message: 'Service is invalid',
  });
});

test('Helm does not outlive the supervisor that enforces its time limit', async () => {
  const program = script('echo "$$ $PWD" > "$0.started"; kill -KILL $PPID; exec sleep 600');
  const message = expect.stringMatching(/^Helm's supervisor was killed by SIGKILL, probably for lack of memory/);
  expect(await problemWith(program)).toMatchObject({ remedy: 'retry', message });
  const [pid, folder] = readFileSync(`${program}.started`, 'utf8').trim().split(' ');
  expect(existsSync(folder)).toBe(false);
  await eventually(() => expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH'));
});

test.each([
  ['kill -KILL $$', 'it was killed by SIGKILL'],
  ['echo broken >&2; exit 3', 'it exited with code 3. It printed: broken'],
])('doctor says how a Helm ended that ran `%s`', async (text, ending) => {
  const program = script(text);
  const probe = HELM_BINARY.probe(readEnvironment({ STEWARD_HELM_PROGRAM: program }), never);
  expect(await probe.catch(messageOf)).toBe(`could not run ${program}: ${ending}`);
});

test.each([
  ['kill -KILL $$', 'it was killed, or exited without a message'],
  ['echo "log in again" >&2; exit 1', 'log in again'],
])('a credential plugin that ends with `%s` is named', async (text, cause) => {
  const command = script(text);
  const { message } = await problemWith(script('exit 0'), { exec: { command } });
  expect(message).toBe(`the kubeconfig's credential plugin ${command} failed: ${cause}`);
});

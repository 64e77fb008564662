/** The example controller, from `dev` through a test runner other than Jest to the manifests that deploy it. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { findSandbox } from '../../../cli/client/local-sandbox.ts';
import { Ports } from '../../../infra/sandbox/stack/ports.ts';
import { Workspace } from '../../../infra/sandbox/stack/workspace.ts';
import { parseYaml } from '../../../lib/documents/yaml.ts';
import { isFree } from '../../../lib/ports.ts';
import { eventually } from '../../support/eventually.ts';
import { preparePod } from '../../support/pod.ts';
import { FAST_START, node, ROOT, scratchFolder } from '../../support/program.ts';
import { createProject } from '../../support/project.ts';
import { World } from '../../support/world.ts';

const zone = new Map();
async function serve(request, response) {
  const host = request.url.slice(1);
  if (request.method === 'PUT') zone.set(host, await text(request));
  response.writeHead(zone.has(host) ? 200 : 404).end(zone.get(host));
}
const dnsApi = createServer((request, response) => void serve(request, response));
const dnsUrl = () => `http://127.0.0.1:${dnsApi.address().port}`;
beforeAll(() => once(dnsApi.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => dnsApi.close().closeAllConnections());

const record = (name, group = 'dns') => ({
  apiVersion: `${group}.example.com/v1`,
  kind: 'DnsRecord',
  metadata: { name },
  spec: { ip: '192.0.2.1' },
});

/** Gives the controller a built-in kind with a wrong plural, as `Secret`. */
const withWrongPlural = (source) =>
  source.replace('conditions: true,', 'conditions: true, kinds: [Secret],').replace(
    'export const dns =',
    `const Secret = defineKind({
      group: '', versions: ['v1'], kind: 'Secret', plural: 'secret', scope: 'Namespaced', schema: (z) => z.object({}),
    });\n$&`,
  );
const WRONG_PLURAL =
  'the kind Secret in ./controller.ts has the plural "secret", but the cluster serves it as "secrets"';

/** A world on the servers of a running sandbox, which saves starting more. Stopping it kills only its own processes. */
async function joinSandbox(from) {
  const { dir, kubeconfig, temporalAddress } = await findSandbox(from);
  const workspace = new Workspace(scratchFolder('pods'), new Ports());
  const api = new KubernetesClient(new Connection(() => loadKubeconfig(kubeconfig)));
  const kubectl = async (args, input) => {
    const running = promisify(execFile)(path.join(dir, 'bin/kubectl'), args, {
      env: { ...workspace.env, KUBECONFIG: kubeconfig },
    });
    running.child.stdin.on('error', () => {}).end(input);
    return (await running).stdout;
  };
  const kill = () => Promise.all([workspace.kill(), api.connection.close()]);
  const stack = { workspace, kubernetes: { api, kubectl, kubeconfig }, temporal: { address: temporalAddress }, kill };
  return Object.assign(new World(), { stack });
}

describe('on the sandbox of dev, where each test goes on from the one before', () => {
  const project = createProject({
    'controller.ts': (source) => `import './names.ts';\n${source}`,
    'www.json': JSON.stringify(record('www')),
  });
  const sandbox = path.join(project.dir, '.sandbox');
  let child, world;
  let output = '';
  const prints = (expected) => eventually(() => expect(output).toMatch(expected), 40_000);
  const shell = async (line) => {
    const script = `process.stdout.write(child_process.execSync(process.argv[1]))`;
    const { stdout, stderr } = await node(['-e', script, `. .sandbox/env && ${line}`], {}, project.dir);
    return stdout + stderr;
  };

  beforeAll(() => {
    const closed = '127.0.0.1:1';
    const elsewhere = {
      KUBECONFIG: '/nonexistent',
      TEMPORAL_ADDRESS: closed,
      TEMPORAL_TLS: 'true',
      TEMPORAL_NAMESPACE: 'live',
    };
    const env = { ...process.env, ...FAST_START, ...elsewhere, DNS_API: dnsUrl() };
    child = spawn(process.execPath, [path.join(ROOT, 'cli/steward.js'), 'dev'], { cwd: project.dir, env });
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  });
  afterAll(async () => {
    child.kill('SIGKILL');
    await world?.stop();
  });

  test("dev waits for a mistake to be fixed, and then runs with the user's variables but not the user's servers", async () => {
    await prints('./controller.ts imports ./names.ts, which does not exist');
    project.write('names.ts', '');
    await prints('Applied the CRD dnsrecords.dns.example.com');
    expect(output).toContain('source ./.sandbox/env');
    expect(await shell('kubectl apply -f www.json')).toContain('created');
    await prints(/^\d\d:\d\d:\d\d info  dns-record\/www: pass converged/m);
    expect(zone.get('www')).toBe('192.0.2.1');
    expect((await node(['main.ts', 'wait', 'dnsrecord/www'], {}, project.dir)).stdout).toContain('converged');
  });

  test('a save with a mistake leaves the program running', async () => {
    output = '';
    project.write('names.ts', 'const a = = 1;');
    await prints(/^\.\/names\.ts:1 has a syntax error.*\nThe previous version keeps running/m);
    expect(output).not.toContain('draining');
  });

  test('a save applies the changed CRD, and the new code gives the object a pass', async () => {
    project.write('names.ts', '');
    project.edit('controller.ts', (source) =>
      withWrongPlural(source)
        .replace("name: 'IP'", "name: 'Address'")
        .replace('Status({ ip })', "Status({ ip: 'new' })"),
    );
    await prints(`warn  ${WRONG_PLURAL}`);
    await prints(/pass converged/);
    expect(await shell('kubectl get dnsrecords')).toMatch(/ADDRESS.*\nwww +new/);
  });

  test('from manifests, each role runs under the restricted level with its own account, and doctor agrees', async () => {
    // This is another program with another kind. Without conditions, only a rule of `manifests` lets it write the status.
    const other = createProject({
      'main.ts': (source) => source.replace("name: 'dns'", "name: 'zone'"),
      'controller.ts': (source) =>
        source
          .replace('conditions: true,', '')
          .replaceAll('dns.example', 'zone.example')
          .replace('dns-record', 'entry'),
    });
    const program = (args, env) => node(['main.ts', ...args], env, other.dir);
    world = await joinSandbox(project.dir);
    await world.namespace('dns');
    await world.kubectl(['label', 'namespace', 'dns', 'pod-security.kubernetes.io/enforce=restricted']);
    await world.kubectl(['create', 'secret', 'generic', 'api', '-n', 'dns', `--from-literal=url=${dnsUrl()}`]);
    const clusterId = await world.kubectl(['get', 'namespace', 'kube-system', '-o', 'jsonpath={.metadata.uid}']);
    const { kubernetes, temporal } = world.stack;
    const { stdout, stderr } = await program([
      'manifests',
      '--image=registry.example/dns:1',
      '--namespace=dns',
      `--temporal-address=${temporal.address}`,
      `--cluster-id=${clusterId}`,
      '--secret-env=dns:DNS_API=api/url',
    ]);
    expect(stderr).toBe('');
    await kubernetes.kubectl(['apply', '--warnings-as-errors', '-f', '-'], stdout);

    const objects = parseYaml(stdout, { file: 'output', line: 1 }).map(({ value }) => value);
    const deployments = objects.filter(({ kind }) => kind === 'Deployment');
    const items = deployments.map(({ metadata, spec }) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: spec.template.spec,
    }));
    await world.kubectl(['create', '--dry-run=server', '-f', '-'], { apiVersion: 'v1', kind: 'List', items });
    const image = { entrypoint: [process.execPath, other.main], env: FAST_START };
    const pods = await Promise.all(deployments.map((deployment) => preparePod(world, image, deployment)));
    await Promise.all(pods.map(({ daemon }) => daemon.start()));
    expect(pods.map(({ role, env }) => [role, 'KUBECONFIG' in env, 'DNS_API' in env])).toEqual([
      ['dispatcher', true, false],
      ['controller', true, false],
      ['dns', false, true],
    ]);

    await world.kubectl(['create', '-f', '-'], record('shop', 'zone'));
    await world.kubectl([
      'wait',
      'dnsrecord.zone.example.com/shop',
      '--for=jsonpath={.status.ip}=192.0.2.1',
      '--timeout=60s',
    ]);
    expect(zone.get('shop')).toBe('192.0.2.1');

    const env = { KUBECONFIG: kubernetes.kubeconfig, TEMPORAL_ADDRESS: temporal.address };
    const checks = ['dispatcher', 'controller'].map(async (role) => {
      expect(await program(['doctor', '--roles', role, '--service-account', `dns/zone-${role}`], env)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining(`dns:zone-${role} has every permission that the role needs`),
      });
    });
    await Promise.all(checks);
  });

  test('Ctrl-C stops the program and the servers', async () => {
    child.kill('SIGINT');
    expect(await once(child, 'close')).toEqual([0, null]);
    const { pid, ports } = JSON.parse(readFileSync(path.join(sandbox, 'sandbox.json'), 'utf8'));
    expect(pid).toBeUndefined();
    expect(await Promise.all(Object.values(ports).map(isFree))).not.toContain(false);
  });
});

test('without Jest, startStack runs a program, shows its warnings, and stops at the end of the block', async () => {
  const script = `
    import { test } from 'node:test';
    import { startStack } from 'kube-steward/testing';
    import { dnsRecord } from './controller.ts';
    test('a record is set and removed', async () => {
      const env = async (stack) => ({ DNS_API: await stack.tap('${dnsUrl()}') });
      await using stack = await startStack({ program: 'main.ts', env });
      const record = await stack.apply(dnsRecord, { metadata: { name: 'mail' }, spec: { ip: '192.0.2.2' } });
      await record.reaches({ status: { ip: '192.0.2.2' } });
      await record.settles('Converged');
      await record.delete();
      await record.vanishes();
      await record.completes();
    });`;
  const controller = (source) => `${withWrongPlural(source)}\ndefineController({ ...dnsRecord, name: 'spare' });`;
  const { dir } = createProject({ 'controller.ts': controller, 'dns.test.js': script });
  const TMPDIR = scratchFolder('tmp');
  // The script can end by itself only if the stack has left no process, socket or timer.
  const { code, stderr } = await node(['dns.test.js'], { ...process.env, TMPDIR }, dir);
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining(`Warning: ${WRONG_PLURAL}`) });
  expect(stderr).toContain('Warning: the controller spare in ./controller.ts will not run');
  expect(zone.get('mail')).toBe('192.0.2.2');
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('steward-stack-'))).toEqual([]);
});

/** The example controller, from `dev` through a test runner other than Jest to the manifests that deploy it. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { parseYaml } from '../../../lib/documents/yaml.ts';
import { isFree } from '../../../lib/ports.ts';
import { eventually } from '../../support/eventually.ts';
import { preparePod } from '../../support/pod.ts';
import { FAST_START, node, ROOT, scratchFolder } from '../../support/program.ts';
import { createProject } from '../../support/project.ts';
import { useWorld } from '../../support/world.ts';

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

const record = (name) => ({
  apiVersion: 'dns.example.com/v1',
  kind: 'DnsRecord',
  metadata: { name },
  spec: { ip: '192.0.2.1' },
});

/** Gives the controller a built-in kind with a wrong plural, as `Secret`. */
const withWrongPlural = (field) => (source) =>
  source.replace('conditions: true,', `conditions: true, ${field},`).replace(
    'export const dns =',
    `const Secret = defineKind({
      group: '', versions: ['v1'], kind: 'Secret', plural: 'secret', scope: 'Namespaced', schema: (z) => z.object({}),
    });\n$&`,
  );
const WRONG_PLURAL =
  'the kind Secret in ./controller.ts has the plural "secret", but the cluster serves it as "secrets"';

describe('dev, in which each test goes on from the one before', () => {
  const project = createProject({
    'controller.ts': (source) => `import './names.ts';\n${source}`,
    'www.json': JSON.stringify(record('www')),
  });
  const sandbox = path.join(project.dir, '.sandbox');
  let child;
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
  afterAll(() => void child.kill('SIGKILL'));

  test("it waits for a mistake to be fixed, and then runs with the user's variables but not the user's servers", async () => {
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
      withWrongPlural('kinds: [Secret]')(source)
        .replace("name: 'IP'", "name: 'Address'")
        .replace('Status({ ip })', "Status({ ip: 'new' })"),
    );
    await prints(`warn  ${WRONG_PLURAL}`);
    await prints(/pass converged/);
    expect(await shell('kubectl get dnsrecords')).toMatch(/ADDRESS.*\nwww +new/);
  });

  test('Ctrl-C stops the program and the servers', async () => {
    child.kill('SIGINT');
    expect(await once(child, 'close')).toEqual([0, null]);
    const { pid, ports } = JSON.parse(readFileSync(path.join(sandbox, 'sandbox.json'), 'utf8'));
    expect(pid).toBeUndefined();
    expect(await Promise.all(Object.values(ports).map(isFree))).not.toContain(false);
  });
});

describe('startStack, without Jest', () => {
  /** The script can end by itself only if the stack has left no process, socket or timer. */
  async function runScript(field, body) {
    const script = `
      import { test } from 'node:test';
      import { startStack } from 'kube-steward/testing';
      import { dnsRecord } from './controller.ts';
      const options = { program: 'main.ts', env: async (stack) => ({ DNS_API: await stack.tap('${dnsUrl()}') }) };
      test('it', async () => { ${body} });`;
    const { dir } = createProject({ 'controller.ts': withWrongPlural(field), 'dns.test.js': script });
    const TMPDIR = scratchFolder('tmp');
    const result = await node(['dns.test.js'], { TMPDIR, HOME: process.env.HOME, ...toolCache() }, dir);
    return { ...result, left: readdirSync(TMPDIR).filter((name) => name.startsWith('steward-stack-')) };
  }
  const toolCache = () =>
    Object.fromEntries(
      Object.entries(process.env).filter(([name]) => /^(STEWARD_CACHE_DIR|XDG_CACHE_HOME)$/.test(name)),
    );

  test('runs a program, shows its warnings, and stops at the end of the block', async () => {
    const body = `
      await using stack = await startStack(options);
      const record = await stack.apply(dnsRecord, { metadata: { name: 'mail' }, spec: { ip: '192.0.2.2' } });
      await record.reaches({ status: { ip: '192.0.2.2' } });
      await record.settles('Converged');
      await record.delete();
      await record.vanishes();
      await record.completes();`;
    expect(await runScript('kinds: [Secret]', body)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`Warning: ${WRONG_PLURAL}`),
      left: [],
    });
    expect(zone.get('mail')).toBe('192.0.2.2');
  });

  test('fails at once for the wrong plural of a followed kind, and leaves nothing behind', async () => {
    const follows = 'follows: [{ kind: Secret, where: () => undefined, cares: () => undefined }]';
    const body = 'await startStack(options).catch((error) => console.error(error.message));';
    expect(await runScript(follows, body)).toMatchObject({
      code: 0,
      stderr: `${WRONG_PLURAL}: change its plural to that\n`,
      left: [],
    });
  });
});

describe('manifests', () => {
  const world = useWorld({ crds: [] });
  // Without conditions, only the rule that `manifests` adds lets a pass write the status.
  const project = createProject({ 'controller.ts': (source) => source.replace('conditions: true,', '') });
  const program = (args, env) => node(['main.ts', ...args], env, project.dir);

  test('each role runs under the restricted level with only its own account and settings, and doctor agrees', async () => {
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
    const image = { entrypoint: [process.execPath, project.main], env: FAST_START };
    const pods = await Promise.all(deployments.map((deployment) => preparePod(world, image, deployment)));
    await Promise.all(pods.map(({ daemon }) => daemon.start()));
    expect(pods.map(({ role, env }) => [role, 'KUBECONFIG' in env, 'DNS_API' in env])).toEqual([
      ['dispatcher', true, false],
      ['controller', true, false],
      ['dns', false, true],
    ]);

    await world.kubectl(['create', '-f', '-'], record('shop'));
    await world.kubectl(['wait', 'dnsrecord/shop', '--for=jsonpath={.status.ip}=192.0.2.1', '--timeout=60s']);
    expect(zone.get('shop')).toBe('192.0.2.1');

    const env = { KUBECONFIG: kubernetes.kubeconfig, TEMPORAL_ADDRESS: temporal.address };
    const checks = ['dispatcher', 'controller'].map(async (role) => {
      expect(await program(['doctor', '--roles', role, '--service-account', `dns/dns-${role}`], env)).toMatchObject({
        code: 0,
        stdout: expect.stringContaining(`dns:dns-${role} has every permission that the role needs`),
      });
    });
    await Promise.all(checks);
  });
});

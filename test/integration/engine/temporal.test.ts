/** Steward's clients on a Temporal with the stock limit on visibility calls. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { createServer } from 'node:tls';
import pMap from 'p-map';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { DoctorContext } from '../../../cli/commands/doctor/context.ts';
import { checkTemporal } from '../../../cli/commands/doctor/temporal.ts';
import { steward } from '../../../controllers/index.ts';
import { Ports } from '../../../infra/sandbox/stack/ports.ts';
import { Workspace } from '../../../infra/sandbox/stack/workspace.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { NEVER, TemporalClient } from '../../../workers/temporal/client.ts';
import { ensureSearchAttributes, SEARCH_ATTRIBUTES } from '../../../workers/temporal/search-attributes.ts';
import { selfSignedCertificate } from '../../support/certificate.ts';
import { ConnectProxy } from '../../support/connect-proxy.ts';
import { eventually } from '../../support/eventually.ts';
import { node, scratchFolder } from '../../support/program.ts';

const RACES = ['race-1', 'race-2', 'race-3'];
const workspace = new Workspace(scratchFolder('temporal'), new Ports());
const clients = [];
let port;

const settingsOf = (namespace) => ({ namespace, connection: { address: `127.0.0.1:${port}` } });
function clientOf(namespace, Class = TemporalClient) {
  clients.push(new Class(settingsOf(namespace)));
  return clients.at(-1);
}
const examine = (namespace) =>
  checkTemporal(
    new DoctorContext(steward, { timeout: 30_000, roles: ['dispatcher'] }, readEnvironment({})),
    settingsOf(namespace),
  );

beforeAll(async () => {
  port = await workspace.ports.take('temporal');
  const probe = clientOf('default');
  const command = [
    (await ensureTools(['temporal'])).temporal,
    'server',
    'start-dev',
    '--headless',
    '--ip=127.0.0.1',
    `--port=${port}`,
    ...[...RACES, 'busy', 'doubled', 'mistyped', 'locked'].map((namespace) => `--namespace=${namespace}`),
    '--dynamic-config-value=frontend.namespaceRPS.visibility=10',
  ];
  await workspace.daemon({ name: 'temporal', command, ready: () => probe.probe().then(() => true), grace: 0 }).start();
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await workspace.stop();
});

describe('search attributes', () => {
  test('replicas that start together register each once', async () => {
    for (const namespace of RACES) {
      const replicas = Array.from({ length: 4 }, () => clientOf(namespace));
      await Promise.all(replicas.map((replica) => replica.probe()));
      await Promise.all(replicas.map((replica) => eventually(() => ensureSearchAttributes(replica))));
      const { config } = await replicas[0].call((client) => client.workflowService.describeNamespace({ namespace }));
      expect(Object.values(config.customSearchAttributeAliases).sort()).toEqual(SEARCH_ATTRIBUTES.toSorted());
    }
  });

  test('one of the wrong type is known to be unusable', async () => {
    const [temporal, namespace] = [clientOf('mistyped'), 'mistyped'];
    const searchAttributes = { StewardPhase: 3 };
    await temporal.call((_, { operatorService }) =>
      operatorService.addSearchAttributes({ namespace, searchAttributes }),
    );
    await expect(ensureSearchAttributes(temporal)).rejects.toMatchObject({ name: 'SearchAttributesMissingError' });
  });

  test('they are not reported as missing when the visibility store fails', async () => {
    const failure = new Error('the visibility store is down');
    class WithoutVisibility extends TemporalClient {
      call = (action) => action({ workflow: { count: () => Promise.reject(failure) } });
    }
    await expect(ensureSearchAttributes(clientOf('default', WithoutVisibility))).rejects.toBe(failure);
  });

  test('the lock of a replica that died ends by itself', async () => {
    const temporal = clientOf('locked');
    const lock = 'steward-search-attributes';
    const options = { workflowId: lock, taskQueue: lock, workflowExecutionTimeout: '1s' };
    const held = await temporal.call((client) => client.workflow.start(lock, options));
    await eventually(() => ensureSearchAttributes(temporal));
    const { status } = await temporal.call((client) =>
      client.workflow.getHandle(lock, held.firstExecutionRunId).describe(),
    );
    expect(status.name).toBe('TIMED_OUT');
  });

  test('doctor reports one that was registered twice, and its remedy works', async () => {
    const [temporal, namespace] = [clientOf('doubled'), 'doubled'];
    const aliases = { Keyword01: 'StewardPhase', Keyword02: 'StewardPhase', Keyword03: 'StewardNamespace' };
    const config = { customSearchAttributeAliases: aliases };
    await temporal.call((client) => client.workflowService.updateNamespace({ namespace, config }));
    await eventually(() => ensureSearchAttributes(temporal));
    const [verdict] = (await examine(namespace)).attributes;
    expect(verdict).toMatchObject({ result: 'failed', message: 'registered more than once: StewardPhase' });

    const remove = () =>
      temporal.call((_, { operatorService }) =>
        operatorService.removeSearchAttributes({ namespace, searchAttributes: ['StewardPhase'] }),
      );
    await remove().then(remove);
    await eventually(async () => {
      await ensureSearchAttributes(temporal);
      expect((await examine(namespace)).attributes).toMatchObject([{ result: 'ok' }]);
    });
  });
});

test("doctor waits for its turn when others use up the visibility limit, and reads the server's version", async () => {
  const temporal = clientOf('busy');
  await eventually(() => ensureSearchAttributes(temporal));
  const count = () => temporal.call((client) => client.workflow.count());
  await eventually(() =>
    expect(Promise.all(Array.from({ length: 50 }, count))).rejects.toMatchObject({ cause: { code: 8 } }),
  );

  for (const found of await Promise.all([examine('busy'), examine('busy'), examine('busy')])) {
    expect(found).toMatchObject({ attributes: [{ result: 'ok' }], failing: [] });
    expect(found.version).toMatchObject([{ result: 'ok', message: expect.stringMatching(/^Temporal 1\.\d+/) }]);
  }
});

test('a paced list has every workflow, waits for the pacer before each page, and can be stopped', async () => {
  const temporal = clientOf('default');
  const ids = Array.from({ length: 260 }, (_, index) => `paced-${index}`);
  const start = (workflowId) =>
    temporal.call(({ workflow }) => workflow.start('paced', { workflowId, taskQueue: 'none', startDelay: NEVER }));
  await pMap(ids, start, { concurrency: 8 });
  await eventually(async () => {
    let pages = 0;
    const listed = await Array.fromAsync(temporal.list('WorkflowType = "paced"', { pacer: { next: () => pages++ } }));
    expect(listed.map(({ execution }) => execution.workflowId).sort()).toEqual(ids.toSorted());
    expect(pages).toBe(2);
  });

  const stop = new AbortController();
  const list = temporal.list('WorkflowType = "paced"', { pacer: { next() {} }, signal: stop.signal });
  await list.next().then(() => stop.abort(new Error('draining')));
  await expect(Array.fromAsync(list)).rejects.toThrow('draining');
});

describe('the client and the worker', () => {
  const CONNECT_BOTH = `
    const { NativeConnection } = await import('@temporalio/worker');
    const { readEnvironment } = await import('./workers/config/environment.ts');
    const { readSettings } = await import('./workers/config/settings.ts');
    const { TemporalClient } = await import('./workers/temporal/client.ts');
    const settings = readSettings(readEnvironment(process.env)).temporal;
    await new TemporalClient(settings).probe();
    await NativeConnection.connect(settings.connection);
    process.exit();`;
  let proxy;
  beforeEach(async () => (proxy = await new ConnectProxy().listen()));
  afterEach(() => proxy.close());

  async function tunnelsWith(env) {
    const { code, stderr } = await node(['-e', CONNECT_BOTH], { TEMPORAL_ADDRESS: `127.0.0.1:${port}`, ...env });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return proxy.tunnels;
  }

  test('both go through a proxy, with its credentials', async () => {
    const tunnel = { target: `127.0.0.1:${port}`, credentials: 'me:p@ss' };
    expect(await tunnelsWith({ grpc_proxy: `http://me:p%40ss@${proxy.host}` })).toEqual([tunnel, tunnel]);
  });

  test('both go around one that does not apply', async () => {
    expect(await tunnelsWith({ https_proxy: `http://${proxy.host}` })).toEqual([]);
  });

  test('both speak mutual TLS through a proxy, with settings that end in a newline', async () => {
    const { cert, key } = selfSignedCertificate({ leaf: true });
    const front = createServer({ cert, key, ca: cert, requestCert: true, ALPNProtocols: ['h2'] }, (client) => {
      const upstream = connect(port, '127.0.0.1').on('error', () => {});
      client.on('error', () => {}).on('close', () => upstream.destroy());
      client.pipe(upstream).pipe(client);
    });
    await once(front.listen(0, '127.0.0.1').unref(), 'listening');
    const target = `localhost:${front.address().port}`;
    const tunnels = await tunnelsWith({
      grpc_proxy: `http://${proxy.host}\n`,
      TEMPORAL_ADDRESS: `${target}\n`,
      TEMPORAL_TLS: 'True\n',
      TEMPORAL_API_KEY: 'key\n',
      TEMPORAL_TLS_SERVER_CA_CERT_DATA: cert,
      TEMPORAL_TLS_CLIENT_CERT_DATA: cert,
      TEMPORAL_TLS_CLIENT_KEY_DATA: key,
    });
    front.close();
    expect(tunnels).toEqual([{ target }, { target }]);
  });
});

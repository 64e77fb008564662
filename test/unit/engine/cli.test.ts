import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { node, scratchFolder } from '../../support/program.ts';

const steward = (args, env) => node(['cli/steward.js', ...args], env);

describe('a command loads only what it needs', () => {
  const record = `import { registerHooks } from 'node:module';
    registerHooks({ load: (url, context, next) => (console.error('loaded', url), next(url, context)) });`;
  const loadedBy = async (...args) => {
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(record)}` };
    return (await steward(args, env)).stderr.match(/(?<=^loaded )file:.*/gm);
  };

  test('the list of commands needs none of them, and is the one that `help` prints', async () => {
    expect((await loadedBy('--help')).map((url) => path.basename(url))).toEqual(['steward.js', 'help.js']);
    expect(await steward(['-h'])).toEqual(await steward(['help']));
  });

  test("`get` loads the client library's KubeConfig, but not its generated API, and no provider's activities", async () => {
    const loaded = await loadedBy('get');
    expect(loaded).toContainEqual(expect.stringMatching(/client-node\/dist\/config\.js$/));
    const unwanted = /client-node\/dist\/gen\/(apis|models)\/|@temporalio\/worker\/|\/controllers\/.*\/activities\.ts$/;
    expect(loaded.filter((url) => unwanted.test(url))).toEqual([]);
  });
});

describe('steward crds', () => {
  const names = async (...args) =>
    loadAll((await steward(['crds', ...args])).stdout).map(({ metadata }) => metadata.name);

  test('prints the CRDs of all controllers, or of those chosen', async () => {
    expect(await names()).toEqual(expect.arrayContaining(['keptnworkloads.lifecycle.keptn.sh', 'images.kpack.io']));
    expect(await names('--controllers', 'kpack-image')).toEqual(['images.kpack.io']);
  });
});

describe('steward run ends with one line that names a malformed setting', () => {
  const folder = scratchFolder('cli');
  const file = (name, content) => (writeFileSync(path.join(folder, name), content), path.join(folder, name));

  test.each([
    ['STEWARD_COMPARE_INTERVAL', [], { STEWARD_COMPARE_INTERVAL: '5 minutes' }],
    ['CF_API_HOST', [], { CF_API_HOST: 'https://admin:hunter2@127.0.0.1' }],
    ['TEMPORAL_ADDRESS', [], { TEMPORAL_ADDRESS: 'http://127.0.0.1:1' }],
    ['KUBECONFIG', [], {}],
    ['KUBECONFIG', [], { KUBECONFIG: file('broken', 'users:\n- token: hunter2\n  - [') }],
    ['--roles', ['--roles', 'controller,janitor'], {}],
  ])('%s', async (name, args, env) => {
    const { code, stdout, stderr } = await steward(['run', ...args], env);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(new RegExp(`^steward: ${name}: .+\n$`));
    expect(stderr).not.toContain('hunter2');
  });

  test.each(['cluster-catalog', 'bundle'])('STEWARD_DATA_DIR, when %s cannot write there', async (controller) => {
    const STEWARD_DATA_DIR = path.join(file('plain', ''), 'data');
    const { code, stderr } = await steward(['run', '--roles', 'registry', '--controllers', controller], {
      STEWARD_DATA_DIR,
    });
    expect(code).toBe(2);
    expect(stderr).toBe(`steward: STEWARD_DATA_DIR: cannot write to ${STEWARD_DATA_DIR} (ENOTDIR)\n`);
  });

  test('STEWARD_HTTP_ADDRESS, when its port is taken', async () => {
    const taken = createServer().listen(0, '127.0.0.1');
    await once(taken, 'listening');
    const { stderr } = await steward(['run', '--roles', 'cloud-foundry'], {
      STEWARD_HTTP_ADDRESS: `127.0.0.1:${taken.address().port}`,
    });
    taken.close();
    expect(stderr).toMatch(/^steward: STEWARD_HTTP_ADDRESS: .*EADDRINUSE.*\n$/);
  });
});

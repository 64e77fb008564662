/** The real process, with a home folder that it cannot use. The servers that it is given hang up at once. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { FAST_START, ROOT, scratchFolder } from '../../support/program.ts';

/** File permissions apply to root too, once it has lost its capabilities. */
const UNPRIVILEGED = process.getuid() === 0 ? ['setpriv', '--bounding-set=-all', '--inh-caps=-all'] : [];
/** What Node does without HOME for a user who has no passwd entry. Only root could really become such a user. */
const NO_PASSWD_ENTRY = `data:text/javascript,${encodeURIComponent(`
  import os from 'node:os';
  import { syncBuiltinESMExports } from 'node:module';
  os.homedir = () => { throw new Error('uv_os_homedir returned ENOENT'); };
  syncBuiltinESMExports();`)}`;

const folder = scratchFolder('home');
const [locked, secretive, kubeconfig] = ['locked', 'secretive', 'kubeconfig'].map((name) => path.join(folder, name));
const server = createServer((socket) => socket.destroy());
let address;

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  address = `127.0.0.1:${server.address().port}`;
  const clusters = [{ name: 'c', cluster: { server: `https://${address}` } }];
  const contexts = [{ name: 'c', context: { cluster: 'c' } }];
  writeFileSync(kubeconfig, JSON.stringify({ clusters, contexts, 'current-context': 'c' }));
  mkdirSync(locked, { mode: 0 });
  mkdirSync(path.join(secretive, '.config/temporalio'), { recursive: true });
  writeFileSync(path.join(secretive, '.config/temporalio/temporal.toml'), '', { mode: 0 });
});
afterAll(() => {
  server.close();
  chmodSync(locked, 0o700);
});

/** Runs the `registry` role until it serves or exits. */
async function start(variables) {
  const env = {
    PATH: process.env.PATH,
    ...FAST_START,
    TMPDIR: scratchFolder('tmp'),
    KUBECONFIG: kubeconfig,
    TEMPORAL_ADDRESS: address,
    STEWARD_HTTP_ADDRESS: '127.0.0.1:0',
    STEWARD_CATALOG_ADDRESS: '127.0.0.1:0',
    ...variables,
  };
  const [program, ...args] = [...UNPRIVILEGED, process.execPath, 'cli/steward.js', 'run', '--roles', 'registry'];
  const child = spawn(program, args, { cwd: ROOT, env });
  let [stdout, stderr, temporary] = ['', ''];
  child.stderr.on('data', (data) => (stderr += data));
  child.stdout.on('data', (data) => {
    if (temporary || !(stdout += data).includes('serving catalogs')) return;
    temporary = readdirSync(env.TMPDIR);
    child.kill();
  });
  const [code] = await once(child, 'close');
  return { code, stderr, temporary, leftOver: readdirSync(env.TMPDIR) };
}

test.each([
  ['may not be entered', { HOME: locked }],
  ['is a file', { HOME: kubeconfig }],
  ['is unknown', { NODE_OPTIONS: `--import=${NO_PASSWD_ENTRY}` }],
])('Steward starts if its home %s, and removes its temporary data folder', async (_, env) => {
  const temporary = [expect.stringMatching(/^steward-data-/)];
  expect(await start(env)).toEqual({ code: 0, stderr: '', temporary, leftOver: [] });
});

test.each([
  ['KUBECONFIG: it is not set, ~/.kube/config does not exist', { KUBECONFIG: '' }],
  ['KUBECONFIG: EACCES.*locked/config', { KUBECONFIG: `${locked}/config:${kubeconfig}` }],
  ['TEMPORAL_CONFIG_FILE: names a file that cannot be read .EACCES', { TEMPORAL_CONFIG_FILE: `${locked}/a.toml` }],
  ['TEMPORAL_.: EACCES.*locked/.config/temporalio', { TEMPORAL_PROFILE: 'prod' }],
  ['TEMPORAL_.: EACCES.*secretive/.config/temporalio', { HOME: secretive }],
])('a file that Steward cannot do without stops it: %s', async (problem, env) => {
  const stderr = expect.stringMatching(`^steward: ${problem}.*\n$`);
  expect(await start({ HOME: locked, ...env })).toMatchObject({ code: 2, stderr });
});

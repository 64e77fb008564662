/**
 * Runs a command in namespaces of its own: user, mount, network, PID, UTS, IPC and cgroup.
 *
 * Guarantees: the network has no route out. The machine's kernel settings are mounted read-only. Cgroups are made only under
 * one parent in each hierarchy, which is removed afterwards. Nothing that the command starts outlives this process.
 */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { eventually } from '../../support/eventually.ts';

const NAMESPACES = ['--mount', '--net', '--pid', '--uts', '--ipc', '--cgroup', '--fork', '--mount-proc'];

/** Every ID stays what it is, up to those that OpenShift assigns. With all IDs, the kubelet would see no user namespace. */
const ID_MAP = '0 0 2000000000';

/** Only a program that starts after the IDs are mapped has capabilities, so the shell waits for that. */
const AWAIT_ID_MAP = 'echo >&3 && read _ <&3 && exec setpriv --pdeathsig KILL "$@" 3<&-';

/** Returns why this machine cannot run pods, or undefined if it can. */
export function whyNoPods() {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'this is not Linux on x86-64';
  if (process.getuid() !== 0) return 'only root can map the user IDs and create the cgroups';
  if (!ownCgroups().some(({ controllers }) => controllers === 'memory')) return 'the machine does not use cgroup v1';
  const { status, error, stderr } = spawnSync('unshare', ['--map-root-user', ...NAMESPACES, 'true']);
  if (status !== 0) return `the machine gives no namespaces (${error?.message ?? String(stderr).trim()})`;
  if (spawnSync('apt-get', ['--version']).error) return 'there is no apt-get to download containerd with';
}

/**
 * Returns the command's exit code.
 * @param packages A folder of unpacked Debian packages, which look installed from inside.
 * @param signal Ends everything inside.
 */
export async function runContained(command, { packages, env, signal }) {
  const scratch = mkdtempSync(path.join(tmpdir(), 'steward-node-'));
  const cgroups = ownCgroups().map((own) => ({ ...own, folder: path.join(own.folder, path.basename(scratch)) }));
  const hierarchies = cgroups.map(({ controllers }) => controllers).join(' ');
  const init = [path.join(import.meta.dirname, 'init.sh'), packages, scratch, hierarchies, ...command];
  const inside = ['unshare', ...NAMESPACES, '--kill-child', ...init];
  const child = spawn('unshare', ['--user', 'sh', '-c', AWAIT_ID_MAP, 'sh', ...inside], {
    env: { PATH: `${path.dirname(process.execPath)}:/usr/sbin:/usr/bin`, TMPDIR: scratch, ...env },
    stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
  });
  const ended = once(child, 'exit');
  const end = () => child.kill('SIGKILL');
  signal.addEventListener('abort', end);
  try {
    await Promise.race([once(child.stdio[3], 'data'), ended]);
    for (const { folder } of cgroups) enterNewCgroup(folder, child.pid);
    for (const file of ['uid_map', 'gid_map']) writeFileSync(`/proc/${child.pid}/${file}`, ID_MAP);
    child.stdio[3].end('\n');
    const [code] = await ended;
    return code ?? 1;
  } finally {
    end();
    signal.removeEventListener('abort', end);
    // A cgroup is busy until the kernel has ended the last of its processes.
    for (const { folder } of cgroups) await eventually(() => removeCgroup(folder));
    if (!process.env.KEEP_TEST_FILES) rmSync(scratch, { recursive: true });
  }
}

/** The cgroup of this process in each v1 hierarchy. The new ones go below these, so that their limits still hold. */
function ownCgroups() {
  return Array.from(readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:([^:]+):(.*)$/gm), (match) => ({
    controllers: match[1],
    folder: path.join('/sys/fs/cgroup', match[1].replace('name=', ''), match[2]),
  }));
}

function enterNewCgroup(folder, pid) {
  mkdirSync(folder);
  // A new cpuset has no processors and no memory, and accepts no process until it does.
  for (const file of ['cpuset.cpus', 'cpuset.mems'].filter((name) => existsSync(path.join(folder, name)))) {
    writeFileSync(path.join(folder, file), readFileSync(path.join(folder, '..', file)));
  }
  writeFileSync(path.join(folder, 'cgroup.procs'), String(pid));
}

function removeCgroup(folder) {
  if (!existsSync(folder)) return;
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(path.join(folder, entry.name));
  }
  rmdirSync(folder);
}

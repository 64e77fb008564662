import { copyFileSync, cpSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { cached, sh } from '../machine/cache.ts';

export const STAND_INS = path.join(import.meta.dirname, 'stand-ins.Dockerfile');

/** Returns a folder with what `stand-ins.Dockerfile` copies, and with `helm/`, which stands in for Helm's download. */
export async function standInFiles(packages) {
  const tools = Object.values(await ensureTools(['node', 'helm', 'temporal'])).map((file) => realpathSync(file));
  const [node, helm, temporal] = tools;
  return cached('stand-in-files', [...tools, readFileSync(import.meta.filename)], (folder) => {
    installDebian(path.join(folder, 'node'), packages);
    copyNode(path.dirname(path.dirname(node)), path.join(folder, 'node/usr/local'));
    copyFileSync(temporal, path.join(folder, 'temporal'));
    copyFileSync(path.join(packages, 'usr/bin/busybox'), path.join(folder, 'busybox'));

    mkdirSync(path.join(folder, 'helm'));
    const archive = path.join(folder, 'helm/helm.tar.gz');
    sh(['tar', '--create', '--file', archive, '--transform=s,^,linux-amd64/,', '-C', path.dirname(helm), 'helm']);
  });
}

function installDebian(root, packages) {
  const env = { ...process.env, DEBOOTSTRAP_DIR: path.join(packages, 'usr/share/debootstrap') };
  // It mounts /proc in the new system, and a run that is killed must not leave that mounted.
  sh(['unshare', '--mount', path.join(packages, 'usr/sbin/debootstrap'), '--variant=minbase', 'trixie', root], { env });
  for (const unused of ['dev', 'var/cache/apt', 'var/lib/apt/lists', 'usr/share/doc', 'usr/share/locale']) {
    rmSync(path.join(root, unused), { recursive: true });
  }
}

/** Copies Node, npm, and the libraries that Node has in its own prefix. */
function copyNode(from, to) {
  const libraries = String(sh(['ldd', path.join(from, 'bin/node')])).match(/(?<==> )\S+/g);
  for (const file of libraries.filter((library) => library.startsWith(from))) {
    copyFileSync(file, path.join(to, 'lib', path.basename(file)));
  }
  for (const name of ['bin/node', 'lib/node_modules/npm']) {
    cpSync(path.join(from, name), path.join(to, name), { recursive: true, verbatimSymlinks: true });
  }
  symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', path.join(to, 'bin/npm'));
}

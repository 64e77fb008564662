import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { cached, sh } from './cache.ts';

const PACKAGES = [
  'buildah',
  'busybox-static',
  'containerd',
  'containernetworking-plugins',
  'debootstrap',
  'iproute2',
  'nftables',
  'runc',
];

/** Returns a folder with the Debian packages that a node needs. Installing them would start containerd as a service. */
export function unpackPackages() {
  return cached('packages', PACKAGES, (folder) => {
    const downloads = path.join(folder, 'apt');
    const archives = path.join(downloads, 'archives');
    for (const name of ['lists', 'archives']) mkdirSync(path.join(downloads, name, 'partial'), { recursive: true });
    const options = [`Dir::State::Lists=${downloads}/lists`, `Dir::Cache=${downloads}`, 'APT::Sandbox::User=root'];
    const apt = ['apt-get', '-qq', ...options.flatMap((option) => ['-o', option])];
    sh([...apt, 'update']);
    sh([...apt, 'install', '--download-only', '--reinstall', '--no-install-recommends', ...PACKAGES]);

    for (const name of ['bin', 'sbin', 'lib']) {
      mkdirSync(path.join(folder, 'usr', name), { recursive: true });
      symlinkSync(`usr/${name}`, path.join(folder, name));
    }
    for (const file of readdirSync(archives).filter((name) => name.endsWith('.deb'))) {
      const input = sh(['dpkg-deb', '--fsys-tarfile', path.join(archives, file)]);
      sh(['tar', '--extract', '--keep-directory-symlink', '--directory', folder], { input });
    }
    rmSync(downloads, { recursive: true });
  });
}

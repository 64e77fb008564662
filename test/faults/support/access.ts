import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { eventually } from '../../support/eventually.ts';
import { Relay } from '../../support/relay.ts';

const PLUGIN = `printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s","expirationTimestamp":"2999-01-01T00:00:00Z"}}' "$(cat "$0")"`;

/** Steward's way to the API server: through a relay, with a ServiceAccount's token that a test can end. */
export class Access {
  #world;
  #file;
  #tokens = 0;

  static async grant(world) {
    const access = new Access();
    access.#world = world;
    access.#file = world.stack.workspace.path('token');
    access.link = await new Relay().listen(world.stack.workspace.ports.taken['kube-apiserver']);
    await world.kubectl(['create', 'serviceaccount', 'steward']);
    const binding = ['--clusterrole=cluster-admin', '--serviceaccount=default:steward'];
    await world.kubectl(['create', 'clusterrolebinding', 'steward', ...binding]);
    await access.#issue();

    const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args: ['-c', PLUGIN, access.#file] };
    access.byFile = access.#kubeconfig('file', { tokenFile: access.#file });
    access.byPlugin = access.#kubeconfig('plugin', { exec });
    return access;
  }

  /** Issues a new token, and waits until the API server refuses the old one. */
  async rotate() {
    const kubeconfig = this.#kubeconfig('old', { token: readFileSync(this.#file, 'utf8') });
    const old = new Connection(() => loadKubeconfig(kubeconfig));
    await this.#issue();
    await this.#world.kubectl(['delete', 'secret', `token-${this.#tokens - 1}`]);
    await eventually(() => expect(old.json({ path: '/api' })).rejects.toMatchObject({ status: 401 }));
    await old.close();
  }

  /** No token expires in less than ten minutes, but one that is bound to a Secret ends with it. */
  async #issue() {
    const secret = `token-${++this.#tokens}`;
    await this.#world.kubectl(['create', 'secret', 'generic', secret]);
    const bound = ['--bound-object-kind=Secret', `--bound-object-name=${secret}`];
    writeFileSync(`${this.#file}.new`, (await this.#world.kubectl(['create', 'token', 'steward', ...bound])).trim());
    renameSync(`${this.#file}.new`, this.#file);
  }

  #kubeconfig(name, user) {
    const { workspace, kubernetes } = this.#world.stack;
    const config = JSON.parse(readFileSync(kubernetes.kubeconfig, 'utf8'));
    config.clusters[0].cluster.server = `https://${this.link.address}`;
    config.users[0].user = user;
    writeFileSync(workspace.path(`${name}.kubeconfig`), JSON.stringify(config));
    return workspace.path(`${name}.kubeconfig`);
  }
}

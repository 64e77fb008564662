import { createServer } from 'node:tls';
import { steward } from '../../../controllers/index.ts';
import { selfSignedCertificate } from '../../support/certificate.ts';
import { CHART, helm, NAMESPACE } from '../../support/chart.ts';
import { eventually } from '../../support/eventually.ts';
import { useExamples } from '../../support/examples.ts';
import { node } from '../../support/program.ts';
import { shareWithPods } from '../node/network.ts';
import { MINUTES, Pods } from './pods.ts';
import { useTemporalService } from './temporal.ts';

export const ALL = steward.controllers.map(({ name }) => name);

export const IMAGE = { repository: 'registry.example/kube-steward', tag: 'current' };

/** Steward's image, and those that the examples run. */
export const IMAGES = {
  [`${IMAGE.repository}:${IMAGE.tag}`]: 'steward',
  'registry.example/reminder:1.0.0': 'operator',
  ...Object.fromEntries([1, 2, 3].map((stack) => [`registry.example/billing:stack-${stack}`, 'pause'])),
};

export const CATALOG_URL = `http://steward-catalogs.${NAMESPACE}.svc`;

/** The chart on a node, with the examples of these controllers and their simulators. Nothing is installed yet. */
export function useInstallation(world, controllers = ALL) {
  const installation = new Installation(world, controllers, useExamples(world, controllers, { apply: false }));
  beforeAll(() => installation.prepare());
  return installation;
}

/** Gives the chart's values for a Temporal that accepts only clients with the certificate. */
export function useMutualTls(world, { pods }) {
  const { key, cert } = selfSignedCertificate({ leaf: true });
  const options = { key, cert, ca: cert, requestCert: true, ALPNProtocols: ['h2'] };
  useTemporalService(world, (listener) => createServer(options, listener));
  beforeAll(() => createSecret(pods, 'temporal', { 'tls.crt': cert, 'tls.key': key, 'ca.crt': cert }));
  return { tls: { clientSecret: 'temporal', caSecret: 'temporal', serverName: 'localhost' } };
}

function createSecret(pods, name, stringData) {
  return pods.kubectl(['create', '-f', '-'], { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
}

class Installation {
  constructor(world, controllers, examples) {
    Object.assign(this, { world, controllers, examples, pods: new Pods(world, NAMESPACE) });
  }

  async prepare() {
    this.temporalAddress = this.world.stack.temporal.address;
    const { registry, simulated } = this.examples;
    for (const url of [`http://${registry.host}`, ...simulated.map(({ simulator }) => simulator.url)]) {
      shareWithPods(new URL(url).port);
    }
    const only = (names) => Object.fromEntries(Object.entries(this.examples.env).filter(([name]) => names.test(name)));
    await this.pods.restrict();
    await createSecret(this.pods, 'cloud', only(/^(AWS_|METADATA_|STEWARD_(GCP|AZURE)_)/));
    await createSecret(this.pods, 'uaa', only(/^(CF|UAA)_/));
  }

  /** The values that the examples need. */
  get values() {
    const from = (name) => ({ envFrom: [{ secretRef: { name } }] });
    return {
      controllers: this.controllers,
      crds: this.controllers,
      image: IMAGE,
      env: this.examples.registry.env,
      roles: { cloud: from('cloud'), 'cloud-foundry': from('uaa') },
    };
  }

  helm(args, values) {
    return this.pods.explaining(() => helm(args, { values, kubeconfig: this.world.stack.kubernetes.kubeconfig }));
  }

  /** Returns what Helm printed, which ends with the chart's notes. */
  install(values, { chart = CHART, flags = [] } = {}) {
    return this.helm(
      ['upgrade', '--install', 'steward', chart, '--values=-', '--wait', '--timeout=4m', ...flags],
      values,
    );
  }

  /** Runs a command as an operator does, from outside the pods. */
  steward(words) {
    const env = { KUBECONFIG: this.world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: this.temporalAddress };
    return node(['cli/main.ts', ...words], env);
  }

  /** Waits until `steward get` shows that every example has converged. */
  async converges() {
    const expected = Object.fromEntries(this.examples.workflows.map((id) => [id, 'Converged']));
    const check = async () => {
      const { stdout, stderr } = await this.steward(['get', '--all-namespaces']);
      const rows = stdout.split('\n').map((line) => line.split(/\s+/));
      expect({ ...Object.fromEntries(rows), stdout, stderr }).toMatchObject(expected);
    };
    await this.pods.explaining(() => eventually(check, 3 * MINUTES));
  }

  /** Runs the command with which the chart's notes say to check the installation. It rejects if that fails. */
  runCheckIn(notes) {
    return this.world.kubectl(/(?<=kubectl )exec .*/.exec(notes)[0].split(' '));
  }

  async list(...args) {
    return JSON.parse(await this.world.kubectl(['get', ...args, '-o', 'json'])).items;
  }

  /** The finalizers of all custom resources. */
  async finalizers() {
    const kinds = (await this.list('crds')).map(({ metadata }) => metadata.name);
    return (await this.list(kinds.join(','), '-A')).flatMap(({ metadata }) => metadata.finalizers ?? []);
  }

  /** What the roles were refused by RBAC or by an admission plugin. */
  async refusals() {
    const events = await this.list('events', '-A');
    return [...(await this.pods.logs()), ...events.map(({ message }) => message)].filter((line) =>
      /forbidden/i.test(line),
    );
  }
}
